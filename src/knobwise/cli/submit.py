"""`knobwise submit`."""

import sys
from contextlib import nullcontext, redirect_stdout
from typing import Any

import click

from knobwise.cli import options
from knobwise.cli.output import print_json, print_line
from knobwise.cli.searching import budget, configs


@click.command("submit")
@click.argument("study")
@options.dashboard
@click.option("--tune", is_flag=True, help="Run `knobwise tune` on the study instead.")
@configs
@budget
@options.overrides
@options.labelled_file
@options.limits
@options.retrain
@options.as_json
def command(study: str, address: str | None, as_json: bool, **given: Any) -> None:
    """Send a study to a Ray cluster, with its data, vectors and model, to run there.

    STUDY is what `run` takes. The results go to the cluster's MLflow server.
    """
    from knobwise.cluster import Limits
    from knobwise.workflows.jobs.submitting import Errand, submit_study
    from knobwise.workflows.request import Request

    request = Request(study, given.pop("overrides"), given.pop("text"), given.pop("label"))
    errand = Errand(**{key: given.pop(key) for key in ("retrain", "tune", "configs", "budget")})
    with redirect_stdout(sys.stderr) if as_json else nullcontext():  # a user's model may print
        job = submit_study(request, errand, Limits(**given), address)
    if as_json:
        print_json(job)
        return
    print_line(f"Submitted as {job['job']}. It no longer needs this machine.")
    if job["tracking_uri"]:
        print_line(f"The results go to MLflow, which the cluster knows as {job['tracking_uri']}.")
    print_line(f"Follow it with: knobwise status {job['job']}")
