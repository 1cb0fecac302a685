import re
from pathlib import Path

import click

import pyhybridadmg as ha
from pyhybridadmg.cli import main

PAGE = (Path(__file__).parents[1] / "docs" / "api.md").read_text(encoding="utf-8")


def test_the_tables_list_exactly_the_public_names():
    rows = re.findall(r"^\| `(\w+)` \|(?: `(\w+)` \|)?", PAGE, re.MULTILINE)
    assert {name for row in rows for name in row if name} == set(ha.__all__)


def test_the_tables_list_exactly_the_commands():
    listed = re.findall(r"^\| `pyhybridadmg ([\w-]+)` \|", PAGE, re.MULTILINE)
    assert sorted(listed) == sorted(main.list_commands(click.Context(main)))
