"""The space of a search whose study was won by another model than its baseline's."""

from functools import reduce

from knobwise.analysis.findings import Metric, Panel, Row
from knobwise.analysis.report.which_model import is_other_model, row_to_use
from knobwise.analysis.statistics.verdicts import gain
from knobwise.designs.search.context import SearchContext
from knobwise.search_spaces.changes import Change
from knobwise.search_spaces.space import Choices
from knobwise.values import label


def winning_model(panel: Panel, metric: Metric) -> Row | None:
    """The row to use, if it has another model than the baseline and gains the margin or more."""
    row = row_to_use(panel, metric)
    lead = gain(row.comparison.difference, metric) if row.comparison else 0
    return row if is_other_model(row, panel) and lead >= metric.margin else None


def variants_of(winner: list[Change], context: SearchContext) -> Choices | None:
    """The winning level, and that level with each of its model's `variants`, if it has any."""
    level = reduce(lambda base, change: change.over(base), winner)
    config = context.config([level], context.part)
    levels = {config.id: level}
    for settings in config.model.variants:
        changed = (
            f"{key}={label(value)}"
            for key, value in settings.items()
            if config.settings.get(key) != (value or None)
        )
        variant = Change.of(f"{level.name} ({' '.join(changed)})", settings).over(level)
        levels.setdefault(context.config([variant], context.part).id, variant)
    return Choices("model", tuple(levels.values())) if len(levels) > 1 else None
