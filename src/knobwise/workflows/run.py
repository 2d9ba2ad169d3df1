"""`run`: train what a study is missing, then report on it."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

from knobwise.analysis.report import Report
from knobwise.cluster.executor import RayExecutor
from knobwise.designs.design import Design
from knobwise.designs.suite import Suite
from knobwise.errors import InputError
from knobwise.executor import InProcessExecutor
from knobwise.options import RunOptions
from knobwise.runner import Runner, RunProgress
from knobwise.tracking import Location, Tracker
from knobwise.trainable.contract import ContractError
from knobwise.values import as_json
from knobwise.wording import counted
from knobwise.workflows.console import console_kept_from_trials
from knobwise.workflows.live import LiveReport
from knobwise.workflows.progress import ProgressBar
from knobwise.workflows.publish import current_report, publish_run
from knobwise.workflows.trial_choice import TrialChoice

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class FinishedRun:
    report: Report
    html: Path
    trained: int
    failed: int
    """In this run. A trial that fails to retrain keeps its earlier result in the report."""

    def to_json(self) -> dict[str, Any]:
        found = self.report.to_json()
        trials = {**found["trials"], "trained": self.trained}
        return {**found, "trials": trials, "html": str(self.html)}


def runner_for(
    design: Design,
    options: RunOptions,
    on_progress: Callable[[RunProgress], None] = lambda _: None,
    *,
    retrain: bool = False,
) -> Runner:
    """On the store that the environment names."""
    tracker = Tracker(Location.from_environment(), design.name)
    if options.in_process:
        return Runner(tracker, InProcessExecutor(options), on_progress, retrain=retrain)
    return Runner(tracker, RayExecutor(options, design.requirements), on_progress, retrain=retrain)


def run_study(
    suite: Suite,
    options: RunOptions,
    on_progress: Callable[[RunProgress], None] = lambda _: None,
    *,
    retrain: bool = False,
    deadline: float | None = None,
) -> FinishedRun:
    """`deadline` is the `time.monotonic()` by which it should be over."""
    bar = ProgressBar(suite)

    def show(progress: RunProgress) -> None:
        bar.update(progress)
        import_module("knobwise.analysis.report.page")  # while workers start, not after their end
        on_progress(progress)
        live.update(progress)

    runner = runner_for(suite, options, show, retrain=retrain)
    runner.deadline = deadline
    live = LiveReport(runner.tracker)
    with console_kept_from_trials(), live, runner, bar:
        suite.run(runner)
    tracker, progress = runner.tracker, runner.progress
    report = current_report(tracker)
    # A trial that was begun ahead of a look may fail, and then not be needed.
    failed = progress.failed if retrain else min(progress.failed, report.counts["failed"])
    if kept := max(0, failed - report.counts["failed"]):
        log.warning("%s failed to retrain. The earlier results stand.", counted(kept, "trial"))
    return FinishedRun(report, publish_run(tracker, report), progress.trained, failed)


def debug_trial(suite: Suite, options: RunOptions, choice: TrialChoice) -> dict[str, Any]:
    """Run one trial and store nothing. The model's output and exceptions pass through."""
    level, task = choice.find(suite)
    config, executor = task.config, InProcessExecutor(options)
    for resource in config.all_resources:
        resource.load(gpu=executor.may_use_gpu)
    executor.prepare([config])
    try:
        outcome = executor.run(task)
    except ContractError as error:
        raise InputError(f"{config.model.name}: {error}") from None
    return {
        "study": suite.name,
        "data": config.data.dataset.name,
        "level": level.label,
        "replicate": task.replicate + 1,
        "fold": task.fold + 1,
        "settings": as_json(config.shown_settings),
        "accuracy": None if task.metrics(outcome) else task.accuracy(outcome),
        "metrics": task.metrics(outcome),
        "seconds": outcome.seconds,
        "engine": outcome.environment["engine"],
        "device": outcome.environment["device"],
    }
