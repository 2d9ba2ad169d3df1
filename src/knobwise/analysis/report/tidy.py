"""The findings as tidy tables, for JSON, CSV and pandas. The field names are public."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

from knobwise.analysis.findings import Findings, Importance, Interaction, MainEffect, Panel, Row
from knobwise.analysis.metrics.definition import MetricDefinition, NoScoreError
from knobwise.analysis.report.contents import Contents
from knobwise.analysis.report.wording import across_label, json_text
from knobwise.analysis.statistics.items import Items
from knobwise.errors import InputError, suggest
from knobwise.records import Outcome, StudyRecord, Truth
from knobwise.values import as_json

Fields = dict[str, Any]

_COLUMNS = {
    "results": """study data across model factor level metric replicates mean min max sd difference
        interval_low interval_high seed_interval_low seed_interval_high p_value verdict remedy
        more_replicates paired_replicates wrong_way wrong_way_one_fold noise_seeds noise_folds
        noise_examples guessing seconds parameters per_million_parameters trials_planned
        trials_finished trials_failed trials_missing problem config settings evidence goal
        stopped retuned more_replicates_range_low more_replicates_range_high among_best""",
    "interactions": """study data across metric factors levels replicates difference interval_low
        interval_high p_value verdict remedy averaged_over problem""",
    "factors": """study data across factor metric rank advice can_hurt span best_level best_gain
        best_interval_low best_interval_high worst_level worst_gain worst_interval_low
        worst_interval_high""",
    "trials": """study data across model factor level replicate fold status metric score examples
        seconds best_epoch parameters cause config trial""",
}
COLUMNS = {table: names.split() for table, names in _COLUMNS.items()}


def to_json(contents: Contents) -> Fields:
    metrics = {study.metric.name for study in contents.studies}
    failures = [
        {
            "cause": cause.text,
            "details": cause.details,
            "trials": [
                {"study": study, "data": trial.panel, "level": trial.level, "trial": trial.id}
                | {"replicate": trial.replicate + 1, "fold": trial.fold + 1}
                for study, trial in cause.trials
            ],
        }
        for cause in contents.causes
    ]
    fields = {
        "study": contents.name,
        "metric": metrics.pop() if len(metrics) == 1 else None,
        "trials": asdict(contents.trials),
        "cost": asdict(contents.cost),
        "answer": [statement.text for statement in contents.answer],
        "warnings": contents.warnings,
        "results": list(_results(contents)),
        "factors": list(_factors(contents)),
        "interactions": list(_interactions(contents)),
        "effects": list(_effects(contents)),
        "to_settle": contents.to_settle,
        "failures": failures,
        "searches": [search.to_json() for search in contents.searches],
    }
    # A setting may be infinite, which JSON cannot say.
    return json.loads(json.dumps(fields), parse_constant=lambda _: None)


def flat_rows(contents: Contents, table: str) -> list[list[Any]]:
    """One of the tables in `COLUMNS`, with a plain value or None in each cell."""
    if table not in COLUMNS:
        raise InputError(f"There is no table called {table!r}. {suggest(table, COLUMNS)}")
    source = {
        "results": _results,
        "factors": _factors,
        "interactions": _interactions,
        "trials": _trials,
    }[table]
    flat = (dict(_flatten(fields)) for fields in source(contents))
    return [[cells.get(column) for column in COLUMNS[table]] for cells in flat]


def _flatten(fields: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in fields.items():
        if key == "across" and value is not None:
            yield key, across_label(value)
        elif key in ("settings", "retuned") and value is not None:
            yield key, json_text(value)
        elif isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{key}_")
        elif isinstance(value, list):
            yield prefix + key, ", ".join(value)
        elif isinstance(value, tuple):
            yield from zip((f"{prefix}{key}_low", f"{prefix}{key}_high"), value, strict=True)
        else:
            yield prefix + key, value


def _row_keys(study: Findings, panel: Panel, row: Row) -> Fields:
    return {
        "study": study.manifest.name,
        "data": panel.data,
        "across": panel.across,
        "model": row.config.model,
        "factor": row.factor,
        "level": row.level,
        "metric": study.metric.name,
        "config": row.config.id,
    }


def _attributes(source: object | None, names: str) -> Fields:
    return {name: source and getattr(source, name) for name in names.split()}


def _results(contents: Contents) -> Iterator[Fields]:
    for study in contents.studies:
        for panel in study.panels:
            best = {row.key for row in panel.best}
            for row in panel.rows:
                summary, comparison = row.summary, row.comparison
                remedy = comparison.remedy if comparison else None
                yield {
                    **_row_keys(study, panel, row),
                    "settings": as_json(row.config.settings),
                    "replicates": len(summary.scores) if summary else 0,
                    **_attributes(
                        summary, "mean min max sd seconds parameters per_million_parameters"
                    ),
                    **_attributes(comparison, "difference interval seed_interval p_value verdict"),
                    "remedy": remedy and remedy.text,
                    "more_replicates": remedy and remedy.more_replicates,
                    "paired_replicates": comparison and comparison.replicates,
                    **_attributes(comparison, "wrong_way wrong_way_one_fold"),
                    "noise": summary and summary.noise and asdict(summary.noise),
                    "guessing": panel.guessing,
                    "trials": asdict(row.trials),
                    "problem": row.problem,
                    "evidence": panel.evidence,
                    "goal": "maximize" if study.metric.higher_is_better else "minimize",
                    "stopped": row.stopped,
                    "retuned": row.retuned and as_json(row.retuned),
                    "more_replicates_range": remedy and remedy.more_replicates_range,
                    "among_best": row.key in best if best else None,
                }


def _estimate(study: Findings, one: Interaction | MainEffect) -> Fields:
    comparison = one.comparison
    return {
        "study": study.manifest.name,
        "metric": study.metric.name,
        **_attributes(one, "data across problem"),
        **_attributes(comparison, "replicates difference interval p_value verdict"),
        "remedy": comparison and comparison.remedy and comparison.remedy.text,
        "averaged_over": list(one.averaged_over),
    }


def _interactions(contents: Contents) -> Iterator[Fields]:
    for study in contents.studies:
        for one in study.interactions:
            yield _estimate(study, one) | {
                "factors": [side.factor for side in one.sides],
                "levels": [side.level for side in one.sides],
                "verdict": one.verdict,
            }


def _effects(contents: Contents) -> Iterator[Fields]:
    """A grid's main effects, and each `across` value against the first at the baseline."""
    for study in contents.studies:
        across = [
            MainEffect(panel.data, {}, row.factor, row.level, (), row.comparison, row.problem)
            for panel in (study.across.panels if study.across else ())
            for row in panel.rows[1:]
        ]
        for one in (*study.main_effects, *across):
            yield _estimate(study, one) | _attributes(one, "factor level")


def _factors(contents: Contents) -> Iterator[Fields]:
    """Each panel's ranking. Where there are several, one over them all comes first."""
    for study in contents.studies:
        rankings: list[tuple[Panel | None, Sequence[Importance]]] = []
        if len(study.panels) > 1:
            rankings.append((None, study.ranking))
        for panel, factors in rankings + [(panel, panel.factors) for panel in study.panels]:
            for rank, factor in enumerate(factors, start=1):
                place = {"study": study.manifest.name, **_attributes(panel, "data across")}
                yield place | {"metric": study.metric.name, "rank": rank} | asdict(factor)


def _trials(contents: Contents) -> Iterator[Fields]:
    """A row for each planned trial, under the first level that has it."""
    seen: set[str] = set()
    for study, record in zip(contents.studies, contents.records, strict=True):
        for panel in study.panels:
            folds = _fold_items(record.manifest.truths[panel.data])
            for row in (replace(one, config=own) for one in panel.rows for own in one.configs):
                for replicate, trials in enumerate(row.config.trials, start=1):
                    for fold, trial in enumerate(trials):
                        if trial not in seen:
                            seen.add(trial)
                            where = {"replicate": replicate, "fold": fold + 1, "trial": trial}
                            result = _trial(record, trial, folds[fold], study.metric.definition)
                            if study.metric.is_own:
                                result["examples"] = _item_count(record.outcomes.get(trial))
                            yield _row_keys(study, panel, row) | where | result


def _fold_items(truth: Truth) -> list[Items]:
    tested = (truth.folds == fold for fold in range(truth.fold_count))
    return [
        Items(Truth(truth.classes, truth.labels[rows], truth.folds[rows], truth.groups[rows]))
        for rows in tested
    ]


def _trial(record: StudyRecord, trial: str, fold: Items, metric: MetricDefinition) -> Fields:
    outcome, failure = record.outcomes.get(trial), record.failures.get(trial)
    return {
        "status": "finished" if outcome else "failed" if failure else "missing",
        "score": outcome and _score(outcome, fold, metric),
        "examples": fold.count,
        **_attributes(outcome, "seconds best_epoch parameters"),
        "cause": failure.cause if failure and not outcome else None,
    }


def _item_count(outcome: Outcome | None) -> int | None:
    return len(outcome.items.ids) if outcome and outcome.items else None


def _score(outcome: Outcome, fold: Items, metric: MetricDefinition) -> float | None:
    """One trial's score, or None where the metric has no value on its fold."""
    try:
        return float(metric.score(fold, [outcome]).mean())
    except NoScoreError:
        return None
