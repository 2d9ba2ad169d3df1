"""The analysis of a study: its findings, computed from its stored results."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from knobwise.analysis.findings import (
    Comparison,
    Findings,
    Interval,
    Metric,
    Panel,
    Remedy,
    Row,
    Summary,
)
from knobwise.analysis.metrics.definition import MetricDefinition, NoScoreError
from knobwise.analysis.metrics.own import OwnMetric
from knobwise.analysis.own_metric import fits_of, own_metric
from knobwise.analysis.regression_metric import regression_metric
from knobwise.analysis.statistics.caveats import (
    count_trials,
    group_failures,
    prediction_checks,
    write_warnings,
)
from knobwise.analysis.statistics.comparisons import PairedDifference, Terms, compare
from knobwise.analysis.statistics.importance import LevelResult, rank_on_panel, rank_overall
from knobwise.analysis.statistics.intervals import ALPHA, ROUNDING, Estimate
from knobwise.analysis.statistics.items import Items
from knobwise.analysis.statistics.own_caveats import own_checks
from knobwise.analysis.statistics.own_comparisons import compare_own, own_remedy
from knobwise.analysis.statistics.replicates import Replicates, score_replicates
from knobwise.analysis.statistics.summaries import summarise
from knobwise.analysis.statistics.verdicts import holm, remedy, verdict, withheld
from knobwise.errors import InputError
from knobwise.records import Goal, Level, StudyRecord
from knobwise.registry import METRICS
from knobwise.search_spaces.metrics import metric_problem

Weights = tuple[tuple[str, float], ...]
"""A comparison with each config once, so that equal comparisons are equal keys."""


def analyse(record: StudyRecord, metric: str | None = None, goal: Goal | None = None) -> Findings:
    """The findings of a study, finished or not: everything that its report says.

    `metric` is one of `registry.METRICS`, or one that a job's trials gave, and the study's own by
    default. `goal` is the direction of a job's metric.
    """
    manifest = record.manifest
    if manifest.goal:
        measure = own_metric(record, metric, goal)
    elif manifest.is_regression:
        measure = regression_metric(record, metric)
    else:
        assert manifest.margin is not None
        measure = metric_named(metric or manifest.metric, manifest.margin)
    if goal and (goal == "maximize") != measure.higher_is_better:
        raise InputError(f"There is no reason to {goal} {measure.label}. Leave out --goal.")
    kind = _OwnDataSet if measure.is_own else _DataSet
    plans = _group_into_panels(manifest.levels)
    data_sets = {
        data: kind(record, [plan for plan in plans if plan[0].data == data], measure)
        for data in dict.fromkeys(plan[0].data for plan in plans)
    }
    panels = tuple(data_sets[plan[0].data].panel(plan) for plan in plans)
    results = [data_sets[plan[0].data].level_results(plan) for plan in plans]
    trials = count_trials(manifest.configs.values(), record)
    checks = own_checks(panels, measure) if measure.is_own else prediction_checks(measure)
    notes = dict.fromkeys(note for each in data_sets.values() for note in each.warnings())
    return Findings(
        manifest=manifest,
        metric=measure,
        trials=trials,
        failures=group_failures(panels, record),
        warnings=(*write_warnings(panels, trials, checks), *notes),
        panels=panels,
        factors=panels[0].factors if len(panels) == 1 else rank_overall(results, measure),
    )


def metric_named(name: str, margin: float) -> Metric:
    if problem := metric_problem(name, is_regression=False):
        raise InputError(problem)
    found: MetricDefinition = METRICS[name]()
    return Metric(name, found.label, found.unit, found.higher_is_better, margin * found.point)


def _group_into_panels(levels: Sequence[Level]) -> list[list[Level]]:
    """Each panel's levels, with its baseline first."""
    panels = defaultdict(list)
    for level in levels:
        panels[level.data, frozenset(level.across.items())].append(level)
    return [sorted(panel, key=lambda level: bool(level.factors)) for panel in panels.values()]


def _weights(level: Level) -> Weights:
    """The level's comparison. It is empty for a baseline, and where the configs cancel out."""
    totals: dict[str, float] = defaultdict(float)
    for config, weight in level.comparison:
        totals[config] += weight
    return tuple(sorted(term for term in totals.items() if abs(term[1]) > ROUNDING))


class _DataSet:
    """The results on one data set, whose comparisons are one family for Holm's correction."""

    def __init__(self, record: StudyRecord, plans: list[list[Level]], metric: Metric) -> None:
        self._record = record
        self._metric = metric
        self._truth = record.manifest.truths[plans[0][0].data]
        self._items, self._definition = self._scoring(plans[0][0].data)
        self._summaries: dict[str, Summary] = {}
        self._differences: dict[Weights, PairedDifference] = {}
        self._problems: dict[str | Weights, str] = {}
        """Why a config has no summary, or a comparison no difference."""
        for plan in plans:
            self._compare(plan)

        # A level that is not ready counts too, so that no verdict weakens when it finishes.
        family = {weights: 1.0 for plan in plans for weights in map(_weights, plan) if weights}
        for weights, paired in self._differences.items():
            if paired.estimate.measurable:
                family[weights] = paired.estimate.p_value()
        adjusted = holm(np.array(list(family.values()))).tolist()
        self._p_values = dict(zip(family, adjusted, strict=True))
        self._next_alpha = ALPHA / max(sum(p_value >= ALPHA for p_value in adjusted), 1)

    def _scoring(self, data: str) -> tuple[Items, MetricDefinition]:
        return Items(self._truth), self._metric.definition

    def _difference(self, terms: Terms) -> PairedDifference:
        return compare(terms, self._items, self._definition)

    def _remedy(self, found: Estimate) -> Remedy:
        return remedy(found, self._metric.margin, self._next_alpha)

    def warnings(self) -> list[str]:
        """Those that are about no config in particular."""
        return []

    def _compare(self, plan: list[Level]) -> None:
        """Keep only the baseline's and one level's values, so that memory does not grow."""
        baseline = plan[0].config
        scored: dict[str, Replicates | None] = {}
        for level in plan:
            weights = _weights(level)
            needed = dict.fromkeys([baseline, level.config, *dict(weights)])
            scored = {each: scored.get(each) or self._score(each) for each in needed}
            if not weights or weights in self._differences:
                continue
            terms = []
            for config, weight in weights:
                if replicates := scored[config]:
                    terms.append((replicates, weight))
                else:
                    name = "the baseline" if config == baseline else "another of its configs"
                    self._problems[weights] = f"{name} has {self._problems[config]}"
            if len(terms) == len(weights):
                try:
                    self._differences[weights] = self._difference(terms)
                except NoScoreError as error:
                    self._problems[weights] = str(error)

    def _score(self, config: str) -> Replicates | None:
        """Score a config, and note its summary or why it has none."""
        planned, outcomes = self._record.manifest.configs[config], self._record.outcomes
        try:
            replicates = score_replicates(planned, outcomes, self._items, self._definition)
        except NoScoreError as error:
            self._problems[config] = str(error)
            return None
        if config not in self._summaries:
            self._summaries[config] = summarise(replicates, self._items, self._metric)
        return replicates

    def panel(self, plan: list[Level]) -> Panel:
        baseline = plan[0]
        across = ", ".join(f"{key}={value}" for key, value in baseline.across.items())
        return Panel(
            title=f"{baseline.data} ({across})" if across else baseline.data,
            data=baseline.data,
            across=baseline.across,
            classes=self._truth.classes,
            examples=self._items.count,
            folds=self._truth.fold_count,
            guessing=None
            if self._metric.is_own
            else float(self._definition.guess(self._items).mean()),
            rows=tuple(self._row(level, baseline.config) for level in plan),
            factors=rank_on_panel(self.level_results(plan), len(self._p_values), self._metric),
        )

    def level_results(self, plan: list[Level]) -> dict[str, dict[str, LevelResult]]:
        """By factor and level, for the levels that change one factor from the baseline."""
        levels = [level for level in plan if len(level.factors) == 1]
        factors: dict[str, dict[str, LevelResult]] = {level.factor: {} for level in levels}
        for level in levels:
            if weights := _weights(level):
                paired = self._differences.get(weights)
                factors[level.factor][level.name] = LevelResult(
                    level.data, paired.estimate if paired else None, self._p_values[weights]
                )
        return factors

    def _row(self, level: Level, baseline: str) -> Row:
        config = self._record.manifest.configs[level.config]
        summary, weights = self._summaries.get(level.config), _weights(level)
        comparison = None
        if paired := self._differences.get(weights):
            comparison = self._comparison(paired, self._p_values[weights])
        elif level.comparison and not weights and summary:
            comparison = _comparison_with_itself(len(summary.scores))
        return Row(
            factor=level.factor,
            level=level.name,
            config=config,
            is_baseline=level.config == baseline,
            trials=count_trials([config], self._record),
            summary=summary,
            comparison=comparison,
            problem=self._problems.get(level.config) or self._problems.get(weights),
        )

    def _comparison(self, paired: PairedDifference, p_value: float) -> Comparison:
        found = paired.estimate
        decision = verdict(found, p_value, self._metric) if found.measurable else None
        is_open = decision in (None, "undecided")
        return Comparison(
            replicates=found.squares.count,
            difference=found.difference,
            interval=found.interval() if decision else None,
            seed_interval=found.seed_interval() if decision else None,
            p_value=p_value if decision else None,
            verdict=decision,
            remedy=self._remedy(found) if is_open else None,
            wrong_way=paired.wrong_way,
            wrong_way_one_fold=paired.wrong_way_one_fold,
            withheld=decision == "undecided" and withheld(found, self._metric.margin),
        )


class _OwnDataSet(_DataSet):
    """The results of a job that gives its own scores."""

    def _scoring(self, data: str) -> tuple[Items, MetricDefinition]:
        fits = fits_of(self._record, data)
        self._own = OwnMetric(self._metric.name, self._truth.fold_count, fits)
        return self._own.items, self._own

    def _difference(self, terms: Terms) -> PairedDifference:
        return compare_own(terms, self._own)

    def _remedy(self, found: Estimate) -> Remedy:
        return own_remedy(found, self._metric.margin, self._next_alpha)

    def warnings(self) -> list[str]:
        if not (why := self._own.unpaired_items):
            return []
        return [f"The items cannot be compared one by one: {why}. Each run's mean is used."]

    def panel(self, plan: list[Level]) -> Panel:
        evidence = self._own.evidence
        examples = self._items.count if evidence == "items" else 0
        return replace(super().panel(plan), evidence=evidence, examples=examples)


def _comparison_with_itself(replicates: int) -> Comparison:
    zero = Interval(0.0, 0.0)
    return Comparison(
        replicates=replicates,
        difference=0.0,
        interval=zero,
        seed_interval=zero,
        p_value=1.0,
        verdict="same",
        remedy=None,
        wrong_way=None,
        wrong_way_one_fold=None,
    )
