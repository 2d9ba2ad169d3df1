"""A confusion matrix laid out for the page, however many classes there are."""

from dataclasses import dataclass

import numpy as np
from rich.cells import cell_len

from knobwise.analysis.findings import Confusion, Panel, Row, Summary

_MOST_WITH_FIGURES = 8
_MOST_DRAWN = 60
_MISTAKES = 6


@dataclass(frozen=True)
class Matrix:
    """One config's confusion matrix, in shares (0 to 1) of each true class's examples."""

    title: str
    classes: tuple[str, ...]
    shares: list[list[float]]
    """Empty where there are too many classes to draw."""
    has_figures: bool
    """Whether the cells have room for numbers. If not, `mistakes` gives those that matter."""
    mistakes: list[tuple[str, str, float, float]]
    """The commonest (true class, predicted class, examples in a replicate, share)."""

    @property
    def rotate_labels(self) -> bool:
        """Whether the columns' names must be rotated to fit a phone."""
        return not self.has_figures or sum(cell_len(name) + 1 for name in self.classes) > 32


def rows_in_detail(panel: Panel) -> list[tuple[Row, Summary]]:
    """The baseline, and the best level if one is better."""
    better = [row for row in panel.rows if row.comparison and row.comparison.verdict == "better"]
    better.sort(key=lambda row: -abs(row.comparison.difference) if row.comparison else 0)
    return [(row, row.summary) for row in [panel.baseline, *better[:1]] if row.summary]


def matrices(panel: Panel) -> list[Matrix]:
    return [
        _matrix(row.label, panel.classes, summary.confusion)
        for row, summary in rows_in_detail(panel)
        if summary.confusion
    ]


def _matrix(title: str, classes: tuple[str, ...], confusion: Confusion) -> Matrix:
    true, predicted, counts = confusion.true, confusion.predicted, confusion.counts
    shares = counts / np.bincount(true, counts)[true]
    table = []
    if len(classes) <= _MOST_DRAWN:
        dense = np.zeros((len(classes), len(classes)))
        dense[true, predicted] = shares
        table = dense.tolist()
    has_figures = len(classes) <= _MOST_WITH_FIGURES
    wrong = [] if has_figures else [i for i in np.argsort(-counts) if true[i] != predicted[i]]
    mistakes = [
        (classes[true[i]], classes[predicted[i]], counts[i], shares[i]) for i in wrong[:_MISTAKES]
    ]
    return Matrix(title, classes, table, has_figures, mistakes)
