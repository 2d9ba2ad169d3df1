"""The global random generators of Python, NumPy and torch."""

import random
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from importlib.abc import MetaPathFinder
from importlib.machinery import ModuleSpec, SourceFileLoader
from types import ModuleType
from typing import Any

import numpy as np


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed them all, even a torch that is only imported inside, and restore them afterwards."""
    finder = _ImportsDrawNothing(seed)
    with _restoring_state():
        random.seed(seed)
        np.random.seed(seed)  # noqa: NPY002
        if torch := sys.modules.get("torch"):
            torch.manual_seed(seed)
        sys.meta_path.insert(0, finder)
        try:
            yield
        finally:
            sys.meta_path.remove(finder)


@contextmanager
def _restoring_state() -> Iterator[None]:
    torch = sys.modules.get("torch")
    python, numpy = random.getstate(), np.random.get_state()  # noqa: NPY002
    of_torch = torch.get_rng_state() if torch else None
    try:
        yield
    finally:
        random.setstate(python)
        np.random.set_state(numpy)  # noqa: NPY002
        if torch:
            torch.set_rng_state(of_torch)


class _ImportsDrawNothing(MetaPathFinder):
    """An import hook. With it, a worker's first fit draws what its later ones would."""

    def __init__(self, seed: int) -> None:
        self._seed = seed
        self._is_importing = False

    def find_spec(self, fullname: str, path: Any, target: Any = None) -> ModuleSpec | None:
        if self._is_importing:
            return None
        others = (one for one in sys.meta_path if not isinstance(one, _ImportsDrawNothing))
        finders = (one for one in others if hasattr(one, "find_spec"))
        specs = (finder.find_spec(fullname, path, target) for finder in finders)
        spec = next(filter(None, specs), None)
        if spec and type(spec.loader) is SourceFileLoader:
            spec.loader.exec_module = partial(self._execute, spec.loader)  # type: ignore[method-assign]
        return spec

    def _execute(self, loader: SourceFileLoader, module: ModuleType) -> None:
        del loader.exec_module
        had_torch, self._is_importing = "torch" in sys.modules, True
        try:
            with _restoring_state():
                loader.exec_module(module)
        finally:
            self._is_importing = False
            if not had_torch and (torch := sys.modules.get("torch")):
                torch.manual_seed(self._seed)
