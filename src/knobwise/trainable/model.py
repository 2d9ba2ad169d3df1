"""What the rest of knobwise knows about a model."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

from knobwise.errors import InputError
from knobwise.trainable.contract import Result, Trial

Settings = Mapping[str, Any]


class SettingError(InputError):
    """A setting is unknown or has a bad value. The study's loader adds the file and the line."""

    def __init__(self, key: str, problem: str) -> None:
        super().__init__(problem)
        self.key = key


class Model(ABC):
    """A model's description. Making one imports no engine, so planning stays quick."""

    name: str
    version: str
    """Part of every trial's identity: it changes when the same settings would learn otherwise."""
    gpu = False
    """Whether it can use a GPU. One that cannot reserves none."""
    deterministic = False
    """Whether the seed makes no difference, so that one fit a fold serves every replicate."""

    @abstractmethod
    def accepts(self, key: str) -> bool:
        """Whether the model has a setting of this name."""

    @abstractmethod
    def resolve(self, settings: Settings) -> dict[str, Any]:
        """Check the settings, or raise `SettingError`, and return them complete, as JSON data.

        Two ways to write the same model resolve to equal dicts, and so share their trials.
        """

    @abstractmethod
    def fit(self, settings: Settings, trial: Trial) -> Result | Sequence[Any]:
        """Train with resolved settings and predict `trial.test`."""

    def warm_up(self, settings: Settings, device: str) -> None:  # noqa: B027
        """Import and compile what `fit` needs, so that it does not count in a fit's time."""

    def estimate_seconds(self, settings: Settings, trial: Trial) -> float | None:
        """How long `fit` would take, from a moment's work; None if only a whole fit can tell."""
        return None

    def gpu_bytes(self, settings: Settings, trial: Trial, width: int) -> int | None:
        """The GPU memory that `fit` needs with vectors of this width; None if it is not known."""
        return None
