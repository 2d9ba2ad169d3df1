"""The Tune trainable. One worker runs many trials and keeps what they share."""

import importlib
import math
import os
import pickle
import sys
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import ray
from ray import tune
from threadpoolctl import threadpool_limits

from knobwise import __version__
from knobwise.cluster import pickling
from knobwise.cluster.crashes import OUTPUT_FILE, CrashNotes
from knobwise.cluster.environment import restore_folders
from knobwise.cluster.messages import Done, TaskKey
from knobwise.cluster.resources import Share
from knobwise.process.capture import Capture
from knobwise.process.gpu import gpu_problem
from knobwise.process.health import LeakWatch, is_gpu_broken
from knobwise.process.variables import core_limits
from knobwise.records import Failure, Outcome
from knobwise.search_spaces.config import Config, Task
from knobwise.trainable.execute import as_failure
from knobwise.trainable.user import traces


class Worker(tune.Trainable):
    def setup(  # type: ignore[override]
        self, config: dict[str, Any], share: Share, version: str, variables: dict[str, str]
    ) -> None:
        os.environ.update(variables)
        restore_folders()
        _limit_threads(math.ceil(share.cpus))
        self._share, self._version = share, version
        self._folder = Path(self.logdir)
        self._notes = CrashNotes(self._folder)
        self._capture = Capture(self._folder / OUTPUT_FILE, owns_group=os.getpgrp() == os.getpid())
        self._leaks, self._is_spent = LeakWatch(), False
        self._run_id, self._models = config["run"], set[str]()

    def place(self) -> tuple[str, str]:
        """The node and the folder where it leaves its notes if it dies."""
        return ray.get_runtime_context().get_node_id(), str(self._folder)

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        return True

    def step(self) -> dict[str, Any]:
        """A spent worker asks for a second step and ends in it, so Tune gives it no other trial."""
        if self._is_spent:
            os._exit(0)
        if self.config["run"] != self._run_id and not self._begin_next_run():
            self._is_spent = True
            return {"done": False, "payload": None}
        self._notes.clear()
        with self._capture.trial():
            done = self._run(TaskKey(**self.config["task"]))
        self._is_spent = is_gpu_broken() or self._leaks.has_leaked()
        if done.out_of_gpu_memory and not self._is_spent:
            sys.modules["torch"].cuda.empty_cache()
        payload = pickle.dumps(replace(done, output=self._capture.output))
        return {"done": not self._is_spent, "payload": payload}

    def _begin_next_run(self) -> bool:
        """Forget the last run's data. False if this one needs a new process."""
        self._run_id = self.config["run"]
        _fetched.cache_clear()
        importlib.invalidate_caches()
        try:
            model = _model_identity(_config(self.config["config"]))
        except Exception:  # noqa: BLE001 - a new worker reports it as the trial's failure
            return False
        return not traces.is_stale(has_same_model=self._models == {model})

    def _run(self, key: TaskKey) -> Done:
        if self._version != __version__:  # a node that joined after the cluster was checked
            cause = f"Its node has knobwise {__version__}, not {self._version}. Upgrade the node."
            return Done(key.trial, Failure(cause))
        try:
            problem = _reserve_gpu(self._share) if self._share.gpus else None
            if problem and self.config["needs_gpu"]:
                return Done(key.trial, Failure(problem), gpu_problem=problem)
            device = "cuda" if self._share.gpus and not problem else "cpu"
            config = _config(self.config["config"])
            self._models.add(_model_identity(config))
            task = config.task(key.replicate, key.fold)
            outcome = _fit(task, device, self._notes, self.config["timeout"])
            return Done(key.trial, outcome, gpu_problem=problem)
        except BaseException as error:  # noqa: BLE001 - a failure is a result
            return Done(key.trial, as_failure(error), _is_out_of_gpu_memory(error))


def _fit(task: Task, device: str, notes: CrashNotes, timeout: float | None) -> Outcome:
    """Not a method, as Ray would put a frame of its own into the model's tracebacks."""
    if timeout is None:
        return task.run(device)
    task.config.model.warm_up(task.config.settings, device)
    with notes.time_limit(timeout):
        return task.run(device)


def _model_identity(config: Config) -> str:
    return repr(config.model.identity(config.settings))


def _config(reference: ray.ObjectRef) -> Config:
    pickled, parts = _fetched(reference)
    return pickling.loads(pickled, lambda key: _fetched(parts[key]))


@lru_cache(maxsize=128)
def _fetched(reference: ray.ObjectRef) -> Any:
    value = ray.get(reference)
    return pickle.loads(value) if isinstance(value, bytes) else value


def _limit_threads(count: int) -> None:
    """Hold libraries, loaded or not, to the trial's cores whatever the user's shell says."""
    os.environ.update(core_limits(count), NUMBA_NUM_THREADS=str(count))
    threadpool_limits(count)


@lru_cache(maxsize=1)
def _reserve_gpu(share: Share) -> str | None:
    """Returns the reason if torch cannot use it."""
    if problem := gpu_problem():
        return problem
    import torch

    # Ray only keeps count of fractions. This makes a trial that exceeds its own fail, rather
    # than its neighbours on the card.
    torch.cuda.set_per_process_memory_fraction(float(share.gpus))
    return None


def _is_out_of_gpu_memory(error: BaseException) -> bool:
    torch = sys.modules.get("torch")
    if torch is None:
        return False
    markers = ("CUDA error: out of memory", "CUBLAS_STATUS_ALLOC_FAILED")
    return isinstance(error, torch.OutOfMemoryError) or any(text in str(error) for text in markers)
