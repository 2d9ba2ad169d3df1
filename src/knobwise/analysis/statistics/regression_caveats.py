"""The warnings of a regression: the cases in which its intervals were measured to be too bold."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from knobwise.analysis.findings import Panel, Row
from knobwise.analysis.statistics.items import Items
from knobwise.analysis.statistics.residuals import are_weak, residuals_of
from knobwise.records import Outcome, Truth

FEW_EXAMPLES = 300

_HEAVY_TAILS = (
    "A few large errors weigh heavily in the scores of {}, so the intervals may be too narrow. "
    "Check those rows' labels, and if the labels are skewed, as prices are, predict their "
    "logarithm."
)
_HIDDEN_TAILS = (
    f"Fewer than {FEW_EXAMPLES} examples are tested, which can miss a large error that comes once "
    "in a hundred. If the data has such errors, the intervals are too narrow."
)
_WEAK = (
    "Both sides explain little of the label, where the luck of the training rows can make a "
    "verdict. Confirm these on more data: {}."
)


def _has_heavy_tails(_: Panel, row: Row) -> bool:
    return bool(row.summary and row.summary.residuals and row.summary.residuals.is_heavy_tailed)


def _may_hide_tails(panel: Panel, row: Row) -> bool:
    is_small = row.summary and row.summary.residuals and panel.examples < FEW_EXAMPLES
    return bool(is_small) and not any(_has_heavy_tails(panel, each) for each in panel.rows)


def _is_decided_weakly(panel: Panel, row: Row) -> bool:
    if panel.folds == 1 or not row.comparison or row.comparison.verdict not in ("better", "worse"):
        return False
    ours, theirs = (side.summary and side.summary.residuals for side in (row, panel.baseline))
    return bool(ours and theirs and are_weak(ours, theirs))


REGRESSION_CHECKS: list[tuple[Callable[[Panel, Row], object], str]] = [
    (_has_heavy_tails, _HEAVY_TAILS),
    (_may_hide_tails, _HIDDEN_TAILS),
    (_is_decided_weakly, _WEAK),
]


def search_warnings(truth: Truth, finalists: Iterable[Sequence[Outcome]]) -> list[str]:
    """The same on tails for a search, from its finalists' fits on the searched part."""
    if not truth.is_regression:
        return []
    items, folds = Items(truth), truth.fold_count
    whole = [fits[:folds] for fits in finalists if len(fits) >= folds]
    predicted = (np.concatenate([fit.predicted for fit in fits]) for fits in whole)
    if any(residuals_of(items, each).is_heavy_tailed for each in predicted):
        return [_HEAVY_TAILS.format("the search")]
    return [_HIDDEN_TAILS] if items.count < FEW_EXAMPLES else []
