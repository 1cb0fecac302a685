"""Sphinx's settings. The site is the repository's Markdown, in the order of the README's table."""

import inspect
import re

import click

import pyhybridadmg as ha
from pyhybridadmg.cli import main

project = html_title = "pyhybridadmg"
root_doc = "README"
include_patterns = ["*.md", "docs/*.md", "docs/benchmarks/*.md", "vignettes/*.md"]
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
myst_heading_anchors = 3
napoleon_google_docstring = False
default_role = "code"
highlight_language = "text"
autodoc_typehints = "none"
autodoc_member_order = "bysource"
autodoc_preserve_defaults = True
add_module_names = False
toc_object_entries_show_parents = "hide"
html_theme = "furo"
html_show_copyright = html_copy_source = False


def _contents(caption, entries):
    return f"\n```{{toctree}}\n:hidden:\n:glob:\n:caption: {caption}\n\n{'\n'.join(entries)}\n```\n"


def _navigation(readme):
    """Return a part of the sidebar for each row of the README's table of pages."""
    rows = re.findall(r"^\| (\w[^|]*) \| (\[.*) \|$", readme.partition("## Manual")[2], re.M)
    parts = {step: re.findall(r"\]\((docs/[\w-]+)\.md\)", pages) for step, pages in rows}
    parts |= {
        "Vignettes": ["vignettes/README", "vignettes/*"],
        "Benchmarks": ["docs/benchmarks/*"],
        "Releases": ["CHANGELOG"],
    }
    return "".join(_contents(step, pages) for step, pages in parts.items())


def _reference():
    """Return the docstring of every public name, and the help of every command."""
    lines = []
    for title, is_kind in ("Functions", inspect.isroutine), ("Classes", inspect.isclass):
        lines += [f"## {title}", "```{eval-rst}", ".. currentmodule:: pyhybridadmg", ""]
        for name in sorted(ha.__all__, key=str.lower):
            if not is_kind(thing := getattr(ha, name)):
                continue
            if title == "Functions":
                lines += [f".. autofunction:: {name}", ""]
            else:
                inherited = ["   :inherited-members:"] * (thing is ha.Graph)
                lines += [f".. autoclass:: {name}", "   :members:", *inherited, ""]
        lines.append("```")
    lines.append("## Options of the commands")
    top = click.Context(main, info_name="pyhybridadmg", show_default=True, terminal_width=88)
    for name in main.list_commands(top):
        context = click.Context(main.get_command(top, name), top, name)
        lines += [f"### {name}", "```text", context.get_help(), "```"]
    return "\n".join(["", *lines, ""])


def _extend(app, page, source):
    if page == root_doc:
        source[0] += _navigation(source[0])
    elif page == "docs/api":
        source[0] += _reference()


def _untyped(app, what, name, thing, options, lines):
    """Keep Napoleon from reading the words before an attribute's first colon as its type."""
    if what in ("attribute", "property") and lines and lines[0]:
        lines[0] = f": {lines[0]}"


def setup(app):
    """Add the navigation and the reference to the pages as they are read."""
    app.connect("source-read", _extend)
    app.connect("autodoc-process-docstring", _untyped, priority=400)
