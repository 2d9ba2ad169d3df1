"""Start the embedded Ray before a run needs it, and keep it for the next run."""

import atexit
import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from knobwise.cluster.driver_process import DriverProcess
from knobwise.cluster.environment import cluster_address
from knobwise.options import RunOptions

IDLE_SECONDS = 300
_MOST_BYTES = 2**29
"""Tune holds on to the data of finished trials, so a driver that was sent more is not kept."""


@dataclass
class _Spare:
    driver: DriverProcess
    environment: dict[str, str] | None = None
    """As its last run left it. None until it has had one."""
    timer: threading.Timer | None = None


@dataclass
class _Call:
    keep: bool
    spare: _Spare | None


_call: ContextVar[_Call | None] = ContextVar("call", default=None)
_idle: dict[int, _Spare] = {}
"""By the id of the process that may use it, which a fork is not."""
_lock = threading.Lock()


@contextmanager
def warm_driver(options: RunOptions, *, keep: bool) -> Iterator[None]:
    """Around all that leads up to a run, and the run. With `keep`, its Ray outlasts the block."""
    if options.in_process or cluster_address():
        yield
        return
    call = _Call(keep, _take_idle() or _Spare(DriverProcess(None)))
    token = _call.set(call)
    try:
        yield
    finally:
        _call.reset(token)
        if call.spare and call.spare.environment:
            _set_idle(call.spare)
        elif call.spare:
            call.spare.driver.close()


def take_driver(address: str | None, requirements: Sequence[str]) -> DriverProcess:
    """A warm one will do only if the variables and the working folder are as it left them."""
    if (call := _call.get()) and (spare := call.spare):
        call.spare, driver = None, spare.driver
        is_current = spare.environment in (None, driver.environment())
        has_same_gpus = "CUDA_VISIBLE_DEVICES" not in driver.new_variables()
        if is_current and has_same_gpus and driver.is_alive and address is None:
            return driver
        driver.close()
    return DriverProcess(address, requirements)


def release_driver(driver: DriverProcess, *, is_reusable: bool) -> None:
    """A cluster that was joined is never kept, as others may want its cores."""
    call = _call.get()
    is_wanted = driver.address is None and driver.sent_bytes <= _MOST_BYTES
    if call and call.keep and is_reusable and is_wanted:
        call.spare = _Spare(driver, driver.environment())
    else:
        driver.close()


@atexit.register
def end_idle_driver() -> None:
    if spare := _take_idle():
        spare.driver.close()


def _take_idle() -> _Spare | None:
    with _lock:
        spare = _idle.pop(os.getpid(), None)
    if spare and spare.timer:
        spare.timer.cancel()
    return spare


def _set_idle(spare: _Spare) -> None:
    spare.timer = threading.Timer(IDLE_SECONDS, end_idle_driver)
    spare.timer.daemon = True
    with _lock:
        is_first = _idle.setdefault(os.getpid(), spare) is spare
    if is_first:
        spare.timer.start()
    else:  # another thread's run ended earlier
        spare.driver.close()
