"""A validated study."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from knobwise.data.dataset import Dataset
from knobwise.records import BASELINE, Manifest
from knobwise.search_spaces.changes import Change, changes_of
from knobwise.search_spaces.command import command_model
from knobwise.search_spaces.document import Document
from knobwise.search_spaces.keys import MetricKeys, StudyKeys
from knobwise.search_spaces.metrics import DEFAULT_FOR_REGRESSION, metric_problem
from knobwise.search_spaces.places import Place
from knobwise.search_spaces.resolver import Resolver
from knobwise.trainable.model import Model, SettingError
from knobwise.values import label


@dataclass(frozen=True)
class Study:
    keys: StudyKeys
    document: Document
    command: str
    """How to run it again."""
    shared: dict[Any, Any] = field(default_factory=dict)
    """The data sets and resources that have been opened, for all the studies of a suite."""

    @cached_property
    def resolver(self) -> Resolver:
        return Resolver(self.document, self.shared)

    @cached_property
    def baseline(self) -> Change:
        given = self.resolver.load(
            Change.of(BASELINE, self.keys.baseline, ("baseline",)), self._model
        )
        model = given.model or self._model
        given = replace(given, model=model)
        defaults = _defaults(model) if self.retune else {}
        for key, values in self.retune.items():  # the baseline need not give what is retuned
            if model.accepts(key) and key not in defaults:
                given = given.over(values[0])
        return given

    @cached_property
    def retune(self) -> dict[str, list[Change]]:
        """The values of each retuned setting."""
        for key, values in self.keys.retune.items():
            if key in ("model", "vectors") or not isinstance(values, list):
                problem = "list the values of a plain setting, as in `retune: {lr: [0.01, 0.1]}`."
                raise self.document.error(("retune", key), problem)
        given = self.keys.retune.items()
        return {key: list(changes_of(self.document, ("retune", key), own)) for key, own in given}

    @cached_property
    def _model(self) -> Model:
        if self.keys.command is not None and isinstance(self.keys.metric, MetricKeys):
            return command_model(self.keys, self.keys.metric, self.document)
        return self.resolver.model(self.keys.model, ("model",))

    @cached_property
    def across(self) -> dict[str, list[Change]]:
        given = self.keys.across
        return {key: self.changes(("across", key), values) for key, values in given.items()}

    @cached_property
    def factors(self) -> dict[str, list[Change]]:
        given = self.keys.factors
        if BASELINE in given:
            problem = (
                "a factor cannot have this name. Move `baseline` to the top level of the file."
            )
            raise self.document.error(("factors", BASELINE), problem)
        return {key: self.changes(("factors", key), levels) for key, levels in given.items()}

    def changes(self, place: Place, levels: Any) -> list[Change]:
        """The levels that the study lists at a place, loaded."""
        return [self.load(change) for change in changes_of(self.document, place, levels)]

    def load(self, change: Change) -> Change:
        """A change to the baseline, with its model found and its objects named."""
        return self.resolver.load(change, self.baseline.model or self._model)

    def empty_manifest(self, datasets: Sequence[Dataset] = ()) -> Manifest:
        """Its manifest before a design has added the data, configs and levels.

        The data sets, once they are loaded, decide the default metric and margin.
        """
        keys = self.keys
        resolved = {**dict(keys), "data": [entry.given for entry in keys.data]}
        del resolved["tune"]  # it changes none of the study's own trials
        for key in ("command", "watch", "gpu") if keys.command is None else ("model",):
            del resolved[key]
        unused = [key for key in ("interactions", "retune") if not resolved[key]]
        for key in unused + (
            [] if keys.replicates == "auto" else ["min_replicates", "max_replicates"]
        ):
            del resolved[key]
        margin = keys.margin if "margin" in keys.model_fields_set else None
        if isinstance(metric := keys.metric, str):
            if datasets:
                metric = self._metric_for(datasets, metric)
            if not any(dataset.is_regression for dataset in datasets):
                margin = keys.margin
            resolved |= {"metric": metric, "margin": margin}
            return Manifest(keys.name, _by_name(resolved), self.command, metric, margin)
        del resolved["data"]
        resolved |= {"metric": dict(metric), "folds": keys.fold_count, "margin": margin}
        study = _by_name(resolved)
        return Manifest(keys.name, study, self.command, metric.name, margin, goal=metric.goal)

    @property
    def tune_section(self) -> dict[str, Any]:
        """The keys under `tune` that were given, as plain data."""
        tune = self.keys.tune
        return _by_name({key: value for key, value in tune if key in tune.model_fields_set})

    def _metric_for(self, datasets: Sequence[Dataset], metric: str) -> str:
        """The study's metric, or the default of its task. Its data sets must have one task."""
        error = self.document.error
        numbers = [one.name for one in datasets if one.is_regression]
        classes = [one.name for one in datasets if not one.is_regression]
        if numbers and classes:
            raise error(
                ("data",),
                f"the labels of {numbers[0]} are numbers and those of {classes[0]} are classes, so "
                "no metric scores both. Make two studies, or give each the same `task`.",
            )
        if numbers and "metric" not in self.keys.model_fields_set:
            return DEFAULT_FOR_REGRESSION
        if problem := metric_problem(metric, is_regression=bool(numbers)):
            raise error(("metric",), problem)
        if classes and (margin := self.keys.margin) > 100:
            raise error(("margin",), f"it is in points, so at most 100, but it is {margin:g}.")
        return metric


def _defaults(model: Model) -> dict[str, Any]:
    try:
        return model.resolve({})
    except SettingError:  # a command has none
        return {}


def _by_name(value: Any) -> Any:
    """Frames, functions and other objects that were passed in Python appear by name."""
    if isinstance(value, dict):
        return {key: _by_name(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        items = [_by_name(item) for item in value]
        return tuple(items) if isinstance(value, tuple) else items
    return value if isinstance(value, str | int | float | None) else label(value)
