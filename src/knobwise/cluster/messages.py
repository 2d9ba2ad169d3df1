"""What passes between a run, its Tune driver and the workers."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from knobwise.cluster.resources import Share
from knobwise.records import Failure, Outcome


class Task(NamedTuple):
    """One trial to run."""

    trial: str
    config: str
    replicate: int
    fold: int
    seed: int


@dataclass(frozen=True)
class PackedSetup:
    """A config's `Setup`, with the keys of earlier `Put`s in place of its large parts.

    The driver swaps the keys for references into the object store.
    """

    model: Any
    settings: dict[str, Any]
    dataset: Any
    folds: Any
    vectors: list[Any]


@dataclass(frozen=True)
class Put:
    """Put a value in the object store."""

    key: int
    value: Any


@dataclass(frozen=True)
class Inspect:
    """Ask for the cluster's `Capacity`."""

    gpus: bool
    """Whether to look at a card too, which costs a worker's start and an import of torch."""


@dataclass(frozen=True)
class Terms:
    """How trials run. Workers are reused for as long as these stay the same."""

    share: Share
    jobs: int | None = None
    timeout: float | None = None


@dataclass(frozen=True)
class Submit:
    """Queue these tasks behind any others. The answer is a `Done` for each."""

    tasks: list[Task]
    setups: dict[str, PackedSetup]
    terms: Terms


@dataclass(frozen=True)
class Done:
    task: Task
    result: Outcome | Failure
    out_of_gpu_memory: bool = False
    slots: int = 0
    """How many such trials the cluster could run at once by then."""


@dataclass(frozen=True)
class Busy:
    """The driver says unasked how many trials are running, at most once a second."""

    running: int
