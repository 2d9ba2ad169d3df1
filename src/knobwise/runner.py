"""The one loop under every design: look trials up, train the missing ones, store their results."""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from textwrap import indent
from typing import Any, Self

from knobwise.estimate import FitTimes
from knobwise.executor import Executor
from knobwise.process.output import last_lines
from knobwise.records import OUTPUT_HEADING, Failure, Manifest, Outcome, StudyRecord, TrialRecord
from knobwise.search_spaces.config import Config, Task
from knobwise.slow_trials import SlowTrials
from knobwise.tracking import Tracker, UnreadTrial

_TIMING_SECONDS = 2
_ROUNDS_OF_A_SHORT_RUN = 20
_SECONDS_BETWEEN_ESTIMATES = 0.5
_QUEUED_FOR_A_SLOT = 2
# What a budget keeps in hand, to end Ray, write the backlog to MLflow and report.
_SECONDS_TO_END, _SECONDS_TO_WRITE, _SECONDS_TO_REPORT = 5, 0.05, 0.003


@dataclass(frozen=True)
class RunProgress:
    """Counts of trials, as a runner reports them."""

    planned: int | None = None
    """None unless the design knows its trials from the start."""
    found: int = 0
    """In the store."""
    trained: int = 0
    running: int = 0
    failed: int = 0
    seconds_left: float | None = None
    slots: int = 0
    is_ready: bool = False
    """Whether the executor has started, and has accepted its devices."""


class Runner:
    """Gives a design the results of the trials that it asks for.

    The executor starts with the first missing trial. Leaving the runner's block ends it, and waits
    until every result is in the store.
    """

    def __init__(
        self,
        tracker: Tracker,
        executor: Executor,
        on_progress: Callable[[RunProgress], None] = lambda _: None,
        *,
        retrain: bool = False,
    ) -> None:
        self.tracker, self.executor = tracker, executor
        self._on_progress, self._retrain = on_progress, retrain
        self.deadline: float | None = None
        """The `time.monotonic()` by which the run and its report should be over."""
        self.progress = RunProgress()
        self.times = FitTimes()
        self.submitted: set[str] = set()
        """Every trial that the design has asked for."""
        self._results: dict[str, Outcome | Failure] = {}
        self._unread: dict[str, UnreadTrial] = {}
        self._looked_up: Counter[str] = Counter()
        """The replicates of each config."""
        self._waiting: Counter[str] = Counter()
        """The trials of each config that the executor has."""
        self._expected: list[Config] = []
        self._is_ready = False
        self._began, self._found_seconds = time.monotonic(), 0.0
        self._next_estimate = 0.0
        self._slow = SlowTrials(self.times.usual, lambda config: tracker.config_name(config))

    def __enter__(self) -> Self:
        self.tracker.recover()
        return self

    def __exit__(self, error: type[BaseException] | None, *_: Any) -> None:
        self._results.clear()  # reports read the store
        try:
            self.executor.close()
        finally:
            self.tracker.close(interrupted=error is not None)

    def expect(self, configs: Iterable[Config]) -> None:
        """Choose the devices for these configs too, whose trials may be submitted later."""
        self._expected.extend(configs)

    def missing(self, tasks: Sequence[Task]) -> list[Task]:
        """Those that would be trained. A stored failure is tried again."""
        self._look_up(tasks)
        return [task for task in tasks if not self._found(task.id)]

    def submit(self, tasks: Sequence[Task], *, is_whole_run: bool = False) -> None:
        """Ask for trials, and queue the missing ones in this order.

        With `is_whole_run`, progress tells how many are planned and how long they will take.
        """
        new = [task for task in tasks if task.id not in self.submitted]
        self.submitted.update(task.id for task in new)
        missing = self.missing(new)
        found = (self._found(task.id) for task in new)
        self._found_seconds += sum(
            one.seconds for one in found if isinstance(one, Outcome | UnreadTrial)
        )
        if missing:
            configs = list({task.config.id: task.config for task in missing}.values())
            for config in configs:
                for resource in config.all_resources:
                    resource.load(gpu=self.executor.may_use_gpu)
            is_first = not self._is_ready
            self._prepare(configs)
            self.executor.submit(missing)
            if is_first:  # while the workers start
                self.tracker.open()
                if is_whole_run and self._is_worth_rehearsing(len(missing)):
                    self.times.estimate(configs, _TIMING_SECONDS)
            self._waiting.update(task.config.id for task in missing)
        if is_whole_run or self.progress.planned is not None:
            seconds = self.times.remaining(self._waiting, self.executor.slots)
            seconds = seconds and seconds + self.executor.start_seconds
            self.progress = replace(
                self.progress, planned=len(self.submitted), seconds_left=seconds
            )
        self._report(found=self.progress.found + len(new) - len(missing))

    @property
    def room(self) -> int:
        """How many more trials it would take to keep the workers from waiting for the design."""
        if not self.executor.works_ahead:
            return 0
        return max(_QUEUED_FOR_A_SLOT * self.executor.slots - self._under_way, 0)

    def results(self) -> Iterator[tuple[Task, Outcome | Failure]]:
        """Each trial as it ends, until the deadline. More may be submitted meanwhile."""
        while self._under_way and (ended := self._next_result(self._seconds_left())):
            yield ended

    def record(self, manifest: Manifest) -> StudyRecord:
        """The results that it has found or trained so far."""
        self._read(list(self._unread))
        outcomes = {key: one for key, one in self._results.items() if isinstance(one, Outcome)}
        failures = {key: one for key, one in self._results.items() if isinstance(one, Failure)}
        return StudyRecord(manifest, outcomes, failures)

    def wait(self, tasks: Sequence[Task]) -> list[Outcome | Failure]:
        """The results of submitted trials, whether they were found or trained."""
        self._read(task.id for task in tasks)
        if damaged := [task for task in tasks if task.id not in self.submitted]:
            self.submit(damaged)
        for task in tasks:
            while task.id not in self._results:
                self._next_result()
        return [self._results[task.id] for task in tasks]

    def outcomes(self) -> dict[str, Outcome]:
        """Of the submitted trials that have finished."""
        self._read(self.submitted)
        found = ((trial, self._results.get(trial)) for trial in self.submitted)
        return {trial: result for trial, result in found if isinstance(result, Outcome)}

    def slots(self) -> int:
        """How many trials run at once."""
        self._prepare([])
        return self.executor.slots

    def seconds(self) -> float:
        """The time spent so far. A trial that was found counts as if it had been trained."""
        return time.monotonic() - self._began + self._found_seconds / self.slots()

    @property
    def _under_way(self) -> int:
        progress = self.progress
        return len(self.submitted) - progress.found - progress.trained - progress.failed

    def _seconds_left(self) -> float | None:
        """For trials."""
        if self.deadline is None:
            return None
        kept = min(_SECONDS_TO_END, (self.deadline - self._began) / 4)
        kept += _SECONDS_TO_WRITE * self.tracker.backlog
        kept += _SECONDS_TO_REPORT * (len(self._results) + len(self._unread))
        return self.deadline - kept - time.monotonic()

    def _look_up(self, tasks: Sequence[Task]) -> None:
        """In one query, for all the replicates up to the last that is asked for."""
        wanted, known = {}, self._looked_up.copy()
        for task in tasks:
            if task.replicate >= self._looked_up[task.config.id]:
                self._looked_up[task.config.id] = task.replicate + 1
                wanted[task.config.id] = task.config
        if not wanted:
            return
        records = [config.record(self._looked_up[key]) for key, config in wanted.items()]
        records = [replace(one, trials=one.trials[known[one.id] :]) for one in records]
        owners = {trial: one.id for one in records for trials in one.trials for trial in trials}
        truths = {key: config.data.truth for key, config in wanted.items()}
        for trial, result in self.tracker.look_up(records, truths):
            if isinstance(result, Failure) or self._found(trial):
                continue
            self.times.observe(wanted[owners[trial]], result.seconds)
            if self._retrain:
                continue
            if isinstance(result, UnreadTrial):
                self._unread[trial] = result
            else:
                self._results[trial] = result

    def _found(self, trial: str) -> Outcome | Failure | UnreadTrial | None:
        return self._results.get(trial) or self._unread.get(trial)

    def _prepare(self, configs: list[Config]) -> None:
        if not self._is_ready:
            self.executor.start()
            self.tracker.open_if_remote()
            self.executor.prepare([*configs, *self._expected])
            self._is_ready = True

    def _is_worth_rehearsing(self, trials: int) -> bool:
        """A short run's first fits tell its time soon enough. A core says nothing of a GPU."""
        executor = self.executor
        is_long = trials > _ROUNDS_OF_A_SHORT_RUN * executor.slots
        return is_long and executor.works_ahead and not executor.uses_gpu

    def _read(self, trials: Iterable[str]) -> None:
        """Open those of these trials' files that the look-up took on trust."""
        if unread := {trial: self._unread.pop(trial) for trial in trials if trial in self._unread}:
            found = self.tracker.read(unread)
            self._results.update(found)
            damaged = self.submitted & (unread.keys() - found.keys())
            self.submitted -= damaged
            self.progress = replace(self.progress, found=self.progress.found - len(damaged))

    def _next_result(self, seconds: float | None = None) -> tuple[Task, Outcome | Failure] | None:
        had_workers = self.executor.has_workers
        if not (ended := self.executor.next_result(self._note_running, seconds)):
            return None
        task, result, output = ended
        if isinstance(result, Failure) and (lines := last_lines(output)):
            result = replace(
                result, details=f"{result.details}{OUTPUT_HEADING}\n{indent(lines, '  ')}\n"
            )
        config = task.config
        self._results[task.id] = result
        self._waiting[config.id] -= 1
        scores = task.scores(result) if isinstance(result, Outcome) else {}
        self.tracker.log(
            TrialRecord(
                task.id, config.record(0), task.replicate, task.fold, result, scores, output
            )
        )
        if isinstance(result, Outcome):
            if not had_workers:  # a budget does not count the wait for a cluster's first node
                self._began = time.monotonic() - result.seconds
            if not self.times.is_observed(config.id):
                self._next_estimate = 0
            self.times.observe(config, result.seconds)
            self._report(trained=self.progress.trained + 1, **self._time_left())
        else:
            self._report(failed=self.progress.failed + 1, **self._time_left())
        return task, result

    def _note_running(self, running: list[tuple[Task, float]]) -> None:
        self._slow.check(running)
        if len(running) != self.progress.running:
            self._report(running=len(running))

    def _time_left(self) -> dict[str, float | None]:
        """An estimate goes through every config, which is too slow for each of many trials."""
        if self.progress.planned is None or time.monotonic() < self._next_estimate:
            return {}
        self._next_estimate = time.monotonic() + _SECONDS_BETWEEN_ESTIMATES
        return {"seconds_left": self.times.remaining(self._waiting, self.executor.slots)}

    def _report(self, **changes: Any) -> None:
        self.progress = replace(
            self.progress, slots=self.executor.slots, is_ready=self._is_ready, **changes
        )
        self._on_progress(self.progress)
