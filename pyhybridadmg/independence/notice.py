"""Telling the user, in or out of a terminal, that a search will run long."""

import logging
import time
from typing import Final

_FIRST_AFTER = 2.0
"""Seconds of testing. With start-up, the first notice comes within ten."""
_LONG: Final = 10.0
"""The seconds that must lie ahead for a notice to be of use."""
_UNITS: Final = (("years", 31_557_600), ("days", 86_400), ("hours", 3_600), ("minutes", 60))


class LongRunNotice:
    """Logs how many tests remain, each time after ten times as long as before."""

    def __init__(self) -> None:
        self._start: tuple[float, int] | None = None
        self._due = _FIRST_AFTER

    def is_due(self, done: int) -> bool:
        """Say whether to `give` notice. The first call, after any compilation, starts the clock."""
        self._start = self._start or (time.monotonic(), done)
        return done > self._start[1] and time.monotonic() - self._start[0] > self._due

    def give(self, phase: str, left: float, done: int) -> None:
        """Log the tests that are left in this phase, unless they will soon be over."""
        assert self._start is not None
        elapsed = time.monotonic() - self._start[0]
        seconds = left * elapsed / (done - self._start[1])
        if seconds < _LONG:
            self._due = elapsed + _FIRST_AFTER / 3
            return
        self._due = 10 * elapsed
        unit, length = next((u for u in _UNITS if seconds > 2 * u[1]), ("seconds", 1))
        bounds = "a lower m_max (--m-max) limits the size of the sets"
        if phase == "Possible-D-SEP":
            bounds += ", pdsep_max (--pdsep-max) skips the largest searches, rfci this whole phase"
        logging.getLogger("pyhybridadmg").warning(
            "%s: up to %s tests remain, which would take %s %s; fewer if edges are removed. "
            "To bound the work: %s, and max_tests (--max-tests) caps the tests.",
            phase,
            _number(left),
            _number(seconds / length),
            unit,
            bounds,
        )


def _number(value: float) -> str:
    return f"{value:,.0f}" if value < 1e6 else f"{value:.1e}"
