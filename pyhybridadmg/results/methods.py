"""A paragraph on how a result was made, with its references, for a paper."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Final, NamedTuple

from pyhybridadmg.data.messages import joined
from pyhybridadmg.formats.arrows import write_link
from pyhybridadmg.graphs.knowledge import Knowledge
from pyhybridadmg.measure import assumptions, independence
from pyhybridadmg.posterior.margins import SURE
from pyhybridadmg.results.printing import counted

if TYPE_CHECKING:
    from pyhybridadmg.data.dataset import Dataset
    from pyhybridadmg.results.result import Result

_REFERENCES: Final = {
    "Brito and Pearl 2002": "Brito, C. and Pearl, J. (2002). A new identification condition for "
    "recursive models with correlated errors. Structural Equation Modeling, 9(4), 459–474.",
    "Dempster et al. 1977": "Dempster, A. P., Laird, N. M. and Rubin, D. B. (1977). Maximum "
    "likelihood from incomplete data via the EM algorithm. Journal of the Royal Statistical "
    "Society, Series B, 39(1), 1–38.",
    "Drton et al. 2009": "Drton, M., Eichler, M. and Richardson, T. S. (2009). Computing maximum "
    "likelihood estimates in recursive linear models with correlated errors. Journal of Machine "
    "Learning Research, 10, 2329–2348.",
    "Madigan and York 1995": "Madigan, D. and York, J. (1995). Bayesian graphical models for "
    "discrete data. International Statistical Review, 63(2), 215–232.",
    "Nowzohour et al. 2017": "Nowzohour, C., Maathuis, M. H., Evans, R. J. and Bühlmann, P. "
    "(2017). Distributional equivalence and structure learning for bow-free acyclic path "
    "diagrams. Electronic Journal of Statistics, 11(2), 5342–5374.",
    "Olsson 1979": "Olsson, U. (1979). Maximum likelihood estimation of the polychoric "
    "correlation coefficient. Psychometrika, 44(4), 443–460.",
    "Schwarz 1978": "Schwarz, G. (1978). Estimating the dimension of a model. The Annals of "
    "Statistics, 6(2), 461–464.",
    "Turnbull 2024": "Turnbull, S. L. (2024). Constraint-score hybrid structure learning for "
    "directed acyclic graphs with latent confounders. Master's thesis, University of California, "
    "Los Angeles.",
}
_SEARCHES: Final = {
    "tempered": "simulated annealing",
    "hybrid": "a hybrid of FCI and a search by score (Turnbull 2024)",
    "greedy": "hill climbing with restarts (Nowzohour et al. 2017)",
}
_SCALES: Final = {
    "log": "took logarithms of {}",
    "ranks": "replaced {} by normal scores",
    "ordinal": "treated {} as ordinal, using polychoric and polyserial correlations (Olsson 1979)",
    "nominal": "coded {} by an indicator for each level but the first",
}
_ROLES: Final = {
    "exogenous": "no measured variable causes {}",
    "randomized": "nothing, measured or not, causes {}",
    "outcomes": "no measured variable is caused by {}",
}
_MOST_NAMED: Final = 8


class Methods(NamedTuple):
    """A paragraph, and the works that it cites."""

    paragraph: str
    references: list[str]

    def __str__(self) -> str:
        return "\n\n".join([self.paragraph, "\n".join(self.references)])


def methods_of(result: Result) -> Methods:
    """Describe what was done to the data, what was assumed, and how the graphs were found."""
    parts = _data(result.fit.data), _model(result), _search(result), _checks(result)
    paragraph = " ".join(sentence for part in parts for sentence in part)
    return Methods(paragraph, [full for short, full in _REFERENCES.items() if short in paragraph])


def _data(data: Dataset) -> Iterator[str]:
    reading, columns = data.reading, {name: data.variable(name) for name in data.names}
    if data.mean is None:
        yield f"We analysed the covariance matrix of {counted(data.p, 'variable')}."
    else:
        yield f"We analysed {counted(data.p, 'variable')}."
    changes = []
    for scale, phrase in _SCALES.items():
        if names := dict.fromkeys(v.column for v in columns.values() if v.scale == scale):
            few = len(names) <= _MOST_NAMED
            changes.append(phrase.format(joined(names) if few else f"{len(names):,} of them"))
    if changes:
        yield f"We {joined(changes)}."
    if data.missing_cells and reading.get("missing") == "drop":
        yield "Incomplete rows were left out."
    elif data.missing_cells:
        yield (
            f"Values missing from {counted(data.missing_cells, 'cell')} were assumed missing at "
            "random, and handled by the EM algorithm (Dempster et al. 1977)."
        )
    if data.outliers:
        rows = counted(len(data.outliers), "outlying row")
        yield f"We set aside {rows}, by the Mahalanobis distance."
    if weights := reading.get("weights"):
        yield f"Rows had the sampling weights in {weights}."
    mended = [check for check in data.checks if check.verdict == "mended"]
    for check in mended:
        if check.assumption in (independence.ASSUMPTION, assumptions.SHAPE):
            # A sentence that names a flag is advice for the user, not for a paper's reader.
            sentences = re.split(r"(?<=\.) ", f"{check.evidence} {check.action}")
            yield from (sentence for sentence in sentences if "(--" not in sentence)
    effective = "effective " * bool(mended or data.missing_cells or weights)
    yield f"The {effective}sample size was {data.n:,}."


def _model(result: Result) -> Iterator[str]:
    yield (
        "We modelled them by a linear structural equation model with correlated errors, whose "
        "graph has directed edges for direct effects and bidirected edges for hidden common causes "
        "(Brito and Pearl 2002; Nowzohour et al. 2017). A causal reading assumes linear effects, "
        "no feedback, no selection bias, negligible measurement error, and that effects do not "
        "cancel exactly."
    )
    if (factors := result.settings.get("factors", 0)) == "auto" and not result.fit.data.plain:
        found = len(result.graph.hidden) or "none"
        yield f"The number of latent factors was estimated too, and the best graph had {found}."
    elif factors != "auto" and factors:
        yield f"We specified {counted(factors, 'latent factor')}."
    if experiment := result.interventions:
        named = int(experiment.given.sum())
        yield (
            f"The rows came from {len(experiment.conditions)} experimental conditions, taken to be "
            f"assigned at random, with {experiment.reference} as the reference."
        )
        if not named:
            yield "The variables on which each acts were estimated."
        else:
            others = "estimated" if result.settings.get("other_targets", True) else "ruled out"
            yield f"We specified {counted(named, 'target')} of these, and others were {others}."
    if isinstance(known := result.knowledge, Knowledge):
        facts = [_ROLES[role].format(joined(n, word="or")) for role, n in known.roles.items()]
        if len(known.tiers) > 1:
            order = ", then ".join(f"({', '.join(tier)})" for tier in known.tiers)
            facts.append(f"no variable causes an earlier one in the order {order}")
        for links, state in (known.required, "includes"), (known.forbidden, "excludes"):
            facts += [f"the graph {state} {joined(map(write_link, links))}"] * bool(links)
        if facts:
            yield f"We assumed that {'; that '.join(facts)}."
    elif known is not None:
        yield "The edges were constrained by prior knowledge."


def _search(result: Result) -> Iterator[str]:
    settings, penalty = result.settings, result.penalty.name
    if result.settings["penalty"] == "auto" and "prior" in penalty:
        penalty = "BIC with a hierarchical prior on the shares of the types of edge"
    yield (
        "Among acyclic graphs in which no pair has both types of edge, we searched by "
        f"{_SEARCHES[settings['method']]} for the best under {penalty} (Schwarz 1978), and fitted "
        "it by maximum likelihood (Drton et al. 2009)."
    )
    if result.cut_short:
        yield "The computation was stopped before its end."
    elif result.agreed is False:
        yield "Independent runs of the search did not agree, so a better graph may exist."
    if draws := result.draws:
        yield (
            f"To allow for doubt about the graph (Madigan and York 1995), we drew {len(draws):,} "
            "graphs from an approximate posterior distribution, by Markov chains whose largest "
            f"Monte Carlo standard error for an edge was {draws.error:.2f}. A pair could have both "
            "types of edge there, where the data identify them. A claim's probability is its share "
            f"of the draws, and we call it sure above {SURE}. Intervals for effects cover both the "
            "graphs and their coefficients."
        )


def _checks(result: Result) -> Iterator[str]:
    overall = result._overall_fit
    if overall.verdict != "not checked":
        yield f"The best graph had {overall.evidence[0].lower()}{overall.evidence[1:]}"
    checks = result.checks
    if failed := checks["assumption"][checks["verdict"] == "fails"].tolist():
        quoted = joined(f"“{name}”" for name in failed)
        yield f"The data failed our {'checks' if failed[1:] else 'check'} of {quoted}."
    if result.draws and checks["action"].str.contains("must also hold").any():
        yield "Some chains ran on fewer effective rows or on other scales, to be cautious."
    version = result.fit.versions.get("pyhybridadmg", "")
    yield f"We used pyhybridadmg {version}".rstrip() + f", with seed {result.settings['seed']}."
