"""What one run reads from the store and writes to it."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple, TypeVar

from knobwise.records import (
    ConfigRecord,
    Failure,
    Manifest,
    Outcome,
    StudyRecord,
    TrialRecord,
    Truth,
)
from knobwise.soundness import TestedFold, tested_folds
from knobwise.tracking.experiment import Experiment
from knobwise.tracking.formats import SuiteManifest
from knobwise.tracking.location import Location
from knobwise.tracking.pending import PendingRun
from knobwise.tracking.queries import TrialRun
from knobwise.tracking.searches import SearchRuns
from knobwise.tracking.store import Store
from knobwise.tracking.writer import Writer

_Manifest = TypeVar("_Manifest", bound=Manifest | SuiteManifest)


class UnreadTrial(NamedTuple):
    """A finished trial whose predictions have not been opened."""

    runs: list[TrialRun]
    tested: TestedFold

    @property
    def seconds(self) -> float:
        return max(self.runs[0].end_time - self.runs[0].start_time, 1) / 1000


class Tracker:
    """A runner's side of the store. A store that does not exist yet is made by `open`.

    A trial's run goes under its config in the first study that has the trial. Any other is a
    search's, and goes under its proposal in the experiment called `name`.
    """

    def __init__(self, location: Location, name: str) -> None:
        self.location, self.name = location, name
        self.began = time.time()
        self.manifests: list[Manifest] = []
        self.experiments: dict[str, Experiment] = {}
        self._unregistered: list[Manifest | SuiteManifest] = []
        self._proposal_names: dict[str, str] = {}
        self._earlier_runs: dict[str, list[TrialRun]] = {}
        self._writer: Writer | None = None

    @cached_property
    def store(self) -> Store:
        return Store.open(self.location)

    @cached_property
    def search_runs(self) -> SearchRuns:
        return SearchRuns.open(self.store, self.name)

    def recover(self) -> None:
        """Deliver the results that an interrupted run left in the outbox."""
        self.location.make_home()
        if self.location.exists:
            self.open()

    def open(self) -> None:
        """Get ready to log trials, and store the studies that have been added."""
        if self._writer is None:
            writer = Writer(self.store)
            writer.start()
            self._writer = writer
        self.store_studies()

    def open_if_remote(self) -> None:
        """Before any training, as a server may refuse the study. The embedded store can wait."""
        if not self.location.embedded:
            self.open()

    def store_studies(self) -> None:
        while self._unregistered:
            manifest = self._unregistered.pop(0)
            if known := self.experiments.get(manifest.name):
                known.store_manifest(manifest)
            else:
                self.experiments[manifest.name] = Experiment.register(
                    self.store, manifest, self.began
                )

    def close(self, *, interrupted: bool = False) -> None:
        """Wait until all that was added or logged is in the store."""
        try:
            if not interrupted:
                self.open()
        finally:
            if self._writer:
                self._writer.close(interrupted=interrupted)

    def add_study(self, manifest: Manifest) -> None:
        """A manifest replaces the one of the same name that was added earlier."""
        self.manifests = _replacing(self.manifests, manifest)
        self._unregistered = _replacing(self._unregistered, manifest)

    def add_suite(self) -> None:
        """Store the studies so far as the members of a suite."""
        self._unregistered.append(SuiteManifest(self.name, [one.name for one in self.manifests]))

    @property
    def backlog(self) -> int:
        """How many trials have been logged, but are not yet in the store."""
        return self._writer.backlog if self._writer else 0

    def wait_for_writes(self, seconds: float) -> bool:
        """Until the logged trials are in the store, or for this long. False if it takes none."""
        return self._writer is None or self._writer.wait(seconds)

    def name_proposal(self, config: str, name: str) -> None:
        self._proposal_names.setdefault(config, name)

    def config_name(self, config: str) -> str:
        """Its first level's, or its proposal's."""
        for manifest in self.manifests:
            for level in manifest.levels:
                if level.config == config:
                    *names, _ = level.names
                    return f"{', '.join(names)} on {level.data}"
        return self._proposal_names[config]

    def parallel(self, search: str, default: Callable[[], int]) -> int:
        return self.search_runs.parallel(search, default)

    def look_up(
        self, configs: Sequence[ConfigRecord], truths: Mapping[str, Truth]
    ) -> Iterator[tuple[str, Outcome | Failure | UnreadTrial]]:
        """The stored results of these configs' trials. `truths` is by config.

        Only files that have been written to or copied since their run ended are opened.
        """
        if not self.location.exists:
            return
        found, tested = self.store.trial_runs(configs), tested_folds(configs, truths)
        self._earlier_runs |= found
        doubtful = {}
        for trial, runs in found.items():
            if self.store.is_unchanged(runs[0]):
                yield trial, UnreadTrial(runs, tested[trial])
            else:
                doubtful[trial] = runs
        yield from self.store.results(doubtful, tested)

    def read(self, unread: Mapping[str, UnreadTrial]) -> dict[str, Outcome]:
        """Without any that turns out to be damaged after all."""
        runs = {trial: one.runs for trial, one in unread.items()}
        results = self.store.results(runs, {trial: one.tested for trial, one in unread.items()})
        return {trial: result for trial, result in results if isinstance(result, Outcome)}

    def records(self, manifests: Sequence[Manifest]) -> list[StudyRecord]:
        if not (manifests and self.location.exists):
            return [StudyRecord(manifest, {}, {}) for manifest in manifests]
        return self.store.records(manifests, self.began)

    def log(self, trial: TrialRecord) -> None:
        """An outcome replaces every earlier run of its trial, and a failure only failed ones."""
        self.open()
        assert self._writer
        pending = PendingRun.of(trial, *self._parent(trial))
        pending.replaces = [
            (run.run_id, run.status)
            for run in self._earlier_runs.pop(trial.id, [])
            if isinstance(trial.result, Outcome) or run.status == "FAILED"
        ]
        self._writer.send(pending)

    def _parent(self, trial: TrialRecord) -> tuple[str, str]:
        """The study and the run under which a trial's run goes."""
        config = trial.config
        is_proposal = config.id in self._proposal_names
        for manifest in self.manifests:
            planned = manifest.configs.get(config.id)
            if planned and (trial.replicate < len(planned.trials) or not is_proposal):
                return manifest.name, self.experiments[manifest.name].config_run(config.id)
        return self.name, self.search_runs.config_run(config, self._proposal_names[config.id])


def _replacing(manifests: list[_Manifest], new: _Manifest) -> list[_Manifest]:
    return list({one.name: one for one in [*manifests, new]}.values())
