"""`knobwise run`."""

import sys
from contextlib import nullcontext, redirect_stdout
from typing import Any

import click

from knobwise.cli import options
from knobwise.cli.output import print_json, print_line, terminal


@click.command("run")
@click.argument("study")
@options.overrides
@options.labelled_file
@options.limits
@options.head
@options.retrain
@click.option("--debug", is_flag=True, help="Run one trial in this process and store nothing.")
@options.as_json
def command(study: str, as_json: bool, debug: bool, retrain: bool, **given: Any) -> None:
    """Run the trials that are missing, then print the report.

    STUDY is a YAML file, the name of a shipped study, or a labelled file.
    """
    from knobwise.cluster import Limits
    from knobwise.workflows.debugging import debug_trial
    from knobwise.workflows.request import Request
    from knobwise.workflows.running import run_study
    from knobwise.workflows.work import prepare

    request = Request(study, given.pop("overrides"), given.pop("text"), given.pop("label"))
    limits = Limits(**given)
    with redirect_stdout(sys.stderr) if as_json else nullcontext():  # a user's model may print
        work = prepare(request, save=not debug)
        trial = debug_trial(work, limits) if debug else None
    if trial and as_json:
        return print_json(trial)
    if trial:
        return print_line(
            f"The baseline scored {trial['accuracy']:.2f}% on the first fold of {trial['data']} in "
            f"{trial['seconds']:.1f} s. Nothing was stored."
        )
    finished = run_study(work, limits, retrain=retrain)
    if as_json:
        print_json(finished.to_json())
    else:
        print_line("")
        finished.report.print(terminal())
        print_line(f"\nThe full report: {finished.html}\nEvery trial: knobwise ui")
    sys.exit(1 if finished.failed else 0)
