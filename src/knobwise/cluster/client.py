"""A run's connection to its driver process."""

import contextlib
import multiprocessing
import os
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from typing import Any

import cloudpickle

from knobwise.cluster import pickling
from knobwise.cluster.environment import cluster_address, driver_environment, make_scratch_folder
from knobwise.cluster.messages import Done, Inspect, Put, Running, Submit, TaskKey
from knobwise.cluster.resources import Capacity, Share
from knobwise.errors import InputError, RunError
from knobwise.options import RunOptions
from knobwise.search_spaces.config import Config, Task


class DriverClient:
    """The client of a driver process, which starts an embedded Ray or joins `RAY_ADDRESS`.

    The driver ends all that it started as soon as its pipe closes, so nothing outlives this
    process, even after `kill -9`.
    """

    def __init__(self, requirements: Sequence[str] = ()) -> None:
        self.address, self._requirements = cluster_address(), requirements
        self._driver: subprocess.Popen | None = None
        self._sent_configs: set[str] = set()
        self._sent_parts: dict[int, Any] = {}
        """Holding them keeps their keys from being used again."""

    def start(self) -> None:
        """It returns at once, and Ray starts in the background."""
        self._scratch = make_scratch_folder()
        self._pipe, theirs = multiprocessing.Pipe()
        start = "from knobwise.cluster.driver import main; main()"
        arguments = [
            str(theirs.fileno()),
            str(self._scratch),
            self.address or "",
            *self._requirements,
        ]
        with theirs, (self._scratch / "driver.log").open("wb") as output:
            self._driver = subprocess.Popen(
                [sys.executable, "-P", "-c", start, *arguments],
                env=driver_environment(self._scratch, embedded=self.address is None),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                pass_fds=[theirs.fileno()],
                start_new_session=True,  # Ctrl-C is for this process alone to act on
            )

    def close(self) -> None:
        if self._driver is None:
            return
        self._pipe.close()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._driver.wait(timeout=15)
        if self._driver.returncode != 0:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self._driver.pid, signal.SIGKILL)
            self._driver.wait()
        shutil.rmtree(self._scratch, ignore_errors=True)

    def capacity(self, cpus_per_trial: float, *, gpus: bool) -> Capacity:
        """Wait for Ray and say what it has. With `gpus`, also whether torch can use a card.

        Ask only while no task is under way.
        """
        self._send(Inspect(cpus_per_trial, gpus))
        return self._receive()

    def submit(self, tasks: Sequence[Task], share: Share, options: RunOptions) -> None:
        """Queue tasks, each to be one Tune trial. They start in the order of submission."""
        configs = {task.config.id: task.config for task in tasks}
        new = {key: self._put(one) for key, one in configs.items() if key not in self._sent_configs}
        self._sent_configs.update(new)
        keys = [TaskKey(task.id, task.config.id, task.replicate, task.fold) for task in tasks]
        self._send(Submit(keys, new, share, options))

    def next_done(
        self, on_running: Callable[[dict[str, float]], None], deadline: float | None
    ) -> Done | None:
        """None once `time.monotonic()` has passed the deadline."""
        while deadline is None or (
            (seconds := deadline - time.monotonic()) > 0 and self._pipe.poll(seconds)
        ):
            if not isinstance(answer := self._receive(), Running):
                return answer
            on_running(answer.seconds)
        return None

    def _put(self, config: Config) -> tuple[bytes, list[int]]:
        """Send each of its parts once, however many configs share it."""
        if self.address:
            config.model.pack()
        parts = pickling.shared_parts(config)
        for key, part in parts.items():
            if key not in self._sent_parts:
                self._sent_parts[key] = part
                # A model goes as bytes, so that a user's code is loaded by the workers alone.
                self._send(Put(key, cloudpickle.dumps(part) if part is config.model else part))
        return pickling.dumps(config), list(parts)

    def _send(self, message: Put | Inspect | Submit) -> None:
        with contextlib.suppress(ConnectionError):  # the next answer says why the driver is gone
            self._pipe.send(message)

    def _receive(self) -> Any:
        try:
            answer = self._pipe.recv()
        except (EOFError, ConnectionError):
            raise RunError(
                "Ray's driver stopped unexpectedly. Finished trials are kept: run again to "
                f"resume. {self._log_tail()}"
            ) from None
        if isinstance(answer, InputError | RunError):
            raise answer
        return answer

    def _log_tail(self) -> str:
        with contextlib.suppress(OSError):
            if lines := (self._scratch / "driver.log").read_text(errors="replace").splitlines():
                return "Its log ends with:\n" + "\n".join(lines[-10:])
        return ""
