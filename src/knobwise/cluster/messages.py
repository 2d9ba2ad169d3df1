"""What passes between a run, its Tune driver and the workers."""

from dataclasses import dataclass, field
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


@dataclass(frozen=True)
class Survey:
    """Ask for a `Node` of each kind, with the results of these `module:function`s on it."""

    of_machine: str
    of_gpus: str
    seconds: float


@dataclass(frozen=True)
class Node:
    """Nodes that declare the same resources and have the same versions.

    An answer that did not come in time is None, and one that failed is a line on why.
    """

    names: list[str]
    cpus: float
    gpus: float
    store_bytes: float
    versions: dict[str, str | None] | str | None
    results: dict[str, Any] = field(default_factory=dict)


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
    gpu_problem: str | None = None
    """Why torch could not use the GPU that the trial had reserved."""
    slots: int = 0
    """How many such trials the cluster could run at once by then."""


@dataclass(frozen=True)
class Running:
    """The trials that are running. The driver says so unasked, at most once a second."""

    seconds: dict[str, float]
    """How long each has run."""
