"""The ``local-tests`` command."""

from typing import Any

import click

from pyhybridadmg.cli.options import json_option, progress_option, source_options
from pyhybridadmg.cli.question_options import graph_options, show


@click.command("local-tests")
@graph_options
@click.option("--alpha", default=0.05, help="The joint level of all the tests.")
@click.option(
    "--test",
    "indep_test",
    type=click.Choice(["fisher_z", "kci"]),
    default="fisher_z",
    help="Fisher's z, or the kernel test for data that is not linear Gaussian.",
)
@source_options
@progress_option
@json_option
def local_tests(source: Any, reading: dict[str, Any], as_json: bool, **options: Any) -> None:
    """Test on DATA each independence that a graph implies."""
    from pyhybridadmg.api.local_tests import local_tests as run

    show(run(data=source, **options, **reading), as_json)
