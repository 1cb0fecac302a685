"""The command line."""

import atexit
import gc
import importlib
import io
import pkgutil
import sys
from typing import Any

import click

from pyhybridadmg.cli import commands
from pyhybridadmg.errors import Error


class _Commands(click.Group):
    """Finds the commands in `commands`, and turns our errors into one message."""

    def __call__(self, *args: Any, **options: Any) -> Any:
        """Run as a program. Imports and compilation make many objects and little garbage."""
        gc.set_threshold(200_000)
        atexit.register(gc.freeze)
        # A pipe on Windows defaults to a code page that lacks most of the letters in names.
        for stream in sys.stdout, sys.stderr:
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(errors="backslashreplace")
        return super().__call__(*args, **options)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [module.name.replace("_", "-") for module in pkgutil.iter_modules(commands.__path__)]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        name = cmd_name.replace("-", "_")
        if name.replace("_", "-") not in self.list_commands(ctx):
            return None
        module = importlib.import_module(f"{commands.__name__}.{name}")
        command: click.Command = getattr(module, name)
        return command

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except Error as error:
            raise click.ClickException(str(error)) from error


@click.group(cls=_Commands, context_settings={"show_default": True})
@click.version_option(package_name="pyhybridadmg")
def main() -> None:
    """Learn causal graphs with hidden confounders from linear Gaussian data."""
