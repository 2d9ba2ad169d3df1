"""One trial in this process, where a debugger can reach it."""

import math
from typing import Any

from threadpoolctl import threadpool_limits

from knobwise.cluster import Limits
from knobwise.errors import InputError
from knobwise.trainable.execute import ContractError, execute, make_trial
from knobwise.workflows.work import Work


def debug_trial(work: Work, limits: Limits) -> dict[str, Any]:
    """Fit the baseline on its first fold and store nothing. The model's exceptions pass through."""
    task = work.tasks[0]
    planned, setup = work.configs[task.config], work.setups([task.config])[task.config]
    device = _device(limits) if setup.model.gpu else "cpu"
    try:
        with threadpool_limits(math.ceil(limits.cpus_per_trial)):
            trial = make_trial(setup, task.fold, task.seed, device)
            outcome = execute(setup.model, setup.settings, trial)
    except ContractError as error:
        raise InputError(f"{setup.model.name}: {error}") from None
    return {
        "study": work.suite.name,
        "data": planned.config.data,
        "settings": planned.config.settings,
        "accuracy": planned.accuracy(task.fold, outcome.predicted),
        "seconds": outcome.seconds,
        "engine": outcome.environment["engine"],
        "device": device,
    }


def _device(limits: Limits) -> str:
    if limits.forbids_gpu:
        return "cpu"
    import torch

    if torch.cuda.is_available():
        return "cuda"
    if limits.insists_on_gpu:
        raise InputError("A GPU was asked for, but torch sees none. Drop the flag to use the CPU.")
    return "cpu"
