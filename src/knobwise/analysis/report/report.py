"""One object for every form that a study's analysis can take."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from knobwise.analysis.analyse import analyse
from knobwise.analysis.report import documents, escaping, tidy
from knobwise.analysis.report.contents import Contents
from knobwise.analysis.report.search import SearchReport
from knobwise.analysis.selection.record import Search
from knobwise.records import StudyRecord

if TYPE_CHECKING:
    import pandas as pd
    from rich.console import Console


class Report:
    """The analysis of a study (one record) or of a suite (several), finished or not.

    Each member of a suite keeps its own verdicts. `metric` replaces the studies' own, but not
    that of the `searches` which followed them.
    """

    def __init__(
        self,
        name: str,
        records: Sequence[StudyRecord],
        metric: str | None = None,
        searches: Sequence[Search] = (),
    ) -> None:
        self.name = name
        self.findings = [analyse(record, metric) for record in records]
        """All the figures, for each record."""
        self._contents = Contents(name, records, self.findings, [*map(SearchReport, searches)])

    @property
    def counts(self) -> dict[str, int]:
        """Trials `planned`, `finished`, `failed` and `missing`. A shared trial counts once."""
        return asdict(self._contents.trials)

    @property
    def answer(self) -> list[str]:
        """What to tune, what to leave and what is undecided, after any failed or missing trials."""
        return [statement.text for statement in self._contents.answer]

    def frame(self, table: str = "results") -> "pd.DataFrame":
        """The tidy table of `results`, `factors` or `trials`."""
        import pandas as pd

        return pd.DataFrame(tidy.flat_rows(self._contents, table), columns=tidy.COLUMNS[table])

    def print(self, console: "Console") -> None:
        """The answer, then the tables."""
        from knobwise.analysis.report.terminal import print_report

        print_report(self._contents, console)

    def to_json(self) -> dict[str, Any]:
        """Strict JSON data: a figure that cannot be had is None."""
        return tidy.to_json(self._contents)

    def to_csv(self, table: str = "results") -> str:
        """The same table as `frame`, with no cell that a spreadsheet would run."""
        return tidy.to_csv(self._contents, table)

    def to_html(self) -> str:
        """One page that holds everything it needs. Write it as UTF-8."""
        from knobwise.analysis.report.page import to_html

        return to_html(self._contents)

    def to_markdown(self) -> str:
        return documents.to_markdown(self._contents)

    def to_latex(self) -> str:
        """A fragment that needs the booktabs and longtable packages."""
        return documents.to_latex(self._contents)

    def __repr__(self) -> str:
        return "\n".join([f"<Report {self.name!r}>", *map(escaping.visible, self.answer)])
