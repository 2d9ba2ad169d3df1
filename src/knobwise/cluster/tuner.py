"""Run a batch of tasks as Ray Tune trials."""

import logging
import os
import pickle
import shutil
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import ray
from ray import tune
from ray.tune.experiment import Trial
from ray.tune.search import BasicVariantGenerator

from knobwise.cluster.messages import Batch, Done, Task
from knobwise.cluster.resources import Capacity
from knobwise.cluster.scheduler import KeepWorkersBusy
from knobwise.cluster.worker import Worker
from knobwise.records import Failure

# Tune keeps every trial of a Tuner in memory and scans them all at each step.
_TRIALS_PER_TUNER = 2000
# A worker reports a model's exception as a result, so Tune retries only for dead workers.
_RETRIES = 2


def run_batch(
    batch: Batch,
    objects: Mapping[int, ray.ObjectRef],
    scratch: Path,
    report: Callable[[Done], None],
) -> None:
    logging.getLogger("ray.tune.analysis.experiment_analysis").disabled = True
    worker = tune.with_parameters(Worker, setups=batch.setups, objects=objects, share=batch.share)
    bundle = {"CPU": batch.share.cpus, "GPU": batch.share.gpus}
    trainable = tune.with_resources(worker, tune.PlacementGroupFactory([bundle]))
    slots = _SlotCounter(batch)
    for start in range(0, len(batch.tasks), _TRIALS_PER_TUNER):
        tasks = batch.tasks[start : start + _TRIALS_PER_TUNER]
        # Pending trials are also what an autoscaler sees as demand.
        os.environ["TUNE_MAX_PENDING_TRIALS_PG"] = str(2 * slots())
        relay = _Relay(tasks, report)
        tune.Tuner(
            trainable,
            param_space={"task": tune.grid_search([task._asdict() for task in tasks])},
            tune_config=tune.TuneConfig(
                search_alg=BasicVariantGenerator(max_concurrent=batch.jobs or 0),
                scheduler=KeepWorkersBusy(slots),
                reuse_actors=True,
                trial_name_creator=_name,
                trial_dirname_creator=_name,
            ),
            run_config=tune.RunConfig(
                name="trials",
                storage_path=str(scratch / "tune"),
                callbacks=[relay],
                failure_config=tune.FailureConfig(max_failures=_RETRIES),
                checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
                verbose=0,
            ),
        ).fit()
        relay.fail_the_rest()
        shutil.rmtree(scratch / "tune", ignore_errors=True)


def _name(trial: Trial) -> str:
    return trial.trial_id


class _SlotCounter:
    """How many trials of a batch the cluster can run at once, looked up once a second."""

    def __init__(self, batch: Batch) -> None:
        self._share, self._jobs = batch.share, batch.jobs
        self._count, self._expires = 0, 0.0

    def __call__(self) -> int:
        if time.monotonic() >= self._expires:
            now = ray.cluster_resources()
            capacity = Capacity(now.get("CPU", 0), now.get("GPU", 0))
            self._count = self._share.slots(capacity, self._jobs)
            self._expires = time.monotonic() + 1
        return self._count


class _Relay(tune.Callback):
    """Report each task exactly once, as soon as it ends."""

    def __init__(self, tasks: Sequence[Task], report: Callable[[Done], None]) -> None:
        self._waiting = {task.trial: task for task in tasks}
        self._report = report

    def on_trial_result(
        self, iteration: int, trials: list[Trial], trial: Trial, result: dict, **info: Any
    ) -> None:
        self._pass_on(pickle.loads(result.pop("payload")))  # or Tune would keep them all

    def on_trial_error(
        self, iteration: int, trials: list[Trial], trial: Trial, **info: Any
    ) -> None:
        cause = (
            f"The worker process died on all {_RETRIES + 1} tries. It may have run out of memory "
            "(try a lower --jobs) or crashed in native code (try --debug)."
        )
        self._pass_on(Done(Task(**trial.config["task"]), Failure(cause, str(trial.get_error()))))

    def fail_the_rest(self) -> None:
        for task in list(self._waiting.values()):
            self._pass_on(Done(task, Failure("Ray Tune ended the trial without a result.")))

    def _pass_on(self, done: Done) -> None:
        if self._waiting.pop(done.task.trial, None):
            self._report(done)

    def __getstate__(self) -> dict[str, Any]:
        return {}  # Tune pickles its callbacks, and a pipe cannot be pickled
