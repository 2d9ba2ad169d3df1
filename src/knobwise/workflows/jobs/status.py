"""A job's status. The Jobs API gives only a job's log, so a status is a line of that."""

import json
import sys
import threading
from dataclasses import asdict, dataclass, fields, replace
from typing import Any, Self

from knobwise.runner import RunProgress

_MARK = "[knobwise] "
_SECONDS_APART = 3


@dataclass(frozen=True)
class JobStatus(RunProgress):
    """Each says all that is known, so only the last one counts."""

    tracking_uri: str | None = None
    """Given once the job has passed its checks."""
    error: str | None = None
    checks: list[dict[str, Any]] | None = None
    """What `doctor` found."""


class StatusPrinter:
    """In a job: prints its status every few seconds, if that has changed."""

    def __init__(self) -> None:
        self.latest = self._printed = JobStatus()
        self._lock, self._over = threading.RLock(), threading.Event()

    def __enter__(self) -> Self:
        threading.Thread(target=self._keep_printing, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._over.set()
        self.print(running=0, seconds_left=None)

    def update(self, **facts: Any) -> None:
        with self._lock:
            self.latest = replace(self.latest, **facts)

    def print(self, **facts: Any) -> None:
        with self._lock:
            self.update(**facts)
            if self.latest != self._printed:
                self._printed = self.latest
                sys.stdout.write(f"{_MARK}{json.dumps(asdict(self.latest))}\n")
                sys.stdout.flush()

    def _keep_printing(self) -> None:
        while not self._over.wait(_SECONDS_APART):
            self.print()


def last_status(log: str) -> JobStatus:
    """A later version may add fields."""
    for line in reversed(log.split("\n")[:-1]):
        if line.startswith(_MARK + "{"):
            facts = json.loads(line.removeprefix(_MARK))
            known = {field.name for field in fields(JobStatus)}
            return JobStatus(**{name: facts[name] for name in known & facts.keys()})
    return JobStatus()


def without_statuses(log: str) -> str:
    """The whole lines that are for people."""
    return "".join(f"{line}\n" for line in log.split("\n")[:-1] if not line.startswith(_MARK))
