"""The report as Markdown and as LaTeX, to paste into a pull request or a paper."""

import re
from collections.abc import Sequence

import pandas as pd
from tabulate import tabulate

from knobwise.analysis.findings import Findings
from knobwise.analysis.report import tables, together
from knobwise.analysis.report.contents import Contents, member_answer, study_warnings
from knobwise.analysis.report.escaping import latex, markdown
from knobwise.analysis.report.settling import SETTLE
from knobwise.wording import printable

_LONGEST_UNWRAPPED = 20
_MINUS = re.compile(r"-(?=\d)")


class Markdown:
    """The blocks of a document in GitHub's Markdown, which has tables."""

    data_sets_per_table = 8

    def heading(self, text: str, depth: int) -> str:
        return f"{'#' * depth} {markdown(text)}"

    def bullets(self, items: Sequence[str]) -> str:
        return "\n".join(f"- {markdown(item)}" for item in items)

    def paragraph(self, text: str) -> str:
        return markdown(text)

    def warning(self, text: str) -> str:
        return f"> **Warning:** {markdown(text)}"

    def command(self, lead: str, command: str) -> str:
        return f"{lead}\n\n    {printable(command)}"

    def table(self, table: tables.Table, depth: int) -> str:
        rows = [
            [*map(markdown, row)] if len(row) > 1 else [f"**{markdown(row[0])}**"]
            for row in table.rows
        ]
        body = tabulate(
            rows,
            [*map(markdown, table.header)],
            tablefmt="pipe",
            colalign=["right" if side == "r" else "left" for side in table.align],
            disable_numparse=True,
        )
        return "\n\n".join([self.heading(table.title, depth), body, *map(markdown, table.notes)])


class Latex:
    r"""The blocks of a LaTeX fragment for `\input`."""

    data_sets_per_table = 3

    def heading(self, text: str, depth: int) -> str:
        if depth > 1:
            return rf"\subsubsection*{{{latex(text)}}}"
        needs = r"% Needs \usepackage{booktabs,longtable}; for names in other scripts, XeLaTeX too."
        return f"{needs}\n\n\\subsection*{{{latex(text)}}}"

    def bullets(self, items: Sequence[str]) -> str:
        lines = [rf"\item {latex(item)}" for item in items]
        return "\n".join([r"\begin{itemize}", *lines, r"\end{itemize}"])

    def paragraph(self, text: str) -> str:
        return rf"\noindent {latex(text)}"

    def warning(self, text: str) -> str:
        return rf"\noindent\textbf{{Warning:}} {latex(text)}"

    def command(self, lead: str, command: str) -> str:
        return rf"\noindent {lead} \texttt{{{latex(command)}}}"

    def table(self, table: tables.Table, depth: int) -> str:
        rows = []
        for name, *cells in table.rows:
            if cells:
                rows.append([latex(name), *(_MINUS.sub("$-$", latex(cell)) for cell in cells)])
            else:  # A heading takes no width, so that it does not widen the first column.
                heading = rf"\makebox[0pt][l]{{\emph{{{latex(name)}}}}}"
                rows.append([heading] + [""] * len(table.header[1:]))
        longest = max(len(row[0]) for row in table.rows if len(row) > 1)
        first_column = r"p{0.25\linewidth}" if longest > _LONGEST_UNWRAPPED else "l"
        frame = pd.DataFrame(rows, columns=[*map(latex, table.header)])
        body = frame.style.hide().to_latex(
            environment="longtable",
            column_format=first_column + table.align[1:],
            caption=latex(table.title),
            hrules=True,
        )
        notes = "".join(f"\\noindent {latex(note)}\\par\n" for note in table.notes)
        return f"\\begingroup\\footnotesize\\raggedright\n{body}{notes}\\endgroup"


def render(contents: Contents, markup: Markdown | Latex) -> str:
    """The whole document: the answer, each study's tables, and then the searches."""
    blocks = [markup.heading(contents.name, 1)]
    if contents.studies:
        failures = [f"Failed: {cause.affected}: {cause.text}" for cause in contents.causes]
        blocks.append(markup.bullets([statement.text for statement in contents.answer] + failures))
        if contents.to_settle:
            blocks.append(markup.command(f"{SETTLE}:", contents.to_settle))
        blocks.append(markup.paragraph(f"Cost: {contents.cost.text}"))
    for study in contents.studies:
        if contents.is_suite:
            blocks.append(markup.heading(study.manifest.name, 2))
            blocks.append(markup.bullets([statement.text for statement in member_answer(study)]))
        blocks += map(markup.warning, study_warnings(study))
        for table in _tables(study, markup.data_sets_per_table):
            blocks.append(markup.table(table, 3 if contents.is_suite else 2))
    for search in contents.searches:
        blocks.append(markup.heading(search.title, 2))
        blocks.append(markup.bullets([statement.text for statement in search.answer]))
        blocks += [markup.table(table, 3) for table in search.tables]
    return "\n\n".join(blocks) + "\n"


def _tables(study: Findings, data_sets_per_table: int) -> list[tables.Table]:
    found = [tables.ranking(study)] if study.ranking else []
    if len({panel.data for panel in study.panels}) > 1:
        found += tables.data_set_tables(study, spread=True, columns=data_sets_per_table)
    for panel in study.panels:
        found += [tables.levels(study, panel), *tables.sizes(study, panel)]
    return found + together.tables(study)
