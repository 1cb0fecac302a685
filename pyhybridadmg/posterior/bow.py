"""A pair that probably has both a direct effect and a hidden common cause."""

from __future__ import annotations

import math
import textwrap
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Final, cast

import numpy as np

from pyhybridadmg.discovery.prior import Prior
from pyhybridadmg.discovery.tempered.chain import Problem
from pyhybridadmg.discovery.tempered.schedules import Scheduler
from pyhybridadmg.formats.arrows import quote, write
from pyhybridadmg.graphs.types import ADMG
from pyhybridadmg.sem.effects import probability_text
from pyhybridadmg.sem.maximum import climb

if TYPE_CHECKING:
    from pyhybridadmg.discovery.task import Best
    from pyhybridadmg.marks import Link
    from pyhybridadmg.posterior.draws import Draws
    from pyhybridadmg.sem.fit import Fit

_LIKELY: Final = 0.7
"""The probability above which a pair's bow, in either direction, is reported."""
_MOST: Final = 4


@dataclass(frozen=True, eq=False, repr=False)
class Bow:
    """A likely bow, ``cause -> effect`` with ``cause <-> effect``, and a graph that has it."""

    cause: str
    effect: str
    probability: float
    """Of this bow, in this direction. NaN in a result that was saved without draws."""
    fit: Fit
    """The fit of the best graph found with the bow."""
    gain: float
    """How much lower its score is than that of the bow-free graph."""
    rival: Fit
    """The fit of the bow-free graph."""
    alternatives: tuple[Bow, ...] = ()
    """The same bow reversed, and other likely bows."""

    @property
    def graph(self) -> ADMG:
        """The graph with the bow."""
        return cast(ADMG, self.fit.graph)

    @property
    def estimate(self) -> float:
        """The total effect of `cause` on `effect` in the graph with the bow."""
        return self._total(self.fit)

    @property
    def se(self) -> float:
        """The standard error of `estimate`, which ignores the search."""
        a, b = self.graph.index(self.cause), self.graph.index(self.effect)
        scale = self.fit.data.scale
        return float(self.fit.information.effect_errors(a)[b] * scale[b] / scale[a])

    @property
    def added(self) -> tuple[Link, ...]:
        """The edges that the bow-free graph lacks."""
        return tuple(edge for edge in self.graph.edges if edge not in self.rival.graph.edges)

    @property
    def removed(self) -> tuple[Link, ...]:
        """The edges that only the bow-free graph has."""
        return tuple(edge for edge in self.rival.graph.edges if edge not in self.graph.edges)

    @property
    def fits(self) -> tuple[Fit, ...]:
        """The fit with this bow, then those of the alternatives."""
        return self.fit, *(other.fit for other in self.alternatives)

    def to_dict(self) -> dict[str, Any]:
        """Return the bow, its graph and its alternatives as plain values."""
        fields = "cause", "effect", "probability", "estimate", "se", "gain"
        return {
            **{name: getattr(self, name) for name in fields},
            "bic": self.fit.bic,
            "directed_edges": [list(edge) for edge in self.graph.directed_edges],
            "bidirected_edges": [list(edge) for edge in self.graph.bidirected_edges],
            "alternatives": [other.to_dict() for other in self.alternatives],
        }

    def __repr__(self) -> str:
        lines = ["A pair may have both a direct effect and a hidden common cause:"]
        for bow in (self, *self.alternatives):
            cause, effect = quote(bow.cause), quote(bow.effect)
            evidence = f"probability {probability_text(bow.probability)}"
            if math.isnan(bow.probability):
                evidence = f"better by {bow.gain:.1f}"
            lines.append(
                f"  {cause} -> {effect} with {cause} <-> {effect} ({evidence}): the effect is "
                f"then {bow.estimate:.4g}, not {bow._total(bow.rival):.4g}."
            )
        if self.removed and len(self.removed) <= _MOST:
            lines += textwrap.wrap(f"The first does without {write((), self.removed)}.", 100)
        return "\n".join(lines)

    def _total(self, fit: Fit) -> float:
        return float(cast(float, fit.total_effects.loc[self.cause, self.effect]))


def likely_bow(best: Best, draws: Draws, fit: Fit) -> Bow | None:
    """Return the likeliest bow, if any is likely. `fit` is of `best`, whose order `draws` has."""
    task, control = best.task, best.task.control
    number, _, tails, heads = (column[draws.bows] for column in draws.entries)
    shares = np.zeros((task.data.p,) * 2)
    np.add.at(shares, (tails, heads), 1 / len(draws))
    pairs = np.argwhere((shares + shares.T > _LIKELY) & (shares > 0.1)).tolist()
    if best.core or best.scored or not pairs:
        return None
    score, nodes = task.score(best.penalty), np.arange(len(best.graph.nodes))
    if task.learns_prior:
        score = score._replace(bow=Prior.of(task).score(score.n, *best.candidate.edges).bow)
    problem = Problem(task.data.correlation, score, task.with_bows)
    scores, names, bows = draws.scores_like(score, task.hidden), task.data.names, []
    for a, b in sorted(pairs, key=lambda pair: -shares[*pair])[:_MOST]:
        having = number[(tails == a) & (heads == b)]
        if control.stopped or scores[having].min() == math.inf:
            continue
        drawn = draws.candidate(having[scores[having].argmin()]).select(nodes)
        polished = problem.run(drawn, Scheduler.of(problem).polish(3), np.random.default_rng(0))
        found = polished if all(edges[a, b] for edges in polished.edges) else drawn
        estimate = climb(task.data.correlation, *found.edges, start=found.parameters, max_iter=200)
        gain = best.candidate.score - score.of(estimate.misfit, *found.edges)
        own = fit.of_graph(found.graph(names, task.hidden_names), estimate)
        bows.append(Bow(names[a], names[b], round(float(shares[a, b]), 9), own, gain, fit))
    return replace(bows[0], alternatives=tuple(bows[1:])) if bows else None
