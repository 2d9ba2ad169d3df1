"""What a cluster has, what the user allows, and from those what each trial reserves."""

import logging
import math
import os
from dataclasses import dataclass, replace
from pathlib import Path

from knobwise.errors import InputError

log = logging.getLogger(__name__)

DEVICES = ("auto", "cpu", "cuda")
MOST_TRIALS_ON_A_CARD = 8
UNUSABLE_GPU = (
    "Ray sees a GPU, but the installed torch cannot use it, so trials run on the CPU. "
    "Install a CUDA build of torch to use the GPU."
)


@dataclass(frozen=True)
class Limits:
    """What the user lets a run take."""

    jobs: int | None = None
    cpus_per_trial: float = 1
    gpus_per_trial: float | None = None
    device: str = "auto"
    trial_timeout: float | None = None

    def __post_init__(self) -> None:
        if self.jobs is not None and self.jobs < 1:
            raise InputError(f"--jobs must be 1 or more, not {self.jobs}.")
        cpus = self.cpus_per_trial
        if not (0.01 <= cpus < 1 or (cpus >= 1 and float(cpus).is_integer())):
            raise InputError(
                f"--cpus-per-trial must be a whole number or a fraction of one core, not {cpus:g}."
            )
        if self.gpus_per_trial is not None and not 0 <= self.gpus_per_trial <= 1:
            raise InputError(
                f"--gpus-per-trial is a fraction of one card, from 0 to 1, not "
                f"{self.gpus_per_trial:g}."
            )
        if self.trial_timeout is not None and not self.trial_timeout > 0:
            raise InputError(
                f"--trial-timeout must be above 0 seconds, not {self.trial_timeout:g}."
            )
        if self.device not in DEVICES:
            raise InputError(f"--device must be one of {', '.join(DEVICES)}, not {self.device!r}.")
        if self.forbids_gpu and self.insists_on_gpu:
            raise InputError(
                f"--device {self.device} contradicts --gpus-per-trial {self.gpus_per_trial:g}. "
                "Drop one of them."
            )

    @property
    def forbids_gpu(self) -> bool:
        return self.device == "cpu" or self.gpus_per_trial == 0

    @property
    def insists_on_gpu(self) -> bool:
        return self.device == "cuda" or bool(self.gpus_per_trial)


@dataclass(frozen=True)
class Capacity:
    """What a cluster has."""

    cpus: float
    gpus: float = 0
    autoscaled: bool = False
    can_add_gpus: bool = False
    """The autoscaler is asked only for a model that can use a GPU, when there is none."""
    card_bytes: int | None = None
    """The memory of one GPU: 0 if torch cannot use it, None if none was looked at."""

    @property
    def offers_gpus(self) -> bool:
        return bool(self.gpus) or self.can_add_gpus


@dataclass(frozen=True)
class Share:
    """What one trial reserves."""

    cpus: float
    gpus: float = 0

    def slots(self, capacity: Capacity, jobs: int | None = None) -> int:
        """How many such trials run at once."""
        count = math.floor(capacity.cpus / self.cpus + 1e-9)
        if self.gpus:
            count = min(count, int(capacity.gpus) * math.floor(1 / self.gpus + 1e-9))
        return max(1, min(count, jobs or count))

    def larger(self) -> "Share | None":
        """The share for a trial that ran out of GPU memory; None after a whole card."""
        return replace(self, gpus=min(1, 2 * self.gpus)) if 0 < self.gpus < 1 else None


def cpu_share(limits: Limits, capacity: Capacity) -> Share:
    if limits.cpus_per_trial > capacity.cpus and not capacity.autoscaled:
        raise InputError(
            f"Ray has {capacity.cpus:g} cores, and a trial needs {limits.cpus_per_trial:g}. "
            "Lower --cpus-per-trial, or add workers."
        )
    return Share(limits.cpus_per_trial)


def gpu_share(limits: Limits, capacity: Capacity, needed_bytes: int | None) -> Share:
    """The share for a model that can use a GPU and needs so much of its memory, if known."""
    share = cpu_share(limits, capacity)
    if limits.forbids_gpu:
        return share
    if not capacity.offers_gpus:
        if limits.insists_on_gpu:
            raise InputError(
                "A GPU was asked for, but Ray sees none and cannot add one. Drop --device cuda and "
                "--gpus-per-trial to use the CPU, or check nvidia-smi and CUDA_VISIBLE_DEVICES."
            )
        return share
    if capacity.card_bytes == 0:
        log.warning(UNUSABLE_GPU)
        return replace(share, gpus=limits.gpus_per_trial or 0)
    if limits.gpus_per_trial:
        return replace(share, gpus=limits.gpus_per_trial)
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
