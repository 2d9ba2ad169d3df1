"""The model `linear`. Importing this loads no scikit-learn."""

from importlib import import_module
from typing import Any

from knobwise.text.model import TextModel
from knobwise.trainable import settings as check
from knobwise.trainable.contract import Result, Trial
from knobwise.trainable.model import SettingError, Settings

FEATURES = ("bow", "vectors", "bow+vectors")
CLASSIFIERS = ("svm", "logistic")
_DEFAULTS = {
    "features": "bow",
    "classifier": "svm",
    "vectors": "word2vec",
    "tfidf": False,
    "char_ngrams": None,
}
_NOT_A_FIXED_TABLE = ("one-hot", "trained")
"""Like vectors side by side, whose missing halves are drawn anew, `trained` varies by seed."""


class Linear(TextModel):
    name = "linear"
    version = "1"
    saved_model = "knobwise.text.saved.linear:SavedLinear"
    deterministic = True
    variants = tuple(
        {"classifier": classifier, "tfidf": tfidf, "char_ngrams": lengths}
        for classifier in CLASSIFIERS
        for tfidf in (True, False)
        for lengths in (None, [2, 3, 4], [3, 4, 5])
    )

    def accepts(self, key: str) -> bool:
        return key in _DEFAULTS

    def resolve(self, settings: Settings) -> dict[str, Any]:
        check.check_keys(self.name, settings, _DEFAULTS)
        given = _DEFAULTS | dict(settings)
        resolved: dict[str, Any] = {
            "features": check.choice("features", given["features"], FEATURES),
            "classifier": check.choice("classifier", given["classifier"], CLASSIFIERS),
        }
        weighting = _ngram_settings(given)
        if resolved["features"] != "vectors":
            resolved |= weighting
        if resolved["features"] == "bow":
            return resolved
        vectors = check.vector_sources("vectors", given["vectors"])
        if not isinstance(vectors, str) or vectors in _NOT_A_FIXED_TABLE:
            raise SettingError(
                "vectors",
                f"The model linear averages one fixed set of word vectors, so vectors cannot be "
                f"{given['vectors']!r}. Name one pretrained set or file, or set features to bow.",
            )
        return resolved | {"vectors": vectors}

    def fit(self, settings: Settings, trial: Trial) -> Result:
        from knobwise.text.linear import training

        return training.fit(settings, trial)

    def warm_up(self, settings: Settings, device: str) -> None:
        import_module("knobwise.text.linear.training")

    def estimate_seconds(self, settings: Settings, trial: Trial) -> float:
        from knobwise.text.linear import training

        return training.estimate_seconds(settings, trial)


def _ngram_settings(given: Settings) -> dict[str, Any]:
    """Those that are off are left out, so that older configs keep their identities."""
    tfidf, lengths = check.flag("tfidf", given["tfidf"]), given["char_ngrams"]
    settings: dict[str, Any] = {"tfidf": True} if tfidf else {}
    if lengths not in (None, "none", [], ()):
        lengths = check.whole_numbers("char_ngrams", lengths, low=1, high=10, most=10)
        settings["char_ngrams"] = sorted(set(lengths))
    return settings
