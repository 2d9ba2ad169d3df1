"""The base class of every model, through which it declares what it needs."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

from knobwise.data.dataset import Dataset
from knobwise.errors import InputError
from knobwise.trainable.contract import Result, Trial
from knobwise.trainable.resource import Resources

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
    needs_text = False
    """Whether the data must have a text column."""
    tasks: tuple[str, ...] = ("classification", "regression")
    """What it can learn. Data of another task is refused before the start."""
    resources: tuple[str, ...] = ()
    """Its settings that name content to load, among `registry.RESOURCES`."""
    has_setting_called_model = False
    """If so, `model` under a study's `baseline` or `factors` is that setting."""
    variants: Sequence[dict[str, Any]] = ()
    """The settings that `tune` tries once this model has beaten a study's baseline."""
    can_estimate = False
    """Whether it has `estimate_seconds`."""
    saved_model: str | None = None
    """The import path of its `SavedModel`. Without one, `export` writes only its settings."""

    def identity(self, settings: Settings) -> list[Any]:
        """Its part of a config's identity."""
        return [self.name, self.version]

    def is_setting_model(self, value: Any) -> bool:
        """Whether `model: value` in a level is its own setting of that name, not another model."""
        return self.has_setting_called_model

    def is_deterministic(self, settings: Settings) -> bool:
        """Whether the seed makes no difference with these settings."""
        return self.deterministic

    def settings_for(self, dataset: Dataset) -> dict[str, Any]:
        """The defaults that depend on the data."""
        return {}

    @abstractmethod
    def accepts(self, key: str) -> bool:
        """Whether the model has a setting of this name."""

    @abstractmethod
    def resolve(self, settings: Settings) -> dict[str, Any]:
        """Check the settings, or raise `SettingError`, and return them complete, as plain values.

        Two ways to write the same model resolve to equal dicts, and so share their trials.
        """

    @abstractmethod
    def fit(self, settings: Settings, trial: Trial) -> Result | Sequence[Any]:
        """Train with resolved settings and predict `trial.test`."""

    def pack(self) -> None:  # noqa: B027
        """Read the files that `fit` needs, before it is pickled for another machine."""

    def warm_up(self, settings: Settings, device: str) -> None:  # noqa: B027
        """Import and compile what `fit` needs, so that it does not count in a fit's time."""

    def estimate_seconds(self, settings: Settings, trial: Trial) -> float:
        """How long `fit` would take, from a moment's work."""
        raise NotImplementedError

    def gpu_bytes(self, settings: Settings, trial: Trial, resources: Resources) -> int | None:
        """The GPU memory that `fit` needs; None if it is not known."""
        return None
