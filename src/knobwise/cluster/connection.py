"""Start or join Ray, and find out what it has."""

import logging
from pathlib import Path

import ray
from ray._private.state import state
from ray.exceptions import GetTimeoutError

from knobwise.cluster.joining import join
from knobwise.cluster.resources import Capacity, local_capacity

_PROBE_SECONDS = 60


def connect(address: str | None, scratch: Path) -> None:
    if address is None:
        ray.init(
            address="local",
            num_cpus=int(local_capacity().cpus),
            include_dashboard=False,
            log_to_driver=False,
            logging_level=logging.WARNING,
            _temp_dir=str(scratch),
        )
    else:
        join(address)


def inspect(*, gpus: bool = False) -> Capacity:
    now = ray.cluster_resources()
    most = state.get_max_resources_from_cluster_config() or {}  # Ray has no public way to ask
    return Capacity(
        cpus=now.get("CPU", 0),
        gpus=now.get("GPU", 0),
        most_cpus=most.get("CPU", 0),
        most_gpus=most.get("GPU", 0),
        card_bytes=_look_at_a_card() if gpus and now.get("GPU") else None,
    )


def _look_at_a_card() -> int | None:
    """Ask on a node with a GPU, as the driver's own node may have none, and another torch."""
    answer = ray.remote(_card_bytes).options(num_cpus=0, num_gpus=0.001).remote()
    try:
        return ray.get(answer, timeout=_PROBE_SECONDS)
    except GetTimeoutError:  # others have reserved every card
        ray.cancel(answer)
        return None


def _card_bytes() -> int:
    import torch

    return torch.cuda.get_device_properties(0).total_memory if torch.cuda.is_available() else 0
