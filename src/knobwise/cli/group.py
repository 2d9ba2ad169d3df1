"""The `knobwise` command itself, which all others are added to."""

import io
import sys
from typing import Any

import click

from knobwise import __version__
from knobwise.errors import InputError, RunError
from knobwise.garbage import collect_less_often, reuse_freed_memory
from knobwise.workflows.console import console_logging, for_terminal


class _Commands(click.Group):
    """Turns the errors that we expect into a message and an exit status."""

    def invoke(self, ctx: click.Context) -> Any:
        collect_less_often()
        reuse_freed_memory()
        if isinstance(sys.stdout, io.TextIOWrapper):  # the locale may lack a label's letters
            sys.stdout.reconfigure(errors="backslashreplace")
        try:
            with console_logging():
                return super().invoke(ctx)
        except (InputError, RunError) as error:
            click.echo(f"Error: {for_terminal(str(error))}", err=True)
            sys.exit(2 if isinstance(error, InputError) else 1)
        except KeyboardInterrupt:
            resumable = ctx.invoked_subcommand in ("run", "demo", "tune", "recipe")
            advice = " Finished trials are kept: run it again to resume." if resumable else ""
            click.echo(f"\nInterrupted.{advice}", err=True)
            sys.exit(130)


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="knobwise")
def main() -> None:
    """Find out which hyperparameters matter and which differences are only noise.

    Try `knobwise demo`, then `knobwise run YOUR_FILE.csv`.
    """
