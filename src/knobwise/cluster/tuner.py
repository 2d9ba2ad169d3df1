"""Run the inbox's tasks as Ray Tune trials."""

import logging
import os
import pickle
import shutil
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import ray
from ray import tune
from ray.tune.experiment import Trial
from ray.tune.search import Searcher

from knobwise import __version__
from knobwise.cluster.autoscaler import is_autoscaled
from knobwise.cluster.connection import resources
from knobwise.cluster.crashes import Crash, fetch_crash
from knobwise.cluster.inbox import Entry, Inbox
from knobwise.cluster.messages import Done, Running
from knobwise.cluster.resources import Share
from knobwise.cluster.scheduler import KeepWorkersBusy
from knobwise.cluster.worker import Worker
from knobwise.executor import SECONDS_BETWEEN_NOTICES
from knobwise.options import RunOptions
from knobwise.records import Failure

# Tune keeps every trial of a Tuner in memory and scans them all at each step.
_TRIALS_PER_TUNER = 2000
# For dead workers only: a model's exception comes as a result. Tune's own `max_failures` would not
# retry a trial whose worker dies just as it is handed over.
_RETRIES = 2
# Pending trials are what an autoscaler sees as demand. Each costs the driver a little.
_SLOTS_TO_ASK_FOR = 200
# A worker times its own fits. This is the driver's margin for one that hangs while it loads.
_LOADING_SECONDS = 600


def run_tuner(inbox: Inbox, scratch: Path, report: Callable[[Done | Running], None]) -> None:
    """Wait for tasks and run them, until this Tuner is full or the next task has other options."""
    logging.getLogger("ray.tune.analysis.experiment_analysis").disabled = True
    first = inbox.wait()
    share, options = first.share, first.options
    slots, feed = _SlotCounter(share, options.jobs), _Feed(inbox, share, options)
    pending = 2 * slots() + (_SLOTS_TO_ASK_FOR if is_autoscaled() else 0)
    os.environ["TUNE_MAX_PENDING_TRIALS_PG"] = str(pending)
    bundle = tune.PlacementGroupFactory([share.bundle])
    worker = tune.with_parameters(
        Worker, share=share, version=__version__, variables=first.run.variables
    )
    tune.Tuner(
        tune.with_resources(worker, bundle),
        tune_config=tune.TuneConfig(
            search_alg=feed,
            scheduler=KeepWorkersBusy(slots),
            num_samples=_TRIALS_PER_TUNER,
            reuse_actors=True,
            trial_name_creator=_name,
            trial_dirname_creator=_name,
        ),
        run_config=tune.RunConfig(
            name="trials",
            storage_path=str(scratch / "tune"),
            callbacks=[_Reporter(feed, options.trial_timeout, slots, report)],
            checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
            verbose=0,
        ),
    ).fit()
    for entry in feed.live.values():
        report(Done(entry.task.trial, Failure("Ray Tune ended the trial without a result.")))
    shutil.rmtree(scratch / "tune", ignore_errors=True)


def _name(trial: Trial) -> str:
    return trial.trial_id


class _NotSaved:
    """Tune pickles its parts for a restore. Running again resumes from the store instead."""

    def __getstate__(self) -> dict[str, Any]:
        return {}


class _SlotCounter:
    """How many trials the cluster can run at once, looked up once a second."""

    def __init__(self, share: Share, jobs: int | None) -> None:
        self._share, self._jobs = share, jobs
        self._count, self._expires = 0, 0.0

    def __call__(self) -> int:
        if time.monotonic() >= self._expires:
            self._count = self._share.slots(resources(), self._jobs)
            self._expires = time.monotonic() + 1
        return self._count


class _Feed(_NotSaved, Searcher):
    """Hands Tune the inbox's tasks, so that workers live on from one submission to the next."""

    def __init__(self, inbox: Inbox, share: Share, options: RunOptions) -> None:
        super().__init__()
        self._inbox, self._share, self._options = inbox, share, options
        self.live: dict[str, Entry] = {}
        """The tasks that have not been reported yet, by Tune's trial id."""

    def suggest(self, trial_id: str) -> Any:
        entry = self._inbox.peek() if self.live else self._inbox.wait()
        if entry is None or len(self.live) == self._options.jobs:
            return None
        if (entry.share, entry.options) != (self._share, self._options):
            return Searcher.FINISHED
        self.live[trial_id] = self._inbox.pop()
        return {
            "run": entry.run.id,
            "task": entry.task._asdict(),
            "config": entry.config,
            "needs_gpu": entry.options.device == "cuda",
            "timeout": entry.options.trial_timeout,
        }

    def put_back(self, trial_id: str) -> None:
        """Queue a live task again, which its worker has turned down."""
        self._inbox.put_back(self.live.pop(trial_id))

    def retry(self, trial_id: str) -> bool:
        """Queue a live task again after its worker died, unless it has had all its tries."""
        entry = self.live.get(trial_id)
        if entry is None or entry.deaths == _RETRIES:
            return False
        del self.live[trial_id]
        self._inbox.put_back(entry._replace(deaths=entry.deaths + 1))
        return True

    def on_trial_complete(
        self, trial_id: str, result: dict | None = None, error: bool = False
    ) -> None:
        pass

    def save(self, checkpoint_path: str) -> None:
        Path(checkpoint_path).touch()


class _Reporter(_NotSaved, tune.Callback):
    """Reports each task exactly once, as soon as it ends or runs out of time."""

    def __init__(
        self,
        feed: _Feed,
        timeout: float | None,
        slots: Callable[[], int],
        report: Callable[[Done | Running], None],
    ) -> None:
        self._feed, self._timeout, self._slots, self._report = feed, timeout, slots, report
        self._started: dict[Trial, float] = {}
        self._places: dict[str, ray.ObjectRef] = {}
        """The answer to `Worker.place`, by the worker's name."""
        self._workers: dict[Trial, str] = {}
        self._reported, self._reported_at = 0, 0.0

    def on_trial_start(self, iteration: int, trials: list[Trial], trial: Trial, **_: Any) -> None:
        self._started[trial] = time.monotonic()
        worker = trial.temporary_state.ray_actor
        name = self._workers[trial] = repr(worker)
        if worker is not None and name not in self._places:
            self._places[name] = worker.place.remote()

    def on_trial_result(
        self, iteration: int, trials: list[Trial], trial: Trial, result: dict, **_: Any
    ) -> None:
        if payload := result.pop("payload"):  # or Tune would keep them all
            self._end(trial, pickle.loads(payload))
        else:
            self._feed.put_back(trial.trial_id)
            del self._started[trial], self._workers[trial]

    def on_trial_error(self, iteration: int, trials: list[Trial], trial: Trial, **_: Any) -> None:
        if trial.trial_id not in self._feed.live:
            return
        crash = self._crash(trial)
        if crash.timed_out and self._timeout:
            cause = f"The trial took longer than the --trial-timeout of {self._timeout:g} s."
            self._fail(trial, cause, crash)
        elif self._feed.retry(trial.trial_id):
            self._started.pop(trial, None)
        else:
            cause = f"The worker process died on all {_RETRIES + 1} tries. {crash.reason}"
            self._fail(trial, cause, crash)

    def on_step_end(self, iteration: int, trials: list[Trial], **_: Any) -> None:
        now = time.monotonic()
        pause = SECONDS_BETWEEN_NOTICES if len(self._started) == self._reported else 1
        if now < self._reported_at + pause:
            return
        running = {trial: now - started for trial, started in self._started.items()}
        self._reported, self._reported_at = len(running), now
        live = self._feed.live
        self._report(Running({live[one.trial_id].task.trial: s for one, s in running.items()}))
        for trial, seconds in running.items():
            if self._timeout and seconds > self._timeout + _LOADING_SECONDS:
                if worker := trial.temporary_state.ray_actor:
                    ray.kill(worker)
                cause = (
                    f"The trial had not ended {_LOADING_SECONDS} s after its --trial-timeout. "
                    "An import may hang, or its node."
                )
                self._fail(trial, cause, self._crash(trial))

    def _crash(self, trial: Trial) -> Crash:
        """A worker that died before it began the trial has left nothing of it."""
        worker = self._workers.pop(trial, None)
        return fetch_crash(self._places.pop(worker)) if worker else Crash()

    def _fail(self, trial: Trial, cause: str, crash: Crash) -> None:
        details = crash.stack
        if not crash.notes and (error := trial.get_error()):
            details = f"{str(error).strip()}\n"
        key = self._feed.live[trial.trial_id].task.trial
        self._end(trial, Done(key, Failure(cause, details), output=crash.output))

    def _end(self, trial: Trial, done: Done) -> None:
        self._started.pop(trial, None)
        self._workers.pop(trial, None)
        if self._feed.live.pop(trial.trial_id, None):
            self._report(replace(done, slots=self._slots()))
