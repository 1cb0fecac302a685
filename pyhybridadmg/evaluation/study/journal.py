"""The folder in which a study keeps its runs.

``study.json`` holds the settings that every run shares, and ``runs/`` a file for each finished
run, written whole or not at all. So a study can be killed at any moment, and several can fill one
folder at once with different methods.
"""

import json
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pyhybridadmg.errors import DataError, SettingError
from pyhybridadmg.evaluation.study.design import Run
from pyhybridadmg.evaluation.study.trial import Outcome
from pyhybridadmg.runtime.files import FilePath, to_json, write_file


class Journal:
    """The finished runs in a folder."""

    def __init__(self, folder: FilePath) -> None:
        self._folder = Path(folder).expanduser()
        self._manifest, self._runs = self._folder / "study.json", self._folder / "runs"

    def open(self, settings: Mapping[str, object]) -> None:
        """Start a study here, or check that the one that is here has these settings."""
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            if not self._manifest.exists():
                if any(self._folder.glob("[!.]*")):
                    raise SettingError(f"{self._folder} holds other files. Name a new folder.")
                write_file(self._manifest, to_json(settings))
            for name, value in self.settings().items():
                if settings.get(name) != value:
                    raise SettingError(
                        f"The study in {self._folder} has {name} = {value}, not "
                        f"{settings.get(name)}. Resume it with that, or name a new folder."
                    )
            self._runs.mkdir(exist_ok=True)
        except OSError as error:
            raise SettingError(f"Cannot use the folder {self._folder}: {error.strerror}.") from None

    def settings(self) -> dict[str, Any]:
        """Return the settings that the runs share."""
        if not self._manifest.is_file():
            raise DataError(f"There is no study in {self._folder}.")
        return _read(self._manifest, ("seed", "time_limit"))

    def outcomes(self) -> dict[Run, Outcome]:
        """Return every finished run."""
        outcomes = {}
        for path in self._runs.glob("[!.]*.json"):
            record = _read(path, Run._fields + Outcome._fields)
            values: list[Any] = [math.nan if value is None else value for value in record.values()]
            outcomes[Run(*values[: len(Run._fields)])] = Outcome(*values[len(Run._fields) :])
        return outcomes

    def record(self, run: Run, outcome: Outcome) -> None:
        """Keep a finished run."""
        name = f"{run.method}-p{run.p}-n{run.n}-{run.replicate}.json"
        write_file(self._runs / name, to_json(run._asdict() | outcome._asdict()))


def _read(path: Path, fields: tuple[str, ...]) -> dict[str, Any]:
    try:
        record = json.loads(path.read_bytes())
        return {name: record[name] for name in fields}
    except OSError, ValueError, KeyError, TypeError:
        raise DataError(f"{path} is damaged, or not a study's. Move it away to go on.") from None
