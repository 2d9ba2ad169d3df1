"""The warnings of a regression: the cases in which its intervals were measured to be too bold."""

from collections.abc import Callable

from knobwise.analysis.findings import Panel, Row
from knobwise.analysis.statistics.residuals import are_weak

FEW_EXAMPLES = 300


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
    (
        _has_heavy_tails,
        "A few large errors weigh heavily in the scores of {}, so the intervals may be too narrow. "
        "Check those rows' labels, and if the labels are skewed, as prices are, predict their "
        "logarithm.",
    ),
    (
        _may_hide_tails,
        f"Fewer than {FEW_EXAMPLES} examples are tested, which can miss a large error that comes "
        "once in a hundred. If the data has such errors, the intervals are too narrow.",
    ),
    (
        _is_decided_weakly,
        "Both sides explain little of the label, where the luck of the training rows can make a "
        "verdict. Confirm these on more data: {}.",
    ),
]
