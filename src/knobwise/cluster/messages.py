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
    """A config's `Setup`, with keys into the object store in place of its large parts."""

    model: int
    settings: dict[str, Any]
    dataset: int
    folds: int
    vectors: list[int]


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
class Batch:
    """Run these tasks in this order. The answer is a `Done` for each, then None."""

    tasks: list[Task]
    setups: dict[str, PackedSetup]
    share: Share
    jobs: int | None


@dataclass(frozen=True)
class Done:
    task: Task
    result: Outcome | Failure
    out_of_gpu_memory: bool = False
