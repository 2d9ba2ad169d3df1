"""The commands that search: `tune` and `recipe`."""

import sys
from typing import TYPE_CHECKING, Any

import click

from knobwise.cli import options
from knobwise.cli.group import main
from knobwise.cli.output import json_only, print_json, print_line, terminal
from knobwise.options import RunOptions
from knobwise.workflows.request import Request

if TYPE_CHECKING:
    from knobwise.designs.search.design import SearchDesign


@main.command()
@options.configs
@options.budget
@options.request("study")
@options.limits
@options.in_process
@options.as_json
def tune(
    request: Request, configs: int | None, budget: str | None, as_json: bool, **given: Any
) -> None:
    """Search several settings at once with Optuna, and score the winner on unseen examples.

    STUDY is what `run` takes. The space is its `tune` section, or else the factors that it found
    to matter or left undecided.
    """
    options.start_driver(run_options := RunOptions(**given))

    from knobwise.budget import parse_budget
    from knobwise.designs.tune import Tune
    from knobwise.workflows.prepare import prepare

    seconds = parse_budget(budget)
    with json_only(as_json):
        design = Tune.of(prepare(request), configs, seconds)
    _run_and_print(design, run_options, as_json)


@main.command()
@options.budget
@click.option(
    "--vectors",
    multiple=True,
    metavar="NAME",
    help="Word vectors to try beside the baseline's: a name or a file. May be repeated.",
)
@options.request("file", takes_command=False)
@options.limits
@options.in_process
@options.as_json
def recipe(
    request: Request, budget: str | None, vectors: tuple[str, ...], as_json: bool, **given: Any
) -> None:
    """Follow Zhang & Wallace's advice for a CNN, stage by stage, and score the result.

    FILE is a labelled file, or a study whose data and baseline to start from.
    """
    options.start_driver(run_options := RunOptions(**given))

    from knobwise.budget import parse_budget
    from knobwise.text.recipe import Recipe
    from knobwise.workflows.prepare import prepare

    seconds = parse_budget(budget)
    _run_and_print(Recipe.of(prepare(request), vectors, seconds), run_options, as_json)


def _run_and_print(design: "SearchDesign", run_options: RunOptions, as_json: bool) -> None:
    from knobwise.workflows.tune import run_search

    with json_only(as_json):
        finished = run_search(design, run_options)
    if as_json:
        print_json(finished.to_json())
    else:
        finished.report.print(terminal())
        print_line(f"\nThe full report: {finished.html}")
        if finished.optuna:
            print_line(f"For Optuna's plots and dashboard: {finished.optuna}")
    sys.exit(1 if finished.failed else 0)
