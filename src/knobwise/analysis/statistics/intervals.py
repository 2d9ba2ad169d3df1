"""Intervals and p-values, computed from mean squares."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from knobwise.analysis.findings import Interval
from knobwise.analysis.metrics.definition import ROUNDING
from knobwise.analysis.statistics.anova import MeanSquares, mean_squares
from knobwise.analysis.statistics.items import Items
from knobwise.analysis.statistics.looks import last_look_alpha

ALPHA = 0.05
TRAINING_SHARE = 1.5
"""The variance from the training set, as a multiple of the lasting variance from the test examples.
It is about what the least stable learners of `benchmarks.retraining` need."""
MOST_WIDENING = 1.44
"""The most that the training set widens an interval: a limit on the power that it costs."""
FEW_DF = 2.5
"""A variance with fewer degrees of freedom decides nothing by itself."""

Bounds = tuple[float, float]
UNBOUNDED = (-math.inf, math.inf)


class Variance(NamedTuple):
    """An estimate of a variance, with its degrees of freedom."""

    value: float
    df: float

    def half_width(self, alpha: float) -> float:
        return -float(stdtrit(self.df, alpha / 2)) * math.sqrt(self.value)


def satterthwaite(*terms: Variance) -> Variance:
    """The sum of independent estimates, of which some may be negative."""
    total = sum(term.value for term in terms)
    spread = sum(term.value**2 / term.df for term in terms)
    fewest = min(term.df for term in terms)
    return Variance(total, max(total**2 / spread, fewest) if spread else fewest)


@dataclass(frozen=True)
class Estimate:
    """The estimate of a weighted sum of configs' scores, with all that decides its uncertainty."""

    difference: float
    items: Items
    squares: MeanSquares
    deterministic: bool
    """All the configs are known to have no seed noise."""
    step: float
    """How far one example that changed sides would move the difference."""
    disagreements: int
    """The number of groups on which the sum is not zero."""
    bounds: Bounds = UNBOUNDED
    """Of the possible values of the sum."""
    unpaired_seeds: float = 0.0
    """What `squares.replicates` would be if the configs' seed noises were independent."""
    looks: tuple[int, ...] = ()
    """The planned looks of `replicates: auto`. Intervals and p-values then hold at all at once."""

    @property
    def measurable(self) -> bool:
        """Whether there are at least two of everything that varies."""
        fits = self.squares.count * len(self.items.folds)
        return len(self.items.groups) > 1 and (fits > 1 or self.deterministic)

    @property
    def seeds_hidden(self) -> bool:
        """Whether there is seed noise that cannot be told from the rest."""
        return self.squares.count == 1 and not self.deterministic

    @property
    def seeds_only(self) -> bool:
        """Whether nothing but the seeds is taken to vary."""
        return False

    def interval(self) -> Interval:
        return around(self.difference, self.half_width(ALPHA), self.bounds)

    def seed_interval(self) -> Interval:
        return around(self.difference, self.seed_half_width(ALPHA), self.bounds)

    def cautious_interval(self, alpha: float) -> Interval:
        return around(self.difference, self.cautious_half_width(alpha), self.bounds)

    def seed_half_width(self, alpha: float) -> float:
        alpha = self._at_this_look(alpha, lasting=0.0)
        if self.seeds_hidden:
            return max(self._given_training_set(alpha), self._unseen(alpha))
        return self.seeds().half_width(alpha)

    def half_width(self, alpha: float) -> float:
        """The half-width of the interval that misses the truth with probability `alpha`."""
        return self._half_width(self._at_this_look(alpha, self._lasting))

    def cautious_half_width(self, alpha: float) -> float:
        """The half-width that decisions rest on: `half_width`, unless luck may have made it small.

        A variance with one or two degrees of freedom is often far too small. The seeds' is then
        raised to what the single examples and the configs' own replicates show.
        """
        half_width, squares = self.half_width(alpha), self.squares
        if squares.count == 1 or self.seeds().df > FEW_DF or not self.disagreements:
            return half_width
        seeds = max(squares.replicates, squares.rest, self.unpaired_seeds)
        raised = replace(self, squares=replace(squares, replicates=seeds))
        return max(half_width, raised.half_width(alpha))

    def reach(self) -> float:
        """How far the truth may be from `difference`, for a claim that it is small."""
        if self.items.grouped and self.items.examples_df < FEW_DF and self.step:
            return math.inf  # two or three groups may agree by luck
        return self.cautious_half_width(ALPHA)

    def significant(self, alpha: float) -> bool:
        """Whether the interval at `alpha` leaves out zero, on enough disagreements to say so."""
        size = abs(self.difference)
        return self.disagrees_enough(alpha) and self.cautious_half_width(alpha) < size

    def disagrees_enough(self, alpha: float) -> bool:
        """Whether an exact sign test could reach `alpha`, if all disagreements went one way."""
        return 2.0 ** (1 - self.disagreements) <= self._at_this_look(alpha, self._lasting)

    def p_value(self) -> float:
        """The least `alpha` at which the difference is significant, down to 1e-15."""
        low, high = math.log(1e-15), 0.0
        for _ in range(24):
            middle = (low + high) / 2
            low, high = (low, middle) if self.significant(math.exp(middle)) else (middle, high)
        return math.exp(high)

    def projected(self, replicates: int) -> "Estimate":
        """This estimate as it would be with so many replicates."""
        return replace(self, squares=self.squares.projected(replicates))

    def seeds(self) -> Variance:
        """The variance of `difference` over reruns on the same examples."""
        df = (self.squares.count - 1) * self.items.seeds_df
        return self._variance(self.squares.replicates, df)

    def _half_width(self, alpha: float) -> float:
        return max(self._with_training_set(alpha), self._unseen(alpha))

    @property
    def _lasting(self) -> float:
        """The variance that no replicate lessens, on the scale of `squares.replicates`."""
        if self.seeds_hidden:
            return 0.0
        share = 1 if self.items.fixed_split else 1 + TRAINING_SHARE
        return share * self.squares.excess / self.squares.count

    def _at_this_look(self, alpha: float, lasting: float) -> float:
        """The part of `alpha` that is spent at this number of replicates."""
        if not self.looks or self.deterministic:
            return alpha
        seeds = max(self.squares.replicates, self.squares.rest) if lasting else 1.0
        variances = seeds / np.array([*self.looks, self.squares.count]) + lasting
        information = variances[-2] / variances
        return float(information[-1]) * last_look_alpha(alpha, information[:-1])

    def _variance(self, mean_square: float, df: float) -> Variance:
        return Variance(mean_square / (self.squares.count * self.items.count), max(df, 1.0))

    def _unseen(self, alpha: float) -> float:
        """The effect of disagreements so rare that a sample has probability `alpha` to show none.

        At 5% this is the rule of three.
        """
        return -math.log(alpha) * self.step

    def _with_training_set(self, alpha: float) -> float:
        """The t half-width, widened for the draw of the training set unless the split is fixed.

        An example moves the estimate when it is tested, and again when it is trained on. Stored
        predictions show only the first, so the second is taken to be an unstable learner's.
        """
        given, squares = self._given_training_set(alpha), self.squares
        if self.items.fixed_split or not squares.excess:
            return given
        if self.seeds_hidden:
            examples = self._variance(squares.examples, squares.examples_df)
            share = (examples.half_width(alpha) / given) ** 2
        else:
            share = squares.excess / (squares.replicates + squares.excess)
        return given * min(math.sqrt(1 + TRAINING_SHARE * share), MOST_WIDENING)

    def _given_training_set(self, alpha: float) -> float:
        """The t half-width for seeds and test examples alone."""
        squares = self.squares
        examples = self._variance(squares.examples, squares.examples_df)
        if self.deterministic:
            return examples.half_width(alpha)
        if self.seeds_hidden:
            folds = self._variance(squares.folds, self.items.folds_df)
            return max(examples.half_width(alpha), folds.half_width(alpha))

        seeds = self.seeds()
        if not squares.excess:
            return seeds.half_width(alpha)
        rest = self._variance(-squares.rest, (squares.count - 1) * examples.df)
        excess = self._variance(squares.excess, examples.df)
        parts = seeds.half_width(alpha), excess.half_width(alpha)
        # With few degrees of freedom Satterthwaite's interval can be narrower than one part's own.
        # Far out in the tail, where Holm's correction looks, it takes Banerjee's sum to mend it.
        least = math.hypot(*parts) if alpha < ALPHA else max(parts)
        return max(satterthwaite(seeds, examples, rest).half_width(alpha), least)


def estimate(
    items: Items,
    differences: np.ndarray,
    *,
    step: float,
    deterministic: bool = False,
    rounding: float = ROUNDING,
) -> Estimate:
    """The estimate from the (replicates, examples) weighted sum of some configs' values."""
    differs = (np.abs(differences) > rounding).any(axis=0)
    disagreements = int(np.count_nonzero(np.bincount(items.groups.index, differs)))
    if not disagreements:  # nothing shows that an unseen disagreement would not fill a group
        step *= items.count / items.groups.effective_count()
    difference = float(differences.mean())
    return Estimate(
        difference=difference if abs(difference) > rounding else 0.0,
        items=items,
        squares=mean_squares(items, differences),
        deterministic=deterministic,
        step=step,
        disagreements=disagreements,
    )


def around(centre: float, half_width: float, bounds: Bounds) -> Interval:
    """A symmetric interval, cut to the values that are possible."""
    return Interval(max(centre - half_width, bounds[0]), min(centre + half_width, bounds[1]))
