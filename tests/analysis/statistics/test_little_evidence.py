"""Intervals and verdicts where there are few replicates, folds or groups."""

import numpy as np
import pytest

from knobwise.analysis.analyse import analyse, metric_named
from knobwise.analysis.selection.confirmation import HeldBack
from tests.analysis.simulate import simulate
from tests.analysis.statistics.records import CLASS_METRICS, record_of, row_of, truth_of, wrong_on


def test_one_replicate_of_two_folds_spans_no_more_than_is_possible():
    truth = truth_of(np.arange(100) // 50, folds=2)
    record = record_of(
        truth, baseline=wrong_on(truth, range(0, 60, 2)), level=wrong_on(truth, range(1, 60, 2))
    )
    findings = analyse(record)
    found = row_of(findings, "level").comparison
    assert found.interval == found.seed_interval == (-100, 100)
    assert findings.factors[0].best.interval == (-100, 100)
    held_back = HeldBack(truth, range(2), metric_named("accuracy", 1.0))
    configs = [held_back.replicates(x, record.outcomes) for x in record.manifest.configs.values()]
    assert held_back.compare(*configs).interval == (-100, 100)
    assert held_back.score(configs[0]) == (70, (0, 100))


@pytest.mark.parametrize("metric", CLASS_METRICS)
@pytest.mark.parametrize(("replicates", "folds"), [(1, 2), (2, 1)])
def test_no_interval_of_many_levels_passes_the_metrics_bounds(metric, replicates, folds):
    factors = {"knob": dict.fromkeys(map(str, range(20)), 0.0)}
    shape = {"replicates": replicates, "folds": folds, "examples": 40}
    findings = analyse(simulate(factors, data=["a", "b"], noise=5, epochs=0, **shape), metric)
    intervals = []
    for panel in findings.panels:
        for row in panel.rows[1:]:
            intervals += [row.comparison.interval, row.comparison.seed_interval]
    for ranking in (findings, *findings.panels):
        intervals += [ranking.factors[0].best.interval, ranking.factors[0].worst.interval]
    assert np.abs(intervals).max() == pytest.approx(15.942 if metric == "log-loss" else 100, 1e-4)


def lucky(replicates, gain, folds=1):
    """Configs that disagree on a fifth of 10,000 examples, by `gain` points in every replicate."""
    truth = truth_of(np.arange(10_000) % 2, np.arange(10_000) * folds // 10_000)
    rng, size = np.random.default_rng(0), 10_000 // folds

    def wrong(share):
        count = round(share * size / 100)
        return [
            np.concatenate([fold * size + rng.permutation(size)[:count] for fold in range(folds)])
            for _ in range(replicates)
        ]

    baseline, level = (wrong_on(truth, *wrong(share)) for share in (12, 12 - gain))
    return analyse(record_of(truth, baseline=baseline, level=level))


@pytest.mark.parametrize(("replicates", "folds"), [(2, 1), (3, 1), (2, 2)])
@pytest.mark.parametrize("gain", [0.2, 1.0])
def test_replicates_that_agree_by_luck_give_no_verdict(replicates, folds, gain):
    findings = lucky(replicates, gain, folds)
    found = row_of(findings, "level").comparison
    assert found.interval.low > 0 or found.interval.high < 1
    assert (found.verdict, found.withheld) == ("undecided", True)
    assert 1 <= found.remedy.more_replicates <= 2
    assert findings.factors[0].advice == "undecided"
    assert any("narrow by luck" in warning for warning in findings.warnings)


@pytest.mark.parametrize(
    ("replicates", "gain", "verdict"), [(2, 10, "better"), (5, 0, "same"), (5, 1, "better")]
)
def test_a_large_gain_or_more_replicates_still_decide(replicates, gain, verdict):
    assert row_of(lucky(replicates, gain), "level").comparison.verdict == verdict


def test_an_equal_lead_in_two_runs_that_are_far_apart_proves_nothing():
    truth = truth_of(np.arange(5000) % 2, folds=1)
    baseline = wrong_on(truth, range(600), range(900))
    level = wrong_on(truth, range(150, 600), range(150, 900))
    found = row_of(analyse(record_of(truth, baseline=baseline, level=level)), "level").comparison
    assert (found.difference, found.verdict) == (3, "undecided")


@pytest.mark.parametrize(("groups", "verdict"), [(2, "undecided"), (3, "undecided"), (10, "same")])
def test_a_few_groups_that_agree_by_luck_are_not_same(groups, verdict):
    truth = truth_of(np.arange(3000) % 2, folds=1, groups=np.arange(3000) % groups)
    baseline, level = wrong_on(truth, range(303)), wrong_on(truth, range(303, 603))
    record = record_of(truth, deterministic=("baseline", "level"), baseline=baseline, level=level)
    assert row_of(analyse(record), "level").comparison.verdict == verdict
