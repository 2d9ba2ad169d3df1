"""The model `embed` as it is exported: the encoder's own files, and the head."""

from typing import cast

import numpy as np
from safetensors import numpy as safetensors

from knobwise.exported.description import Description
from knobwise.exported.final_fit import fit_on_all
from knobwise.exported.saved_model import FinalModel, ModelFiles, Predictions, SavedModel
from knobwise.search_spaces.config import Config
from knobwise.text.embed.encoder import Encoder
from knobwise.text.embed.resource import Embeddings
from knobwise.text.linear.fitted import Hyperplanes

_HEAD, _ENCODER = "head.safetensors", "encoder/"


class SavedEmbed(SavedModel):
    @classmethod
    def train(cls, config: Config, device: str) -> FinalModel:
        embeddings = cast(Embeddings, config.resources["encoder"][0])
        embeddings.load()
        _, head = fit_on_all(config, device, validate=False)
        arrays = {name: np.ascontiguousarray(array) for name, array in vars(head).items()}
        files = {_ENCODER + name: content for name, content in embeddings.files.read().items()}
        return FinalModel(ModelFiles({}, {_HEAD: safetensors.save(arrays), **files}))

    def __init__(self, description: Description, saved: ModelFiles) -> None:
        files = {name.removeprefix(_ENCODER): content for name, content in saved.files.items()}
        self._head = Hyperplanes(**safetensors.load(files.pop(_HEAD)))
        self._encoder = Encoder(description.settings["encoder"], files, "cpu")
        if self._head.weights.shape != (self._encoder.width, len(description.classes)):
            raise ValueError("the head does not fit the encoder and the classes")

    def predict(self, texts: list[str]) -> Predictions:
        return Predictions.of(self._head.probabilities(self._encoder(texts)))
