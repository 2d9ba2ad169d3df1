"""Scores against scikit-learn's, and influence values against leaving each example out."""

from itertools import permutations

import numpy as np
import pytest
from scipy.special import softmax
from sklearn import metrics as sklearn

from knobwise.analysis.statistics.items import Items
from knobwise.records import Outcome
from knobwise.registry import METRICS
from tests.analysis.statistics.records import CLASS_METRICS, truth_of


def reference(metric, labels, probabilities):
    predicted = probabilities.argmax(axis=1)
    if metric == "log-loss":
        return sklearn.log_loss(labels, probabilities, labels=range(probabilities.shape[1]))
    if metric == "roc-auc":
        areas = [sklearn.roc_auc_score(labels == y, probabilities[:, y]) for y in set(labels)]
        return 100 * np.mean(areas)
    if metric == "average-precision":
        classes = [1] if probabilities.shape[1] == 2 else set(labels)  # of two, 1 is the rarer
        each = [sklearn.average_precision_score(labels == y, probabilities[:, y]) for y in classes]
        return 100 * np.mean(each)
    if metric == "accuracy":
        return 100 * sklearn.accuracy_score(labels, predicted)
    score = sklearn.f1_score if metric == "macro-f1" else sklearn.recall_score
    return 100 * score(labels, predicted, labels=np.unique(labels), average="macro")


def predictions(examples, classes, seed=0):
    rng = np.random.default_rng(seed)
    shares = np.linspace(3, 1, classes)
    labels = rng.choice(classes, examples, p=shares / shares.sum())
    logits = rng.normal(size=(examples, classes)) + 1.5 * np.eye(classes)[labels]
    return labels, softmax(logits, axis=1)


def values_of(metric, truth, probabilities):
    ordered = probabilities[np.argsort(truth.folds, kind="stable")]
    return METRICS[metric]().score(Items(truth), [Outcome(ordered.argmax(axis=1), ordered, 1.0)])


@pytest.mark.parametrize("metric", CLASS_METRICS)
def test_a_metric_knows_its_direction_and_bounds(metric):
    labels, probabilities = predictions(200, 2)
    truth, definition = truth_of(labels), METRICS[metric]()
    perfect, fair, wrong = (
        values_of(metric, truth, given).mean()
        for given in (np.eye(2)[labels], probabilities, np.eye(2)[1 - labels])
    )
    least, most = definition.bounds
    assert perfect == pytest.approx(most if definition.higher_is_better else least)
    assert least < fair < most
    assert least - 1e-9 <= wrong <= most + 1e-9
    assert (fair > wrong) == definition.higher_is_better


@pytest.mark.parametrize("metric", CLASS_METRICS)
@pytest.mark.parametrize("classes", [2, 5, 300])
def test_the_mean_value_is_scikit_learns_score(metric, classes):
    labels, probabilities = predictions(600, classes)  # of 300 classes, some have 0 or 1 example
    values = values_of(metric, truth_of(labels, folds=1, classes=classes), probabilities)
    assert values.mean() == pytest.approx(reference(metric, labels, probabilities))


@pytest.mark.parametrize("metric", CLASS_METRICS)
@pytest.mark.parametrize("classes", [2, 3])
def test_a_value_is_close_to_the_jackknifes(metric, classes):
    labels, probabilities = predictions(400, classes)
    values = values_of(metric, truth_of(labels, folds=1), probabilities)
    whole = reference(metric, labels, probabilities)
    for example in range(12):
        without = reference(
            metric, np.delete(labels, example), np.delete(probabilities, example, 0)
        )
        pull = 399 * (whole - without)
        assert values[example] - whole == pytest.approx(pull, rel=0.03, abs=0.02 * values.std())


def test_average_precision_is_each_folds_own_and_of_the_rarer_class():
    labels, probabilities = predictions(400, 2)
    probabilities, folds = probabilities.round(1), np.arange(400) // 100
    parts = [folds == fold for fold in range(4)]
    by_fold = [reference("average-precision", labels[at], probabilities[at]) for at in parts]
    expected = np.average(by_fold, weights=[labels[at].sum() for at in parts])
    for named, given in ((labels, probabilities), (1 - labels, probabilities[:, ::-1])):
        values = values_of("average-precision", truth_of(named, folds), given)
        assert values.mean() == pytest.approx(expected)


def test_guessing_scores_the_average_precision_of_a_random_order():
    labels = np.array([1, 1, 0, 0, 0])
    scores = [sklearn.average_precision_score(labels, order) for order in permutations(range(5))]
    guess = METRICS["average-precision"]().guess(Items(truth_of(labels, folds=1)))
    assert guess.mean() == pytest.approx(100 * np.mean(scores))


def test_roc_auc_counts_a_tie_as_half():
    labels, probabilities = predictions(300, 3)
    coarse = probabilities.round(1)
    values = values_of("roc-auc", truth_of(labels, folds=1), coarse)
    assert values.mean() == pytest.approx(reference("roc-auc", labels, coarse))


def test_roc_auc_is_each_folds_own_however_its_model_is_calibrated():
    labels, probabilities = predictions(400, 2)
    labels, probabilities = labels[:100], probabilities.reshape(4, 100, 2)
    probabilities = (probabilities * np.array([1, 0.1, 0.5, 0.01])[:, None, None])[..., 1]
    probabilities = np.stack([1 - probabilities, probabilities], axis=2)
    items = Items(truth_of(np.tile(labels, 4), folds=np.arange(400) // 100))
    values = METRICS["roc-auc"]().values(items, probabilities.reshape(400, 2))
    by_fold = [reference("roc-auc", labels, fold) for fold in probabilities]
    assert values.reshape(4, 100).mean(axis=1) == pytest.approx(by_fold, abs=0.1)
    assert values.mean() == pytest.approx(np.mean(by_fold))


def test_roc_auc_skips_a_fold_that_lacks_a_class():
    labels, probabilities = predictions(200, 2)
    labels[100:] = 0
    values = values_of("roc-auc", truth_of(labels, folds=np.arange(200) // 100), probabilities)
    assert values.mean() == pytest.approx(reference("roc-auc", labels[:100], probabilities[:100]))


def test_roc_auc_pools_the_folds_if_none_has_both_classes():
    labels, probabilities = predictions(200, 2)
    values = values_of("roc-auc", truth_of(labels, folds=labels), probabilities)
    assert values.mean() == pytest.approx(reference("roc-auc", labels, probabilities))


def test_log_loss_of_a_sure_mistake_is_finite():
    values = values_of("log-loss", truth_of([0, 1], folds=1), np.array([[1.0, 0], [1.0, 0]]))
    assert values == pytest.approx([0, 15.94], abs=0.01)


def test_classes_of_one_example_are_not_taken_to_be_certain():
    labels = np.arange(100)
    predicted = np.where(labels < 60, labels, 0)
    items = Items(truth_of(labels, folds=1))
    balanced = METRICS["balanced-accuracy"]().values(items, predicted)
    assert balanced == pytest.approx(METRICS["accuracy"]().values(items, predicted))


@pytest.mark.parametrize(
    ("metric", "score"),
    [
        ("accuracy", 90),
        ("balanced-accuracy", 50),
        ("macro-f1", 100 * 0.9 / 1.9),
        ("log-loss", -0.9 * np.log(0.9) - 0.1 * np.log(0.1)),
        ("roc-auc", 50),
    ],
)
def test_what_guessing_scores(metric, score):
    items = Items(truth_of([0] * 10 + [1] * 90))
    assert METRICS[metric]().guess(items).mean() == pytest.approx(score)
