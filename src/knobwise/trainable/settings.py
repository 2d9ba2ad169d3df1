"""Checks for a model's settings. Each returns the value in its one canonical form."""

import math
from collections.abc import Collection, Iterable
from typing import Any

from knobwise.errors import suggest
from knobwise.trainable.model import SettingError
from knobwise.values import checked


def as_written(key: str, value: Any, default: Any = None) -> Any:
    """For a user's model or command, which may take any value that keeps its type."""
    try:
        return checked(value, default)
    except ValueError as error:
        raise SettingError(key, f"{key} {error}.") from error


def refusal(key: str, rule: str, value: Any) -> SettingError:
    """The error for a value that breaks a rule such as "a whole number from 1 to 9"."""
    return SettingError(key, f"{key} must be {rule}, but it is {value!r}.")


def check_keys(model: str, keys: Iterable[str], valid: Collection[str]) -> None:
    for key in keys:
        if key not in valid:
            problem = f"The model {model} has no setting {key!r}. {suggest(str(key), valid)}"
            raise SettingError(key, problem)


def flag(key: str, value: Any) -> bool:
    if not isinstance(value, bool):
        raise refusal(key, "true or false", value)
    return value


def choice(key: str, value: Any, valid: Collection[str]) -> str:
    if not isinstance(value, str) or value not in valid:
        raise SettingError(key, f"{key} cannot be {value!r}. {suggest(str(value), valid)}")
    return value


def whole_number(key: str, value: Any, *, low: int, high: int) -> int:
    """An int from `low` to `high`, both included. 3.0 is 3."""
    if not _is_whole(value, low, high):
        raise refusal(key, f"a whole number from {low:,} to {high:,}", value)
    return int(value)


def whole_numbers(key: str, value: Any, *, low: int, high: int, most: int) -> tuple[int, ...]:
    """One to `most` ints, in the order given. A bare number is a list of one."""
    items = value if isinstance(value, list | tuple) else [value]
    if not 1 <= len(items) <= most or not all(_is_whole(item, low, high) for item in items):
        raise refusal(key, f"a list of 1 to {most} whole numbers from {low:,} to {high:,}", value)
    return tuple(int(item) for item in items)


def rate(key: str, value: Any) -> float:
    """A float that is at least 0 and below 1."""
    if not _is_number(value) or not 0 <= value < 1:
        raise refusal(key, "a number that is at least 0 and below 1", value)
    return abs(float(value))  # -0.0 would hash differently


def positive(key: str, value: Any) -> float:
    if not _is_number(value) or value <= 0:
        raise refusal(key, "a number above 0", value)
    return float(value)


def at_least_zero(key: str, value: Any) -> float:
    if not _is_number(value) or value < 0:
        raise refusal(key, "a number that is at least 0", value)
    return abs(float(value))


def share(key: str, value: Any) -> float:
    if not _is_number(value) or not 0 < value <= 1:
        raise refusal(key, "a number above 0 and at most 1", value)
    return float(value)


def positive_or_none(key: str, value: Any) -> float | None:
    if value is not None and (not _is_number(value) or value <= 0):
        raise refusal(key, "a number above 0, or null", value)
    return None if value is None else float(value)


def vector_sources(key: str, value: Any) -> str | tuple[str, ...]:
    """A name or a path, or several to be put side by side. A list of one is its item."""
    items = value if isinstance(value, list | tuple) else [value]
    if not items or not all(isinstance(item, str) and item for item in items):
        raise refusal(key, "a catalogue name, a file, or a list of them", value)
    return str(items[0]) if len(items) == 1 else tuple(str(item) for item in items)


def _is_number(value: Any) -> bool:
    # Unlike math.isfinite, the comparison also copes with an int too large for a float.
    return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 1e300


def _is_whole(value: Any, low: int, high: int) -> bool:
    return _is_number(value) and value == math.floor(value) and low <= value <= high
