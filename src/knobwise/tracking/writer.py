"""Write trials to MLflow off the scheduling loop, and lose none.

A result first goes to this writer's folder of the outbox, and leaves it once its run is whole.
A writer holds a lock on its folder, so the next run can tell which folders were left behind by
a kill or an outage, and delivers what they hold.
"""

import errno
import json
import logging
import queue
import shutil
import tempfile
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

from knobwise.errors import RunError
from knobwise.tracking import names
from knobwise.tracking.batch import Batch
from knobwise.tracking.connection import describe, store_errors
from knobwise.tracking.experiment import open_experiment
from knobwise.tracking.pending import REFUSED, PendingRun
from knobwise.tracking.store import Store

log = logging.getLogger(__name__)

_RETRY_SECONDS = 2
_PATIENCE_SECONDS = 30
"""How long the end of a run waits for a store that is down."""
_GRACE_SECONDS = 5
"""How long an interrupted run goes on writing."""
_IDLE_SECONDS = 0.02
_GATHERING_SECONDS, _MOST_AT_ONCE = 0.2, 500
"""For a store that takes many runs in one transaction."""
_FEWEST_TO_MENTION = 100
_REFUSALS = ("PERMISSION_DENIED", "INVALID_PARAMETER_VALUE")
_FAULTS_OF_A_RESULT = (ArithmeticError, LookupError, TypeError, ValueError)
"""What a value that cannot be stored raises. Trying again would not help."""
_THREADS_FOR_A_SERVER = 4
"""A run takes five requests, and most of their time is waiting. SQLite takes one writer."""
_SPARE_BYTES = 16 * 2**20
"""A run stops with this much of the disk left, as SQLite needs room even to open a store."""


class Writer:
    """Writes pending runs from threads of its own, between `start` and `close`."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._experiments: dict[str, str] = {}
        self._waiting: queue.Queue[tuple[Path, bool]] = queue.Queue()
        self._closing = threading.Event()
        self._stop_at, self._last_progress = float("inf"), 0.0
        self._problem, self._last_failure, self._last_answer = "", 0.0, 0.0

    def start(self) -> None:
        """First deliver what earlier runs left in the outbox."""
        store, location = self._store, self._store.location
        location.make_home()
        store.require_recent_server()
        with store.explaining_errors():
            self._takes_many = store.takes_insertions
            with FileLock(location.home / "lock"):
                location.outbox.mkdir(parents=True, exist_ok=True)
                self._folder = Path(tempfile.mkdtemp(dir=location.outbox))
                self._lock = FileLock(self._folder / "lock")
                self._lock.acquire()
                self._adopt_leftovers()
            try:
                for path in sorted(self._folder.glob("*.json")):
                    self._deliver_leftover(path)
            except BaseException:
                self._lock.release()  # a notebook's next run must be able to take them over
                raise
        self._threads = [
            threading.Thread(target=self._work, name="knobwise-writer", daemon=True)
            for _ in range(_THREADS_FOR_A_SERVER if location.is_server else 1)
        ]
        for thread in self._threads:
            thread.start()

    def close(self, *, interrupted: bool = False) -> None:
        """Wait until every run is written, or after an interruption for a few seconds."""
        self._last_progress = now = time.monotonic()
        self._closing.set()
        if interrupted:
            self._stop_at = now + _GRACE_SECONDS
        elif (count := self._waiting.qsize()) >= _FEWEST_TO_MENTION:
            log.info("Writing the last %s results to MLflow.", f"{count:,}")
        try:
            for thread in self._threads:  # one may be stuck in a request to a frozen server
                while thread.is_alive() and not self._is_out_of_patience(
                    now, interrupted=interrupted
                ):
                    thread.join(_IDLE_SECONDS)
        finally:
            self._stop_at = 0
            self._lock.release()
        if not (left := len(list(self._folder.glob("*.json")))):
            shutil.rmtree(self._folder, ignore_errors=True)
        elif not interrupted and self._is_full():
            raise self._no_room("the disk is full")
        elif not interrupted:
            raise RunError(
                f"{left} results could not be written to {self._store.location} "
                f"({self._problem or 'it does not answer'}). They are kept in {self._folder}, and "
                "the next run delivers them."
            )

    def send(self, pending: PendingRun) -> None:
        path = self._folder / f"{pending.tags[names.WRITTEN]}.json"
        try:
            pending.save(path)
        except OSError as error:
            raise self._no_room(error.strerror) from None
        self._waiting.put((path, False))
        if self._is_full():
            raise self._no_room("the disk is full")

    @property
    def backlog(self) -> int:
        return self._waiting.qsize()

    def wait(self, seconds: float) -> bool:
        """Until every run is written, or for this long. False if none was written meanwhile."""
        began = time.monotonic()
        while any(self._folder.glob("*.json")):
            if time.monotonic() > began + seconds:
                return self._last_progress > began
            time.sleep(_IDLE_SECONDS)
        return True

    def _is_out_of_patience(self, closed: float, *, interrupted: bool) -> bool:
        if interrupted:
            return time.monotonic() > closed + 2 * _GRACE_SECONDS
        since = self._last_progress
        if self._last_failure < since:  # it may only be slow
            since = max(since, self._last_answer)
        return time.monotonic() > since + _PATIENCE_SECONDS

    def _note_answer(self) -> None:
        self._last_answer = time.monotonic()

    def _adopt_leftovers(self) -> None:
        for folder in self._folder.parent.glob("*/"):
            if folder != self._folder:
                with suppress(Timeout, FileNotFoundError), FileLock(folder / "lock", timeout=0):
                    for path in list(folder.glob("*.json")):
                        path.replace(self._folder / path.name)
                    shutil.rmtree(folder)

    def _deliver_leftover(self, path: Path) -> None:
        """On a shared head it may be another user's, and must not stop this one's run."""
        try:
            self._deliver({path: True})
        except store_errors() as error:
            if getattr(error, "error_code", "") not in _REFUSALS:
                raise
            self._set_aside(path, describe(error, self._store.location))

    def _set_aside(self, path: Path, problem: str) -> None:
        with FileLock(self._store.location.home / "lock"):
            (aside := self._folder.with_name(REFUSED)).mkdir(exist_ok=True)
            path = path.replace(aside / path.name)
        log.warning("MLflow refuses an earlier result (%s). It stays in %s.", problem, path)

    def _work(self) -> None:
        failures = 0
        while time.monotonic() < self._stop_at:
            nothing_more_comes = self._closing.is_set()
            if not (waiting := self._take()):
                if nothing_more_comes:
                    return
                continue
            if self._try(waiting):
                failures, self._last_progress = 0, time.monotonic()
                continue
            for path in filter(Path.exists, waiting):
                self._waiting.put((path, True))
            failures += 1
            time.sleep(min(_RETRY_SECONDS, 0.1 * failures))

    def _take(self) -> dict[Path, bool]:
        """The next results to write together, each with whether it has been tried."""
        most, taken = _MOST_AT_ONCE if self._takes_many else 1, []
        with suppress(queue.Empty):
            taken.append(self._waiting.get(timeout=_IDLE_SECONDS))
            if self._takes_many and self.backlog < most:
                self._closing.wait(_GATHERING_SECONDS)
            while len(taken) < most:
                taken.append(self._waiting.get_nowait())
        return dict(taken)

    def _try(self, waiting: Mapping[Path, bool]) -> bool:
        try:
            self._deliver(waiting)
        except Exception as error:  # noqa: BLE001 - an artifact store's library may raise anything
            first, self._problem = not self._problem, describe(error, self._store.location)
            if first:
                log.warning("Cannot write to MLflow (%s). Results wait on disk.", self._problem)
            self._experiments.clear()
            self._last_failure = time.monotonic()
            return False
        return True

    def _is_full(self) -> bool:
        return shutil.disk_usage(self._folder).free < _SPARE_BYTES

    def _no_room(self, reason: str | None) -> RunError:
        return RunError(
            f"Cannot save more results in {self._store.location.home}: {reason}. Finished trials "
            "are kept. Make room on that disk and run again to resume."
        )

    def _deliver(self, waiting: Mapping[Path, bool]) -> None:
        """With each path, whether an earlier try may have got part or all of the way."""
        if self._store.location.embedded and self._is_full():
            raise OSError(errno.ENOSPC, "the disk is full")
        batch, added = Batch(self._store, self._folder, self._note_answer), {}
        for path, again in waiting.items():
            try:
                pending = PendingRun.load(path)
                self._add(batch, pending, again=again)
                added[path] = pending
            except json.JSONDecodeError:  # cut short by a power failure: it is trained again
                path.unlink()
            except _FAULTS_OF_A_RESULT as error:
                self._set_aside(path, repr(error))
        batch.commit()
        for path, pending in added.items():
            for run_id, status in pending.replaces:
                self._store.retire(run_id, status)
            path.unlink()

    def _add(self, batch: Batch, pending: PendingRun, *, again: bool) -> None:
        experiment = self._experiments.get(pending.study) or open_experiment(
            self._store, pending.study
        )
        self._experiments[pending.study] = experiment
        if not (again and self._arrived(experiment, pending)):
            batch.add(pending.whole_run(experiment))

    def _arrived(self, experiment: str, pending: PendingRun) -> bool:
        """Whether its run in the store is whole. One that is half written is removed."""
        condition = f"tags.`{names.WRITTEN}` = '{pending.tags[names.WRITTEN]}'"
        runs = list(self._store.search([experiment], condition))
        for run in runs:
            if run.info.status != pending.status:
                self._store.retire(run.info.run_id, run.info.status)
        return any(run.info.status == pending.status for run in runs)
