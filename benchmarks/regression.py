"""Do regression's intervals hold for real learners? python -m benchmarks.regression

As in `benchmarks.retraining`, each study draws a new sample and cross-validates three configs. The
first two have the same settings and see different halves of the features, so they are equal. The
third sees the first one's features with another setting, and their true difference is taken as its
mean over all the studies. A row gives the worst learner's figure, and its name.

The exit status is 1 if, for any learner, over 8% of the studies have an interval that misses and no
warning, by more than two standard errors. A study of few rows always has a warning.
"""

import argparse
import sys
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks import regressors
from knobwise.analysis.statistics.comparisons import compare
from knobwise.analysis.statistics.items import Items
from knobwise.analysis.statistics.regression_caveats import FEW_EXAMPLES
from knobwise.analysis.statistics.replicates import Replicates
from knobwise.analysis.statistics.residuals import are_weak, residuals
from knobwise.data.dataset import Dataset
from knobwise.data.folds import assign_folds
from knobwise.records import ConfigRecord, Outcome, Truth
from knobwise.registry import METRICS

FOLDS, REPLICATES, FEATURES = 5, 2, 5
METRIC_NAMES = ("rmse", "mae", "r2")


class Case(NamedTuple):
    """A learner, and its setting in the equal configs and in the unequal one."""

    learner: Callable[..., regressors.Fit]
    setting: str
    values: tuple[float, float]
    deterministic: bool = False
    """Whether it trains on the validation rows too, so that one replicate serves."""


CASES = {
    "ridge": Case(regressors.ridge, "penalty", (0.002, 1), deterministic=True),
    "clipped": Case(regressors.clipped, "share", (0, 0.05), deterministic=True),
    "lasso": Case(regressors.lasso, "penalty", (2, 0.5), deterministic=True),
    "neighbours": Case(regressors.neighbours, "count", (1, 5), deterministic=True),
    "tree": Case(regressors.tree, "depth", (3, 1), deterministic=True),
    "deep-tree": Case(regressors.tree, "depth", (100, 5)),
    "forest": Case(regressors.forest, "depth", (6, 2)),
    "boosting": Case(regressors.boosting, "rate", (0.5, 0.1)),
}
Errors = Callable[[np.random.Generator, np.ndarray], np.ndarray]
ERRORS: dict[str, Errors] = {
    "normal": lambda rng, signal: signal + rng.standard_normal(len(signal)),
    "student-3": lambda rng, signal: signal + rng.standard_t(3, len(signal)),
    "prices": lambda rng, signal: np.exp((signal + rng.standard_normal(len(signal))) / 2),
    "outliers": lambda rng, signal: (
        signal + rng.standard_normal(len(signal)) + 20 * (rng.random(len(signal)) < 0.01)
    ),
}
"""From the signal to the labels."""


def train(case: Case, errors: Errors, rows: int, rng: np.random.Generator) -> np.ndarray:
    """A new sample's labels and folds, and then each config's replicates' (rows,) predictions."""
    x = rng.standard_normal((2, rows, FEATURES))
    halves = 0.3 * x.sum(axis=2) + 0.5 * np.abs(x[..., 0])
    labels = errors(rng, halves.sum(axis=0))
    dataset = Dataset("", [], labels, (), pd.DataFrame())
    folds = assign_folds(dataset, FOLDS, int(rng.integers(2**30)))
    usual, other = (partial(case.learner, **{case.setting: value}) for value in case.values)
    configs = [usual(x[0], labels), usual(x[1], labels), other(x[0], labels)]
    given = np.empty((3, 1 if case.deterministic else REPLICATES, rows))
    for replicate, fold in np.ndindex(given.shape[1], FOLDS):
        test, known = np.flatnonzero(folds == fold), np.flatnonzero(folds != fold)
        if not case.deterministic:  # a tenth is set aside for validation, as in a study
            known = np.sort(rng.permutation(known)[len(known) // 10 :])
        seed = int(rng.integers(2**30))
        given[:, replicate, test] = [fit(known, test, seed) for fit in configs]
    return np.vstack([labels, folds, *given]).astype(np.float32)


def trained(
    name: str, errors: str, rows: int, count: int, seed: int = 0, cache: Path | None = None
) -> np.ndarray:
    """What `train` gives for each of `count` seeded samples."""
    path = cache / f"{name}-{errors}-{rows}-{count}-{seed}.npy" if cache else None
    if path and path.exists():
        return np.load(path)
    rng = np.random.default_rng([seed, rows, *f"{name} {errors}".encode()])
    samples = np.array([train(CASES[name], ERRORS[errors], rows, rng) for _ in range(count)])
    if path:
        np.save(path, samples)
    return samples


def analysed(sample: np.ndarray) -> Iterator[dict[str, object]]:
    """One study's two comparisons, by each metric."""
    labels, folds = sample[0].astype(float), sample[1].astype(int)
    items = Items(Truth((), labels, folds, np.arange(len(labels))))
    given = sample[2:, np.argsort(folds, kind="stable")].astype(float).reshape(3, -1, len(labels))
    record = ConfigRecord("", "", "", {}, [], deterministic=given.shape[1] == 1)
    fits = [{n: [Outcome(each, None, 0.0)] for n, each in enumerate(own)} for own in given]
    for name in METRIC_NAMES:
        metric = METRICS[name]()
        first, equal, unequal = (
            Replicates(record, own, np.array([metric.score(items, fit) for fit in own.values()]))
            for own in fits
        )
        false, found = (
            compare([(each, 1), (first, -1)], items, metric).estimate for each in (equal, unequal)
        )
        errors = [residuals(items, each) for each in (first, equal, unequal)]
        yield {
            "metric": name,
            "false": false.significant(0.05),
            "difference": found.difference,
            **found.interval()._asdict(),
            "weak": are_weak(errors[0], errors[1]),
            "warned": errors[0].is_heavy_tailed or errors[2].is_heavy_tailed,
        }


def rates(samples: np.ndarray) -> pd.DataFrame:
    """For each metric, percentages of the studies."""
    studies = pd.DataFrame([row for sample in samples for row in analysed(sample)])
    truth = studies.groupby("metric")["difference"].transform("mean")
    studies["covered"] = truth.between(studies["low"], studies["high"])
    studies["silent"] = ~studies["covered"] & ~studies["warned"]
    studies["unwarned"] = studies["false"] & ~studies["weak"]
    shown = ["false", "unwarned", "covered", "warned", "silent"]
    return 100 * studies.groupby("metric", sort=False)[shown].mean()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--errors", choices=ERRORS, action="append")
    parser.add_argument("--rows", type=int, action="append", help="200, 300 and 1000 by default")
    parser.add_argument("--studies", type=int, default=300)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--cache", type=Path, help="a folder that keeps the predictions")
    options, missed = parser.parse_args(), False
    error = (8 * 92 / options.studies) ** 0.5
    if options.cache:
        options.cache.mkdir(parents=True, exist_ok=True)
    print("| errors | rows | metric | covered | worst | warned | silent | false | unwarned |")
    for errors, rows in product(options.errors or ERRORS, options.rows or (200, 300, 1000)):
        with threadpool_limits(1):
            found = {
                name: rates(
                    trained(name, errors, rows, options.studies, options.seed, options.cache)
                )
                for name in options.cases or CASES
            }
        for metric in METRIC_NAMES:
            table = pd.DataFrame({name: own.loc[metric] for name, own in found.items()}).T
            covered, most = table["covered"], table.max()
            print(
                f"| {errors} | {rows:,} | {metric} | {covered.mean():.1f} "
                f"| {covered.min():.1f} ({covered.idxmin()}) | {table['warned'].mean():.0f} "
                f"| {most['silent']:.1f} | {most['false']:.1f} ({table['false'].idxmax()}) "
                f"| {most['unwarned']:.1f} |",
                flush=True,
            )
            missed |= rows >= FEW_EXAMPLES and most["silent"] > 8 + 2 * error
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
