"""What more replicates may do for an undecided comparison."""

import math
from bisect import bisect_left
from dataclasses import dataclass, replace
from functools import cache

from scipy.special import chdtri, ndtr, ndtri

from knobwise.analysis.findings import Remedy
from knobwise.analysis.statistics.intervals import FEW_DF, Estimate
from knobwise.records import planned_looks

WORTH_TRYING = 0.2
"""The chance of a verdict for which more replicates are advised, and given by `auto`."""
_UNLIKELY, _LIKELY = 0.05, 0.9
"""The chances of a verdict at the two ends of the range that is advised."""
_MORE = (1, 2, 3, 4, 5, 6, 8, 10, 12, 15, 20, 25, 30, 40, 50, 60, 80, 100)
MOST_MORE_REPLICATES = _MORE[-1]
_QUANTILES = (0.03, 0.2, 0.5, 0.8, 0.97)
_WEIGHTS = (0.08, 0.26, 0.32, 0.26, 0.08)
_COUNTLESS = 10**6
_FIRST_SOUND_LOOK, _FEW_EXAMPLES = 4, 10
"""Before that look, a lasting part that rests on so few examples is little more than a guess."""


@dataclass(frozen=True)
class Prospects:
    """An undecided estimate, which must come within `margin` or be significant at `alpha`."""

    estimate: Estimate
    margin: float
    alpha: float

    def chance(self, replicates: int) -> float:
        """Of a verdict with so many replicates in all, if they are added as `auto` adds them.

        The difference, the seeds' variance and the examples' lasting part may all turn out
        otherwise than they look now.
        """
        now = self.estimate
        squares, df = now.squares, now.seeds().df
        looks = planned_looks(min((*now.looks, squares.count)), replicates)
        # The standard error that seed noise gives the lasting part, on these same examples.
        noise = 2 * squares.rest * (squares.rest + 2 * squares.excess)
        error = math.sqrt(noise / max(squares.examples_df, 1))
        total = 0.0
        for quantile, weight in zip(_QUANTILES, _WEIGHTS, strict=True):
            seeds = max(squares.replicates * df / chdtri(df, quantile), squares.rest)
            examples = max(squares.examples + float(ndtri(quantile)) * error, 0.0)
            then = replace(squares, replicates=seeds, examples=examples)
            maybe = replace(now, squares=then, looks=looks)
            drift = math.sqrt(maybe.seeds().value * (1 - squares.count / replicates))
            total += weight * self._chance_after(maybe.projected(replicates), drift)
        return total

    def is_worth(self, replicates: int) -> bool:
        """Whether to go on towards so many. Two or three runs are too few to give up on."""
        found = self.estimate
        if not self._depends_on_seeds:
            return False
        if found.seeds_hidden or found.seeds().df <= FEW_DF:
            return True
        squares = found.squares
        is_rough = squares.count < _FIRST_SOUND_LOOK and squares.examples_df < _FEW_EXAMPLES
        wanted = _UNLIKELY if is_rough else WORTH_TRYING
        return found.measurable and self.chance(replicates) >= wanted

    @property
    def needs_data(self) -> bool:
        """Whether no number of replicates is likely to settle it."""
        found = self.estimate
        if found.seeds_only and found.measurable:
            return False
        return not (self._depends_on_seeds and found.measurable) or (
            self.chance(_COUNTLESS) < WORTH_TRYING
        )

    def remedy(self) -> Remedy:
        found, count = self.estimate, self.estimate.squares.count
        only_data = Remedy(None, "only more data")
        if not self._depends_on_seeds:
            return only_data
        if found.seeds_hidden:
            text = "more replicates" if found.seeds_only else "more replicates or more data"
            return Remedy(1, text, (1, None))
        if not found.measurable:
            return Remedy(None, "scores that vary with the seed")

        chance = cache(lambda more: self.chance(count + more))

        def fewest(wanted: float) -> int | None:
            index = bisect_left(_MORE, True, key=lambda more: chance(more) >= wanted)
            return _MORE[index] if index < len(_MORE) else None

        most = chance(MOST_MORE_REPLICATES)
        if most < WORTH_TRYING:
            over = f"over {MOST_MORE_REPLICATES} more replicates"
            if found.seeds_only:
                return Remedy(None, over)
            return only_data if self.needs_data else Remedy(None, f"more data, or {over}")
        low, high = fewest(_UNLIKELY) or 1, fewest(_LIKELY)
        text = _range_text(low, high, found.seeds_only)
        return Remedy(self._if_unchanged(), text, (low, high), high or fewest(0.8 * most))

    def _if_unchanged(self) -> int | None:
        """The fewest more that would do if the difference and the variances stayed as they are."""
        found = self.estimate

        def is_enough(more: int) -> bool:
            return bool(self._chance_after(found.projected(found.squares.count + more), 0.0))

        more = bisect_left(range(MOST_MORE_REPLICATES + 1), True, lo=1, key=is_enough)
        return more if more <= MOST_MORE_REPLICATES else None

    @property
    def _depends_on_seeds(self) -> bool:
        found = self.estimate
        return not found.deterministic and (len(found.items.groups) > 1 or found.seeds_only)

    def _chance_after(self, then: Estimate, drift: float) -> float:
        """`drift` is the standard deviation of how far the difference will have moved."""
        size, near = abs(then.difference), max(self.margin - then.reach(), 0.0)
        if not drift:
            return float(size < near or then.significant(self.alpha))
        far = math.inf
        if then.disagrees_enough(self.alpha):
            far = max(then.cautious_half_width(self.alpha), near)

        def within(limit: float) -> float:
            return float(ndtr((limit - size) / drift) - ndtr((-limit - size) / drift))

        return within(near) + 1 - within(far)


def _range_text(low: int, high: int | None, seeds_only: bool) -> str:
    if high is None:
        least = "more replicates" if low == 1 else f"at least {low} more replicates"
        most = f"over {MOST_MORE_REPLICATES}" if seeds_only else "with more data"
        return f"{least}, perhaps {most},"
    if low < high:
        return f"{low} to {high} more replicates"
    return "1 more replicate" if high == 1 else f"{high} more replicates"
