"""Find out which hyperparameters matter and which differences are only noise.

The names in `__all__` are the whole public API. They load on first use, so importing the package
costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from knobwise.errors import InputError, RunError

if TYPE_CHECKING:
    from knobwise.trainable.contract import Result, Trial
    from knobwise.workflows.api import (
        delete,
        demo,
        doctor,
        export,
        init,
        list_studies,
        logs,
        plan,
        recipe,
        report,
        run,
        show,
        status,
        stop,
        submit,
        tune,
        ui,
    )
    from knobwise.workflows.predict import load, predict
    from knobwise.workflows.study_cv.search import StudyCV

__version__ = "0.2.0"
__all__ = [
    "InputError",
    "Result",
    "RunError",
    "StudyCV",
    "Trial",
    "delete",
    "demo",
    "doctor",
    "export",
    "init",
    "list_studies",
    "load",
    "logs",
    "plan",
    "predict",
    "recipe",
    "report",
    "run",
    "show",
    "status",
    "stop",
    "submit",
    "tune",
    "ui",
]


_MODULES = {
    "Result": "trainable.contract",
    "StudyCV": "workflows.study_cv.search",
    "Trial": "trainable.contract",
    "load": "workflows.predict",
    "predict": "workflows.predict",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'knobwise' has no attribute {name!r}")
    return getattr(import_module(f"knobwise.{_MODULES.get(name, 'workflows.api')}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
