"""Edge marks, and the arrows that they make.

In a matrix of marks, ``marks[a, b]`` is the mark at the ``b`` end of the edge between ``a`` and
``b``. The numbers are those of pcalg's ``amat.pag``.
"""

from typing import Final, NamedTuple

NONE: Final = 0
CIRCLE: Final = 1
HEAD: Final = 2
TAIL: Final = 3

ARROWS: Final = {
    "->": (TAIL, HEAD),
    "<->": (HEAD, HEAD),
    "--": (TAIL, TAIL),
    "o->": (CIRCLE, HEAD),
    "o-o": (CIRCLE, CIRCLE),
    "--o": (TAIL, CIRCLE),
}
"""The marks at the left and right ends of each arrow, as graphs print it."""

_ARROW_OF: Final = {marks: arrow for arrow, marks in ARROWS.items()}

Edge = tuple[str, str]


class Link(NamedTuple):
    """An edge with its type."""

    left: str
    arrow: str
    right: str

    @classmethod
    def with_marks(cls, a: str, at_a: int, at_b: int, b: str) -> Link:
        """Return the edge that has these marks, turned the way that graphs print it."""
        if (at_a, at_b) in _ARROW_OF:
            return cls(a, _ARROW_OF[at_a, at_b], b)
        return cls(b, _ARROW_OF[at_b, at_a], a)
