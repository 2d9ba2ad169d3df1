"""A study's experiment: its manifest, its config runs and its report."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from filelock import FileLock

from knobwise.errors import InputError
from knobwise.hashing import digest
from knobwise.records import BASELINE, Level, Manifest
from knobwise.soundness import tested_folds
from knobwise.tracking import names, views
from knobwise.tracking.entities import RunData, config_params, run_name, texts
from knobwise.tracking.formats import DamagedError, SuiteManifest, encode_manifest
from knobwise.tracking.lock import experiment_lock
from knobwise.tracking.store import Store

if TYPE_CHECKING:
    from mlflow.entities import Run


@dataclass(frozen=True)
class ConfigSummary:
    """The sortable columns of a config's run."""

    metrics: dict[str, float]
    tags: dict[str, str]


_DROPPED = ConfigSummary({}, {"verdict": "no longer in the study"})


class Experiment:
    """A study's experiment, with a run for its manifest and one for each config.

    These runs are finished as soon as they are made, so that no kill leaves them running.
    Whoever changes them holds a lock, so any that is found running was left by a kill.
    """

    def __init__(self, store: Store, id: str) -> None:
        self._store, self._client, self.id = store, store.client, id
        self._config_runs: dict[str, Run] = {}
        self._study_run = ""

    @classmethod
    def register(cls, store: Store, manifest: Manifest | SuiteManifest) -> "Experiment":
        """Store the manifest and a run for each config, unless they are there already."""
        store.location.make_home()
        with store.explaining_errors():
            experiment = cls(store, open_experiment(store, manifest.name))
        experiment.store_manifest(manifest)
        return experiment

    def store_manifest(self, manifest: Manifest | SuiteManifest) -> None:
        """It replaces the one that this run stored before."""
        with self._locked():
            for kind in ("study", "config"):
                condition = f"tags.`{names.KIND}` = '{kind}' AND attributes.status = 'RUNNING'"
                for run in list(self._store.search([self.id], condition)):
                    self._store.retire(run.info.run_id, run.info.status)
            replaced, self._study_run = self._study_run, self._store_manifest(manifest)
            if replaced and replaced != self._study_run:
                self._store.retire(replaced, "FINISHED")
            if isinstance(manifest, Manifest):
                self._store_configs(manifest)
                self._manifest = manifest

    def config_run(self, config: str) -> str:
        return self._config_runs[config].info.run_id

    def summarise(self, summaries: Mapping[str, ConfigSummary]) -> None:
        """Bring the config runs up to date, and link them to trials that other studies ran.

        A trial that two people trained at once for this study is left with one run.
        """
        with self._locked():
            configs = self._manifest.configs
            runs = self._store.trial_runs(configs.values())
            tested = tested_folds(configs.values(), self._manifest.config_truths)
            for trial, tries in runs.items():
                own = [run for run in tries if run.experiment_id == self.id]
                self._store.retire_duplicates(own, tested[trial])
            for identity, run in self._config_runs.items():
                summary = summaries.get(identity, _DROPPED)
                tags = dict(summary.tags)
                if config := self._manifest.configs.get(identity):
                    trials = (trial for replicate in config.trials for trial in replicate)
                    places = {runs[trial][0].experiment_id for trial in trials if trial in runs}
                    tags[names.NOTE] = views.trials_note(identity, self.id, places)
                self._update(run, summary.metrics, tags)

    def attach_report(self, html: str) -> None:
        with self._locked():
            self._client.log_text(self._study_run, html, names.REPORT_FILE)

    @contextmanager
    def _locked(self) -> Iterator[None]:
        location = self._store.location
        lock = FileLock(location.home / "lock")
        with (
            self._store.explaining_errors(),
            lock if location.embedded else experiment_lock(self._client, self.id),
        ):
            yield

    def _store_manifest(self, manifest: Manifest | SuiteManifest) -> str:
        text = encode_manifest(manifest)
        tags = {names.KIND: "study", names.MANIFEST: digest(text)}
        newest = self._store.study_run(self.id)
        if newest and newest.data.tags.get(names.MANIFEST) == tags[names.MANIFEST]:
            with suppress(DamagedError):
                self._store.manifest_text(newest)
                return newest.info.run_id
        run_id = self._client.create_run(self.id, tags=tags, run_name="report").info.run_id
        self._client.log_text(run_id, text, names.MANIFEST_FILE)
        self._client.set_terminated(run_id)
        return run_id

    def _store_configs(self, manifest: Manifest) -> None:
        for run in self._store.search([self.id], f"tags.`{names.KIND}` = 'config'"):
            self._config_runs[run.data.tags[names.CONFIG]] = run
        first_levels = {level.config: level for level in reversed(manifest.levels)}
        # MLflow lists the newest run first, so the last level is made first.
        for level in reversed(manifest.levels):
            if first_levels[level.config] is not level:
                continue
            name = run_name(_config_name(level, len(manifest.truths) > 1))
            tags = {"factor": level.factor, "level": level.name, "mlflow.runName": name}
            if known := self._config_runs.get(level.config):
                self._update(known, {}, tags)
                continue
            config = manifest.configs[level.config]
            tags |= {names.KIND: "config", names.CONFIG: config.id}
            run = self._client.create_run(self.id, tags=texts(tags))
            RunData(config_params(config)).log(self._client, run.info.run_id)
            self._client.set_terminated(run.info.run_id)
            self._config_runs[config.id] = run

    def _update(self, run: "Run", metrics: Mapping[str, float], tags: Mapping[str, str]) -> None:
        """Write only what has changed. MLflow shows the value with the highest step."""
        step = int(time.time())
        known = run.data
        new_metrics = [(k, step, v) for k, v in metrics.items() if known.metrics.get(k) != v]
        new_tags = {k: v for k, v in texts(tags).items() if known.tags.get(k, "") != v}
        if new_metrics or new_tags:
            RunData(metrics=new_metrics, tags=new_tags).log(self._client, run.info.run_id)


def open_experiment(store: Store, name: str) -> str:
    """The id of the study's experiment, which is made if need be."""
    from mlflow.exceptions import MlflowException

    try:
        return _open_experiment(store, name)
    except MlflowException:  # someone else may have made or renamed it at the same moment
        return _open_experiment(store, name)


def require_served_artifacts(store: Store, name: str) -> None:
    """Refuse a server that would have this study's files written to the writer's own disk."""
    with store.explaining_errors():
        experiment = store.client.get_experiment(open_experiment(store, name))
        if urlsplit(place := experiment.artifact_location).scheme not in ("", "file"):
            return
        if not store.client.search_runs([experiment.experiment_id], max_results=1):
            store.client.delete_experiment(experiment.experiment_id)  # it would keep that place
    raise InputError(
        f"The MLflow server at {store.location} has the files of {name!r} written to {place} on "
        "each writer's own disk, where nobody else could read them. Start it with "
        "--artifacts-destination and without --default-artifact-root, or use an object store. "
        "A study that has runs already needs a new name."
    )


def _open_experiment(store: Store, name: str) -> str:
    client, tags = store.client, views.experiment_tags()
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
    return experiment.experiment_id


def _config_name(level: Level, several_data_sets: bool) -> str:
    name = ", ".join(f"{factor}={name}" for factor, name in level.factors.items()) or BASELINE
    context = [f"{key}={value}" for key, value in level.across.items()]
    if several_data_sets:
        context.insert(0, level.data)
    return f"{name} ({', '.join(context)})" if context else name
