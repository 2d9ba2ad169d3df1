"""A config, which is all that its trials need, and a task, which is one of them."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from knobwise.data.dataset import Dataset
from knobwise.data.folds import split
from knobwise.records import ConfigRecord, Outcome, Truth
from knobwise.registry import RESOURCES
from knobwise.search_spaces.identity import config_id, fit_seed, own_split_id, split_id, trial_id
from knobwise.trainable.contract import Examples, Inputs, LabelledExamples, NoExamples, Trial
from knobwise.trainable.execute import execute
from knobwise.trainable.model import Model, Settings
from knobwise.trainable.resource import Resource, Resources


@dataclass(frozen=True, eq=False)
class FoldedData:
    """A data set with the fold that tests each example, and the study's seed."""

    dataset: Dataset
    folds: np.ndarray
    seed: int = 0

    @cached_property
    def id(self) -> str:
        return split_id(self.dataset, self.folds, self.seed)

    @cached_property
    def truth(self) -> Truth:
        return Truth(
            self.dataset.classes, self.dataset.labels, self.folds, self.dataset.dependent_rows
        )

    @cached_property
    def fold_count(self) -> int:
        return int(self.folds.max()) + 1


@dataclass(frozen=True, eq=False)
class OwnData(FoldedData):
    """Data that the model loads and splits itself. Its `dataset` has only a name."""

    metric: str = ""
    """What every trial must give. It is no part of an identity, as all metrics are stored."""

    @classmethod
    def of(cls, name: str, folds: int, seed: int, metric: str) -> "OwnData":
        nothing = Dataset(name, [], np.zeros(0, np.int64), (), pd.DataFrame(), has_text=False)
        return cls(nothing, np.arange(folds), seed, metric)

    @cached_property
    def id(self) -> str:
        return own_split_id(self.fold_count, self.seed)

    @cached_property
    def truth(self) -> Truth:
        return Truth.of_folds(self.fold_count)


@dataclass(frozen=True, eq=False)
class Config:
    """A model with its resolved settings, on one data set."""

    model: Model
    settings: Settings
    data: FoldedData
    resources: Resources = field(default_factory=dict)

    @cached_property
    def id(self) -> str:
        types = None if self.model.needs_text else self.data.dataset.types_fingerprint
        return config_id(self.data.id + (types or ""), self.model, self.settings, self.resources)

    @cached_property
    def deterministic(self) -> bool:
        return self.model.is_deterministic(self.settings)

    @property
    def all_resources(self) -> list[Resource]:
        return [resource for listed in self.resources.values() for resource in listed]

    @property
    def shown_settings(self) -> dict[str, Any]:
        """The settings with each resource's name in the place of its path."""
        shown = dict(self.settings)
        for key, listed in self.resources.items():
            shown[key] = [one.name for one in listed] if len(listed) > 1 else listed[0].name
        return shown

    def task(self, replicate: int, fold: int) -> "Task":
        """A deterministic model's first replicate stands for every other."""
        replicate = 0 if self.deterministic else replicate
        return Task(trial_id(self.id, replicate, fold), self, replicate, fold)

    def tasks(self, replicates: int) -> list["Task"]:
        """Each trial once, replicate by replicate."""
        distinct = range(1 if self.deterministic else replicates)
        return [self.task(number, fold) for number in distinct for fold in self._folds]

    def record(self, replicates: int) -> ConfigRecord:
        """The form in which it is stored."""
        trials = [[self.task(one, fold).id for fold in self._folds] for one in range(replicates)]
        name, model = self.data.dataset.name, self.model
        return ConfigRecord(
            self.id, name, model.name, self.shown_settings, trials, self.deterministic
        )

    def trial(self, fold: int, seed: int, device: str = "cpu", replicate: int = 0) -> Trial:
        """What the model sees of one fold. The test examples come without their labels."""
        dataset, folds = self.data.dataset, self.data.fold_count
        inputs = Inputs.of(dataset)
        metric = self.data.metric if isinstance(self.data, OwnData) else None
        examples: list[Any] = [NoExamples()] * 3
        if metric is None:
            parts = split(dataset, self.data.folds, fold, seed)
            examples = [
                LabelledExamples(inputs, part, dataset.labels[part], dataset.classes)
                for part in (parts.train, parts.validation)
            ]
            examples.append(Examples(inputs, parts.test))

        def resource(key: str) -> Any:
            return RESOURCES[key].for_trial(self.resources.get(key, ()), trial)

        train, validation, test = examples
        trial = Trial(
            *(train, validation, test, dataset.classes, seed, device, inputs, resource),
            replicate=replicate,
            fold=fold,
            folds=folds,
            _metric=metric,
        )
        return trial

    def with_placeholders(self) -> "Config":
        """With made-up resources, so that it can be timed before anything is downloaded."""
        made_up = {key: [one.placeholder() for one in own] for key, own in self.resources.items()}
        return replace(self, resources=made_up)

    @property
    def _folds(self) -> range:
        return range(self.data.fold_count)


class Task(NamedTuple):
    """One trial to train."""

    id: str
    config: Config
    replicate: int
    fold: int

    @property
    def seed(self) -> int:
        return fit_seed(self.config.data.seed, self.replicate, self.fold)

    def run(self, device: str = "cpu") -> Outcome:
        """The model's exceptions pass through."""
        config = self.config
        trial = config.trial(self.fold, self.seed, device, self.replicate)
        return execute(config.model, config.settings, trial)

    def accuracy(self, outcome: Outcome) -> float:
        """In percent."""
        return 100 * float(np.mean(outcome.predicted == self._labels))

    def metrics(self, outcome: Outcome) -> dict[str, float]:
        """A job's own scores, or the errors of predicted numbers. Classes have `accuracy`."""
        if not self.config.data.dataset.is_regression:
            return outcome.metrics
        errors = np.abs(outcome.predicted - self._labels)
        return {"rmse": float(np.sqrt(np.mean(errors**2))), "mae": float(errors.mean())}

    def scores(self, outcome: Outcome) -> dict[str, float]:
        """For its run in MLflow."""
        ours = self.metrics(outcome) or {"accuracy": self.accuracy(outcome)}
        return outcome.metrics or {f"test_{name}": score for name, score in ours.items()}

    @property
    def _labels(self) -> np.ndarray:
        data = self.config.data
        return data.dataset.labels[data.folds == self.fold]
