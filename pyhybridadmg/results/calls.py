"""The Python and the command that repeat a result."""

from __future__ import annotations

import json
import shlex
from dataclasses import asdict
from typing import TYPE_CHECKING, Any, Final

from pyhybridadmg.data.messages import name_flags
from pyhybridadmg.discovery.greedy import GreedyOptions
from pyhybridadmg.discovery.hybrid import HybridOptions
from pyhybridadmg.graphs.knowledge import Knowledge
from pyhybridadmg.runtime.files import to_json

if TYPE_CHECKING:
    from pyhybridadmg.results.result import Result

DEFAULTS: Final = {
    "method": "tempered",
    "penalty": "auto",
    "effort": 1.0,
    "time_limit": None,
    "backend": "native",
    "margins": True,
    "factors": "auto",
}
"""The settings that a call to `learn` need not name."""


def python_call(result: Result) -> str:
    """Return the Python that repeats a result, from the folder of its data."""
    data = result.fit.data
    arguments = [repr(data.source.name) if data.source else "data"]
    arguments += [f"{name}={value!r}" for name, value in _options(result).items()]
    if result.knowledge is not None:
        known = isinstance(result.knowledge, Knowledge)
        arguments.append(f"knowledge=ha.{result.knowledge!r}" if known else "knowledge=knowledge")
    between = ", " if sum(map(len, arguments)) < 70 else ",\n" + " " * len("result = ha.learn(")
    lines = ["import pyhybridadmg as ha", "", f"result = ha.learn({between.join(arguments)})"]
    if result.bootstrap:
        arguments.append(f"replicates={_replicates(result)}")
        lines.append(f"stability = ha.bootstrap({', '.join(arguments)})")
    return "\n".join(lines)


def shell_call(result: Result) -> str | None:
    """Return the command that repeats a result, or None if only Python can."""
    source, options = result.fit.data.source, _options(result)
    flagged = {"method", "penalty", "seed", "effort", "time_limit", "backend", "alpha"}
    flagged |= {"restarts", "max_in_degree", "factors", "environment", "targets", "other_targets"}
    if (
        not source
        or result.knowledge is not None
        or set(options) - flagged - set(result.fit.data.reading)
    ):
        return None
    words = ["pyhybridadmg learn", shlex.quote("./" * source.name.startswith("-") + source.name)]
    for name, value in (options | {"bootstrap": _replicates(result)}).items():
        flag = "--" + name.replace("_", "-")
        if isinstance(value, dict):  # The targets.
            words += [name_flags(f"--target {shlex.quote(c)}", v) for c, v in value.items()]
        elif isinstance(value, list):
            words.append(name_flags(flag, value))
        elif isinstance(value, bool) and name in ("plain", "within", "other_targets"):
            words.append(flag if value else f"--no-{flag[2:]}")
        elif value is not None:
            words.append(f"{flag} {shlex.quote(str(value))}")
    return " ".join(words)


def _options(result: Result) -> dict[str, Any]:
    """Return the seed, and the other arguments that were not at their defaults."""
    defaults = dict(DEFAULTS)
    if own := {"hybrid": HybridOptions, "greedy": GreedyOptions}.get(result.settings["method"]):
        defaults |= asdict(own())
    changed = {
        name: value
        for name, value in result.settings.items()
        if name == "seed" or to_json(value) != to_json(defaults.get(name))
    }
    return {**result.fit.data.reading, **json.loads(to_json(changed))}


def _replicates(result: Result) -> int | None:
    return ran.replicates + len(ran.failures) if (ran := result.bootstrap) else None
