"""The handle of a driver process. It is quick to import, so that one can be started early."""

import contextlib
import multiprocessing
import os
import pickle
import shutil
import signal
import subprocess
import sys
from collections.abc import Sequence
from typing import Any

from knobwise.cluster.environment import driver_environment, make_scratch_folder
from knobwise.errors import InputError, RunError

_EXIT_SECONDS = 15


class DriverProcess:
    """A process that starts an embedded Ray, or joins the one at `address`, in the background.

    It ends all that it started as soon as its pipe closes, so nothing outlives this process, even
    after `kill -9`.
    """

    def __init__(self, address: str | None, requirements: Sequence[str] = ()) -> None:
        self.address, self.sent_bytes = address, 0
        self._scratch = make_scratch_folder()
        self._pipe, theirs = multiprocessing.Pipe()
        start = "from knobwise.cluster.driver import main; main()"
        arguments = [str(theirs.fileno()), str(self._scratch), address or "", *requirements]
        self._first_environment = self.environment()
        with theirs, (self._scratch / "driver.log").open("wb") as output:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-c", start, *arguments],
                env=self._first_environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                pass_fds=[theirs.fileno()],
                start_new_session=True,  # Ctrl-C is for this process alone to act on
            )

    def environment(self) -> dict[str, str]:
        """What it would be started with now."""
        return driver_environment(self._scratch, embedded=self.address is None)

    def new_variables(self) -> dict[str, str]:
        """Those set since it started, as by a model's file on import. A cluster has its own."""
        new = self.environment().items() - self._first_environment.items()
        return {} if self.address else dict(new)

    @property
    def is_alive(self) -> bool:
        return not self._pipe.closed and self._process.poll() is None

    def send(self, message: Any) -> None:
        pickled = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
        self.sent_bytes += len(pickled)
        with contextlib.suppress(ConnectionError):  # the next answer says why the driver is gone
            self._pipe.send_bytes(pickled)

    def has_answer(self, seconds: float) -> bool:
        return self._pipe.poll(seconds)

    def receive(self) -> Any:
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

    def close(self) -> None:
        if self._pipe.closed:
            return
        self.send(None)  # a fork of this process may hold the pipe open
        self._pipe.close()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(timeout=_EXIT_SECONDS)
        if self._process.returncode != 0:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()
        shutil.rmtree(self._scratch, ignore_errors=True)

    def _log_tail(self) -> str:
        with contextlib.suppress(OSError):
            if lines := (self._scratch / "driver.log").read_text(errors="replace").splitlines():
                return "Its log ends with:\n" + "\n".join(lines[-10:])
        return ""
