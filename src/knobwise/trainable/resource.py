"""Content that a setting names and a trial needs, such as a file of word vectors."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from knobwise.data.dataset import Dataset
from knobwise.trainable.contract import Trial


class Resource(ABC):
    """One source of content for one data set. Opening it downloads nothing.

    Pickling it loads it, and the copy needs neither files nor the network.
    """

    name: str
    """What reports show in the place of the setting's value. It has no folder."""
    identity: str
    """What stands for the setting's value in a config's identity: a hash of the content."""

    @classmethod
    @abstractmethod
    def open(cls, spec: Any, folder: Path, dataset: Dataset) -> Self | None:
        """From a name, a path under `folder` or an object. None if the value needs no content."""

    @abstractmethod
    def load(self, *, gpu: bool = True) -> None:
        """Download and read the content, unless that has been done. `gpu` allows it to use one."""

    @abstractmethod
    def placeholder(self) -> Self:
        """Made-up content of the same size, with which a fit can be timed."""

    @classmethod
    @abstractmethod
    def for_trial(cls, resources: Sequence[Self], trial: Trial) -> Any:
        """What a trial gets of the resources that one setting lists, which may be none."""


Resources = Mapping[str, Sequence[Resource]]
"""A config's resources, by the setting that lists them."""
