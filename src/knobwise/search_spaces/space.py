"""The space of a search: the `space` of a study's `tune` section, or the study's factors."""

from dataclasses import dataclass
from typing import Any

from knobwise.errors import suggest
from knobwise.search_spaces.levels import Change, changes_of
from knobwise.search_spaces.study import Study
from knobwise.search_spaces.variants import Loader
from knobwise.search_spaces.yaml_text import Place

_RANGE_KEYS = ("low", "high", "log")


@dataclass(frozen=True)
class Range:
    """The numbers from `low` to `high` of one setting: whole ones if both are ints."""

    name: str
    low: float
    high: float
    log: bool = False

    @property
    def whole(self) -> bool:
        return isinstance(self.low, int) and isinstance(self.high, int)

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
        return Change.of(f"{value:g}" if not self.whole else str(value), {self.name: value})

    def __str__(self) -> str:
        return f"{self.low:g} to {self.high:g}" + ", on a log scale" * self.log


@dataclass(frozen=True)
class Choices:
    """Levels with no order. Each may change several settings."""

    name: str
    levels: tuple[Change, ...]

    def at(self, share: float) -> str:
        return self.levels[int(share * len(self.levels))].name

    def change(self, value: str) -> Change:
        return next(level for level in self.levels if level.name == value)

    def __str__(self) -> str:
        return ", ".join(level.name for level in self.levels)


Axis = Range | Choices


def given_space(study: Study, loader: Loader) -> list[Axis]:
    """The `space` of the `tune` section, checked against the model."""
    space: list[Axis] = []
    for name, given in study.keys.tune.space.items():
        place = ("tune", "space", name)
        if isinstance(given, dict) and any(
            key in _RANGE_KEYS and not isinstance(value, dict) for key, value in given.items()
        ):
            space.append(_range(given, place, loader))
        elif isinstance(given, list | dict) and given:
            space.append(_choices(given, place, loader))
        else:
            raise study.document.error(
                place,
                "give a list of choices, such as [relu, tanh], or a range, such as "
                f"{{low: 50, high: 600, log: true}}, not {given!r}.",
            )
    return space


def factors_of(study: Study, loader: Loader) -> list[Choices]:
    """The study's `across` keys and factors, each with all its levels."""
    sections = {"across": study.keys.across, "factors": study.keys.factors}
    factors = {
        name: _choices(levels, (section, name), loader)
        for section, entries in sections.items()
        for name, levels in entries.items()
    }
    return list(factors.values())


def _choices(levels: Any, place: Place, loader: Loader) -> Choices:
    changes = changes_of(loader.document, place, levels)
    return Choices(str(place[-1]), tuple(map(loader.load, changes)))


def _range(given: dict[str, Any], place: Place, loader: Loader) -> Range:
    name, error = str(place[-1]), loader.document.error
    for key in given:
        if key not in _RANGE_KEYS:
            raise error((*place, key), f"a range has no such key. {suggest(key, _RANGE_KEYS)}")
    low, high, log = given.get("low"), given.get("high"), given.get("log", False)
    if not (is_number(low) and is_number(high) and given["low"] < given["high"]):
        problem = f"a range needs two numbers with `low` below `high`, not {low!r} and {high!r}."
        raise error(place, problem)
    ends = given["low"], given["high"]
    if not isinstance(log, bool):
        raise error((*place, "log"), f"it must be true or false, not {log!r}.")
    if log and ends[0] <= 0:
        raise error(place, f"a range on a log scale must start above 0, not at {low}. Raise `low`.")
    if float in map(type, (*ends, loader.baseline_settings.get(name))):
        ends = float(ends[0]), float(ends[1])
    for key, value in zip(("low", "high"), ends, strict=True):
        loader.load(Change(key, {name: (value, (*place, key))}))
    return Range(name, *ends, log)


def is_number(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) < 1e300
