"""An export on disk: an index, and files under checksums. docs/export.md has the format."""

import hashlib
import json
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

from filelock import FileLock

from knobwise import __version__
from knobwise.errors import InputError
from knobwise.exported.description import Column, Description, Expected
from knobwise.exported.saved_model import ModelFiles
from knobwise.hashing import digest
from knobwise.wording import quoted

FORMAT = 2

_INDEX = "export.json"
_HIDDEN = ".knobwise-"
_OF_MLFLOW = {"MLmodel", "conda.yaml", "python_env.yaml", "requirements.txt"}
_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)*", re.ASCII)
"""No such path leads out of the folder."""


def save(folder: Path, description: Description, model: ModelFiles | None) -> None:
    model = model or ModelFiles({}, {})
    assert all(_NAME.fullmatch(name) and name not in {_INDEX, *_OF_MLFLOW} for name in model.files)
    model.write(folder)
    checksums = {name: hashlib.sha256(data).hexdigest() for name, data in model.files.items()}
    index = {"format": FORMAT, "knobwise": __version__, **asdict(description), **model.facts}
    index = json.loads(json.dumps({**index, "files": checksums}))  # as it will be read
    text = json.dumps({**index, "checksum": digest(index)}, indent=2)
    (folder / _INDEX).write_text(text + "\n", encoding="ascii")


def load(folder: Path) -> tuple[Description, ModelFiles | None]:
    """An export of settings alone has no model."""
    index = _checked_index(folder)
    given = {field.name: index[field.name] for field in fields(Description) if field.name in index}
    if expected := given["expected"]:
        interval = expected["interval"] and tuple(expected["interval"])
        given["expected"] = Expected(**{**expected, "interval": interval})
    given["columns"] = [Column(**column) for column in given.get("columns", ())]
    if not index["files"]:
        return Description(**given), None

    def read(name: str) -> bytes:
        if not _NAME.fullmatch(name):
            raise damaged(folder, f"{_INDEX} names {quoted(name)}, which is no file of an export")
        try:
            content = (folder / name).read_bytes()
        except OSError as error:
            raise damaged(folder, f"{name} cannot be read ({error.strerror})") from None
        if hashlib.sha256(content).hexdigest() != index["files"][name]:
            raise damaged(folder, f"{name} is not as it was written")
        return content

    ours = {"format", "knobwise", "files", *given}
    facts = {key: value for key, value in index.items() if key not in ours}
    return Description(**given), ModelFiles(facts, {name: read(name) for name in index["files"]})


def damaged(folder: Path, problem: str) -> InputError:
    return InputError(
        f"The export {folder} is damaged: {problem}. Copy the whole folder again, or export again."
    )


def _checked_index(folder: Path) -> dict[str, Any]:
    if not (folder / _INDEX).is_file():
        raise InputError(
            f"{folder} is not an export: there is no {folder / _INDEX}. Name a folder that "
            "`knobwise export` wrote."
        )
    index = _index(folder)
    if index is None:
        raise damaged(folder, f"{_INDEX} cannot be read")
    if index["format"] > FORMAT:
        raise InputError(
            f"The export {folder} has format {index['format']}, and this knobwise reads up to "
            f"{FORMAT}. Upgrade knobwise to {index['knobwise']} or later."
        )
    if index.pop("checksum", None) != digest(index):
        raise damaged(folder, f"{_INDEX} is not as it was written")
    return index


def _index(folder: Path) -> dict[str, Any] | None:
    """None unless the folder has an index that some release of knobwise wrote."""
    try:
        index = json.loads((folder / _INDEX).read_bytes())
    except (OSError, ValueError, RecursionError):
        return None
    ours = isinstance(index, dict) and "knobwise" in index and isinstance(index.get("format"), int)
    return index if ours else None


def holds_a_model(folder: Path) -> bool:
    return bool((_index(folder) or {}).get("files"))


def own_files(folder: Path) -> list[Path]:
    """Not what the user has put beside them, and nothing behind a link to a folder."""
    names = {_INDEX, *_OF_MLFLOW, *((_index(folder) or {}).get("files") or ())}
    return [path for path in _files(folder) if path.relative_to(folder).as_posix() in names]


def _files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.is_symlink() or not path.is_dir())


def check_target(target: Path) -> None:
    """Refuse all but a new folder, an empty one and an earlier export."""
    with _writing(target):
        if target.exists() and not _index(target) and (target.is_file() or any(target.iterdir())):
            raise InputError(
                f"{target} exists and is not an export, so it is left alone. Name a new or an "
                "empty folder with --out."
            )
        if Path.cwd().is_relative_to(target.resolve()):
            raise InputError(
                f"The export would replace {target.resolve()}, which you are working in. Name a "
                "folder inside it, as in --out model."
            )


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """An empty folder, which takes the target's place only if the block succeeds.

    Files that the user has put in an earlier export move to the new one.
    """
    with _writing(target):
        place = target.resolve()
        place.parent.mkdir(parents=True, exist_ok=True)
        aside = place.with_name(f"{_HIDDEN}replaced-{place.name}")
        _clear_up(place, aside)
        with (
            tempfile.TemporaryDirectory(prefix=_HIDDEN, dir=place.parent) as scratch,
            FileLock(Path(scratch, "lock")),
        ):
            draft = Path(scratch, "draft")
            draft.mkdir()
            yield draft
            check_target(target)
            _check_no_clash(draft, place)
            _swap(draft, place, aside)


def _clear_up(place: Path, aside: Path) -> None:
    """Deal with what an export that was killed has left. One that is alive holds its lock."""
    for scratch in place.parent.glob(f"{_HIDDEN}????????"):
        with suppress(OSError):  # it is locked, or is someone else's
            if {"draft"} == {path.name for path in scratch.iterdir()} - {"lock"}:
                with FileLock(scratch / "lock", timeout=0):
                    shutil.rmtree(scratch)
    if aside.is_dir() and place.exists():
        _merge(aside, place)
    elif aside.is_dir():
        aside.rename(place)


def _check_no_clash(draft: Path, place: Path) -> None:
    for path in sorted(set(_files(place)) - set(own_files(place))):
        if (draft / path.relative_to(place)).exists():
            raise InputError(
                f"The new export has a file with the name of your own {path}. Move yours, or name "
                "another folder with --out."
            )


def _swap(draft: Path, place: Path, aside: Path) -> None:
    if not place.exists():
        draft.rename(place)
        return
    try:
        place.rename(aside)
        draft.rename(place)
    finally:
        if not place.exists():
            aside.rename(place)
    _merge(aside, place)


def _merge(aside: Path, place: Path) -> None:
    """Delete the earlier export, its index last, and keep the user's files."""
    for path in sorted(own_files(aside), key=lambda path: path == aside / _INDEX):
        path.unlink()
        for folder in path.relative_to(aside).parents[:-1]:
            with suppress(OSError):  # it is not empty
                (aside / folder).rmdir()
    _move_into(aside, place)


def _move_into(source: Path, target: Path) -> None:
    for path in list(source.iterdir()):
        if (target / path.name).is_dir():
            _move_into(path, target / path.name)
        else:
            path.rename(target / path.name)
    source.rmdir()


@contextmanager
def _writing(target: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"Cannot write the export {target}: {error.strerror or error}. Make room, or name "
            "another folder with --out."
        ) from None
