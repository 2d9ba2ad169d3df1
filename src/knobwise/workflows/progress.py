"""One progress bar with the time left, or a line now and then where there is no terminal."""

import logging
import time
from collections import Counter
from typing import Self

from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

from knobwise.cluster import Done, tell_progress
from knobwise.records import Outcome
from knobwise.workflows.messages import console, duration
from knobwise.workflows.planning import Backlog

log = logging.getLogger(__name__)

_SECONDS_BETWEEN_LINES = 30
_SECONDS_BETWEEN_ESTIMATES = 0.5


class RunProgress:
    def __init__(self, backlog: Backlog, slots: int) -> None:
        self._costs, self.slots = backlog.costs, slots
        self._left = Counter(task.config for task in backlog.tasks)
        self._total = len(backlog.tasks)
        self.trained = self.failed = 0
        self._last_line = time.monotonic()
        planned = len(backlog.work.tasks)
        tell_progress(planned=planned, found=planned - self._total, trained=0, failed=0)
        self._estimate()
        self._bar = Progress(
            TimeElapsedColumn(),
            BarColumn(),
            TextColumn("{task.description}"),
            console=console,
            transient=True,
            refresh_per_second=2,
            disable=not (console.is_terminal or console.is_jupyter),
        )
        self._row = self._bar.add_task(self._status(), total=self._total)

    def __enter__(self) -> Self:
        if not self._bar.disable:
            self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if not self._bar.disable:
            self._bar.stop()

    def advance(self, done: Done) -> None:
        self._left[done.task.config] -= 1
        if isinstance(done.result, Outcome):
            self.trained += 1
            self._costs.observe(done.task.config, done.result.seconds)
        else:
            self.failed += 1
        self.slots = done.slots or self.slots  # nodes come and go
        if time.monotonic() - self._estimated > _SECONDS_BETWEEN_ESTIMATES:
            self._estimate()
        if not self._bar.disable:
            self._bar.update(self._row, advance=1, description=self._status())
        elif time.monotonic() - self._last_line > _SECONDS_BETWEEN_LINES:
            self._last_line = time.monotonic()
            log.info("%s", self._status())

    def _estimate(self) -> None:
        """It goes through every config, which is too much for each of many quick trials."""
        self._seconds_left = self._costs.remaining(self._left, self.slots)
        self._estimated = time.monotonic()
        tell_progress(seconds_left=self._seconds_left and round(self._seconds_left))

    def _status(self) -> str:
        parts = [f"{self.trained + self.failed:,} of {self._total:,} trials"]
        if self.failed:
            parts.append(f"{self.failed:,} failed")
        if self._seconds_left:
            parts.append(f"about {duration(self._seconds_left)} left")
        return ", ".join(parts)
