import json

import pytest
from click.testing import CliRunner

import pyhybridadmg as ha
from pyhybridadmg.cli import main


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    path = tmp_path_factory.mktemp("data") / "data.csv"
    ha.simulate(8, 1_000, seed=5).data.to_csv(path, index=False)
    return str(path)


def run(*arguments):
    return CliRunner().invoke(main, arguments, catch_exceptions=False)


@pytest.mark.parametrize(
    ("method", "flags", "options"),
    [
        ("pc", "", {}),
        ("pc", "--maj-rule --solve-confl", {"maj_rule": True, "solve_confl": True}),
        ("fci", "", {}),
        ("fci", "--alpha 0.2 --m-max 1", {"alpha": 0.2, "m_max": 1}),
        ("fci", "--no-pdsep --no-selection-bias", {"do_pdsep": False, "selection_bias": False}),
        ("rfci", "--rules 1,2 --conservative", {"rules": [1, 1] + [0] * 8, "conservative": True}),
    ],
)
def test_a_command_gives_what_the_function_does(path, method, flags, options):
    expected = getattr(ha, method)(path, **options)
    assert run(method, path, *flags.split()).stdout == f"{expected}\n"
    record = json.loads(run(method, path, "--json", *flags.split()).stdout)
    assert getattr(ha, record["graph_type"])(record["nodes"], record["edges"]) == expected.graph
    assert record["settings"] == json.loads(json.dumps(expected.settings))
    assert (record["format_version"], record["valid"]) == (1, expected.valid)


def test_knowledge_from_a_file(path, tmp_path):
    file = tmp_path / "knowledge.txt"
    file.write_text("/knowledge\nrequiredirect\nX8 X1\n")
    record = json.loads(run("fci", path, "--knowledge", str(file), "--json").stdout)
    assert ["X8", "X1"] in record["directed_edges"]
    assert ha.Knowledge(**record["knowledge"]) == ha.Knowledge(required="X8 -> X1")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--alpha 2", "alpha"),
        ("--rules 11", "1 to 10"),
        ("--conservative --maj-rule", "not both"),
        ("--knowledge absent.txt", "absent.txt"),
        ("--backend s", "no backend named"),
    ],
)
def test_bad_input_gets_one_message(path, flags, message):
    outcome = run("fci", path, *flags.split())
    assert (outcome.exit_code > 0, outcome.stdout) == (True, "")
    assert message in outcome.stderr


def test_the_time_limit_of_learn_covers_the_allowance_for_missing_values(tmp_path):
    frame = ha.simulate(6, 300, seed=1).data
    frame.iloc[::3, 0] = frame.iloc[1::3, 1] = None
    frame.to_csv(tmp_path / "gaps.csv", index=False)
    output = run("learn", str(tmp_path / "gaps.csv"), "--time-limit", "1e-9").stdout
    assert "cut short before it converged" in " ".join(output.split())
