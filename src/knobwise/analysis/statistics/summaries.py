"""The summary of one config: its scores, noise, learning curves and mistakes."""

from collections import defaultdict
from itertools import chain

import numpy as np

from knobwise.analysis.findings import Confusion, Curve, Metric, Summary
from knobwise.analysis.statistics.anova import split_noise
from knobwise.analysis.statistics.intervals import ALPHA, estimate
from knobwise.analysis.statistics.items import Items
from knobwise.analysis.statistics.replicates import Replicates
from knobwise.analysis.statistics.residuals import residuals
from knobwise.analysis.statistics.verdicts import gain
from knobwise.curves import PackedCurves
from knobwise.records import ConfigRecord


def summarise(replicates: Replicates, items: Items, metric: Metric) -> Summary:
    scores = replicates.values.mean(axis=1)
    fits = list(chain.from_iterable(replicates.fits.values()))
    parameters = [fit.parameters for fit in fits if fit.parameters is not None]
    curves = [PackedCurves.of(fit.curves) for fit in fits]
    last_epochs = (_last_epoch(one, replicates.config) for one in curves)
    at_the_end = [
        last is not None and fit.best_epoch == last
        for fit, last in zip(fits, last_epochs, strict=True)
    ]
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
        curves=_mean_curves(curves),
        confusion=None if own or items.is_regression else _confusion(items, replicates),
        residuals=residuals(items, replicates) if items.is_regression else None,
        beats_guessing=own or _beats_guessing(replicates, items, metric),
        shared_a_gpu=any(fit.shared_a_gpu for fit in fits),
        cut_short=sum(at_the_end) > len(fits) / 2,
    )


def _beats_guessing(replicates: Replicates, items: Items, metric: Metric) -> bool:
    definition = metric.definition
    lead = replicates.values.mean(axis=0, keepdims=True) - definition.guess(items)
    step, rounding = definition.step(items), definition.rounding(items)
    found = estimate(items, lead, step=step, deterministic=True, rounding=rounding)
    return gain(found.difference, metric) > 0 and found.significant(ALPHA)


def _mean_curves(fits: list[PackedCurves]) -> dict[str, Curve]:
    logged = defaultdict(list)
    for fit in fits:
        for name, epochs, values in fit.arrays():
            logged[name].append((epochs, values))
    curves = {}
    for name, parts in logged.items():
        epochs, values = map(np.concatenate, zip(*parts, strict=True))
        if (finite := np.isfinite(values)).any():
            distinct, index = np.unique(epochs[finite], return_inverse=True)
            means = np.bincount(index, values[finite]) / np.bincount(index)
            curves[name] = Curve(tuple(distinct.tolist()), tuple(means.tolist()))
    return curves


def _confusion(items: Items, replicates: Replicates) -> Confusion:
    classes = len(items.class_sizes)
    predicted = replicates.predicted_by(list(replicates.fits))
    cells, counts = np.unique(items.labels * classes + predicted, return_counts=True)
    return Confusion(classes, cells // classes, cells % classes, counts / len(predicted))


def _last_epoch(curves: PackedCurves, config: ConfigRecord) -> int | None:
    """The last one that was logged or planned."""
    epochs = [int(curves.epochs[end - 1]) for end in curves.ends.values() if end]
    if isinstance(planned := config.settings.get("epochs"), int):
        epochs.append(planned)
    return max(epochs, default=None)
