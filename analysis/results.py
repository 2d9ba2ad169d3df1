"""Our own results, read through knobwise's public API."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import pandas as pd
from published import SETS

import knobwise


@dataclass(frozen=True, eq=False)
class Result:
    """One level's accuracy on one of the paper's data sets."""

    data: str
    model: str
    settings: dict[str, Any]
    replicates: int
    mean: float
    min: float
    max: float
    baseline: dict[str, Any]
    """The settings of the config that its study compares it with."""
    interval: tuple[float, float] | None
    """Of its difference from that config, in points."""
    verdict: str | None


def load(studies: Iterable[str]) -> list[Result]:
    """The results of these studies or suites in the store, those with most replicates first."""
    results = [result for study in studies for result in results_in(knobwise.report(study))]
    return sorted(results, key=lambda result: -result.replicates)


def results_in(report: pd.DataFrame) -> list[Result]:
    """The rows that have a score for one of the paper's models on one of its sets."""
    rows = report.astype(object).where(report.notna(), None).to_dict("records")
    baselines = {_panel(row): row["settings"] for row in rows if row["factor"] == "baseline"}
    return [
        Result(
            **{key: row[key] for key in ("data", "model", "settings", "mean", "min", "max")},
            replicates=int(row["replicates"]),
            baseline=baselines[_panel(row)],
            interval=row["interval"] and tuple(row["interval"]),
            verdict=row["verdict"],
        )
        for row in rows
        if row["data"] in SETS and row["model"] in ("cnn", "linear") and row["mean"] is not None
    ]


def _panel(row: dict[str, Any]) -> tuple[str, str, str]:
    return row["study"], row["data"], str(row["across"])
