"""What `analyse` finds: every figure that a report shows, so that renderers only format.

Scores, differences and intervals are in the metric's unit: percent, nats for log-loss, or a job's
own. A figure that cannot be had is None, never NaN. Names and causes are the user's text,
unescaped.
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from knobwise.analysis.metrics.definition import MetricDefinition
from knobwise.analysis.metrics.own import Evidence, OwnMetric
from knobwise.analysis.statistics.residuals import Residuals
from knobwise.records import BASELINE, ConfigRecord, Manifest, Stopped
from knobwise.registry import METRICS

Verdict = Literal["better", "worse", "same", "undecided"]
InteractionVerdict = Literal["interacts", "additive", "undecided"]
Advice = Literal["tune", "leave", "undecided"]


class Interval(NamedTuple):
    """A 95% confidence interval."""

    low: float
    high: float


@dataclass(frozen=True)
class Metric:
    """The metric of one study, with its margin. A stored search holds these fields."""

    name: str
    """One of `registry.METRICS`, unless `is_own`."""
    label: str
    """For a sentence or an axis: `balanced accuracy`, `ROC-AUC`."""
    unit: str
    """The unit of a difference. Scores whose differences are in points are in percent."""
    higher_is_better: bool
    margin: float
    """The study's margin in `unit`. A point of log-loss is 0.01 nats."""
    is_own: bool = False
    """Whether a job computed it. Then `unit` is empty, and the names are the user's text."""
    decimals: int | None = None
    """The last decimal place that matters, if `in_own_units`. It is -2 for hundreds."""

    @property
    def in_own_units(self) -> bool:
        """Whether scores may be of any size and have no unit to print: a job's, or regression's."""
        return not self.unit

    @property
    def definition(self) -> MetricDefinition:
        if self.is_own:
            return OwnMetric(self.name)
        definition: MetricDefinition = METRICS[self.name]()
        return definition


@dataclass(frozen=True)
class Progress:
    """A count of trials, each identity once. The last three add up to the first."""

    planned: int
    finished: int
    failed: int
    missing: int


@dataclass(frozen=True)
class FailedTrial:
    """Where a failed trial belongs. Replicates and folds count from 0."""

    id: str
    panel: str
    """`Panel.title`."""
    level: str
    """`Row.label` of the first level that has this trial."""
    replicate: int
    fold: int


@dataclass(frozen=True)
class FailureGroup:
    """The trials that failed for one cause."""

    cause: str
    details: str
    """The first one's traceback, if it has one."""
    trials: tuple[FailedTrial, ...]


@dataclass(frozen=True)
class Noise:
    """Why the score of one fit (one seed on one fold) varies, as standard deviations."""

    seeds: float | None
    """From the seed. None with one replicate, where it hides in the other two."""
    folds: float | None
    """From which examples were trained on. None for a fixed split."""
    examples: float
    """From which examples were tested."""

    @property
    def shares(self) -> tuple[float, float, float]:
        """The parts of the variance (seeds, folds, examples). They add up to 1, or are all 0."""
        seeds, folds, examples = (
            (sd or 0.0) ** 2 for sd in (self.seeds, self.folds, self.examples)
        )
        total = seeds + folds + examples or 1.0
        return seeds / total, folds / total, examples / total


@dataclass(frozen=True)
class Curve:
    """A logged value's mean at each epoch, over the fits that logged it there."""

    epochs: tuple[int, ...]
    values: tuple[float, ...]
    """On the scale that the model logged them."""


@dataclass(frozen=True, eq=False)
class Confusion:
    """A confusion matrix, kept sparse because there may be hundreds of classes."""

    classes: int
    true: np.ndarray
    predicted: np.ndarray
    counts: np.ndarray
    """(cells,) like the two above: the examples in each cell, as a mean over replicates."""

    def matrix(self) -> np.ndarray:
        """(true class, predicted class) examples, in the order of `Panel.classes`."""
        matrix = np.zeros((self.classes, self.classes))
        matrix[self.true, self.predicted] = self.counts
        return matrix


@dataclass(frozen=True, eq=False)
class Summary:
    """A config's results over its whole replicates: those in which every fold has finished."""

    scores: tuple[float, ...]
    """One for each whole replicate; just one for a deterministic model."""
    mean: float
    min: float
    max: float
    sd: float | None
    """Over replicates. None with one replicate; 0 for a deterministic model."""
    deterministic: bool
    seconds: float
    """The mean time of one fit."""
    parameters: int | None
    noise: Noise | None
    """None for a job's own scores, like `confusion`."""
    curves: dict[str, Curve]
    confusion: Confusion | None
    beats_guessing: bool
    """Whether the mean is better than `Panel.guessing` by more than the noise, if there is one."""
    cut_short: bool
    """Whether most fits were at their best in their last epoch."""
    residuals: Residuals | None = None
    """For regression, in the place of `confusion`."""
    shared_a_gpu: bool = False
    """If any fit did, `seconds` is not compared with other configs'."""

    @property
    def per_million_parameters(self) -> float | None:
        """The mean score for each million trained parameters."""
        return self.mean * 1e6 / self.parameters if self.parameters else None


@dataclass(frozen=True)
class Remedy:
    """What would settle a comparison."""

    more_replicates: int | None
    """So many would do if the figures stayed as they are. They will not, so no text gives it."""
    text: str
    """A phrase that `would tell` can follow: `2 to 12 more replicates`, `only more data`."""
    more_replicates_range: tuple[int, int | None] | None = None
    """It has no upper end if 100 more may not do. None if more replicates are not worth trying."""
    to_allow: int | None = None
    """How many more the advised command allows."""


@dataclass(frozen=True)
class Comparison:
    """The estimate of a level's weighted sum of configs, on the replicates whole for them all."""

    replicates: int
    difference: float
    """The level's score minus the baseline's, so for log-loss a negative one is an improvement."""
    interval: Interval | None
    """Would it hold on new test examples and, with folds, a new training set? None exactly when
    `verdict` is."""
    seed_interval: Interval | None
    """Would a rerun on these same examples agree? None exactly when `verdict` is."""
    p_value: float | None
    """After Holm's correction over the data set's levels."""
    verdict: Verdict | None
    """None where the noise cannot be measured, as with one replicate of one fixed split."""
    remedy: Remedy | None
    """Given when the verdict is `undecided` or None."""
    wrong_way: float | None
    """How often (0 to 1) one run of each, a whole replicate, ranks the two the other way round
    from `difference`. None with one replicate or no difference."""
    wrong_way_one_fold: float | None
    """The same for one fit of each on one fold. None for a fixed split or no difference."""
    withheld: bool = False
    """Whether it is `undecided` though `interval` looks decisive, because the noise was measured
    on too few replicates or groups."""


@dataclass(frozen=True, eq=False)
class Row:
    """One level of one factor, a combination of levels, or the baseline."""

    factor: str
    level: str
    config: ConfigRecord
    is_baseline: bool
    """True for the baseline's row and for any level that resolves to the baseline's config."""
    trials: Progress
    summary: Summary | None
    """None if the config has no score."""
    comparison: Comparison | None
    """None in the baseline's own row, and where no replicate is whole for both. Another level
    with the baseline's config is `same`, with a difference and intervals of zero."""
    problem: str | None
    """Why `summary` or a level's `comparison` is None, as a phrase for a table's cell."""
    stopped: Stopped | None = None
    """Why `replicates: auto` gives it no more."""
    candidates: tuple[ConfigRecord, ...] = ()
    """Those that `retune` tried for it. `config` is the one that was chosen most often."""
    retuned: dict[str, Any] | None = None
    """The values of the retuned settings in `config`."""
    combined: dict[str, str] = field(default_factory=dict)
    """The level of each factor, if it changes several. `factor` and `level` then list them."""

    @property
    def configs(self) -> tuple[ConfigRecord, ...]:
        return self.candidates or (self.config,)

    @property
    def key(self) -> str:
        """The id that stands for it in the manifest's levels and comparisons."""
        return self.configs[0].id

    @property
    def factors(self) -> dict[str, str]:
        """The level of each factor that it changes."""
        return self.combined or ({} if self.factor == BASELINE else {self.factor: self.level})

    @property
    def label(self) -> str:
        """`baseline`, `maps=200`, or `maps=200, dropout=0.1`."""
        return ", ".join(f"{factor}={level}" for factor, level in self.factors.items()) or BASELINE


@dataclass(frozen=True)
class Effect:
    """What a factor's best or worst level does."""

    level: str
    gain: float
    """Over the baseline. Positive is better for every metric, log-loss too; negative is a loss."""
    interval: Interval | None
    """Of `gain`, widened for the picking of this level. On one panel it leaves out zero exactly
    if the level is `better` or `worse`."""


@dataclass(frozen=True)
class Importance:
    """How much one factor matters, on one panel or as a mean over the panels."""

    factor: str
    best: Effect | None
    """The best of the levels that are proven to gain, or else of all but the baseline's, so its
    gain may be negative. None if no such level has been compared."""
    worst: Effect | None
    """Likewise, the worst of those that are proven to lose."""
    span: float
    """From the worst score to the best, the baseline's included. Factors are ranked by it."""
    advice: Advice
    """`tune`: a level is better. `leave`: no level can gain as much as the margin."""
    can_hurt: bool
    """Whether a level is worse."""


@dataclass(frozen=True, eq=False)
class Panel:
    """One data set under one combination of the `across` values."""

    title: str
    """`cr`, or `cr (static=true)`."""
    data: str
    across: dict[str, str]
    classes: tuple[str, ...]
    examples: int
    """How many are tested: rows, or a job's items. 0 for `runs`."""
    folds: int
    """1 for a fixed split."""
    guessing: float | None
    """The score of always guessing the largest class (for log-loss, the classes' shares). None
    for a job's own scores."""
    rows: tuple[Row, ...]
    """The baseline's first, then the levels in the study's order."""
    factors: tuple[Importance, ...]
    """The one that matters most first."""
    evidence: Evidence = "predictions"
    best: tuple[Row, ...] = ()
    """In a grid, or with combinations: the best-scoring config, then those that cannot be told
    from it. The truly best one is among them in 95% of studies."""

    @property
    def seeds_only(self) -> bool:
        """Whether each interval is its seed interval."""
        return self.evidence == "runs" and self.folds == 1

    @property
    def baseline(self) -> Row:
        return self.rows[0]


@dataclass(frozen=True)
class MainEffect:
    """In a grid, a level against the baseline's value, as a mean over the other factors."""

    data: str
    across: dict[str, str]
    factor: str
    level: str
    averaged_over: tuple[str, ...]
    comparison: Comparison | None
    problem: str | None


@dataclass(frozen=True)
class Side:
    """One of an interaction's two levels, with its effect."""

    factor: str
    level: str
    base: str | None
    """The baseline's value, if the factor is a setting or an `across` key."""
    is_across: bool
    alone: Comparison | None
    together: Comparison | None
    """Its effect once the other side is at its level."""

    @property
    def label(self) -> str:
        return f"{self.factor}={self.level}"


@dataclass(frozen=True, eq=False)
class Interaction:
    """What two levels do together, beyond the sum of what each does alone."""

    data: str
    across: dict[str, str]
    """The values of the `across` keys that are not one of its sides."""
    sides: tuple[Side, Side]
    averaged_over: tuple[str, ...]
    """A grid's other factors."""
    scores: tuple[float | None, ...]
    """With neither level, the first, the second, and both."""
    comparison: Comparison | None
    """Of both - first - second + neither."""
    problem: str | None

    @property
    def is_across(self) -> bool:
        return any(side.is_across for side in self.sides)

    @property
    def verdict(self) -> InteractionVerdict | None:
        match self.comparison and self.comparison.verdict:
            case "better" | "worse":
                return "interacts"
            case "same":
                return "additive"
            case "undecided":
                return "undecided"
        return None


class ScreenedPair(NamedTuple):
    """Two factors under a screen, with how many pairs of their levels it chose."""

    data: str
    across: dict[str, str]
    factors: tuple[str, str]
    tried: int
    possible: int


@dataclass(frozen=True, eq=False)
class Findings:
    """The analysis of one study."""

    manifest: Manifest
    metric: Metric
    trials: Progress
    failures: tuple[FailureGroup, ...]
    """The commonest cause first."""
    warnings: tuple[str, ...]
    """Sentences for the top of a report. If trials failed or are missing, the first says so."""
    panels: tuple[Panel, ...]
    factors: tuple[Importance, ...]
    """Over all panels, the one that matters most first. With one panel, that panel's."""
    across: "Findings | None" = None
    """The `across` keys as the factors of a study of their own, with a panel for each data set.
    Its baseline has each key's first value."""
    interactions: tuple[Interaction, ...] = ()
    main_effects: tuple[MainEffect, ...] = ()
    screened: tuple[ScreenedPair, ...] = ()

    @cached_property
    def entangled(self) -> set[str]:
        """The factors that interact with another, or that gain in a combination.

        An `across` key that interacts is among them. Its partner is judged with each of its values.
        """
        factors = {
            side.factor
            for one in self.interactions
            for side in one.sides
            if one.verdict == "interacts" and (side.is_across or not one.is_across)
        }
        rows = (row for panel in self.panels for row in panel.rows if row.comparison)
        better = (row for row in rows if row.comparison and row.comparison.verdict == "better")
        return factors | {factor for row in better for factor in row.combined}

    @property
    def ranking(self) -> list[Importance]:
        """The factors and the `across` keys, the one that matters most first."""
        keys = self.across.factors if self.across else ()
        return sorted([*self.factors, *keys], key=lambda each: -each.span)
