"""Run what a study is missing, then report on it."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from knobwise.analysis.findings import Findings, Row
from knobwise.analysis.report import Report
from knobwise.cluster import Cluster, Limits
from knobwise.data.wording import counted
from knobwise.tracking import ConfigSummary, Experiment, Location, Store, Writer
from knobwise.workflows.planning import Backlog
from knobwise.workflows.reporting import write_export
from knobwise.workflows.training import Training
from knobwise.workflows.work import Work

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


def run_study(work: Work, limits: Limits, *, retrain: bool = False) -> FinishedRun:
    location = Location.from_environment()
    location.make_home()
    # A new store takes seconds to make, so that waits until Ray is starting too.
    store = Store(location) if location.exists else None
    if store:
        with Writer(store):
            pass  # delivers what an interrupted run left behind
    backlog = Backlog.of(work, store, retrain=retrain)
    setups = work.setups(task.config for task in backlog.tasks)
    trained = failed = 0
    if store and not backlog.tasks:
        log.info("%s", backlog.sentence(slots=0))
        experiments = _register(work, store)
    else:
        with Cluster(work.requirements) as cluster:
            store = store or Store(location)
            experiments = _register(work, store)
            progress = Training(backlog, setups, store, experiments).run(cluster, limits)
        trained, failed = progress.trained, progress.failed
    report = Report(work.suite.name, store.records([plan.manifest for plan in work.plans]))
    if kept := max(0, failed - report.counts["failed"]):
        log.warning("%s failed to retrain. The earlier results stand.", counted(kept, "trial"))
    for findings in report.findings:
        experiments[findings.manifest.name].summarise(config_summaries(findings))
    html, path = report.to_html(), location.report_path(work.suite.name)
    write_export(path, html)
    experiments[work.suite.name].attach_report(html)
    return FinishedRun(report, path, trained, failed)


def _register(work: Work, store: Store) -> dict[str, Experiment]:
    experiments = {plan.manifest.name: Experiment(store, plan.manifest) for plan in work.plans}
    if not work.suite.is_one_study:
        name = work.suite.name
        experiments[name] = Experiment.of_suite(store, name, list(experiments))
    return experiments


def config_summaries(findings: Findings) -> dict[str, ConfigSummary]:
    """For each config, the figures of the first level that has it."""
    rows = [row for panel in findings.panels for row in panel.rows]
    return {row.config.id: _summary(row, findings.metric.name) for row in reversed(rows)}


def _summary(row: Row, metric: str) -> ConfigSummary:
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
    rounded = {key: round(value, 4) for key, value in figures.items() if value is not None}
    return ConfigSummary(rounded, {"verdict": verdict or "none", "metric": metric})
