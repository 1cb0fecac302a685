import re
from pathlib import Path

import click

import pyhybridadmg as ha
from pyhybridadmg.cli import main

PAGE = (Path(__file__).parents[1] / "docs" / "api.md").read_text(encoding="utf-8")


def listed(*columns):
    rows = [line.split("|") for line in PAGE.splitlines() if line.startswith("| [")]
    return sorted(name for row in rows for k in columns for name in re.findall("`(.*?)`", row[k]))


def test_the_table_lists_exactly_the_public_names():
    assert listed(2, 3) == sorted(ha.__all__)


def test_the_table_lists_exactly_the_commands():
    assert listed(4) == sorted(main.list_commands(click.Context(main)))
