"""How a job tells of itself. The Jobs API gives only its log, so a bulletin is a line of that."""

import json
import logging
import sys
import threading
from dataclasses import asdict, dataclass, fields, replace
from typing import Any, Self

_MARK = "[knobwise] "
_SECONDS_APART = 3


@dataclass(frozen=True)
class Bulletin:
    """Each says all that is known, so only the last one counts."""

    tracking_uri: str | None = None
    """Given once the job has passed its checks."""
    error: str | None = None
    planned: int | None = None
    """A search does not know."""
    found: int = 0
    trained: int = 0
    running: int = 0
    failed: int = 0
    seconds_left: float | None = None


class Bulletins(logging.Handler):
    """In a job: gathers what the run logs to `knobwise.progress`, and prints it now and then."""

    def __init__(self) -> None:
        super().__init__()
        self.latest = self._printed = Bulletin()
        self._guard, self._over = threading.RLock(), threading.Event()

    def __enter__(self) -> Self:
        logger = logging.getLogger("knobwise.progress")
        logger.addHandler(self)
        logger.setLevel(logging.DEBUG)
        logger.propagate = False
        threading.Thread(target=self._keep_printing, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._over.set()
        self.announce(running=0, seconds_left=None)

    def emit(self, record: logging.LogRecord) -> None:
        with self._guard:
            self.latest = replace(self.latest, **vars(record)["progress"])

    def announce(self, **facts: Any) -> None:
        with self._guard:
            self.latest = replace(self.latest, **facts)
            if self.latest != self._printed:
                self._printed = self.latest
                sys.stdout.write(f"{_MARK}{json.dumps(asdict(self.latest))}\n")
                sys.stdout.flush()

    def _keep_printing(self) -> None:
        while not self._over.wait(_SECONDS_APART):
            self.announce()


def last_bulletin(log: str) -> Bulletin:
    """A later version may add fields."""
    for line in reversed(log.split("\n")[:-1]):
        if line.startswith(_MARK + "{"):
            facts = json.loads(line.removeprefix(_MARK))
            return Bulletin(**{f.name: facts[f.name] for f in fields(Bulletin) if f.name in facts})
    return Bulletin()


def without_bulletins(log: str) -> str:
    """The whole lines that are for people."""
    return "".join(f"{line}\n" for line in log.split("\n")[:-1] if not line.startswith(_MARK))
