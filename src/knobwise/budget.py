"""How long a run or a search may take."""

import re
import time

from knobwise.errors import InputError

_SECONDS = {"s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}

AROUND_A_FIT = 0.1
"""About the seconds that it takes to schedule a fit and store it."""


def parse_budget(budget: str | float | None) -> float | None:
    """`20m`, `1.5h` or `90s` in seconds. A number from Python is seconds already."""
    if budget is None:
        return None
    text = budget if isinstance(budget, str) else f"{budget:f}s"
    found = re.fullmatch(r"\s*(\d{1,9}(?:\.\d*)?)\s*([a-z]+)\s*", text.lower())
    if not (found and found[2] in _SECONDS and float(found[1])):
        raise InputError(
            f"--budget is a time with its unit, such as 90s, 20m or 2h, not {budget!r}."
        )
    return float(found[1]) * _SECONDS[found[2]]


def deadline_in(seconds: float | None) -> float | None:
    return None if seconds is None else time.monotonic() + seconds
