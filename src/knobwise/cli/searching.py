"""What `tune` and `recipe` share."""

import sys
from typing import TYPE_CHECKING

import click

from knobwise.cli.output import print_json, print_line, terminal

if TYPE_CHECKING:
    from knobwise.cluster import Limits
    from knobwise.workflows.tuning.recipe import Recipe
    from knobwise.workflows.tuning.tune import Tuning

configs = click.option(
    "--configs", type=int, metavar="N", help="Try N configs. [default: the study's, or 50]"
)
budget = click.option("--budget", metavar="TIME", help="Aim to finish in this time: 90s, 20m, 2h.")


def run_and_print(job: "Tuning | Recipe", limits: "Limits", as_json: bool) -> None:
    from knobwise.workflows.tuning.running import run_search

    finished = run_search(job, limits)
    if as_json:
        print_json(finished.to_json())
    else:
        finished.report.print(terminal())
        print_line(f"\nThe full report: {finished.html}")
        if finished.optuna:
            print_line(f"For Optuna's plots and dashboard: {finished.optuna}")
    sys.exit(1 if finished.failed else 0)
