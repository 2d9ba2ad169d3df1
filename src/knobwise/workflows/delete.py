"""`delete`: remove a study from the store, but no trial that another study uses."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from knobwise.errors import InputError
from knobwise.tracking import Store
from knobwise.tracking.connection import StoreError
from knobwise.tracking.deletion import Deletion
from knobwise.tracking.experiment import Experiment
from knobwise.tracking.formats import SuiteManifest
from knobwise.workflows.publish import publication
from knobwise.workflows.report import open_store, report_of, stored_name


def delete_study(
    study: Any, confirm: Callable[[dict[str, Any]], None] = lambda _: None
) -> dict[str, Any]:
    """`confirm` is told what will go, and may raise. Other studies may run while it waits."""
    store = open_store()
    # A slip such as `exp.v2` must not be taken for a data file of the study `exp`.
    is_name = isinstance(study, str) and not Path(study).exists()
    name = study if is_name else stored_name(study, store)
    confirm(_facts(name, Deletion.of(store, name)))
    deletion = Deletion.of(store, name)
    for user in deletion.hand_over():
        _relink(store, user)
    studies = {one.name for one in store.studies()}
    for page in {f"{name}-tune", f"{name}-recipe"} - studies | {name}:
        for suffix in (".html", ".db"):
            store.location.report_path(page).with_suffix(suffix).unlink(missing_ok=True)
    deletion.remove()
    return _facts(name, deletion)


def _facts(name: str, deletion: Deletion) -> dict[str, Any]:
    return {
        "study": name,
        "stages": [one for one in deletion.experiments.values() if one != name],
        "trials_deleted": len({run.trial for run in deletion.lost}),
        "trials_kept": len({run.trial for run in deletion.kept}),
        "kept_for": sorted({heir.name for heir in deletion.kept.values()}),
    }


def _relink(store: Store, name: str) -> None:
    """Publish a study again, as its links lead to where its trials were."""
    try:
        manifest, began = store.manifest(name)
        contents = report_of(store, name).contents
    except StoreError:
        raise
    except InputError:  # it has only been searched, or is damaged
        return
    shown = publication(contents, is_suite=isinstance(manifest, SuiteManifest))
    with suppress(StoreError):  # it is another user's, and its next run does this
        Experiment.register(store, manifest, began).publish(shown)
