"""What a result says, and what it leaves open, in plain sentences."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Final, NamedTuple

import numpy as np

from pyhybridadmg.data.messages import joined
from pyhybridadmg.posterior.margins import SURE
from pyhybridadmg.results.printing import at_most, counted
from pyhybridadmg.sem.effects import probability_text

if TYPE_CHECKING:
    from pyhybridadmg.arrays import Bools, Floats
    from pyhybridadmg.results.result import Result

_MOST: Final = 10
_ASSUMED: Final = "assumed, not found"
_CHANGES: Final = {
    "mean": "shifts {}",
    "variance": "changes the variance of {}",
    "cut off": "sets {} whatever its causes are",
    "given": "acts on {}",
}
_WORTH_SETTLING: Final = 0.25
"""In pairs of variables."""


class Finding(NamedTuple):
    """A statement, and the cases that it introduces."""

    text: str
    cases: Sequence[str] = ()


def findings(result: Result) -> list[Finding]:
    """Return the claims that are sure, in a result with draws."""
    names, p, effects = result.graph.observed, result.fit.data.p, result.effects()
    arrows, arcs, adjacent = (result._edge_claims[c][:p, :p] for c in ("->", "<->", "adjacent"))
    causes, claimed = result._matrix("causes"), ~np.eye(p, dtype=bool)
    for a, b in result._free_pairs:
        claimed[names.index(a), names.index(b)] = claimed[names.index(b), names.index(a)] = False
    upper, direct = np.triu(claimed), arrows > SURE
    required = [set(pair) for pair, margin in result.margins.items() if margin.type == np.inf]
    sizes = np.abs(result.fit.data.correlation)

    def cases(chosen: Bools, chances: Floats, sentence: str, part: str = "total") -> list[str]:
        """List the likeliest pairs, and of those that tie the most correlated."""
        pairs = np.argwhere(chosen)[np.lexsort([-sizes[chosen], -chances[chosen].round(2)])]
        lines = []
        for a, b in pairs[:_MOST].tolist():
            low, high = getattr(effects._drawn, part)[:, a, b]
            verb = "raises" if high > 0 <= low else "lowers" if low < 0 >= high else "affects"
            line = sentence.format(a=names[a], b=names[b], verb=verb)
            chance = probability_text(chances[a, b])
            if {names[a], names[b]} in required and chances[a, b] > 0.99:
                chance = _ASSUMED
            lines.append(f"{line} ({chance})")
        return lines + [f"and {len(pairs) - _MOST:,} more"] * (len(pairs) > _MOST)

    indirect, confounded = (causes > SURE) & ~direct, upper & (arcs > SURE)
    unclear = upper & (adjacent > SURE) & ~(direct | direct.T | confounded | indirect | indirect.T)
    besides = ", besides the factors" * bool(result.graph.hidden)
    groups = {
        "Direct effects, which pass through no other variable in the table:": cases(
            direct, arrows, "{a} {verb} {b}", "direct"
        ),
        "Effects that are indirect, or may be:": cases(indirect, causes, "{a} {verb} {b}"),
        f"Pairs with a hidden common cause{besides}:": cases(confounded, arcs, "{a} and {b}"),
        "Pairs that are linked, though it is not clear whether one causes the other or something "
        "hidden causes both:": cases(unclear, adjacent, "{a} and {b}"),
    }
    found = [*_factors(result), *(Finding(*group) for group in groups.items() if group[1])]
    found += _targets(result)
    opening = (
        f"These claims are sure: each has a probability above {SURE}, given in brackets."
        if found
        else f"No link has a probability above {SURE}."
    )
    if found and not (direct | indirect).any():
        opening += " No variable is sure to cause another."
    if found and result.knowledge is not None:
        opening += " The probabilities take the knowledge that was stated as true."
    absent = int((upper & (adjacent < 1 - SURE)).sum())
    closing = (
        f"For {absent:,} of the {counted(int(upper.sum()), 'pair')} of variables, there is no "
        f"sign of a direct link{besides}. A weak one may still be there."
    )
    return [Finding(opening), *found, *[Finding(closing)] * bool(absent)]


def _factors(result: Result) -> Iterable[Finding]:
    table = result.table().sort_values("standardized", key=abs, ascending=False, kind="stable")
    likely = table[
        (table["type_determined"] | (table["probability"] > 0.5)) & (table["arrow"] == "->")
    ]
    lines, unsure = [], []
    for factor in result.graph.hidden:
        children = likely[likely["left"] == factor]
        sure = children[children["type_determined"]]
        children, verb = (sure, "is") if len(sure) > 1 else (children, "is probably")
        if len(children) > 1:
            least = probability_text(children["probability"].min())
            bound = "" if least.startswith(">") else "at least "
            lines.append(
                f"{factor} {verb} behind {joined(children['right'], _MOST)} ({bound}{least})"
            )
        else:
            unsure.append(factor)
    if lines:
        yield Finding(
            "Hidden factors, each shared by several variables, of which the most closely related "
            "comes first. A variable that causes a factor is listed like its effects:",
            lines,
        )
    if lines and unsure:
        yield Finding(f"The best graph also has {joined(unsure)}, whose links are not sure.")


def _targets(result: Result) -> Iterable[Finding]:
    if not (experiment := result.interventions):
        return
    lines = []
    for condition, target, probability, change in experiment.table().itertuples(index=False):
        at = experiment.conditions.index(condition), result.graph.index(target)
        if probability > SURE:
            chance = _ASSUMED if experiment.given[at] else probability_text(probability)
            lines.append(f"{condition} {_CHANGES[change].format(target)} ({chance})")
    if lines:
        text = f"What the experiment's conditions do, compared with {experiment.reference}:"
        yield Finding(text, at_most(lines, _MOST))


def next_steps(result: Result) -> list[Finding]:
    """Return what would settle the most doubt, in a result with draws."""
    total, of_presence, questions = result._doubt
    if total < _WORTH_SETTLING:
        return [Finding("The graphs that fit the data nearly all agree, so little doubt is left.")]
    opening = (
        f"Two graphs drawn from those that fit the data differ at {total:,.1f} pairs of variables, "
        f"on average. Of that doubt, {of_presence / total:.0%} is about whether a pair has an edge "
        "at all. The rest is about an edge's type, which more rows alone often cannot settle."
    )
    experiments, facts = [], []
    for row in questions[questions["settles"] >= _WORTH_SETTLING].to_dict("records"):
        name, gain = row["variable"], f"would settle about {row['share']:.0%} of the doubt"
        if row["kind"] == "experiment":
            experiments.append(f"Setting {name} at random {gain}")
        else:
            claim = f"{name} causes {row['effect']}"
            if row["kind"] == "exogenous":
                claim = f"{name} has no cause in the table"
            chance = probability_text(row["probability"])
            facts.append(f"Knowing whether {claim} (now {chance}) {gain}")
    groups = {
        "The most useful experiments, if they can be done and are large enough to show each "
        "effect:": experiments[:3],
        "The most useful knowledge, which can be stated as tiers or as an exogenous "
        "variable:": facts[:3],
    }
    steps = [Finding(*group) for group in groups.items() if group[1]]
    nothing = Finding("No one experiment or piece of knowledge would settle much of it.")
    return [Finding(opening), *(steps or [nothing])]
