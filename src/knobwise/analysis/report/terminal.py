"""The report in a terminal or a pipe."""

import re
import textwrap
from collections.abc import Sequence

from rich.cells import cell_len, chop_cells
from rich.console import Console
from rich.text import Text

from knobwise.analysis.findings import Findings
from knobwise.analysis.report import tables, together
from knobwise.analysis.report.contents import Contents, member_answer, study_warnings
from knobwise.analysis.report.settling import SETTLE
from knobwise.analysis.report.statement import Statement
from knobwise.analysis.report.wording import count
from knobwise.records import OUTPUT_HEADING
from knobwise.wording import printable

_STYLES = {
    "unfinished": "bold red",
    "tune": "bold cyan",
    "better": "bold cyan",
    "interacts": "bold cyan",
    "avoid": "bold magenta",
    "worse": "bold magenta",
    "undecided": "yellow",
    "leave": "bold",
    "small": "bold",
}
_GAP = "  "
_NARROWEST = 12
_WIDEST_PROSE = 100
_MOST_CAUSES = 5
_MOST_TRACEBACK_LINES = 20


def print_report(contents: Contents, console: Console) -> None:
    """Print the studies, and then the searches that followed them."""
    printer = _Printer(console)
    if contents.studies:
        _print_studies(contents, printer, console)
    for search in contents.searches:
        printer.heading(search.title)
        printer.answer(search.answer)
        for table in search.tables:
            printer.table(table)


def _print_studies(contents: Contents, printer: "_Printer", console: Console) -> None:
    printer.heading(f"{contents.name}: {count(contents.trials.finished, 'trial')} finished")
    printer.answer(contents.answer)
    if contents.to_settle:
        printer.command(f"{SETTLE}:", contents.to_settle)
    printer.paragraph("", f"Cost: {contents.cost.text}")
    causes = contents.causes
    for cause in causes[:_MOST_CAUSES]:
        printer.paragraph("Failed:", f" {cause.affected}: {cause.text}", "bold red")
        trace, heading, output = cause.details.partition(OUTPUT_HEADING)
        if cause is causes[0]:
            lines = [line for line in trace.splitlines() if line != cause.text]
            printer.verbatim(lines[-_MOST_TRACEBACK_LINES:])
        printer.verbatim((heading + output).splitlines())
        printer.command("To repeat it:", cause.command)
    if more := causes[_MOST_CAUSES:]:
        printer.paragraph("", f"The HTML report and --json have {count(len(more), 'more cause')}.")
    for study in contents.studies:
        if contents.is_suite:
            printer.heading(study.manifest.name)
            printer.answer(member_answer(study))
        for warning in study_warnings(study):
            printer.paragraph("Warning:", f" {warning}", "yellow")
        for table in _tables(study, contents.is_large_suite):
            printer.table(table)
    if contents.is_large_suite:
        console.line()
        printer.paragraph(
            "", "The HTML report and the other formats have each level's range and intervals."
        )


def _tables(study: Findings, is_large_suite: bool) -> list[tables.Table]:
    if not study.trials.finished:
        return []
    if is_large_suite and len(study.panels) > 1:
        return tables.data_set_tables(study, spread=False, columns=7)
    ranking = [tables.ranking(study)] if len(study.ranking) > 1 else []
    return (
        ranking + [tables.levels(study, panel) for panel in study.panels] + together.tables(study)
    )


class _Printer:
    """Prints `Text` only, so that nothing a user wrote is read as markup."""

    def __init__(self, console: Console) -> None:
        self._console = console

    def heading(self, title: str) -> None:
        self._console.line()
        self.paragraph(title, "", "bold underline")
        self._console.line()

    def answer(self, statements: Sequence[Statement]) -> None:
        for kind, lead, rest in statements:
            self.paragraph(lead, rest, _STYLES.get(kind, ""))

    def paragraph(self, lead: str, rest: str, style: str = "") -> None:
        """Print a paragraph with a hanging indent, and its lead in `style`."""
        text = Text.assemble((printable(lead), style), printable(rest))
        lines = text.wrap(self._console, min(self._console.width, _WIDEST_PROSE) - len(_GAP))
        for line in lines:
            line.rstrip()
        self._console.print(Text(f"\n{_GAP}").join(lines), soft_wrap=True)

    def verbatim(self, lines: Sequence[str]) -> None:
        for line in lines:
            self._console.print(Text(_GAP + printable(line), "dim"), soft_wrap=True)

    def command(self, lead: str, command: str) -> None:
        """Print a command. Its lines are joined by backslashes, so that it can be pasted."""
        lines = [lead]
        for word in re.findall(r"""(?:'[^']*'|"[^"]*"|\S)+""", command):
            if cell_len(printable(f"{_GAP}{lines[-1]} {word} \\")) > self._console.width:
                lines[-1] += " \\"
                lines.append(_GAP + word)
            else:
                lines[-1] += f" {word}"
        self.verbatim(lines)

    def table(self, table: tables.Table) -> None:
        """Print a table. Only its first column folds, where Rich's tables would cut figures."""
        header = [printable(cell) for cell in table.header]
        rows = [[printable(cell) for cell in row] for row in table.rows]
        grouped = False
        for row in rows:
            if len(row) == 1:
                grouped = True
            elif grouped:
                row[0] = " " + row[0]
        full = [header, *(row for row in rows if len(row) > 1)]
        widths = [max(map(cell_len, column)) for column in zip(*full, strict=True)]
        figures = sum(widths[1:]) + len(_GAP) * len(widths[1:])
        if table.spare and min(widths[0], _NARROWEST) + figures > self._console.width:
            self.table(table.narrower())
            return
        widths[0] = min(widths[0], max(self._console.width - figures, _NARROWEST))

        lines = [*_lines(header, widths, table.align), Text("-" * (widths[0] + figures), "dim")]
        for row in rows:
            lines += [Text(row[0], "bold")] if len(row) == 1 else _lines(row, widths, table.align)
        self._console.line()
        self.paragraph(table.title, "", "bold")
        self._console.print(Text("\n").join(lines), soft_wrap=True)
        for note in table.notes:
            self.paragraph(note, "", "dim")


def _lines(row: Sequence[str], widths: Sequence[int], align: str) -> list[Text]:
    """The lines of one row. If its name folds, the figures are on the last line."""
    folded = textwrap.wrap(row[0], widths[0], break_on_hyphens=False)
    *above, name = [part for line in folded for part in chop_cells(line, widths[0])] or [""]
    line = Text(name + " " * (widths[0] - cell_len(name)))
    for cell, width, side in zip(row[1:], widths[1:], align[1:], strict=True):
        padding = " " * (width - cell_len(cell))
        line.append(_GAP + (padding + cell if side == "r" else cell + padding), _STYLES.get(cell))
    line.rstrip()
    return [*map(Text, above), line]
