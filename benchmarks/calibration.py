"""Do the intervals cover the truth as often as they claim? python -m benchmarks.calibration

Two made-up configs classify examples of uneven difficulty. An example is predicted rightly where
its lead is positive, and the lead is a sum of normal parts, so the true scores are known exactly:

    skill (config, class) + ease (example) + quirk (config, example)
        + luck (config, fit) + jitter (config, fit, example)

Nothing is trained, so this checks the intervals for a given training set, with folds too.
`benchmarks.retraining` checks the allowance for its draw. The exit status is 1 if a figure misses
its target.
"""

import argparse
import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from scipy.special import expit, ndtr

from knobwise.analysis.metrics.definition import ProbabilityMetric
from knobwise.analysis.statistics.intervals import ALPHA, Estimate, estimate
from knobwise.analysis.statistics.items import Items
from knobwise.records import Truth
from knobwise.registry import METRICS
from knobwise.search_spaces.metrics import metric_names

BASELINE_SKILL = np.array([1.0, 0.7])
"""For each of the two classes."""
NODES, WEIGHTS = np.polynomial.hermite_e.hermegauss(15)


@dataclass(frozen=True)
class World:
    """A kind of study. The sizes of the noise are standard deviations, the ease's being 1."""

    replicates: int
    folds: int
    examples: int
    metric: str = "accuracy"
    minority: float = 0.5
    dependence: str = "none"
    """`repeats`: repeated texts, in any fold. `groups`: uneven groups, each within one fold."""
    group_count: int = 0
    advantage: float = 0.05
    """The level's skill beyond the baseline's."""
    quirk: float = 0.25
    luck: float = 0.05
    jitter: float = 0.3
    note: str = ""

    def __str__(self) -> str:
        split = f"K={self.folds}" if self.folds > 1 else "fixed split"
        parts = [f"R={self.replicates}", split, f"N={self.examples}"]
        if self.group_count:
            parts.append(f"{self.group_count} {self.dependence}")
        if self.minority < 0.5:
            parts.append(f"{self.metric} at 9:1")
        if self.note:
            parts.append(self.note)
        return ", ".join(parts)


class Sample:
    """One draw of a world's examples."""

    def __init__(self, world: World, rng: np.random.Generator) -> None:
        self._world, self._rng = world, rng
        labels = np.sort(rng.random(world.examples) < world.minority).astype(int)
        groups = np.arange(world.examples)
        folds = groups % world.folds
        if world.group_count:  # a few large groups and many small ones
            shares = np.arange(1, world.group_count + 1) ** -0.7
            groups = rng.choice(world.group_count, world.examples, p=shares / shares.sum())
            folds = groups % world.folds if world.dependence == "groups" else folds
        if world.dependence == "repeats":
            labels = (rng.random(world.group_count) < world.minority).astype(int)[groups]
        order = np.argsort(folds, kind="stable")
        self._groups = groups[order]
        self.items = Items(Truth(("a", "b"), labels[order], folds[order], self._groups))
        self.items.fixed_split = True
        self._ease = self._by_example()

    def _by_example(self) -> np.ndarray:
        """Standard normal: the same for a repeated text, and half shared within a group."""
        shared = self._rng.standard_normal(self._world.examples)[self._groups]
        if self._world.dependence != "groups":
            return shared
        return (shared + self._rng.standard_normal(self._world.examples)) / np.sqrt(2)

    def train(self, skill: np.ndarray) -> tuple[np.ndarray, float]:
        """A config's (replicates, examples) values, and its score here over endless replicates."""
        world, items = self._world, self.items
        lasting = skill[items.labels] + self._ease + world.quirk * self._by_example()
        luck = world.luck * self._rng.standard_normal((world.replicates, world.folds))
        jitter = self._rng.standard_normal((world.replicates, world.examples), np.float32)
        if world.dependence == "repeats":  # one fit gives one text one answer
            keys = self._groups * world.folds + items.folds.index
            jitter = jitter[:, np.unique(keys, return_inverse=True)[1]]
        leads = lasting + luck[:, items.folds.index] + world.jitter * jitter

        metric = METRICS[world.metric]()
        logits = np.where(items.labels == 1, leads, -leads)
        if isinstance(metric, ProbabilityMetric):
            outputs = expit(2 * np.stack([-logits, logits], axis=2))
        else:
            outputs = (logits > 0).astype(np.intp)
        values = np.array([metric.values(items, output) for output in outputs])
        weights = np.full(world.examples, 1 / world.examples)
        examples = Population(lasting, items.labels, items.folds.index, weights, world.jitter)
        return values, true_score(world, examples)

    def compare(self, level: np.ndarray, baseline: np.ndarray) -> Estimate:
        step = METRICS[self._world.metric]().step(self.items)
        return estimate(self.items, level - baseline, step=step)


@dataclass(frozen=True)
class Population:
    """Kinds of example. Beside a fit's luck, each one's lead is normal with `spread`."""

    leads: np.ndarray
    labels: np.ndarray
    folds: np.ndarray
    weights: np.ndarray
    spread: float


def true_score(world: World, of: Population) -> float:
    """The metric's expected value, by formulas that share nothing with the code under test."""
    spread = np.hypot(of.spread, world.luck)
    if world.metric == "log-loss":
        losses = np.logaddexp(0, -2 * (of.leads[:, None] + spread * NODES))
        return float(of.weights @ losses @ WEIGHTS / WEIGHTS.sum())
    if world.metric == "roc-auc":  # a pair is ranked rightly if its two leads add up to over 0
        sums = [
            np.add.outer(*(of.leads[(of.folds == fold) & (of.labels == y)] for y in (0, 1))).ravel()
            for fold in np.unique(of.folds)
        ]
        return (
            100 * ndtr(np.concatenate(sums) / np.hypot(2**0.5 * of.spread, 2 * world.luck)).mean()
        )
    if world.metric == "average-precision":
        return _drawn_average_precision(world, of, 40)
    sizes = np.bincount(of.labels, of.weights)
    hits = np.bincount(of.labels, of.weights * ndtr(of.leads / spread))
    if world.metric == "accuracy":
        return 100 * hits.sum()
    if world.metric == "balanced-accuracy":
        return 100 * (hits / sizes).mean()
    return 100 * (2 * hits / (2 * hits + (sizes - hits).sum())).mean()


def _drawn_average_precision(world: World, of: Population, fits: int) -> float:
    """It has no formula, so it is the mean of many fits, which are drawn alike for each config."""
    rng, total = np.random.default_rng(0), 0.0
    for fold in np.unique(of.folds):
        leads, labels = of.leads[of.folds == fold], of.labels[of.folds == fold]
        leads = leads + world.luck * rng.standard_normal((fits, 1))
        leads += of.spread * rng.standard_normal(leads.shape)
        ranked = labels[np.argsort(np.where(labels == 1, -leads, leads))]
        total += (ranked * ranked.cumsum(axis=1) / np.arange(1, len(labels) + 1)).sum()
    return 100 * total / (fits * of.labels.sum())


def true_difference(world: World) -> float:
    """Between the level and the baseline, over all the examples there could be."""
    shares = np.array([1 - world.minority, world.minority])
    spread = float(np.linalg.norm([1, world.quirk, world.jitter]))
    if world.metric == "average-precision":  # which depends on the size of a fold
        size = world.examples // world.folds
        labels = (np.arange(size) < world.minority * size).astype(int)
        level, baseline = (
            _drawn_average_precision(
                world, Population(skill[labels], labels, np.zeros(size), shares, spread), 5000
            )
            for skill in (BASELINE_SKILL + world.advantage, BASELINE_SKILL)
        )
        return level - baseline
    level, baseline = (
        true_score(world, Population(skill, np.arange(2), np.zeros(2), shares, spread))
        for skill in (BASELINE_SKILL + world.advantage, BASELINE_SKILL)
    )
    return level - baseline


def _studies(world: World, count: int, seed: int) -> Iterator[tuple[Estimate, float]]:
    """Each study's estimate, and the true difference on its own examples."""
    rng = np.random.default_rng(seed)
    for _ in range(count):
        sample = Sample(world, rng)
        level, level_score = sample.train(BASELINE_SKILL + world.advantage)
        baseline, baseline_score = sample.train(BASELINE_SKILL)
        yield sample.compare(level, baseline), level_score - baseline_score


def coverage(world: World, studies: int, seed: int = 0) -> tuple[float, float]:
    """How often, in percent, `interval` and `seed_interval` hold their own truths."""
    truth = true_difference(world)
    covered = [
        [low <= value <= high for (low, high), value in pairs]
        for found, here in _studies(world, studies, seed)
        for pairs in [((found.interval(), truth), (found.seed_interval(), here))]
    ]
    interval, seed_interval = 100 * np.mean(covered, axis=0)
    return interval, seed_interval


def false_alarms(world: World, studies: int, seed: int = 0, levels: int = 20) -> float:
    """The percentage of studies with a `better` or `worse`, when all levels equal the baseline."""
    rng = np.random.default_rng(seed)
    alarms = 0
    for _ in range(studies):
        sample = Sample(world, rng)
        baseline, _ = sample.train(BASELINE_SKILL)
        found = (sample.compare(sample.train(BASELINE_SKILL)[0], baseline) for _ in range(levels))
        alarms += any(each.significant(ALPHA / levels) for each in found)  # Holm's first step
    return 100 * alarms / studies


def false_sames(world: World, studies: int, seed: int = 0) -> float:
    """The percentage of intervals within the margin, if the true difference is just beyond it."""
    margin = abs(true_difference(world))
    intervals = [found.interval() for found, _ in _studies(world, studies, seed)]
    return 100 * float(np.mean([-margin < low and high < margin for low, high in intervals]))


Case = tuple[World, float, float]
"""A world, and the least and the most that its figures may be."""


def steady(world: World) -> World:
    """Seeds that move whole fits but few single examples: the hardest case for Satterthwaite."""
    return replace(world, quirk=0.5, luck=0.04 * world.folds**0.5, jitter=0.05, note="steady")


def coverage_cases() -> dict[str, list[Case]]:
    grid = product((500, 10_000), (5, 10), (1, 2, 3, 10))
    plain = [World(replicates, folds, examples) for examples, folds, replicates in grid]
    clipped = [World(r, 10, n, quirk=0, note="no quirks") for n, r in product((500, 2000), (2, 10))]
    fixed = [World(r, 1, n) for n, r in product((500, 2000), (2, 3, 10))]
    fixed += [steady(World(r, 1, 2000)) for r in (2, 3)]
    kinds = [("repeats", 1000), ("groups", 200), ("groups", 30), ("groups", 10)]
    grouped = [
        World(replicates, 10, 2000, dependence=kind, group_count=count)
        for (kind, count), replicates in product(kinds, (1, 3, 10))
    ]
    skewed = [
        World(replicates, 10, examples, metric, minority=0.1)
        for metric in metric_names(is_regression=False)
        for examples, replicates in ((500, 1), (500, 10), (2000, 3))
    ]
    return {
        "plain": [(world, 93, 97 if world.replicates > 1 else 100) for world in plain],
        "clipped": [(world, 93, 100) for world in clipped],
        "fixed": [(world, 92, 100) for world in fixed],
        "groups": [(world, 92, 100) for world in grouped],
        "metrics": [(world, 92, 100) for world in skewed],
    }


def alarm_worlds() -> list[World]:
    shapes = [(1, 10, 500), (2, 5, 500), (3, 10, 500), (10, 10, 500)]
    hard = [steady(World(*shape)) for shape in [(2, 5, 2000), (2, 1, 2000)]]
    return [World(*shape) for shape in shapes] + hard


def tiny_worlds() -> list[World]:
    """Configs that seldom disagree, on few examples."""
    return [
        World(replicates, 5, examples, quirk=0.05, luck=0.005, jitter=0.02)
        for examples, replicates in product((20, 200, 1000), (1, 10))
    ]


def main() -> int:
    cases = coverage_cases()
    parts = [*cases, "alarms", "tiny"]
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--part", action="append", choices=parts, help="all by default")
    parser.add_argument("--studies", type=int, default=1000, help="twice as many for `plain`")
    arguments = parser.parse_args()
    chosen, studies = arguments.part or parts, arguments.studies
    misses = []

    def show(world: World, figures: dict[str, float], least: float, most: float) -> None:
        missed = not all(least <= figure <= most for figure in figures.values())
        misses.append(missed)
        cells = "  ".join(f"{name} {figure:5.1f}%" for name, figure in figures.items())
        mark = "  MISSED" if missed else ""
        print(f"{world!s:48}{cells}  target {least}-{most}{mark}", flush=True)

    for part in (part for part in cases if part in chosen):
        for seed, (world, least, most) in enumerate(cases[part]):
            count = 2 * studies if part == "plain" else studies  # its target has two sides
            interval, seed_interval = coverage(world, count, seed)
            show(world, {"interval": interval, "seed_interval": seed_interval}, least, most)
    for seed, world in enumerate(alarm_worlds() if "alarms" in chosen else []):
        show(world, {"any false verdict in 20 levels": false_alarms(world, studies, seed)}, 0, 6)
    for seed, world in enumerate(tiny_worlds() if "tiny" in chosen else []):
        wrong = {
            "false better or worse": false_alarms(world, studies, seed, levels=1),
            "false same": false_sames(world, studies, seed),
        }
        show(world, wrong, 0, 5)
    return int(any(misses))


if __name__ == "__main__":
    sys.exit(main())
