"""One fit of the linear model, and an estimate of its time."""

import hashlib
import time
import warnings
from dataclasses import replace
from typing import Any

import numpy as np
import sklearn
from sklearn.dummy import DummyClassifier
from sklearn.exceptions import ConvergenceWarning

from knobwise.text.corpus import Tokens
from knobwise.text.linear import classifiers
from knobwise.text.linear.characters import Characters
from knobwise.text.linear.classifiers import FOLDS, Classifier, RbfSvm
from knobwise.text.linear.features import Bag, Features, Matrix, MeanVector
from knobwise.text.linear.fitted import Fitted, Hyperplanes
from knobwise.text.vectors.rows import WordVectors
from knobwise.trainable.contract import Result, Trial
from knobwise.trainable.model import Settings

ENGINE = "scikit-learn"
_USUAL_COSTS = 3.5
"""How many costs a search tries: three if it starts at the peak, and one more for each step."""
_COST_WITH_TFIDF = 16
"""Its rows have length 1, where a text of 16 n-grams otherwise has a squared length of 16."""


def fit(settings: Settings, trial: Trial) -> Result:
    tokens, targets, texts = _examples(trial)
    features, classifier = _features(settings, trial, tokens), _classifier(settings)
    rows = features(tokens)
    cost = cross_validated_cost(classifier, rows, targets, texts)
    estimator = fit_estimator(classifier.make(), cost, rows, targets)
    tested = features(trial.test.tokens)
    if isinstance(estimator, RbfSvm):
        labels = [trial.classes[target] for target in estimator.predict(tested)]
        fitted = Fitted(features, estimator.boundary(), cost)
        return Result(labels, parameters=estimator.parameters, model=fitted, engine=ENGINE)
    planes, parameters = hyperplanes(estimator, rows.shape[1], len(trial.classes))
    return Result(
        labels=[trial.classes[target] for target in planes.predict(tested)],
        probabilities=planes.probabilities(tested)
        if settings["classifier"] == "logistic"
        else None,
        parameters=parameters,
        model=Fitted(features, planes, cost),
        engine=ENGINE,
    )


def estimate_seconds(settings: Settings, trial: Trial) -> float:
    """Time one fit to a sample, and scale it to the search and the last fit."""
    count = len(trial.train) + len(trial.validation)
    tokens, targets = trial.train.tokens, trial.train.targets
    size = min(
        len(tokens), 1500, 6000 // len(trial.classes), 30_000 // int(tokens.lengths.mean() + 1)
    )
    sample = np.random.default_rng(0).permutation(len(tokens))[: max(size, 50)]
    tokens, targets, classifier = tokens.take(sample), targets[sample], _classifier(settings)
    features = _features(settings, trial, tokens)
    start = time.perf_counter()
    rows = features(tokens)
    built = time.perf_counter()
    fit_estimator(classifier.make(), classifier.first_cost, rows, targets)
    end = time.perf_counter()
    scale = count / len(sample)
    fits = fits_of_search(classifier)
    return 2 * (built - start) * scale + (end - built) * scale**classifier.growth * fits


def fits_of_search(classifier: Classifier) -> float:
    """The time of a search and its last fit, in fits to all the examples."""
    return 1 + _USUAL_COSTS * FOLDS * (1 - 1 / FOLDS) ** classifier.growth


def _examples(trial: Trial) -> tuple[Tokens, np.ndarray, np.ndarray]:
    """The tokens, targets and text digests of both labelled parts."""
    train, validation = trial.train, trial.validation
    offsets = [train.tokens.offsets, train.tokens.offsets[-1] + validation.tokens.offsets[1:]]
    ids = [train.tokens.ids, validation.tokens.ids]
    tokens = Tokens(np.concatenate(ids), np.concatenate(offsets))
    order, targets, texts = in_order_of_content(trial)
    return tokens.take(order), targets, texts


def in_order_of_content(trial: Trial) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """An order of the training and then the validation examples, with its targets and digests.

    It depends on their content, and not on how the validation part was drawn.
    """
    train, validation = trial.train, trial.validation
    targets = np.concatenate([train.targets, validation.targets])
    digests = (
        hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=8).digest()
        for text in train.texts + validation.texts
    )
    texts = np.frombuffer(b"".join(digests), dtype="<i8")
    order = np.lexsort((targets, texts))
    return order, targets[order], texts[order]


def _features(settings: Settings, trial: Trial, tokens: Tokens) -> Features:
    parts, lengths = settings["features"].split("+"), settings.get("char_ngrams")
    features = Features(
        Bag.of(tokens, trial.vocabulary) if "bow" in parts else None,
        MeanVector.of(tokens, _vectors(settings, trial)) if "vectors" in parts else None,
        Characters.of(tokens, trial.vocabulary, lengths) if lengths else None,
    )
    return features.with_tfidf(tokens) if settings.get("tfidf") else features


def _vectors(settings: Settings, trial: Trial) -> WordVectors:
    vectors = trial.vectors()
    if settings["vectors"] != "random":
        return vectors
    # The trial's own draw depends on its seed.
    table = np.random.default_rng(0).random(vectors.table.shape, dtype=np.float32)
    return WordVectors(table, np.ones_like(vectors.found))


def _classifier(settings: Settings) -> Classifier:
    svm = classifiers.RBF_SVM if settings["features"] == "vectors" else classifiers.LINEAR_SVM
    chosen = classifiers.LOGISTIC if settings["classifier"] == "logistic" else svm
    scale = _COST_WITH_TFIDF if settings.get("tfidf") else 1
    return replace(chosen, first_cost=scale * chosen.first_cost)


def cross_validated_cost(
    classifier: Classifier, rows: Matrix, targets: np.ndarray, texts: np.ndarray
) -> float:
    """The cost that classifies the most examples correctly when their inner fold is held out."""
    folds = classifiers.inner_folds(targets, texts)
    splits = [(classifier.make(), folds == fold) for fold in np.unique(folds) if folds.any()]

    def correct(cost: float) -> int:
        hits = 0
        for estimator, held in splits:
            trained = fit_estimator(estimator, cost, rows[~held], targets[~held])
            hits += int(np.sum(trained.predict(rows[held]) == targets[held]))
        return hits

    return classifiers.best_cost(correct, classifier.first_cost)


def fit_estimator(estimator: Any, cost: float, rows: Matrix, targets: np.ndarray) -> Any:
    """The estimator, fitted; or the commonest class where there is nothing to learn."""
    featureless = not (rows.any() if isinstance(rows, np.ndarray) else rows.nnz)
    if featureless or np.ptp(targets) == 0:
        return DummyClassifier().fit(rows, targets)
    with warnings.catch_warnings(), sklearn.config_context(assume_finite=True):
        # A solver that stops early, at a high cost or at float32's limit, is judged by its score.
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.filterwarnings("ignore", ".*line search|The number of unique classes")
        estimator.C = cost
        return estimator.fit(rows, targets)


def _coefficients(estimator: Any, columns: int) -> tuple[np.ndarray, np.ndarray]:
    if isinstance(estimator, DummyClassifier):
        return np.zeros((columns, estimator.n_classes_)), np.log(estimator.class_prior_)
    return estimator.coef_.T, estimator.intercept_


def hyperplanes(estimator: Any, columns: int, classes: int) -> tuple[Hyperplanes, int]:
    """With a column for every class, and the count of trained numbers.

    Of two classes, scikit-learn scores only the second.
    """
    weights, bias = _coefficients(estimator, columns)
    all_weights, all_bias = np.zeros((columns, classes)), np.full(classes, -np.inf)
    all_bias[estimator.classes_] = 0
    scored = estimator.classes_[-len(bias) :]
    all_weights[:, scored], all_bias[scored] = weights, bias
    return Hyperplanes(all_weights, all_bias), weights.size + bias.size
