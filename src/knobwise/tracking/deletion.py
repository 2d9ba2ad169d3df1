"""Delete a study, and first hand the trials that other studies use over to those.

Every step can be taken twice, and the experiment goes last. So after a kill, deleting the study
again finishes the work, and at no moment does another study lack a trial.
"""

import tempfile
import uuid
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

from knobwise.errors import InputError, RunError
from knobwise.records import Manifest
from knobwise.tracking import embedded, names, views
from knobwise.tracking.description import note_uses, own_notes
from knobwise.tracking.formats import DamagedError, SuiteManifest, decode_manifest
from knobwise.tracking.pending import PendingRun
from knobwise.tracking.queries import OwnRun, TrialRun
from knobwise.tracking.searches import searched_study, stored_searches
from knobwise.tracking.store import Store
from knobwise.tracking.table import Table, TableRow
from knobwise.tracking.writer import Writer

if TYPE_CHECKING:
    from mlflow.entities import Run

_DELETES_AT_ONCE = 4


class Heir(NamedTuple):
    """The study that gets a trial, and the kind of run under which it goes there."""

    experiment: str
    name: str
    kind: Literal["config", "proposal"]


@dataclass(frozen=True)
class Deletion:
    store: Store
    experiments: dict[str, str]
    """Names by id: the stages of the study's recipe, and last the study."""
    kept: dict[TrialRun, Heir]
    lost: list[TrialRun]

    @classmethod
    def of(cls, store: Store, name: str) -> "Deletion":
        """What deleting this study would do. It only delivers what the outbox holds."""
        with store.explaining_errors():
            with _writing(store):
                others = store.queries.experiments()
            own = {key: one for key, one in others.items() if searched_study(one) == name}
            own |= {key: one for key, one in others.items() if one == name}
            if name not in own.values():
                raise store.no_study(name)
            heirs: dict[str, Heir] = {}
            for key in sorted(others.keys() - own.keys()):
                heirs = dict(_uses(store, key, others[key], name)) | heirs
            _refuse_registered_models(store, list(own), name)
            kept, lost = {}, []
            for run in store.trial_runs_in(list(own)):
                heir = heirs.get(run.trial) or heirs.get(run.config)
                if heir and run.status != "RUNNING":
                    kept[run] = heir
                else:
                    lost.append(run)
        return cls(store, own, kept, lost)

    def hand_over(self) -> list[str]:
        """Move the trials that are kept. Returns the studies whose links are now out of date."""
        store = self.store
        with store.explaining_errors():
            parents = self._parents()
            if store.location.embedded:
                moves = ((r.run_id, heir.experiment, parents[r]) for r, heir in self.kept.items())
                embedded.move_runs(store.location, moves)
            else:
                with _writing(store) as writer:
                    for run, heir in self.kept.items():
                        writer.send(_copy(store, run.run_id, heir.name, parents[run]))
            if self.kept.keys() & set(store.trial_runs_in(list(self.experiments))):
                raise RunError(
                    "MLflow would not move the trials that other studies use, so the study is not "
                    "deleted. Ask for the right to change both studies."
                )
            users = [store.queries.experiments(using=key) for key in self.experiments]
        linked = [name for one in users for key, name in one.items() if key not in self.experiments]
        return sorted({*linked, *(heir.name for heir in self.kept.values())})

    def remove(self) -> None:
        """Runs that knobwise did not write stay, and then so does their experiment."""
        store, client = self.store, self.store.client
        with store.explaining_errors():
            for experiment in self.experiments:
                note_uses(store, experiment, [])
                runs = list(store.search([experiment], "attributes.status != ''", deleted_too=True))
                ours = [run for run in runs if names.KIND in run.data.tags]
                self._remove_files(experiment, ours)
                if store.location.embedded:
                    embedded.purge_runs(store.location, (run.info.run_id for run in ours))
                if len(ours) == len(runs) and experiment != "0":  # MLflow needs `Default`
                    client.delete_experiment(experiment)
                else:
                    self._leave(experiment)

    def _parents(self) -> dict[TrialRun, str]:
        tables = {one: Table(self.store, one.experiment, one.kind) for one in self.kept.values()}
        for table in tables.values():
            table.read()
        for run, heir in self.kept.items():
            if run.config not in tables[heir].run_ids:
                tables[heir].add({run.config: TableRow("proposal", run.config, is_shown=False)})
        return {run: tables[heir].run_ids[run.config] for run, heir in self.kept.items()}

    def _remove_files(self, experiment: str, runs: list["Run"]) -> None:
        from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

        client, location = self.store.client, self.store.location
        places = {run.info.run_id: run.info.artifact_uri for run in runs}
        logged = client.search_logged_models([experiment], max_results=1000)
        models = [model for model in logged if model.source_run_id in places]
        places |= {f"models/{model.model_id}": model.artifact_location for model in models}

        def remove(key: str) -> None:
            get_artifact_repository(places[key], tracking_uri=location.uri).delete_artifacts()
            with suppress(OSError):
                (location.artifacts / key).rmdir()

        with ThreadPoolExecutor(_DELETES_AT_ONCE) as pool:
            list(pool.map(remove, places))
        for model in models:
            client.delete_logged_model(model.model_id)
        for file in location.cache.glob("*/*-*"):
            if file.name.partition("-")[0] in places:
                file.unlink(missing_ok=True)

    def _leave(self, experiment: str) -> None:
        store, client = self.store, self.store.client
        for run in list(store.search([experiment], f"tags.`{names.KIND}` != ''")):
            store.retire(run.info.run_id, run.info.status)
        tags = client.get_experiment(experiment).tags
        client.set_experiment_tag(experiment, names.NOTE, own_notes(tags))
        saved = map(views.view_tag, (views.CONFIGS, views.SEARCH, views.EARLIER))
        for key in [*(key for key in saved if key in tags), names.KIND]:
            client.delete_experiment_tag(experiment, key)


@contextmanager
def _writing(store: Store) -> Iterator[Writer]:
    writer = Writer(store)
    writer.start()
    try:
        yield writer
    except BaseException:
        writer.close(interrupted=True)
        raise
    writer.close()


def _uses(store: Store, experiment: str, study: str, deleted: str) -> Iterator[tuple[str, Heir]]:
    """The trials that a study's manifest names, and the configs that its searches name."""
    by_search, by_study = Heir(experiment, study, "proposal"), Heir(experiment, study, "config")
    for search in stored_searches(store, study):
        yield from ((one["config"], by_search) for one in search["proposals"])
        yield from (
            (search[one]["identity"], by_search) for one in ("baseline", "best", "cheapest")
        )
    yield from ((config, by_search) for config in Table(store, experiment, "proposal").read())
    try:
        run = store.study_run(experiment)
        manifest = decode_manifest(store.manifest_text(OwnRun.of(run))) if run else None
    except DamagedError:  # any trial of its configs may be one that it names
        yield from ((config, by_study) for config in Table(store, experiment, "config").read())
        return
    if isinstance(manifest, SuiteManifest) and deleted in manifest.include:
        raise InputError(
            f"The suite {study!r} includes {deleted!r}. Delete the suite first, which leaves its "
            "studies as they are."
        )
    for config in manifest.configs.values() if isinstance(manifest, Manifest) else ():
        yield from ((trial, by_study) for folds in config.trials for trial in folds)


def _refuse_registered_models(store: Store, experiments: list[str], name: str) -> None:
    for run in store.search(experiments, f"tags.`{names.KIND}` = 'export'"):
        for version in store.client.search_model_versions(f"run_id = '{run.info.run_id}'"):
            raise InputError(
                f"An export of {name!r} is version {version.version} of the registered model "
                f"{version.name!r}, which would lose its files. Delete that version first."
            )


def _copy(store: Store, run_id: str, study: str, parent: str) -> PendingRun:
    """A server cannot move a run. The writer deletes the original once this copy is whole."""
    client = store.client
    run = client.get_run(run_id)
    info, data = run.info, run.data
    tags = data.tags | {names.PARENT: parent, names.WRITTEN: uuid.uuid4().hex}
    copy = PendingRun(
        study, info.run_name, tags, data.params, info.status, info.start_time, info.end_time
    )
    copy.replaces = [(run_id, info.status)]
    for name in data.metrics:
        points = client.get_metric_history(run_id, name)
        copy.metrics += [(name, point.step, point.value) for point in points]
    with tempfile.TemporaryDirectory() as folder:
        for file in client.list_artifacts(run_id):
            if not file.is_dir:
                content = Path(client.download_artifacts(run_id, file.path, folder)).read_bytes()
                copy.add_file(file.path, content)
    return copy
