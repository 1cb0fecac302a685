"""The ``doctor`` command."""

import click

from pyhybridadmg.cli.options import echo_json, json_option


@click.command()
@json_option
@click.option("--strict", is_flag=True, help="Exit with status 1 if anything is missing.")
def doctor(as_json: bool, strict: bool) -> None:
    """Say whether the R backend works here, and how to mend it.

    Only --backend r and crosscheck need R.
    """
    from pyhybridadmg.backends import NATIVE, diagnose
    from pyhybridadmg.protocols import versions_of

    report, versions = diagnose("r"), versions_of(NATIVE)
    if as_json:
        echo_json({"ready": not report.problems, "versions": versions, **report.to_dict()})
    else:
        click.echo(f"{report}\n")
        click.echo(f"The native backend is ready ({', '.join(map(' '.join, versions.items()))}).")
        state = "needs the fixes above" if report.problems else "is ready"
        click.echo(f"The R backend {state}.")
    if strict and report.problems:
        raise SystemExit(1)
