"""Tetrad's knowledge files.

::

    /knowledge
    addtemporal
    1* age sex
    2 bmi bp

    forbiddirect
    bp bmi

    requiredirect
    age bmi

A star after a tier's number forbids directed edges within it, and a minus forbids those that skip
the next tier. ``forbiddengroup`` and ``requiredgroup`` hold a line of causes, then one of effects.
"""

import csv
import os
import re
from itertools import product
from typing import NamedTuple

from pyhybridadmg.errors import DataError, KnowledgeError
from pyhybridadmg.marks import Link

_SECTIONS = ("addtemporal", "forbiddirect", "requiredirect", "forbiddengroup", "requiredgroup")
_TIER = re.compile(r"(\d{1,9})([*-]*)(?:[\s,]+(.*))?")
_MAX_BYTES = 50_000_000
_MAX_EDGES = 5_000_000


class Contents(NamedTuple):
    """The arguments of `Knowledge`."""

    tiers: list[list[str]]
    forbidden: list[Link]
    required: list[Link]


class _Line(NamedTuple):
    number: int
    text: str

    def error(self, fault: str) -> KnowledgeError:
        return KnowledgeError(f"Line {self.number} is {self.text[:60]!r}, but {fault}.")

    def names(self, delimiter: str, start: int = 0) -> list[str]:
        cells = self.text[start:].replace("\t", " ")
        try:
            row = next(csv.reader([cells], delimiter=delimiter, skipinitialspace=True, strict=True))
        except csv.Error as error:
            raise self.error(f"its names cannot be read ({error})") from None
        return [name for cell in row if (name := cell.strip())]


def read(path: str | os.PathLike[str]) -> Contents:
    """Return the tiers and edges of a file."""
    delimiter, sections = _sections(_text(path))
    tiers, forbidden = _tiers(sections["addtemporal"], delimiter)
    forbidden += _pairs(sections["forbiddirect"], delimiter)
    forbidden += _groups(sections["forbiddengroup"], delimiter)
    required = _pairs(sections["requiredirect"], delimiter)
    required += _groups(sections["requiredgroup"], delimiter)
    return Contents(tiers, forbidden, required)


def _text(path: str | os.PathLike[str]) -> str:
    from pyhybridadmg.data.reading import decode, read_bytes

    try:
        return decode(read_bytes(path, _MAX_BYTES))
    except DataError as error:
        raise KnowledgeError(str(error)) from None


def _sections(contents: str) -> tuple[str, dict[str, list[_Line]]]:
    sections: dict[str, list[_Line]] = {name: [] for name in _SECTIONS}
    delimiter, current = " ", None
    for number, raw in enumerate(contents.splitlines(), 1):
        line = _Line(number, raw.strip())
        words = line.text.lower().split()
        if not words or line.text.startswith(("//", "#")):
            continue
        if words[0] == "/knowledge":
            delimiter = "," if "comma" in words else " "
        elif words[0] in sections and len(words) == 1:
            current = sections[words[0]]
        elif words[0] == "tierstructure":
            raise line.error("only one set of tiers, under addtemporal, is supported")
        elif current is None:
            raise line.error(f"Tetrad's format needs a heading first: {', '.join(_SECTIONS)}")
        else:
            current.append(line)
    if current is None:
        raise KnowledgeError(f"This knowledge file has no heading, such as {_SECTIONS[0]}.")
    return delimiter, sections


def _tiers(lines: list[_Line], delimiter: str) -> tuple[list[list[str]], list[Link]]:
    tiers: dict[int, list[str]] = {}
    flags: dict[int, str] = {}
    for line in lines:
        if not (match := _TIER.fullmatch(line.text)):
            raise line.error("a tier is its number and then its names, as in '1 age sex'")
        level = int(match[1])
        tiers.setdefault(level, []).extend(line.names(delimiter, match.end(2)))
        flags[level] = flags.get(level, "") + match[2]
    forbidden: list[Link] = []
    for level, names in tiers.items():
        effects = list(names) if "*" in flags[level] else []
        if "-" in flags[level]:
            effects += [name for other in tiers if other > level + 1 for name in tiers[other]]
        _extend(forbidden, names, effects)
    if forbidden and sum(map(bool, tiers.values())) == 1:
        return [], forbidden  # A lone tier with a star says only what the star says.
    return [tiers[level] for level in sorted(tiers)], forbidden


def _pairs(lines: list[_Line], delimiter: str) -> list[Link]:
    links = []
    for line in lines:
        match line.names(delimiter):
            case [cause, effect]:
                links.append(Link(cause, "->", effect))
            case [left, "->" | "<-" | "<->" | "--" as arrow, right]:
                links.append(Link(left, arrow, right))
            case _:
                raise line.error("an edge is two names; put one that has a space in double quotes")
    return links


def _groups(lines: list[_Line], delimiter: str) -> list[Link]:
    if len(lines) % 2:
        raise lines[-1].error("a line of effects must follow each line of causes")
    links: list[Link] = []
    for causes, effects in zip(lines[::2], lines[1::2], strict=True):
        _extend(links, causes.names(delimiter), effects.names(delimiter))
    return links


def _extend(links: list[Link], causes: list[str], effects: list[str]) -> None:
    if len(links) + len(causes) * len(effects) > _MAX_EDGES:
        raise KnowledgeError(f"A knowledge file may imply at most {_MAX_EDGES:,} edges.")
    links += [Link(a, "->", b) for a, b in product(causes, effects) if a != b]
