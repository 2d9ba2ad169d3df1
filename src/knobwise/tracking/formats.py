"""The stored forms of a manifest and of a trial's predictions. Each carries its version."""

import json
import os
import zlib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from knobwise.curves import PackedCurves, Points
from knobwise.errors import InputError
from knobwise.records import BASELINE, ConfigRecord, ItemScores, Level, Manifest, Outcome, Truth
from knobwise.values import decode, encode

FORMAT = 1
MANIFEST_FORMAT = PREDICTIONS_FORMAT = 2

_WITHOUT_TABLE = "crc32 without probabilities"
_FACTS = ("seconds", "started", "parameters", "best_epoch", "environment")


class DamagedError(Exception):
    """A stored file cannot be used. The message is a sentence on why."""


@dataclass(frozen=True)
class SuiteManifest:
    """A suite is stored as the names of its studies, each of which has its own experiment."""

    name: str
    include: list[str]


def check_format(stored: dict[str, Any], what: str, newest: int = FORMAT) -> None:
    if stored["format"] > newest:
        raise InputError(
            f"{what} has format {stored['format']}, and this version of knobwise reads formats "
            f"up to {newest}. Upgrade knobwise."
        )


def encode_manifest(manifest: Manifest | SuiteManifest) -> str:
    def plain(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            return value.tolist()
        if isinstance(value, ConfigRecord):
            return vars(value) | {"settings": encode(value.settings)}
        if isinstance(value, Truth) and value.is_regression:
            return vars(value) | {"task": "regression"}
        return vars(value)

    if isinstance(manifest, Manifest):
        manifest = replace(manifest, study=encode(manifest.study))
    return json.dumps({"format": MANIFEST_FORMAT, **vars(manifest)}, default=plain)


def decode_manifest(text: str) -> Manifest | SuiteManifest:
    stored = json.loads(text)
    check_format(stored, f"The study {stored['name']!r}", MANIFEST_FORMAT)
    if "include" in stored:
        return SuiteManifest(stored["name"], stored["include"])
    return Manifest(
        **{key: stored[key] for key in ("name", "command", "metric", "margin")},
        study=decode(stored["study"]),
        goal=stored.get("goal"),
        candidates=stored.get("candidates", {}),
        out_of_time=stored.get("out_of_time", False),
        truths={name: _truth(truth) for name, truth in stored["truths"].items()},
        configs={
            identity: ConfigRecord(**config | {"settings": decode(config["settings"])})
            for identity, config in stored["configs"].items()
        },
        levels=_levels(stored) if stored["format"] > 1 else _levels_of_format_1(stored),
    )


def _levels(stored: dict[str, Any]) -> list[Level]:
    return [
        Level(**level | {"comparison": [tuple(term) for term in level["comparison"]]})
        for level in stored["levels"]
    ]


def _levels_of_format_1(stored: dict[str, Any]) -> list[Level]:
    """Each had one factor, and was compared with the baseline that came before it."""
    levels = []
    for level in stored["levels"]:
        if level["factor"] == BASELINE:
            baseline = level["config"]
        levels.append(Level.against(baseline, **level))
    return levels


def _truth(stored: dict[str, Any]) -> Truth:
    groups = "groups" if "groups" in stored else "clusters"  # its name in format 1
    kind = np.float64 if stored.get("task") == "regression" else np.int64
    arrays = (np.array(stored[key], dtype=np.int64) for key in ("folds", groups))
    return Truth(tuple(stored["classes"]), np.array(stored["labels"], dtype=kind), *arrays)


def encode_outcome(outcome: Outcome) -> bytes:
    """A safetensors file: no pickle, and several times quicker to open than an npz."""
    is_numbers = outcome.predicted.dtype.kind == "f"
    arrays = {"predicted": outcome.predicted.astype(np.float64 if is_numbers else np.int32)}
    if outcome.probabilities is not None:
        arrays["probabilities"] = np.ascontiguousarray(outcome.probabilities, dtype=np.float32)
    facts: dict[str, Any] = {"format": PREDICTIONS_FORMAT, "curves": {}}
    if curves := PackedCurves.of(outcome.curves):
        facts["curves"] = curves.ends
        arrays |= {"epochs": curves.epochs, "values": curves.numbers}
    facts |= {key: getattr(outcome, key) for key in _FACTS}
    facts["metrics"] = outcome.metrics
    if items := outcome.items:
        facts["items"] = {"ids": items.ids, "groups": items.groups, "metrics": list(items.scores)}
        arrays["items"] = np.array(list(items.scores.values()), dtype=np.float64)
    text = json.dumps(facts)
    metadata = {"knobwise": text, "crc32": _checksum(text, arrays)}
    if "probabilities" in arrays:
        others = {name: array for name, array in arrays.items() if name != "probabilities"}
        metadata[_WITHOUT_TABLE] = _checksum(text, others)
    return safetensors.numpy.save(arrays, metadata=metadata)


@dataclass(frozen=True)
class _StoredTable:
    """Probabilities that stay on the disk. Most metrics never ask for them."""

    path: Path
    shape: tuple[int, ...]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        try:
            return np.asarray(read_outcome(self.path)[0].probabilities, dtype)
        except DamagedError as error:
            mark_as_changed(self.path)
            raise InputError(f"{self.path}: {error} Run the study again to mend it.") from None


def read_outcome(path: Path, run_end: int | None = None) -> tuple[Outcome, bool]:
    """Also says whether a checksum vouches for it. Format 1 has none.

    If the file is unchanged since `run_end`, its probabilities are read when they are used.
    """
    try:
        with safetensors.safe_open(path, framework="numpy") as file:
            metadata, table = file.metadata(), None
            if run_end and _WITHOUT_TABLE in metadata and is_unchanged(path, run_end):
                table = _StoredTable(path, tuple(file.get_slice("probabilities").get_shape()))
            wanted = set(file.keys()) - ({"probabilities"} if table else set())
            arrays = {name: file.get_tensor(name) for name in wanted}
        facts = json.loads(metadata["knobwise"])
        check_format(facts, str(path), PREDICTIONS_FORMAT)
        outcome = Outcome(
            predicted=arrays["predicted"],
            probabilities=table or arrays.get("probabilities"),
            curves=_curves(facts["curves"], arrays),
            metrics=facts.get("metrics", {}),
            items=_items(facts["items"], arrays["items"]) if "items" in facts else None,
            **{key: facts[key] for key in _FACTS},
        )
    except FileNotFoundError:
        raise DamagedError("It is gone.") from None
    except (safetensors.SafetensorError, LookupError, TypeError, ValueError):
        raise DamagedError("It cannot be read.") from None
    has_checksum = facts["format"] > 1
    checksum = metadata.get(_WITHOUT_TABLE if table else "crc32")
    if has_checksum and checksum != _checksum(metadata["knobwise"], arrays):
        raise DamagedError("It is not as it was written.")
    return outcome, has_checksum


def mark_as_unchanged(path: Path, run_end: int) -> None:
    """Date a run's file to the run's end, in milliseconds. Any later write moves that date."""
    os.utime(path, ns=(run_end * 10**6,) * 2)


def mark_as_changed(path: Path) -> None:
    """For damage that left the date alone, so that the next look-up opens the file."""
    with suppress(OSError):
        os.utime(path)


def is_unchanged(path: Path, run_end: int) -> bool:
    """A power failure can leave a file empty, with its date."""
    try:
        found = path.stat()
    except OSError:
        return False
    return found.st_mtime_ns == run_end * 10**6 and found.st_size > 0


def _curves(stored: dict[str, Any], arrays: dict[str, np.ndarray]) -> Mapping[str, Points]:
    if "epochs" in arrays:
        return PackedCurves(stored, arrays["epochs"], arrays["values"])
    return {name: list(map(tuple, points)) for name, points in stored.items()}  # as in format 1


def _items(facts: dict[str, Any], scores: np.ndarray) -> ItemScores:
    return ItemScores(
        facts["ids"], dict(zip(facts["metrics"], scores, strict=True)), facts["groups"]
    )


def _checksum(facts: str, arrays: dict[str, np.ndarray]) -> str:
    crc = zlib.crc32(facts.encode())
    for name in sorted(arrays):
        crc = zlib.crc32(arrays[name].tobytes(), crc)
    return f"{crc:08x}"
