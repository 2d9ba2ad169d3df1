"""Trains trials on Ray Tune, each with its share of the cores and GPUs."""

import logging
import time
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace

from knobwise.cluster.client import DriverClient
from knobwise.cluster.environment import is_job
from knobwise.cluster.resources import Capacity, Share, cpu_share, gpu_share
from knobwise.executor import Ended, Executor, OnRunning, with_share
from knobwise.options import RunOptions
from knobwise.process.gpu import gpu_fix, unusable_gpu
from knobwise.search_spaces.config import Config, Task

log = logging.getLogger(__name__)


class RayExecutor(Executor):
    """Ray installs the pip `requirements` for the workers of a cluster that is joined."""

    start_seconds = 8  # on a two-core machine: see docs/performance.md
    works_ahead = True

    def __init__(self, options: RunOptions, requirements: Sequence[str] = ()) -> None:
        self._options, self._driver = options, DriverClient(requirements)
        self._open: dict[str, tuple[Task, Share]] = {}
        self._raised_shares: set[Share] = set()
        self._has_warned = self._is_ready = False

    def start(self) -> None:
        self._driver.start()

    def capacity(self, *, gpus: bool) -> Capacity:
        return self._driver.capacity(self._options.cpus_per_trial, gpus=gpus)

    def prepare(self, configs: Collection[Config]) -> None:
        options = self._options
        able = [config for config in configs if config.model.gpu and not options.forbids_gpu]
        capacity = self.capacity(gpus=bool(able))
        self._cpu_share = self._gpu_share = cpu_share(options, capacity)
        if able:
            if capacity.offers_gpus and is_job():  # paid GPUs must not idle where nobody watches
                options = self._options = replace(options, device="cuda")
            needed = _most_gpu_bytes(able) if capacity.offers_gpus else None
            self._gpu_share = gpu_share(options, capacity, needed)
            self._note_gpu_problem(capacity.gpu_problem)
        elif options.insists_on_gpu:
            if not capacity.autoscaled:
                gpu_share(options, capacity, None)  # raises if there is none
            log.warning(
                "No model here says that it can use a GPU, so trials get none. For a command, add "
                "`gpu: true` to the study, and for a function, `fit.gpu = True`."
            )
        self.slots = self._gpu_share.slots(capacity, options.jobs)
        self.may_grow = capacity.autoscaled and options.jobs is None
        self.has_workers, self.uses_gpu = bool(capacity.cpus), bool(self._gpu_share.gpus)
        self._is_ready = True
        if self._driver.address:
            log.info("Using the Ray cluster at %s.", self._driver.address)
        if not self.has_workers:
            log.info("It has no worker yet. Trials begin when its autoscaler has added one.")
        if self.uses_gpu:
            log.info("Each trial that can use a GPU gets %g of one.", self._gpu_share.gpus)

    def submit(self, tasks: Sequence[Task]) -> None:
        """Those for cores go first, as workers are reused only among equal shares."""
        queues: dict[Share, list[Task]] = defaultdict(list)
        for task in tasks:
            queues[self._gpu_share if task.config.model.gpu else self._cpu_share].append(task)
        for share in sorted(queues, key=lambda share: share.gpus):
            self._queue(queues[share], share)

    def next_result(self, on_running: OnRunning, seconds: float | None = None) -> Ended | None:
        """A trial that runs out of GPU memory is queued again with a larger share."""

        def tell(running: dict[str, float]) -> None:
            on_running([(self._open[trial][0], seconds) for trial, seconds in running.items()])

        deadline = None if seconds is None else time.monotonic() + seconds
        while done := self._driver.next_done(tell, deadline):
            task, share = self._open.pop(done.trial)
            self.slots, self.has_workers = done.slots or self.slots, True
            if not (done.out_of_gpu_memory and (larger := share.larger())):
                self._note_gpu_problem(done.gpu_problem)
                return Ended(task, with_share(done.result, share.cpus, share.gpus), done.output)
            if larger not in self._raised_shares:
                self._raised_shares.add(larger)
                log.info("Trials that ran out of GPU memory get %g of a card.", larger.gpus)
            self._queue([task], larger)
        return None

    def close(self) -> None:
        """Idle workers would hold on to a GPU's memory."""
        self._driver.close(is_reusable=self._is_ready and not (self._open or self.uses_gpu))

    def _queue(self, tasks: Sequence[Task], share: Share) -> None:
        self._open.update((task.id, (task, share)) for task in tasks)
        self._driver.submit(tasks, share, self._options)

    def _note_gpu_problem(self, problem: str | None) -> None:
        if problem and self._options.device == "cuda":
            raise unusable_gpu(problem)
        if problem and not self._has_warned:
            self._has_warned = True
            log.warning(
                "Ray sees a GPU, but torch cannot use it (%s), so trials run on the CPU. %s",
                *(problem, gpu_fix(problem)),
            )


def _most_gpu_bytes(configs: list[Config]) -> int | None:
    """None if any model does not know its need."""
    needs = [
        config.model.gpu_bytes(config.settings, config.trial(fold=0, seed=0), config.resources)
        for config in configs
    ]
    return max(filter(None, needs)) if all(needs) else None
