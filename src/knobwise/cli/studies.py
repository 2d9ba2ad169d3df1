"""The commands for a study: `init`, `plan`, `run`, `demo` and `report`."""

import shlex
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from knobwise.cli import options
from knobwise.cli.group import main
from knobwise.cli.output import json_only, print_json, print_line, print_table, terminal
from knobwise.options import RunOptions
from knobwise.workflows.console import console, for_terminal
from knobwise.workflows.request import Request

if TYPE_CHECKING:
    from knobwise.records import Goal


@main.command()
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Where to write the study. [default: here, named after the file]",
)
@options.request("file")
@options.as_json
def init(request: Request, out: Path | None, as_json: bool) -> None:
    """Write the study that `run` would make for a labelled file, and run nothing."""
    from knobwise.workflows.init import init_study

    path = str(init_study(request, out))
    if as_json:
        print_json({"path": path})
    else:
        print_line(f"Wrote {path}. Edit it, then: knobwise run {shlex.quote(path)}")


@main.command()
@options.request("study")
@options.jobs
@options.cpus_per_trial
@options.as_json
def plan(request: Request, as_json: bool, **given: Any) -> None:
    """Show the trials that a study needs, those that are done, and the time for the rest."""
    from knobwise.workflows.plan import forecast
    from knobwise.workflows.prepare import prepare

    with redirect_stdout(sys.stderr):  # a user's model may print
        found = forecast(prepare(request), RunOptions(**given))
    if as_json:
        print_json({**found.totals, "levels": found.levels})
        return
    studies: dict[str, list[dict[str, Any]]] = {}
    for level in found.levels:
        studies.setdefault(level["study"], []).append(level)
    if len(studies) > 1:
        rows = [_study_row(name, levels) for name, levels in studies.items()]
        print_table(rows, ["study", "levels", "trials", "done"], numbers=3)
        print_line("\nLevels and studies that share a config share its trials.")
    else:
        header = ["data", "level", "trials", "done", "one fit"]
        print_table(map(_level_row, found.levels), header, numbers=3)
        print_line("")
    print_line(found.sentence)


def _study_row(name: str, levels: list[dict[str, Any]]) -> list[Any]:
    totals = (sum(level[key] for level in levels) for key in ("trials", "done"))
    return [name, len(levels), *(f"{total:,}" for total in totals)]


def _level_row(level: dict[str, Any]) -> list[Any]:
    data = ", ".join([level["data"], *(f"{k}={v}" for k, v in level["across"].items())])
    seconds = "?" if level["seconds"] is None else f"{level['seconds']:.1f} s"
    return [data, level["label"], level["trials"], level["done"], seconds]


@main.command()
@options.request("study")
@options.limits
@options.in_process
@options.head
@options.retrain
@options.budget
@click.option("--debug", is_flag=True, help="Run one trial in this process and store nothing.")
@click.option(
    "--level",
    multiple=True,
    metavar="FACTOR=LEVEL",
    help="With --debug: the trial's level. Repeat it for `across` keys, data=NAME or study=NAME.",
)
@click.option("--replicate", type=int, metavar="N", help="With --debug: the trial's replicate.")
@click.option("--fold", type=int, metavar="N", help="With --debug: the trial's fold.")
@options.as_json
def run(request: Request, as_json: bool, debug: bool, retrain: bool, **given: Any) -> None:
    """Run the trials that are missing, then print the report.

    STUDY is a YAML file, the name of a shipped study, or a labelled file. Or study a command:

    \b
    knobwise run --vary lr=1e-3,3e-3 --maximize val_acc -- python train.py {args} --seed {seed}
    """
    from knobwise.budget import deadline_in, parse_budget

    deadline = deadline_in(parse_budget(given.pop("budget", None)))  # the imports count too

    chosen = given.pop("level"), given.pop("replicate"), given.pop("fold")
    run_options = RunOptions(**given)
    if not debug:
        options.start_driver(run_options)

    from knobwise.workflows.prepare import prepare
    from knobwise.workflows.run import debug_trial, run_study
    from knobwise.workflows.trial_choice import TrialChoice

    choice = TrialChoice(*chosen)
    choice.check(debug=debug)
    if debug:
        with json_only(as_json):
            trial = debug_trial(prepare(request), run_options, choice)
        if as_json:
            print_json(trial)
        else:
            print_line(_debug_sentence(trial))
        return
    with json_only(as_json):
        suite = prepare(request, save=True)
        finished = run_study(suite, run_options, retrain=retrain, deadline=deadline)
    if as_json:
        print_json(finished.to_json())
    else:
        print_line("")
        finished.report.print(terminal())
        print_line(f"\nThe full report: {finished.html}\nEvery trial: knobwise ui")
    sys.exit(1 if finished.failed else 0)


def _debug_sentence(trial: dict[str, Any]) -> str:
    if trial["accuracy"] is None:
        score = ", ".join(f"{name}={value:.6g}" for name, value in trial["metrics"].items()) + " in"
    else:
        score = f"{trial['accuracy']:.2f}% on {trial['data']},"
    return (
        f"{trial['level']} scored {score} replicate {trial['replicate']} fold {trial['fold']}, in "
        f"{trial['seconds']:.1f} s. Nothing was stored."
    )


@main.command()
@options.overrides
@options.jobs
@options.in_process
@options.retrain
@options.as_json
@click.pass_context
def demo(context: click.Context, **given: Any) -> None:
    """Run a small real study that needs no download."""
    context.invoke(run, study=("demo",), **given)


@main.command()
@click.argument("study")
@click.option(
    "--metric",
    metavar="NAME",
    help="accuracy, balanced-accuracy, macro-f1, log-loss, roc-auc, average-precision; for "
    "regression rmse, mae, r2; or one that a job gave. [default: the study's]",
)
@click.option(
    "--goal",
    type=click.Choice(["maximize", "minimize"]),
    help="Which way a job's metric is better, if its name does not say.",
)
@click.option("--html", metavar="FILE", help="Write the full report as one page.")
@click.option("--csv", metavar="FILE", help="Write the results, and beside them the trials.")
@click.option("--markdown", metavar="FILE", help="Write the answer and the tables as Markdown.")
@click.option("--latex", metavar="FILE", help="Write the tables as LaTeX.")
@options.as_json
def report(
    study: str, metric: str | None, goal: "Goal | None", as_json: bool, **files: str | None
) -> None:
    """Analyse a stored study, finished or not. It needs nothing but the store.

    STUDY is the study's name, or what was given to `run`.
    """
    from knobwise.workflows.report import stored_report, write_report

    found = stored_report(study, metric, goal)
    written = write_report(found, **files)
    if as_json:
        print_json(found.to_json())
    else:
        found.print(terminal())
    for path in written:
        console.print(for_terminal(f"Wrote {path}"))
