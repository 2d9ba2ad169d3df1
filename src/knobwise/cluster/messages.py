"""What passes between a run, its Tune driver and the workers."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from knobwise.cluster.resources import Share
from knobwise.options import RunOptions
from knobwise.records import Failure, Outcome


@dataclass(frozen=True)
class Begin:
    """A run's first request."""

    id: str
    variables: dict[str, str]
    """For its trials' environment."""


@dataclass(frozen=True)
class Put:
    """Put a part of a config in Ray's object store."""

    key: int
    value: Any


@dataclass(frozen=True)
class Inspect:
    """Ask for the cluster's `Capacity`."""

    cpus_per_trial: float
    gpus: bool
    """Whether to look at a card too, which costs a worker's start and an import of torch."""


class TaskKey(NamedTuple):
    """A `Task` with its config's id in the place of the config."""

    trial: str
    config: str
    replicate: int
    fold: int


@dataclass(frozen=True)
class Submit:
    """Queue these tasks behind any others. The answer is a `Done` for each."""

    tasks: list[TaskKey]
    configs: dict[str, tuple[bytes, list[int]]]
    """Each one's pickle, and the keys of the `Put`s that it refers to."""
    share: Share
    options: RunOptions


@dataclass(frozen=True)
class Done:
    trial: str
    result: Outcome | Failure
    out_of_gpu_memory: bool = False
    output: str = ""
    slots: int = 0
    """How many such trials the cluster could run at once by then."""


@dataclass(frozen=True)
class Running:
    """The trials that are running. The driver says so unasked, at most once a second."""

    seconds: dict[str, float]
    """How long each has run."""
