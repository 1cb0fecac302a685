"""The model syntax of lavaan, with the meaning that ``sem()`` gives it."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from typing import Final

from pyhybridadmg.errors import GraphError
from pyhybridadmg.formats.arrows import write_link
from pyhybridadmg.formats.view import View
from pyhybridadmg.marks import Link

_RESERVED: Final = re.compile(
    "if|else|repeat|while|function|for|in|next|break|TRUE|FALSE|NULL|Inf|NaN|NA"
    "|NA_(integer|real|character|complex)_"
)
_ALIAS: Final = re.compile(r'^# (\S+) is (".*")\s*$', re.M)
_NOT_VARIABLES: Final = ("intercept", "..zero..", "..constant..")
"""lavaan takes each of these names for the 1 in ``y ~ 1``."""
_PASTED: Final = re.compile(r"""(?:\s|#.*+)*+(?:[\w.]+\s*(?:<-|=)\s*)?(['"])((?s:.*))\1[\s;]*""")
_OPERATOR: Final = re.compile(r"=\s*~|<~|~\*~|~\s*~|~|==|:=|[<>:|%]")
_NAME: Final = re.compile(r"(?:[^\W\d_]|\.(?!\d))[\w.]*")
_NUMBER: Final = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?L?"
_PLUS: Final = re.compile(r"(?<![\w.])[\d.]+[eE]\+|\((?:[^()]|\([^()]*\))*+\)|(\+)")
_UNSUPPORTED: Final = {
    "<~": "composites",
    "~*~": "scale factors",
    "|": "thresholds",
    "%": "group weights",
    ":": "levels and groups",
} | dict.fromkeys(("==", "<", ">"), "constraints on parameters")


@dataclass
class _Parameter:
    """A weight, a covariance, a variance (``a <-> a``) or an intercept (``1 -> a``)."""

    link: Link
    statement: str
    term: str
    is_zero: bool = False
    is_freed: bool = False
    is_loading: bool = False
    one: str = ""
    """The modifier that fixes it at 1, if any does."""
    has_start: bool = False
    labels: set[str] = field(default_factory=set)


def write(graph: View) -> str:
    """Return a model that ``lavaan()`` and ``sem()`` both fit as the graph says.

    Names are those that R's ``read.csv`` would give, and comments keep the originals. The
    weights become starting values.
    """
    for link in graph.edges:
        if link.arrow not in ("->", "<->"):
            raise GraphError(f"lavaan has no syntax for {write_link(link)}.")
    name = dict(zip(graph.nodes, _r_names(graph.nodes), strict=True))
    for node in graph.nodes:
        if name[node] in _NOT_VARIABLES:
            raise GraphError(f"lavaan takes a variable named {node!r} for a constant. Rename it.")
    # Newer versions of lavaan take a variable named efa for the modifier, unless it is the first
    # term and has no modifier itself.
    nodes = sorted(graph.nodes, key=lambda node: name[node] != "efa")
    place = {node: i for i, node in enumerate(nodes)}

    def term(link: Link, node: str) -> str:
        has_start = link in graph.weights and name[node] != "efa"
        return f"start({graph.weights[link]:.8g})*{name[node]}" if has_start else name[node]

    causes: dict[str, list[str]] = {node: [] for node in nodes}
    covariances = {node: [term(Link(node, "<->", node), node)] for node in nodes}
    indicators, factors = _indicators(graph), []
    for node, children in indicators.items():
        marker = graph.markers.get(node, children[0])
        terms = [term(Link(node, "->", child), child) for child in children]
        if marker == node:
            # A term has one modifier, so the first is written again to give it its start.
            terms = [f"NA*{name[children[0]]}", *terms[terms[0] == name[children[0]] :]]
            covariances[node] = [f"1*{name[node]}"]
        else:
            terms[0] = f"1*{name[marker]}"
        factors.append(f"{name[node]} =~ {' + '.join(terms)}")
    loadings = {Link(node, "->", child) for node in indicators for child in indicators[node]}
    for link in sorted(graph.edges, key=lambda link: place[link.left]):
        if link in loadings:
            continue
        if link.arrow == "->":
            causes[link.right].append(term(link, link.left))
        else:
            a, b = sorted((link.left, link.right), key=place.__getitem__)
            covariances[a].append(term(link, b))
    # Unless told not to, sem() correlates the nodes with no causes, and those with no effects.
    structural = set(nodes) - {link.right for link in loadings}
    roots = {node for node in structural if not causes[node]}
    leaves = structural - {e.left for e in graph.edges if e.arrow == "->" and e not in loadings}
    joined = {frozenset((a, b)) for a, arrow, b in graph.edges if arrow == "<->"}
    for a, b in combinations([node for node in nodes if node in structural], 2):
        if (a in indicators) == (b in indicators):
            is_default = {a, b} <= roots or {a, b} <= leaves
        else:
            is_default = {a, b} <= leaves - roots
        if is_default and {a, b} not in joined:
            covariances[a].append(f"0*{name[b]}")
    lines = [f"# {new} is {_literal(old)}" for old, new in name.items() if new != old]
    lines += factors
    lines += [f"{name[node]} ~ {' + '.join(terms)}" for node, terms in causes.items() if terms]
    lines += [f"{name[node]} ~~ {' + '.join(terms)}" for node, terms in covariances.items()]
    return "\n".join(lines) + "\n"


def _indicators(graph: View) -> dict[str, list[str]]:
    """Return what follows each hidden node's ``=~``: its marker, then its observed children.

    Its hidden children are regressed on it, unless it has no others.
    """
    indicators = {}
    for node in graph.hidden:
        children = [b for a, arrow, b in graph.edges if (a, arrow) == (node, "->")]
        if not children:
            raise GraphError(f"lavaan has no syntax for {node!r}, a hidden node with no children.")
        marker = [child for child in children if child == graph.markers.get(node)]
        observed = [child for child in children if child not in graph.hidden]
        indicators[node] = list(dict.fromkeys(marker + (observed or children)))
    return indicators


def recognises(text: str) -> bool:
    """Say whether a text has a tilde in its code, not just in a comment or a quoted name."""
    return "~" in re.sub(r'"(?:[^"\\\n]|\\.)*+"|#.*', "", _unpasted(text))


def parse(text: str) -> View:
    """Read a model, with the covariances that ``sem()`` adds to it and the scales that it sets."""
    original = {new: json.loads(old) for new, old in _ALIAS.findall(text)}
    parameters = _parameters(_unpasted(text))
    _require_unconstrained(parameters)
    written = [parameter.link for parameter in parameters]
    with_variance = [a for a, arrow, b in written if a == b and arrow == "<->"]
    named = [name for a, _, b in written for name in (b, a) if name != "1"]
    links = [p.link for p in parameters if not p.is_zero and _is_edge(p.link)]
    links += _default_covariances(parameters)
    markers = {original.get(a, a): original.get(b, b) for a, b in _markers(parameters).items()}
    return View(
        [original.get(name, name) for name in dict.fromkeys(with_variance + named)],
        [Link(original.get(a, a), arrow, original.get(b, b)) for a, arrow, b in links],
        hidden=list(markers),
        markers=markers,
    )


def _unpasted(text: str) -> str:
    """Return the model inside R's ``model <- '...'``, or else the text."""
    found = _PASTED.fullmatch(text)
    return found[2] if found and found[1] not in re.sub("#.*", "", found[2]) else text


def _statements(text: str) -> Iterator[tuple[str, str]]:
    """Yield each statement and its operator. A line without one continues the last."""
    operator, lines = "", list[str]()
    for line in filter(None, map(str.strip, re.split(r"[\n;]", re.sub(r"[#!].*", "", text)))):
        found = {"".join(sign.split()) for sign in _OPERATOR.findall(re.sub('".*?"', "", line))}
        if found:
            if lines:
                yield " ".join(lines), operator
            operator, lines = min(found, key=lambda sign: ("~" not in sign, -len(sign), sign)), []
        elif not lines:
            raise GraphError(f"The lavaan model starts with {line[:60]!r}, which has no operator.")
        lines.append(line)
    if lines:
        yield " ".join(lines), operator


def _parameters(text: str) -> list[_Parameter]:
    parameters: dict[Link, _Parameter] = {}
    for statement, operator in _statements(text):
        if "<-" in statement or "->" in statement:
            raise GraphError(f"{statement[:60]!r} is not lavaan's syntax. Give the model alone.")
        if operator in _UNSUPPORTED:
            raise GraphError(
                f"A graph holds only lavaan's =~, ~ and ~~: {_UNSUPPORTED[operator]} are not "
                f"supported, as in {statement[:60]!r}."
            )
        if operator == ":=":  # It names a function of the estimates, and leaves the model alone.
            continue
        here: dict[Link, _Parameter] = {}
        for link, modifiers, term in _terms(statement, operator):
            key = link if operator != "~~" else min(link, Link(*link[::-1]))
            if key in parameters:
                raise GraphError(f"{statement[:60]!r} repeats {term!r}, which the model has.")
            parameter = here.setdefault(
                key, _Parameter(link, statement, term, is_loading=operator == "=~")
            )
            for modifier in modifiers:
                _modify(parameter, modifier, term)
        parameters |= here
    return list(parameters.values())


def _terms(statement: str, operator: str) -> Iterator[tuple[Link, list[str], str]]:
    """Yield the parameter, the modifiers and the text of each term."""
    lefts, rights = re.split(r"\s*".join(operator), statement, maxsplit=1)
    parted = _PLUS.sub(lambda found: "\n" if found[1] else found[0], rights.strip().lstrip("+"))
    for left in map(str.strip, lefts.split("+")):
        for term in map(str.strip, parted.split("\n")):
            unstarted = re.sub(rf"^\(?{_NUMBER}\)?\s*\?", "", term)
            *modifiers, right = map(str.strip, unstarted.split("*"))
            for name in [left] if (right, operator) == ("1", "~") else [left, right]:
                if not _NAME.fullmatch(name) or _RESERVED.fullmatch(name) or name in _NOT_VARIABLES:
                    raise GraphError(
                        f"A graph cannot hold the term {name!r} of {statement[:60]!r}: "
                        "lavaan would not take it for one variable."
                    )
            link = Link(right, "<->" if operator == "~~" else "->", left)
            yield Link(*link[::-1]) if operator == "=~" else link, modifiers, term


def _modify(parameter: _Parameter, modifier: str, term: str) -> None:
    bare = "".join(modifier.split())
    while found := re.fullmatch(r"c?\((.*)\)", bare):
        bare = found[1]
    values = bare.split(",")
    label = re.sub(r"""^(?:label\()?(['"])(.*)\1\)?$""", r"\2", bare)
    is_fixed = all(re.fullmatch(_NUMBER, value) for value in values)
    is_zero = is_fixed and not any(float(value.rstrip("L")) for value in values)
    if is_zero and _is_edge(parameter.link):
        parameter.is_zero = True
    elif is_fixed and {float(value.rstrip("L")) for value in values} == {1}:
        parameter.one = modifier
    elif bare == "NA":
        parameter.is_freed = True
    elif _NAME.fullmatch(label) and not re.fullmatch(r"\.p\d+\.|Inf|NaN|TRUE|FALSE", label):
        parameter.labels.add(label)
    elif re.fullmatch(r"(start|prior)\(.*\)", bare):
        parameter.has_start |= bare.startswith("start") and bare != "start(1)"
    else:
        raise _fixed(term, modifier)
    if parameter.is_zero and parameter.is_freed:
        raise GraphError(f"{parameter.statement[:60]!r} both frees {term!r} and fixes it at zero.")


def _fixed(term: str, modifier: str) -> GraphError:
    return GraphError(
        f"A graph cannot hold the term {term!r}: an edge is free, or absent as in 0*x, and "
        "variances and intercepts are free, but for one 1* that gives a factor its scale. "
        f"Remove '{modifier}*'."
    )


def _markers(parameters: list[_Parameter]) -> dict[str, str]:
    """Return for each factor the indicator whose loading is 1, or else the factor itself."""
    loadings: dict[str, list[_Parameter]] = {}
    for parameter in parameters:
        if parameter.is_loading:
            loadings.setdefault(parameter.link.left, []).append(parameter)
    variances = {p.link.left: p for p in parameters if p.link[1:] == ("<->", p.link.left)}
    for p in parameters:
        if p.one and not (p.is_loading or (p.link.left in loadings and not _is_edge(p.link))):
            raise _fixed(p.term, p.one)
    markers = {}
    for factor, (first, *others) in loadings.items():
        if not others and first.link.right not in variances:
            raise GraphError(
                f"lavaan takes {factor!r} for a copy of its one indicator. Write "
                f"{first.link.right!r} in its place, or give it more indicators."
            )
        fixed = [] if first.is_freed or first.is_zero else [first]
        if fixed and first.has_start:
            raise _fixed(first.term, first.term.rpartition("*")[0])
        fixed += [p for p in [*others, variances.get(factor)] if p and p.one]
        if len(fixed) > 1:
            raise GraphError(
                f"The model fixes {len(fixed)} parameters of {factor!r} at 1, and a graph can hold "
                "only one. lavaan fixes the first loading unless it is freed, as in "
                f"'{factor} =~ NA*{first.link.right}'."
            )
        markers[factor] = fixed[0].link.right if fixed else factor
    return markers


def _require_unconstrained(parameters: list[_Parameter]) -> None:
    seen: set[str] = set()
    for parameter in parameters:
        for label in sorted(parameter.labels & seen):
            raise GraphError(
                f"The label {label!r} is used again in {parameter.statement[:60]!r}, which makes "
                "parameters equal. A graph cannot hold that; give each its own label."
            )
        seen |= parameter.labels


def _is_edge(link: Link) -> bool:
    return link.left != "1" and (link.left != link.right or link.arrow == "->")


def _default_covariances(parameters: list[_Parameter]) -> list[Link]:
    """Return the covariances that ``sem()`` adds, given every parameter that is written out.

    It joins the outcomes that predict nothing. It also joins the predictors that are no outcome,
    but for those whose variance, covariance or intercept the model mentions; and apart from
    those, the factors that are no outcome. It joins no indicator.
    """
    written = [parameter.link for parameter in parameters if not parameter.is_loading]
    factors = {parameter.link.left for parameter in parameters if parameter.is_loading}
    indicators = {parameter.link.right for parameter in parameters if parameter.is_loading}
    regressions = [(a, b) for a, arrow, b in written if arrow == "->" and a != "1"]
    predictors, outcomes = {a for a, _ in regressions}, {b for _, b in regressions}
    covariances = {(a, b) for a, arrow, b in written if arrow == "<->" or a == "1"}
    mentioned = {name for pair in covariances for name in pair}
    exogenous = predictors - outcomes - mentioned - factors
    return [
        Link(a, "<->", b)
        for group in (outcomes - predictors, exogenous, factors - outcomes)
        for a, b in combinations(sorted(group - indicators), 2)
        if not {(a, b), (b, a)} & covariances
    ]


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
