"""Options that several commands share."""

import functools
import json
import os
from collections.abc import Callable
from typing import Any

import click

from knobwise.options import RunOptions
from knobwise.workflows.request import CommandLine, Request

Command = Callable[..., Any]

as_json = click.option(
    "--json", "as_json", is_flag=True, help="Print one JSON object and nothing else."
)
overrides = click.option(
    "--set",
    "overrides",
    multiple=True,
    metavar="KEY=VALUE",
    help="Override a key of the study, as in --set baseline.maps=50. May be repeated.",
)
jobs = click.option(
    "--jobs", type=int, metavar="N", help="Run at most N trials at once. [default: all that fit]"
)
cpus_per_trial = click.option(
    "--cpus-per-trial",
    type=float,
    default=1,
    metavar="N",
    help="Cores for each trial. [default: 1]",
)
retrain = click.option(
    "--retrain", is_flag=True, help="Train stored trials again and replace them."
)
in_process = click.option(
    "--in-process", is_flag=True, help="Train in this process, one trial at a time, with no Ray."
)
configs = click.option(
    "--configs", type=int, metavar="N", help="Try N configs. [default: the study's, or 50]"
)
budget = click.option("--budget", metavar="TIME", help="Aim to finish in this time: 90s, 20m, 2h.")
sheet = click.option("--sheet", metavar="NAME", help="The sheet of a workbook.")
encoding = click.option(
    "--encoding", metavar="NAME", help="The file's encoding, if it was guessed wrongly."
)
task = click.option(
    "--task",
    type=click.Choice(["classification", "regression"]),
    help="Whether the labels are classes or amounts. [default: told from the labels]",
)
drop = click.option(
    "--drop", multiple=True, metavar="COLUMN", help="Leave this column out. May be repeated."
)
dashboard = click.option(
    "--address",
    metavar="URL",
    help="The cluster's dashboard. [default: RAY_ADDRESS, or http://127.0.0.1:8265]",
)
head = click.option(
    "--address",
    metavar="HOST:PORT",
    expose_value=False,
    callback=lambda _context, _option, value: value and os.environ.update(RAY_ADDRESS=value),
    help="Use the Ray cluster with this head, from one of its nodes. [default: RAY_ADDRESS]",
)


def columns(command: Command) -> Command:
    text = click.option(
        "--text",
        metavar="COLUMN",
        callback=lambda _context, _option, value: False if value in ("false", "False") else value,
        help="A labelled file's text column: its name, its position from 0, or false for none.",
    )
    label = click.option(
        "--label",
        metavar="COLUMN",
        help="A labelled file's label column: its name, or its position from 0.",
    )
    return text(label(task(drop(command))))


def request(argument: str, *, takes_command: bool = True) -> Callable[[Command], Command]:
    """Add an argument of this name and the options that change it, and pass them as a `Request`."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def with_request(overrides: tuple[str, ...], **given: Any) -> Any:
            for key in ("sheet", "encoding", "task", "drop"):  # short for --set data.KEY=VALUE
                if (value := given.pop(key)) not in (None, ()):
                    overrides += (f"data.{key}={json.dumps(value, ensure_ascii=False)}",)
            study, text, label = map(given.pop, (argument, "text", "label"))
            if takes_command:
                study = _study_or_command(study, given)
            return command(Request(study, overrides, text, label), **given)

        decorated = overrides(columns(sheet(encoding(with_request))))
        if not takes_command:
            return click.argument(argument)(decorated)
        metavar = f"{argument.upper()} | -- COMMAND..."
        words = click.argument(argument, nargs=-1, required=True, metavar=metavar)
        return words(_command_options(decorated))

    return decorate


def _command_options(command: Command) -> Command:
    vary = click.option(
        "--vary",
        multiple=True,
        metavar="NAME=A,B,...",
        help="A setting of COMMAND and its values, the baseline's first. May be repeated.",
    )
    maximize = click.option("--maximize", metavar="NAME", help="The score that COMMAND prints.")
    minimize = click.option("--minimize", metavar="NAME", help="The same, if lower is better.")
    watch = click.option(
        "--watch",
        multiple=True,
        metavar="PATH",
        help="Further files that decide COMMAND's result. May be repeated.",
    )
    return vary(maximize(minimize(watch(command))))


def _study_or_command(words: tuple[str, ...], given: dict[str, Any]) -> str | CommandLine:
    options = [given.pop(key) for key in ("vary", "maximize", "minimize", "watch")]
    if len(words) == 1 and not any(options):
        return words[0]
    if words[0].lower().endswith((".yaml", ".yml")):
        raise click.UsageError(
            "Give one study, or --vary and --maximize with a command after `--`. To change a "
            "study, use --set."
        )
    return CommandLine(words, *options)


def limits(command: Command) -> Command:
    """The fields of `RunOptions` that also hold on a cluster."""
    gpus_per_trial = click.option(
        "--gpus-per-trial",
        type=float,
        metavar="SHARE",
        help="The fraction of a GPU for each trial. [default: from the largest config's need]",
    )
    device = click.option(
        "--device",
        type=click.Choice(["auto", "cpu", "cuda"]),
        default="auto",
        help="auto uses GPUs where Ray sees them.",
    )
    trial_timeout = click.option(
        "--trial-timeout", type=float, metavar="SECONDS", help="Fail a trial that takes longer."
    )
    return jobs(cpus_per_trial(gpus_per_trial(device(trial_timeout(command)))))


def start_driver(run_options: RunOptions) -> None:
    """Have Ray's start overlap with the command's imports, and with the reading of its data."""
    from knobwise.cluster.warm import warm_driver

    click.get_current_context().with_resource(warm_driver(run_options, keep=False))
