"""`export`: train the chosen config on all the data, save it, and log it as an MLflow model."""

import logging
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from knobwise.data.dataset import TEST, Dataset
from knobwise.data.labelled.file import InputFile
from knobwise.data.labelled.forms import read_table
from knobwise.data.source import DataSource
from knobwise.designs.study import StudyDesign
from knobwise.errors import InputError, suggest
from knobwise.exported import pyfunc
from knobwise.exported.columns import with_notation
from knobwise.exported.description import Column, Description, TaskName
from knobwise.exported.folder import check_target, holds_a_model, own_files, replacing, save
from knobwise.exported.saved_model import PICKLE, NotSavedError, SavedModel, saved_form
from knobwise.process.gpu import gpu_problem, unusable_gpu
from knobwise.search_spaces.changes import Change
from knobwise.search_spaces.config import Config, FoldedData, OwnData
from knobwise.search_spaces.datasets import load_entry
from knobwise.search_spaces.keys import DataKeys
from knobwise.tracking import Location, Store
from knobwise.tracking.models import LoggedExport, log_model, write_model_files
from knobwise.trainable.command.model import CommandModel
from knobwise.values import as_json
from knobwise.wording import counted
from knobwise.workflows.choice import choose
from knobwise.workflows.prepare import prepare
from knobwise.workflows.request import Request

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ExportOptions:
    out: Path
    data: str | None = None
    levels: Sequence[str] = ()
    sampled: bool = False
    """Train on the study's `sample` rather than on every row."""
    device: str = "cpu"


@dataclass(frozen=True)
class FinishedExport:
    out: Path
    description: Description
    model_uri: str | None
    """In the store. None for settings alone, and if the store could not take it."""
    is_pickle: bool = False

    def to_json(self) -> dict[str, Any]:
        extras = {"model_uri": self.model_uri, "pickle": self.is_pickle}
        return {"out": str(self.out), **asdict(self.description), **extras}


def export_study(request: Request, options: ExportOptions) -> FinishedExport:
    check_target(options.out)
    _check_device(options.device)
    design = prepare(request).only_study()
    data = _data_named(design, options.data)
    store = Store.open(Location.from_environment())
    chosen = choose(design, data, store, options.levels)
    if chosen.expected is None:
        log.warning(
            "The store %s has no result for this config, so no score is claimed. Run the study "
            "first, with the same --set.",
            store.location,
        )
    config, studied = chosen.config, data.dataset
    description = Description(
        study=design.name,
        data=studied.name,
        model=config.model.name,
        settings=as_json(config.shown_settings),
        chosen_by=chosen.by,
        reason=chosen.reason,
        expected=chosen.expected,
        classes=list(studied.classes),
        examples=0,
        label_type=studied.label_type,
        command=_command_line(config),
        task=_task(data),
        **studied.options,
    )
    if description.task and (form := saved_form(config.model)):
        try:
            return _with_model(form, design, config, description, store, options)
        except NotSavedError as reason:
            log.warning("The model %s cannot be saved. %s", config.model.name, reason)
    with replacing(options.out) as draft:
        if holds_a_model(options.out):
            raise InputError(
                f"{options.out} holds a model that predicts, and of {config.model.name} only the "
                "settings can be saved. Name another folder with --out, or delete this one."
            )
        save(draft, description, None)
    return FinishedExport(options.out, description, None)


def _with_model(
    form: type[SavedModel],
    design: StudyDesign,
    config: Config,
    description: Description,
    store: Store,
    options: ExportOptions,
) -> FinishedExport:
    studied = config.data.dataset
    entry = design.study.keys.data[list(design.manifest.truths).index(studied.name)]
    whole = studied
    if entry.sample is not None and not options.sampled:
        unsampled = entry.model_copy(update={"sample": None})
        whole = load_entry(design.study, unsampled, needs_text=design.needs_text)
    final = _on_training_rows(design, config, whole)
    with replacing(options.out) as draft:
        model = form.train(final, options.device if config.model.gpu else "cpu")
        write_model_files(draft, pyfunc.__name__, model.requirements)
        if expected := description.expected:
            how = [expected.how, "It is the config's score in other fits, not a test of this one."]
            if len(studied) < len(whole):
                sample = counted(len(studied), "example")
                how.append(f"Those had only the study's sample of {sample}.")
            expected = replace(expected, how=" ".join([*how, *model.caveats]))
        examples, columns = len(final.data.dataset), _as_written(model.columns, design, entry)
        description = replace(description, examples=examples, expected=expected, columns=columns)
        save(draft, description, model.files)
    uri = _logged(store, options.out, description)
    return FinishedExport(options.out, description, uri, PICKLE in model.files.files)


def _as_written(columns: Sequence[Column], design: StudyDesign, entry: DataKeys) -> list[Column]:
    """With the way in which the training file writes their numbers."""
    if not any(column.type == "number" for column in columns):
        return list(columns)
    origin = entry.train if entry.path is None else entry.path
    if isinstance(origin, str):
        origin = design.study.document.folder_for(origin) / Path(origin).expanduser()
    file = InputFile(origin, "the training file", DataSource.of(**entry.given))
    return with_notation(columns, read_table(file), file)


def _task(data: FoldedData) -> TaskName | None:
    if isinstance(data, OwnData):
        return None
    return data.dataset.task


def _command_line(config: Config) -> str | None:
    model = config.model
    return model.command_line(config.settings) if isinstance(model, CommandModel) else None


def _data_named(design: StudyDesign, name: str | None) -> FoldedData:
    found = {config.data.dataset.name: config.data for config in design.configs.values()}
    if name is None and len(found) > 1:
        names = ", ".join(found)
        raise InputError(f"The study has several data sets. Name one with --data: {names}.")
    if name is not None and name not in found:
        raise InputError(f"The study has no data set {name!r}. {suggest(name, found)}")
    return found[name or next(iter(found))]


def _on_training_rows(design: StudyDesign, config: Config, dataset: Dataset) -> Config:
    """The config on a data set with no test fold, less the test part of a fixed split."""
    if dataset.parts is not None:
        dataset = dataset.take(np.flatnonzero(dataset.parts != TEST))
    data = FoldedData(dataset, np.full(len(dataset), -1), config.data.seed)
    change = Change("", dict(config.settings), {}, config.model)
    return design.study.resolver.config([change], data)


def _check_device(device: str) -> None:
    if device not in ("cpu", "cuda"):
        raise InputError(f"The device is cpu or cuda, not {device!r}.")
    if device == "cuda" and (problem := gpu_problem()):
        raise unusable_gpu(problem)


def _logged(store: Store, out: Path, about: Description) -> str | None:
    params = {**about.settings, "data": about.data, "model": about.model}
    metrics = {f"expected_{about.expected.metric}": about.expected.score} if about.expected else {}
    note = " ".join([about.reason, about.expected.how if about.expected else ""]).strip()
    export = LoggedExport(about.study, out, own_files(out), params, metrics, note)
    try:
        return log_model(store, export)
    except InputError as error:
        log.warning("The export is saved, but not logged to MLflow. %s", error)
        return None
