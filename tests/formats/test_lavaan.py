import json
import re
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import pyhybridadmg as ha
from pyhybridadmg import ADMG, GraphError, read_graph
from pyhybridadmg.cli import main

PATHS = Path(__file__).with_name("paths.csv")

FREE_IN_SEM = """function(models) vapply(models, function(model) {
    names <- lavaan::lavNames(lavaan::lavParseModelString(model))
    s <- diag(length(names)); dimnames(s) <- list(names, names)
    fit <- try(silent = TRUE, suppressWarnings(lavaan::sem(
        model, sample.cov = s, sample.mean = numeric(length(names)), sample.nobs = 99,
        do.fit = FALSE, se = "none", test = "none", h1 = FALSE, baseline = FALSE)))
    if (inherits(fit, "try-error")) return("")
    t <- lavaan::parTable(fit)
    hidden <- sprintf("%s [hidden]", unique(t$lhs[t$op == "=~"]))
    arrows <- c("~" = "->", "~~" = "<->", "=~" = "<-")
    t <- t[t$op %in% names(arrows) & t$lhs != t$rhs & (t$free > 0 | t$exo == 1 | t$ustart %in% 1), ]
    paste(c(names, hidden, paste(t$rhs, arrows[t$op], t$lhs)), collapse = "; ")
}, "", USE.NAMES = FALSE)"""


def random_model(rng):
    """Return a path model in a random mix of lavaan's spellings."""
    names = list(rng.permutation(["a", "x1", "y.2", "m_3", "z1e", "level", "start"]))
    labels = (f"b{i}" for i in range(999))

    def term(name, may_be_zero=True):
        forms = ["{x}"] * 6 + ["{b}*{x}", '"{b}" * {x}', 'label("{b}")*{x}', "NA*{x}", "(.5)?{x}"]
        forms += ["start(1e-1)*{x}", "start(0.2)*{x} + {b}*{x}"]
        forms += ["0*{x}", "(0)*{x}", "0.0 * {x}", "-0*{x}", "0*{x} + {b}*{x}"] * may_be_zero
        return rng.choice(forms).format(x=name, b=next(labels))

    statements = []
    for i, left in enumerate(names):
        causes = [term(name) for name in names[:i] if rng.random() < 0.4]
        if causes and rng.random() < 0.6:
            plus = rng.choice([" + ", "+", " +\n   ", "\n + ", " + # why ~ not\n"])
            statements.append(left + rng.choice([" ~ ", "~", " ~\n  "]) + plus.join(causes))
        statements += [f"{left} ~~ {term(left, False)}"] * (rng.random() < 0.1)
        statements += [f"{left} ~ 1"] * (rng.random() < 0.1)
    for a, b in combinations(rng.permutation(names), 2):
        statements += [f"{a} ~~ {term(b)}"] * (rng.random() < 0.06)
    statements += ["p + q ~ r + s"] * (rng.random() < 0.3 or not statements)
    ends = ["\n", "; ", "\n\n", " # note\n", "\n# y ~ x; z\n"]
    return "".join(statement + rng.choice(ends) for statement in rng.permutation(statements))


def free_in_sem(lavaan, models):
    answers = lavaan.evaluate(f"({FREE_IN_SEM})(c({json.dumps(models)[1:-1]}))")
    return [ADMG.parse(text) for text in answers]


def test_a_model_has_the_edges_that_sem_frees(lavaan):
    rng = np.random.default_rng(0)
    models = [random_model(rng) for _ in range(120)]
    # Some versions of sem() fail on a variable that is named only in a covariance.
    answers = zip(models, free_in_sem(lavaan, models), strict=True)
    answered = [(model, theirs) for model, theirs in answers if theirs.nodes]
    assert len(answered) > 100
    for model, theirs in answered:
        assert read_graph(model) == theirs, model


def test_a_measurement_model_has_the_edges_that_sem_frees_and_so_has_its_export(lavaan):
    rng = np.random.default_rng(2)
    models = []
    for _ in range(50):
        names = list(rng.permutation(["f", "g", "h", "a", "b", "c"])) + [f"x{i}" for i in range(6)]
        statements, items = [], iter(names[6:])
        for i, name in enumerate(names[:6]):
            later = [other for other in names[i + 1 :] if rng.random() < 0.15]
            if name in "fgh":
                own = [next(items), next(items)]
                statements.append(f"{name} =~ {' + '.join(dict.fromkeys(own + later[:1]))}")
                later = [other for other in later[1:] if other not in own]
            statements += [f"{other} ~ {name}" for other in later]
        statements += ["{} ~~ {}".format(*rng.choice(names, 2, replace=False))] * rng.integers(2)
        models.append("\n".join(statements))
    answers = zip(models, free_in_sem(lavaan, models), strict=True)
    answered = {model: theirs for model, theirs in answers if theirs.nodes}
    assert len(answered) > 40
    for model, theirs in answered.items():
        assert read_graph(model) == theirs == read_graph(theirs.to_lavaan()), model
    graphs = list(answered.values())
    assert free_in_sem(lavaan, [graph.to_lavaan() for graph in graphs]) == graphs


def test_an_export_has_the_same_edges_for_sem_and_for_us(lavaan):
    rng = np.random.default_rng(1)
    names = ["default", "label", "efa", "start", "group", "c", "equal"]
    graphs = []
    for _ in range(40):
        pairs = combinations(rng.permutation(names), 2)
        arrows = rng.choice(["->", "<->", ""], 21, p=[0.2, 0.1, 0.7])
        edges = [(a, str(arrow), b) for (a, b), arrow in zip(pairs, arrows, strict=True) if arrow]
        graphs.append(ADMG(names, edges))
    models = [graph.to_lavaan() for graph in graphs]
    assert free_in_sem(lavaan, models) == graphs
    assert [read_graph(model) for model in models] == graphs


def test_efa_is_written_where_no_version_of_lavaan_takes_it_for_the_modifier():
    graph = ADMG.parse("a -> y; z; efa -> y; a <-> efa; b -> efa")
    model = ha.fit(graph, ha.random_model(graph).sample(50)).to_lavaan()
    assert not re.search(r"[+*]\s*efa", model)
    assert read_graph(model) == graph


def test_a_name_that_lavaan_cannot_hold_is_not_exported():
    with pytest.raises(GraphError, match="named 'intercept'"):
        ADMG.parse("intercept -> y").to_lavaan()


@pytest.mark.parametrize(
    ("model", "deviance"), [("m ~ x1 + x2\ny ~ m", 0.237), ("m ~ x1\ny ~ m\ny2 ~ m", 0.020)]
)
def test_fit_gives_the_chi_square_of_sem(model, deviance, tmp_path):
    (file := tmp_path / "model.lav").write_text(model)
    for source in (model, file, str(file)):
        fit = ha.fit(source, PATHS)
        assert (fit.deviance, fit.df) == (pytest.approx(deviance, abs=5e-4), 2)
    printed = CliRunner().invoke(main, ["fit", str(PATHS), "--graph", model]).stdout
    assert printed.strip() == fit.summary().strip()


@pytest.mark.parametrize(
    "model",
    [
        "model <- '\n  m ~ x1\n  y ~ m\n'",
        '# My model\nmodel.1 = "m ~ x1; y ~ m"',
        "m ~ x1\ny ~\n m",
        "m ~ a*x1\ny ~ b*m + b0*0*x1\nindirect := a*b",
        "m ~ x1\ny ~ m + c(0,0)*x1",
        "! First\nm ~ start(1e+0)*x1\ny ~ m + 0e+0*x1",
    ],
)
def test_spellings_of_a_chain(model):
    assert read_graph(model) == ADMG.parse("x1 -> m -> y")


@pytest.mark.parametrize(
    ("model", "quoted"),
    [
        ("m ~ k*x1 + k*x2\ny ~ m", "label 'k'"),
        ('m ~ k*x1\ny ~ label("k")*m', "label 'k'"),
        ("y + z ~ k*x", "label 'k'"),
        ("y ~ x; y ~~ v*y; x ~~ v*x", "label 'v'"),
        ('m ~ x1 + equal("m~x1")*x2', 'equal("m~x1")'),
        ('m ~ x1 + "m~x1"*x2', '"m~x1"*x2'),
        ("m ~ x1 + .p1.*x2", ".p1."),
        ("level: 1\n y ~ m\nlevel: 2\n y ~ x1", "levels and groups are not supported"),
        ("group: A\n y ~ m\ngroup: B\n y ~ x1", "'group: A'"),
        ("y ~ c(a, b)*x", "c(a, b)"),
        ("y ~ c(0, NA)*x", "c(0, NA)"),
        ("y ~ (-1)*x", "(-1)*x"),
        ("y ~ b*x + 2*x", "2*x"),
        ("y ~ (1/2)*x", "(1/2)*x"),
        ("y ~ lower(0)*x", "lower(0)"),
        ("y ~ x; y ~~ 0*y", "0*y"),
        ("y ~ x + 0*1", "0*1"),
        ("y ~ 0 + x", "'0'"),
        ("y ~ x - z", "'x - z'"),
        ("y ~ x + x:z", "'x:z'"),
        ("y ~ x\nz", "'x z'"),
        ("y ~ x +", "y ~ x +"),
        ("y ~ intercept", "'intercept'"),
        ("y ~ 0*x + NA*x", "both frees"),
        ("y ~ x\ny ~ 0*x", "repeats"),
        ("y ~ b*x\nb > 0", "b > 0"),
        ("f <~ a + b", "composites"),
        ("My model\ny ~ x", "'My model'"),
        ("model <- 'y ~ x'\nfit <- sem(model)", "Give the model alone"),
    ],
)
def test_what_a_graph_cannot_hold_is_quoted(model, quoted):
    with pytest.raises(GraphError, match=re.escape(quoted)):
        read_graph(model)
