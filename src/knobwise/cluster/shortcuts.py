"""Work that Ray has no setting for, and that the driver's process does without.

These reach into Ray. If a later version has moved what they name, it runs as it would anyway, only
slower. Tests say whether they still take effect.
"""

import sys
from contextlib import suppress
from functools import cache
from typing import Any


def start_no_helpers() -> None:
    """The embedded Ray has no dashboard, autoscaler or log stream, but would start their processes.

    Each costs a second of imports.
    """
    sys.modules["ray.dashboard.optional_deps"] = None  # type: ignore[assignment]
    with suppress(ImportError):
        from ray._private.node import Node

        for name in ("start_api_server", "start_monitor", "start_log_monitor"):
            setattr(Node, name, lambda *_, **__: None)


def remember_trainables() -> None:
    """Tune would fetch the trainable's class from the cluster five times for each trial."""
    with suppress(ImportError, AttributeError):
        from ray.tune.registry import _global_registry as registry

        get, contains, register = cache(registry.get), cache(registry.contains), registry.register

        def register_anew(*arguments: Any) -> None:
            register(*arguments)
            get.cache_clear()
            contains.cache_clear()

        vars(registry).update(get=get, contains=contains, register=register_anew)
