"""The axes of a search's space: ranges and choices, some of which apply to one choice only."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from knobwise.search_spaces.changes import Change
from knobwise.search_spaces.study import Study


def conditional_name(key: str, parent: str, choice: str) -> str:
    """What Optuna and the report call a setting that is drawn for one choice only."""
    return f"{key} if {parent}={choice}"


@dataclass(frozen=True)
class Condition:
    """One choice of the axis `parent`."""

    parent: str
    choice: Change


@dataclass(frozen=True)
class _Axis:
    key: str
    """As the study writes it: a setting, or a name for several."""
    condition: Condition | None = field(default=None, kw_only=True)
    """The choice whose own space it is in."""

    @property
    def name(self) -> str:
        """Unlike its key, it is unique in the space."""
        if self.condition is None:
            return self.key
        return conditional_name(self.key, self.condition.parent, self.condition.choice.name)

    def applies_to(self, params: Mapping[str, Any]) -> bool:
        condition = self.condition
        return condition is None or params.get(condition.parent) == condition.choice.name

    def _with_choice(self, change: Change) -> Change:
        return change.over(self.condition.choice) if self.condition else change


@dataclass(frozen=True)
class Range(_Axis):
    """The numbers from `low` to `high` of one setting: whole ones if both are ints."""

    low: float
    high: float
    log: bool = False

    @property
    def whole(self) -> bool:
        return isinstance(self.low, int) and isinstance(self.high, int)

    def __contains__(self, value: Any) -> bool:
        is_inside = is_number(value) and self.low <= value <= self.high
        return is_inside and not (self.whole and value % 1)

    def at(self, share: float) -> float:
        """The value that lies so far along, from 0 up to but not including 1."""
        low, high = (self.low - 0.5, self.high + 0.5) if self.whole else (self.low, self.high)
        value = low * (high / low) ** share if self.log else low + (high - low) * share
        return min(max(round(value) if self.whole else value, self.low), self.high)

    def change(self, value: float) -> Change:
        """Fractions keep three digits of the range, so that a person can type the result."""
        if not self.whole:
            scale = value if self.log else self.high - self.low
            digits = 2 - int(f"{scale:e}".partition("e")[2])
            value = min(max(round(value, digits), self.low), self.high)
        name = str(value) if self.whole else f"{value:g}"
        return self._with_choice(Change.of(name, {self.key: value}))

    @property
    def examples(self) -> list[Change]:
        """Its two ends, at their places in the study."""
        within = (self.condition.parent, self.condition.choice.name) if self.condition else ()
        place, ends = ("tune", "space", *within, self.key), {"low": self.low, "high": self.high}
        return [
            self._with_choice(Change(end, {self.key: value}, {self.key: (*place, end)}))
            for end, value in ends.items()
        ]

    def __str__(self) -> str:
        ends = f"{self.low:g} to {self.high:g}"
        return f"{ends}, on a log scale" if self.log else ends


@dataclass(frozen=True)
class Choices(_Axis):
    """Levels with no order. Each may change several settings."""

    levels: tuple[Change, ...]
    with_own_space: tuple[str, ...] = ()
    """The names of the levels that are the condition of other axes."""

    def at(self, share: float) -> str:
        return self.levels[int(share * len(self.levels))].name

    def change(self, value: str) -> Change:
        return self._with_choice(next(level for level in self.levels if level.name == value))

    @property
    def examples(self) -> list[Change]:
        """A level with a space of its own is left to that space, as it is never tried alone."""
        alone = (level for level in self.levels if level.name not in self.with_own_space)
        return [self._with_choice(level) for level in alone]

    def __str__(self) -> str:
        return ", ".join(level.name for level in self.levels)


Axis = Range | Choices


def factors_of(study: Study) -> list[Choices]:
    """The study's `across` keys, factors and retuned settings, each with all its levels."""
    varied = study.across | study.factors | study.retune
    return [Choices(name, tuple(own)) for name, own in varied.items()]


def are_fractions_meant(low: int, high: int, at_baseline: Any) -> bool:
    """For a range with whole ends, as from 0 to 1 beside a baseline of 0.0 or 0.5."""
    if type(at_baseline) is not float or not low <= at_baseline <= high:
        return False
    return bool(at_baseline % 1) or (low, high) == (0, 1)


def is_number(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) < 1e300
