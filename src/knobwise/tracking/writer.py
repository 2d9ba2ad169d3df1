"""Write trials to MLflow off the scheduling loop, and lose none.

A result first goes to this writer's folder of the outbox, and leaves it once its run is whole.
A writer holds a lock on its folder, so the next run can tell which folders were left behind by
a kill or an outage, and delivers what they hold.
"""

import json
import logging
import queue
import shutil
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Self

from filelock import FileLock, Timeout

from knobwise.errors import RunError
from knobwise.tracking import names
from knobwise.tracking.connection import describe, store_errors
from knobwise.tracking.experiment import open_experiment
from knobwise.tracking.parcel import Parcel
from knobwise.tracking.store import Store

log = logging.getLogger(__name__)

_RETRY_SECONDS = 2
_PATIENCE_SECONDS = 30
"""How long the end of a run waits for a store that is down."""
_GRACE_SECONDS = 5
"""How long an interrupted run goes on writing."""


class Writer:
    """Making one delivers what earlier runs left behind. Leaving its block waits for the rest."""

    def __init__(self, store: Store) -> None:
        self._store, self._client = store, store.client
        self._experiments: dict[str, str] = {}
        self._waiting: queue.SimpleQueue[Path | None] = queue.SimpleQueue()
        self._stop_at = self._give_up_at = float("inf")
        self._problem = ""
        location = store.location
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
                    self._deliver(path, again=True)
            except BaseException:
                self._lock.release()  # a notebook's next run must be able to take them over
                raise
        self._thread = threading.Thread(target=self._work, name="knobwise-writer", daemon=True)
        self._thread.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failed: type[BaseException] | None, *_: object) -> None:
        self._waiting.put(None)
        if failed:
            self._stop_at = time.monotonic() + _GRACE_SECONDS
        self._give_up_at = time.monotonic() + _PATIENCE_SECONDS
        try:
            self._thread.join(2 * _GRACE_SECONDS if failed else None)
        finally:
            self._stop_at = 0
            self._lock.release()
        if not (left := len(list(self._folder.glob("*.json")))):
            shutil.rmtree(self._folder, ignore_errors=True)
        elif not failed:
            raise RunError(
                f"{left} results could not be written to {self._store.location} "
                f"({self._problem}). They are kept in {self._folder}, and the next run "
                "delivers them."
            )

    def send(self, parcel: Parcel) -> None:
        path = self._folder / f"{parcel.tags[names.WRITTEN]}.json"
        try:
            parcel.save(path)
        except OSError as error:
            raise RunError(
                f"Cannot save a result in {self._folder}: {error.strerror}. Finished trials are "
                "kept. Make room on that disk and run again to resume."
            ) from None
        self._waiting.put(path)

    def _adopt_leftovers(self) -> None:
        for folder in self._folder.parent.glob("*/"):
            if folder != self._folder:
                with suppress(Timeout, FileNotFoundError), FileLock(folder / "lock", timeout=0):
                    for path in list(folder.glob("*.json")):
                        path.replace(self._folder / path.name)
                    shutil.rmtree(folder)

    def _work(self) -> None:
        failed: queue.SimpleQueue[Path] = queue.SimpleQueue()
        while time.monotonic() < self._stop_at and (path := self._waiting.get()):
            if not self._try(path, again=False):
                failed.put(path)
            elif not failed.empty() and not self._try(earlier := failed.get(), again=True):
                failed.put(earlier)
        while not failed.empty() and time.monotonic() < min(self._stop_at, self._give_up_at):
            if self._try(path := failed.get(), again=True):
                self._give_up_at = time.monotonic() + _PATIENCE_SECONDS
            else:
                failed.put(path)
                time.sleep(_RETRY_SECONDS)

    def _try(self, path: Path, *, again: bool) -> bool:
        try:
            self._deliver(path, again=again)
        except store_errors() as error:
            first, self._problem = not self._problem, describe(error, self._store.location)
            if first:
                log.warning("Cannot write to MLflow (%s). Results wait on disk.", self._problem)
            self._experiments.clear()
            return False
        return True

    def _deliver(self, path: Path, *, again: bool) -> None:
        """`again` says that an earlier try may have got part or all of the way."""
        try:
            parcel = Parcel.load(path)
        except json.JSONDecodeError:  # cut short by a power failure: the trial is trained again
            path.unlink()
            return
        if parcel.study not in self._experiments:
            self._experiments[parcel.study] = open_experiment(self._store, parcel.study)
        experiment = self._experiments[parcel.study]
        if not (again and self._arrived(experiment, parcel)):
            self._write_run(experiment, parcel)
        for run_id, status in parcel.replaces:
            self._retire_if_present(run_id, status)
        path.unlink()

    def _arrived(self, experiment: str, parcel: Parcel) -> bool:
        """Whether the parcel's run is whole. One that is half written is removed."""
        condition = f"tags.`{names.WRITTEN}` = '{parcel.tags[names.WRITTEN]}'"
        runs = list(self._store.search([experiment], condition))
        for run in runs:
            if run.info.status != parcel.status:
                self._store.retire(run.info.run_id, run.info.status)
        return any(run.info.status == parcel.status for run in runs)

    def _write_run(self, experiment: str, parcel: Parcel) -> None:
        run = self._client.create_run(experiment, parcel.start_time, parcel.tags, parcel.name)
        run_id = run.info.run_id
        parcel.run_data().log(self._client, run_id)
        with tempfile.TemporaryDirectory(dir=self._folder) as folder:
            parcel.unpack_files(Path(folder))
            self._client.log_artifacts(run_id, folder)
        self._client.set_terminated(run_id, parcel.status, parcel.end_time)

    def _retire_if_present(self, run_id: str, status: str) -> None:
        from mlflow.exceptions import MlflowException

        try:
            self._store.retire(run_id, status)
        except MlflowException as error:
            if error.error_code not in ("RESOURCE_DOES_NOT_EXIST", "INVALID_PARAMETER_VALUE"):
                raise
