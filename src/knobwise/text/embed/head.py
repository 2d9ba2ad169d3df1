"""One fit of `embed`: logistic regression on embeddings that the study already has."""

import time
from dataclasses import replace

import numpy as np

from knobwise.text.linear import training
from knobwise.text.linear.classifiers import LOGISTIC
from knobwise.trainable.contract import Result, Trial
from knobwise.trainable.model import Settings

_CLASSIFIER = replace(LOGISTIC, first_cost=4.0)
_TIMED_EXAMPLES = 500


def fit(settings: Settings, trial: Trial) -> Result:
    """`Result.model` is the `Hyperplanes` for embeddings as the encoder gives them."""
    embed, texts = trial._resource("encoder"), trial.train.texts + trial.validation.texts
    order, targets, digests = training.in_order_of_content(trial)
    rows, centre, spread = _standardised(embed([texts[index] for index in order]))
    cost = settings["cost"] or training.cross_validated_cost(_CLASSIFIER, rows, targets, digests)
    estimator = training.fit_estimator(_CLASSIFIER.make(), cost, rows, targets)
    planes, parameters = training.hyperplanes(estimator, rows.shape[1], len(trial.classes))
    weights = planes.weights / spread
    head = replace(planes, weights=weights, bias=planes.bias - centre @ weights)
    probabilities = head.probabilities(embed(trial.test.texts))
    return Result(
        labels=[trial.classes[target] for target in probabilities.argmax(axis=1)],
        probabilities=probabilities,
        parameters=parameters,
        model=head,
        engine=training.ENGINE,
    )


def estimate_seconds(settings: Settings, trial: Trial) -> float:
    """Time one fit to a sample, and scale it to any search and the last fit."""
    sample = np.random.default_rng(0).permutation(len(trial.train))[:_TIMED_EXAMPLES]
    embeddings = trial._resource("encoder")([trial.train.texts[index] for index in sample])
    start = time.perf_counter()
    rows, targets = _standardised(embeddings)[0], trial.train.targets[sample]
    training.fit_estimator(_CLASSIFIER.make(), _CLASSIFIER.first_cost, rows, targets)
    fits = 1 if settings["cost"] else training.fits_of_search(_CLASSIFIER)
    scale = (len(trial.train) + len(trial.validation)) / len(sample)
    return (time.perf_counter() - start) * scale * fits


def _standardised(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """Centred, with variances that add up to 1, so that a cost means the same for any encoder."""
    centre = rows.mean(axis=0, dtype=np.float64)
    spread = float(np.sqrt(rows.var(axis=0, dtype=np.float64).sum())) or 1.0
    return ((rows - centre) / spread).astype(np.float32), centre, spread
