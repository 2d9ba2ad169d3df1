"""The fitter of real searches: it finds trials in MLflow, and trains the others on Ray Tune."""

import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import Any, Self, cast

from knobwise.analysis.findings import Findings
from knobwise.cluster import Cluster, Limits, Task
from knobwise.records import Failure, Manifest, Outcome, StudyRecord
from knobwise.search_spaces import Plan, PlannedConfig
from knobwise.tracking import Experiment, Location, Store, Writer
from knobwise.tracking.searches import SearchRuns
from knobwise.workflows.running import config_summaries
from knobwise.workflows.trainer import Owner, Trainer
from knobwise.workflows.tuning.arena import Arena
from knobwise.workflows.tuning.fitter import Fitter
from knobwise.workflows.work import SetupReader

_SLOTS_TO_GROW_TO = 16
"""An autoscaler adds only what is asked for, and does not tell its limit."""


class StoredFitter(Fitter):
    """Ray starts when it is first needed. Leaving the block waits until all trials are stored."""

    def __init__(self, arena: Arena, limits: Limits) -> None:
        super().__init__()
        self._arena, self._limits = arena, limits
        self._began = time.monotonic()
        self._stack, self._reader = ExitStack(), SetupReader()
        self._cluster: Cluster | None = None
        self._trainer: Trainer | None = None
        self._results: dict[str, Outcome | Failure] = {}
        self._looked_up: set[tuple[str, int]] = set()
        self._started: set[str] = set()
        self._found_seconds = 0.0
        self._stage: Experiment | None = None
        self._stages: list[tuple[Experiment, Findings]] = []
        self.trained = 0

    def __enter__(self) -> Self:
        location = Location.from_environment()
        location.make_home()
        with ExitStack() as stack:
            if not location.exists:  # both take seconds, so let them overlap
                self._cluster = stack.enter_context(Cluster(self._arena.requirements))
            self.store = Store(location)
            with Writer(self.store):
                pass  # delivers what an interrupted run left behind
            self.runs = SearchRuns(self.store, self._arena.name)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *error: Any) -> None:
        self._stack.__exit__(*error)
        for experiment, findings in () if error[0] else self._stages:
            experiment.summarise(config_summaries(findings))

    def start(self, planned: PlannedConfig, tasks: Sequence[Task], name: str) -> None:
        self._look_up(planned)
        new = [task for task in tasks if task.trial not in self._started]
        self._started.update(task.trial for task in new)
        found = (self._results.get(task.trial) for task in new)
        self._found_seconds += sum(fit.seconds for fit in found if isinstance(fit, Outcome))
        if missing := [task for task in new if task.trial not in self._results]:
            if self._stage is None:
                self.runs.add(planned.config, name)
            owner = Owner(self._stage or cast(Experiment, self.runs), planned)
            setups = {planned.config.id: self._reader.setup(planned)}
            self._train().submit(dict.fromkeys(missing, owner), setups)

    def _result(self, task: Task) -> Outcome | Failure:
        while task.trial not in self._results:
            is_first_worker = self._train().has_no_worker
            done = next(self._train().results())
            if is_first_worker and isinstance(done.result, Outcome):
                self._began = time.monotonic() - done.result.seconds  # its start is not budgeted
            self._results[done.task.trial] = done.result
            self.trained += isinstance(done.result, Outcome)
        return self._results[task.trial]

    def stored(self, manifest: Manifest) -> StudyRecord:
        return self.store.records([manifest])[0]

    def study(self, plan: Plan) -> Findings:
        self._stage = Experiment(self.store, plan.manifest)
        findings = super().study(plan)
        self._stages.append((self._stage, findings))
        self._stage = None
        return findings

    def slots(self) -> int:
        return self._train().slots

    def slots_to_fill(self) -> int:
        return max(self.slots(), _SLOTS_TO_GROW_TO if self._train().may_grow else 0)

    def seconds(self) -> float:
        return time.monotonic() - self._began + self._found_seconds / self.slots()

    def parallel(self, search: str, default: Callable[[], int]) -> int:
        if (count := self.runs.parallel(search)) is None:
            self.runs.keep_parallel(search, count := default())
        return count

    def _look_up(self, planned: PlannedConfig) -> None:
        """A stored failure is no result: it is tried again."""
        if (key := (planned.config.id, len(planned.config.trials))) not in self._looked_up:
            self._looked_up.add(key)
            for trial, result in self.store.results([planned.config]):
                if isinstance(result, Outcome) and trial not in self._started:
                    self._results[trial] = result

    def _train(self) -> Trainer:
        if self._trainer is None:
            cluster = self._cluster or self._stack.enter_context(Cluster(self._arena.requirements))
            variants, part = self._arena.variants, self._arena.part
            typical = (variants.plan([change], part, 1) for change in variants.for_each_model)
            setups = [self._reader.setup(planned) for planned in typical if planned.model.gpu]
            trainer = Trainer(cluster, self.store, self._limits, setups)
            self._trainer = self._stack.enter_context(trainer)
        return self._trainer
