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
from dataclasses import replace
from typing import Any, Self

import cloudpickle

from knobwise.cluster.environment import cluster_address, driver_environment, make_scratch_folder
from knobwise.cluster.messages import Busy, Done, Inspect, PackedSetup, Put, Submit, Task, Terms
from knobwise.cluster.resources import Capacity, Share
from knobwise.errors import InputError, RunError
from knobwise.records import Outcome
from knobwise.trainable.execute import Setup

log = logging.getLogger(__name__)


def tell_progress(**facts: float | None) -> None:
    """For a job's status. Elsewhere nobody listens."""
    logging.getLogger("knobwise.progress").debug("%s", facts, extra={"progress": facts})


class Cluster:
    """An embedded Ray, or the one at `RAY_ADDRESS`, behind a driver process of its own.

    Making one returns at once, and Ray starts in the background. The driver ends all that it
    started as soon as its pipe closes, so nothing outlives this process, even after `kill -9`.
    Ray installs the pip `requirements` for the workers of a cluster that is joined.
    """

    def __init__(self, requirements: Sequence[str] = ()) -> None:
        self.address = cluster_address()
        self._scratch = make_scratch_folder()
        self._sent: dict[int, Any] = {}
        self._open: dict[str, tuple[Setup, Terms]] = {}
        self._raised_shares: set[Share] = set()
        self._ended = {"trained": 0, "failed": 0}
        self._pipe, theirs = multiprocessing.Pipe()
        start = "from knobwise.cluster.driver import main; main()"
        arguments = [str(theirs.fileno()), str(self._scratch), self.address or "", *requirements]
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
        """Wait for Ray and say what it has. With `gpus`, also whether torch can use a card.

        Ask only while no task is under way.
        """
        self._send(Inspect(gpus))
        return self._receive()

    def submit(self, tasks: Sequence[Task], setups: Mapping[str, Setup], terms: Terms) -> None:
        """Queue tasks, each to be one Tune trial. They start in the order of submission."""
        configs = dict.fromkeys(task.config for task in tasks)
        packed = {config: self._pack(setups[config]) for config in configs}
        self._send(Submit(list(tasks), packed, terms))
        self._open |= {task.trial: (setups[task.config], terms) for task in tasks}

    def results(self) -> Iterator[Done]:
        """Each submitted task once, as it ends. More may be submitted meanwhile.

        A trial that runs out of GPU memory is queued again with a larger share. A caller that
        stops early ends the rest by leaving the `with` block.
        """
        while self._open:
            done: Done = self._receive()
            setup, terms = self._open.pop(done.task.trial)
            if done.out_of_gpu_memory and (larger := terms.share.larger()):
                if larger not in self._raised_shares:
                    self._raised_shares.add(larger)
                    log.info("Trials that ran out of GPU memory get %g of a card.", larger.gpus)
                self.submit([done.task], {done.task.config: setup}, replace(terms, share=larger))
            else:
                self._ended["trained" if isinstance(done.result, Outcome) else "failed"] += 1
                tell_progress(**self._ended)
                yield done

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

    def _send(self, message: Put | Inspect | Submit) -> None:
        with contextlib.suppress(ConnectionError):  # the next answer says why the driver is gone
            self._pipe.send(message)

    def _receive(self) -> Any:
        try:
            while isinstance(answer := self._pipe.recv(), Busy):
                tell_progress(running=answer.running)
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
