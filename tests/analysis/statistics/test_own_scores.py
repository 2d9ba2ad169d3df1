"""The analysis of a job that gives its own scores."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from benchmarks import own_scores, retraining
from knobwise.analysis.analyse import analyse
from knobwise.analysis.metrics.own import goal_of
from knobwise.errors import InputError
from tests.analysis.jobs import items_of, job_of, run_of
from tests.analysis.statistics.records import record_of, row_of, truth_of, wrong_on

BASE = np.array([1.0, 1.2, 0.9, 1.1, 1.3])
LOWER = np.array([0.8, 0.95, 0.72, 0.85, 1.1])


def compared(**keys):
    return row_of(analyse(job_of(**keys)), "level").comparison


def noise(*shape):
    return np.random.default_rng(0).normal(5, 1, shape)


@pytest.mark.parametrize("scale", [1e-14, 1e-5, 1.0, 1e6, 1e40])
def test_runs_get_a_paired_t_test_at_any_scale(scale):
    found, expected = (
        compared(baseline=BASE * scale, level=LOWER * scale),
        stats.ttest_rel(LOWER, BASE),
    )
    assert np.divide(found.interval, scale) == pytest.approx(expected.confidence_interval())
    assert found.interval == found.seed_interval
    assert found.p_value == pytest.approx(expected.pvalue, rel=1e-4)
    assert (found.verdict, found.wrong_way) == ("better", pytest.approx(0.14))


def test_folds_get_a_corrected_resampled_t_test():
    level = noise(3, 5) / 100 + [0.1, 0.3, 0.2, 0.5, 0.15]
    means = level.mean(axis=0)
    half_width = stats.t.ppf(0.975, 4) * np.sqrt((1 / 5 + 1 / 4) * means.var(ddof=1))
    found = compared(baseline=np.ones((3, 5)), level=1 + level)
    assert found.interval == pytest.approx((means.mean() - half_width, means.mean() + half_width))
    assert np.ptp(found.seed_interval) < half_width / 10


def test_folds_show_the_noise_of_a_job_that_ignores_its_seed():
    assert compared(baseline=[BASE] * 3, level=[LOWER] * 3).verdict == "better"
    assert compared(baseline=[BASE], level=[LOWER]).verdict == "better"


@pytest.mark.parametrize("level", [1.0, 2.0])
def test_scores_that_never_vary_get_a_warning_and_no_verdict(level):
    findings = analyse(job_of(baseline=[2.0] * 5, level=[level] * 5))
    found = row_of(findings, "level").comparison
    assert (found.difference, found.interval, found.verdict) == (level - 2, None, None)
    assert "Every seed gave the same score for baseline and knob=level" in findings.warnings[0]
    assert findings.factors[0].advice == "undecided"


def test_a_job_that_is_declared_deterministic_is_compared_exactly():
    found = compared(baseline=[2.0], level=[1.0], deterministic=True)
    assert (found.interval, found.verdict) == ((-1, -1), "better")


def test_one_run_gives_no_verdict():
    findings = analyse(job_of(baseline=[2.0], level=[1.0]))
    found = row_of(findings, "level").comparison
    assert (found.verdict, found.remedy.text) == (None, "more replicates")
    assert ["one run cannot measure" in each for each in findings.warnings] == [True]


def test_the_same_step_in_every_run_is_judged_by_the_spread_of_the_scores():
    assert compared(baseline=BASE, level=BASE - 0.1).verdict == "undecided"
    assert compared(baseline=BASE, level=BASE - 0.9).verdict == "better"


def test_a_level_that_changes_no_score_is_the_same_unless_that_may_be_luck():
    assert compared(baseline=BASE, level=BASE).verdict == "same"
    assert compared(baseline=[0.9, 0.8, 0.9], level=[0.9, 0.8, 0.9]).verdict == "undecided"


def test_only_replicates_are_offered_as_a_remedy_for_runs():
    assert compared(baseline=BASE, level=LOWER[::-1] + 0.1).remedy.more_replicates > 0
    hopeless = compared(baseline=BASE, level=BASE[::-1] + 1e-4)
    assert hopeless.remedy.text == "at least 8 more replicates, perhaps over 100,"
    assert hopeless.remedy.more_replicates is None


def test_items_are_paired_by_id_in_any_order():
    ids, (ease,), jitter = [f"q{n}" for n in range(50)], 10 * noise(1, 50), noise(2, 3, 50)
    baseline, level = [*map(items_of, ease + jitter[0])], ease + jitter[1] - 2
    plain = analyse(job_of(baseline=baseline, level=map(items_of, level)))
    turned = compared(baseline=baseline, level=[items_of(e[::-1], ids=ids[::-1]) for e in level])
    assert (plain.panels[0].evidence, plain.panels[0].examples) == ("items", 50)
    assert row_of(plain, "level").comparison == turned
    assert turned.verdict == "better"


def test_items_count_as_their_groups():
    baseline, level = np.repeat(noise(2, 1, 20), 10, axis=2).repeat(3, axis=1)
    widths = []
    for groups in (None, [str(number // 10) for number in range(200)]):
        ours, theirs = ([items_of(e, groups=groups) for e in side] for side in (level, baseline))
        widths.append(np.ptp(compared(baseline=theirs, level=ours).interval))
    assert widths[1] > 3 * widths[0]


def test_right_or_wrong_items_get_about_the_interval_of_predictions():
    truth, wrong = truth_of(np.arange(400) % 2, folds=4), noise(2, 3, 400) + noise(2, 1, 400) > 11
    labels = [wrong_on(truth, *map(np.flatnonzero, side)) for side in wrong]
    expected = row_of(analyse(record_of(truth, baseline=labels[0], level=labels[1])), "level")
    folds = [np.flatnonzero(truth.folds == fold) for fold in range(4)]
    baseline, level = (
        [[items_of(100 * ~run[rows], ids=[*map(str, rows)]) for rows in folds] for run in side]
        for side in wrong
    )
    found = compared(baseline=baseline, level=level)
    assert found.interval == pytest.approx(expected.comparison.interval)


def test_a_few_items_that_all_agree_do_not_make_two_configs_the_same():
    fits = [items_of(np.arange(20) > 2)] * 3
    assert compared(baseline=fits, level=fits).verdict == "undecided"


def test_items_that_change_with_the_seed_count_as_runs():
    baseline, level = (
        [
            items_of([each] * 3, ids=[f"{seed}-{n}" for n in range(3)])
            for seed, each in enumerate(side)
        ]
        for side in (BASE, LOWER)
    )
    findings = analyse(job_of(baseline=baseline, level=level))
    assert findings.panels[0].evidence == "runs"
    assert "ids or groups differ between seeds or configs" in findings.warnings[0]
    expected = compared(baseline=BASE, level=LOWER).interval
    assert row_of(findings, "level").comparison.interval == pytest.approx(expected)


def test_a_diverged_run_is_named_and_does_not_overflow():
    findings = analyse(job_of(baseline=BASE, wild=[*LOWER[:4], 3e38], huge=[*LOWER[:4], 1e300]))
    assert ["drive the mean, for knob=wild." in each for each in findings.warnings] == [True]
    assert row_of(findings, "wild").comparison.verdict == "undecided"
    assert "diverged" in row_of(findings, "huge").problem
    assert not analyse(job_of(baseline=BASE, level=LOWER)).warnings


def test_the_margin_is_in_the_metrics_units_or_a_hundredth_of_the_baseline():
    assert analyse(job_of(baseline=-BASE)).metric.margin == pytest.approx(0.011)
    assert analyse(job_of(baseline=BASE, margin=0.3)).metric.margin == 0.3


def test_any_stored_metric_can_be_reported():
    baseline, level = (
        [run_of(each, accuracy=each / 2, size=each) for each in side] for side in (BASE, LOWER)
    )
    record = job_of(baseline=baseline, level=level, margin=0.3)
    findings = analyse(record, "accuracy")
    assert findings.panels[0].baseline.summary.mean == pytest.approx(0.55)
    assert findings.metric.margin == pytest.approx(0.0055)
    assert row_of(findings, "level").comparison.verdict == "worse"
    assert row_of(analyse(record, "size", "minimize"), "level").comparison.verdict == "better"
    with pytest.raises(InputError, match="--goal minimize or --goal maximize"):
        analyse(record, "size")
    with pytest.raises(InputError, match="'accuracy', 'loss' and 'size'"):
        analyse(record, "macro-f1")


def test_a_goal_cannot_turn_round_one_of_our_metrics():
    truth = truth_of(np.arange(20) % 2)
    record = record_of(truth, baseline=wrong_on(truth, [0], [1]))
    assert analyse(record, goal="maximize").metric == analyse(record).metric
    with pytest.raises(InputError, match="Leave out --goal"):
        analyse(record, goal="minimize")


@pytest.mark.parametrize(
    ("goal", "names"),
    [
        ("minimize", "loss val_loss eval/RMSE valLoss top1_error test-ppl"),
        ("maximize", "acc val_acc top1Acc acc5 macro-f1 roc_auc mean_reward r2"),
        (None, "score time neg_log_loss reward_std reward_loss loss_scale glossary access"),
        (None, "steps_to_90_acc time_to_acc error_reduction acc_stderr"),
    ],
)
def test_a_goal_is_inferred_only_from_a_name_that_leaves_no_doubt(goal, names):
    assert {name: goal_of(name) for name in names.split()} == dict.fromkeys(names.split(), goal)


@pytest.mark.parametrize(
    ("case", "replicates"),
    [("normal, seeds pair", 3), ("skewed", 5), ("200 items in 20 groups", 10)],
)
def test_intervals_cover_and_equal_levels_seldom_get_a_verdict(case, replicates):
    covered, false = own_scores.rates(replace(own_scores.CASES[case], replicates=replicates), 120)
    assert covered >= 93
    assert false <= 6


def test_folds_hold_for_an_unstable_learner():
    equal, unequal = zip(*own_scores.cross_validations("centroid", 300, 3, 200), strict=True)
    rates = retraining.Rates.of(equal, unequal)
    assert rates.false <= 6
    assert rates.covered >= 93
