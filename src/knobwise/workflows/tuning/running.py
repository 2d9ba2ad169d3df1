"""Run a search that is ready, store what it found, and write its report."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from knobwise.analysis.report import Report
from knobwise.analysis.report.search import SearchReport
from knobwise.analysis.selection.record import Proposal, Search
from knobwise.cluster import Limits
from knobwise.tracking import ConfigSummary
from knobwise.workflows.reporting import write_export
from knobwise.workflows.tuning.recipe import Recipe
from knobwise.workflows.tuning.stored import StoredFitter
from knobwise.workflows.tuning.tune import Tuning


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


def run_search(job: Tuning | Recipe, limits: Limits) -> FinishedSearch:
    """It reads none of the user's files, but for vectors that `job` has not read yet."""
    with StoredFitter(job.arena, limits) as fitter:
        search = job.search(fitter)
    report = Report(search.study, [], searches=[search])
    html = report.to_html()
    fitter.runs.summarise({each.config: _proposal_summary(each) for each in search.proposals})
    fitter.runs.finish(TypeAdapter(Search).dump_python(search, mode="json"), _summary(search), html)
    path = fitter.store.location.report_path(f"{search.study}-{search.verb}")
    write_export(path, html)
    database = None
    if search.verb == "tune":
        from knobwise.workflows.tuning.dashboard import write_optuna_study

        write_optuna_study(search, database := path.with_suffix(".db"))
    return FinishedSearch(search, report, path, database, fitter.trained)


def _proposal_summary(proposal: Proposal) -> ConfigSummary:
    figures = {"score": proposal.score, "seconds": proposal.seconds, "fits": proposal.fits}
    known = {name: value for name, value in figures.items() if value is not None}
    return ConfigSummary(known, {"state": proposal.state})


def _summary(search: Search) -> ConfigSummary:
    figures = {
        "naive": search.best.naive,
        "estimate": search.best.estimate,
        "baseline": search.baseline.estimate,
        "difference": search.confirmation.difference,
        "fits": search.fits,
    }
    return ConfigSummary(figures, {"verdict": search.confirmation.verdict})
