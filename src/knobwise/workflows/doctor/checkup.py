"""All the checks, from a machine that has Ray or can start it."""

import re
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

import psutil

from knobwise import __version__
from knobwise.cluster.client import DriverClient
from knobwise.cluster.messages import Node, Survey
from knobwise.errors import InputError, RunError
from knobwise.tracking import Location
from knobwise.tracking.round_trip import round_trip
from knobwise.wording import listed
from knobwise.workflows.doctor import node
from knobwise.workflows.doctor.check import Check

_SECONDS = 35
_NETWORK_FILE_SYSTEM = re.compile(
    r"(fuse\.)?(nfs|lustre|gpfs|beegfs|cifs|smb|ceph|weka|panfs|afs|gluster|sshfs)"
)


def check_all(location: Location | None) -> list[Check]:
    """The embedded Ray's or the joined cluster's nodes, and the store if there is one."""
    request = Survey(f"{node.__name__}:check_machine", f"{node.__name__}:check_gpus", _SECONDS)
    with closing(DriverClient()) as driver:
        driver.start()
        of_store = check_store(location) if location else []
        try:
            kinds = driver.survey(request)
        except (InputError, RunError) as error:
            return [Check("Ray", "failed", "It cannot be used", str(error), "Ray"), *of_store]
    of_nodes = [
        replace(check, where=listed(kind.names)) for kind in kinds for check in _of_kind(kind)
    ]
    return [*of_nodes, *of_store]


def _of_kind(kind: Node) -> Iterator[Check]:
    if not isinstance(kind.versions, dict):
        yield _no_answer("versions", kind.versions)
        return
    yield _versions(kind.versions)
    for name, result in kind.results.items():
        yield from result if isinstance(result, list) else [_no_answer(name, result)]


def _versions(theirs: dict[str, str | None]) -> Check:
    found = ", ".join(f"{name} {one}" if one else f"no {name}" for name, one in theirs.items())
    if theirs["knobwise"] != __version__:
        return Check("versions", "failed", found, f"Install knobwise {__version__} there.")
    ours = {name: version(name).partition("+")[0] for name in theirs if name != "knobwise"}
    others = [f"{k} {v}" for k, v in ours.items() if (theirs[k] or "").partition("+")[0] != v]
    fix = f"Data and models travel as pickles. Install {listed(others)} there."
    return Check.of("versions", found, holds=not others, otherwise="warning", fix=fix)


def _no_answer(check: str, error: str | None) -> Check:
    if error:
        return Check(check, "failed", error, "See Ray's logs there, and reinstall knobwise.")
    fix = "It is slow, or its GPUs are in use. Check again when it is idle."
    return Check(check, "warning", f"No answer in {_SECONDS} s", fix)


def check_store(location: Location) -> list[Check]:
    """Where there is no store yet, it tries one beside that place, and leaves none."""
    folder = next(one for one in (location.home, *location.home.parents) if one.exists())
    checks = [node.check_disk(folder, "KNOBWISE_HOME")]
    database = Path(location.uri.removeprefix("sqlite:///")).resolve()
    if location.uri.startswith("sqlite:") and _NETWORK_FILE_SYSTEM.match(
        kind := _file_system(database)
    ):
        fix = (
            "SQLite can be corrupted there. Set MLFLOW_TRACKING_URI to an MLflow server, or "
            "KNOBWISE_HOME to a local disk."
        )
        checks.append(Check("store", "failed", f"It is on a network file system ({kind})", fix))
    else:
        checks.append(_written_and_read(location, folder))
    return [replace(check, where=str(location)) for check in checks]


def _written_and_read(location: Location, folder: Path) -> Check:
    try:
        with ExitStack() as stack:
            if not location.exists:
                location = Location(
                    Path(stack.enter_context(tempfile.TemporaryDirectory(dir=folder)))
                )
            round_trip(location)
    except OSError as error:
        fix = "Set KNOBWISE_HOME to a folder of your own."
        return Check("MLflow", "failed", f"Cannot write to {folder}: {error.strerror}", fix)
    except InputError as error:
        return Check("MLflow", "failed", "A run and an artifact did not come back", str(error))
    return Check("MLflow", "ok", "A run and an artifact were written and read back")


def _file_system(folder: Path) -> str:
    mounts = [
        one for one in psutil.disk_partitions(all=True) if folder.is_relative_to(one.mountpoint)
    ]
    return max(reversed(mounts), key=lambda one: len(one.mountpoint)).fstype if mounts else ""
