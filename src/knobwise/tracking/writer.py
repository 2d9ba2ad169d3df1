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
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

from knobwise.errors import RunError
from knobwise.tracking import names
from knobwise.tracking.connection import describe, store_errors
from knobwise.tracking.experiment import open_experiment
from knobwise.tracking.pending import PendingRun
from knobwise.tracking.store import Store

log = logging.getLogger(__name__)

_RETRY_SECONDS = 2
_PATIENCE_SECONDS = 30
"""How long the end of a run waits for a store that is down."""
_GRACE_SECONDS = 5
"""How long an interrupted run goes on writing."""
_IDLE_SECONDS = 0.05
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
        self._store, self._client = store, store.client
        self._experiments: dict[str, str] = {}
        self._waiting: queue.Queue[tuple[Path, bool]] = queue.Queue()
        self._closing, self._stop_at, self._last_progress = False, float("inf"), 0.0
        self._problem = ""

    def start(self) -> None:
        """First deliver what earlier runs left in the outbox."""
        store, location = self._store, self._store.location
        location.make_home()
        with store.explaining_errors():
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
        self._closing = True
        if interrupted:
            self._stop_at = now + _GRACE_SECONDS
        elif (count := self._waiting.qsize()) >= _FEWEST_TO_MENTION:
            log.info("Writing the last %s results to MLflow.", f"{count:,}")
        try:
            for thread in self._threads:
                thread.join(now + 2 * _GRACE_SECONDS - time.monotonic() if interrupted else None)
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
                f"({self._problem}). They are kept in {self._folder}, and the next run "
                "delivers them."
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

    def wait(self, seconds: float) -> None:
        """Until every run that was sent is written, but no longer than this."""
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline and any(self._folder.glob("*.json")):
            time.sleep(_IDLE_SECONDS)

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
            self._deliver(path, again=True)
        except store_errors() as error:
            if getattr(error, "error_code", "") not in _REFUSALS:
                raise
            self._set_aside(path, describe(error, self._store.location))
        except _FAULTS_OF_A_RESULT as error:
            self._set_aside(path, repr(error))

    def _set_aside(self, path: Path, problem: str) -> None:
        with FileLock(self._store.location.home / "lock"):
            (aside := self._folder.with_name("refused")).mkdir(exist_ok=True)
            path = path.replace(aside / path.name)
        log.warning("MLflow refuses an earlier result (%s). It stays in %s.", problem, path)

    def _work(self) -> None:
        failures = 0
        while time.monotonic() < self._stop_at:
            nothing_more_comes = self._closing
            try:
                path, again = self._waiting.get(timeout=_IDLE_SECONDS)
            except queue.Empty:
                if nothing_more_comes:
                    return
                continue
            if self._try(path, again=again):
                failures, self._last_progress = 0, time.monotonic()
                continue
            self._waiting.put((path, True))
            if self._closing and time.monotonic() - self._last_progress > _PATIENCE_SECONDS:
                return
            failures += 1
            time.sleep(min(_RETRY_SECONDS, 0.1 * failures))

    def _try(self, path: Path, *, again: bool) -> bool:
        try:
            self._deliver(path, again=again)
        except store_errors() as error:
            first, self._problem = not self._problem, describe(error, self._store.location)
            if first:
                log.warning("Cannot write to MLflow (%s). Results wait on disk.", self._problem)
            self._experiments.clear()
            return False
        except _FAULTS_OF_A_RESULT as error:
            self._set_aside(path, repr(error))
        return True

    def _is_full(self) -> bool:
        return shutil.disk_usage(self._folder).free < _SPARE_BYTES

    def _no_room(self, reason: str | None) -> RunError:
        return RunError(
            f"Cannot save more results in {self._store.location.home}: {reason}. Finished trials "
            "are kept. Make room on that disk and run again to resume."
        )

    def _deliver(self, path: Path, *, again: bool) -> None:
        """`again` says that an earlier try may have got part or all of the way."""
        try:
            pending = PendingRun.load(path)
        except json.JSONDecodeError:  # cut short by a power failure: the trial is trained again
            path.unlink()
            return
        if self._store.location.embedded and self._is_full():
            raise OSError(errno.ENOSPC, "the disk is full")
        experiment = self._experiments.get(pending.study) or open_experiment(
            self._store, pending.study
        )
        self._experiments[pending.study] = experiment
        if not (again and self._arrived(experiment, pending)):
            self._write_run(experiment, pending)
        for run_id, status in pending.replaces:
            self._store.retire(run_id, status)
        path.unlink()

    def _arrived(self, experiment: str, pending: PendingRun) -> bool:
        """Whether its run in the store is whole. One that is half written is removed."""
        condition = f"tags.`{names.WRITTEN}` = '{pending.tags[names.WRITTEN]}'"
        runs = list(self._store.search([experiment], condition))
        for run in runs:
            if run.info.status != pending.status:
                self._store.retire(run.info.run_id, run.info.status)
        return any(run.info.status == pending.status for run in runs)

    def _write_run(self, experiment: str, pending: PendingRun) -> None:
        run = self._client.create_run(experiment, pending.start_time, pending.tags, pending.name)
        run_id = run.info.run_id
        pending.run_data().log(self._client, run_id)
        with tempfile.TemporaryDirectory(dir=self._folder) as folder:
            pending.unpack_files(Path(folder))
            self._client.log_artifacts(run_id, folder)
            if not run.info.artifact_uri.startswith("file:"):  # the report need not fetch them
                for name in pending.files:
                    cached = self._store.location.cached(run_id, name)
                    cached.parent.mkdir(parents=True, exist_ok=True)
                    shutil.move(Path(folder, name), cached)
        self._client.set_terminated(run_id, pending.status, pending.end_time)
