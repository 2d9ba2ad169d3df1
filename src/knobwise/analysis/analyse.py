"""The analysis of a study: its findings, computed from its stored results."""

from collections.abc import Mapping

from knobwise.analysis.auto import Allotment, Decisions, replay, within_budget
from knobwise.analysis.contrasts import across_plan
from knobwise.analysis.edges import edge_warnings
from knobwise.analysis.findings import Findings, Importance, Metric, Panel
from knobwise.analysis.history import history_warnings
from knobwise.analysis.interactions import find_interactions, find_main_effects
from knobwise.analysis.metrics.definition import MetricDefinition
from knobwise.analysis.metrics.own import OwnMetric
from knobwise.analysis.own_metric import own_metric
from knobwise.analysis.panels import level_results, make_panel
from knobwise.analysis.regression_metric import regression_metric
from knobwise.analysis.results import Results
from knobwise.analysis.screening import panels_of, screened_pairs
from knobwise.analysis.statistics.caveats import (
    count_trials,
    group_failures,
    prediction_checks,
    write_warnings,
)
from knobwise.analysis.statistics.importance import rank_overall
from knobwise.analysis.statistics.own_caveats import own_checks
from knobwise.errors import InputError
from knobwise.records import Goal, Level, StudyRecord
from knobwise.registry import METRICS
from knobwise.search_spaces.metrics import metric_problem


def analyse(record: StudyRecord, metric: str | None = None, goal: Goal | None = None) -> Findings:
    """The findings of a study, finished or not: everything that its report says.

    `metric` is one of `registry.METRICS`, or one that a job's trials gave, and the study's own by
    default. `goal` is the direction of a job's metric.
    """
    record = allotted(record)
    manifest, measure = record.manifest, metric_of(record, metric, goal)
    plans = panels_of(manifest.levels)
    results = {data: Results(record, data, measure) for data in manifest.data_sets}
    panels, factors = _ranked(plans, results, measure)
    trials = count_trials(manifest.configs.values(), record)
    across = None
    if len(plans) > len(results):
        keys = _ranked([across_plan(manifest, data) for data in results], results, measure)
        across = Findings(manifest, measure, trials, (), (), *keys)
    checks = own_checks(panels, measure) if measure.is_own else prediction_checks(measure)
    warnings = (
        *write_warnings(panels, trials, checks),
        *dict.fromkeys(filter(None, map(_unpaired_items, results.values()))),
        *edge_warnings(panels, results),
        *edge_warnings(across.panels if across and not manifest.retuned else (), results),
        *history_warnings(record, panels, results),
    )
    return Findings(
        manifest=manifest,
        metric=measure,
        trials=trials,
        failures=group_failures(panels, record),
        warnings=warnings,
        panels=panels,
        factors=factors,
        across=across,
        interactions=tuple(x for each in results.values() for x in find_interactions(each)),
        main_effects=tuple(x for each in results.values() for x in find_main_effects(each)),
        screened=tuple(pair for data in results for pair in screened_pairs(manifest, data)),
    )


def allotted(record: StudyRecord) -> StudyRecord:
    """The record with just the replicates that `auto` and a budget gave each config."""
    manifest = record.manifest
    if record.stopped is not None or not (manifest.looks or manifest.out_of_time):
        return record
    allotment = replay(record, decisions, Allotment.first(manifest))
    if manifest.out_of_time:
        allotment = within_budget(record, decisions, allotment)
    return allotment.applied_to(record)


def decisions(record: StudyRecord) -> Decisions:
    """What `auto` makes of all these results. It goes by the study's own metric."""
    metric = metric_of(record)
    each = (Results(record, data, metric, verdicts_only=True) for data in record.manifest.data_sets)
    return {weights: why for results in each for weights, why in results.decisions().items()}


def metric_named(name: str, margin: float) -> Metric:
    if problem := metric_problem(name, is_regression=False):
        raise InputError(problem)
    found: MetricDefinition = METRICS[name]()
    return Metric(name, found.label, found.unit, found.higher_is_better, margin * found.point)


def metric_of(record: StudyRecord, name: str | None = None, goal: Goal | None = None) -> Metric:
    manifest = record.manifest
    if manifest.goal:
        metric = own_metric(record, name, goal)
    elif manifest.is_regression:
        metric = regression_metric(record, name)
    else:
        assert manifest.margin is not None
        metric = metric_named(name or manifest.metric, manifest.margin)
    if goal and (goal == "maximize") != metric.higher_is_better:
        raise InputError(f"There is no reason to {goal} {metric.label}. Leave out --goal.")
    return metric


def _ranked(
    plans: list[list[Level]], results: Mapping[str, Results], metric: Metric
) -> tuple[tuple[Panel, ...], tuple[Importance, ...]]:
    """The panels, and the factors over them all."""
    panels = tuple(make_panel(plan, results[plan[0].data]) for plan in plans)
    if len(panels) == 1:
        return panels, panels[0].factors
    levels = [level_results(plan, results[plan[0].data]) for plan in plans]
    return panels, rank_overall(levels, metric)


def _unpaired_items(results: Results) -> str | None:
    if isinstance(own := results.definition, OwnMetric) and (why := own.unpaired_items):
        return f"The items cannot be compared one by one: {why}. Each run's mean is used."
    return None
