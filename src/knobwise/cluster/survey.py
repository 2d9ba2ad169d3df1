"""Ask a cluster's nodes what they have installed, and run checks on one node of each kind."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any

import ray
from ray.exceptions import RayError, RuntimeEnvSetupError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from knobwise import __version__
from knobwise.cluster.connection import gpus_in
from knobwise.cluster.joining import one_line
from knobwise.cluster.messages import Node, Survey
from knobwise.errors import InputError


@cache
def check_nodes() -> None:
    """Run a task on each node that can train. That also installs the requirements there."""
    alive = [node for node in ray.nodes() if node["Alive"]]
    nodes = [node for node in alive if node["Resources"].get("CPU")] or alive
    answers = [_start(node, _versions_function()) for node in nodes]
    for node, answer in zip(nodes, answers, strict=True):
        name = node["NodeManagerHostname"]
        try:
            version = ray.get(answer)["knobwise"]
        except RuntimeEnvSetupError as error:
            said = [line for line in str(error).splitlines() if "ERROR:" in line]
            raise InputError(
                f"The node {name} cannot install the study's `requirements`. "
                f"{one_line(said[-1] if said else str(error)[-300:])}"
            ) from None
        except RayError:
            continue  # the node has just gone
        if version != __version__:
            theirs = f"knobwise {version}" if version else "no knobwise"
            raise InputError(
                f"The cluster's node {name} has {theirs}, and this machine has {__version__}. "
                "Install the same version on all of them."
            )


def survey(request: Survey) -> list[Node]:
    deadline = time.monotonic() + request.seconds
    alive = [node for node in ray.nodes() if node["Alive"]]
    asked = [_start(node, _versions_function()) for node in alive]
    kinds: dict[str, tuple[dict[str, Any], Node]] = {}
    for node, answer in zip(alive, asked, strict=True):
        has, versions = node["Resources"], _result(answer, deadline)
        found = Node([], has.get("CPU", 0), gpus_in(has), has["object_store_memory"], versions)
        card = [name for name in has if name.startswith("accelerator_type:")]
        _, kind = kinds.setdefault(repr([found.cpus, found.gpus, card, versions]), (node, found))
        kind.names.append(node["NodeManagerHostname"])

    def call(function: str, node: Node) -> Any:
        from pkgutil import resolve_name

        return resolve_name(function)(node)

    started: list[tuple[Node, dict[str, ray.ObjectRef]]] = []
    for node, kind in kinds.values():
        checks = {}
        if isinstance(kind.versions, dict) and kind.versions["knobwise"] == __version__:
            checks["machine"] = _start(node, call, request.of_machine, kind)
            if kind.gpus:
                checks["gpu"] = _start(node, call, request.of_gpus, kind, gpus=kind.gpus)
        started.append((kind, checks))
    return [
        replace(kind, results={name: _result(one, deadline) for name, one in checks.items()})
        for kind, checks in started
    ]


def _versions_function() -> Callable[[], dict[str, str | None]]:
    def versions() -> dict[str, str | None]:  # nested, so that a node needs no knobwise for it
        from importlib.metadata import distributions

        found: dict[str, str | None] = {}
        for name in ("numpy", "pandas", "scikit-learn", "torch"):
            found[name] = next((one.version for one in distributions(name=name)), None)
        try:
            import knobwise
        except ImportError:
            return {"knobwise": None, **found}
        return {"knobwise": knobwise.__version__, **found}

    return versions


def _start(
    node: dict[str, Any], function: Callable[..., Any], *arguments: Any, gpus: float = 0
) -> ray.ObjectRef:
    there = NodeAffinitySchedulingStrategy(node["NodeID"], soft=False)
    task = ray.remote(num_cpus=0, num_gpus=gpus, max_retries=0)(function)
    return task.options(scheduling_strategy=there).remote(*arguments)


def _result(answer: ray.ObjectRef, deadline: float) -> Any:
    """None if the time is up, and the last line of an error."""
    if not ray.wait([answer], timeout=max(deadline - time.monotonic(), 0))[0]:
        return None
    try:
        return ray.get(answer)
    except RayError as error:
        return str(error).strip().splitlines()[-1]
