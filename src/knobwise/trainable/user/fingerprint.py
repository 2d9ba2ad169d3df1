"""A hash of a function and all that it uses, which is the same in every process.

A pickle will not do: it holds file names, line numbers, addresses and the order of sets.
"""

import dis
import hashlib
import linecache
import sys
from collections.abc import Iterator
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle
import numpy as np
import pandas as pd

from knobwise.trainable.user.pickling import contents, is_users, own_reduction
from knobwise.trainable.user.sources import imported_names

_ATOMS = (type(None), type(...), bool, int, float, complex, str)
_CLASS_BOOKKEEPING = {
    "__dict__",
    "__doc__",
    "__firstlineno__",
    "__module__",
    "__slotnames__",
    "__weakref__",
    "_abc_impl",
}


class Fingerprint:
    """`of(value)` gives the hash, and gathers what else has to travel with the code."""

    def __init__(self) -> None:
        self.imports: list[str] = []
        """The modules that are imported inside functions."""
        self.folders: list[Path] = []
        """Where those imports may be found."""
        self.listings: dict[str, str] = {}
        """The text of each file or notebook cell that the code came from."""
        self.packages: set[str] = set()
        """The installed packages whose classes are used."""
        self.trail: list[str] = []
        """The variables that lead to the value in hand: after an error, to its cause."""
        self._known: dict[int, tuple[Any, bytes]] = {}
        self._depth = 0

    def of(self, value: Any) -> bytes:
        if type(value) in _ATOMS:
            return ascii(value).encode() + b"\0"
        if id(value) not in self._known:
            # Holding the value keeps its id its own. A cycle finds the mark, not the hash.
            self._known[id(value)] = value, b"cycle %d\0" % self._depth
            self._depth += 1
            result = hashlib.sha256()
            for part in self._parts(value):
                result.update(part if isinstance(part, memoryview) else self.of(part))
            self._depth -= 1
            self._known[id(value)] = value, b"#" + result.digest()
        return self._known[id(value)][1]

    def _parts(self, value: Any) -> list[Any]:
        kind = type(value)
        if reduction := own_reduction(value):
            return list(reduction)
        if kind in (bytes, bytearray):
            return [kind.__name__, memoryview(value)]
        if kind in (list, tuple):
            return [kind.__name__, *value]
        if kind is dict:
            return ["dict", *(part for item in value.items() for part in item)]
        if isinstance(value, set | frozenset):
            return [kind, *sorted(map(self.of, value))]
        if isinstance(value, CodeType):
            return _code(value)
        if isinstance(value, FunctionType):
            return self._function(value)
        if isinstance(value, type):
            return self._class(value)
        if isinstance(value, ModuleType):
            members = self._named(contents(value)) if is_users(value.__name__) else []
            return ["module", value.__name__, *members]
        return _content(value) or _reduction(value)

    def _named(self, values: dict[str, Any]) -> list[Any]:
        parts = []
        for name in sorted(values):
            self.trail.append(name)
            parts += [name, self.of(values[name])]
            self.trail.pop()
        return parts

    def _class(self, value: type) -> list[Any]:
        if not is_users(value.__module__):
            self.packages.add(value.__module__.partition(".")[0])
            return ["class", value.__module__, value.__qualname__]
        members = {k: v for k, v in vars(value).items() if k not in _CLASS_BOOKKEEPING}
        return ["class", value.__name__, type(value), value.__bases__, *self._named(members)]

    def _function(self, function: FunctionType) -> list[Any]:
        code, namespace = function.__code__, function.__globals__
        state = [function.__defaults__, function.__kwdefaults__]
        if not is_users(namespace.get("__name__")):
            name = ["library", namespace["__name__"], code.co_qualname]
            if "<" not in code.co_qualname or _is_exported(function):
                return name
            return [*name, *state, *self._named(_captured(function))]  # A decorator's wrapper.
        used: dict[str, Any] = {}
        for steps in _instructions(code):
            for place, step in enumerate(steps):
                if step.opname in ("LOAD_GLOBAL", "LOAD_NAME") and step.argval in namespace:
                    used[step.argval] = namespace[step.argval]
                elif step.opname == "IMPORT_NAME":
                    level, members = steps[place - 2].argval, steps[place - 1].argval or ()
                    package = namespace.get("__package__") or ""
                    self.imports += imported_names(step.argval, level, members, package)
        self._note_origin(code, namespace)
        variables = [self._named(_captured(function)), self._named(used)]
        return ["function", code, *state, *variables, self._named(vars(function))]

    def _note_origin(self, code: CodeType, namespace: dict[str, Any]) -> None:
        if code.co_filename in self.listings:
            return
        self.listings[code.co_filename] = "".join(linecache.getlines(code.co_filename))
        if file := namespace.get("__file__"):
            depth = len(package.split(".")) if (package := namespace.get("__package__")) else 0
            self.folders += Path(file).absolute().parents[depth : depth + 1]
        else:
            self.folders.append(Path.cwd())


def _code(code: CodeType) -> list[Any]:
    """All that decides what code does, and not where it was written."""
    return [
        *(code.co_code, code.co_exceptiontable, code.co_consts, code.co_names),
        *(code.co_varnames, code.co_freevars, code.co_cellvars),
        *(code.co_argcount, code.co_posonlyargcount, code.co_kwonlyargcount, code.co_flags),
    ]


def _instructions(code: CodeType) -> Iterator[list[dis.Instruction]]:
    """Those of the code, then of each function, class and comprehension inside it."""
    yield [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)


def _captured(function: FunctionType) -> dict[str, Any]:
    values = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        try:
            values[name] = cell.cell_contents
        except ValueError:
            continue  # It has not been assigned yet.
    return values


def _is_exported(function: FunctionType) -> bool:
    module = sys.modules.get(function.__module__)
    return not is_users(function.__module__) and getattr(module, function.__name__, 0) is function


def _content(value: Any) -> list[Any] | None:
    """Arrays and frames by their values, however they lie in memory."""
    if isinstance(value, pd.DataFrame):
        return ["frame", value.columns, value.index, *(column for _, column in value.items())]
    if isinstance(value, pd.Series):
        return ["series", value.name, value.index, value.dtype, value.to_numpy()]
    if isinstance(value, pd.Index):
        return ["index", list(value.names), value.to_numpy()]
    if type(value) in (np.ndarray, np.memmap):
        if value.dtype.names:  # The bytes between the fields are arbitrary.
            return ["records", *([name, value[name]] for name in value.dtype.names)]
        if value.dtype.kind in "OT":
            return ["objects", value.shape, *value.flat]
        return ["array", value.dtype.str, value.shape, value.ravel().view(np.uint8).data]
    if (torch := sys.modules.get("torch")) and isinstance(value, torch.Tensor):
        data = value.detach().cpu().to_dense().contiguous().view(-1).view(torch.uint8).numpy()
        return ["tensor", str(value.dtype), tuple(value.shape), value.requires_grad, data]
    if type(value).__module__.startswith("numba.") and hasattr(value, "py_func"):
        return ["numba", value.py_func, value.targetoptions]
    return None


def _reduction(value: Any) -> list[Any]:
    """Any other object, by the recipe that pickle would rebuild it from."""
    reducer = cloudpickle.Pickler.dispatch_table.get(type(value))
    recipe = reducer(value) if reducer else value.__reduce_ex__(4)
    if isinstance(recipe, str):
        return ["global", getattr(value, "__module__", None), recipe]
    return [list(part) if isinstance(part, Iterator) else part for part in recipe]
