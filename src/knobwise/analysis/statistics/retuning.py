"""Best against best: the comparison of levels that each have several candidate configs."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from knobwise.analysis.findings import Interval
from knobwise.analysis.statistics.comparisons import PairedDifference, Terms, common_replicates
from knobwise.analysis.statistics.intervals import ALPHA, Estimate
from knobwise.analysis.statistics.items import Items
from knobwise.analysis.statistics.replicates import Replicates

_BLOCKS = 5
"""Into how many parts the items of a fixed split are cut, for choosing on the others."""


@dataclass(frozen=True, eq=False)
class Retuned(Replicates):
    """A level's scores, each from the candidate that was best without it.

    `config` and `fits` are those of the candidate that was chosen most often.
    """

    contenders: Sequence[Replicates] = ()
    """The candidates that may be the best, the one with the best mean first."""
    candidates: int = 1


def retuned(candidates: Sequence[Replicates], items: Items, *, maximize: bool) -> Retuned:
    """Choose among candidates that have the same replicates."""
    numbers = common_replicates([(each, 0) for each in candidates])
    values = np.array([each.values_of(numbers) for each in candidates])
    gains = values if maximize else -values  # (candidates, replicates, items)
    blocks = items.folds.index if len(items.folds) > 1 else items.groups.index % _BLOCKS
    unseen, chosen = np.empty(values.shape[1:]), Counter[int]()
    for replicate in range(len(numbers)):
        others = np.delete(gains, replicate, axis=1) if len(numbers) > 1 else gains
        totals = others.sum(axis=1)
        for block in np.unique(blocks):
            inside = blocks == block
            best = int((totals if inside.all() else totals[:, ~inside]).sum(axis=1).argmax())
            unseen[replicate, inside] = values[best, replicate, inside]
            chosen[best] += 1

    scores = gains.mean(axis=2)
    ranking = np.argsort(-scores.mean(axis=1), kind="stable").tolist()
    usual = candidates[max(ranking, key=chosen.__getitem__)]
    # One that never reaches the leader's worst score is left out, as it may vary without bound.
    floor = scores[ranking[0]].min() if len(numbers) > 1 else -math.inf
    contenders = [candidates[index] for index in ranking if scores[index].max() >= floor]
    fits = {number: usual.fits_of([number]) for number in numbers}
    return Retuned(usual.config, fits, unseen, contenders, len(candidates))


@dataclass(frozen=True)
class BestEstimate(Estimate):
    """The estimate of a weighted sum of levels' best scores.

    The sum is above a value if the added levels' leaders beat every contender of the subtracted
    ones by that much. Only the picking of those leaders needs a correction, so each end of the
    interval is widened for the candidates of one side.
    """

    lower: Sequence[Estimate] = ()
    """The added leaders against each of the subtracted contenders, the subtracted leaders first."""
    upper: Sequence[Estimate] = ()
    picks: tuple[int, int] = (1, 1)
    """In how many ways the added leaders, and the subtracted ones, could have been picked."""

    @property
    def measurable(self) -> bool:
        return self.lower[0].measurable

    @property
    def seeds_only(self) -> bool:
        return self.lower[0].seeds_only

    def interval(self) -> Interval:
        return self._between(lambda each, picks: each.half_width(ALPHA / picks))

    def seed_interval(self) -> Interval:
        return self._between(lambda each, picks: each.seed_half_width(ALPHA / picks))

    def cautious_interval(self, alpha: float) -> Interval:
        return self._between(lambda each, picks: each.cautious_half_width(alpha / picks))

    def half_width(self, alpha: float) -> float:
        return self._far_side(self._between(lambda each, picks: each.half_width(alpha / picks)))

    def cautious_half_width(self, alpha: float) -> float:
        return self._far_side(self.cautious_interval(alpha))

    def reach(self) -> float:
        if math.isinf(self.lower[0].reach()):
            return math.inf
        return max(map(abs, self.cautious_interval(ALPHA))) - abs(self.difference)

    def significant(self, alpha: float) -> bool:
        side = self.difference < 0
        return all(
            each.difference * self.difference > 0 and each.significant(alpha / self.picks[side])
            for each in (self.lower, self.upper)[side]
        )

    def disagrees_enough(self, alpha: float) -> bool:
        return self.lower[0].disagrees_enough(alpha / self.picks[self.difference < 0])

    def projected(self, replicates: int) -> "BestEstimate":
        """The leaders alone, with the seeds' variance that this estimate has."""
        first = replace(self.lower[0], squares=self.squares, looks=self.looks)
        leaders = [first.projected(replicates)]
        return replace(self, squares=leaders[0].squares, lower=leaders, upper=leaders)

    def _between(self, half_width: Callable[[Estimate, int], float]) -> Interval:
        def ends(side: Sequence[Estimate], picks: int, sign: int) -> list[float]:
            return [each.difference + sign * half_width(each, picks) for each in side]

        low = min(self.difference, *ends(self.lower, self.picks[0], -1))
        high = max(self.difference, *ends(self.upper, self.picks[1], 1))
        return Interval(max(low, self.bounds[0]), min(high, self.bounds[1]))

    def _far_side(self, interval: Interval) -> float:
        return max(self.difference - interval.low, interval.high - self.difference)


def compare_best(terms: Terms, compare: Callable[[Terms], PairedDifference]) -> PairedDifference:
    """`compare`, for terms of which some may be `Retuned`."""
    paired = compare(terms)
    levels = {index: each for index, (each, _) in enumerate(terms) if isinstance(each, Retuned)}
    if not levels:
        return paired
    leaders = [
        (levels[index].contenders[0] if index in levels else each, weight)
        for index, (each, weight) in enumerate(terms)
    ]
    first = compare(leaders).estimate
    sides: list[list[Estimate]] = [[first], [first]]
    picks = [1, 1]
    for index, level in levels.items():
        weight = terms[index][1]
        picks[weight < 0] *= level.candidates
        for other in level.contenders[1:]:
            swapped = [*leaders[:index], (other, weight), *leaders[index + 1 :]]
            sides[weight > 0].append(compare(swapped).estimate)
    shared = {name: getattr(first, name) for name in Estimate.__dataclass_fields__}
    shared["difference"] = paired.estimate.difference
    found = BestEstimate(**shared, lower=sides[0], upper=sides[1], picks=(picks[0], picks[1]))
    return replace(paired, estimate=found)
