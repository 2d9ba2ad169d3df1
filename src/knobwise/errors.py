"""The errors that knobwise raises on purpose."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(Exception):
    """Something the user gave cannot be used.

    The message is one paragraph that names the file, the place in it and the fix. The command
    line prints it without a traceback and exits with status 2.
    """


class RunError(Exception):
    """A run cannot go on, through no fault of its input. What it has finished is kept."""


def suggest(wrong: str, valid: Iterable[str]) -> str:
    """A sentence that offers the valid name nearest to `wrong`, or lists them all."""
    names = list(valid)
    if nearest := get_close_matches(wrong, names, n=1):
        return f"Did you mean {nearest[0]!r}?"
    return f"The choices are {', '.join(names)}."
