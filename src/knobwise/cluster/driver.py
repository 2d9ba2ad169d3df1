"""The process that starts or joins Ray and drives Tune for one `DriverClient` at a time."""

import contextlib
import os
import queue
import shutil
import sys
import threading
import traceback
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NoReturn

import psutil

from knobwise.errors import InputError, RunError
from knobwise.garbage import collect_less_often
from knobwise.process.leftovers import end_leftovers, new_mark

_MARK = new_mark()


def main() -> None:
    collect_less_often()
    os.environ[_MARK] = "1"
    # Tune would spend seconds importing each tracker that is installed, for its usage statistics.
    sys.modules.update(dict.fromkeys(["mlflow", "wandb"]))  # type: ignore[arg-type]
    descriptor, folder, address, *requirements = sys.argv[1:]
    os.set_inheritable(int(descriptor), False)
    pipe, scratch = Connection(int(descriptor)), Path(folder)
    requests: queue.Queue[Any] = queue.Queue()
    listener = threading.Thread(target=_listen, args=(pipe, requests, scratch), daemon=True)
    listener.start()
    try:
        _serve(pipe, requests, scratch, address or None, requirements)
    except Exception as error:  # noqa: BLE001 - the run must hear of anything that stops Ray
        known = isinstance(error, InputError | RunError)
        problem = error if known else RunError(f"Ray failed.\n{traceback.format_exc()}")
        with contextlib.suppress(OSError):
            pipe.send(problem)
    listener.join()


def _serve(
    pipe: Connection,
    requests: queue.Queue,
    scratch: Path,
    address: str | None,
    requirements: list[str],
) -> NoReturn:
    # Imported here so that the listener already runs during the seconds that this takes.
    from knobwise.cluster.connection import connect
    from knobwise.cluster.inbox import Inbox
    from knobwise.cluster.tuner import run_tuner

    # Ray puts its working folder first on the workers' import path, where a user's statistics.py
    # would hide Python's.
    with contextlib.chdir(scratch):
        connect(address, scratch, requirements)
    inbox = Inbox(requests, pipe.send, is_joined=address is not None)
    while True:
        run_tuner(inbox, scratch, pipe.send)


def _listen(pipe: Connection, requests: queue.Queue, scratch: Path) -> NoReturn:
    """Queue requests until the run sends None, closes the pipe or dies, and then end everything."""
    try:
        while (request := pipe.recv()) is not None:
            requests.put(request)
    except (EOFError, OSError):
        pass
    except Exception:  # noqa: BLE001 - the run reads this from the log
        traceback.print_exc()
        _end_descendants()
        os._exit(1)
    _end_descendants()
    shutil.rmtree(scratch, ignore_errors=True)
    os._exit(0)


def _end_descendants() -> None:
    """Kill the embedded Ray, which holds nothing worth a graceful stop, and what trials left.

    Each process is frozen first, so that none starts a child after the list was made. A cluster
    that was only joined has no process here, and frees a driver's actors when the driver ends.
    """
    frozen: set[psutil.Process] = set()
    while fresh := set(psutil.Process().children(recursive=True)) - frozen:
        for process in fresh:
            with contextlib.suppress(psutil.Error):
                process.suspend()
        frozen |= fresh
    end_leftovers(_MARK, leaders=[process.pid for process in frozen])
    for process in frozen:
        with contextlib.suppress(psutil.Error):
            process.kill()
