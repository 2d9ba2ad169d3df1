"""The first study of a file of labelled texts."""

import logging
from pathlib import Path
from typing import Any

from knobwise.data.dataset import Dataset
from knobwise.data.folds import independent_examples
from knobwise.data.source import DataSource, load_dataset
from knobwise.errors import InputError
from knobwise.text.embed.files import EncoderFiles
from knobwise.text.embed.model import default_encoder
from knobwise.text.tokens import corpus_of
from knobwise.text.vectors import default_vectors, vector_source
from knobwise.trainable.model import Model

log = logging.getLogger(__name__)

PATIENCE = 5
"""See docs/cnn.md."""

# A fit's time follows the number of tokens. These keep a first study to minutes on a laptop.
_MOST_TOKENS = 250_000
_MOST_TOKENS_FOR_FOUR_REPLICATES = 100_000
_SMALLEST_SAMPLE = 2000
_FEW_ROWS = 2000
_MOST_CLASSES_FOR_LOGISTIC = 10
"""It gives probabilities, but with more classes it takes far longer than the SVM."""


def starter_keys(data: dict[str, Any], model: Model | None = None) -> dict[str, Any]:
    """A study of the CNN beside `embed` and `linear`, sized to the data that these keys name.

    A `model` that the user set takes the CNN's place, and its factors too if it has such settings.
    """
    data, dataset, tokens = _sized(data)
    vectors, encoder = _what_can_be_had(dataset)
    cnn: dict[str, Any] = {"vectors": vectors, "patience": PATIENCE}
    if len(dataset) < _FEW_ROWS:
        cnn["batch_size"] = 16  # or 25 epochs would be too few steps to learn
    classifier = "logistic" if len(dataset.classes) <= _MOST_CLASSES_FOR_LOGISTIC else "svm"
    models = {"cnn": cnn, **({"embed": {"encoder": encoder}} if encoder else {})}
    models["linear"] = {"tfidf": True, "char_ngrams": [3, 4, 5], "classifier": classifier}

    name, factors = "cnn", {"regions": [[1], [3]], "maps": [20]}
    if model and not all(map(model.accepts, [*cnn, *factors])):
        name, factors = model.name, {}
    others = {key: {"model": key, **own} for key, own in models.items() if key != name}
    return {
        "data": data,
        "model": "cnn",
        "baseline": models.get(name, {}),
        "factors": ({} if model and model.has_setting_called_model else {"model": others})
        | factors,
        "replicates": "auto",
        "max_replicates": 4 if tokens <= _MOST_TOKENS_FOR_FOUR_REPLICATES else 2,
        # A class that is too rare for three folds gets its message when the study is planned.
        "folds": int(independent_examples(dataset).min().clip(3, 5)),
    }


def _sized(data: dict[str, Any]) -> tuple[dict[str, Any], Dataset, int]:
    """The `data` keys with any `sample`, their data set, and the tokens of all the rows."""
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
    return data, dataset, tokens


def _what_can_be_had(dataset: Dataset) -> tuple[str, str | None]:
    """The word vectors and the sentence encoder. With no network, whatever needs no download."""
    vectors, encoder = default_vectors(dataset.texts), default_encoder(dataset)
    try:
        EncoderFiles(encoder, Path())
    except InputError:
        try:
            vector_source(vectors, Path()).identity  # noqa: B018 - it needs the files or the hub
        except InputError:
            vectors = "trained"
        log.warning(
            "The sentence encoder %s is not on this machine and cannot be downloaded from the "
            "Hugging Face hub, so this study leaves out `embed`, which is often the best model. To "
            "have it, connect and run this command again.",
            encoder,
        )
        return vectors, None
    return vectors, encoder
