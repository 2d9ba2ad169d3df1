"""What the user asked for."""

import os
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class CommandLine:
    """A command to study, with the options that stand for a study file."""

    words: tuple[str, ...]
    vary: tuple[str, ...]
    maximize: str | None
    minimize: str | None
    watch: tuple[str, ...]


@dataclass(frozen=True)
class Request:
    study: Any
    """A study (a YAML file, a shipped name, a mapping), labelled data or a `CommandLine`."""
    overrides: Sequence[str] | Mapping[str, Any] = ()
    text: str | int | None = None
    label: str | int | None = None

    @property
    def columns(self) -> dict[str, str | int]:
        given = {"text": self.text, "label": self.label}
        return {key: column for key, column in given.items() if column is not None}

    @property
    def misplaced_columns(self) -> str:
        """Advice for columns that are named beside a study, in the syntax that the user is in."""
        if isinstance(self.overrides, Mapping):
            names = " and ".join(f"{key}=" for key in self.columns)
            given = {f"data.{key}": column for key, column in self.columns.items()}
            fix = f"overrides={given!r}"
        else:
            names = " and ".join(f"--{key}" for key in self.columns)
            words = [shlex.quote(f"data.{key}={column}") for key, column in self.columns.items()]
            fix = " ".join(f"--set {word}" for word in words)
        return (
            f"Only labelled data takes {names}. A study names its columns under `data`: put them "
            f"there, or use {fix}."
        )


def starter_name(data: Any) -> str:
    """What the study made for labelled data is called: `reviews` for `data/reviews.csv.gz`."""
    if not isinstance(data, str | os.PathLike):
        return "study"
    path = Path(data).resolve()
    if path.suffix.lower() in (".gz", ".bz2", ".xz", ".zip"):
        path = path.with_suffix("")
    return path.name if path.is_dir() else path.stem
