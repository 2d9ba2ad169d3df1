"""The base class of the designs that search for one best config."""

from dataclasses import dataclass
from typing import Any

from knobwise.analysis.selection.record import Search
from knobwise.designs.design import Design
from knobwise.designs.search.context import SearchContext


@dataclass(frozen=True)
class SearchDesign(Design[Search]):
    context: SearchContext
    seconds: float | None
    """The time that it may take."""

    @property
    def name(self) -> str:
        return self.context.manifest.name

    @property
    def flags(self) -> list[str]:
        """Those of its command, other than --budget."""
        return []

    @property
    def study_keys(self) -> dict[str, Any]:
        """For `show`."""
        return self.context.manifest.study

    @property
    def requirements(self) -> list[str]:
        return self.context.manifest.study["requirements"]
