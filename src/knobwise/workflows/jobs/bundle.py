"""The files that carry a job to the cluster.

`job.json` comes first and stays readable for ever, so that any two versions can tell that they
differ. The spec itself is a pickle, which only the same version of knobwise opens.
"""

import json
import pickle
import platform
import sys
from dataclasses import asdict, dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from knobwise import __version__
from knobwise.errors import InputError

FORMAT = 1

_HEADER, _SECRETS, _PART = "job.json", "credentials.json", "order.part"
_PART_BYTES = 64 * 2**20
"""Ray takes 100 MB in one upload, so a large spec travels as several `py_modules`."""
_PICKLED_LIBRARIES = ("numpy", "pandas")


@dataclass(frozen=True)
class Header:
    study: str
    tracking_uri: str | None
    """The submitter's, without any password. It serves a cluster that has none."""
    parts: int
    """Of the spec. `doctor` has none."""
    versions: dict[str, str]
    needs_same_python: bool
    """A function, unlike a file, travels as bytecode."""


def versions() -> dict[str, str]:
    python = ".".join(platform.python_version_tuple()[:2])
    libraries = {name: version(name) for name in _PICKLED_LIBRARIES}
    return {"knobwise": __version__, "Python": python, **libraries}


def write_parts(folder: Path, spec: bytes) -> list[Path]:
    parts = []
    for number, start in enumerate(range(0, len(spec), _PART_BYTES)):
        (part := folder / _part_name(number)).mkdir()
        (part / _PART).write_bytes(spec[start : start + _PART_BYTES])
        parts.append(part)
    return parts


def write_header(folder: Path, job: str, header: Header, credentials: dict[str, str]) -> Path:
    """Credentials go in a file, as Ray shows a job's variables to whoever lists the jobs."""
    (own := folder / "job").mkdir()
    # Ray unpacks equal folders once. With its name in it, this one is the job's alone.
    (own / _HEADER).write_text(json.dumps({"format": FORMAT, "job": job, **asdict(header)}))
    (own / _SECRETS).write_text(json.dumps(credentials))
    return own


def take_credentials(folder: Path) -> dict[str, str]:
    credentials = json.loads((folder / _SECRETS).read_text())
    (folder / _SECRETS).unlink()
    return credentials


def read_header(folder: Path) -> Header:
    stored = json.loads((folder / _HEADER).read_text())
    theirs, ours = stored["versions"], versions()
    if (stored.pop("format"), theirs["knobwise"]) != (FORMAT, __version__):
        raise InputError(
            f"The cluster has knobwise {__version__}, and this study was submitted with "
            f"{theirs['knobwise']}. Install the cluster's version, or upgrade the cluster."
        )
    if stored["needs_same_python"] and theirs["Python"] != ours["Python"]:
        raise InputError(
            f"The cluster has Python {ours['Python']}, so it cannot run a function from Python "
            f"{theirs['Python']}. Put the model in a file and name it as my_model.py:fit."
        )
    del stored["job"]
    return Header(**stored)


def read_spec(header: Header) -> Any:
    files = [_find_part(number) for number in range(header.parts)]
    try:
        return pickle.loads(b"".join(file.read_bytes() for file in files))
    except Exception as error:  # unpickling may raise anything
        ours = versions()
        if not (others := [name for name in ours if ours[name] != header.versions[name]]):
            raise
        wanted = ", ".join(f"{name} {ours[name]}" for name in others)
        raise InputError(
            f"The cluster cannot read the study ({type(error).__name__}: {error}). It has "
            f"{wanted}: install the same, and submit again."
        ) from None


def _part_name(number: int) -> str:
    return f"knobwise_order_{number}"


def _find_part(number: int) -> Path:
    files = (Path(folder, _part_name(number), _PART) for folder in sys.path)
    return next(file for file in files if file.is_file())
