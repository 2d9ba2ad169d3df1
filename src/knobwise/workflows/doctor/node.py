"""The checks that run on a node."""

import shutil
import tempfile
from pathlib import Path

from knobwise.cluster.messages import Node
from knobwise.cluster.resources import local_capacity
from knobwise.process.gpu import gpu_fix, gpu_problem
from knobwise.text.networks import reference_is_forced
from knobwise.wording import counted
from knobwise.workflows.doctor.check import Check

_LEAST_DISK_BYTES = 10**9
_SHARED_MEMORY = Path("/dev/shm")


def check_machine(node: Node) -> list[Check]:
    cores = local_capacity().cpus
    checks = [
        Check.of(
            "cores",
            f"Ray declares {node.cpus:g}, and it has {cores:g}",
            holds=node.cpus <= cores,
            otherwise="warning",
            fix=f"Trials would wait for each other. Start it with --num-cpus={cores:g}.",
        ),
        check_disk(Path(tempfile.gettempdir()), "TMPDIR"),
    ]
    if _SHARED_MEMORY.is_dir():
        size = shutil.disk_usage(_SHARED_MEMORY).total
        checks.append(
            Check.of(
                "shared memory",
                f"{size / 1e9:.1f} GB, for an object store of {node.store_bytes / 1e9:.1f} GB",
                holds=size >= node.store_bytes,
                otherwise="warning",
                fix="Ray keeps the data on the disk instead. Give the container a larger "
                "--shm-size, or Ray a smaller --object-store-memory.",
            )
        )
    return checks


def check_disk(folder: Path, variable: str) -> Check:
    free = shutil.disk_usage(folder).free
    return Check.of(
        "disk",
        f"{free / 1e9:.1f} GB free in {folder}",
        holds=free >= _LEAST_DISK_BYTES,
        otherwise="failed",
        fix=f"Make room there, or point {variable} at a larger disk.",
    )


def check_gpus(node: Node) -> list[Check]:
    declared = f"Ray declares {counted(int(node.gpus), 'GPU')}"
    if problem := gpu_problem():
        return [Check("GPU", "failed", f"{declared}, but torch says: {problem}", gpu_fix(problem))]
    import torch

    count = torch.cuda.device_count()
    cards = Check.of(
        "GPU",
        f"{declared}, and torch sees {count} ({torch.cuda.get_device_name()}). A kernel ran",
        holds=count >= node.gpus,
        otherwise="failed",
        fix=f"Start it with --num-gpus={count}, or give its container all the cards.",
    )
    return [cards] if reference_is_forced() else [cards, check_engine("cuda")]


def check_engine(device: str) -> Check:
    from knobwise.text.cnn.gpu.check import TOLERANCE, distance_from_reference

    engine, distance = distance_from_reference(device)
    return Check.of(
        "engine",
        f"{engine} is {distance:.1g} from the reference",
        holds=distance <= TOLERANCE,
        otherwise="failed",
        fix="Set KNOBWISE_ENGINE=reference on this node, and report the card and torch's version.",
    )
