"""How figures and lists are written, the same in every format."""

import json
from collections.abc import Iterable
from dataclasses import dataclass

from knobwise.analysis.findings import Findings, Interval, Metric, Summary

ABSENT = "-"


@dataclass(frozen=True)
class Figures:
    """Writes scores and differences to the precision that suits a metric."""

    metric: Metric

    @property
    def _decimals(self) -> int:
        return 2 if self.metric.unit == "points" else 3

    @property
    def heading(self) -> str:
        """`accuracy (%)`, for a column or an axis."""
        return f"{self.metric.label} ({'%' if self.metric.unit == 'points' else 'nats'})"

    @property
    def margin(self) -> str:
        """`1 point`, `0.01 nats`."""
        unit = self.metric.unit
        return f"{self.metric.margin:g} {unit[:-1] if self.metric.margin == 1 else unit}"

    def plain(self, value: float | None) -> str:
        return ABSENT if value is None else f"{value:z.{self._decimals}f}"

    def signed(self, value: float | None) -> str:
        return f"{value:+.{self._decimals}f}" if value else self.plain(value)

    def score(self, value: float) -> str:
        """`81.24%`, `0.412 nats`."""
        return self.plain(value) + ("%" if self.metric.unit == "points" else " nats")

    def interval(self, interval: Interval | None) -> str:
        """`-0.52 to +3.10`."""
        return ABSENT if interval is None else " to ".join(map(self.signed, interval))

    def range(self, summary: Summary) -> str:
        """`(80.69, 81.56)`."""
        return f"({self.plain(summary.min)}, {self.plain(summary.max)})"

    def spread(self, summary: Summary | None) -> str:
        """`81.24 (80.69, 81.56)`."""
        return ABSENT if summary is None else f"{self.plain(summary.mean)} {self.range(summary)}"


def duration(seconds: float) -> str:
    """`40 ms`, `3.2 s`, `14 min`."""
    for unit, length, below in (("ms", 0.001, 0.1), ("s", 1, 120), ("min", 60, 7200)):
        if seconds < below:
            value = seconds / length
            return f"{value:.{1 if value < 9.95 else 0}f} {unit}"
    return f"{seconds / 3600:.1f} h"


def percent(share: float | None) -> str:
    """A share from 0 to 1, never rounded down to nothing."""
    if share is None:
        return ABSENT
    return "<1%" if 0 < share < 0.01 else f"{share:.0%}"


def count(number: int, noun: str) -> str:
    """`1 trial`, `1,200 trials`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listing(names: Iterable[str], most: int | None = None) -> str:
    """`a, b and c`, or `a, b and 5 more`. A repeated name is given once."""
    items = list(dict.fromkeys(names))
    if most is not None and len(items) > most + 1:
        items = [*items[:most], f"{len(items) - most:,} more"]
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def pairs(across: dict[str, str]) -> str:
    """`static=true, vectors=glove`."""
    return ", ".join(f"{key}={value}" for key, value in across.items())


def places(study: Findings) -> str:
    """`7 data sets and the values of static`: what a study's overall figures average."""
    data = {panel.data for panel in study.panels}
    parts = [count(len(data), "data set")] if len(data) > 1 else []
    if len(study.panels) > len(data):
        parts.append(f"the values of {listing(study.panels[0].across)}")
    return listing(parts)


def literal(value: object) -> str:
    """A setting or a study's key, as JSON that keeps its own script."""
    return json.dumps(value, ensure_ascii=False)


def setting(value: object) -> str:
    """A setting's value as a level would be named: `relu`, `[3, 4, 5]`, `null`."""
    return value if isinstance(value, str) else literal(value).removesuffix(".0")
