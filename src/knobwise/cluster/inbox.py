"""The driver's queue of trials, filled from the run's requests."""

import queue
from collections import deque
from collections.abc import Callable
from typing import Any, NamedTuple

import ray

from knobwise.cluster.connection import inspect
from knobwise.cluster.messages import Begin, Inspect, Put, Submit, Survey, TaskKey
from knobwise.cluster.resources import Share
from knobwise.cluster.survey import check_nodes, survey
from knobwise.options import RunOptions


class Entry(NamedTuple):
    task: TaskKey
    config: ray.ObjectRef
    """Of its pickle, and a reference to each part that the pickle lacks."""
    share: Share
    options: RunOptions
    run: Begin
    deaths: int = 0
    """How many workers have died with it."""


class Inbox:
    def __init__(
        self, requests: queue.Queue, answer: Callable[[Any], None], *, is_joined: bool
    ) -> None:
        self._requests, self._answer = requests, answer
        self._run, self._is_joined = Begin("", {}), is_joined
        self._parts: dict[int, ray.ObjectRef] = {}
        self._configs: dict[str, ray.ObjectRef] = {}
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

    def _handle(self, request: Begin | Put | Inspect | Survey | Submit) -> None:
        match request:
            case Begin():
                self._run, self._parts, self._configs = request, {}, {}
            case Put(key, value):
                self._parts[key] = ray.put(value)
            case Inspect(cpus_per_trial, gpus):
                if self._is_joined:
                    check_nodes()
                self._answer(inspect(cpus_per_trial, gpus=gpus))
            case Survey():
                self._answer(survey(request))
            case Submit(tasks, configs, share, options):
                for config, (pickled, keys) in configs.items():
                    parts = {key: self._parts[key] for key in keys}
                    self._configs[config] = ray.put((pickled, parts))
                for task in tasks:
                    reference = self._configs[task.config]
                    self._entries.append(Entry(task, reference, share, options, self._run))
