"""What an export says of itself. These classes, as JSON, are part of its stored format."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

from knobwise.data.dataset import LabelType

ChosenBy = Literal["tune", "recipe", "verdict", "baseline", "user"]
TaskName = Literal["classification", "regression"]
_READERS: dict[LabelType, Callable[[str], Any]] = {
    "text": str,
    "integer": int,
    "float": float,
    "boolean": lambda name: name.lower() == "true",
}


@dataclass(frozen=True)
class Expected:
    """What the config scored on examples that it was not trained on."""

    metric: str
    score: float
    """In percent, in nats for log-loss, or in a job's own units."""
    interval: tuple[float, float] | None
    """95%. Only a search's held-back examples give one."""
    selected: bool
    """Whether the examples that gave the score may also have picked the config."""
    how: str
    """Sentences on how it was measured, and on what it does not cover."""
    decimals: int | None = None
    """The last decimal place that matters, for a job's own metric alone."""


@dataclass(frozen=True)
class Column:
    """A column of the table that a model takes."""

    name: str | int
    """Its position, if the table had no header."""
    type: str


@dataclass(frozen=True)
class Description:
    study: str
    data: str
    model: str
    settings: dict[str, Any]
    chosen_by: ChosenBy
    reason: str
    expected: Expected | None
    classes: list[str]
    """Empty for regression, and for a job."""
    examples: int
    """How many the fit was given. 0 if only the settings are saved."""
    tokeniser: str = ""
    """Empty for a job."""
    max_tokens: int | None = None
    label_type: LabelType = "text"
    """Format 1 lacks it, and all that follows."""
    command: str | None = None
    """For a shell in the study's folder: the study's command with these settings."""
    task: TaskName | None = "classification"
    """None for a job, which loads its own data."""
    columns: list[Column] = field(default_factory=list)
    """Empty if the model takes texts."""

    @property
    def labels(self) -> list[Any]:
        """The classes, comparable with the user's own labels."""
        return [_READERS[self.label_type](name) for name in self.classes]
