"""Making a first study of a file looks at it several times. It is read only once."""

import copy
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import fields
from pathlib import Path
from typing import Any, TypeVar

from knobwise.data.labelled.file import InputFile, ReadOptions

_Result = TypeVar("_Result")
_known: ContextVar[dict[str, Any] | None] = ContextVar("known", default=None)


@contextmanager
def reading_once() -> Iterator[None]:
    """Inside, files are taken not to change."""
    token = _known.set({})
    try:
        yield
    finally:
        _known.reset(token)


def once(step: str, files: list[InputFile], read: Callable[[], _Result]) -> _Result:
    """What `read` gives, or gave for the same step and files. They get its notes again."""
    known = _known.get()
    if known is None or not all(isinstance(file.origin, Path) for file in files):
        return read()
    key = repr([step, *map(_identity, files)])
    if key not in known:
        known[key] = read(), [_findings(file) for file in files]
    result, findings = known[key]
    for file, found in zip(files, findings, strict=True):
        vars(file).update(copy.deepcopy(found))
    return result


def _identity(file: InputFile) -> list[Any]:
    """`text: false` changes what is made of a table, and not how the file is parsed."""
    options = {one.name: getattr(file.options, one.name) for one in fields(ReadOptions)}
    options["text"] = None if options["text"] is False else options["text"]
    return [Path(str(file.origin)).absolute(), file.name, options, file.expected]


def _findings(file: InputFile) -> dict[str, Any]:
    found = {key: value for key, value in vars(file).items() if key not in ("origin", "options")}
    return copy.deepcopy(found)
