"""What the text models have in common."""

from collections.abc import Sequence
from typing import Any, cast

from knobwise.data.dataset import Dataset
from knobwise.text.vectors import default_vectors
from knobwise.text.vectors.resource import Vectors
from knobwise.trainable.model import Model
from knobwise.trainable.resource import Resources


class TextModel(Model):
    needs_text = True
    tasks: tuple[str, ...] = ("classification",)
    resources: tuple[str, ...] = ("vectors",)
    can_estimate = True

    def settings_for(self, dataset: Dataset) -> dict[str, Any]:
        """A user's texts get vectors for their language. A named set keeps its paper's."""
        return {} if dataset.is_named else {"vectors": default_vectors(dataset.texts)}


def vectors_in(resources: Resources) -> Sequence[Vectors]:
    return cast(Sequence[Vectors], resources.get("vectors", ()))


def vector_width(resources: Resources) -> int:
    return sum(vectors.width for vectors in vectors_in(resources))
