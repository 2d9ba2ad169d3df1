"""`tune` and `recipe`: run a search, store what it found, and write its report."""

import shlex
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from knobwise.analysis.cost import Cost
from knobwise.analysis.report import Report
from knobwise.analysis.report.search import SearchReport
from knobwise.analysis.selection.record import Search
from knobwise.designs.search.design import SearchDesign
from knobwise.options import RunOptions
from knobwise.runner import RunProgress
from knobwise.values import encode
from knobwise.workflows.console import console_kept_from_trials
from knobwise.workflows.publish import publish_members, search_publication
from knobwise.workflows.report import write_file
from knobwise.workflows.run import runner_for


@dataclass(frozen=True)
class FinishedSearch:
    search: Search
    report: Report
    html: Path
    optuna: Path | None
    """A copy of the search as an Optuna database, for its plots and dashboard."""
    trained: int

    @property
    def failed(self) -> int:
        return sum(proposal.state == "failed" for proposal in self.search.proposals)

    def to_json(self) -> dict[str, Any]:
        files = {"html": str(self.html), "optuna": self.optuna and str(self.optuna)}
        return {**SearchReport(self.search).to_json(), "trained": self.trained, **files}


def run_search(
    design: SearchDesign,
    options: RunOptions,
    on_progress: Callable[[RunProgress], None] = lambda _: None,
) -> FinishedSearch:
    with console_kept_from_trials(), runner_for(design, options, on_progress) as runner:
        search = design.run(runner)
        outcomes, tracker = runner.outcomes(), runner.tracker
    reused = (trial for trial, outcome in outcomes.items() if outcome.started < tracker.began)
    search = replace(search, command=_command(design, search), cost=Cost.of(outcomes, reused))
    publish_members(tracker, Report(search.study, tracker.records(tracker.manifests)))
    report = Report(search.study, [], searches=[search])
    html = report.to_html()
    stored = TypeAdapter(Search).dump_python(search.with_settings(encode), mode="json")
    stored["keys"] = encode(design.study_keys)
    tracker.search_runs.publish(stored, search_publication(search, html))
    path = tracker.location.report_path(f"{search.study}-{search.verb}")
    write_file(path, html)
    database = None
    if search.verb == "tune":
        from knobwise.workflows.optuna_database import write_optuna_study

        write_optuna_study(search, database := path.with_suffix(".db"))
    return FinishedSearch(search, report, path, database, runner.progress.trained)


def _command(design: SearchDesign, search: Search) -> str:
    flags = design.flags + (["--budget", f"{design.seconds:g}s"] if design.seconds else [])
    if words := shlex.split(design.context.manifest.command):
        return shlex.join(["knobwise", search.verb, *words[2:], *flags])
    show = shlex.join(["knobwise", "show", design.name])
    return f"{show} > shown.yaml && {shlex.join(['knobwise', search.verb, 'shown.yaml', *flags])}"
