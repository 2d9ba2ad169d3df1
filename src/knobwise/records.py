"""What a study leaves behind: its manifest and its trials' outcomes.

This is the plain data that `tracking` stores and `analysis` reads. Replicates and folds count
from 0 here, and from 1 wherever a person reads them.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

import numpy as np

from knobwise.curves import Points
from knobwise.values import label as value_label

BASELINE = "baseline"
"""The factor, and the level, of the row that all others are compared with."""

OUTPUT_HEADING = "Its output ends with:"
"""In a failure's details, the line before the last lines that the trial printed."""

Goal = Literal["maximize", "minimize"]
Stopped = Literal["decided", "needs-data", "limit", "budget"]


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
Weights = tuple[tuple[str, float], ...]
"""A comparison with each config once and in order, so that equal comparisons are equal keys."""


def planned_looks(first: int, last: int) -> tuple[int, ...]:
    """The numbers of replicates after which to look: the two ends, and the powers of 2 between."""
    between = (2**power for power in range(1, last.bit_length()) if first < 2**power < last)
    return tuple(sorted({first, *between, last}))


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
        """`baseline`, `maps=200`, or `maps=200, dropout=0.1`."""
        return ", ".join(f"{factor}={name}" for factor, name in self.factors.items()) or BASELINE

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
    candidates: dict[str, list[str]] = field(default_factory=dict)
    """With `retune`, the configs among which a level gets its best. The first stands for them in
    `levels`, and is the key here."""
    out_of_time: bool = False
    """Whether its last run ended at its budget, with trials left."""

    @property
    def looks(self) -> tuple[int, ...]:
        """The numbers of replicates after which `replicates: auto` looks. Empty without it."""
        if self.study.get("replicates") != "auto":
            return ()
        return planned_looks(self.study["min_replicates"], self.study["max_replicates"])

    @property
    def most_replicates(self) -> int:
        """What it plans for each config, though `auto` gives most of them fewer."""
        if "replicates" not in self.study:
            return max(len(config.trials) for config in self.configs.values())
        return int(self.study["max_replicates" if self.looks else "replicates"])

    @property
    def retuned(self) -> list[str]:
        return list(self.study.get("retune", ()))

    def candidates_of(self, config: str) -> list[str]:
        return self.candidates.get(config, [config])

    def names_in(self, level: Level) -> dict[str, list[str]]:
        """`Level.names` for each of a level's configs, with the values that `retune` gave it."""
        label, *rest = level.names
        names = {}
        for key in self.candidates_of(level.config):
            settings = self.configs[key].settings
            values = [
                f"{one}={value_label(settings[one])}" for one in self.retuned if one in settings
            ]
            names[key] = [label, *values, *rest]
        return names

    @property
    def data_sets(self) -> list[str]:
        return list(dict.fromkeys(level.data for level in self.levels))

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


class Table(Protocol):
    """An array, or what `np.asarray` reads one from."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    def __array__(self) -> np.ndarray: ...


@dataclass(frozen=True, eq=False)
class Outcome:
    """A finished trial. Its rows are the fold's test examples, in the data set's order."""

    predicted: np.ndarray
    """(tested,) class indices, or float64 numbers. Empty for a job that gives its own scores."""
    probabilities: Table | None
    """(tested, classes), if the model gives them."""
    seconds: float
    started: float = 0.0
    """When the fit began, in seconds since 1970."""
    parameters: int | None = None
    best_epoch: int | None = None
    """The epoch that was scored, counted from 1, if the model picks one by validation."""
    curves: Mapping[str, Points] = field(default_factory=dict)
    """(epoch, value) points for each name that the model logged."""
    environment: dict[str, str] = field(default_factory=dict)
    """The engine, the device and the versions of the libraries."""
    metrics: dict[str, float] = field(default_factory=dict)
    """A job's own scores, all finite. A metric of `items` is here too, as their mean."""
    items: ItemScores | None = None

    @property
    def shared_a_gpu(self) -> bool:
        """If so, its `seconds` tell as much of its neighbours as of itself."""
        return self.environment.get("device") == "cuda" and self.environment.get("gpus") != "1"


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
    began: float = 0.0
    """When its latest run began, in seconds since 1970."""
    stopped: Mapping[Weights, Stopped] | None = None
    """Once it is cut to the replicates that `auto` or a budget gave: why a comparison stopped."""
    spare: Mapping[str, int] = field(default_factory=dict)
    """By config, how many whole replicates the store has beyond those that are planned."""
    dropped: Sequence[Level] = ()
    """The levels that the study once had beside the same baselines."""

    def ended_replicates(self, config: ConfigRecord) -> int:
        """How many of its first replicates have no trial left to run."""
        for number, trials in enumerate(config.trials):
            if not all(trial in self.outcomes or trial in self.failures for trial in trials):
                return number
        return len(config.trials)
