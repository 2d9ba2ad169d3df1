"""From a study's stored predictions to its findings."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from knobwise.analysis.findings import Comparison, Findings, Interval, Metric, Panel, Row, Summary
from knobwise.analysis.statistics.caveats import count_trials, group_failures, write_warnings
from knobwise.analysis.statistics.importance import Evidence, rank_on_panel, rank_overall
from knobwise.analysis.statistics.intervals import ALPHA
from knobwise.analysis.statistics.layout import Layout
from knobwise.analysis.statistics.metrics import SCORERS
from knobwise.analysis.statistics.replicates import Bench, Pairing, Replicates
from knobwise.analysis.statistics.verdicts import holm, remedy, verdict
from knobwise.errors import InputError, suggest
from knobwise.records import BASELINE, Level, StudyRecord


def analyse(record: StudyRecord, metric: str | None = None) -> Findings:
    """Everything that a report says about a study, finished or not.

    `metric` is one of `records.METRICS`, and the study's own by default.
    """
    manifest = record.manifest
    measure = metric_named(metric or manifest.metric, manifest.margin)
    plans = _group_into_panels(manifest.levels)
    data_sets = {
        data: _DataSet(record, [plan for plan in plans if plan[0].data == data], measure)
        for data in dict.fromkeys(plan[0].data for plan in plans)
    }
    panels = tuple(data_sets[plan[0].data].panel(plan) for plan in plans)
    evidence = [data_sets[plan[0].data].evidence(plan) for plan in plans]
    trials = count_trials(manifest.configs.values(), record)
    return Findings(
        manifest=manifest,
        metric=measure,
        trials=trials,
        failures=group_failures(panels, record),
        warnings=write_warnings(panels, trials, measure),
        panels=panels,
        factors=panels[0].factors if len(panels) == 1 else rank_overall(evidence, measure),
    )


def metric_named(name: str, margin: float) -> Metric:
    if name not in SCORERS:
        raise InputError(f"There is no metric called {name!r}. {suggest(name, SCORERS)}")
    scorer = SCORERS[name]
    return Metric(name, scorer.label, scorer.unit, scorer.unit == "points", margin * scorer.point)


def _group_into_panels(levels: Sequence[Level]) -> list[list[Level]]:
    """Each panel's levels, with its baseline first."""
    panels = defaultdict(list)
    for level in levels:
        panels[level.data, frozenset(level.across.items())].append(level)
    return [sorted(panel, key=lambda level: level.factor != BASELINE) for panel in panels.values()]


class _DataSet:
    """The results on one data set, whose comparisons are one family for Holm's correction."""

    def __init__(self, record: StudyRecord, plans: list[list[Level]], metric: Metric) -> None:
        self._record = record
        self._metric = metric
        self._truth = record.manifest.truths[plans[0][0].data]
        self._bench = Bench(Layout(self._truth), SCORERS[metric.name], metric)
        self._summaries: dict[str, Summary | str] = {}
        self._pairings: dict[tuple[str, str], Pairing | str] = {}
        """By (baseline's config, level's config). A string says why there is no result."""
        for baseline, *levels in plans:
            self._compare(baseline.config, [level.config for level in levels])

        # A level that is not ready counts too, so that no verdict weakens when it finishes.
        p_values = [
            pairing.estimate.p_value()
            if isinstance(pairing, Pairing) and pairing.estimate.measurable
            else 1.0
            for pairing in self._pairings.values()
        ]
        adjusted = holm(np.array(p_values)).tolist()
        self._p_values = dict(zip(self._pairings, adjusted, strict=True))
        self._next_alpha = ALPHA / max(sum(p_value >= ALPHA for p_value in adjusted), 1)

    def _compare(self, baseline: str, configs: list[str]) -> None:
        """Score one config at a time, so that memory does not grow with the study."""
        reference = self._score(baseline)
        for config in configs:
            if config == baseline or (baseline, config) in self._pairings:
                continue
            level = self._score(config)
            if isinstance(level, str):
                self._pairings[baseline, config] = level
            elif isinstance(reference, str):
                self._pairings[baseline, config] = f"the baseline has {reference}"
            else:
                self._pairings[baseline, config] = self._bench.pair(level, reference)

    def _score(self, config: str) -> Replicates | str:
        scored = self._bench.score(self._record.manifest.configs[config], self._record.outcomes)
        if config not in self._summaries:
            summary = scored if isinstance(scored, str) else self._bench.summarise(scored)
            self._summaries[config] = summary
        return scored

    def panel(self, plan: list[Level]) -> Panel:
        baseline = plan[0]
        across = ", ".join(f"{key}={value}" for key, value in baseline.across.items())
        return Panel(
            title=f"{baseline.data} ({across})" if across else baseline.data,
            data=baseline.data,
            across=baseline.across,
            classes=self._truth.classes,
            examples=self._bench.layout.examples,
            folds=self._truth.fold_count,
            guessing=self._bench.guessing,
            rows=tuple(self._row(level, baseline.config) for level in plan),
            factors=rank_on_panel(self.evidence(plan), len(self._pairings), self._metric),
        )

    def evidence(self, plan: list[Level]) -> dict[str, dict[str, Evidence]]:
        """By factor and level, leaving out the levels that are the baseline."""
        baseline, *levels = plan
        factors: dict[str, dict[str, Evidence]] = {level.factor: {} for level in levels}
        for level in levels:
            if (pair := (baseline.config, level.config)) in self._pairings:
                pairing = self._pairings[pair]
                found = pairing.estimate if isinstance(pairing, Pairing) else None
                factors[level.factor][level.name] = Evidence(
                    level.data, found, self._p_values[pair]
                )
        return factors

    def _row(self, level: Level, baseline: str) -> Row:
        config = self._record.manifest.configs[level.config]
        summary = self._summaries[level.config]
        pairing = self._pairings.get((baseline, level.config))
        comparison = None
        if isinstance(pairing, Pairing):
            comparison = self._comparison(pairing, self._p_values[baseline, level.config])
        elif pairing is None and level.factor != BASELINE and isinstance(summary, Summary):
            comparison = _comparison_with_itself(len(summary.scores))
        return Row(
            factor=level.factor,
            level=level.name,
            config=config,
            is_baseline=level.config == baseline,
            trials=count_trials([config], self._record),
            summary=summary if isinstance(summary, Summary) else None,
            comparison=comparison,
            problem=next((each for each in (summary, pairing) if isinstance(each, str)), None),
        )

    def _comparison(self, pairing: Pairing, p_value: float) -> Comparison:
        found = pairing.estimate
        decision = verdict(found, p_value, self._metric) if found.measurable else None
        is_open = decision in (None, "undecided")
        return Comparison(
            replicates=found.squares.count,
            difference=found.difference,
            interval=found.interval() if decision else None,
            seed_interval=found.seed_interval() if decision else None,
            p_value=p_value if decision else None,
            verdict=decision,
            remedy=remedy(found, self._metric.margin, self._next_alpha) if is_open else None,
            wrong_way=pairing.wrong_way,
            wrong_way_one_fold=pairing.wrong_way_one_fold,
        )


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
