"""The verbs of the Python API. Each does what the command of its name does.

A frame's `attrs` holds the rest of what the command's `--json` gives.
"""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, TypeAlias

import pandas as pd

from knobwise.analysis.report import Report
from knobwise.budget import deadline_in, parse_budget
from knobwise.cluster.warm import warm_driver
from knobwise.designs.tune import Tune
from knobwise.options import RunOptions
from knobwise.records import Goal
from knobwise.text.recipe import Recipe
from knobwise.workflows.console import console_logging
from knobwise.workflows.delete import delete_study
from knobwise.workflows.doctor.doctor import run_checks
from knobwise.workflows.init import init_study
from knobwise.workflows.list_studies import listing
from knobwise.workflows.plan import forecast
from knobwise.workflows.prepare import prepare
from knobwise.workflows.report import Target, stored_report, write_report
from knobwise.workflows.request import Request
from knobwise.workflows.run import debug_trial, run_study
from knobwise.workflows.show import study_yaml
from knobwise.workflows.status import job_log, job_statuses, stop_job
from knobwise.workflows.submit import JobOptions, submit_study
from knobwise.workflows.trial_choice import TrialChoice
from knobwise.workflows.tune import FinishedSearch, run_search
from knobwise.workflows.ui import browse

StudyLike: TypeAlias = str | os.PathLike[str] | Mapping[str, Any] | pd.DataFrame


@console_logging()
def run(
    study: StudyLike,
    *,
    overrides: Mapping[str, Any] | None = None,
    text: str | int | None = None,
    label: str | int | None = None,
    jobs: int | None = None,
    cpus_per_trial: float = 1,
    gpus_per_trial: float | None = None,
    device: Literal["auto", "cpu", "cuda"] = "auto",
    trial_timeout: float | None = None,
    retrain: bool = False,
    debug: bool = False,
    in_process: bool = False,
    level: str | Sequence[str] = (),
    replicate: int | None = None,
    fold: int | None = None,
    budget: str | float | None = None,
) -> pd.DataFrame:
    """Train what the store lacks, and return a row for the baseline and for each level.

    `study` is a YAML file, a shipped study's name, a mapping with a study's keys, or labelled
    data (a file or a frame) whose `text` and `label` columns may be named. `overrides` is
    `--set`: `{"baseline.maps": 50}`. Failed trials raise nothing: see `.attrs["trials"]`.
    `debug` runs only the trial that `level`, `replicate` and `fold` name, in this process.
    `budget` is a time, as `"20m"` or in seconds.
    """
    deadline = deadline_in(parse_budget(budget))
    options = RunOptions(jobs, cpus_per_trial, gpus_per_trial, device, trial_timeout, in_process)
    choice = TrialChoice([level] if isinstance(level, str) else level, replicate, fold)
    choice.check(debug=debug)
    request = Request(study, overrides or {}, text, label)
    if debug:
        return pd.DataFrame([debug_trial(prepare(request), options, choice)])
    with warm_driver(options, keep=True):
        suite = prepare(request, save=True)
        finished = run_study(suite, options, retrain=retrain, deadline=deadline)
    return _frame(finished.report, "results", finished.to_json())


def demo(*, jobs: int | None = None, in_process: bool = False) -> pd.DataFrame:
    """Run a small real study that needs no download."""
    return run("demo", jobs=jobs, in_process=in_process)


@console_logging()
def plan(
    study: StudyLike,
    *,
    overrides: Mapping[str, Any] | None = None,
    text: str | int | None = None,
    label: str | int | None = None,
    jobs: int | None = None,
    cpus_per_trial: float = 1,
) -> pd.DataFrame:
    """A row for each level, with its trials and those done. The totals are in `.attrs`."""
    options = RunOptions(jobs, cpus_per_trial)
    found = forecast(prepare(Request(study, overrides or {}, text, label)), options)
    frame = pd.DataFrame(found.levels)
    frame.attrs.update(found.totals)
    return frame


@console_logging()
def report(
    study: StudyLike,
    *,
    metric: str | None = None,
    table: Literal["results", "factors", "interactions", "trials"] = "results",
    html: Target = None,
    csv: Target = None,
    markdown: Target = None,
    latex: Target = None,
    goal: Goal | None = None,
) -> pd.DataFrame:
    """Analyse what the store has of a study, write the files asked for, and return one table."""
    found = stored_report(study, metric, goal)
    frame = _frame(found, table, found.to_json())
    write_report(found, html, csv, markdown, latex)
    return frame


@console_logging()
def tune(
    study: StudyLike,
    *,
    configs: int | None = None,
    budget: str | float | None = None,
    overrides: Mapping[str, Any] | None = None,
    text: str | int | None = None,
    label: str | int | None = None,
    **limits: Any,
) -> pd.DataFrame:
    """Search several settings at once, and return a row for each config that was tried.

    `budget` is a time, as `"20m"` or in seconds. `limits` are `run`'s, from `jobs` to
    `trial_timeout`, and `in_process`. The winner, its estimate and the verdict are in `.attrs`.
    """
    options, seconds = RunOptions(**limits), parse_budget(budget)
    with warm_driver(options, keep=True):
        suite = prepare(Request(study, overrides or {}, text, label))
        return _proposals(run_search(Tune.of(suite, configs, seconds), options))


@console_logging()
def recipe(
    file: StudyLike,
    *,
    budget: str | float | None = None,
    vectors: Sequence[str | Path] | str | Path = (),
    overrides: Mapping[str, Any] | None = None,
    text: str | int | None = None,
    label: str | int | None = None,
    **limits: Any,
) -> pd.DataFrame:
    """Follow Zhang & Wallace's advice for a CNN, stage by stage. The rest is as for `tune`."""
    options, seconds = RunOptions(**limits), parse_budget(budget)
    kinds = [vectors] if isinstance(vectors, str | Path) else vectors
    with warm_driver(options, keep=True):
        suite = prepare(Request(file, overrides or {}, text, label))
        return _proposals(run_search(Recipe.of(suite, kinds, seconds), options))


@console_logging()
def export(
    study: StudyLike,
    out: str | os.PathLike[str],
    *,
    overrides: Mapping[str, Any] | None = None,
    text: str | int | None = None,
    label: str | int | None = None,
    data: str | None = None,
    level: str | Sequence[str] = (),
    sampled: bool = False,
    device: Literal["cpu", "cuda"] = "cpu",
) -> dict[str, Any]:
    """Train the chosen config on all the data and save it in `out`. Returns what `--json` gives."""
    from knobwise.workflows.export import ExportOptions, export_study

    levels = [level] if isinstance(level, str) else level
    options = ExportOptions(Path(out), data, levels, sampled, device)
    return export_study(Request(study, overrides or {}, text, label), options).to_json()


@console_logging()
def init(
    file: str | os.PathLike[str],
    *,
    out: Target = None,
    overrides: Mapping[str, Any] | None = None,
    text: str | int | None = None,
    label: str | int | None = None,
) -> Path:
    """Write the study that `run` would make for a labelled file, and return where it is."""
    return init_study(Request(file, overrides or {}, text, label), Path(out) if out else None)


@console_logging()
def submit(
    study: StudyLike,
    *,
    address: str | None = None,
    tune: bool = False,
    configs: int | None = None,
    budget: str | float | None = None,
    retrain: bool = False,
    overrides: Mapping[str, Any] | None = None,
    text: str | int | None = None,
    label: str | int | None = None,
    **limits: Any,
) -> str:
    """Send a study to the Ray cluster whose dashboard is at `address`, and return the job's name.

    `limits` are `run`'s, from `jobs` to `trial_timeout`.
    """
    request = Request(study, overrides or {}, text, label)
    job_options = JobOptions(retrain, tune, configs, budget)
    return submit_study(request, job_options, RunOptions(**limits), address)["job"]


def status(job: str | None = None, *, address: str | None = None) -> pd.DataFrame:
    """A row for each recent job, or for the one that has this name or is this study's latest."""
    return pd.json_normalize(job_statuses(job, address))


def logs(job: str, *, address: str | None = None) -> str:
    """What a job has said so far."""
    return "".join(job_log(job, address))


def stop(job: str, *, address: str | None = None) -> pd.DataFrame:
    """Stop a job, and return its status. Its finished trials are kept."""
    return pd.json_normalize(stop_job(job, address))


def doctor(*, address: str | None = None) -> pd.DataFrame:
    """A row for each check of this machine, or of a cluster. `.attrs["ok"]` says if none failed."""
    found = run_checks(address)
    frame = pd.DataFrame(found.pop("checks"))
    frame.attrs.update(found)
    return frame


def list_studies() -> pd.DataFrame:
    """The stored studies, the shipped studies, and the named data sets and vectors, by `kind`."""
    return pd.DataFrame({"kind": kind, **row} for kind, rows in listing().items() for row in rows)


def show(study: StudyLike) -> str:
    """A stored study as YAML that `run` accepts."""
    return study_yaml(study)


@console_logging()
def delete(study: StudyLike) -> dict[str, Any]:
    """Remove a study from the store for good, without asking. Others keep the trials they use."""
    return delete_study(study)


@console_logging()
def ui(*, port: int = 5000, browser: bool = True) -> None:
    """Serve MLflow's UI on loopback until interrupted."""
    browse(port, browser=browser)


def _proposals(finished: FinishedSearch) -> pd.DataFrame:
    facts = finished.to_json()
    frame = pd.json_normalize(facts.pop("proposals"))
    frame.attrs.update(facts)
    return frame


def _frame(found: Report, table: str, facts: dict[str, Any]) -> pd.DataFrame:
    frame = found.frame(table)
    frame.attrs.update({key: facts[key] for key in facts.keys() - {"results", "factors"}})
    return frame
