import pickle

import numpy as np
import pandas as pd
import pytest

import pyhybridadmg as ha
from r_bridge import RError, RWarning, call, evaluate

ODD = ["body mass", "café", '"); stop("x', "日本", "a\\b"]


@pytest.mark.parametrize(
    "value", [None, True, 2.5, *ODD, {"a b": 1.0, "c": {"d": "e"}}, [1.0, "a"]]
)
def test_plain_values_survive_the_trip(r, value):
    back = call("base::identity", value)
    assert back == value
    assert type(back) is type(value)


def test_arrays_keep_their_layout(r):
    array = np.arange(24).reshape(2, 3, 4)
    np.testing.assert_array_equal(call("base::identity", array), array)
    np.testing.assert_array_equal(call("base::rowSums", array[0]), array[0].sum(axis=1))
    np.testing.assert_array_equal(evaluate("matrix(1:6, 2)"), [[1, 3, 5], [2, 4, 6]])
    np.testing.assert_array_equal(evaluate("c(1L, NA)"), [1, np.nan])
    assert call("base::identity", np.array([2**40])) == 2**40


def test_pandas_objects_keep_their_labels_and_gaps(r):
    columns = [[1, 2, 3], [0.5, np.nan, 1], ["x", None, "é"], pd.Categorical(["u", None, "v"])]
    frame = pd.DataFrame(dict(zip(ODD, [*columns, [True, False, True]], strict=True)), [*"pqr"])
    pd.testing.assert_frame_equal(call("base::identity", frame), frame)
    assert call("base::is.na", frame).sum().tolist() == [0, 1, 1, 1, 0]
    square = pd.DataFrame(np.arange(25.0).reshape(5, 5), ODD, ODD)
    pd.testing.assert_frame_equal(call("base::t", square), square.T)
    pd.testing.assert_series_equal(
        call("base::rev", square.iloc[0]), square.iloc[0][::-1].rename(None)
    )


def test_keywords_may_be_in_snake_case(r):
    assert call("base::mean.default", [1, np.nan, 3], na_rm=True) == 2
    assert call("base::sum", [1, np.nan, 3], na_rm=True) == 4


def test_an_object_goes_back_as_it_came_even_after_pickling(r):
    double = pickle.loads(pickle.dumps(evaluate("function(x) 2 * x")))
    assert call("base::sapply", [1, 2], double).tolist() == [2, 4]


def test_errors_warnings_and_output_arrive_as_pythons(r, capsys):
    with pytest.raises(RError, match="né"):
        call("base::stop", "né")
    with pytest.warns(RWarning, match="NaN") as caught:
        assert np.isnan(call("base::log", -1))
    assert caught[0].filename == __file__
    evaluate("cat('out'); message('aside')")
    assert capsys.readouterr() == ("out", "aside\n")


@pytest.mark.parametrize("function", ["ida", "base:::sum", "base; stop()::x", "", 3])
def test_a_function_needs_its_package(function):
    with pytest.raises(ha.SettingError, match="pcalg::ida"):
        call(function)


def test_a_name_is_never_run_as_code(r):
    with pytest.raises(RError, match="not an exported object"):
        call("stats::sd(1)")


def test_what_r_cannot_hold_is_refused(r):
    with pytest.raises(ha.SettingError, match="no form for a complex"):
        call("base::identity", 1j)
    with pytest.raises(ha.SettingError, match="coding"):
        call("base::identity", ha.DAG.parse("a -> b"))


def test_ggm_takes_and_returns_our_graphs(ggm):
    graph = ha.ADMG(ODD, [(ODD[0], "->", ODD[1]), (ODD[1], "<->", ODD[2]), (ODD[3], "->", ODD[2])])
    frame = ha.random_model(graph).sample(200)
    theirs = call("ggm::fitAncestralGraph", graph, frame.cov(ddof=0), n=200)
    assert theirs["dev"] == pytest.approx(ha.fit(graph, frame).deviance, abs=1e-6)
    assert list(theirs["Shat"].columns) == ODD
    assert call("ggm::DAG", evaluate("y ~ x + z")) == ha.DAG.parse("x -> y <- z")
    dag = ha.DAG.parse("a -> b <- c")
    assert call("ggm::dSep", dag, "a", "c", None) is True
    assert call("ggm::dSep", dag, "a", "c", "b") is False


def test_ggm_reads_an_undirected_graph_in_either_of_its_codings(ggm):
    chain, frame = ha.UndirectedGraph.parse("X1 -- X2 -- X3"), ha.simulate(3, 100).data
    expected = ha.fit(chain, frame).deviance
    for function in ("ggm::fitConGraph", "ggm::fitAncestralGraph"):
        assert call(function, chain, frame.cov(), 100)["dev"] == pytest.approx(expected, abs=1e-5)


@pytest.fixture
def model():
    return ha.random_model(ha.ADMG.parse('"é 1" -> b <- c; b -> d'), seed=1)


def test_pcalg_takes_graphs_and_names(pcalg, model):
    dag = ha.DAG(model.graph.nodes, model.graph.edges)
    cpdag = call("pcalg::dag2cpdag", dag)
    assert cpdag == dag.to_cpdag()
    effect = model.coefficients.loc["é 1", "b"] * model.coefficients.loc["b", "d"]
    assert call("pcalg::ida", "é 1", "d", model.covariance, cpdag) == pytest.approx(effect)
    assert call("pcalg::ida", 1, 4, mcov=model.covariance, graph_est=cpdag) == pytest.approx(effect)
    joint = call("pcalg::jointIda", ["é 1", "c"], "d", model.covariance, cpdag, technique="RRC")
    assert joint[0, 0] == pytest.approx(effect)
    assert call("pcalg::dsep", "é 1", "c", None, dag) is True
    assert call("pcalg::dsepAM", "é 1", "c", ["d"], dag) is False
    assert call("pcalg::gac", cpdag, "b", "d", None, "cpdag")["gac"] is True
    assert call("pcalg::gac", cpdag, "d", "b", None, "cpdag")["gac"] is False


def test_variables_in_two_orders_are_refused_as_pcalg_would_pair_them_wrongly(pcalg, model):
    dag = ha.DAG(model.graph.nodes[::-1], model.graph.edges)
    with pytest.raises(ha.SettingError, match="by position"):
        call("pcalg::ida", "b", "d", model.covariance, dag)


def test_pcalgs_results_hold_our_graphs(pcalg, model):
    frame, test = model.sample(2_000), evaluate("pcalg::gaussCItest")
    arguments = {"C": frame.corr(), "n": len(frame)}, test, 0.01, list(frame)
    found = call("pcalg::fci", *arguments, m_max=2)
    assert found.graph == ha.fci(frame, 0.01, m_max=2).graph
    assert found["pMax"].shape == (4, 4)
    expected = set(ha.pc(frame, 0.01).graph.edges)
    skeleton = call("pcalg::skeleton", *arguments)
    assert set(call("pcalg::udag2pdagRelaxed", skeleton).graph.edges) == expected
    score = call("pcalg::GaussL0penObsScore", data=frame)
    assert set(call("pcalg::ges", score)["essgraph"].graph.edges) == set(ha.ges(frame).graph.edges)


def test_a_weighted_dag_keeps_its_weights(pcalg):
    call("base::set.seed", 1)
    dag = call("pcalg::randomDAG", 4, 0.8)
    total = np.linalg.inv(np.eye(4) - dag["weights"].to_numpy())
    np.testing.assert_allclose(call("pcalg::trueCov", dag), total.T @ total)


def test_a_graph_is_coded_as_the_type_argument_demands(pcalg):
    dag = ha.DAG.parse("z -> x -> y; z -> y")
    assert call("pcalg::backdoor", dag, "x", "y") == ["z"]
    assert call("pcalg::possDe", dag, "x", ds=False) == ["x", "y"]
    assert call("pcalg::gac", dag, "x", "y", "z")["gac"] is True
    # Read as a MAG, x -> y may hide a confounder.
    assert call("pcalg::gac", dag, "x", "y", "z", "mag")["gac"] is False
    with pytest.raises(ha.SettingError, match="admg"):
        call("pcalg::gac", ha.ADMG.parse("x <-> y"), "x", "y", None)


@pytest.mark.parametrize("kind", [ha.ADMG, ha.DAG, ha.PDAG])
def test_the_coding_follows_the_function_and_not_the_graphs_class(pcalg, kind):
    graph = kind.parse("z -> x -> y; z -> y; w -> y")
    found = call("pcalg::pdag2allDags", graph)
    amat = pd.DataFrame(found["dags"].reshape(4, 4), found["nodeNms"], found["nodeNms"])
    assert ha.DAG.from_amat(amat, "cpdag").edges == graph.edges
    assert call("pcalg::addBgKnowledge", graph, "z", "x").edges == graph.edges
    assert call("pcalg::isValidGraph", graph) is True
    assert call("pcalg::optAdjSet", graph, "x", "y") == ["z", "w"]
    assert call("pcalg::searchAM", graph, "x", "an") == ["z", "x"]
    assert call("pcalg::gac", graph, "x", "y", {"z"})["f"] == ["y"]
    assert call("pcalg::dsepAMTest", "x", "w", ["y"], {"g": graph}) == 0
    assert call("pcalg::dsepTest", "x", "w", None, {"g": graph}) == 1


def test_a_mag_is_an_oracle_for_pcalg(pcalg):
    mag = ha.MAG.parse("a -> b <-> c <- d")
    assert call("pcalg::dsepAMTest", "a", "c", None, {"g": mag}) == 1
    assert call("pcalg::dsepAMTest", "a", "c", "b", {"g": mag}) == 0
    found = call("pcalg::fci", {"g": mag}, evaluate("pcalg::dsepAMTest"), 0.5, list(mag.nodes))
    assert found.graph == mag.to_pag()
    assert call("pcalg::dreach", "b", "d", mag) == ["a"]
    with pytest.raises(ha.GraphError, match="<->"):
        call("pcalg::pdag2allDags", mag)


def test_no_set_differs_from_the_empty_set(pcalg):
    assert call("pcalg::backdoor", ha.ADMG.parse("x -> y"), "x", "y") == []
    assert call("pcalg::backdoor", ha.ADMG.parse("x -> w; y"), "x", "y") == []
    assert call("pcalg::backdoor", ha.CPDAG.parse("x -- y"), "x", "y") is None


def test_other_results_and_arguments_have_names(pcalg, model):
    cpdag = ha.CPDAG.parse("a -- b -- c")
    assert call("pcalg::pag2magAM", cpdag, "b") == ha.MAG.parse("a <- b -> c")
    assert call("pcalg::find.unsh.triple", cpdag)["unshTripl"] == [["a", "b", "c"]]
    effects = call("pcalg::idaFast", "c", ["b", "d"], model.covariance, model.graph)
    assert effects.loc["b", 0] == pytest.approx(model.coefficients.loc["c", "b"])
    statistics = {"C": model.sample(500).corr(), "n": 500}
    by_name = call("pcalg::gaussCItest", "c", "d", ["b"], statistics)
    assert by_name == call("pcalg::gaussCItest", 3, 4, [2], statistics)
