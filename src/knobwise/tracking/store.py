"""Open the store, and read studies and trials from it."""

import json
import logging
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote, urlsplit

from knobwise.errors import InputError, suggest
from knobwise.hashing import digest
from knobwise.records import ConfigRecord, Failure, Manifest, Outcome, StudyRecord
from knobwise.soundness import TestedFold, content_problem, range_problem, tested_folds
from knobwise.tracking import embedded, names, views
from knobwise.tracking.connection import (
    check_reachable,
    explaining_errors,
    mlflow_client,
    require_recent_server,
    store_errors,
)
from knobwise.tracking.formats import (
    DamagedError,
    SuiteManifest,
    decode_manifest,
    is_unchanged,
    mark_as_changed,
    read_outcome,
)
from knobwise.tracking.insertion import can_insert
from knobwise.tracking.location import Location
from knobwise.tracking.queries import (
    ClientQueries,
    EmbeddedQueries,
    OwnRun,
    TrialRun,
    finished,
    search,
)
from knobwise.wording import counted

if TYPE_CHECKING:
    from mlflow import MlflowClient
    from mlflow.entities import Run

log = logging.getLogger(__name__)

_DOWNLOADS_AT_ONCE = 8


@dataclass(frozen=True)
class StoredStudy:
    name: str
    date: datetime
    """Of its latest run or search."""
    link: str
    """The table of that, relative to the address of MLflow's UI."""
    has_run: bool
    has_search: bool
    summary: dict[str, Any]
    """As it was last published. It is empty if it never was."""


class Store:
    """An MLflow store."""

    def __init__(self, location: Location) -> None:
        self.location, self._is_recent = location, False

    @classmethod
    def open(cls, location: Location) -> "Store":
        """Connect. An embedded store is made if there is none, and is read without MLflow."""
        if not location.exists:
            location.make_home()
        with explaining_errors(location):
            if not location.exists:
                embedded.create(location)
            if location.is_read_only:
                location = embedded.snapshot(location)
            store = cls(location)
            if location.embedded:
                embedded.follow_move(location)
            if not (location.embedded and embedded.is_accepted(location)):
                store.client  # noqa: B018 - it raises if the store cannot be used
        return store

    @cached_property
    def client(self) -> "MlflowClient":
        """An embedded store is migrated if it is old."""
        location = self.location
        with self.explaining_errors():
            check_reachable(location)
            try:
                client = _connect(location)
            except store_errors() as error:
                if not (location.embedded and "out-of-date database schema" in str(error)):
                    raise
                embedded.upgrade(location)
                client = _connect(location)
            if location.embedded:
                embedded.note_accepted(location)
        return client

    @cached_property
    def queries(self) -> EmbeddedQueries | ClientQueries:
        if self.location.embedded:
            return EmbeddedQueries(self.location)
        return ClientQueries(self.client)

    def require_recent_server(self) -> None:
        """Before anything is written."""
        if self.location.is_server and not self._is_recent:
            with self.explaining_errors():
                require_recent_server(self.location)
            self._is_recent = True

    @cached_property
    def takes_insertions(self) -> bool:
        return can_insert(self.location)

    def explaining_errors(self) -> AbstractContextManager[None]:
        return explaining_errors(self.location)

    def studies(self) -> list[StoredStudy]:
        """Those that have been run or searched, the newest first."""
        newest: dict[str, dict[str, OwnRun]] = {}
        with self.explaining_errors():
            experiments = self.queries.experiments()
            for kind in ("study", "search"):
                for run in self.queries.own_runs(list(experiments), kind):
                    newest.setdefault(run.experiment_id, {}).setdefault(kind, run)
        found = [_stored_study(experiments[key], runs) for key, runs in newest.items()]
        return sorted(found, key=lambda study: study.date, reverse=True)

    def manifest(self, name: str) -> tuple[Manifest | SuiteManifest, float]:
        """A study's current one, and when its latest run began."""
        with self.explaining_errors():
            if not (runs := self.runs_of(name, "study")):
                raise self.no_study(name)
            try:
                return decode_manifest(self.manifest_text(runs[0])), _began(runs[0])
            except DamagedError as error:
                raise InputError(
                    f"The study {name!r} is damaged: {error} Run it again: that writes the file "
                    "anew, and finds the trials."
                ) from None

    def runs_of(self, study: str, kind: str) -> list[OwnRun]:
        """A study's own runs, or its searches', the newest first."""
        with self.explaining_errors():
            experiment = self.queries.experiment_id(study)
            return self.queries.own_runs([experiment], kind) if experiment else []

    def no_study(self, name: str) -> InputError:
        others = [study.name for study in self.studies() if study.name != name]
        hint = f"{suggest(name, others)} Or run" if others else "Run"
        return InputError(f"The store {self.location} has no study {name!r}. {hint} it first.")

    def read(self, name: str) -> list[StudyRecord]:
        """A study as it was last planned, or a suite's studies, with what they have so far."""
        manifests, times = zip(*self._manifests(name), strict=True)
        records = zip(self.records(manifests), times, strict=True)
        return [replace(record, began=began) for record, began in records]

    def records(self, manifests: Sequence[Manifest], began: float = 0) -> list[StudyRecord]:
        configs = [config for manifest in manifests for config in manifest.configs.values()]
        truths = {key: truth for one in manifests for key, truth in one.config_truths.items()}
        results = dict(self.results(self.trial_runs(configs), tested_folds(configs, truths)))
        records = []
        for manifest in manifests:
            own = {
                trial: results.get(trial)
                for config in manifest.configs.values()
                for replicate in config.trials
                for trial in replicate
            }
            outcomes = {key: value for key, value in own.items() if isinstance(value, Outcome)}
            failures = {key: value for key, value in own.items() if isinstance(value, Failure)}
            records.append(StudyRecord(manifest, outcomes, failures, began=began))
        return records

    def results(
        self, found: dict[str, list[TrialRun]], tested: Mapping[str, TestedFold]
    ) -> Iterator[tuple[str, Outcome | Failure]]:
        """Of each trial in `trial_runs`: its newest sound outcome, or else its newest failure."""
        details: dict[str, str] = {}
        damaged = []
        with self.explaining_errors():
            self._fetch_predictions([runs[0] for runs in found.values()])
            for trial, runs in found.items():
                outcome, problem = None, None
                for run in (run for run in runs if run.status == "FINISHED"):
                    try:
                        outcome = self._outcome(run, tested[trial])
                        break
                    except DamagedError as error:
                        problem = problem or f"{self._predictions(run)}: {error}"
                        mark_as_changed(self._predictions(run))
                if outcome:
                    yield trial, outcome
                elif failed := next((run for run in runs if run.status == "FAILED"), None):
                    cause = failed.cause or "No cause was recorded."
                    if cause not in details:
                        file = self.file(failed.run_id, failed.artifact_uri, names.TRACEBACK_FILE)
                        details[cause] = (
                            file.read_text("utf-8", "replace") if file.is_file() else ""
                        )
                    yield trial, Failure(cause, details[cause])
                elif problem:
                    damaged.append(problem)
        if damaged:
            log.warning(
                "%s cannot be used, and a run trains such trials again. The first is %s",
                counted(len(damaged), "stored trial"),
                damaged[0],
            )

    def is_unchanged(self, run: TrialRun) -> bool:
        """Whether it has finished, and its predictions are on this disk as they were written."""
        path = self._local_path(run.run_id, run.artifact_uri, names.PREDICTIONS_FILE)
        return run.status == "FINISHED" and is_unchanged(path, run.end_time)

    def trial_runs(self, configs: Iterable[ConfigRecord]) -> dict[str, list[TrialRun]]:
        """The live runs of these configs' trials, in any study, the newest first.

        The trials are in their planned order, so a cause gets the details of its first trial.
        """
        wanted: list[str] = []
        identities = set()
        for config in configs:
            identities.add(config.id)
            wanted.extend(trial for replicate in config.trials for trial in replicate)
        found: dict[str, list[TrialRun]] = {trial: [] for trial in wanted}
        for run in self.config_trial_runs(identities):
            if run.trial in found:
                found[run.trial].append(run)
        for runs in found.values():
            runs.sort(key=lambda run: (run.start_time, run.run_id), reverse=True)
        return {trial: runs for trial, runs in found.items() if runs}

    def config_trial_runs(self, configs: set[str]) -> Iterator[TrialRun]:
        """The live runs of all the replicates of these configs, and perhaps of other configs."""
        with self.explaining_errors():
            yield from self.queries.trial_runs(configs)

    def trial_runs_in(self, experiments: Sequence[str]) -> list[TrialRun]:
        return list(map(TrialRun.of, self.search(experiments, f"tags.`{names.KIND}` = 'trial'")))

    def search(
        self, experiments: Sequence[str], condition: str, *, deleted_too: bool = False
    ) -> Iterator["Run"]:
        return search(self.client, experiments, condition, deleted_too=deleted_too)

    def study_run(self, experiment: str) -> "Run | None":
        return self.newest_run(experiment, "study")

    def newest_run(self, experiment: str, kind: str) -> "Run | None":
        runs = self.client.search_runs([experiment], finished(kind), max_results=1)
        return next(iter(runs), None)

    def retire(self, run_id: str, status: str) -> None:
        """Delete a run that is replaced or was never completed. MLflow can still restore it."""
        from mlflow.exceptions import MlflowException

        try:
            if status == "RUNNING":
                self.client.set_terminated(run_id, "KILLED")
            self.client.delete_run(run_id)
        except MlflowException as error:
            gone_or_anothers = (
                "RESOURCE_DOES_NOT_EXIST",
                "INVALID_PARAMETER_VALUE",
                "PERMISSION_DENIED",
            )
            if error.error_code not in gone_or_anothers:
                raise

    def retire_duplicates(self, runs: Sequence[TrialRun], tested: TestedFold) -> None:
        """Of one trial's finished runs, newest first, keep the first that is sound."""
        whole = [run for run in runs if run.status == "FINISHED"]
        if len(whole) < 2:
            return
        for kept in whole:
            with suppress(DamagedError):
                self._outcome(kept, tested)
                for run in whole:
                    if run is not kept:
                        self.retire(run.run_id, run.status)
                return

    def manifest_text(self, run: OwnRun) -> str:
        """Of a study's run. Raises `DamagedError`."""
        file = self.file(run.run_id, run.artifact_uri, names.MANIFEST_FILE)
        text = file.read_text("utf-8", errors="replace") if file.is_file() else ""
        if digest(text) != run.tags.get(names.MANIFEST):
            raise DamagedError(f"{file} is missing or not as it was written.")
        return text

    def _manifests(self, name: str) -> list[tuple[Manifest, float]]:
        manifest, began = self.manifest(name)
        if isinstance(manifest, SuiteManifest):
            return [member for study in manifest.include for member in self._manifests(study)]
        return [(manifest, began)]

    def _fetch_predictions(self, runs: list[TrialRun]) -> None:
        """Fill the cache, several files at a time: each waits for a server's answers."""
        name, cached = names.PREDICTIONS_FILE, self.location.cached
        wanted = [
            run
            for run in runs
            if run.status == "FINISHED"
            and not run.artifact_uri.startswith("file:")
            and not cached(run.run_id, name).is_file()
        ]
        with ThreadPoolExecutor(_DOWNLOADS_AT_ONCE) as pool:
            list(pool.map(lambda run: self.file(run.run_id, run.artifact_uri, name), wanted))

    def _predictions(self, run: TrialRun) -> Path:
        return self.file(run.run_id, run.artifact_uri, names.PREDICTIONS_FILE)

    def _outcome(self, run: TrialRun, tested: TestedFold) -> Outcome:
        outcome, has_checksum = read_outcome(self._predictions(run), run.end_time)
        problem = range_problem(outcome, tested)
        if not (problem or has_checksum):
            problem = content_problem(outcome, tested, run.accuracy)
        if problem:
            raise DamagedError(problem)
        return outcome

    def file(self, run_id: str, artifact_uri: str, name: str) -> Path:
        """An artifact on this disk. The path does not exist if the run has no such file."""
        path = self._local_path(run_id, artifact_uri, name)
        if not (artifact_uri.startswith("file:") or path.is_file()):
            self._download(run_id, name, path)
        return path

    def _local_path(self, run_id: str, artifact_uri: str, name: str) -> Path:
        if artifact_uri.startswith("file:"):
            return Path(unquote(urlsplit(artifact_uri).path), name)
        return self.location.cached(run_id, name)

    def _download(self, run_id: str, name: str, target: Path) -> None:
        from mlflow.exceptions import MlflowException

        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent) as folder:
            try:
                Path(self.client.download_artifacts(run_id, name, folder)).replace(target)
            except (MlflowException, OSError):
                # A file that is gone makes a trial missing. A server that is down must not.
                if any(file.path == name for file in self.client.list_artifacts(run_id)):
                    raise


def _began(run: OwnRun) -> float:
    return float(run.tags.get(names.BEGAN, 0)) or run.start_time / 1000


def _stored_study(name: str, runs: Mapping[str, OwnRun]) -> StoredStudy:
    latest, study = max(runs.values(), key=_began), runs.get("study")
    is_search = latest is not study and names.VIEW in latest.tags  # 0.1.0 had one view
    return StoredStudy(
        name,
        datetime.fromtimestamp(_began(latest), UTC),
        views.study_link(latest.experiment_id, views.SEARCH if is_search else views.CONFIGS),
        has_run=study is not None,
        has_search="search" in runs,
        summary=json.loads(study.tags.get(names.SUMMARY, "{}")) if study else {},
    )


def _connect(location: Location) -> "MlflowClient":
    client = mlflow_client(location.uri)
    client.search_experiments(max_results=1)
    return client
