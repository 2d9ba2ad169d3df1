"""What `analyse` concludes about a level."""

from dataclasses import replace

import numpy as np
import pytest

from knobwise.analysis.analyse import analyse
from knobwise.errors import InputError
from knobwise.records import Level
from tests.analysis.simulate import lose, simulate
from tests.analysis.statistics.records import CLASS_METRICS, record_of, row_of, truth_of, wrong_on


def balanced(examples, **options):
    return truth_of(np.arange(examples) // (examples // 2), **options)


def comparison_of(truth, **outputs):
    return row_of(analyse(record_of(truth, **outputs)), "level").comparison


@pytest.fixture(scope="module")
def study():
    levels = {"good": 4.0, "bad": -4.0, "equal": 0.0, "default": None}
    return simulate({"knob": levels}, examples=20_000, replicates=5, folds=10, noise=0.5)


@pytest.mark.parametrize("metric", CLASS_METRICS)
def test_verdicts_mean_the_same_under_every_metric(study, metric):
    findings = analyse(study, metric)
    baseline, *rows = findings.panels[0].rows
    assert baseline.comparison is None
    assert [row.comparison.verdict for row in rows] == ["better", "worse", "same", "same"]
    assert (rows[0].comparison.difference > 0) == findings.metric.higher_is_better
    for row in rows:
        found = row.comparison
        assert found.difference == pytest.approx(row.summary.mean - baseline.summary.mean)
        assert found.interval.low <= found.seed_interval.low <= found.difference
        assert found.difference <= found.seed_interval.high <= found.interval.high
    (knob,) = findings.factors
    assert (knob.best.level, knob.worst.level, knob.advice) == ("good", "bad", "tune")
    assert knob.worst.gain < 0 < knob.best.gain


def test_the_margin_is_the_studys_and_a_point_of_log_loss_is_a_hundredth(study):
    strict = replace(study, manifest=replace(study.manifest, margin=0.05, metric="log-loss"))
    findings = analyse(strict)
    assert (findings.metric.unit, findings.metric.margin) == ("nats", pytest.approx(0.0005))
    assert row_of(findings, "equal").comparison.verdict == "undecided"


def test_an_unknown_metric_is_refused(study):
    with pytest.raises(InputError, match="Did you mean 'macro-f1'"):
        analyse(study, "macro_f1")


def test_shared_configs_count_once_in_the_correction():
    record = simulate({"knob": {"a": -3.0, "b": 0.0}})
    manifest = record.manifest
    baseline, first, _ = manifest.levels
    aliases = [
        Level.against(baseline.config, first.data, {}, "other", x.name, x.config)
        for x in (baseline, first)
    ]
    shared = replace(record, manifest=replace(manifest, levels=manifest.levels + aliases))
    alone = replace(record, manifest=replace(manifest, levels=[baseline, first]))

    findings = analyse(shared)
    expected = row_of(analyse(record), "a").comparison
    assert row_of(findings, "a", "knob").comparison == expected
    assert row_of(findings, "a", "other").comparison == expected
    assert expected.p_value == pytest.approx(2 * row_of(analyse(alone), "a").comparison.p_value)
    itself = row_of(findings, "baseline", "other")
    assert itself.is_baseline
    assert (itself.comparison.interval, itself.comparison.verdict) == ((0, 0), "same")
    assert findings.trials.planned == 45


@pytest.mark.parametrize("metric", CLASS_METRICS)
def test_identical_probabilities_are_the_same_model_even_on_tiny_data(metric):
    outputs = np.random.default_rng(0).dirichlet([1, 1], (3, 40))
    findings = analyse(record_of(balanced(40), baseline=outputs, level=outputs), metric)
    found = row_of(findings, "level").comparison
    assert (found.difference, found.interval, found.verdict) == (0, (0, 0), "same")
    assert (found.p_value, found.wrong_way) == (1, None)


@pytest.mark.parametrize(("examples", "verdict"), [(40, "undecided"), (400, "same")])
def test_identical_labels_follow_the_rule_of_three(examples, verdict):
    truth = balanced(examples)
    outputs = wrong_on(truth, [1, 2], [2, 3])
    found = comparison_of(truth, baseline=outputs, level=outputs)
    assert (found.difference, found.seed_interval, found.verdict) == (0, (0, 0), verdict)
    assert found.interval.high == pytest.approx(300 / examples, rel=0.01)


def test_agreeing_on_a_few_texts_repeated_many_times_is_not_same():
    truth = balanced(4000, groups=np.arange(4000) // 100)
    outputs = wrong_on(truth, [], [])
    found = comparison_of(truth, baseline=outputs, level=outputs)
    assert (found.verdict, found.remedy.text) == ("undecided", "only more data")


@pytest.mark.parametrize("examples", [6, 10, 100])
def test_five_disagreements_are_not_enough_however_many_replicates_repeat_them(examples):
    truth = balanced(examples, folds=2)
    baseline, level = wrong_on(truth, *[range(5)] * 10), wrong_on(truth, *[[]] * 10)
    found = comparison_of(truth, baseline=baseline, level=level)
    assert (found.verdict, found.remedy.more_replicates) == ("undecided", None)


@pytest.mark.parametrize("folds", [5, np.arange(1000) % 2 - 1], ids=["folds", "fixed split"])
def test_deterministic_models_get_a_verdict_from_one_run(folds):
    truth = balanced(1000, folds=folds)
    record = record_of(
        truth,
        deterministic=("baseline", "level"),
        baseline=wrong_on(truth, range(100)),
        level=wrong_on(truth, range(90, 120)),
    )
    findings = analyse(record)
    row = row_of(findings, "level")
    assert (row.summary.scores, row.summary.sd, row.summary.noise.seeds) == ((97,), 0, 0)
    assert (row.comparison.replicates, row.comparison.verdict) == (1, "better")
    assert (row.comparison.seed_interval, row.comparison.wrong_way) == ((7, 7), 0)
    assert findings.trials.planned == 2 * truth.fold_count
    assert findings.warnings == ()


def test_a_deterministic_baseline_meets_every_replicate_of_a_seeded_level():
    truth = balanced(1000)
    level, once = wrong_on(truth, range(40), range(20, 70), range(9)), wrong_on(truth, range(100))
    declared = comparison_of(truth, deterministic=["baseline"], baseline=once, level=level)
    assert declared == comparison_of(truth, baseline=np.tile(once, (3, 1)), level=level)
    assert declared.replicates == 3


def test_one_replicate_of_a_fixed_split_gets_no_verdict():
    findings = analyse(simulate({"knob": {"bad": -12.0}}, replicates=1, folds=1))
    found = row_of(findings, "bad").comparison
    assert found.difference < -6
    assert (found.verdict, found.interval, found.seed_interval, found.p_value) == (None,) * 4
    assert found.remedy.more_replicates == 1
    assert (findings.panels[0].examples, findings.panels[0].folds) == (1000, 1)
    assert (findings.factors[0].advice, findings.factors[0].best.interval) == ("undecided", None)
    assert ["one replicate of one fixed split" in text for text in findings.warnings] == [True]


def test_one_replicate_of_several_folds_gets_a_verdict_and_a_warning():
    findings = analyse(simulate({"knob": {"bad": -12.0}}, replicates=1))
    row = row_of(findings, "bad")
    assert (row.comparison.verdict, row.comparison.wrong_way) == ("worse", None)
    assert (row.summary.sd, row.summary.noise.seeds) == (None, None)
    assert ["With one replicate" in text for text in findings.warnings] == [True]


def test_a_test_split_of_one_group_gets_no_verdict():
    truth = balanced(200, folds=np.arange(200) % 2 - 1, groups=np.arange(200) % 2)
    record = record_of(
        truth, baseline=wrong_on(truth, range(50), []), level=wrong_on(truth, [], [])
    )
    findings = analyse(record)
    assert row_of(findings, "level").comparison.verdict is None
    assert "all of one group" in findings.warnings[0]


def test_the_replicates_asked_for_are_about_as_many_as_it_takes():
    truth = balanced(2000, folds=10)
    rng = np.random.default_rng(0)
    baseline, level = (truth.labels ^ (rng.random((40, 2000)) < 0.2) for _ in range(2))

    def after(count):
        return comparison_of(truth, baseline=baseline[:count], level=level[:count])

    first = after(4)
    assert first.verdict == "undecided"
    total = 4 + first.remedy.more_replicates
    reach = abs(first.difference) + after(total).interval.high - after(total).difference
    assert reach == pytest.approx(1, abs=0.15)


def test_very_uneven_folds_count_each_example_once():
    truth = balanced(1000, folds=(np.arange(1000) >= 10).astype(int))
    record = record_of(
        truth, baseline=wrong_on(truth, [], []), level=wrong_on(truth, range(10), [])
    )
    row = row_of(analyse(record), "level")
    assert row.summary.scores == (99, 100)
    assert row.comparison.difference == -0.5
    assert (row.comparison.wrong_way, row.comparison.wrong_way_one_fold) == (0.25, 0.375)


def with_comparison(record, *weights):
    """The record with one more row, `x, y`, that reports this weighted sum."""
    row = Level("data", {}, {"a": "x", "b": "y"}, weights[0][0], list(weights))
    return replace(record, manifest=replace(record.manifest, levels=[*record.manifest.levels, row]))


INTERACTION = ("both", 1.0), ("a", -1.0), ("b", -1.0), ("baseline", 1.0)


@pytest.mark.parametrize(("mended", "verdict"), [(0, "same"), (100, "better")])
def test_an_interaction_is_a_difference_of_differences(mended, verdict):
    truth = balanced(1000)
    record = record_of(
        truth,
        baseline=wrong_on(truth, *[range(400)] * 3),
        a=wrong_on(truth, *[range(100, 400)] * 3),
        b=wrong_on(truth, *[range(350)] * 3),
        both=wrong_on(truth, *[range(100 + mended, 350)] * 3),
    )
    findings = analyse(with_comparison(record, *INTERACTION))
    found = row_of(findings, "x, y").comparison
    assert (found.difference, found.verdict) == (mended / 10, verdict)
    assert [each.factor for each in findings.factors] == ["knob"]


def test_one_estimator_serves_two_configs_and_four():
    truth = balanced(1000)
    rng = np.random.default_rng(0)
    baseline, a, both = (truth.labels ^ (rng.random((3, 1000)) < 0.2) for _ in range(3))
    record = record_of(truth, baseline=baseline, a=a, b=baseline, both=both)
    four = analyse(with_comparison(record, *INTERACTION))
    two = analyse(with_comparison(record, ("both", 1.0), ("a", -1.0)))
    found, expected = (row_of(each, "x, y").comparison for each in (four, two))
    assert found.difference == pytest.approx(
        100 * ((a ^ truth.labels) - (both ^ truth.labels)).mean()
    )
    assert found.interval == pytest.approx(expected.interval)
    assert found.seed_interval == pytest.approx(expected.seed_interval)


def test_a_comparison_waits_for_all_its_configs():
    truth = balanced(100)
    outputs = dict.fromkeys(["baseline", "a", "b", "both"], wrong_on(truth, [1], [2]))
    record = with_comparison(record_of(truth, **outputs), *INTERACTION)
    row = row_of(analyse(lose(record, "knob", "b")), "x, y")
    assert (row.comparison, row.problem) == (None, "one of its configs has no whole replicate")
