"""What a search leaves behind. These classes, as JSON, are its stored format.

Scores are in the metric's unit. Names, settings and causes are the user's text, unescaped.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from knobwise.analysis.cost import Cost
from knobwise.analysis.findings import Interval, Metric, Verdict
from knobwise.analysis.metrics.own import Evidence

Verb = Literal["tune", "recipe"]


@dataclass(frozen=True)
class Proposal:
    """One config that was tried on the examples of the search."""

    config: str
    params: dict[str, Any]
    """A number or a level's name for each dimension that it sets."""
    state: Literal["complete", "stopped", "failed"]
    fits: int
    score: float | None
    """If it was stopped: the leader's score plus their difference on the fits that both have."""
    seconds: float | None
    """Of one fit."""
    cause: str | None = None
    """Why it failed."""


@dataclass(frozen=True)
class Dimension:
    """A factor that was searched or held, or a stage of the recipe."""

    name: str
    values: str
    reason: str
    distribution: str | None = None
    """In Optuna's JSON, if Optuna searched it."""


@dataclass(frozen=True)
class Finalist:
    """A config that was scored on the held-back examples too."""

    config: str
    """As in `Proposal`."""
    identity: str
    """Of the same config on the whole data set, as a study has it."""
    model: str
    settings: dict[str, Any]
    """Complete, and as a study would give them."""
    naive: float
    """Its score on the examples of the search."""
    estimate: float
    """Its score on the held-back examples."""
    interval: Interval | None
    seconds: float
    """Of one fit, in the search."""


@dataclass(frozen=True)
class Confirmation:
    """The winner against the baseline, on the held-back examples."""

    difference: float
    interval: Interval | None
    verdict: Verdict


@dataclass(frozen=True)
class JobRuns:
    """The runs of each config, in a search of a job that gives its own scores."""

    searched_seeds: int
    fresh_seeds: int
    """Those that confirm the winner. A deterministic job has none."""
    folds: int
    evidence: Evidence = "runs"
    """It is `items` if held-back items were compared one by one."""


@dataclass(frozen=True)
class Search:
    """A finished run of `tune` or `recipe`."""

    verb: Verb
    study: str
    data: str
    fingerprint: str
    """Of the whole data set."""
    metric: Metric
    searched: int
    held_back: int
    """Examples, like `searched`. For a job they are items, and both are 0 if none is held back."""
    space: list[Dimension]
    proposals: list[Proposal]
    """In the order in which they were made, the baseline first."""
    baseline: Finalist
    best: Finalist
    cheapest: Finalist
    """The quickest config that came within the margin of `best` in the search, or `best`."""
    confirmation: Confirmation
    fits: int
    """All that it rests on, whether they were trained for it or found in the store."""
    importance: dict[str, float] = field(default_factory=dict)
    """Each dimension's share, from 0 to 1."""
    # Format 1 lacks the fields below, and their defaults are true of it.
    unproven: bool = False
    """Whether the winner is chosen as the better bet, though its verdict is `undecided`."""
    covers_training_set: bool = False
    """Whether the intervals allow for the draw of the training set."""
    warnings: list[str] = field(default_factory=list)
    job: JobRuns | None = None
    """None for labelled data. For a job, its fresh seeds are among what is held back."""
    command: str = ""
    """The shell command that runs it. It is empty if the study has no file."""
    cost: Cost | None = None
    shared_a_gpu: bool = False
    """If its fits did, their times are not compared."""

    @property
    def keeps_baseline(self) -> bool:
        return self.confirmation.verdict != "better" and not self.unproven

    @property
    def compared_nothing(self) -> bool:
        """Whether only the baseline has a score."""
        return all(proposal.score is None for proposal in self.proposals[1:])

    def with_settings(self, convert: Callable[[dict[str, Any]], dict[str, Any]]) -> "Search":
        """With each finalist's settings converted, to JSON data or from it."""
        baseline, best, cheapest = (
            replace(one, settings=convert(one.settings))
            for one in (self.baseline, self.best, self.cheapest)
        )
        return replace(self, baseline=baseline, best=best, cheapest=cheapest)

    def fits_baseline(self, identity: str) -> bool:
        """To make the choice a study's baseline is to agree with the search."""
        return identity in (self.baseline.identity, self.chosen.identity)

    @property
    def chosen(self) -> Finalist:
        return self.baseline if self.keeps_baseline else self.best
