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
        demo,
        export,
        init,
        list_studies,
        logs,
        plan,
        recipe,
        report,
        run,
        status,
        stop,
        submit,
        tune,
        ui,
    )
    from knobwise.workflows.predicting import load, predict

__version__ = "0.1.0"
__all__ = [
    "InputError",
    "Result",
    "RunError",
    "Trial",
    "demo",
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
    "status",
    "stop",
    "submit",
    "tune",
    "ui",
]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'knobwise' has no attribute {name!r}")
    home = "trainable.contract" if name in ("Result", "Trial") else "workflows.api"
    home = "workflows.predicting" if name in ("load", "predict") else home
    return getattr(import_module(f"knobwise.{home}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
