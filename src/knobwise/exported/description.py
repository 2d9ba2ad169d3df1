"""What an export says of itself. These classes, as JSON, are part of its stored format."""

from dataclasses import dataclass, field
from typing import Any, Literal

from knobwise.data.dataset import LabelType
from knobwise.data.label_values import typed_labels

ChosenBy = Literal["tune", "recipe", "verdict", "score", "baseline", "user"]
TaskName = Literal["classification", "regression"]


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
    """The last decimal place that matters, for a job's own metric and for regression."""


@dataclass(frozen=True)
class Column:
    """A column of the table that a model takes."""

    name: str | int
    """Its position, if the table had no header."""
    type: str
    """As `data show` gives it."""
    dtype: str = ""
    """pandas's name for it, or `ordered` for ordered categories. Empty for the data's text."""
    values: list[Any] | None = None
    """Its categories, unless there are very many."""
    mark: str = "."
    """The decimal mark of the training file."""
    units: str = ""
    """The percent or currency sign that it had there."""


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
        return typed_labels(self.classes, self.label_type)
