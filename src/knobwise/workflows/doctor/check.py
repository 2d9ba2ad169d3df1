"""One finding of `doctor`."""

from dataclasses import dataclass
from typing import Literal

Status = Literal["ok", "warning", "failed"]


@dataclass(frozen=True)
class Check:
    check: str
    status: Status
    found: str
    fix: str | None = None
    where: str = ""
    """The nodes, or the store."""

    @classmethod
    def of(cls, check: str, found: str, *, holds: bool, otherwise: Status, fix: str) -> "Check":
        return cls(check, "ok", found) if holds else cls(check, otherwise, found, fix)
