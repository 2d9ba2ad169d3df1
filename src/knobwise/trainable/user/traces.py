"""What of a user's code has run in this process, and so whether it may serve another run.

Code can leave anything behind: a variable, a library's setting, data that it read on import.
"""

import sys
from pathlib import Path

import psutil

from knobwise.trainable.user.sources import is_library

_ran: set[str] = set()


def note_file() -> None:
    _ran.add("file")


def note_function() -> None:
    _ran.add("function")


def is_stale(*, has_same_model: bool) -> bool:
    """A function, unlike a file, gets new globals for each fit, so the same one may run again."""
    return "file" in _ran or ("function" in _ran and not has_same_model) or _has_stale_module()


def _has_stale_module() -> bool:
    """One of a library that has changed since, or one of the user's that was not carried."""
    started = psutil.Process().create_time()
    files = (getattr(one, "__dict__", {}).get("__file__") for one in list(sys.modules.values()))
    paths = [Path(file) for file in files if isinstance(file, str) and Path(file).is_absolute()]
    try:
        return any(not is_library(str(path)) or path.stat().st_ctime > started for path in paths)
    except OSError:
        return True
