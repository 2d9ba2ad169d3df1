"""Do the verdicts hold for learners that are really trained? python -m benchmarks.retraining

Each study draws a new sample of two classes, whose normal features are shifted up or down for the
class, and cross-validates three configs. The first two have the same settings and see different
halves of the features, so they are equal by symmetry. The third sees the first one's features
with another setting, and their true difference is taken as its mean over all the studies.

In brackets is each figure as it would be if the training set were taken as given. The exit status
is 1 if a figure misses its target by more than two standard errors.
"""

import argparse
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks import learners
from knobwise.analysis.metrics.definition import MetricDefinition
from knobwise.analysis.statistics.comparisons import compare
from knobwise.analysis.statistics.intervals import Estimate
from knobwise.analysis.statistics.items import Items
from knobwise.analysis.statistics.replicates import Replicates
from knobwise.records import ConfigRecord, Outcome, Truth
from knobwise.registry import METRICS
from knobwise.search_spaces.metrics import metric_names

FOLDS, REPLICATES = 10, 3
BATCH = 50
"""Studies are drawn, and cached, this many at a time."""


@dataclass(frozen=True)
class Case:
    """A learner, its setting in the equal configs and in the unequal one, and its data."""

    learner: Callable[..., learners.Fit]
    setting: str
    values: tuple[float, float]
    features: int
    shift: float
    informative: int | None = None
    """How many of the features are shifted, if not all."""
    deterministic: bool = False
    """Whether it trains on the validation rows too, so that one replicate serves."""


CASES = {
    "ridge-10": Case(learners.ridge, "penalty", (0.002, 3), 10, 0.3),
    "ridge-50": Case(learners.ridge, "penalty", (0.002, 3), 50, 0.05),
    "neighbour": Case(learners.neighbours, "count", (1, 3), 5, 0.3),
    "tree": Case(learners.tree, "depth", (3, 1), 5, 0.3),
    "centroid": Case(learners.centroid, "share", (1, 0.25), 200, 0.02),
    "deep-tree": Case(learners.tree, "depth", (100, 5), 5, 0.3),
    "forest": Case(learners.forest, "depth", (6, 2), 5, 0.3),
    "boosting": Case(learners.boosting, "rate", (0.5, 0.1), 5, 0.3),
    "lasso-weak": Case(learners.lasso, "penalty", (0.5, 2), 30, 0.2, informative=5),
    "lasso-strong": Case(learners.lasso, "penalty", (2, 2.2), 30, 0.2, informative=5),
    "network": Case(learners.network, "units", (8, 2), 10, 0.2),
}
CASES |= {
    f"{name}-once": replace(CASES[name], deterministic=True)
    for name in ("neighbour", "tree", "centroid")
}


def train(
    case: Case, rows: int, rng: np.random.Generator, fold_count: int = FOLDS
) -> tuple[np.ndarray, np.ndarray]:
    """A new sample's (rows,) labels, and (3 configs, replicates, rows) probabilities of class 1."""
    folds = np.arange(rows) * fold_count // rows
    labels = np.sort(rng.integers(2, size=rows)).reshape(-1, fold_count).T.ravel()  # stratified
    x = rng.standard_normal((2, rows, case.features), np.float32)
    x[..., : case.informative] += case.shift * (2 * labels[:, None] - 1)
    usual, other = (partial(case.learner, **{case.setting: value}) for value in case.values)
    configs = [usual(x[0], labels), usual(x[1], labels), other(x[0], labels)]
    given = np.empty((3, 1 if case.deterministic else REPLICATES, rows), np.float32)
    for replicate, fold in np.ndindex(given.shape[1], fold_count):
        test, known = np.flatnonzero(folds == fold), np.flatnonzero(folds != fold)
        if not case.deterministic:  # a tenth is set aside for validation, as in a study
            known = np.sort(rng.permutation(known)[len(known) // 10 :])
        seed = int(rng.integers(2**30))
        given[:, replicate, test] = [fit(known, test, seed) for fit in configs]
    return labels, given


def trained(
    name: str, rows: int, count: int, cache: Path | None = None
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """What `train` gives for each of `count` seeded samples."""
    for start in range(0, count, BATCH):
        path = cache / f"{name}-{rows}-{start}.npz" if cache else None
        if path and path.exists():
            with np.load(path) as stored:
                labels, given = stored["labels"], stored["given"]
        else:
            rng = np.random.default_rng([rows, start, *name.encode()])
            samples = [train(CASES[name], rows, rng) for _ in range(BATCH)]
            labels, given = map(np.array, zip(*samples, strict=True))
            if path:
                np.savez(path, labels=labels.astype(np.int8), given=given)
        yield from zip(labels[: count - start], given, strict=False)


def against_first(
    truth: Truth, given: Iterable[np.ndarray], metric: MetricDefinition
) -> list[Estimate]:
    """Each config against the first, from their (replicates, rows) probabilities of class 1."""
    items, order = Items(truth), np.argsort(truth.folds, kind="stable")
    configs = []
    for ones in given:
        both = np.stack([1 - ones[:, order], ones[:, order]], axis=2)
        fits = {
            number: [Outcome(each.argmax(axis=1), each, 0.0)] for number, each in enumerate(both)
        }
        record = ConfigRecord("", "", "", {}, [], deterministic=len(ones) == 1)
        values = np.array([metric.score(items, fit) for fit in fits.values()])
        configs.append(Replicates(record, fits, values))
    return [compare([(each, 1), (configs[0], -1)], items, metric).estimate for each in configs[1:]]


def with_given_training_set(found: Estimate) -> Estimate:
    items = copy(found.items)
    items.fixed_split = True
    return replace(found, items=items)


def percent(events: Iterable[bool]) -> float:
    return 100 * float(np.mean(list(events)))


def coverage(estimates: Sequence[Estimate]) -> float:
    """The percentage of the intervals that hold the mean of the differences."""
    mean = float(np.mean([each.difference for each in estimates]))
    return percent(low <= mean <= high for low, high in (each.interval() for each in estimates))


class Rates(NamedTuple):
    """Percentages of the studies."""

    false: float
    """The equal configs get `better` or `worse`."""
    false_in_tail: float
    """The same at the 0.5% level, where Holm's correction looks first among ten levels."""
    covered: float
    power: float
    """The unequal configs get `better` or `worse`."""

    @classmethod
    def of(cls, equal: Sequence[Estimate], unequal: Sequence[Estimate]) -> "Rates":
        return cls(
            percent(each.significant(0.05) for each in equal),
            percent(each.significant(0.005) for each in equal),
            coverage(unequal),
            percent(each.significant(0.05) for each in unequal),
        )

    def miss_targets(self, studies: int) -> bool:
        errors = [(self.false, 6), (self.false_in_tail, 1), (100 - self.covered, 7)]
        return any(
            rate > most + 2 * (most * (100 - most) / studies) ** 0.5 for rate, most in errors
        )


def estimates(
    name: str, rows: int, count: int, metric: str = "accuracy", cache: Path | None = None
) -> tuple[list[Estimate], list[Estimate]]:
    """Each study's difference between the equal configs, and between the unequal ones."""
    found = []
    for labels, given in trained(name, rows, count, cache):
        truth = Truth(("a", "b"), labels, np.arange(rows) * FOLDS // rows, np.arange(rows))
        found.append(against_first(truth, given, METRICS[metric]()))
    return [each[0] for each in found], [each[1] for each in found]


def training_share(estimates: Sequence[Estimate]) -> float:
    """The variance that seeds and test examples leave unexplained, over the examples' own."""
    first = estimates[0]
    spread = np.var([each.difference for each in estimates], ddof=1)
    seeds, examples = np.mean([(e.squares.replicates, e.squares.excess) for e in estimates], axis=0)
    return float((spread * first.squares.count * first.items.count - seeds) / examples - 1)


def widening(found: Estimate) -> float:
    return found.half_width(0.05) / with_given_training_set(found).half_width(0.05)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--rows", type=int, action="append", help="200, 1000 and 5000 by default")
    parser.add_argument("--studies", type=int, help="1000 by default, and 300 over 1000 rows")
    parser.add_argument("--metric", choices=metric_names(is_regression=False), default="accuracy")
    parser.add_argument("--cache", type=Path, help="a folder that keeps the predictions")
    options, missed = parser.parse_args(), False
    if options.cache:
        options.cache.mkdir(parents=True, exist_ok=True)
    print("| case | rows | share | false at 5% | at 0.5% | difference | covered | power | widest |")
    for rows, name in product(options.rows or (200, 1000, 5000), options.cases or CASES):
        count = options.studies or (1000 if rows <= 1000 else 300)
        with threadpool_limits(1):
            equal, unequal = estimates(name, rows, count, options.metric, options.cache)
        ours = Rates.of(equal, unequal)
        plain = Rates.of(*(list(map(with_given_training_set, each)) for each in (equal, unequal)))
        cells = [f"{one:.1f} ({other:.1f})" for one, other in zip(ours, plain, strict=True)]
        cells.insert(2, f"{np.mean([each.difference for each in unequal]):+.2f}")
        cells.insert(0, f"{training_share(equal):.1f}")
        widest = max(widening(each) for each in equal + unequal if each.step)
        cells.append(f"{widest:.2f}")
        if ours.miss_targets(count) or widest > 1.45:
            missed = True
            cells.append("MISSED")
        print(f"| {name} | {rows:,} | {' | '.join(cells)} |", flush=True)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
