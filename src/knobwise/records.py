"""What a study leaves behind: its manifest and its trials' outcomes.

This is the plain data that `tracking` stores and `analysis` reads. Replicates and folds count
from 0 here, and from 1 wherever a person reads them.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

BASELINE = "baseline"
"""The factor, and the level, of the row that all others are compared with."""

OUTPUT_HEADING = "Its output ends with:"
"""In a failure's details, the line before the last lines that the trial printed."""

Goal = Literal["maximize", "minimize"]


@dataclass(frozen=True, eq=False)
class Truth:
    """All that scoring needs to know of a data set. It holds no texts."""

    classes: tuple[str, ...]
    labels: np.ndarray
    """(examples,) each example's index into `classes`, or for regression its float64 number."""
    folds: np.ndarray
    """(examples,) the fold that tests each example; -1 outside a fixed split's test part."""
    groups: np.ndarray
    """(examples,) equal for examples that are not independent: repeated texts, or a group."""

    @property
    def is_regression(self) -> bool:
        return self.labels.dtype.kind == "f"

    @property
    def fold_count(self) -> int:
        return int(self.folds.max()) + 1

    @classmethod
    def of_folds(cls, count: int) -> "Truth":
        """For a job that loads its own data: no classes, and one stand-in example a fold."""
        return cls((), np.zeros(count, np.int64), np.arange(count), np.arange(count))


@dataclass(frozen=True)
class ConfigRecord:
    """One model with its resolved settings on one data set."""

    id: str
    data: str
    model: str
    settings: dict[str, Any]
    trials: list[list[str]]
    """`trials[replicate][fold]` is a trial's identity. A deterministic model repeats one row."""
    deterministic: bool = False


Comparison = list[tuple[str, float]]
"""A weighted sum of configs: each one's id and its weight. The weights add up to 0."""


@dataclass(frozen=True)
class Level:
    """One row of a study's table. Levels that resolve to the same settings share a config.

    Each combination of `data` and `across` has one level that changes no factor: its baseline.
    """

    data: str
    across: dict[str, str]
    """The name of the value that each `across` key has here."""
    factors: dict[str, str]
    """The name of the level that each factor has here, for those that are not at the baseline."""
    config: str
    comparison: Comparison
    """What its row reports. A baseline has none."""

    @property
    def factor(self) -> str:
        return ", ".join(self.factors) or BASELINE

    @property
    def name(self) -> str:
        return ", ".join(self.factors.values()) if self.factors else BASELINE

    @property
    def label(self) -> str:
        """`baseline`, or `maps=200`."""
        return f"{self.factor}={self.name}" if self.factors else BASELINE

    @property
    def names(self) -> list[str]:
        """What tells it from the other levels: its label, its `across` values and its data."""
        across = [f"{key}={name}" for key, name in self.across.items()]
        return [self.label, *across, f"data={self.data}"]

    @classmethod
    def against(
        cls, baseline: str, data: str, across: dict[str, str], factor: str, name: str, config: str
    ) -> "Level":
        """A level of one factor that is compared with a baseline, or that baseline itself."""
        if factor == BASELINE:
            return cls(data, across, {}, config, [])
        return cls(data, across, {factor: name}, config, [(config, 1.0), (baseline, -1.0)])


@dataclass(frozen=True)
class Manifest:
    """A study as it was planned."""

    name: str
    study: dict[str, Any]
    """The study's keys after `--set`, with defaults filled in, as JSON data."""
    command: str
    """The shell command that runs this study."""
    metric: str
    margin: float | None
    """Differences within this of zero are too small to care about. It is in points, or in the
    units of a job's own metric or of regression's, where None stands for their default."""
    truths: dict[str, Truth] = field(default_factory=dict)
    configs: dict[str, ConfigRecord] = field(default_factory=dict)
    levels: list[Level] = field(default_factory=list)
    goal: Goal | None = None
    """Of `metric`, for a job that gives its own scores. None where knobwise splits the data."""

    @property
    def is_regression(self) -> bool:
        return any(truth.is_regression for truth in self.truths.values())

    @property
    def config_truths(self) -> dict[str, Truth]:
        return {key: self.truths[config.data] for key, config in self.configs.items()}


@dataclass(frozen=True, eq=False)
class ItemScores:
    """A job's scores for its own items: questions, images, episodes."""

    ids: list[str]
    """Distinct, in no particular order."""
    scores: dict[str, np.ndarray]
    """(items,) finite float64 values of each metric."""
    groups: list[str] | None = None
    """Equal for items that are not independent."""


@dataclass(frozen=True, eq=False)
class Outcome:
    """A finished trial. Its rows are the fold's test examples, in the data set's order."""

    predicted: np.ndarray
    """(tested,) class indices, or float64 numbers. Empty for a job that gives its own scores."""
    probabilities: np.ndarray | None
    """(tested, classes), if the model gives them."""
    seconds: float
    started: float = 0.0
    """When the fit began, in seconds since 1970."""
    parameters: int | None = None
    best_epoch: int | None = None
    """The epoch that was scored, counted from 1, if the model picks one by validation."""
    curves: dict[str, list[tuple[int, float]]] = field(default_factory=dict)
    """(epoch, value) points for each name that the model logged."""
    environment: dict[str, str] = field(default_factory=dict)
    """The engine, the device and the versions of the libraries."""
    metrics: dict[str, float] = field(default_factory=dict)
    """A job's own scores, all finite. A metric of `items` is here too, as their mean."""
    items: ItemScores | None = None


@dataclass(frozen=True)
class Failure:
    """A trial that gave no predictions."""

    cause: str
    """One line."""
    details: str = ""
    """The traceback and the end of the trial's output, where there are any."""


@dataclass(frozen=True)
class TrialRecord:
    """A trial that has ended, on its way to the store."""

    id: str
    config: ConfigRecord
    replicate: int
    fold: int
    result: Outcome | Failure
    scores: dict[str, float]
    """For its run in MLflow. No report reads them."""
    output: str = ""
    """The start and the end of what it printed."""


@dataclass(frozen=True)
class StudyRecord:
    """A manifest and what the store has of its trials. A trial in neither mapping is missing."""

    manifest: Manifest
    outcomes: Mapping[str, Outcome]
    failures: Mapping[str, Failure]
