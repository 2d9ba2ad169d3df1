"""The first study of a table."""

import logging
from pathlib import Path
from typing import Any

from knobwise.data.dataset import Dataset
from knobwise.data.folds import independent_examples
from knobwise.data.labelled import headings
from knobwise.data.source import DataSource, load_dataset
from knobwise.data.suspects import id_columns
from knobwise.trainable.model import Model
from knobwise.wording import listed, quoted

log = logging.getLogger(__name__)

_OF_BOOSTING = {
    "learning_rate": [0.03, 0.3],
    "max_iter": [300],
    "max_leaf_nodes": [4, 63],
    "min_samples_leaf": [5, 50],
    "max_features": [0.3],
}
_OWN_FACTORS: dict[str, dict[str, Any]] = {
    "boosting": _OF_BOOSTING,
    "linear-table": {"alpha": [0.01, 0.1, 10.0, 100.0]},
}
# A fit's time follows the cells times the trees of a round. This keeps a first study to minutes.
_MOST_CELLS = 2_000_000
_SMALLEST_SAMPLE = 5000


def table_keys(data: dict[str, Any], model: Model | None) -> dict[str, Any]:
    """A study of `boosting`, or of the model that the user set, beside the other built-in ones."""
    dataset = load_dataset(DataSource.of(**data), base=Path(), seed=0, needs_text=False)
    if "drop" not in data and (ids := _ids(dataset)):
        log.warning(
            "Left out %s, which %s like an id. To learn from it, change the study's `drop`.",
            listed([quoted(name) for name in ids]),
            "looks" if len(ids) == 1 else "each look",
        )
        data = {**data, "drop": ids}
    if "sample" not in data and (sample := _sample(dataset)) < len(dataset):
        log.info(
            "To keep this first study short it takes %s of the %s rows. Remove `sample` from the "
            "study to use them all.",
            f"{sample:,}",
            f"{len(dataset):,}",
        )
        data = {**data, "sample": sample}
    name = model.name if model else "boosting"
    factors: dict[str, Any] = {"model": [one for one in _OWN_FACTORS if one != name]}
    if model and model.is_setting_model("boosting"):
        factors = {}
    return {
        "data": data,
        "model": "boosting",
        "factors": factors | _OWN_FACTORS.get(name, {}),
        "replicates": "auto",
        # A class that is too rare for three folds gets its message when the study is planned.
        "folds": int(independent_examples(dataset).min().clip(3, 5)),
    }


def _ids(dataset: Dataset) -> list[Any]:
    """Those beyond doubt. Numbers that count up may be years, and sentences have words to learn."""

    def is_sure(name: Any) -> bool:
        if dataset.types[name] == "number":
            return bool(headings.words(name) & {"id", "index", "idx"})
        return not dataset.table[name].astype(str).str.contains(" ").any()

    ids = list(filter(is_sure, id_columns(dataset)))
    return ids if len(ids) < len(dataset.types) else []


def _sample(dataset: Dataset) -> int:
    trees = len(dataset.classes) if len(dataset.classes) > 2 else 1
    rows = round(_MOST_CELLS // (max(len(dataset.types), 1) * trees), -3)
    return max(rows, _SMALLEST_SAMPLE, 50 * len(dataset.classes))
