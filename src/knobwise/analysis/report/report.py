"""The report object. Formats that need a large library import it on first use."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from knobwise.analysis.analyse import allotted, analyse
from knobwise.analysis.report import escaping, tidy
from knobwise.analysis.report.contents import Contents
from knobwise.analysis.report.search import SearchReport
from knobwise.analysis.selection.record import Search
from knobwise.records import Goal, StudyRecord
from knobwise.wording import printable

if TYPE_CHECKING:
    import pandas as pd
    from rich.console import Console


class Report:
    """The analysis of a study (one record) or of a suite (several), finished or not.

    Each member of a suite keeps its own verdicts. `metric` replaces the studies' own, but not
    that of the `searches` which followed them. `goal` is the direction of a job's own metric.
    """

    def __init__(
        self,
        name: str,
        records: Sequence[StudyRecord],
        metric: str | None = None,
        searches: Sequence[Search] = (),
        goal: Goal | None = None,
    ) -> None:
        self.name = name
        records = [allotted(record) for record in records]
        self.findings = [analyse(record, metric, goal) for record in records]
        """The findings of each record."""
        self._contents = Contents(name, records, self.findings, [*map(SearchReport, searches)])

    @property
    def contents(self) -> Contents:
        """What all its formats share."""
        return self._contents

    @property
    def counts(self) -> dict[str, int]:
        """The numbers of `planned`, `finished`, `failed` and `missing` trials, each trial once."""
        return asdict(self._contents.trials)

    @property
    def answer(self) -> list[str]:
        """The opening sentences: any unfinished trials, then the advice on each factor."""
        return [statement.text for statement in self._contents.answer]

    def frame(self, table: str = "results") -> "pd.DataFrame":
        """The tidy table of `results`, `factors`, `interactions` or `trials`."""
        import pandas as pd

        return pd.DataFrame(tidy.flat_rows(self._contents, table), columns=tidy.COLUMNS[table])

    def print(self, console: "Console") -> None:
        """Print the answer, then the tables."""
        from knobwise.analysis.report.terminal import print_report

        print_report(self._contents, console)

    def to_json(self) -> dict[str, Any]:
        """Strict JSON data: a figure that cannot be had is None."""
        return tidy.to_json(self._contents)

    def to_csv(self, table: str = "results") -> str:
        """The same table as `frame`, with no cell that a spreadsheet would run."""
        rows = tidy.flat_rows(self._contents, table)
        return escaping.spreadsheet_csv([tidy.COLUMNS[table], *rows])

    def to_html(self) -> str:
        """A self-contained page. Write it as UTF-8."""
        from knobwise.analysis.report.page import to_html

        return to_html(self._contents)

    def to_markdown(self) -> str:
        """A document in GitHub's Markdown."""
        from knobwise.analysis.report.documents import Markdown, render

        return render(self._contents, Markdown())

    def to_latex(self) -> str:
        """A fragment that needs the booktabs and longtable packages."""
        from knobwise.analysis.report.documents import Latex, render

        return render(self._contents, Latex())

    def __repr__(self) -> str:
        return "\n".join([f"<Report {self.name!r}>", *map(printable, self.answer)])
