import json

import pytest
from click.testing import CliRunner

import pyhybridadmg as ha
from pyhybridadmg.cli import main
from pyhybridadmg.graphs.reading import read_graph
from tests.discovery.random_dags import random_problem


@pytest.fixture
def data(tmp_path):
    path = tmp_path / "data.csv"
    random_problem(0, p=5, n=500, degree=3, noise="uniform")[2].to_csv(path, index=False)
    return str(path)


@pytest.mark.parametrize(
    ("command", "options"),
    [
        ("ges", {}),
        ("ges --phase forward --max-degree 2", {"phase": "forward", "max_degree": 2}),
        ("ges --fixed-gap V1 V2 --no-iterate", {"fixed_gaps": [("V1", "V2")], "iterate": False}),
        ("lrps-ges --folds 3 --seed 2", {"folds": 3, "seed": 2}),
        ("lrps-ges --lambda 0.1 --gamma 0.3", {"lambda_": 0.1, "gamma": 0.3}),
        ("lingam --seed 4 --penalty 20", {"seed": 4, "penalty": 20.0}),
    ],
)
def test_a_command_gives_what_the_function_does(data, tmp_path, command, options):
    name, *flags = command.split()
    expected = getattr(ha, name.replace("-", "_"))(data, **options)
    assert CliRunner().invoke(main, [name, data, *flags]).stdout == f"{expected}\n"
    saved = tmp_path / "graph.txt"
    printed = CliRunner().invoke(main, [name, data, *flags, "--json", "--export", saved]).stdout
    assert json.loads(printed)["settings"] == json.loads(json.dumps(expected.settings))
    assert read_graph(printed) == expected.graph
    assert read_graph(saved, type(expected.graph)) == expected.graph


def test_greedy_and_the_kernel_test_have_commands(data):
    for arguments, expected in [
        (["learn", "--method", "greedy"], ha.learn(data, method="greedy")),
        (["pc", "--test", "kci"], ha.pc(data, indep_test="kci")),
    ]:
        printed = CliRunner().invoke(main, [*arguments, data, "--json"]).stdout
        assert read_graph(printed).edges == expected.graph.edges


@pytest.mark.parametrize(
    "command", ["ges --fixed-gap V1 nobody", "lrps-ges --gamma 2", "lingam --seed -1"]
)
def test_a_bad_option_gets_one_message(data, command):
    done = CliRunner().invoke(main, [*command.split(), data])
    assert (done.exit_code, done.stdout, done.stderr.count("\n")) == (1, "", 1)
