"""The result tables of Zhang & Wallace 2015, each cell with the config that it stands for."""

import csv
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

SETS = {
    "mr": 10_662,
    "sst-1": 11_855,
    "sst-2": 9_613,
    "subj": 10_000,
    "trec": 5_952,
    "cr": 3_775,
    "mpqa": 10_606,
}
"""The number of examples in each."""
FOLDS = 10
BASELINE = {
    "vectors": "word2vec",
    "static": False,
    "regions": [3, 4, 5],
    "maps": 100,
    "activation": "relu",
    "pooling": "max",
    "dropout": 0.5,
    "max_norm": 3,
    "epochs": 25,
    "batch_size": 50,
}
"""The paper's CNN, written out so that a change to knobwise's defaults cannot move it."""


@dataclass(frozen=True, eq=False)
class Cell:
    table: int
    title: str
    level: str
    data: str
    model: str
    settings: dict[str, Any]
    """Complete, as in knobwise's reports."""
    mean: float
    min: float | None
    """None for the linear models, which have no replicates."""
    max: float | None
    note: str
    """Why the printed figure cannot be right; empty for most."""


@cache
def cells() -> tuple[Cell, ...]:
    """Every cell, table by table."""
    lines = Path(__file__).with_name("zhang_wallace_2015.csv").read_text("utf-8").splitlines()
    parse = cache(YAML(typ="safe", pure=True).load)
    return tuple(
        Cell(
            table=int(row["table"]),
            title=row["title"],
            level=row["level"],
            data=row["data"],
            model=row["model"],
            settings=(BASELINE if row["model"] == "cnn" else {}) | parse(row["settings"]),
            mean=float(row["mean"]),
            min=float(row["min"]) if row["min"] else None,
            max=float(row["max"]) if row["max"] else None,
            note=row["note"],
        )
        for row in csv.DictReader(line for line in lines if not line.startswith("#"))
    )


def vector_kind(settings: dict[str, Any]) -> str | None:
    """Vectors can stand in for the paper's only if they are of the same kind."""
    vectors = settings.get("vectors")
    if isinstance(vectors, list):
        return f"{len(vectors)} side by side"
    return vectors if vectors in (None, "one-hot", "random", "trained") else "pretrained"
