"""A run's handle on Ray."""

import contextlib
import logging
import multiprocessing
import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Self

import cloudpickle

from knobwise.cluster.environment import cluster_address, driver_environment, make_scratch_folder
from knobwise.cluster.messages import Batch, Done, Inspect, PackedSetup, Put, Task
from knobwise.cluster.resources import Capacity, Share
from knobwise.errors import InputError, RunError
from knobwise.trainable.execute import Setup

log = logging.getLogger(__name__)


class Cluster:
    """An embedded Ray, or the one at `RAY_ADDRESS`, behind a driver process of its own.

    Making one returns at once, and Ray starts in the background. The driver ends all that it
    started as soon as its pipe closes, so nothing outlives this process, even after `kill -9`.
    """

    def __init__(self) -> None:
        self.address = cluster_address()
        self._scratch = make_scratch_folder()
        self._sent: dict[int, Any] = {}
        self._pipe, theirs = multiprocessing.Pipe()
        start = "from knobwise.cluster.driver import main; main()"
        arguments = [str(theirs.fileno()), str(self._scratch), self.address or ""]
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

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._pipe.close()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._driver.wait(timeout=15)
        if self._driver.returncode != 0:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self._driver.pid, signal.SIGKILL)
            self._driver.wait()
        shutil.rmtree(self._scratch, ignore_errors=True)

    def capacity(self, *, gpus: bool) -> Capacity:
        """Wait for Ray and say what it has. With `gpus`, also whether torch can use a card."""
        self._send(Inspect(gpus))
        return self._receive()

    def run(
        self, tasks: Sequence[Task], setups: Mapping[str, Setup], share: Share, jobs: int | None
    ) -> Iterator[Done]:
        """Run each task as a Tune trial, in order, and yield each once, as it ends.

        A caller that stops early must leave the `with` block, which ends the rest.
        """
        packed = {config: self._pack(setups[config]) for config in {task.config for task in tasks}}
        self._send(Batch(list(tasks), packed, share, jobs))
        larger, again = share.larger(), []
        while (done := self._receive()) is not None:
            if done.out_of_gpu_memory and larger:
                again.append(done.task)
            else:
                yield done
        if again and larger:
            log.info(
                "%d trials ran out of GPU memory. Trying them again with %g of a card each.",
                len(again),
                larger.gpus,
            )
            yield from self.run(again, setups, larger, jobs)

    def _pack(self, setup: Setup) -> PackedSetup:
        return PackedSetup(
            # As bytes, so that a user's code is loaded by the workers alone.
            model=self._put(setup.model, cloudpickle.dumps),
            settings=dict(setup.settings),
            dataset=self._put(setup.dataset),
            folds=self._put(setup.folds),
            vectors=[self._put(rows) for rows in setup.vectors],
        )

    def _put(self, value: Any, encode: Callable[[Any], Any] = lambda value: value) -> int:
        """Send a value once, however many configs share it."""
        key = id(value)
        if key not in self._sent:
            self._sent[key] = value  # keeps the id from being used again
            self._send(Put(key, encode(value)))
        return key

    def _send(self, message: Put | Inspect | Batch) -> None:
        with contextlib.suppress(ConnectionError):  # the next answer says why the driver is gone
            self._pipe.send(message)

    def _receive(self) -> Any:
        try:
            answer = self._pipe.recv()
        except (EOFError, ConnectionError):
            raise RunError(
                "Ray's driver stopped unexpectedly. Finished trials are kept: run again to "
                f"resume. {self._last_words()}"
            ) from None
        if isinstance(answer, InputError | RunError):
            raise answer
        return answer

    def _last_words(self) -> str:
        with contextlib.suppress(OSError):
            if lines := (self._scratch / "driver.log").read_text(errors="replace").splitlines():
                return "Its log ends with:\n" + "\n".join(lines[-10:])
        return ""
