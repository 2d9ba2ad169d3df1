"""From a study's changes to models, complete settings and configs."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from knobwise.data.dataset import Dataset
from knobwise.errors import InputError
from knobwise.registry import MODELS, RESOURCES
from knobwise.search_spaces.changes import Change
from knobwise.search_spaces.config import Config, FoldedData, OwnData
from knobwise.search_spaces.document import Document
from knobwise.search_spaces.places import Place
from knobwise.trainable.command.model import CommandModel
from knobwise.trainable.lookup import find_model, is_estimator
from knobwise.trainable.model import Model, SettingError
from knobwise.trainable.resource import Resource


class Resolver:
    """Finds each model and resource of one study once. Errors name the place in the study.

    A pickled copy has those that were found by then, and needs none of the user's files.
    """

    def __init__(self, document: Document, shared: dict[Any, Any]) -> None:
        self._document = replace(document, content={})
        self._shared = shared
        self._models: dict[Any, Model] = {}
        self._objects: dict[str, Any] = {}
        """Resources that were given as objects, by the name that stands for them in settings."""
        self._resources: dict[tuple[str, str, Dataset], Resource | None] = {}
        self._defaults: dict[tuple[str, Dataset], dict[str, Any]] = {}

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_shared": {}, "_objects": {}}

    def load(self, change: Change, model: Model) -> Change:
        """The change with its model found, and with names in the place of objects.

        If the study's own `model` has a setting of that name, only code can be another model.
        """
        settings, given = dict(change.settings), change.settings.get("model")
        is_code = callable(given) or (isinstance(given, str) and re.search(r"\.py(:|$)", given))
        is_code = is_code and not isinstance(model, CommandModel)
        if "model" in settings and (is_code or not model.is_setting_model(given)):
            change = replace(
                change, model=self.model(settings.pop("model"), change.places["model"])
            )
        if "vectors" in settings:  # the only resource that may be an object, or any model's
            settings["vectors"] = self._named(settings["vectors"])
        return replace(change, settings=settings)

    def resolve(
        self, changes: Sequence[Change], dataset: Dataset | None = None
    ) -> tuple[Model, dict[str, Any]]:
        """The model and its checked settings. The changes are loaded, and the first has a model."""
        settings: dict[str, Any] = {}
        for change in changes:
            if change.model:
                model = change.model
                settings = {key: value for key, value in settings.items() if model.accepts(key)}
            settings |= change.settings
        if dataset is not None:
            if (key := (model.name, dataset)) not in self._defaults:
                self._defaults[key] = model.settings_for(dataset)
            settings = self._defaults[key] | settings
        try:
            return model, model.resolve(settings)
        except SettingError as error:
            place = _place(changes, error.key) or ("baseline",)
            raise self._document.error(place, str(error)) from None

    def config(
        self, changes: Sequence[Change], data: FoldedData, whole: Dataset | None = None
    ) -> Config:
        """If `data` is a part of `whole`, it gets the defaults and the resources of that."""
        dataset = data.dataset if whole is None else whole
        model, settings = self.resolve(changes, dataset)
        task = "regression" if dataset.is_regression else "classification"
        if task not in model.tasks and not isinstance(data, OwnData):
            problem = (
                f"{model.name} is for {model.tasks[0]}, and {dataset.name} is taken as {task}. "
                f"Choose another `model`, or put `task: {model.tasks[0]}` under `data`."
            )
            raise self._document.error(_place(changes, "model") or ("model",), problem)
        if model.needs_text and not dataset.has_text:
            problem = (
                f"{model.name} needs a text, and {dataset.name} has none. Name it as `text`, or "
                "use a model for tables: boosting or linear-table."
            )
            raise self._document.error(_place(changes, "model"), problem)
        resources = {
            key: listed
            for key in model.resources
            if not isinstance(data, OwnData)
            if (listed := self.resources(key, settings.get(key), _place(changes, key), dataset))
        }
        return Config(model, settings, data, resources)

    def resources(self, key: str, value: Any, place: Place, dataset: Dataset) -> list[Resource]:
        """What the value of a setting names: one resource, a list of them, or none."""
        if value is None:
            return []
        names = value if isinstance(value, list | tuple) else [value]
        found = (self._resource(key, name, place, dataset) for name in names)
        return [resource for resource in found if resource]

    def _resource(self, key: str, name: Any, place: Place, dataset: Dataset) -> Resource | None:
        if not isinstance(name, str):
            problem = f"`{key}` takes names and files, not {name!r}. Rename a setting of your own."
            raise self._document.error(place, problem)
        if (key, name, dataset) not in self._resources:
            spec, folder = self._objects.get(name, name), self._document.folder_for(name)
            shared = (key, name if spec is name else id(spec), folder, dataset)
            if shared not in self._shared:
                try:
                    self._shared[shared] = RESOURCES[key].open(spec, folder, dataset)
                except InputError as error:
                    raise self._document.error(place, str(error)) from None
            self._resources[key, name, dataset] = self._shared[shared]
        return self._resources[key, name, dataset]

    def model(self, spec: Any, place: Place) -> Model:
        if not (isinstance(spec, str | Model) or callable(spec) or is_estimator(spec)):
            ours = ", ".join(MODELS)
            problem = f"a model is one of {ours}, an estimator or my_model.py:fit, not {spec!r}."
            raise self._document.error(place, problem)
        key = spec if isinstance(spec, str) else id(spec)
        if isinstance(spec, Model):
            return self._models.setdefault(key, spec)
        if key not in self._models:
            try:
                self._models[key] = find_model(spec, self._document.folder_for(spec))
            except InputError as error:
                raise self._document.error(place, str(error)) from None
        return self._models[key]

    def _named(self, value: Any) -> Any:
        if isinstance(value, list | tuple):
            return type(value)(map(self._named, value))
        if isinstance(value, str | int | float | dict | None):
            return value
        known = (name for name, given in self._objects.items() if given is value)
        name = next(known, f"{type(value).__name__} {len(self._objects) + 1}")
        self._objects[name] = value
        return name


def _place(changes: Sequence[Change], key: str) -> Place:
    """Where the last of the changes that give a setting gives it."""
    return next((change.places[key] for change in reversed(changes) if key in change.places), ())
