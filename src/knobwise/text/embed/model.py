"""The model `embed`. Importing this loads neither scikit-learn nor torch."""

from importlib import import_module
from typing import Any

from knobwise.data.dataset import Dataset
from knobwise.text.model import TextModel
from knobwise.text.vectors.language import ENGLISH, default_vectors
from knobwise.trainable import settings as check
from knobwise.trainable.contract import Result, Trial
from knobwise.trainable.model import Settings

_DEFAULTS = {"encoder": ENGLISH, "cost": None}


class Embed(TextModel):
    name = "embed"
    version = "1"
    saved_model = "knobwise.text.saved.embed:SavedEmbed"
    resources = ("encoder",)
    deterministic = True
    variants = tuple({"cost": cost} for cost in (0.5, 1, 2, 4, 8, 16, 32, 64, 128))

    def settings_for(self, dataset: Dataset) -> dict[str, Any]:
        return {"encoder": default_encoder(dataset)}

    def accepts(self, key: str) -> bool:
        return key in _DEFAULTS

    def resolve(self, settings: Settings) -> dict[str, Any]:
        check.check_keys(self.name, settings, _DEFAULTS)
        given = _DEFAULTS | dict(settings)
        encoder = given["encoder"]
        if not (isinstance(encoder, str) and encoder.removeprefix("hf:")):
            raise check.refusal("encoder", "a name on the Hugging Face hub, or a folder", encoder)
        cost = check.positive_or_none("cost", given["cost"])
        return {"encoder": encoder.removeprefix("hf:"), "cost": cost}

    def fit(self, settings: Settings, trial: Trial) -> Result:
        from knobwise.text.embed import head

        return head.fit(settings, trial)

    def warm_up(self, settings: Settings, device: str) -> None:
        import_module("knobwise.text.embed.head")

    def estimate_seconds(self, settings: Settings, trial: Trial) -> float:
        from knobwise.text.embed import head

        return head.estimate_seconds(settings, trial)


def default_encoder(dataset: Dataset) -> str:
    """Its token embeddings are the default word vectors, so one download serves both."""
    return default_vectors(dataset.texts).removeprefix("hf:")
