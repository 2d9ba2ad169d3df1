"""Train the chosen config on all the data, save it, and log it as an MLflow model."""

import logging
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from knobwise.data.wording import counted
from knobwise.errors import InputError
from knobwise.exported import Description, Expected, pyfunc
from knobwise.exported.folder import check_target, own_files, replacing, save
from knobwise.tracking import Location, Store
from knobwise.tracking.models import LoggedExport, log_model, write_model_files
from knobwise.workflows.choosing import Subject, choose
from knobwise.workflows.final_fit import fit_on_all, without_test_part
from knobwise.workflows.request import Request
from knobwise.workflows.work import prepare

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
    subject = Subject.of(prepare(request), options.data)
    store = Store(Location.from_environment())
    chosen = choose(subject, store, options.levels)
    if chosen.expected is None:
        log.warning(
            "The store %s has no result for this config, so no score is claimed. Run the study "
            "first, with the same --set.",
            store.location,
        )
    studied = subject.folded.dataset
    description = Description(
        study=subject.plan.manifest.name,
        data=subject.data,
        model=chosen.model,
        settings=chosen.settings,
        chosen_by=chosen.by,
        reason=chosen.reason,
        expected=chosen.expected,
        classes=list(studied.classes),
        examples=0,
        tokeniser=studied.tokeniser,
        max_tokens=studied.max_tokens,
    )
    if chosen.planned is None:
        with replacing(options.out) as draft:
            save(draft, description, None)
        return FinishedExport(options.out, description, None)

    whole = studied if options.sampled else subject.unsampled()
    dataset = without_test_part(whole)
    with replacing(options.out) as draft:
        write_model_files(draft, pyfunc.__name__)
        device = options.device if chosen.planned.model.gpu else "cpu"
        trained, short = fit_on_all(chosen.planned, dataset, device)
        sample = len(studied) if len(studied) < len(whole) else None
        expected = chosen.expected and _qualified(chosen.expected, sample, short)
        description = replace(description, examples=len(dataset), expected=expected)
        save(draft, description, trained)
    return FinishedExport(options.out, description, _logged(store, options.out, description))


def _check_device(device: str) -> None:
    if device not in ("cpu", "cuda"):
        raise InputError(f"The device is cpu or cuda, not {device!r}.")
    if device == "cuda":
        import torch

        if not torch.cuda.is_available():
            raise InputError("A GPU was asked for, but torch sees none. Drop --device.")


def _qualified(expected: Expected, sample: int | None, short: float) -> Expected:
    how = [expected.how, "It is the config's score in other fits, not a test of this one."]
    if sample:
        how.append(f"Those had only the study's sample of {counted(sample, 'example')}.")
    if short:
        how.append(
            "Only the first part of the pretrained vectors travels with the export. The score is "
            f"not claimed for texts with a new word beyond it: about {100 * short:.2g}% of texts "
            "like these."
        )
    return replace(expected, how=" ".join(how))


def _logged(store: Store, out: Path, about: Description) -> str | None:
    params = {**about.settings, "data": about.data, "model": about.model}
    metrics = {f"expected_{about.expected.metric}": about.expected.score} if about.expected else {}
    note = " ".join([about.reason, about.expected.how if about.expected else ""]).strip()
    try:
        return log_model(store, LoggedExport(about.study, own_files(out), params, metrics, note))
    except InputError as error:
        log.warning("The export is saved, but not logged to MLflow. %s", error)
        return None
