"""The commands for a trained model: `export` and `predict`."""

import shlex
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from knobwise.cli import options
from knobwise.cli.group import main
from knobwise.cli.output import print_json, print_line, print_table
from knobwise.workflows.request import Request

if TYPE_CHECKING:
    from knobwise.exported.description import Expected
    from knobwise.workflows.export import FinishedExport


@main.command()
@click.option("--out", required=True, metavar="DIR", help="A new folder, or an earlier export.")
@click.option("--data", metavar="NAME", help="The data set, if the study has several.")
@click.option(
    "--level",
    "levels",
    multiple=True,
    metavar="FACTOR=LEVEL",
    help="Export this level, or `baseline`. Repeat it to give the values of `across` keys.",
)
@click.option("--sampled", is_flag=True, help="Train on the study's sample, not on every row.")
@click.option(
    "--device", type=click.Choice(["cpu", "cuda"]), default="cpu", help="Where to train it."
)
@options.request("study")
@options.as_json
def export(request: Request, out: str, as_json: bool, **given: Any) -> None:
    """Train the chosen config on all the data, and save it for `predict` and MLflow.

    STUDY is what was given to `run`. The choice is that of `tune` or `recipe`, or else the best
    level that is better than the baseline, or else the baseline. For a job of your own it writes
    the chosen settings, and the command that uses them.
    """
    from knobwise.workflows.export import ExportOptions, export_study

    with redirect_stdout(sys.stderr):  # a user's model may print when it is imported
        finished = export_study(request, ExportOptions(Path(out), **given))
    if as_json:
        print_json(finished.to_json())
    else:
        _print_export(finished)


def _print_export(finished: "FinishedExport") -> None:
    from knobwise.values import label

    about, out = finished.description, str(finished.out)
    print_line(f"\n{about.reason}\n")
    is_long = len(about.settings) > 20  # as XGBoost's are, with most of them unset
    shown = [(k, label(v)) for k, v in about.settings.items() if not (is_long and v is None)]
    print_table([("model", about.model), *shown])
    if expected := about.expected:
        score = _score_text(expected.score, expected)
        if expected.interval:
            low, high = (_score_text(end, expected) for end in expected.interval)
            score += f" (95% interval: {low} to {high})"
        print_line(f"\nExpected {expected.metric}: {score}. {expected.how}")
    if about.command:
        _print_command(about.command, Path(out, "export.json"))
        return
    if not about.examples:
        print_line(
            f"\nWrote the settings to {Path(out, 'export.json')}. Train your model with them."
        )
        if about.task:
            print_line("To have it saved too, return Result(labels, model=...) from `fit`.")
        return
    print_line(f"\nTrained on {about.examples:,} examples, and saved in {out}.")
    trust = ""
    if finished.is_pickle:
        print_line("It holds types that only a pickle can save, and loading one can run any code.")
        trust = " --trust"
    print_line(f"Use it: knobwise predict {shlex.quote(out)} FILE{trust}")
    if finished.model_uri:
        print_line(f"In MLflow: {finished.model_uri}")


def _score_text(score: float, expected: "Expected") -> str:
    from knobwise.analysis.report.wording import fitted

    if expected.decimals is not None:
        return fitted(score, expected.decimals)
    return f"{score:.4f}" if expected.metric == "log-loss" else f"{score:.2f}%"


def _print_command(command: str, file: Path) -> None:
    from knobwise.analysis.report.wording import join_names
    from knobwise.trainable.command.template import OF_THE_TRIAL

    left = [f"{{{name}}}" for name in OF_THE_TRIAL if f"{{{name}}}" in command]
    fill = f", with your own {join_names(left)}" if left else ""
    print_line(
        f"\nWrote the settings to {file}. To use them, run this in the study's folder{fill}:"
    )
    print_line(f"\n  {command}")


@main.command()
@click.argument("folder", metavar="DIR")
@click.argument("file", default="-")
@click.option("--text", metavar="COLUMN", help="The text column: its name, or its position from 0.")
@click.option("--lines", is_flag=True, help="Take each line as a text, whatever it looks like.")
@click.option(
    "--keep", multiple=True, metavar="COLUMN", help="Copy this column too. May be repeated."
)
@click.option(
    "--top", type=click.IntRange(min=1), metavar="K", help="Give only the K likeliest classes."
)
@click.option("--trust", is_flag=True, help="Load a pickled model, which can run any code.")
@options.sheet
@options.encoding
@options.as_json
def predict(
    folder: str,
    file: str,
    keep: tuple[str, ...],
    top: int | None,
    trust: bool,
    as_json: bool,
    **given: Any,
) -> None:
    """Predict with an exported model, and print the answers in order as CSV.

    FILE is a table or has a text on each line. Without it, or with -, standard input is read.
    """
    from knobwise.data.labelled.file import ReadOptions
    from knobwise.workflows.predict import answers_for, load

    path = None if file == "-" else Path(file)
    with redirect_stdout(sys.stderr):  # a user's model may print
        answers = answers_for(load(folder, trust=trust), path, ReadOptions(**given), keep, top)
    if as_json:
        print_json(answers.to_json())
    else:
        click.echo(answers.to_csv().encode(), nl=False)  # as UTF-8, whatever the locale
