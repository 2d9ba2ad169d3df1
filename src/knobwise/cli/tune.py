"""`knobwise tune`."""

import sys
from contextlib import nullcontext, redirect_stdout
from typing import Any

import click

from knobwise.cli import options
from knobwise.cli.searching import budget, configs, run_and_print


@click.command("tune")
@click.argument("study")
@configs
@budget
@options.overrides
@options.labelled_file
@options.limits
@options.as_json
def command(
    study: str, configs: int | None, budget: str | None, as_json: bool, **given: Any
) -> None:
    """Search several settings at once with Optuna, and score the winner on unseen examples.

    STUDY is what `run` takes. The space is its `tune` section, or else the factors that it found
    to matter or left undecided.
    """
    from knobwise.cluster import Limits
    from knobwise.workflows.request import Request
    from knobwise.workflows.tuning.budget import parse_budget
    from knobwise.workflows.tuning.tune import Tuning
    from knobwise.workflows.work import prepare

    request = Request(study, given.pop("overrides"), given.pop("text"), given.pop("label"))
    limits, seconds = Limits(**given), parse_budget(budget)
    with redirect_stdout(sys.stderr) if as_json else nullcontext():  # a user's model may print
        job = Tuning.of(prepare(request), configs, seconds)
    run_and_print(job, limits, as_json)
