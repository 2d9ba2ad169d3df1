"""Pickling a function with all of the user's code that it uses, so that no file is needed."""

import io
import marshal
import random
import sys
from collections.abc import Callable
from functools import cached_property, lru_cache
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle
import numpy as np

from knobwise.trainable.user.sources import is_library

_CachedFunction: Any = type(lru_cache(print))


def dumps(function: Callable[..., Any]) -> bytes:
    file = io.BytesIO()
    pickler = _Pickler(file)
    try:
        pickler.dump(function)
    finally:
        for module in pickler.registered:
            cloudpickle.unregister_pickle_by_value(module)
    return file.getvalue()


def is_users(name: str | None) -> bool:
    """Whether the module of this name is a notebook, a script or a file of the user's."""
    module = sys.modules.get(name or "")
    if name == "__main__":
        return True
    if module is None:
        package, dot, _ = (name or "").partition(".")
        return not dot or is_users(package)
    if isinstance(file := vars(module).get("__file__"), str):
        return file.endswith(".py") and not is_library(file)
    folders = list(vars(module).get("__path__", ()))
    return bool(folders) and not any(map(is_library, folders))


def contents(module: ModuleType) -> dict[str, Any]:
    return {name: value for name, value in vars(module).items() if not name.startswith("__")}


def own_reduction(value: Any) -> tuple[Any, ...] | None:
    """How to rebuild the things that cloudpickle would refuse, or would rebuild wrongly."""
    if isinstance(value, _CachedFunction) and is_users(value.__module__):
        return _cached, (value.__wrapped__, value.cache_parameters())
    if isinstance(value, cached_property):
        return cached_property, (value.func,), {"attrname": value.attrname}
    if callable(value) and isinstance(name := getattr(value, "__name__", None), str):
        # After `from random import shuffle`, a copy would not be the generator that is seeded.
        for module in (random, np.random):
            if vars(module).get(name) is value and hasattr(value, "__self__"):
                return getattr, (module, name)
    return None


class _Pickler(cloudpickle.Pickler):
    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.registered: list[ModuleType] = []

    def reducer_override(self, value: Any) -> Any:
        if reduction := own_reduction(value):
            return reduction
        if isinstance(value, CodeType):  # cloudpickle drops the file name that tracebacks need.
            return marshal.loads, (marshal.dumps(value),)
        if isinstance(value, ModuleType) and is_users(value.__name__):
            namespace = self.globals_ref.setdefault(id(vars(value)), {})
            namespace.update(__name__=value.__name__, __package__=value.__package__)
            namespace.update(__file__=vars(value).get("__file__"))
            return _Module, (namespace,), contents(value)
        if isinstance(value, FunctionType | type) and is_users(value.__module__):
            self._register(value.__module__)
        reduction = super().reducer_override(value)
        if isinstance(value, type) and isinstance(reduction, tuple) and len(reduction) > 2:
            # Without its tracking id, loading makes a new class instead of rewriting the user's.
            make, (*arguments, _, extra), *rest = reduction
            return make, (*arguments, None, extra), *rest
        return reduction

    def _register(self, name: str) -> None:
        if name in sys.modules and name not in cloudpickle.list_registry_pickle_by_value():
            cloudpickle.register_pickle_by_value(sys.modules[name])
            self.registered.append(sys.modules[name])


class _Module:
    """A copy of a module, whose attributes are still the globals of its functions."""

    def __init__(self, namespace: dict[str, Any]) -> None:
        self.__dict__ = namespace


def _cached(function: Callable[..., Any], parameters: dict[str, Any]) -> Callable[..., Any]:
    return lru_cache(**parameters)(function)
