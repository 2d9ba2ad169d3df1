"""What a finished study says about where to search.

Only its predictions for the searched examples are read. The others must stay unseen.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from knobwise.analysis.analyse import analyse
from knobwise.analysis.findings import Panel, Row
from knobwise.analysis.selection.folds import record_on
from knobwise.analysis.selection.record import Dimension
from knobwise.analysis.statistics.verdicts import gain
from knobwise.search_spaces.levels import Change, label
from knobwise.search_spaces.space import Axis, Choices, Range, is_number
from knobwise.workflows.tuning.arena import Arena
from knobwise.workflows.tuning.fitter import Fitter

_LOG_RATIO = 8
"""A range whose ends are this far apart is searched on a log scale."""
_REASONS = {
    "tune": "a level is better than the baseline",
    "undecided": "the study could not decide",
    "leave": "no factor gains alone, so only a combination can",
}


@dataclass(frozen=True)
class Known:
    """A level that the study has compared with its baseline."""

    factor: str
    change: Change
    gain: float


@dataclass(frozen=True)
class Narrowed:
    axes: list[Axis]
    dimensions: list[Dimension]
    """Every factor, searched or held, and why."""


class Evidence:
    def __init__(self, arena: Arena, factors: Sequence[Choices], fitter: Fitter) -> None:
        self._arena, self._factors = arena, factors
        self._baseline = arena.variants.plan([], arena.whole, 1)
        self._panel: Panel | None = None
        if factors and arena.held_back.start:  # all that a fixed split tests is held back
            levels = {factor.name: factor.levels for factor in factors}
            record = fitter.stored(arena.one_at_a_time([], levels, arena.whole).manifest)
            (self._panel,) = analyse(record_on(record, range(arena.held_back.start))).panels

    def known(self) -> list[Known]:
        return [
            Known(factor.name, level, gain(row.comparison.difference, self._arena.metric))
            for factor in self._factors
            for level in factor.levels
            if (row := self._row(factor, level)) and row.comparison and not row.is_baseline
        ]

    def narrowed(self) -> Narrowed:
        """The factors that matter or are undecided, over the levels that did not hurt."""
        advice = (
            {found.factor: found.advice for found in self._panel.factors} if self._panel else {}
        )
        compared = {known.factor for known in self.known()}
        open_axes = {factor.name: axis for factor in self._factors if (axis := self._axis(factor))}
        wanted = [name for name in open_axes if advice.get(name) != "leave"] or list(open_axes)
        dimensions = []
        for factor in self._factors:
            name, hurt = factor.name, [level.name for level in self._hurt(factor)]
            if name in wanted:
                reason = _REASONS[advice[name]] if name in compared else self._no_evidence()
                reason += f"; {', '.join(hurt)} did worse or failed" * bool(hurt)
                dimensions.append(Dimension(name, str(open_axes[name]), reason))
            else:
                small = "no level can gain as much as the margin"
                reason = small if name in open_axes else "no other level is left to try"
                dimensions.append(Dimension(name, f"held at {self._at_baseline(factor)}", reason))
        return Narrowed([open_axes[name] for name in wanted], dimensions)

    def _no_evidence(self) -> str:
        if self._panel:
            return "the study has no result for it yet"
        return "the study's results are on the held-back test part"

    def _row(self, factor: Choices, level: Change) -> Row | None:
        rows = self._panel.rows if self._panel else ()
        return next((r for r in rows if (r.factor, r.level) == (factor.name, level.name)), None)

    def _hurt(self, factor: Choices) -> list[Change]:
        def hurt(row: Row) -> bool:
            if row.comparison:
                return row.comparison.verdict == "worse"
            return row.trials.failed > 0 and not row.trials.finished and not row.is_baseline

        return [level for level in factor.levels if (row := self._row(factor, level)) and hurt(row)]

    def _axis(self, factor: Choices) -> Axis | None:
        """None if only the baseline is left."""
        hurt, plan, whole = self._hurt(factor), self._arena.variants.plan, self._arena.whole
        kept = [level for level in factor.levels if level not in hurt]
        same = [one for one in kept if plan([one], whole, 1).config.id == self._baseline.config.id]
        if len(same) == len(kept):
            return None
        numbers = [self._baseline.settings.get(factor.name)]
        numbers += [_number(factor, level) for level in kept]
        if all(map(is_number, numbers)):
            kind = float if float in map(type, numbers) else int
            low, high = kind(min(numbers)), kind(max(numbers))  # type: ignore[type-var,arg-type]
            bad = [_number(factor, level) for level in hurt]
            if not any(value is not None and low < value < high for value in bad):
                return Range(factor.name, low, high, log=low > 0 and high / low >= _LOG_RATIO)
        unchanged = [] if same else [Change(self._at_baseline(factor), {})]
        return Choices(factor.name, (*unchanged, *kept))

    def _at_baseline(self, factor: Choices) -> str:
        values = {"model": self._baseline.model.name, **self._baseline.config.settings}
        name = label(values[factor.name]) if factor.name in values else "the baseline"
        taken = any(level.name == name and len(level.values) > 1 for level in factor.levels)
        return f"{name} (the baseline)" if taken else name


def _number(factor: Choices, level: Change) -> float | None:
    """The level's value, if it sets nothing but the factor's own setting, to a number."""
    value = level.values[factor.name][0] if list(level.values) == [factor.name] else None
    return value if is_number(value) else None
