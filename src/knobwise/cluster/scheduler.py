"""A Tune scheduler that keeps trials in order and every core busy."""

import time
from collections.abc import Callable
from typing import Any

from ray.tune.experiment import Trial
from ray.tune.schedulers import FIFOScheduler

_PATIENCE_SECONDS = 120


class KeepWorkersBusy(FIFOScheduler):
    """Give a free worker the oldest trial that no other worker is starting for.

    Tune's own scheduler picks the oldest pending trial, and throws away the worker that was
    starting for it. With trials shorter than a worker's start, no second worker ever comes up.
    Picking the newest instead would leave the first replicate unfinished until the very end.

    Workers start for the oldest pending trials, so this skips one for each slot that is neither
    running a trial nor the free worker's own. On a shared cluster such slots may never fill, so
    a trial is not skipped for ever.
    """

    def __init__(self, slots: Callable[[], int]) -> None:
        super().__init__()
        self._slots = slots
        self._live: dict[Trial, None] = {}
        """The oldest first."""
        self._oldest: Trial | None = None
        self._oldest_since = 0.0

    def on_trial_add(self, tune_controller: Any, trial: Trial) -> None:
        self._live[trial] = None

    def on_trial_complete(self, tune_controller: Any, trial: Trial, result: dict) -> None:
        self._live.pop(trial, None)

    def on_trial_error(self, tune_controller: Any, trial: Trial) -> None:
        self._live.pop(trial, None)

    def choose_trial_to_run(self, tune_controller: Any) -> Trial | None:
        # A trial stays PENDING for a moment after it has been given a worker.
        pending = [
            trial
            for trial in self._live
            if trial.status == Trial.PENDING and trial.temporary_state.ray_actor is None
        ]
        if not pending:
            return None
        if pending[0] is not self._oldest:  # its wait in a long queue was no skipping
            self._oldest, self._oldest_since = pending[0], time.monotonic()
        if time.monotonic() - self._oldest_since > _PATIENCE_SECONDS:
            return pending[0]
        running = len(self._live) - len(pending)
        starting = max(0, self._slots() - running - 1)
        return pending[min(starting, len(pending) - 1)]

    def __getstate__(self) -> dict[str, Any]:
        return {}  # Tune snapshots its scheduler, and nothing ever restores it
