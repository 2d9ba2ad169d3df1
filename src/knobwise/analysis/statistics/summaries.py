"""The summary of one config: its scores, noise, learning curves and mistakes."""

from itertools import chain

import numpy as np

from knobwise.analysis.findings import Confusion, Curve, Metric, Summary
from knobwise.analysis.statistics.anova import split_noise
from knobwise.analysis.statistics.intervals import ALPHA, estimate
from knobwise.analysis.statistics.items import Items
from knobwise.analysis.statistics.replicates import Replicates
from knobwise.analysis.statistics.residuals import residuals
from knobwise.analysis.statistics.verdicts import gain
from knobwise.records import ConfigRecord, Outcome


def summarise(replicates: Replicates, items: Items, metric: Metric) -> Summary:
    scores = replicates.values.mean(axis=1)
    fits = list(chain.from_iterable(replicates.fits.values()))
    parameters = [fit.parameters for fit in fits if fit.parameters is not None]
    deterministic, own = replicates.deterministic, metric.is_own
    return Summary(
        scores=tuple(scores.tolist()),
        mean=float(np.clip(scores.mean(), scores.min(), scores.max())),
        min=float(scores.min()),
        max=float(scores.max()),
        sd=float(scores.std(ddof=1)) if len(scores) > 1 else 0.0 if deterministic else None,
        deterministic=deterministic,
        seconds=sum(fit.seconds for fit in fits) / len(fits),
        parameters=round(sum(parameters) / len(parameters)) if parameters else None,
        noise=None if own else split_noise(items, replicates.values, deterministic=deterministic),
        curves=_mean_curves(fits),
        confusion=None if own or items.is_regression else _confusion(items, replicates),
        residuals=residuals(items, replicates) if items.is_regression else None,
        beats_guessing=own or _beats_guessing(replicates, items, metric),
        cut_short=sum(_best_last(fit, replicates.config) for fit in fits) > len(fits) / 2,
    )


def _beats_guessing(replicates: Replicates, items: Items, metric: Metric) -> bool:
    definition = metric.definition
    lead = replicates.values.mean(axis=0, keepdims=True) - definition.guess(items)
    step, rounding = definition.step(items), definition.rounding(items)
    found = estimate(items, lead, step=step, deterministic=True, rounding=rounding)
    return gain(found.difference, metric) > 0 and found.significant(ALPHA)


def _mean_curves(fits: list[Outcome]) -> dict[str, Curve]:
    curves = {}
    for name in dict.fromkeys(name for fit in fits for name in fit.curves):
        points = chain.from_iterable(fit.curves.get(name, ()) for fit in fits)
        table = np.fromiter(chain.from_iterable(points), float).reshape(-1, 2)
        table = table[np.isfinite(table[:, 1])]
        if len(table):
            epochs, index = np.unique(table[:, 0].astype(int), return_inverse=True)
            means = np.bincount(index, table[:, 1]) / np.bincount(index)
            curves[name] = Curve(tuple(epochs.tolist()), tuple(means.tolist()))
    return curves


def _confusion(items: Items, replicates: Replicates) -> Confusion:
    classes = len(items.class_sizes)
    predicted = replicates.predicted_by(list(replicates.fits))
    cells, counts = np.unique(items.labels * classes + predicted, return_counts=True)
    return Confusion(classes, cells // classes, cells % classes, counts / len(predicted))


def _best_last(fit: Outcome, config: ConfigRecord) -> bool:
    """Whether the epoch that validation picked was the last one logged or planned."""
    epochs = [points[-1][0] for points in fit.curves.values() if points]
    if isinstance(planned := config.settings.get("epochs"), int):
        epochs.append(planned)
    return bool(epochs) and fit.best_epoch == max(epochs)
