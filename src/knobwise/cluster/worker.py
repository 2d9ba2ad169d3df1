"""The Tune trainable. One worker runs many trials and keeps what they share."""

import copy
import math
import os
import pickle
import sys
from functools import lru_cache
from typing import Any

import ray
from ray import tune
from threadpoolctl import threadpool_limits

from knobwise import __version__
from knobwise.cluster.environment import restore_home
from knobwise.cluster.messages import Done, PackedSetup, Task
from knobwise.cluster.resources import Share
from knobwise.records import Failure
from knobwise.trainable.execute import Setup, as_failure, execute, make_trial


class Worker(tune.Trainable):
    def setup(self, config: dict[str, Any], share: Share, version: str) -> None:  # type: ignore[override]
        restore_home()
        _limit_threads(math.ceil(share.cpus))
        self._share, self._version = share, version

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        return True

    def step(self) -> dict[str, Any]:
        return {"done": True, "payload": pickle.dumps(self._run(Task(**self.config["task"])))}

    def _run(self, task: Task) -> Done:
        if self._version != __version__:  # a node that joined after the cluster was checked
            cause = f"Its node has knobwise {__version__}, not {self._version}. Upgrade the node."
            return Done(task, Failure(cause))
        try:
            setup = _unpack(_object(self.config["setup"]))
            trial = make_trial(setup, task.fold, task.seed, _device(self._share))
            done = Done(task, execute(setup.model, setup.settings, trial))
        except (Exception, SystemExit) as error:  # noqa: BLE001 - a failure is a result
            done = Done(task, as_failure(error), _is_out_of_gpu_memory(error))
        if done.out_of_gpu_memory:
            sys.modules["torch"].cuda.empty_cache()
        return done


def _unpack(packed: PackedSetup) -> Setup:
    return Setup(
        model=_model(packed.model),
        settings=copy.deepcopy(packed.settings),  # a model may change its own
        dataset=_object(packed.dataset),
        folds=_object(packed.folds),
        vectors=[_object(rows) for rows in packed.vectors],
    )


@lru_cache(maxsize=64)
def _object(reference: ray.ObjectRef) -> Any:
    return ray.get(reference)


@lru_cache(maxsize=64)
def _model(reference: ray.ObjectRef) -> Any:
    return pickle.loads(ray.get(reference))


def _limit_threads(count: int) -> None:
    """Hold libraries, loaded or not, to the trial's cores whatever the user's shell says."""
    for library in ("OMP", "OPENBLAS", "MKL", "NUMBA"):
        os.environ[f"{library}_NUM_THREADS"] = str(count)
    threadpool_limits(count)


@lru_cache(maxsize=1)
def _device(share: Share) -> str:
    if not share.gpus:
        return "cpu"
    import torch

    if not torch.cuda.is_available():
        return "cpu"
    # Ray only keeps count of fractions. This makes a trial that exceeds its own fail, rather
    # than its neighbours on the card.
    torch.cuda.set_per_process_memory_fraction(float(share.gpus))
    return "cuda"


def _is_out_of_gpu_memory(error: BaseException) -> bool:
    torch = sys.modules.get("torch")
    if torch is None:
        return False
    markers = ("CUDA error: out of memory", "CUBLAS_STATUS_ALLOC_FAILED")
    return isinstance(error, torch.OutOfMemoryError) or any(text in str(error) for text in markers)
