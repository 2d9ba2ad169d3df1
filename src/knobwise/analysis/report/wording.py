"""Formatting of figures and lists, shared by all formats of the report."""

import json
import math
from collections.abc import Iterable
from dataclasses import dataclass

from knobwise.analysis.findings import Findings, Interval, Metric, Summary
from knobwise.values import as_json

NO_VALUE = "-"
_MOST_DIGITS = 9


def fitted(value: float, decimals: int) -> str:
    """A figure of any size to this decimal place, but never rounded to zero.

    It has an exponent where it would be long: `1.234e-5`, or `3.403e38` for a diverged run.
    """
    if not value:
        return f"{0:.{decimals if 0 < decimals <= 6 else 0}f}"
    exponent = math.floor(math.log10(abs(value)))
    digits = exponent + 1 + decimals
    if digits > _MOST_DIGITS:
        decimals, digits = 3 - exponent, 4
    if exponent >= 7 or (exponent < -3 and max(decimals, -exponent) > 6):
        return short_exponent(f"{value:.{max(digits, 2) - 1}e}")
    return f"{value:.{max(decimals, -exponent, 0)}f}"


def short_exponent(figure: str) -> str:
    """`1.5e-05` as `1.5e-5`, and `2e+06` as `2e6`."""
    mantissa, _, exponent = figure.partition("e")
    return f"{mantissa}e{int(exponent)}" if exponent else figure


@dataclass(frozen=True)
class Figures:
    """Formats scores and differences to the precision that suits a metric."""

    metric: Metric

    @property
    def _decimals(self) -> int:
        if self.metric.decimals is not None:
            return self.metric.decimals
        return 2 if self.metric.unit == "points" else 3

    @property
    def _score_unit(self) -> str:
        return "%" if self.metric.unit == "points" else f" {self.metric.unit}".rstrip()

    @property
    def heading(self) -> str:
        """The heading of a column or an axis: `accuracy (%)`."""
        if self.metric.in_own_units:
            return self.metric.label
        return f"{self.metric.label} ({self._score_unit.strip()})"

    @property
    def unit(self) -> str:
        """What a change is in: `points`, `val_loss`."""
        return self.metric.unit or self.metric.label

    @property
    def direction(self) -> str:
        return f"{'higher' if self.metric.higher_is_better else 'lower'} is better"

    @property
    def gain(self) -> str:
        """What a gain is: `gain in points`, `gain, as a fall in val_loss`."""
        if self.metric.in_own_units and not self.metric.higher_is_better:
            return f"gain, as a fall in {self.unit}"
        return f"gain in {self.unit}"

    @property
    def margin(self) -> str:
        """The margin with its unit: `1 point`, `0.01 nats`."""
        margin, unit = self.metric.margin, self.metric.unit
        if self.metric.in_own_units:
            return short_exponent(f"{float(f'{margin:.3g}'):g}")
        return f"1 {unit.removesuffix('s')}" if margin == 1 else f"{margin:g} {unit}"

    def plain(self, value: float | None) -> str:
        if value is None:
            return NO_VALUE
        if self.metric.in_own_units:
            return fitted(value, self._decimals)
        return f"{value:z.{self._decimals}f}"

    def nonzero(self, value: float) -> str:
        """A figure with more decimals if it would otherwise be rounded to zero."""
        text = self.plain(value)
        if value == 0 or float(text) != 0:
            return text
        return f"{value:.{-math.floor(math.log10(abs(value)))}f}"

    def signed(self, value: float | None) -> str:
        if value and self.metric.in_own_units:
            return f"+{self.plain(value)}" if value > 0 else self.plain(value)
        return f"{value:+.{self._decimals}f}" if value else self.plain(value)

    def score(self, value: float) -> str:
        """A score with its unit: `81.24%`, `0.412 nats`."""
        return self.plain(value) + self._score_unit

    def interval(self, interval: Interval | None) -> str:
        """An interval of a difference: `-0.52 to +3.10`."""
        return NO_VALUE if interval is None else " to ".join(map(self.signed, interval))

    def range(self, summary: Summary) -> str:
        """The lowest and highest score: `(80.69, 81.56)`."""
        return f"({self.plain(summary.min)}, {self.plain(summary.max)})"

    def spread(self, summary: Summary | None) -> str:
        """The mean and its range: `81.24 (80.69, 81.56)`."""
        return NO_VALUE if summary is None else f"{self.plain(summary.mean)} {self.range(summary)}"


def duration(seconds: float) -> str:
    """A time in the unit that suits it: `40 ms`, `3.2 s`, `14 min`."""
    for unit, length, below in (("ms", 0.001, 0.1), ("s", 1, 120), ("min", 60, 7200)):
        if seconds < below:
            value = seconds / length
            return f"{value:.{1 if value < 9.95 else 0}f} {unit}"
    return f"{seconds / 3600:.1f} h"


def percent(share: float | None) -> str:
    """A share from 0 to 1, never rounded down to nothing."""
    if share is None:
        return NO_VALUE
    return "<1%" if 0 < share < 0.01 else f"{share:.0%}"


def count(number: int, noun: str) -> str:
    """A number with its noun: `1 trial`, `1,200 trials`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def join_names(names: Iterable[str], most: int | None = None) -> str:
    """A list in words, each name once: `a, b and c`, or `a, b and 5 more`."""
    items = list(dict.fromkeys(names))
    if most is not None and len(items) > most + 1:
        items = [*items[:most], f"{len(items) - most:,} more"]
    if len(items) < 2:
        return "".join(items)
    return f"{', '.join(items[:-1])} and {items[-1]}"


def across_label(across: dict[str, str]) -> str:
    """The label of some `across` values: `static=true, vectors=glove`."""
    return ", ".join(f"{key}={value}" for key, value in across.items())


def averaged_over(study: Findings) -> str:
    """The panels that overall figures average: `7 data sets and the values of static`."""
    data = {panel.data for panel in study.panels}
    parts = [count(len(data), "data set")] if len(data) > 1 else []
    if len(study.panels) > len(data):
        parts.append(f"the values of {join_names(study.panels[0].across)}")
    return join_names(parts)


def json_text(value: object) -> str:
    """A setting or a study's key, as JSON that keeps its own script."""
    return json.dumps(as_json(value), ensure_ascii=False)


def setting_text(value: object) -> str:
    """A setting's value as a level would be named: `relu`, `[3, 4, 5]`, `null`."""
    return value if isinstance(value, str) else json_text(value)
