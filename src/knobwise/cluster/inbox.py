"""The driver's queue of trials, filled from the run's requests."""

import queue
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import ray

from knobwise.cluster.connection import inspect
from knobwise.cluster.messages import Inspect, PackedSetup, Put, Submit, Task, Terms


class Entry(NamedTuple):
    task: Task
    setup: ray.ObjectRef
    terms: Terms
    deaths: int = 0
    """How many workers have died with it."""


class Inbox:
    def __init__(self, requests: queue.Queue, answer: Callable[[Any], None]) -> None:
        self._requests, self._answer = requests, answer
        self._objects: dict[int, ray.ObjectRef] = {}
        self._setups: dict[str, ray.ObjectRef] = {}
        self._entries: deque[Entry] = deque()

    def wait(self) -> Entry:
        """The next trial, once there is one. It stays in the queue."""
        while not self._entries:
            self._handle(self._requests.get())
        return self._entries[0]

    def peek(self) -> Entry | None:
        while not self._requests.empty():
            self._handle(self._requests.get())
        return self._entries[0] if self._entries else None

    def pop(self) -> Entry:
        return self._entries.popleft()

    def put_back(self, entry: Entry) -> None:
        self._entries.appendleft(entry)

    def _handle(self, request: Put | Inspect | Submit) -> None:
        match request:
            case Put(key, value):
                self._objects[key] = ray.put(value)
            case Inspect(gpus):
                self._answer(inspect(gpus=gpus))
            case Submit(tasks, setups, terms):
                for config in setups.keys() - self._setups.keys():
                    self._setups[config] = ray.put(self._with_references(setups[config]))
                self._entries.extend(Entry(t, self._setups[t.config], terms) for t in tasks)

    def _with_references(self, setup: PackedSetup) -> PackedSetup:
        return replace(
            setup,
            model=self._objects[setup.model],
            dataset=self._objects[setup.dataset],
            folds=self._objects[setup.folds],
            vectors=[self._objects[key] for key in setup.vectors],
        )
