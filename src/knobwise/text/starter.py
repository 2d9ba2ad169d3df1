"""The first study of a file of labelled texts."""

import logging
from pathlib import Path
from typing import Any

from knobwise.data.folds import independent_examples
from knobwise.data.source import DataSource, load_dataset
from knobwise.text.tokens import corpus_of
from knobwise.text.vectors import default_vectors

log = logging.getLogger(__name__)

# A fit's time follows the number of tokens. These keep a first study to minutes on a laptop.
_MOST_TOKENS = 250_000
_MOST_TOKENS_FOR_THREE_REPLICATES = 100_000
_SMALLEST_SAMPLE = 2000
_FEW_ROWS = 2000


def starter_keys(data: dict[str, Any], model: object = None) -> dict[str, Any]:
    """A study of the CNN, sized to the data set that these `data` keys name."""
    dataset = load_dataset(DataSource.of(**data), base=Path(), seed=0)
    tokens = len(corpus_of(dataset).tokens.ids)
    sample = max(_SMALLEST_SAMPLE, 50 * len(dataset.classes))
    sample = max(sample, round(len(dataset) * _MOST_TOKENS // max(tokens, 1), -2))
    if sample < len(dataset) and "sample" not in data:
        log.info(
            "To keep this first study short it takes %s of the %s rows. Remove `sample` from the "
            "study to use them all.",
            f"{sample:,}",
            f"{len(dataset):,}",
        )
        data = {**data, "sample": sample}
        dataset = load_dataset(DataSource.of(**data), base=Path(), seed=0)

    baseline: dict[str, Any] = {"vectors": default_vectors(dataset.texts)}
    if len(dataset) < _FEW_ROWS:
        baseline["batch_size"] = 16  # or 25 epochs would be too few steps to learn
    return {
        "data": data,
        "model": "cnn",
        "baseline": baseline,
        "factors": {
            "regions": [[1], [3], [7]],
            "maps": [20, 200],
            "dropout": [0.1],
            "static": [True],
            "model": ["linear"],
        },
        "replicates": 3 if tokens <= _MOST_TOKENS_FOR_THREE_REPLICATES else 2,
        # A class that is too rare for three folds gets its message when the study is planned.
        "folds": int(independent_examples(dataset).min().clip(3, 5)),
    }
