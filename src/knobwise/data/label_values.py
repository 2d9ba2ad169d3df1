"""The names of classes, as the values that the user's labels have."""

from collections.abc import Callable, Iterable
from typing import Any

from knobwise.data.dataset import LabelType

_READERS: dict[LabelType, Callable[[str], Any]] = {
    "text": str,
    "integer": int,
    "float": float,
    "boolean": lambda name: name.lower() == "true",
}


def typed_labels(classes: Iterable[str], label_type: LabelType) -> list[Any]:
    return [_READERS[label_type](name) for name in classes]
