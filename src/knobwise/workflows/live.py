"""Keep MLflow's figures and the HTML file up to date during a run, in little of its time."""

import logging
import time
from collections.abc import Callable

from knobwise.errors import InputError
from knobwise.runner import RunProgress
from knobwise.tracking import Tracker
from knobwise.workflows.publish import current_report, publish_run

log = logging.getLogger(__name__)

SHARE = 0.02
"""Of the run's time."""
_HEADROOM = 1.25
"""The next refresh may take this much longer than expected."""
_SECONDS_FOR_WRITES = 1.0
_FIRST_SECONDS, _SECONDS_FOR_A_LEVEL, _SECONDS_FOR_A_TRIAL = 2.0, 0.1, 0.002
"""A guess, on the high side, at how long the first refresh takes."""


class LiveReport:
    """Publishes the unfinished report after a trial, whenever the time so far has paid for that.

    The first refresh may draw on half of the time that is left, so a long run shows figures early.
    """

    def __init__(self, tracker: Tracker, clock: Callable[[], float] = time.monotonic) -> None:
        self._tracker, self._clock = tracker, clock
        self._began, self._ended = clock(), 0
        self._last: tuple[float, int] | None = None
        """The seconds and the trials of the last refresh."""
        self.seconds = 0.0
        """Spent on refreshing."""

    def update(self, progress: RunProgress) -> None:
        ended, before = progress.trained + progress.failed, self._ended
        self._ended, done = ended, progress.found + ended
        if ended > before and done != progress.planned and self._is_due(progress, done):
            began = self._clock()
            self._refresh()
            self._last = self._clock() - began, done
            self.seconds += self._last[0]

    def __enter__(self) -> None:
        """Leaving the block by Ctrl-C publishes what there is."""

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        if error is KeyboardInterrupt and self._ended:
            log.info("Writing the report of the trials that have finished. Ctrl-C skips it.")
            self._refresh(is_last=True)

    def _is_due(self, progress: RunProgress, done: int) -> bool:
        earned = self._clock() - self._began
        if self._last:
            seconds, trials = self._last
            expected = seconds + _SECONDS_FOR_A_TRIAL * (done - trials)
        else:
            manifests = self._tracker.manifests
            configs = {key: one for each in manifests for key, one in each.configs.items()}
            if done < sum(len(config.trials[0]) for config in configs.values()):
                return False  # no replicate is whole
            levels = sum(len(manifest.levels) for manifest in manifests)
            expected = _FIRST_SECONDS + _SECONDS_FOR_A_LEVEL * levels + _SECONDS_FOR_A_TRIAL * done
            earned += (progress.seconds_left or 0) / 2
        return self.seconds + _HEADROOM * expected <= SHARE * earned

    def _refresh(self, *, is_last: bool = False) -> None:
        """A store that is down, or a full disk, is for the writer to report."""
        try:
            if self._tracker.wait_for_writes(_SECONDS_FOR_WRITES):
                self._tracker.store_studies()
                report = current_report(self._tracker)
                if report.counts["missing"] or is_last:  # else it would pass for the final one
                    publish_run(self._tracker, report)
        except InputError as error:
            log.debug("The report was not refreshed: %s", error)
