"""Find the model that a study names."""

import re
from importlib import import_module
from pathlib import Path
from typing import Any

from knobwise.errors import InputError, suggest
from knobwise.registry import MODELS
from knobwise.trainable.model import Model

_IMPORT_PATH = re.compile(r"((?!\d)\w+(?:\.\w+)*)[:.](\w+)")


def is_estimator(value: Any) -> bool:
    """Whether it is a scikit-learn estimator, or the class of one."""
    return hasattr(value, "get_params") and hasattr(value, "fit")


def find_model(spec: Any, base: Path) -> Model:
    """A registered model by name, or a user's function or estimator.

    Those are given as they are, as `file.py:name` under `base`, or an estimator by import path.
    """
    if isinstance(spec, str) and spec in MODELS:
        return MODELS[spec]()
    if is_estimator(spec):
        kind = spec if isinstance(spec, type) else type(spec)
        return estimator_model(f"{kind.__name__}()", spec, base)
    if isinstance(spec, str) and not re.search(r"\.py\b", spec):
        if path := _IMPORT_PATH.fullmatch(spec):
            return estimator_model(spec, _imported(*path.groups()), base)
        hint = suggest(spec, MODELS)
        raise InputError(
            f"There is no model {spec!r}. {hint} Name your own as my_model.py:fit, or an estimator "
            "as sklearn.svm:SVC. If `model` is one of its settings, list that in `fit.defaults`."
        )
    from knobwise.trainable.user import user_model

    return user_model(spec, base)


def estimator_model(name: str, estimator: Any, base: Path) -> Model:
    from knobwise.trainable.estimator.model import EstimatorModel

    return EstimatorModel(name, estimator, base)


def _imported(module_name: str, name: str) -> Any:
    try:
        module = import_module(module_name)
    except ImportError as error:
        raise InputError(
            f"{module_name} cannot be imported ({error}). Check its name and install it, or name "
            f"a file of your own as my_model.py:{name}."
        ) from None
    if is_estimator(found := getattr(module, name, None)):
        return found
    others = [key for key, value in vars(module).items() if is_estimator(value)]
    hint = suggest(name, others) if others else "Name a function by its file, as my_model.py:fit."
    raise InputError(f"{module_name} has no scikit-learn estimator {name!r}. {hint}")
