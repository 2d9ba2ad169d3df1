"""Our own results, read through knobwise's public API."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import pandas as pd
from published import FOLDS, SETS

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
    departure: str = ""
    """How its folds or examples differ from the paper's; empty if they do not."""
    is_close: bool = False
    """Whether it departs only by having another number of folds, and at least five."""


def load(studies: Iterable[str]) -> list[Result]:
    """The results of these studies or suites in the store, the soundest first."""
    results = [result for study in studies for result in _results(study)]
    return sorted(results, key=lambda result: (bool(result.departure), -result.replicates))


def _results(study: str) -> Iterator[Result]:
    """The levels that have a score for one of the paper's models on one of its sets."""
    report = knobwise.report(study, metric="accuracy")
    trials = knobwise.report(study, metric="accuracy", table="trials")
    folds = trials[trials["replicate"] == 1].groupby("config")["examples"].agg(["count", "sum"])
    rows = report.astype(object).where(report.notna(), None).to_dict("records")
    baselines = {_panel(row): row["settings"] for row in rows if row["factor"] == "baseline"}
    for row in rows:
        if row["data"] in SETS and row["model"] in ("cnn", "linear") and row["replicates"]:
            own = folds.loc[row["config"]]
            yield Result(
                **{key: row[key] for key in ("data", "model", "replicates", "mean", "min", "max")},
                settings=json.loads(row["settings"]),
                baseline=json.loads(baselines[_panel(row)]),
                interval=(row["interval_low"], row["interval_high"]) if row["verdict"] else None,
                verdict=row["verdict"],
                departure=_departure(row["data"], own),
                is_close=own["count"] >= 5 and own["sum"] == SETS[row["data"]],
            )


def _panel(row: dict[str, Any]) -> tuple[str, str, str]:
    return row["study"], row["data"], row["across"]


def _departure(data: str, folds: pd.Series) -> str:
    ours = (folds["count"], folds["sum"])
    if ours == (FOLDS, SETS[data]):
        return ""
    return f"ours has {ours[0]} folds and {ours[1]:,} examples, not {FOLDS} and {SETS[data]:,}"
