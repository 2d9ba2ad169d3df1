"""Importing carried source in place of whatever is on the disk, for one model at a time."""

import linecache
import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, chdir, contextmanager
from functools import lru_cache
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType, TracebackType
from typing import Any

from knobwise.trainable.user import traces
from knobwise.trainable.user.sources import Sources

_MODELS_KEPT_IMPORTED = 4


@contextmanager
def importable(sources: Sources) -> Iterator[None]:
    """Inside, the names of these files mean these files. Outside, even the folder is as it was."""
    importer = _importer(sources)
    show_in_tracebacks({file.path: file.text for file in sources.files})
    try:
        with importer.installed():
            yield
    except Exception as error:
        _hide_import_machinery(error.__traceback__)
        raise


def show_in_tracebacks(texts: Mapping[str, str]) -> None:
    """Have tracebacks and pdb show these lines, where the file is missing or has changed."""
    for filename, text in texts.items():
        lines = [f"{line}\n" for line in text.removesuffix("\n").split("\n")]
        linecache.checkcache(filename)
        if linecache.getlines(filename) != lines:
            linecache.cache[filename] = (len(text), None, lines, filename)


def _hide_import_machinery(trace: TracebackType | None) -> None:
    """Python takes these frames out of a traceback only when one of its own loaders ran."""
    while trace and trace.tb_next:
        if trace.tb_next.tb_frame.f_globals.get("__name__", "").partition(".")[0] == "importlib":
            trace.tb_next = trace.tb_next.tb_next
        else:
            trace = trace.tb_next


class _Importer(MetaPathFinder, Loader):
    def __init__(self, sources: Sources) -> None:
        self._files = {file.module: file for file in sources.files}
        self._modules: dict[str, ModuleType] = {}
        self._cleanup = ExitStack()
        self._folder: Path | None = None
        """Where one of the files moved to when it was imported."""

    @contextmanager
    def installed(self) -> Iterator[None]:
        outer = self._take_modules()
        sys.modules.update(self._modules)
        sys.meta_path.insert(0, self)
        try:
            with self._cleanup, chdir(self._folder or Path.cwd()):
                for module in self._modules.values():
                    self._pickle_by_value(module)
                yield
        finally:
            sys.meta_path.remove(self)
            self._modules = self._take_modules()
            sys.modules.update(outer)

    def find_spec(self, fullname: str, path: Any, target: Any = None) -> ModuleSpec | None:
        if (file := self._files.get(fullname)) is None:
            return None
        spec = ModuleSpec(fullname, self, origin=file.path, is_package=file.is_package)
        spec.has_location = True
        return spec

    def exec_module(self, module: ModuleType) -> None:
        file = self._files[module.__name__]
        traces.note_file()
        self._pickle_by_value(module)
        before = Path.cwd()
        exec(compile(file.text, file.path, "exec", dont_inherit=True), vars(module))
        if Path.cwd() != before:
            self._folder = Path.cwd()

    def _take_modules(self) -> dict[str, ModuleType]:
        starts = tuple(self._files)  # a quick first sieve, as this runs four times a trial
        alike = [name for name in list(sys.modules) if name.startswith(starts)] if starts else []
        names = [name for name in alike if name.partition(".")[0] in self._files]
        return {name: sys.modules.pop(name) for name in names}

    def _pickle_by_value(self, module: ModuleType) -> None:
        """The processes behind scikit-learn's `n_jobs` could not import the module by name."""
        import cloudpickle

        if module.__name__ not in cloudpickle.list_registry_pickle_by_value():
            cloudpickle.register_pickle_by_value(module)
            self._cleanup.callback(cloudpickle.unregister_pickle_by_value, module)


@lru_cache(maxsize=_MODELS_KEPT_IMPORTED)
def _importer(sources: Sources) -> _Importer:
    """A worker gets a new copy of the model with each trial, but runs its files only once."""
    return _Importer(sources)
