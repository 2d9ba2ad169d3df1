"""What a finished study says about where to search.

Every result of a study depends on the held-back examples, since its fits for the other folds were
trained on them. A search that followed its noise would be flattered by those examples, so only
verdicts count here, and never the order of levels that are undecided. The one exception is
the choice among a study's few models, which the searched examples make.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from knobwise.analysis.analyse import allotted, analyse
from knobwise.analysis.findings import Row, Summary
from knobwise.analysis.selection.record import Dimension
from knobwise.analysis.statistics.verdicts import gain
from knobwise.designs.search.holdout import Holdout
from knobwise.designs.search.variants import variants_of, winning_model
from knobwise.records import StudyRecord
from knobwise.search_spaces.changes import Change
from knobwise.search_spaces.space import Axis, Choices, Range, is_number
from knobwise.values import label

_LOG_RATIO = 8
"""A range whose ends are this far apart is searched on a log scale."""
_REASONS = {
    "tune": "a level is better than the baseline",
    "combine": "it interacts, or gains in a combination",
    "undecided": "the study could not decide",
    "leave": "no factor gains alone, so only a combination can",
}


@dataclass(frozen=True)
class LevelGain:
    """A level that the study has shown to be better than its baseline."""

    changes: list[Change]
    """Several for a combination, or with the values that `retune` chose for it."""
    gain: float


@dataclass(frozen=True)
class Narrowed:
    axes: list[Axis]
    dimensions: list[Dimension]
    """Every factor, searched or held, and why."""


class EarlierResults:
    """The results that the store has of the study."""

    def __init__(self, holdout: Holdout, factors: Sequence[Choices], study: StudyRecord) -> None:
        context = holdout.context
        self._context, self._factors = context, factors
        self._baseline = context.config([], context.whole)
        record = allotted(study)
        self._report = analyse(holdout.for_verdicts(record))
        searched = holdout.for_gains(record)
        self._searched = None if searched is None else analyse(searched)
        self._is_usable = self._searched is not None  # all that a fixed split tests is held back

    def gains(self) -> list[LevelGain]:
        """Of the levels that are better on the searched examples alone."""
        if self._searched is None:
            return []
        return [
            LevelGain(changes, gain(row.comparison.difference, self._context.metric))
            for changes, row in self._levels_in(self._searched.panels[0].rows)
            if row.comparison and row.comparison.verdict == "better"
        ]

    def warnings(self) -> list[str]:
        """A search has one baseline, which may not be at the best that `retune` found for it."""
        ours, found = self._baseline.settings, self._report.panels[0].baseline.retuned or {}
        other = {key: value for key, value in found.items() if ours.get(key) != value}
        if not other:
            return []
        now = ", ".join(f"{key}={label(ours.get(key))}" for key in other)
        best = ", ".join(f"{key}={label(value)}" for key, value in other.items())
        return [
            f"The search's baseline has {now}, though the study found it best with {best}. Much of "
            f"a gain may be no more than that. To see the rest, put {best} under `baseline`."
        ]

    def summaries(self) -> dict[str, Summary]:
        """The study's results, by the id that the same config has in the search."""
        context, panel = self._context, self._report.panels[0]
        return {
            context.config(changes, context.part).id: row.summary
            for changes, row in self._levels_in(panel.rows)
            if row.summary
        }

    def narrowed(self) -> Narrowed:
        """The factors that the report does not leave, over the levels that did not hurt."""
        if model := self._winning_model():
            reason = f"{model.levels[0].name} leads the other models, so its settings are searched"
            return Narrowed([model], [Dimension(model.name, str(model), reason)])
        advice: dict[str, str] = {
            one.factor: one.advice for one in self._report.factors if self._is_usable
        }
        advice |= dict.fromkeys(self._report.entangled & advice.keys(), "combine")
        open_axes = {factor.name: axis for factor in self._factors if (axis := self._axis(factor))}
        wanted = [name for name in open_axes if advice.get(name) != "leave"]
        if not advice.keys() & wanted:  # an `across` key has no advice
            wanted = list(open_axes)
        dimensions = []
        for factor in self._factors:
            name = factor.name
            if name in wanted:
                values, reason = str(open_axes[name]), self._why_searched(factor, advice.get(name))
            else:
                values = f"held at {self._at_baseline(factor)}"
                small = "no level can gain as much as the margin"
                reason = small if name in open_axes else "no other level is left to try"
            if hurt := self._hurt(factor):
                reason += f"; {_names(hurt)} did worse or failed"
            kept = [one for one in self._hurt_somewhere(factor) if one not in hurt]
            if kept and name in wanted:
                others = "`across` values" if self._report.across else "values of the others"
                where = f"with only some {others}" if self._is_usable else "there"
                reason += f"; it includes {_names(kept)}, which did worse or failed {where}"
            dimensions.append(Dimension(name, values, reason))
        return Narrowed([open_axes[name] for name in wanted], dimensions)

    def given(self, space: list[Axis]) -> Narrowed:
        """The space of the `tune` section as it is, with a word on the levels in it that hurt."""
        dimensions = []
        for axis in space:
            reason = "the study's `tune` section"
            hurt = [
                level
                for factor in self._factors
                for level in self._hurt_somewhere(factor)
                if _includes(axis, level)
            ]
            if hurt:
                reason += f"; it includes {_names(hurt)}, which did worse or failed in the study"
            dimensions.append(Dimension(axis.name, str(axis), reason))
        return Narrowed(space, dimensions)

    def _winning_model(self) -> Choices | None:
        """The variants of another model that leads on the searched examples."""
        if self._searched is None or self._context.across:
            return None
        row = winning_model(self._searched.panels[0], self._searched.metric)
        found = self._levels_in([row] if row else [])
        return variants_of(found[0][0], self._context) if found else None

    def _why_searched(self, factor: Choices, advice: str | None) -> str:
        if not self._is_usable:
            return "the study's results are on the held-back test part"
        rows = [row for level in factor.levels for row in self._rows(factor, level)]
        if not any(row.comparison and not row.is_baseline for row in rows) and advice:
            return "the study has no result for it yet"
        return _REASONS[advice] if advice else "the study does not compare its values"

    def _levels_in(self, rows: Sequence[Row]) -> list[tuple[list[Change], Row]]:
        """Each row with the changes that make its config of the baseline."""
        levels = {(one.name, level.name): level for one in self._factors for level in one.levels}
        found = []
        for row in rows:
            retuned = {key: label(value) for key, value in (row.retuned or {}).items()}
            named = [*row.factors.items(), *retuned.items()]
            if all(one in levels for one in named):
                found.append(([levels[one] for one in named], row))
        return found

    def _rows(self, factor: Choices, level: Change) -> list[Row]:
        """The rows that have a level, alone or in a combination, on each panel."""
        rows = (row for panel in self._report.panels for row in panel.rows)
        return [row for row in rows if row.factors.get(factor.name) == level.name]

    def _hurt(self, factor: Choices) -> list[Change]:
        """The levels that are left out: those that hurt wherever they were tried."""
        levels = self._hurt_somewhere(factor) if self._is_usable else []
        return [level for level in levels if all(map(_hurts, self._rows(factor, level)))]

    def _hurt_somewhere(self, factor: Choices) -> list[Change]:
        return [
            level
            for level in factor.levels
            if any(_hurts(row) for row in self._rows(factor, level) if not row.combined)
        ]

    def _axis(self, factor: Choices) -> Axis | None:
        """None if only the baseline is left."""
        hurt, context = self._hurt(factor), self._context
        kept = [level for level in factor.levels if level not in hurt]
        same = [one for one in kept if context.config([one], context.whole).id == self._baseline.id]
        if len(same) == len(kept):
            return None
        numbers = [self._baseline.settings.get(factor.name)]
        numbers += [_number(factor.name, level) for level in kept]
        resolved = [context.config([one], context.whole).settings.get(factor.name) for one in kept]
        if all(map(is_number, numbers)) and not _may_be_counts(numbers[0], resolved):
            kind = float if float in map(type, numbers) else int
            low, high = kind(min(numbers)), kind(max(numbers))  # type: ignore[type-var,arg-type]
            bad = [_number(factor.name, level) for level in hurt]
            if not any(value is not None and low < value < high for value in bad):
                return Range(factor.name, low, high, log=low > 0 and high / low >= _LOG_RATIO)
        unchanged = [] if same else [Change.of(self._at_baseline(factor), {})]
        return Choices(factor.name, (*unchanged, *kept))

    def _at_baseline(self, factor: Choices) -> str:
        values = {"model": self._baseline.model.name, **self._baseline.shown_settings}
        name = label(values[factor.name]) if factor.name in values else "the baseline"
        taken = any(level.name == name and len(level.settings) > 1 for level in factor.levels)
        return f"{name} (the baseline)" if taken else name


def _may_be_counts(at_baseline: Any, levels: list[Any]) -> bool:
    """As with a `max_features` of 1.0, 2 and 4, where the numbers between may not be valid."""
    is_whole_float = type(at_baseline) is float and not at_baseline % 1
    fractions = [one for one in levels if type(one) is float and one != at_baseline]
    return is_whole_float and not fractions


def _hurts(row: Row) -> bool:
    if row.comparison:
        return row.comparison.verdict == "worse"
    return row.trials.failed > 0 and not row.trials.finished and not row.is_baseline


def _includes(axis: Axis, level: Change) -> bool:
    if isinstance(axis, Range):
        return _number(axis.name, level) in axis
    return any(one.settings == level.settings for one in axis.levels)


def _names(levels: Sequence[Change]) -> str:
    return ", ".join(level.name for level in levels)


def _number(setting: str, level: Change) -> float | None:
    """The level's value, if it sets nothing but this setting, to a number."""
    value = level.settings[setting] if list(level.settings) == [setting] else None
    return value if is_number(value) else None
