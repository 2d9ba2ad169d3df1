"""A study's data sets, loaded and dealt into folds."""

import logging

from knobwise.data.dataset import Dataset
from knobwise.data.folds import assign_folds
from knobwise.data.source import DataSource, load_dataset
from knobwise.errors import InputError
from knobwise.search_spaces.config import FoldedData, OwnData
from knobwise.search_spaces.keys import DataKeys, MetricKeys
from knobwise.search_spaces.study import Study
from knobwise.wording import counted

log = logging.getLogger(__name__)


def folded_data(study: Study, *, needs_text: bool) -> list[FoldedData]:
    """One for each entry of `data`. The studies of a suite share those that are equal."""
    keys = study.keys
    if isinstance(keys.metric, MetricKeys):
        return [OwnData.of(keys.name, keys.fold_count, keys.seed, keys.metric.name)]
    found: list[FoldedData] = []
    for position, entry in enumerate(study.keys.data):
        try:
            found.append(_folded(study, load_entry(study, entry, needs_text=needs_text)))
            _check_distinct(found[-1], found[:-1])
        except InputError as error:
            raise study.document.error(("data", position), str(error)) from None
    return found


def load_entry(study: Study, entry: DataKeys, *, needs_text: bool) -> Dataset:
    """Read one entry of `data`, and say how it was understood."""
    given, seed = entry.given, study.keys.seed
    folder = study.document.folder_for(given.get("path", given.get("train")))
    values = [
        (key, repr(v) if isinstance(v, str | int | list) else id(v)) for key, v in given.items()
    ]
    if (key := (folder, seed, needs_text, *values)) not in study.shared:
        dataset = load_dataset(
            DataSource.of(**given), base=folder, seed=seed, needs_text=needs_text
        )
        kind = "for regression" if dataset.is_regression else f"in {len(dataset.classes):,} classes"
        size = f"{counted(len(dataset), 'example')} {kind}."
        log.info("%s: %s", dataset.name, " ".join([size, *dataset.notes]))
        for warning in dataset.warnings:
            log.warning("%s: %s", dataset.name, warning)
        study.shared[key] = dataset
    return study.shared[key]


def _folded(study: Study, dataset: Dataset) -> FoldedData:
    folds, seed = study.keys.folds, study.keys.seed
    if (key := (dataset, folds, seed)) not in study.shared:
        study.shared[key] = FoldedData(dataset, assign_folds(dataset, folds, seed), seed)
    return study.shared[key]


def _check_distinct(data: FoldedData, others: list[FoldedData]) -> None:
    name = data.dataset.name
    if any(other.dataset.name == name for other in others):
        raise InputError(f"two data sets are called {name!r}. Give one a `name` of its own.")
    for other in others:
        if other.id == data.id:
            twin = other.dataset.name
            raise InputError(f"{name} holds the same data as {twin}. Remove one of them.")
