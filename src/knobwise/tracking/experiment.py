"""A study's experiment: its manifest, its table and its report."""

import json
import shlex
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from filelock import FileLock

from knobwise.errors import InputError
from knobwise.hashing import digest
from knobwise.records import Manifest
from knobwise.soundness import tested_folds
from knobwise.tracking import embedded, names, views
from knobwise.tracking.description import describe, note_uses
from knobwise.tracking.entities import milliseconds, texts, update_run
from knobwise.tracking.formats import DamagedError, SuiteManifest, encode_manifest
from knobwise.tracking.location import Location
from knobwise.tracking.lock import experiment_lock
from knobwise.tracking.markdown import Answer, bullets, escape, link
from knobwise.tracking.queries import OwnRun, TrialRun, finished
from knobwise.tracking.rows import completed_rows, planned_rows, table_view
from knobwise.tracking.store import Store
from knobwise.tracking.table import Table, TableRow

if TYPE_CHECKING:
    from mlflow.entities import Run

_TAGS = {names.KIND: "study", "mlflow.experimentKind": "custom_model_development"}
_MOST_CAUSES = 3


@dataclass(frozen=True)
class Publication:
    """What MLflow shows of a study's report, or of a suite's."""

    answer: Answer
    html: str
    rows: Sequence[TableRow]
    """A suite has one for each member, under its name."""
    sorted_by: str | None = None
    ascending: bool = False
    failures: Sequence[tuple[str, str]] = ()
    """A sentence on each cause, and a trial that had it."""
    summary: Mapping[str, Any] = field(default_factory=dict)
    """JSON data, which `StoredStudy` gives back."""


class Experiment:
    """A study's experiment, with a run for its manifest and report, and one for each row.

    These runs are ended as soon as they are made, so that no kill leaves them running.
    Whoever changes them holds a lock, so any that is found running was left by a kill.
    """

    def __init__(self, store: Store, id: str, began: float) -> None:
        self._store, self._client, self.id, self._began = store, store.client, id, began
        self._table = Table(store, id, "config")
        self._study_run = ""

    @classmethod
    def register(
        cls, store: Store, manifest: Manifest | SuiteManifest, began: float = 0
    ) -> "Experiment":
        """Open the study's experiment, and store its manifest for a run that began then."""
        store.location.make_home()
        with store.explaining_errors():
            experiment = cls(store, open_experiment(store, manifest.name), began)
        experiment.store_manifest(manifest)
        return experiment

    def store_manifest(self, manifest: Manifest | SuiteManifest) -> None:
        """Make it the current one, with a run for each config. A new one has no figures yet.

        It replaces any that this object stored before. Others become earlier versions.
        """
        text = encode_manifest(manifest)
        with self._locked():
            running = f"tags.`{names.KIND}` != 'trial' AND attributes.status = 'RUNNING'"
            for run in list(self._store.search([self.id], running)):
                if run.data.tags[names.KIND] in ("study", "config", "row"):
                    self._store.retire(run.info.run_id, run.info.status)
            self._manifest, self._digest = manifest, digest(text)
            rows, replaced = planned_rows(manifest), self._study_run
            current = self._store.study_run(self.id)
            is_known = current is not None and self._is_sound(current)
            # The rows go first, so that a kill never leaves old figures under a new manifest.
            self._table.show(rows, keep_figures=is_known or bool(replaced))
            if current and is_known:
                self._study_run = current.info.run_id
                update_run(self._client, current, {}, {names.BEGAN: str(self._began)})
            else:
                self._study_run = self._add_study_run(text, current)
            tags = self._set_aside_study_runs(replaced)
            describe(self._store, self.id, tags if is_known else tags | table_view(rows))

    def config_run(self, config: str) -> str:
        return self._table.run_ids[config]

    def publish(self, shown: Publication) -> None:
        """Bring the report, the table and the description up to date.

        If another run has stored another version of the study meanwhile, that one stays current.
        A trial that two people trained at once for this study is left with one run.
        """
        with self._locked():
            trials = self._trial_runs()
            current = self._store.study_run(self.id)
            if not current or current.data.tags.get(names.MANIFEST) != self._digest:
                self._client.log_text(self._study_run, shown.html, names.REPORT_FILE)
                return
            self._client.log_text(current.info.run_id, shown.html, names.REPORT_FILE)
            members = self._members()
            self._table.show(completed_rows(shown.rows, self._manifest, self.id, trials, members))
            items = shown.answer.items(*_failures(shown.failures, trials))
            tags = {
                names.HEADLINE: shown.answer.headline,
                names.NOTE: bullets(items),
                names.SUMMARY: json.dumps(shown.summary),
                names.REPORTED: "true",
            }
            update_run(self._client, current, {}, tags)
            view = table_view(shown.rows, shown.sorted_by, ascending=shown.ascending)
            describe(self._store, self.id, view)
            places = {runs[0].experiment_id for runs in trials.values()}
            has_search = self._store.newest_run(self.id, "search") is not None
            note_uses(self._store, self.id, places | set(members.values()), add=has_search)

    @contextmanager
    def _locked(self) -> Iterator[None]:
        location = self._store.location
        lock = FileLock(location.home / "lock")
        with (
            self._store.explaining_errors(),
            lock if location.embedded else experiment_lock(self._client, self.id),
        ):
            yield

    def _is_sound(self, run: "Run") -> bool:
        """Whether it holds the manifest, undamaged."""
        if run.data.tags.get(names.MANIFEST) == self._digest:
            with suppress(DamagedError):
                self._store.manifest_text(OwnRun.of(run))
                return True
        return False

    def _add_study_run(self, text: str, current: "Run | None") -> str:
        """The newest is the current one, also where another machine's clock is ahead."""
        manifest = self._manifest
        command = escape(shlex.join(["knobwise", "report", manifest.name]))
        levels = manifest.levels if isinstance(manifest, Manifest) else []
        tags = {
            names.KIND: "study",
            names.MANIFEST: self._digest,
            names.BEGAN: str(self._began),
            names.BASELINES: " ".join(level.config for level in levels if not level.factors),
            names.HEADLINE: "Unfinished: no report yet.",
            names.NOTE: f"For the figures of the trials that have finished, run: {command}",
        }
        start = max(milliseconds(time.time()), current.info.start_time + 1 if current else 0)
        run_id: str = self._client.create_run(self.id, start, texts(tags), "report").info.run_id
        self._client.log_text(run_id, text, names.MANIFEST_FILE)
        self._client.set_terminated(run_id)
        return run_id

    def _set_aside_study_runs(self, replaced: str) -> dict[str, str]:
        """Keep one for each earlier manifest. Returns the tag of their view, if there are any."""
        seen = {self._digest}
        for run in list(self._store.search([self.id], finished("study"))):
            info, tags = run.info, run.data.tags
            if info.run_id == self._study_run:
                continue
            if info.run_id == replaced or tags[names.MANIFEST] in seen:
                self._store.retire(info.run_id, info.status)
                continue
            seen.add(tags[names.MANIFEST])
            began = datetime.fromtimestamp(info.start_time / 1000, UTC)
            has_report = names.REPORTED in tags or names.HEADLINE not in tags
            name = f"earlier {'report' if has_report else 'plan'}, {began:%Y-%m-%d %H:%M} UTC"
            aside = {names.VIEW: views.EARLIER, names.NAME: name}
            update_run(self._client, run, {}, aside | {"was": tags.get(names.HEADLINE, "")})
        return views.earlier_view() if len(seen) > 1 else {}

    def _trial_runs(self) -> dict[str, list[TrialRun]]:
        if not isinstance(self._manifest, Manifest):
            return {}
        configs = self._manifest.configs.values()
        found = self._store.trial_runs(configs)
        tested = tested_folds(configs, self._manifest.config_truths)
        for trial, runs in found.items():
            own = [run for run in runs if run.experiment_id == self.id]
            self._store.retire_duplicates(own, tested[trial])
        return found

    def _members(self) -> dict[str, str]:
        """A suite's experiments, by name."""
        included = self._manifest.include if isinstance(self._manifest, SuiteManifest) else []
        return {name: open_experiment(self._store, name) for name in included}


def _failures(
    failures: Sequence[tuple[str, str]], trials: Mapping[str, list[TrialRun]]
) -> Iterator[str]:
    for sentence, trial in failures[:_MOST_CAUSES]:
        links = (views.run_link(run.experiment_id, run.run_id) for run in trials.get(trial, []))
        first = next((link("The first of them", address) for address in links), "")
        yield f"**Failed:** {escape(sentence)} {first}"


def open_experiment(store: Store, name: str) -> str:
    """The id of the study's experiment, which is made if need be."""
    from mlflow.exceptions import MlflowException

    store.require_recent_server()
    if store.location.embedded:
        store.location.make_home()
    try:
        return _open_experiment(store, name)
    except MlflowException:  # someone else may have made or renamed it at the same moment
        return _open_experiment(store, name)


def require_served_artifacts(store: Store, name: str) -> None:
    """Refuse a server that would have this study's files written to the writer's own disk."""
    with store.explaining_errors():
        experiment = store.client.get_experiment(open_experiment(store, name))
        try:
            check_served_artifacts(store.location, repr(name), experiment.artifact_location)
        except InputError:
            if not store.client.search_runs([experiment.experiment_id], max_results=1):
                store.client.delete_experiment(experiment.experiment_id)  # it would keep that place
            raise


def check_served_artifacts(location: Location, study: str, place: str) -> None:
    if urlsplit(place).scheme in ("", "file"):
        raise InputError(
            f"The MLflow server at {location} has the files of {study} written to {place} on each "
            "writer's own disk, where nobody else could read them. Start it with "
            "--artifacts-destination and without --default-artifact-root, or use an object store. "
            "A study that has runs already needs a new name."
        )


def _open_experiment(store: Store, name: str) -> str:
    client, tags = store.client, _TAGS
    experiment = client.get_experiment_by_name(name)
    if experiment and experiment.lifecycle_stage != "active":
        # A deleted experiment still holds its name, and only a live one can be renamed.
        old = experiment.experiment_id
        client.restore_experiment(old)
        client.rename_experiment(old, f"{name} (deleted experiment {old})")
        client.delete_experiment(old)
        experiment = None
    if experiment is None:
        artifacts = store.location.artifacts.as_uri() if store.location.embedded else None
        return client.create_experiment(name, artifacts, tags)
    for key, value in tags.items():
        if key not in experiment.tags:
            client.set_experiment_tag(experiment.experiment_id, key, value)
    if store.location.embedded and names.KIND not in experiment.tags:
        embedded.follow_move(store.location)  # `Default` would keep its files in ./mlruns
    return experiment.experiment_id
