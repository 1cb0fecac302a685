import json

import click
import pytest
from click.testing import CliRunner

from pyhybridadmg import SettingError
from pyhybridadmg.cli.options import OUTPUT, data_options, echo_json

TABLE = 'a,"b, c",d\n1,2,x\n2,1,y\n4,4,x\n3,7,y\n5,1,z\n'


@click.command()
@data_options
@click.option("--plot", type=OUTPUT)
@click.option("--report", type=OUTPUT)
def describe(data, plot, report):
    echo_json({"names": data.names})


@pytest.mark.parametrize("choice", [["--exclude", "d"], ["--columns", 'a, "b, c"']])
def test_standard_input_and_chosen_columns(choice):
    result = CliRunner().invoke(describe, ["-", *choice], input=TABLE)
    assert json.loads(result.stdout) == {"format_version": 1, "names": ["a", "b, c"]}


def test_outputs_are_checked_before_the_data_is_read(tmp_path):
    (data := tmp_path / "data.csv").write_text("not even a table")
    for target, message in [(data, "is an input"), (tmp_path / "no/a.svg", "does not exist")]:
        for arguments in ([data, "--plot", target], ["--plot", target, data]):
            with pytest.raises(SettingError, match=message):
                CliRunner().invoke(describe, list(map(str, arguments)), catch_exceptions=False)
    twice = ["--plot", str(tmp_path / "a"), "--report", str(tmp_path / "a")]
    assert "two outputs" in CliRunner().invoke(describe, [str(data), *twice]).output
