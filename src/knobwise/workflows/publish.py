"""Turn a report into what MLflow shows of it: the answer, the table's rows and the page."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from knobwise.analysis.findings import Findings, Metric, Progress, Row
from knobwise.analysis.report import Report, tables
from knobwise.analysis.report.contents import Contents, member_answer
from knobwise.analysis.report.search import SearchReport, proposal_name
from knobwise.analysis.report.statement import Statement
from knobwise.analysis.selection.record import Search
from knobwise.records import BASELINE
from knobwise.tracking import Tracker
from knobwise.tracking.experiment import Publication
from knobwise.tracking.history import with_history
from knobwise.tracking.markdown import Answer
from knobwise.tracking.rows import row_name
from knobwise.tracking.searches import SearchPublication
from knobwise.tracking.table import TableRow
from knobwise.values import label
from knobwise.workflows.report import write_file
from knobwise.workflows.summary import state, study_summary

_LONGEST_HEADLINE = 70


def current_report(tracker: Tracker) -> Report:
    """Of the studies of a run, from what the store has now."""
    records = tracker.records(tracker.manifests)
    return Report(tracker.name, [with_history(tracker.store, record) for record in records])


def publish_run(tracker: Tracker, report: Report) -> Path:
    """Write the HTML file, and bring MLflow up to date. A suite's studies get their own pages."""
    contents, path = report.contents, tracker.location.report_path(report.name)
    is_suite = [study.manifest.name for study in contents.studies] != [report.name]
    shown = publication(contents, is_suite=is_suite)
    write_file(path, shown.html)
    if is_suite:
        publish_members(tracker, report)
    tracker.experiments[report.name].publish(shown)
    return path


def publish_members(tracker: Tracker, report: Report) -> None:
    for record, study in zip(report.contents.records, report.findings, strict=True):
        name = study.manifest.name
        tracker.experiments[name].publish(publication(Contents(name, [record], [study])))


def publication(contents: Contents, *, is_suite: bool = False) -> Publication:
    from knobwise.analysis.report.page import to_html

    warnings = [Statement("context", "Warning:", f" {text}") for text in contents.warnings[:3]]
    cost = Statement("context", "", f"Cost: {contents.cost.text}")
    answer = _answer([*contents.answer, *warnings, cost])
    failures = [(f"{one.affected}: {one.text}", one.trials[0][1].id) for one in contents.causes]
    first = contents.studies[0]
    rows = [*map(_member_row, contents.studies)] if is_suite else list(_level_rows(first))
    return Publication(
        answer,
        to_html(contents),
        rows,
        sorted_by=None if is_suite else "difference" if first.panels[1:] else "mean",
        ascending=not first.metric.higher_is_better,
        failures=failures,
        summary=study_summary(contents),
    )


def search_publication(search: Search, html: str) -> SearchPublication:
    figures = {
        "naive": search.best.naive,
        "estimate": search.best.estimate,
        "baseline": search.baseline.estimate,
        "difference": search.confirmation.difference,
        "fits": search.fits,
    }
    choice = "baseline" if search.keeps_baseline else "winner"
    if search.unproven:
        choice += ", unproven"
    tags = {"verdict": search.confirmation.verdict, "choice": choice}
    return SearchPublication(
        _answer(SearchReport(search).answer),
        html,
        TableRow(search.verb, None, figures, tags),
        list(_proposal_rows(search)),
        ascending=not search.metric.higher_is_better,
        baselines=[search.baseline.identity, search.chosen.identity],
    )


def row_figures(row: Row, metric: Metric) -> dict[str, float]:
    figures: dict[str, float | None] = {}
    if summary := row.summary:
        figures |= {key: getattr(summary, key) for key in ("mean", "min", "max", "sd", "seconds")}
        figures |= {"replicates": len(summary.scores), "parameters": summary.parameters}
    if row.is_baseline and summary:
        figures |= {"difference": 0, "interval_low": 0, "interval_high": 0}
    elif comparison := row.comparison:
        low, high = comparison.interval or (None, None)
        figures |= {"difference": comparison.difference, "interval_low": low, "interval_high": high}
    return _rounded(figures, metric)


def _answer(statements: Sequence[Statement]) -> Answer:
    """Its headline is the first leads, as many as fit a line."""
    leads = [_in_brief(one) for one in statements if one.kind != "context"]
    headline, *others = leads or [statements[0].text]
    for lead in others:
        if len(headline) + len(lead) >= _LONGEST_HEADLINE:
            break
        headline += f" {lead}"
    if headline[_LONGEST_HEADLINE:]:
        headline = f"{headline[:_LONGEST_HEADLINE]}…"
    return Answer(headline, [(one.lead, one.rest) for one in statements])


def _in_brief(statement: Statement) -> str:
    """Its lead, if that can stand alone, as `Tune lr:` can and `Best:` cannot."""
    lead = statement.lead
    if " " in lead and lead.endswith((":", ".")):
        return f"{lead.rstrip(':.')}."
    return re.sub(r"(?<=\.) .*", "", statement.text)


def _level_rows(study: Findings) -> Iterator[TableRow]:
    causes = {trial.id: group.cause for group in study.failures for trial in group.trials}
    for panel in study.panels:
        for row in panel.rows:
            trials = (trial for one in row.configs for folds in one.trials for trial in folds)
            cause = next((causes[trial] for trial in trials if trial in causes), "")
            has_failed = bool(cause) and not row.summary
            tags = {
                "factor": row.factor,
                "level": row.level,
                "verdict": "failed" if has_failed else _verdict(row),
                "metric": study.metric.name,
                "trials": _trials_text(row.trials),
                "cause": cause,
                "stopped": row.stopped or "",
                "retuned": ", ".join(f"{k}={label(v)}" for k, v in (row.retuned or {}).items()),
            }
            yield TableRow(
                row_name(study.manifest, row.label, panel.data, panel.across),
                row.config.id,
                row_figures(row, study.metric),
                tags,
                "FAILED" if has_failed else "SCHEDULED" if row.trials.missing else "FINISHED",
            )


def _verdict(row: Row) -> str:
    if row.is_baseline:
        return BASELINE
    if not (row.comparison and row.comparison.verdict):
        return "unfinished" if row.trials.missing else row.problem or tables.verdict_text(row)
    return row.comparison.verdict + (" so far" if row.trials.missing else "")


def _trials_text(trials: Progress) -> str:
    text = f"{trials.finished:,} of {trials.planned:,}"
    return f"{text}, {trials.failed:,} failed" if trials.failed else text


def _member_row(study: Findings) -> TableRow:
    tags = {"result": _answer(member_answer(study)).headline, "trials": _trials_text(study.trials)}
    if state(study.trials) == "finished":
        return TableRow(study.manifest.name, None, {}, tags)
    return TableRow(
        study.manifest.name, None, {}, tags, "SCHEDULED" if study.trials.missing else "FAILED"
    )


def _proposal_rows(search: Search) -> Iterator[TableRow]:
    finalists = {"baseline": search.baseline, "winner": search.best}
    if search.cheapest.config != search.best.config:
        finalists["cheapest"] = search.cheapest
    proposed = {proposal.config for proposal in search.proposals}
    for number, proposal in enumerate(search.proposals):
        roles = {name: one for name, one in finalists.items() if one.config == proposal.config}
        finalist, name = next(iter(roles.values()), None), proposal_name(proposal)
        figures = {"score": proposal.score, "seconds": proposal.seconds, "fits": proposal.fits}
        figures |= {"number": number, "held_back": finalist.estimate if finalist else None}
        chosen = ["chosen"] if proposal.config == search.chosen.config else []
        tags = {
            "result": ", ".join([*roles, *chosen]),
            "metric": search.metric.name,
            "state": proposal.state,
            "cause": proposal.cause or "",
        }
        yield TableRow(
            name,
            proposal.config,
            _rounded(figures, search.metric),
            tags,
            "FAILED" if proposal.cause else "FINISHED",
            proposal.params,
        )
        if finalist and finalist.identity not in proposed:
            yield TableRow(f"{name} (held back)", finalist.identity, is_shown=False)


def _rounded(figures: Mapping[str, float | None], metric: Metric) -> dict[str, float]:
    return {
        key: float(f"{value:.9g}") if metric.in_own_units and key != "seconds" else round(value, 4)
        for key, value in figures.items()
        if value is not None
    }
