"""The model syntax of lavaan."""

import json
import re
from collections.abc import Sequence
from itertools import combinations
from typing import Final

from pyhybridadmg.errors import GraphError
from pyhybridadmg.formats.arrows import write_link
from pyhybridadmg.formats.view import View
from pyhybridadmg.marks import Link

START: Final = re.compile(r"(\s*[#!].*\n)*\s*[\w.]+(\s*\+\s*[\w.]+)*\s*(~|=~)")

_RESERVED: Final = re.compile(
    "if|else|repeat|while|function|for|in|next|break|TRUE|FALSE|NULL|Inf|NaN|NA"
    "|NA_(integer|real|character|complex)_"
)
_ALIAS: Final = re.compile(r'^# (\S+) is (".*")\s*$', re.M)


def write(graph: View) -> str:
    """Return a model that ``lavaan()`` and ``sem()`` both fit as the graph says.

    Names are those that R's ``read.csv`` would give, and comments keep the originals. The
    weights become starting values.
    """
    for link in graph.edges:
        if link.arrow not in ("->", "<->"):
            raise GraphError(f"lavaan has no syntax for {write_link(link)}.")
    name = dict(zip(graph.nodes, _r_names(graph.nodes), strict=True))
    starts = graph.weights

    def term(link: Link, node: str) -> str:
        return f"start({starts[link]:.8g})*{name[node]}" if link in starts else name[node]

    causes: dict[str, list[str]] = {node: [] for node in graph.nodes}
    covariances = {node: [term(Link(node, "<->", node), node)] for node in graph.nodes}
    for link in graph.edges:
        if link.arrow == "->":
            causes[link.right].append(term(link, link.left))
        else:
            covariances[link.left].append(term(link, link.right))
    # Unless told not to, sem() correlates the nodes with no causes, and those with no effects.
    roots = {node for node in graph.nodes if not causes[node]}
    leaves = set(graph.nodes) - {a for a, arrow, _ in graph.edges if arrow == "->"}
    joined = {frozenset((a, b)) for a, arrow, b in graph.edges if arrow == "<->"}
    for a, b in combinations(graph.nodes, 2):
        if ({a, b} <= roots or {a, b} <= leaves) and {a, b} not in joined:
            covariances[a].append(f"0*{name[b]}")
    lines = [f"# {new} is {_literal(old)}" for old, new in name.items() if new != old]
    lines += [f"{name[node]} ~ {' + '.join(terms)}" for node, terms in causes.items() if terms]
    lines += [f"{name[node]} ~~ {' + '.join(terms)}" for node, terms in covariances.items()]
    return "\n".join(lines) + "\n"


def parse(text: str) -> View:
    """Read the regressions and covariances that a model writes out."""
    original = {new: json.loads(old) for new, old in _ALIAS.findall(text)}
    text = re.sub(r"\(([^()]*)\)", "()", re.sub(r"[#!].*", "", text))
    text = re.sub(r"(?<=[\d.])[eE]\+(?=\d+\s*\*)", "e", text)
    text = "+".join(part.strip() for part in text.split("+"))
    nodes, ordered, links = [], [], []
    for statement in filter(None, map(str.strip, re.split(r"[\n;]", text))):
        if ":=" in statement:
            continue
        parts = re.fullmatch(r"([\w.+]+)\s*(~~|~)([^~=<>|]+)", statement)
        if not parts:
            raise GraphError(f"A graph holds only lavaan's ~ and ~~, so not {statement[:60]!r}.")
        for left in parts[1].split("+"):
            for term in parts[3].split("+"):
                modifier, _, right = (piece.strip() for piece in term.rpartition("*"))
                is_fixed = re.fullmatch(r"-?[\d.]+(e-?\d+)?", modifier)
                if right == "1":
                    continue
                if not re.fullmatch(r"[\w.]+", right) or (is_fixed and float(modifier)):
                    raise GraphError(f"A graph cannot hold the term {term.strip()!r}.")
                a, b = original.get(right, right), original.get(left, left)
                nodes += [b, a]
                if a == b and parts[2] == "~~":
                    ordered.append(a)
                elif not is_fixed:
                    links.append(Link(a, "->" if parts[2] == "~" else "<->", b))
    return View(list(dict.fromkeys(ordered + nodes)), links)


def _r_names(names: Sequence[str]) -> list[str]:
    """Return what R's ``make.names(unique = TRUE)`` does in a UTF-8 locale."""
    valid = []
    for name in names:
        prefix = "" if re.match(r"[^\W\d_]|\.(?!\d)", name) else "X"
        new = prefix + "".join(c if c.isalpha() or c.isdecimal() or c == "_" else "." for c in name)
        valid.append(new + "." * bool(_RESERVED.fullmatch(new)))
    unique, taken, used = list(valid), set(valid), set()
    for i in sorted(range(len(names)), key=lambda i: valid[i] != names[i]):
        count = 0
        while unique[i] in used or (count and unique[i] in taken):
            count += 1
            unique[i] = f"{valid[i]}.{count}"
        used.add(unique[i])
    return unique


def _literal(name: str) -> str:
    """Quote a name, with no bare quote inside to end the R string that the model is pasted in."""
    return json.dumps(name, ensure_ascii=not name.isprintable()).replace("'", "\\u0027")
