"""Text for the descriptions of experiments and runs, which MLflow's UI renders as Markdown."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from knobwise.wording import printable

_LONGEST_TEXT = 500
_LONGEST_LIST = 3500
"""A run's tag holds 5,000 characters."""
# Showdown, the UI's renderer, knows few backslash escapes, and has GitHub's links and emoji. The
# list of experiments shows a description unrendered, so `batch_size` is left as it is.
_MARKUP = re.compile(
    r"[\\`*\[\]<>&~|#@]|(?<![a-z0-9])_|_(?![a-z0-9])|"
    r":(?=\S)|(?<=www)\.|\.(?=\.)|^[-+=]|(?<=\d)\.(?= )",
    re.IGNORECASE | re.ASCII,
)


@dataclass(frozen=True)
class Answer:
    """What a report says first, as plain text."""

    headline: str
    """A few words, for where there is room for only one line."""
    statements: Sequence[tuple[str, str]] = ()
    """The lead of each, which may be empty, and the rest."""

    def items(self, *further: str) -> list[str]:
        """As Markdown, with `further` items after those that have a lead."""
        led = [f"**{escape(lead)}**{escape(rest)}" for lead, rest in self.statements if lead]
        return [*led, *further, *(escape(rest) for lead, rest in self.statements if not lead)]


def escape(text: str) -> str:
    text = printable(text)
    text = f"{text[:_LONGEST_TEXT]}…" if text[_LONGEST_TEXT:] else text
    return _MARKUP.sub(lambda found: f"&#{ord(found[0])};", text)


def link(text: str, address: str) -> str:
    return f"[{escape(text)}]({address})"


def bullets(items: Iterable[str]) -> str:
    """A list of as many items as there is room for."""
    lines, room = [], _LONGEST_LIST
    for item in items:
        if (room := room - len(item) - 3) < 0:
            lines.append("- The report has the rest.")
            break
        lines.append(f"- {item}")
    return "\n".join(lines)


def paragraphs(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))


def failure_note(cause: str) -> str:
    return f"**Failed:** {escape(cause)}"
