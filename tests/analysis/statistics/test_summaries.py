"""A config's own figures, unfinished studies, and warnings."""

import dataclasses
import math
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from knobwise.analysis.analyse import analyse
from knobwise.analysis.findings import Curve, Progress
from tests.analysis.simulate import config_of, lose, simulate
from tests.analysis.statistics.records import CLASS_METRICS, record_of, row_of, truth_of, wrong_on


@pytest.fixture(scope="module")
def study():
    return simulate({"knob": {"a": -5.0, "b": 0.0}}, replicates=4)


def change(record, level, **fields):
    trials = [trial for folds in config_of(record, "knob", level).trials for trial in folds]
    changed = {trial: replace(record.outcomes[trial], **fields) for trial in trials}
    return replace(record, outcomes=record.outcomes | changed)


def test_a_summary_by_hand():
    truth = truth_of([0] * 6 + [1] * 4, folds=2)
    record = record_of(truth, baseline=wrong_on(truth, [0], [0, 1, 9]))
    curves = [[(1, 0.2), (2, 0.4)], [(1, 0.4)], [(1, 0.6), (2, math.nan)], []]
    outcomes = {
        trial: replace(outcome, curves={"loss": points}, parameters=7)
        for (trial, outcome), points in zip(record.outcomes.items(), curves, strict=True)
    }
    (panel,) = analyse(replace(record, outcomes=outcomes)).panels
    summary = panel.baseline.summary
    assert (summary.scores, summary.mean, summary.min, summary.max) == ((90, 70), 80, 70, 90)
    assert summary.sd == pytest.approx(200**0.5)
    assert (summary.seconds, summary.parameters, panel.guessing) == (1.5, 7, 60)
    assert summary.confusion.matrix().tolist() == [[4.5, 1.5], [0.5, 3.5]]
    assert summary.curves == {"loss": Curve((1, 2), pytest.approx((0.4, 0.4)))}


def test_a_finished_study_has_no_warning(study):
    findings = analyse(study)
    assert (findings.trials, findings.warnings, findings.failures) == (
        Progress(60, 60, 0, 0),
        (),
        (),
    )


def test_only_replicates_that_are_whole_for_both_are_compared(study):
    record = lose(study, "knob", "a", replicates=[0], folds=[2], cause="MemoryError")
    record = lose(record, "baseline", replicates=[3], folds=[0, 1])
    findings, whole = analyse(record), analyse(study)
    ours, theirs = (row_of(whole, name).summary.scores for name in ("a", "baseline"))

    row = row_of(findings, "a")
    assert row.summary.scores == ours[1:]
    assert (row.comparison.replicates, row_of(findings, "b").comparison.replicates) == (2, 3)
    assert row.comparison.difference == pytest.approx(np.mean(ours[1:3]) - np.mean(theirs[1:3]))
    assert (findings.trials, row.trials) == (Progress(60, 57, 1, 2), Progress(20, 19, 1, 0))
    assert findings.warnings[0].startswith("Of 60 trials, 1 failed and 2 are missing.")


def test_a_fold_that_always_fails_leaves_no_mean(study):
    record = lose(study, "knob", "b", replicates=[1], folds=[0], cause="rare")
    findings = analyse(lose(record, "knob", "a", folds=[4], cause="common"))
    row = row_of(findings, "a")
    assert (row.summary, row.comparison, row.problem) == (None, None, "no whole replicate")
    common, rare = findings.failures
    assert (common.cause, len(common.trials), rare.cause) == ("common", 4, "rare")
    assert common.details.startswith("Traceback")
    assert dataclasses.astuple(rare.trials[0])[1:] == ("reviews", "knob=b", 1, 0)


def test_a_trial_that_failed_and_then_finished_is_finished(study):
    failures = lose(study, "knob", "a", cause="once").failures
    findings = analyse(replace(study, failures=failures))
    assert (findings.trials.failed, findings.failures) == (0, ())


def test_a_level_keeps_its_score_when_it_cannot_be_compared(study):
    apart = lose(lose(study, "baseline", replicates=[0, 1]), "knob", "a", replicates=[2, 3])
    for record, problem in [(apart, "in common"), (lose(study, "baseline"), "the baseline has no")]:
        row = row_of(analyse(record), "a")
        assert row.summary.mean == pytest.approx(75, abs=3)
        assert row.comparison is None
        assert problem in row.problem


def test_a_study_with_no_finished_trial():
    findings = analyse(replace(simulate(data=["a", "b"], examples=100), outcomes={}))
    assert findings.trials == Progress(240, 0, 0, 240)
    assert {row.problem for panel in findings.panels for row in panel.rows} == {
        "no whole replicate"
    }
    assert {(each.advice, each.best) for each in findings.factors} == {("undecided", None)}
    assert len(findings.warnings) == 1


@pytest.mark.parametrize("probabilities", [None, np.full((400, 2), np.nan)])
@pytest.mark.parametrize("metric", ["log-loss", "roc-auc"])
def test_a_config_without_probabilities_is_named(study, metric, probabilities):
    findings = analyse(change(study, "a", probabilities=probabilities), metric)
    assert row_of(findings, "a").problem == "no class probabilities"
    assert row_of(findings, "b").comparison.replicates == 4
    (warning,) = findings.warnings
    assert "for knob=a: it needs class probabilities" in warning


def test_roc_auc_of_one_class_is_refused_in_words():
    record = record_of(truth_of([1] * 20), baseline=np.full((2, 20, 2), 0.5))
    (warning,) = analyse(record, "roc-auc").warnings
    assert "all of one class" in warning


@pytest.mark.parametrize("metric", CLASS_METRICS)
def test_a_config_that_learned_nothing_is_named(study, metric):
    coin = np.random.default_rng(0).dirichlet([1, 1], 400)
    findings = analyse(change(study, "a", predicted=coin.argmax(1), probabilities=coin), metric)
    if metric == "macro-f1":  # a coin beats one constant answer by this metric
        findings = analyse(change(study, "a", predicted=np.zeros(400, int)), metric)
    (warning,) = findings.warnings
    others = {"log-loss": "the classes' shares", "average-precision": "at random"}
    guess = others.get(metric, "the largest class")
    assert warning.endswith(f"no better than guessing {guess}: knob=a.")


def test_training_that_was_cut_short_is_named(study):
    (warning,) = analyse(change(study, "b", best_epoch=10)).warnings
    assert "cut short, for knob=b." in warning


def test_a_warning_names_a_few_configs_and_counts_the_rest():
    record = simulate(data=["{0}", "b"], examples=100, probabilities=False)
    (warning,) = analyse(record, "log-loss").warnings
    assert "baseline on {0}, maps=10 on {0}, maps=50 on {0} and 13 more:" in warning


def numbers(value):
    if dataclasses.is_dataclass(value):
        value = list(vars(value).values())
    if isinstance(value, float):
        yield value
    elif isinstance(value, list | tuple):
        for item in value:
            yield from numbers(item)


@pytest.mark.filterwarnings("error")
@settings(derandomize=True, deadline=None, max_examples=300, database=None)
@given(
    examples=st.integers(2, 30),
    classes=st.sampled_from([2, 3, 200]),
    folds=st.integers(1, 30),
    groups=st.sampled_from([None, 1, 2, 5]),
    replicates=st.integers(1, 3),
    metric=st.sampled_from(CLASS_METRICS),
    sharpness=st.sampled_from([0.001, 1]),
    seed=st.integers(0, 1000),
)
def test_any_small_study_gives_finite_figures(**case):
    rng = np.random.default_rng(case["seed"])
    examples, classes = case["examples"], case["classes"]
    groups = case["groups"] and rng.integers(case["groups"], size=examples)
    truth = truth_of(
        rng.integers(classes, size=examples), min(case["folds"], examples), groups, classes
    )
    shape = (2, case["replicates"], examples)
    baseline, level = rng.dirichlet(np.full(classes, case["sharpness"]), shape)
    findings = analyse(record_of(truth, baseline=baseline, level=level), case["metric"])
    assert all(map(math.isfinite, numbers(findings.panels)))


def test_analyse_imports_nothing_slow():
    code = "import sys, knobwise.analysis.analyse; print(*sys.modules)"
    code = f"import sys; sys.path[:] = {sys.path!r}; {code}"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    slow = {"scipy.stats", "sklearn", "matplotlib", "pandas", "torch", "ray", "mlflow"}
    assert not slow & set(loaded.stdout.split())
