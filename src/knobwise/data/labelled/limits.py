"""Limits on the size of a labelled file."""

from typing import Literal

from knobwise.errors import InputError

Limit = Literal["bytes", "rows", "columns", "cells", "classes", "characters"]

LIMITS: dict[Limit, int] = {
    "bytes": 2**31,
    "rows": 5_000_000,
    "columns": 10_000,
    "cells": 200_000_000,
    "classes": 5_000,
    "characters": 10_000_000,
}

_REMEDIES: dict[Limit, str] = {
    "bytes": "Save a random part of its rows as a smaller file.",
    "rows": "Save a random part of its rows as a smaller file.",
    "columns": "Keep only the columns that the model needs.",
    "cells": "Keep only the columns that the model needs, or a part of the rows.",
    "classes": "If this is not the label, name the right column with --label. If it is, merge "
    "its values into fewer classes, or if they are amounts to predict, add --task regression.",
    "characters": "Shorten this text, or look for a quote that is never closed.",
}


def check_limit(limit: Limit, found: int, where: str) -> None:
    """Refuse `where` (a file, or a place in one) if `found` is above the limit."""
    if found > LIMITS[limit]:
        raise InputError(
            f"{where} has more than {LIMITS[limit]:,} {limit}, which is the limit. "
            + _REMEDIES[limit]
        )


def check_size(rows: int, columns: int, where: str) -> None:
    """Refuse a table that is too large, before it is built."""
    check_limit("rows", rows, where)
    check_limit("columns", columns, where)
    check_limit("cells", rows * columns, where)
