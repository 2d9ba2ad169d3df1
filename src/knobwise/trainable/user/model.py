"""A user's model as plain data: its code travels with it, and is loaded where it is run."""

import copy
import os
import traceback
from abc import abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from knobwise.errors import InputError, suggest
from knobwise.hashing import digest
from knobwise.trainable import settings as check
from knobwise.trainable.contract import Trial
from knobwise.trainable.lookup import estimator_model, is_estimator
from knobwise.trainable.model import Model, Settings
from knobwise.trainable.user import declaration
from knobwise.trainable.user.carried import Carried
from knobwise.trainable.user.importer import importable
from knobwise.trainable.user.sources import Sources, sources_of_file


def user_model(spec: str | Callable[..., Any], base: Path) -> Model:
    """The model for a callable, or for `my_model.py:name` with the file relative to `base`."""
    if callable(spec):
        return FunctionModel(spec, base)
    file, _, function = (spec, "", "fit") if spec.endswith(".py") else spec.rpartition(":")
    if not file.endswith(".py") or not function.isidentifier():
        raise InputError(f"The model {spec!r} should be a file and a function: my_model.py:fit.")
    path = base / os.path.expanduser(file)  # noqa: PTH111 - Path's raises on an unknown ~user
    if not path.is_file():
        beside = [found.name for found in path.parent.glob("*.py")]
        nearest = get_close_matches(path.name, beside, n=1)
        hint = f"Did you mean {nearest[0]!r}?" if nearest else "Paths are relative to the study."
        raise InputError(f"The model's file {path} does not exist. {hint}")
    model = FileModel(path, function, base)
    return model.declared(base)


class UserModel(Model):
    resources = ("vectors",)
    _sources: Sources
    _defaults: dict[str, Any] | None
    _texts: list[str]
    """Its source, as far as that is known."""

    @abstractmethod
    def _load(self) -> Callable[..., Any]:
        """The user's function. The sources must be importable."""

    def identity(self, settings: Settings) -> list[Any]:
        """The file's name does not count."""
        return ["user", self.version]

    def _declare(self, declared: declaration.Declaration) -> None:
        self._defaults = declared.defaults
        self.has_setting_called_model = "model" in (declared.defaults or {})
        self.gpu = declared.gpu
        self.deterministic = declared.deterministic

    @property
    def saved_model(self) -> str | None:  # type: ignore[override]
        """A fit can take hours, so none is spent on a function that plainly returns no model."""
        texts = [*self._texts, *(file.text for file in self._sources.files)]
        if self._texts and not any(map(declaration.may_give_model, texts)):
            return None
        return "knobwise.exported.own_model:SavedOwnModel"

    def accepts(self, key: str) -> bool:
        return self._defaults is None or key in self._defaults

    def resolve(self, settings: Settings) -> dict[str, Any]:
        if self._defaults is not None:
            check.check_keys(self.name, settings, self._defaults)
        resolved = copy.deepcopy(self._defaults or {})
        for key, given in settings.items():
            resolved[key] = check.as_written(key, given, resolved.get(key))
        return resolved

    def warm_up(self, settings: Settings, device: str) -> None:
        # Even if fit imports torch itself: its import is no part of a fit's time.
        if "torch" in self._sources.libraries and find_spec("torch"):
            import_module("torch")
        with self._running():
            self._load()

    def fit(self, settings: Settings, trial: Trial) -> Any:
        with self._running():
            return self._load()(copy.deepcopy(dict(settings)), trial)

    @contextmanager
    def _running(self) -> Iterator[None]:
        with importable(self._sources):
            try:
                yield
            except SystemExit as error:
                failure = RuntimeError(f"The model called exit({error.code!r}).")
                raise failure.with_traceback(error.__traceback__) from None


class FileModel(UserModel):
    def __init__(self, path: Path, function: str, base: Path) -> None:
        self.name = f"{path.name}:{function}"
        self._function = function
        self._sources = sources_of_file(path, base)
        entry, *imported = self._sources.files
        self.version = digest([function, entry.text, {file.module: file.text for file in imported}])
        self._texts = [file.text for file in self._sources.files]

    def declared(self, base: Path) -> Model:
        """This model with its declaration read, or the estimator that the name turns out to be."""
        declared = declaration.of_source(self.name, self._sources.files[0].text, self._function)
        if declared is None:
            found = self._import_now()
            if is_estimator(found):
                with self._running():
                    return estimator_model(self.name, found, base)
            declared = declaration.of_function(self.name, found)
        self._declare(declared)
        return self

    def _load(self) -> Callable[..., Any]:
        return getattr(import_module(self._sources.files[0].module), self._function)

    def _import_now(self) -> Any:
        entry = self._sources.files[0]
        if declaration.is_script(entry.text, self._function):
            raise InputError(
                f"{entry.path} has no function {self._function!r}, and looks like a script. Study "
                f"it as a command, as in `command: python {Path(entry.path).name} {{args}} --seed "
                "{seed}` with a `metric` and no `data`, or give it a `def fit(settings, trial)`."
            )
        try:
            with self._running():
                module = import_module(entry.module)
        except Exception as error:
            paths = {file.path for file in self._sources.files}
            frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename in paths]
            place = f"{frames[-1].filename}, line {frames[-1].lineno}" if frames else entry.path
            raise InputError(
                f"The model {self.name} cannot be imported. {place} raises "
                f"{type(error).__name__}: {' '.join(str(error).split())}"
            ) from error
        found = getattr(module, self._function, None)
        if callable(found) or is_estimator(found):
            return found
        others = [
            name
            for name, value in vars(module).items()
            if (callable(value) and getattr(value, "__module__", None) == entry.module)
            or (is_estimator(value) and not isinstance(value, type))
        ]
        hint = suggest(self._function, others) if others else "Define it with (settings, trial)."
        raise InputError(f"{entry.path} has no function {self._function!r}. {hint}")


class FunctionModel(UserModel):
    """Each fit gets a new copy of what the function captured, so no fold can leak into another."""

    def __init__(self, function: Callable[..., Any], base: Path) -> None:
        self.name = _name(function)
        self._declare(declaration.of_function(self.name, function))
        self._function = Carried(self.name, function, base)
        self._sources, self.version = self._function.sources, self._function.version
        self._texts = list(self._function.listings.values())

    def _load(self) -> Callable[..., Any]:
        return self._function.load()


def _name(function: Callable[..., Any]) -> str:
    """With brackets, so that a function called `linear` is never taken for the built-in model."""
    while isinstance(function, partial):
        function = function.func
    return f"{getattr(function, '__name__', type(function).__name__)}()"
