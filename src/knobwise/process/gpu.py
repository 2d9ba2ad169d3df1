"""Whether torch can use a GPU in this process."""

import warnings

from knobwise.errors import InputError


def gpu_problem() -> str | None:
    """torch's own reason why it cannot, found by running one small kernel.

    `is_available` gives no reason, and is true of a card that the build has no kernels for.
    """
    import torch

    with warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("always")
        try:
            torch.ones(8, device="cuda").sum().item()
        except (AssertionError, RuntimeError) as error:
            said = [str(error), *(str(one.message) for one in warned)]
            return " ".join(" ".join(said).split())[:400].rstrip(".")
    return None


def gpu_fix(problem: str) -> str:
    if "not compiled with CUDA" in problem:
        return "Install a CUDA build of torch."
    if "busy" in problem:
        return "If the card takes only one process at a time, use --gpus-per-trial 1."
    return (
        "Check that `nvidia-smi` works there, that a container is given the GPUs, and that the "
        "driver and the card are new enough for this torch."
    )


def unusable_gpu(problem: str) -> InputError:
    return InputError(
        f"A GPU is needed, but torch cannot use it ({problem}). {gpu_fix(problem)} Or train on "
        "the CPU, with --device cpu."
    )
