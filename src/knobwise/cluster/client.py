"""A run's connection to its driver process."""

import time
import uuid
from collections.abc import Callable, Sequence
from typing import Any

import cloudpickle

from knobwise.cluster import pickling
from knobwise.cluster.driver_process import DriverProcess
from knobwise.cluster.environment import cluster_address
from knobwise.cluster.messages import (
    Begin,
    Done,
    Inspect,
    Node,
    Put,
    Running,
    Submit,
    Survey,
    TaskKey,
)
from knobwise.cluster.resources import Capacity, Share
from knobwise.cluster.warm import release_driver, take_driver
from knobwise.errors import RunError
from knobwise.options import RunOptions
from knobwise.search_spaces.config import Config, Task


class DriverClient:
    """The client of a driver process, which starts an embedded Ray or joins `RAY_ADDRESS`."""

    _driver: DriverProcess

    def __init__(self, requirements: Sequence[str] = ()) -> None:
        self.address, self._requirements = cluster_address(), requirements
        self._has_driver = False
        self._sent_configs: set[str] = set()
        self._sent_parts: dict[int, Any] = {}
        """Holding them keeps their keys from being used again."""

    def start(self) -> None:
        """It returns at once, and Ray starts in the background."""
        self._driver, self._has_driver = take_driver(self.address, self._requirements), True
        self._driver.send(Begin(uuid.uuid4().hex, self._driver.new_variables()))

    def close(self, *, is_reusable: bool = False) -> None:
        """`is_reusable` says that the driver has nothing under way, and may serve a later run."""
        if self._has_driver:
            self._has_driver = False
            release_driver(self._driver, is_reusable=is_reusable)

    def capacity(self, cpus_per_trial: float, *, gpus: bool) -> Capacity:
        """Wait for Ray and say what it has. With `gpus`, also whether torch can use a card.

        Ask only while no task is under way.
        """
        return self._ask(Inspect(cpus_per_trial, gpus))

    def survey(self, request: Survey) -> list[Node]:
        return self._ask(request)

    def submit(self, tasks: Sequence[Task], share: Share, options: RunOptions) -> None:
        """Queue tasks, each to be one Tune trial. They start in the order of submission."""
        configs = {task.config.id: task.config for task in tasks}
        new = {key: self._put(one) for key, one in configs.items() if key not in self._sent_configs}
        self._sent_configs.update(new)
        keys = [TaskKey(task.id, task.config.id, task.replicate, task.fold) for task in tasks]
        self._driver.send(Submit(keys, new, share, options))

    def next_done(
        self, on_running: Callable[[dict[str, float]], None], deadline: float | None
    ) -> Done | None:
        """None once `time.monotonic()` has passed the deadline."""
        while deadline is None or (
            (seconds := deadline - time.monotonic()) > 0 and self._driver.has_answer(seconds)
        ):
            if not isinstance(answer := self._driver.receive(), Running):
                return answer
            on_running(answer.seconds)
        return None

    def _ask(self, request: Inspect | Survey, *, may_retry: bool = True) -> Any:
        """An embedded Ray that fails to start gets a second try: a busy machine can time out."""
        self._driver.send(request)
        try:
            while isinstance(answer := self._driver.receive(), Running):
                pass  # an earlier run's last notice
        except RunError as error:
            if self.address:
                raise
            if not may_retry:
                raise RunError(
                    f"Ray did not start, in two tries. {str(error).rstrip('.')}. If the machine is "
                    "overloaded, try again when it is not, or use --in-process, which needs no Ray."
                ) from None
            self.close()
            self.start()
            return self._ask(request, may_retry=False)
        return answer

    def _put(self, config: Config) -> tuple[bytes, list[int]]:
        """Send each of its parts once, however many configs share it."""
        if self.address:
            config.model.pack()
        parts = pickling.shared_parts(config)
        for key, part in parts.items():
            if key not in self._sent_parts:
                self._sent_parts[key] = part
                # A model goes as bytes, so that a user's code is loaded by the workers alone.
                value = cloudpickle.dumps(part) if part is config.model else part
                self._driver.send(Put(key, value))
        return pickling.dumps(config), list(parts)
