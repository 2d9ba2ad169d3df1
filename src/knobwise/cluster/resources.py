"""What a cluster has, and what each trial reserves."""

import math
import os
from dataclasses import dataclass, replace
from pathlib import Path

from knobwise.errors import InputError
from knobwise.options import RunOptions
from knobwise.process.gpu import unusable_gpu

MOST_TRIALS_ON_A_CARD = 2
"""Processes take turns on a card, so a second only fills the gaps that the first leaves."""


@dataclass(frozen=True)
class Capacity:
    """What a cluster has."""

    cpus: float
    gpus: float = 0
    autoscaled: bool = False
    has_large_node: bool = True
    """Whether one node has the cores of a trial, or an autoscaler would add such a node."""
    can_add_gpus: bool = False
    """The autoscaler is asked only for a model that can use a GPU, when there is none."""
    card_bytes: int | None = None
    """The memory of one GPU: 0 if torch cannot use it, None if none was looked at."""
    gpu_problem: str | None = None
    """Why torch cannot use it."""

    @property
    def offers_gpus(self) -> bool:
        return bool(self.gpus) or self.can_add_gpus


@dataclass(frozen=True)
class Share:
    """What one trial reserves."""

    cpus: float
    gpus: float = 0

    @property
    def bundle(self) -> dict[str, float]:
        """In Ray's terms."""
        return {"CPU": self.cpus, "GPU": self.gpus}

    def slots(self, capacity: Capacity, jobs: int | None = None) -> int:
        """How many such trials run at once."""
        count = math.floor(capacity.cpus / self.cpus + 1e-9)
        if self.gpus:
            count = min(count, int(capacity.gpus) * math.floor(1 / self.gpus + 1e-9))
        return max(1, min(count, jobs or count))

    def larger(self) -> "Share | None":
        """The share for a trial that ran out of GPU memory; None after a whole card."""
        return replace(self, gpus=min(1, 2 * self.gpus)) if 0 < self.gpus < 1 else None


def cpu_share(options: RunOptions, capacity: Capacity) -> Share:
    cpus = options.cpus_per_trial
    if not capacity.has_large_node or (cpus > capacity.cpus and not capacity.autoscaled):
        raise InputError(
            f"Ray has {capacity.cpus:g} cores, but no node for a trial with --cpus-per-trial "
            f"{cpus:g}, and cannot add one. Lower that, or give the cluster larger workers."
        )
    return Share(options.cpus_per_trial)


def gpu_share(options: RunOptions, capacity: Capacity, needed_bytes: int | None) -> Share:
    """The share for a model that can use a GPU and needs so much of its memory, if known."""
    share = cpu_share(options, capacity)
    if options.forbids_gpu:
        return share
    if not capacity.offers_gpus:
        if options.insists_on_gpu:
            raise InputError(
                "A GPU was asked for, but Ray sees none and cannot add one. Drop --device cuda and "
                "--gpus-per-trial to use the CPU. With an NVIDIA card, check nvidia-smi and "
                "CUDA_VISIBLE_DEVICES."
            )
        return share
    if capacity.gpu_problem and options.device == "cuda":
        raise unusable_gpu(capacity.gpu_problem)
    if capacity.card_bytes == 0:
        return replace(share, gpus=options.gpus_per_trial or 0)
    if options.gpus_per_trial:
        return replace(share, gpus=options.gpus_per_trial)
    if needed_bytes is None:
        return replace(share, gpus=1)
    # Before an autoscaler has started a GPU node, count on a small card.
    fit = (capacity.card_bytes or 15 * 2**30) // needed_bytes
    trials = max(1, min(fit, MOST_TRIALS_ON_A_CARD))
    return replace(share, gpus=math.floor(1000 / trials) / 1000)


def local_capacity() -> Capacity:
    """The cores that this process may use: its affinity mask, within a container's quota."""
    affinity = getattr(os, "sched_getaffinity", None)
    cores = len(affinity(0)) if affinity else os.cpu_count() or 1
    try:
        quota, period = Path("/sys/fs/cgroup/cpu.max").read_text().split()
        cores = min(cores, max(1, int(quota) // int(period)))
    except (OSError, ValueError):
        pass  # no cgroup, or a quota of "max"
    return Capacity(cores)
