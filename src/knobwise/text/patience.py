"""The setting `patience` of the networks: stop once validation no longer improves."""

from typing import Any

import numpy as np

from knobwise.trainable import settings as check

_USUAL_LAST_GAIN = 9


def parse_patience(value: Any, epochs: int) -> int | None:
    """None also for one that can never run out, so that the two share their trials."""
    if value is None:
        return None
    patience = check.whole_number("patience", value, low=1, high=10_000)
    return patience if patience < epochs - 1 else None


def without_unset_patience(settings: dict[str, Any]) -> dict[str, Any]:
    """A config that runs all its epochs has the identity that it had before `patience`."""
    return {key: value for key, value in settings.items() if (key, value) != ("patience", None)}


def expected_epochs(epochs: int, patience: int | None) -> int:
    """For an estimate of a fit's time."""
    return epochs if patience is None else min(epochs, patience + _USUAL_LAST_GAIN)


class EarlyStopping:
    """Follows the validation scores of one fit, epoch by epoch.

    An epoch improves if its accuracy is the highest so far or its loss the lowest. Accuracy alone
    would stop a slow start, as on a few texts it can stand still while the network learns.
    """

    def __init__(self, patience: int | None) -> None:
        self._patience = patience
        self._accuracy, self._loss = -np.inf, np.inf
        self._waited = 0

    def should_stop(self, accuracy: float, loss: float) -> bool:
        self._waited = 0 if accuracy > self._accuracy or loss < self._loss else self._waited + 1
        self._accuracy, self._loss = max(accuracy, self._accuracy), min(loss, self._loss)
        return self._waited == self._patience


def accuracy_and_loss(logits: np.ndarray, targets: np.ndarray) -> tuple[float, float]:
    """The share of correct texts and the mean cross-entropy."""
    scores = logits.astype(np.float64)
    losses = np.logaddexp.reduce(scores, axis=1) - scores[np.arange(len(targets)), targets]
    return float(np.mean(logits.argmax(axis=1) == targets)), float(losses.mean())
