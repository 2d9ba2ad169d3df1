"""What trains a runner's trials: Ray Tune (`cluster.executor`), or this process."""

import math
import os
import threading
import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from threadpoolctl import threadpool_limits

from knobwise.errors import RunError
from knobwise.options import RunOptions
from knobwise.process.capture import Capture
from knobwise.process.gpu import gpu_problem, unusable_gpu
from knobwise.process.health import is_gpu_broken
from knobwise.process.variables import core_limits, variables_set
from knobwise.records import Failure, Outcome
from knobwise.search_spaces.config import Config, Task
from knobwise.trainable.execute import as_failure

SECONDS_BETWEEN_NOTICES = 5

OnRunning = Callable[[list[tuple[Task, float]]], None]
"""Is told which tasks are running, each with its seconds so far."""


class Ended(NamedTuple):
    task: Task
    result: Outcome | Failure
    output: str
    """The start and the end of what it printed."""


def with_share(result: Outcome | Failure, cores: float, gpus: float) -> Outcome | Failure:
    """With a note of what the trial had reserved, from which its cost is computed."""
    if isinstance(result, Failure):
        return result
    share = {"cores": f"{cores:g}"} | ({"gpus": f"{gpus:g}"} if gpus else {})
    return replace(result, environment=result.environment | share)


class Executor(ABC):
    """Its methods are called in the order in which they stand here."""

    start_seconds = 0.0
    """About how long it takes to start and to end."""
    slots = 1
    """How many trials it runs at once, as last heard."""
    may_grow = False
    """Whether it would add slots for more trials."""
    works_ahead = False
    """Whether it trains while nobody waits for a result."""
    has_workers = True
    uses_gpu = False
    _options = RunOptions()

    @property
    def may_use_gpu(self) -> bool:
        return not self._options.forbids_gpu

    def start(self) -> None:  # noqa: B027
        """Begin to start, in the background."""

    @abstractmethod
    def prepare(self, configs: Collection[Config]) -> None:
        """Wait for the start, and choose the devices for trials like those of these configs."""

    @abstractmethod
    def submit(self, tasks: Sequence[Task]) -> None:
        """Queue tasks behind any others."""

    @abstractmethod
    def next_result(self, on_running: OnRunning, seconds: float | None = None) -> Ended | None:
        """Wait for a task to end, or return None if none will within `seconds`.

        `on_running` is called now and then meanwhile.
        """

    def close(self) -> None:  # noqa: B027
        """End the tasks that are left, and whatever was started."""


class InProcessExecutor(Executor):
    """Trains one trial at a time in the calling thread, when its result is asked for."""

    def __init__(self, options: RunOptions) -> None:
        self._options = options
        self._queue: deque[Task] = deque()
        self._capture: Capture | None = None
        self._seconds: dict[str, float] = {}
        """The time of each config's last trial."""

    def prepare(self, configs: Collection[Config]) -> None:
        if self._options.insists_on_gpu or any(config.model.gpu for config in configs):
            self.uses_gpu = _can_use_gpu(self._options)

    def submit(self, tasks: Sequence[Task]) -> None:
        self._queue.extend(tasks)

    def next_result(self, on_running: OnRunning, seconds: float | None = None) -> Ended | None:
        """It cannot end a trial, so it begins none that looks too long."""
        if seconds is not None:
            longest = max(self._seconds.values(), default=0.0)
            if self._seconds.get(self._queue[0].config.id, longest) > seconds:
                return None
        if is_gpu_broken():
            raise RunError(
                "A fatal CUDA error has left this process unable to use the GPU. Finished trials "
                "are kept. Run again without --in-process, so that such a trial fails alone."
            )
        task, began = self._queue.popleft(), time.monotonic()
        capture = self._capture = _capture_of(os.getpid())
        result: Outcome | Failure
        with _announcing(task, on_running), capture.trial():
            try:
                result = self.run(task)
            except Exception as error:  # noqa: BLE001 - a failure is a result
                result = as_failure(error)
        self._seconds[task.config.id] = time.monotonic() - began
        cores = math.ceil(self._options.cpus_per_trial)
        gpus = 1 if self.uses_gpu and task.config.model.gpu else 0
        return Ended(task, with_share(result, cores, gpus), capture.output)

    def run(self, task: Task) -> Outcome:
        """The model's exceptions pass through."""
        config = task.config
        device = "cuda" if self.uses_gpu and config.model.gpu else "cpu"
        config.model.warm_up(config.settings, device)  # only loaded libraries can be limited
        cores = math.ceil(self._options.cpus_per_trial)
        with threadpool_limits(cores), variables_set(core_limits(cores)):
            return task.run(device)

    def close(self) -> None:
        if self._capture:
            self._capture.end_orphans()


@cache
def _capture_of(pid: int) -> Capture:
    """One for all runs, as a pool that one of them started may go on writing to it."""
    return Capture()


@contextmanager
def _announcing(task: Task, on_running: OnRunning) -> Iterator[None]:
    began, over = time.monotonic(), threading.Event()

    def announce() -> None:
        while not over.wait(SECONDS_BETWEEN_NOTICES):
            on_running([(task, time.monotonic() - began)])

    thread = threading.Thread(target=announce, daemon=True)
    thread.start()
    try:
        yield
    finally:
        over.set()
        thread.join()


def _can_use_gpu(options: RunOptions) -> bool:
    if options.forbids_gpu:
        return False
    if (problem := gpu_problem()) and options.insists_on_gpu:
        raise unusable_gpu(problem)
    return not problem
