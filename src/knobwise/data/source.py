"""What a study's `data` entry says, and loading it."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from difflib import get_close_matches
from functools import partial
from pathlib import Path
from typing import Any, get_args

import numpy as np
import pandas as pd

from knobwise.data.dataset import TEST, TRAIN, VALIDATION, Dataset, Task
from knobwise.data.folds import stratified_sample
from knobwise.data.groups import repeats
from knobwise.data.labelled.columns import holds_features
from knobwise.data.labelled.file import InputFile, ReadOptions, Role
from knobwise.data.labelled.forms import read_table
from knobwise.data.labelled.once import once
from knobwise.data.labelled.reading import read_labelled
from knobwise.data.remarks import with_remarks
from knobwise.errors import InputError
from knobwise.registry import CATALOGUES, FEATURES
from knobwise.wording import counted, listed, printable, quoted

_EXAMPLES_SHOWN = 5
_PLACES_SHOWN = 1000


@dataclass(frozen=True, eq=False)
class DataSource(ReadOptions):
    """Where labelled examples are, and whatever about them should not be guessed."""

    path: str | Path | pd.DataFrame | None = None
    """A name in the catalogue, a file, a folder with a folder for each class, or a frame."""
    train: str | Path | pd.DataFrame | None = None
    """With `test`, and `validation` if there is one: a fixed split in the place of `path`."""
    test: str | Path | pd.DataFrame | None = None
    validation: str | Path | pd.DataFrame | None = None
    sample: int | None = None
    """Use only this many rows. Of a fixed split, this many training rows."""
    name: str | None = None
    options: Mapping[str, Any] = field(default_factory=dict)
    """The keys that belong to a `Feature`."""

    @classmethod
    def of(cls, **keys: Any) -> "DataSource":
        """From the keys of a study's `data` entry."""
        own = {one.name: keys.pop(one.name) for one in fields(cls) if one.name in keys}
        return cls(**own, options=keys)

    @property
    def is_named(self) -> bool:
        return isinstance(self.path, str) and self.path in named_data_sets()


def named_data_sets() -> dict[str, Any]:
    """The entries of every catalogue. Each has a `description`, and can `load(name)` itself."""
    return {name: entry for catalogue in CATALOGUES.values() for name, entry in catalogue.items()}


def load_dataset(source: DataSource, *, base: Path, seed: int, needs_text: bool = True) -> Dataset:
    """Read the data. Relative paths start at `base`, and `seed` draws the sample.

    With `needs_text=False` a table may have no text column.
    """
    dataset, files = _read(source, base, seed, needs_text=needs_text)
    if needs_text and not dataset.has_text:
        columns = listed([quoted(name) for name in dataset.rows.columns], 30) or "none"
        raise files[0].refusal(
            "this model needs a text, and no column was found or named to hold one. Name it with "
            f"--text (beside the label there is {columns}), or use `boosting`, a scikit-learn "
            "estimator or a model of your own."
        )
    return dataset


def is_table(source: DataSource, *, base: Path) -> bool:
    """Whether a first study should learn from the columns, with `text: false`, and not from a text.

    It is so if the file has no text, or only a short one, such as an address, among other columns.
    """
    _check(source)
    if source.is_named:
        return False
    file = _files(source, base)[TRAIN]
    return holds_features(read_table(file), file)


def describe(source: DataSource, *, base: Path) -> dict[str, Any]:
    """How the data is understood, as JSON data. A sample is drawn with seed 0."""
    as_table = is_table(source, base=base)
    source = replace(source, text=False) if as_table else source
    dataset, files = _read(source, base, 0, needs_text=not as_table)
    counts = [] if dataset.is_regression else np.bincount(dataset.labels).tolist()
    counts += [0] * (len(dataset.classes) - len(counts))
    columns = files[0].columns if files and files[0].has_columns else {}
    skipped = [(own, *skip) for own in files for skip in own.skipped.items()]
    return {
        "rows": len(dataset),
        "task": dataset.task,
        "classes": dict(zip(dataset.classes, counts, strict=True)),
        "text_column": columns.get(Role.TEXT),
        "label_column": columns.get(Role.LABEL),
        "label_range": [float(dataset.labels.min()), float(dataset.labels.max())]
        if dataset.is_regression
        else None,
        "columns": [
            {"name": name, "type": dataset.types[name], "missing": int(cells.isna().sum())}
            for name, cells in dataset.table.items()
        ],
        "encoding": files[0].encoding if files else None,
        "duplicates": len(dataset) - int(repeats(dataset.texts).max()) - 1,
        "skipped": sum(len(places) for _, _, places in skipped),
        "skipped_rows": [
            {"file": own.name, "reason": why, "count": len(lines), "lines": lines[:_PLACES_SHOWN]}
            for own, why, lines in skipped
        ],
        "examples": [
            {
                "text": text,
                "label": float(label) if dataset.is_regression else dataset.classes[label],
            }
            for text, label in zip(dataset.texts[:_EXAMPLES_SHOWN], dataset.labels, strict=False)
        ],
        "notes": list(dataset.notes),
        "warnings": list(dataset.warnings),
    }


def _read(
    source: DataSource, base: Path, seed: int, *, needs_text: bool
) -> tuple[Dataset, list[InputFile]]:
    _check(source)
    files = {} if source.is_named else _files(source, base)
    if source.is_named:
        name, same = str(source.path), None
        dataset = named_data_sets()[name].load(name)
    else:
        name = _name(files[TRAIN].origin)
        read = partial(read_labelled, files, needs_text=needs_text)
        dataset, same = once(f"label {needs_text} {source.text}", list(files.values()), read)
    dataset = replace(dataset, name=source.name or name, is_named=source.is_named)
    if source.sample is not None:
        dataset, same = _sampled(dataset, source.sample, seed), None
    if files:
        dataset = with_remarks(dataset, same)
    for feature in FEATURES.values():
        dataset = feature.configure(dataset, source.options)
    return dataset, list(files.values())


def _check(source: DataSource) -> None:
    given = {
        key for key in ("path", "train", "test", "validation") if getattr(source, key) is not None
    }
    if given != {"path"} and given - {"validation"} != {"train", "test"}:
        raise InputError(
            "A data set needs either `path`, or `train` and `test` with an optional `validation`, "
            f"but this one has {listed([f'`{key}`' for key in sorted(given)]) or 'none of them'}."
        )
    if source.sample is not None and (type(source.sample) is not int or source.sample < 1):
        raise InputError(f"`sample` must be a whole number above 0, not {quoted(source.sample)}.")
    if source.task not in (None, *get_args(Task)):
        raise InputError(f"`task` is classification or regression, not {quoted(source.task)}.")
    if source.is_named:
        for key in ("text", "label", "group", "sheet", "encoding", "task", "drop"):
            if getattr(source, key) not in (None, ()):
                raise InputError(
                    f"`{key}` is for a file, but {source.path!r} is a set of the catalogue. Leave "
                    f"it out, or write ./{source.path} for a file of that name."
                )


def _files(source: DataSource, base: Path) -> dict[int, InputFile]:
    given = (
        (source.path, TRAIN, "the frame"),
        (source.train, TRAIN, "the training frame"),
        (source.validation, VALIDATION, "the validation frame"),
        (source.test, TEST, "the test frame"),
    )
    return {
        part: InputFile(origin, name, source)
        if isinstance(origin, pd.DataFrame)
        else InputFile(_existing(origin, base), printable(str(origin)), source)
        for origin, part, name in given
        if origin is not None
    }


def _existing(given: str | Path, base: Path) -> Path:
    # Unlike Path's methods, these raise nothing for a name that no file can have.
    path = base / os.path.expanduser(given)  # noqa: PTH111
    if os.path.exists(path):  # noqa: PTH110
        return path
    if "://" in str(given):
        raise InputError(f"{printable(str(given))} is an address. Download the file, and name it.")
    beside = [file.name for file in path.parent.glob("*")] if os.path.isdir(path.parent) else []  # noqa: PTH112
    bare = path.name == str(given) and not path.suffix
    named = list(named_data_sets()) if bare else []
    nearest = get_close_matches(path.name.lower(), named + beside, n=1)
    advice = f" The catalogue has {', '.join(named)}." if bare else " Check the path."
    raise InputError(
        f"There is no file {printable(str(path))}"
        + (f", and no data set called {quoted(str(given))}." if bare else ".")
        + (f" Did you mean {quoted(nearest[0])}?" if nearest else advice)
    )


def _name(origin: Path | pd.DataFrame | None) -> str:
    """A file's name without its suffixes."""
    if not isinstance(origin, Path):
        return "frame"
    if origin.is_dir():
        return printable(origin.resolve().name)
    packed = origin.suffix.lower() in (".gz", ".bz2", ".xz", ".zst", ".zip")
    return printable(Path(origin.stem).stem if packed else origin.stem)


def _sampled(dataset: Dataset, size: int, seed: int) -> Dataset:
    if size < len(dataset.classes):
        raise InputError(
            f"{dataset.name}: a sample of {counted(size, 'row')} cannot hold all "
            f"{len(dataset.classes):,} classes. Ask for a larger `sample`."
        )
    sample = dataset.take(stratified_sample(dataset, size, seed))
    if len(sample) == len(dataset):
        note = f"Kept every row, as there are no more than the {size:,} of `sample`."
    else:
        rows = counted(size, "row" if dataset.parts is None else "training row")
        note = f"Drew a stratified sample of {rows}, and left out {len(dataset) - len(sample):,}."
    return replace(sample, notes=(*sample.notes, note))
