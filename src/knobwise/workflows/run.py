"""`run`: train what a study is missing, then report on it."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from knobwise.analysis.findings import Findings, Metric, Row
from knobwise.analysis.report import Report
from knobwise.cluster.executor import RayExecutor
from knobwise.designs.design import Design
from knobwise.designs.suite import Suite
from knobwise.errors import InputError
from knobwise.executor import InProcessExecutor
from knobwise.options import RunOptions
from knobwise.runner import Runner, RunProgress
from knobwise.tracking import ConfigSummary, Location, Tracker
from knobwise.trainable.contract import ContractError
from knobwise.values import as_json
from knobwise.wording import counted
from knobwise.workflows.console import console_kept_from_trials
from knobwise.workflows.progress import ProgressBar
from knobwise.workflows.report import write_file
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
        on_progress(progress)

    runner = runner_for(suite, options, show, retrain=retrain)
    runner.deadline = deadline
    with console_kept_from_trials(), runner, bar:
        suite.run(runner)
    tracker, progress = runner.tracker, runner.progress
    report = Report(suite.name, tracker.records(tracker.manifests))
    # A trial that was begun ahead of a look may fail, and then not be needed.
    failed = progress.failed if retrain else min(progress.failed, report.counts["failed"])
    if kept := max(0, failed - report.counts["failed"]):
        log.warning("%s failed to retrain. The earlier results stand.", counted(kept, "trial"))
    for findings in report.findings:
        tracker.experiments[findings.manifest.name].summarise(config_summaries(findings))
    html, path = report.to_html(), tracker.location.report_path(suite.name)
    write_file(path, html)
    tracker.experiments[suite.name].attach_report(html)
    return FinishedRun(report, path, progress.trained, failed)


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


def config_summaries(findings: Findings) -> dict[str, ConfigSummary]:
    """For each config, the figures of the first level that has it."""
    rows = [row for panel in findings.panels for row in panel.rows]
    return {row.config.id: _summary(row, findings.metric) for row in reversed(rows)}


def _summary(row: Row, metric: Metric) -> ConfigSummary:
    figures: dict[str, float | None] = {}
    if summary := row.summary:
        figures |= {key: getattr(summary, key) for key in ("mean", "min", "max", "sd", "seconds")}
        figures |= {"replicates": len(summary.scores), "parameters": summary.parameters}
    verdict = "baseline" if row.is_baseline else row.problem
    if row.is_baseline and summary:
        figures |= {"difference": 0, "interval_low": 0, "interval_high": 0}
    elif comparison := row.comparison:
        low, high = comparison.interval or (None, None)
        figures |= {"difference": comparison.difference, "interval_low": low, "interval_high": high}
        verdict = comparison.verdict
    rounded = {
        key: float(f"{value:.9g}") if metric.in_own_units and key != "seconds" else round(value, 4)
        for key, value in figures.items()
        if value is not None
    }
    return ConfigSummary(rounded, {"verdict": verdict or "none", "metric": metric.name})
