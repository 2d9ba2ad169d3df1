"""Start or join Ray, and find out what it has."""

import logging
import sys
from dataclasses import replace
from pathlib import Path

import ray
from ray.exceptions import GetTimeoutError

from knobwise.cluster.autoscaler import can_place, is_autoscaled
from knobwise.cluster.joining import join
from knobwise.cluster.resources import Capacity, Share, local_capacity
from knobwise.cluster.shortcuts import remember_trainables, start_no_helpers
from knobwise.errors import RunError
from knobwise.process.gpu import gpu_problem

_PROBE_SECONDS = 60


def connect(address: str | None, scratch: Path, requirements: list[str]) -> None:
    remember_trainables()
    if address is not None:
        join(address, requirements)
        return
    start_no_helpers()
    try:
        ray.init(
            address="local",
            num_cpus=int(local_capacity().cpus),
            include_dashboard=False,
            log_to_driver=False,
            logging_level=logging.WARNING,
            _temp_dir=str(scratch),
        )
    except Exception as error:  # noqa: BLE001 - Ray raises plain exceptions
        raise RunError(f"{type(error).__name__}: {str(error).strip()[:300]}") from None


def resources() -> Capacity:
    now = ray.cluster_resources()
    return Capacity(cpus=now.get("CPU", 0), gpus=gpus_in(now))


def gpus_in(resources: dict[str, float]) -> float:
    """Ray counts Apple's GPU too, which CUDA cannot use."""
    return 0 if sys.platform == "darwin" else resources.get("GPU", 0)


def inspect(cpus_per_trial: float, *, gpus: bool) -> Capacity:
    has_large_node = cpus_per_trial <= 1 or can_place(Share(cpus_per_trial))
    found = replace(resources(), autoscaled=is_autoscaled(), has_large_node=has_large_node)
    if gpus and found.gpus:
        size, problem = _look_at_a_card()
        return replace(found, card_bytes=size, gpu_problem=problem)
    return replace(found, can_add_gpus=gpus and found.autoscaled and can_place(Share(1, gpus=1)))


def _look_at_a_card() -> tuple[int | None, str | None]:
    """Ask on a node with a GPU, as the driver's own node may have none, and another torch."""
    # With one call, its worker ends, and does not idle with a context on the card.
    answer = ray.remote(num_cpus=0, num_gpus=0.001, max_calls=1)(_card).remote()
    try:
        return ray.get(answer, timeout=_PROBE_SECONDS)
    except GetTimeoutError:  # others have reserved every card
        ray.cancel(answer)
        return None, None


def _card() -> tuple[int, str | None]:
    """Its memory, or 0 and why torch cannot use it."""
    if problem := gpu_problem():
        return 0, problem
    import torch

    return torch.cuda.get_device_properties(0).total_memory, None
