"""`export`: train the chosen config on all the data, save it, and log it as an MLflow model."""

import logging
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from knobwise.data.dataset import TEST, Dataset
from knobwise.designs.study import StudyDesign
from knobwise.errors import InputError, suggest
from knobwise.exported import pyfunc
from knobwise.exported.description import Description, TaskName
from knobwise.exported.folder import check_target, holds_a_model, own_files, replacing, save
from knobwise.exported.saved_model import saved_form
from knobwise.search_spaces.changes import Change
from knobwise.search_spaces.config import Config, FoldedData, OwnData
from knobwise.search_spaces.datasets import load_entry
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
    """In the store. None for a user's model, and if the store could not take it."""

    def to_json(self) -> dict[str, Any]:
        return {"out": str(self.out), **asdict(self.description), "model_uri": self.model_uri}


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
    if (form := saved_form(config.model)) is None:
        if holds_a_model(options.out):
            raise InputError(
                f"{options.out} holds a model that predicts, and of {config.model.name} only the "
                "settings can be saved. Name another folder with --out, or delete this one."
            )
        with replacing(options.out) as draft:
            save(draft, description, None)
        return FinishedExport(options.out, description, None)

    whole = studied if options.sampled else _unsampled(design, config)
    final = _on_training_rows(design, config, whole)
    with replacing(options.out) as draft:
        model = form.train(final, options.device if config.model.gpu else "cpu")
        write_model_files(draft, pyfunc.__name__, model.requirements)
        if expected := chosen.expected:
            how = [expected.how, "It is the config's score in other fits, not a test of this one."]
            if len(studied) < len(whole):
                sample = counted(len(studied), "example")
                how.append(f"Those had only the study's sample of {sample}.")
            expected = replace(expected, how=" ".join([*how, *model.caveats]))
        examples, columns = len(final.data.dataset), list(model.columns)
        description = replace(description, examples=examples, expected=expected, columns=columns)
        save(draft, description, model.files)
    return FinishedExport(options.out, description, _logged(store, options.out, description))


def _task(data: FoldedData) -> TaskName | None:
    if isinstance(data, OwnData):
        return None
    return "regression" if data.dataset.is_regression else "classification"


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


def _unsampled(design: StudyDesign, config: Config) -> Dataset:
    """The config's data with the rows that the study's `sample` leaves out."""
    dataset = config.data.dataset
    entry = design.study.keys.data[list(design.manifest.truths).index(dataset.name)]
    if entry.sample is None:
        return dataset
    whole = entry.model_copy(update={"sample": None})
    return load_entry(design.study, whole, needs_text=design.needs_text)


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
    if device == "cuda":
        import torch

        if not torch.cuda.is_available():
            raise InputError("A GPU was asked for, but torch sees none. Drop --device.")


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
