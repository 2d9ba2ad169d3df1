"""What people call their text and label columns."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from knobwise.data.labelled.table import Name

CERTAIN_TEXT = frozenset({"text", "texts"})
LIKELY_TEXT = CERTAIN_TEXT | {
    *("abstract", "answer", "article", "body", "comment", "comments", "content", "description"),
    *("document", "feedback", "headline", "input", "message", "phrase", "post", "prompt", "query"),
    *("question", "response", "review", "reviews", "sentence", "sentences", "sms", "summary"),
    *("texte", "texto", "title", "tweet", "tweets", "utterance"),
}
CERTAIN_LABEL = frozenset({"label", "labels", "class", "target"})
LIKELY_LABEL = CERTAIN_LABEL | {
    *("category", "categories", "emotion", "genre", "gold", "intent", "outcome", "polarity"),
    *("rating", "score", "sentiment", "spam", "stars", "tag", "tags", "topic", "y"),
}


@dataclass(frozen=True)
class Hints:
    """What the user said of a file, as far as a reader needs it."""

    names: frozenset[str] = frozenset()
    """The columns asked for by name, as `plain` gives them."""
    sheet: str | int | None = None
    encoding: str | None = None

    def known(self, row: Sequence[str]) -> int:
        """How many of these cells are headings that the user gave or that people often use."""
        if not could_be_header(row):
            return 0
        return len({plain(cell) for cell in row} & (self.names | LIKELY_TEXT | LIKELY_LABEL))


def plain(name: Name) -> str:
    """A heading without its case, its padding, or the number that tells it from its twin."""
    return re.sub(r"(?<=\D)\.\d+$", "", str(name).strip().strip("\ufeff").casefold())


def words(name: Name) -> set[str]:
    """`reviewText` and `review_text` are both `review` and `text`."""
    return set(re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(name)).casefold()))


def could_be_header(row: Sequence[str]) -> bool:
    """It has several cells, and most are short. A survey's question may head a column too."""
    filled = [cell for cell in map(str.strip, row) if cell]
    return len(filled) > 1 and 2 * sum(len(cell) <= 40 for cell in filled) >= len(filled)
