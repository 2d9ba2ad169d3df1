"""Join a running cluster, or say within seconds why that cannot work."""

import logging
import queue
import socket
import threading
from pathlib import Path

import ray
from ray._raylet import GcsClient  # type: ignore[attr-defined]
from ray.exceptions import AuthenticationError, RayError

from knobwise.cluster.environment import TOKEN_ADVICE
from knobwise.errors import InputError

_REACH_SECONDS = 4
_CHECK_ADDRESS = "Check --address or RAY_ADDRESS, or leave both out to run on this machine."


def join(address: str, requirements: list[str]) -> None:
    if "://" in address:
        raise InputError(
            "To run on a cluster from one of its machines, give the head's HOST:PORT (usually "
            "port 6379) or `auto`, not a URL. From any other machine, use `knobwise submit`."
        )
    try:
        if address != "auto":
            _check_reachable(address)
        ray.init(
            address=address,
            runtime_env={"pip": requirements} if requirements else None,
            log_to_driver=False,
            logging_level=logging.WARNING,
        )
    except AuthenticationError:
        raise InputError(
            f"The Ray cluster at {address} did not accept this machine's token. {TOKEN_ADVICE}"
        ) from None
    except (OSError, ValueError, RuntimeError, RayError) as error:
        raise InputError(
            f"Cannot join the Ray cluster at {address} ({one_line(error)}). {_CHECK_ADDRESS} On a "
            "machine that is not a node of the cluster, use `knobwise submit`."
        ) from None


def _check_reachable(address: str) -> None:
    """`ray.init` would go on trying for minutes, and cannot be told not to."""
    host, _, port = address.rpartition(":")
    if not (host and port.isdecimal() and int(port) < 2**16):
        raise ValueError("it is not HOST:PORT")
    answers: queue.Queue[Exception | list] = queue.Queue()

    def ask() -> None:
        try:
            socket.create_connection((host.strip("[]"), int(port))).close()
            nodes = GcsClient(address=address).get_all_node_info().values()
            answers.put([node.raylet_socket_name for node in nodes])
        except (OSError, RayError) as error:
            answers.put(error)

    threading.Thread(target=ask, daemon=True).start()
    try:
        answer = answers.get(timeout=_REACH_SECONDS)
    except queue.Empty:
        raise TimeoutError(f"no Ray head answered in {_REACH_SECONDS} s") from None
    if isinstance(answer, Exception):
        raise answer
    if not any(Path(name).exists() for name in answer):
        raise ConnectionError("none of its nodes is this machine")


def one_line(text: object) -> str:
    return " ".join(str(text).split())[:300]
