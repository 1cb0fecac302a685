"""Finding out why R cannot be used, and what would mend it."""

import os
import platform
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Final, NamedTuple

from r_bridge import session
from r_bridge.errors import RError, StartError
from r_bridge.wire import Value

_RPY2: Final = 'pip install "rpy2>=3.5.17,<3.6"'
_INSTALL_R: Final = (
    "install R (apt-get install r-base, conda install -c conda-forge r-base, or from "
    "r-project.org), and put it on the PATH or set R_HOME"
)
_BIOCONDUCTOR: Final = {"pcalg": '"graph", "RBGL"', "ggm": '"graph"'}
_SECONDS: Final = 120


class Problem(NamedTuple):
    """One thing that is wrong."""

    what: str
    message: str
    """R's or rpy2's own words, if it had any."""
    fix: str


@dataclass(frozen=True)
class Diagnosis:
    """What was found of R, rpy2 and some R packages. A None is something that was not found."""

    rpy2: str | None
    r_program: str | None
    found_by: str
    r_version: str | None = None
    r_home: str | None = None
    library_paths: tuple[str, ...] = ()
    packages: Mapping[str, str | None] = field(default_factory=dict)
    problems: tuple[Problem, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        """Return the findings as plain values."""
        return asdict(self) | {"problems": [problem._asdict() for problem in self.problems]}

    def __str__(self) -> str:
        lines = []
        for what, message, fix in self.problems:
            lines += [what, *(f"  | {line}" for line in message.splitlines()), f"  Fix: {fix}", ""]
        found = f"{self.r_version or 'a broken one'} at {self.r_program}"
        facts = {
            "Python": f"{sys.version.split()[0]} at {sys.executable}",
            "rpy2": self.rpy2 or "not installed",
            "R": f"{found if self.r_program else 'not found'} (by {self.found_by})",
            "R home": self.r_home,
            "Libraries": ", ".join(self.library_paths),
            **{name: found or "cannot be loaded" for name, found in self.packages.items()},
        }
        return "\n".join([*lines, *(f"{name:<10} {fact}" for name, fact in facts.items() if fact)])


def diagnose(packages: Sequence[str] = ("pcalg", "ggm")) -> Diagnosis:
    """Look for R, rpy2 and some R packages, each in a way that cannot harm this process."""
    home = os.environ.get("R_HOME")
    program, found_by = _find_r(home)
    report = Diagnosis(version("rpy2") if find_spec("rpy2") else None, program, found_by)
    if report.r_program:
        report = _ask_r(report, report.r_program, packages)
    elif home:
        other = shutil.which("R")
        fix = f"unset R_HOME, to use {other}" if other else _INSTALL_R
        report = _add(report, f"R_HOME is {home}, which holds no bin/R.", "", fix)
    else:
        report = _add(report, "R was not found.", "", _INSTALL_R)
    if not report.rpy2:
        return _add(report, "rpy2, which joins Python to R, is not installed.", "", _RPY2)
    return _try_rpy2(report) if report.r_version else report


def _find_r(home: str | None) -> tuple[str | None, str]:
    """Look where rpy2 does: in ``R_HOME``, on the ``PATH``, and in the Windows registry."""
    if home:
        return shutil.which("R", path=Path(home, "bin")), f"R_HOME={home}"
    if (program := shutil.which("R")) or platform.system() != "Windows" or not find_spec("rpy2"):
        return program, "the PATH"
    from rpy2.situation import r_home_from_registry

    if home := r_home_from_registry():
        return shutil.which("R", path=Path(home, "bin")), "the registry"
    return None, "the PATH and the registry"


def _ask_r(report: Diagnosis, program: str, packages: Sequence[str]) -> Diagnosis:
    script = Path(__file__).with_name("survey.R")
    command = [program, "--no-echo", "--no-restore", f"--file={script}", "--args", *packages]
    try:
        done = subprocess.run(
            command, capture_output=True, errors="replace", input="", timeout=_SECONDS
        )
        printed, complaint = done.stdout, done.stderr
    except (OSError, subprocess.TimeoutExpired) as error:
        printed, complaint = "", str(error)
    rows = [line.split("\t")[1:] for line in printed.splitlines() if line.startswith("survey\t")]
    if not rows:
        return _add(report, f"{program} does not start.", complaint.strip()[-600:], _INSTALL_R)
    (r_version, r_home, *paths), *answers = rows
    versions: dict[str, str | None] = {}
    report = replace(report, r_version=r_version, r_home=r_home, library_paths=tuple(paths))
    for package, found, message in answers:
        versions[package] = found or None
        if not found:
            report = _add(
                report, f"The R package {package} cannot be loaded.", message, _install(package)
            )
    return replace(report, packages=versions)


def _try_rpy2(report: Diagnosis) -> Diagnosis:
    try:
        session.request("invisible", Value("list", [], {}))
    except (RError, StartError) as error:
        what = f"rpy2 {report.rpy2} does not work with R {report.r_version}."
        if not str(report.rpy2).startswith("3.5."):
            return _add(report, what, str(error), _RPY2)
        fix = "use an R built with --enable-R-shlib, as Debian's and conda-forge's are"
        return _add(report, what, str(error), fix)
    return report


def _install(package: str) -> str:
    if package not in _BIOCONDUCTOR:
        return f'in R, run install.packages("{package}")'
    return (
        'in R, run install.packages("BiocManager"); '
        f'BiocManager::install(c({_BIOCONDUCTOR[package]}, "{package}"))'
    )


def _add(report: Diagnosis, what: str, message: str, fix: str) -> Diagnosis:
    return replace(report, problems=(*report.problems, Problem(what, message, fix)))
