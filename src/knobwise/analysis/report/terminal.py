"""The report in a terminal or a pipe."""

from collections.abc import Sequence

from rich.cells import cell_len, chop_cells
from rich.console import Console
from rich.text import Text

from knobwise.analysis.findings import Findings
from knobwise.analysis.report import tables
from knobwise.analysis.report.answer import Statement
from knobwise.analysis.report.contents import Contents, cautions, member_answer
from knobwise.analysis.report.escaping import visible
from knobwise.analysis.report.wording import count

_STYLES = {
    "unfinished": "bold red",
    "tune": "bold cyan",
    "better": "bold cyan",
    "avoid": "bold magenta",
    "worse": "bold magenta",
    "undecided": "yellow",
    "leave": "bold",
}
_GAP = "  "
_NARROWEST = 12
_WIDEST_PROSE = 100
_MOST_CAUSES = 5
_MOST_TRACEBACK_LINES = 20


def print_report(contents: Contents, console: Console) -> None:
    """The studies, and then the searches that followed them."""
    screen = _Screen(console)
    if contents.studies:
        _print_studies(contents, screen, console)
    for search in contents.searches:
        screen.heading(search.title)
        screen.answer(search.answer)
        for table in search.tables:
            screen.table(table)


def _print_studies(contents: Contents, screen: "_Screen", console: Console) -> None:
    """The answer first, then the tables."""
    screen.heading(f"{contents.name}: {count(contents.trials.finished, 'trial')} finished")
    screen.answer(contents.answer)
    causes = contents.causes
    for cause in causes[:_MOST_CAUSES]:
        screen.say("Failed:", f" {cause.extent}: {cause.text}", "bold red")
        if cause is causes[0]:
            lines = [line for line in cause.details.splitlines() if line != cause.text]
            screen.verbatim(lines[-_MOST_TRACEBACK_LINES:])
    if more := causes[_MOST_CAUSES:]:
        screen.say("", f"The HTML report and --json have {count(len(more), 'more cause')}.")
    for study in contents.studies:
        if contents.is_suite:
            screen.heading(study.manifest.name)
            screen.answer(member_answer(study))
        for warning in cautions(study):
            screen.say("Warning:", f" {warning}", "yellow")
        for table in _tables(study, contents.in_brief):
            screen.table(table)
    if contents.in_brief:
        console.line()
        screen.say("", "The HTML report and the exports have each level's range and intervals.")


def _tables(study: Findings, in_brief: bool) -> list[tables.Table]:
    if not study.trials.finished:
        return []
    if in_brief and len(study.panels) > 1:
        return tables.grids(study, spread=False, columns=7)
    ranking = [tables.ranking(study)] if len(study.factors) > 1 else []
    return ranking + [tables.levels(study, panel) for panel in study.panels]


class _Screen:
    """Prints `Text` only, so that nothing a user wrote is read as markup."""

    def __init__(self, console: Console) -> None:
        self._console = console

    def heading(self, title: str) -> None:
        self._console.line()
        self.say(title, "", "bold underline")
        self._console.line()

    def answer(self, statements: Sequence[Statement]) -> None:
        for kind, lead, rest in statements:
            self.say(lead, rest, _STYLES.get(kind, ""))

    def say(self, lead: str, rest: str, style: str = "") -> None:
        """A paragraph with a hanging indent."""
        text = Text.assemble((self._printable(lead), style), self._printable(rest))
        lines = text.wrap(self._console, min(self._console.width, _WIDEST_PROSE) - len(_GAP))
        for line in lines:
            line.rstrip()
        self._console.print(Text(f"\n{_GAP}").join(lines), soft_wrap=True)

    def verbatim(self, lines: Sequence[str]) -> None:
        for line in lines:
            self._console.print(Text(_GAP + self._printable(line), "dim"), soft_wrap=True)

    def table(self, table: tables.Table) -> None:
        """Only the first column folds. Rich's own tables would cut figures on a narrow screen."""
        header = [self._printable(cell) for cell in table.header]
        rows = [[self._printable(cell) for cell in row] for row in table.rows]
        grouped = False
        for row in rows:
            grouped = grouped or len(row) == 1
            row[0] = " " + row[0] if grouped and len(row) > 1 else row[0]
        full = [header, *(row for row in rows if len(row) > 1)]
        widths = [max(map(cell_len, column)) for column in zip(*full, strict=True)]
        figures = sum(widths[1:]) + len(_GAP) * len(widths[1:])
        widths[0] = min(widths[0], max(self._console.width - figures, _NARROWEST))

        lines = [*_lines(header, widths, table.align), Text("-" * (widths[0] + figures), "dim")]
        for row in rows:
            lines += [Text(row[0], "bold")] if len(row) == 1 else _lines(row, widths, table.align)
        self._console.line()
        self.say(table.title, "", "bold")
        self._console.print(Text("\n").join(lines), soft_wrap=True)
        for note in table.notes:
            self.say(note, "", "dim")

    def _printable(self, text: str) -> str:
        encoding = self._console.encoding
        return visible(text).encode(encoding, "backslashreplace").decode(encoding)


def _lines(row: Sequence[str], widths: Sequence[int], align: str) -> list[Text]:
    """A row's figures stand on the last line of its name."""
    *above, name = chop_cells(row[0], widths[0]) or [""]
    line = Text(name + " " * (widths[0] - cell_len(name)))
    for cell, width, side in zip(row[1:], widths[1:], align[1:], strict=True):
        padding = " " * (width - cell_len(cell))
        line.append(_GAP + (padding + cell if side == "r" else cell + padding), _STYLES.get(cell))
    line.rstrip()
    return [*map(Text, above), line]
