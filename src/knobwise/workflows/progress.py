"""One progress bar with the time left, or a line now and then where there is no terminal."""

import logging
import time
from typing import Self

from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

from knobwise.designs.suite import Suite
from knobwise.runner import RunProgress
from knobwise.wording import counted, duration
from knobwise.workflows.console import console

log = logging.getLogger(__name__)

_SECONDS_BETWEEN_LINES = 30


def overview(suite: Suite, progress: RunProgress) -> str:
    """A sentence on a run that is about to start."""
    planned = progress.planned or 0
    start = f"{suite.name}: {counted(len(suite.configs), 'config')}, {counted(planned, 'trial')}"
    if not (left := planned - progress.found):
        return f"{start}, all done."
    seconds = progress.seconds_left
    time = f"about {duration(seconds)}" if seconds else "the first ones will tell how long"
    text = f"{start}, {progress.found:,} done. {left:,} to run, {progress.slots} at a time: {time}."
    if looks := max(member.manifest.looks[1:][-1:] for member in suite.members):
        text += f" Levels that are still undecided then get more replicates, up to {looks[0]}."
    return text


class ProgressBar:
    """Its first `update` prints the overview."""

    def __init__(self, suite: Suite) -> None:
        self._suite = suite
        self._last_line: float | None = None
        self._bar = Progress(
            TimeElapsedColumn(),
            BarColumn(),
            TextColumn("{task.description}"),
            console=console,
            transient=True,
            refresh_per_second=2,
            disable=not (console.is_terminal or console.is_jupyter),
        )
        self._row = self._bar.add_task("", start=False)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar.live.is_started:
            self._bar.stop()

    def update(self, progress: RunProgress) -> None:
        ended, total = progress.trained + progress.failed, (progress.planned or 0) - progress.found
        parts = [f"{ended:,} of {total:,} trials"]
        if progress.failed:
            parts.append(f"{progress.failed:,} failed")
        if progress.seconds_left:
            parts.append(f"about {duration(progress.seconds_left)} left")
        status = ", ".join(parts)
        self._bar.update(self._row, total=total, completed=ended, description=status)
        if self._last_line is None:
            self._last_line = time.monotonic()
            log.info("%s", overview(self._suite, progress))
            if total:
                self._bar.start_task(self._row)
                self._bar.start()
        elif self._bar.disable and time.monotonic() - self._last_line > _SECONDS_BETWEEN_LINES:
            self._last_line = time.monotonic()
            log.info("%s", status)
