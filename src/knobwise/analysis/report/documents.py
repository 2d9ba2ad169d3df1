"""The report as Markdown and as LaTeX, to paste into a pull request or a paper."""

import re
from collections.abc import Sequence

from knobwise.analysis.findings import Findings
from knobwise.analysis.report import escaping, tables
from knobwise.analysis.report.answer import Statement
from knobwise.analysis.report.contents import Contents, cautions, member_answer

_LONGEST_UNWRAPPED = 20
_MINUS = re.compile(r"-(?=\d)")


def to_markdown(contents: Contents) -> str:
    """GitHub's dialect, for its tables."""
    blocks = [f"# {escaping.markdown(contents.name)}", _markdown_list(_opening(contents))]
    for study in contents.studies:
        if contents.is_suite:
            blocks.append(f"## {escaping.markdown(study.manifest.name)}")
            blocks.append(_markdown_list(_sentences(member_answer(study))))
        blocks += [f"> **Warning:** {escaping.markdown(text)}" for text in cautions(study)]
        depth = "###" if contents.is_suite else "##"
        for table in _tables(study, columns=8):
            blocks += [f"{depth} {escaping.markdown(table.title)}", _markdown_table(table)]
            blocks += map(escaping.markdown, table.notes)
    for search in contents.searches:
        blocks.append(f"## {escaping.markdown(search.title)}")
        blocks.append(_markdown_list(_sentences(search.answer)))
        for table in search.tables:
            blocks += [f"### {escaping.markdown(table.title)}", _markdown_table(table)]
    return "\n\n".join(blocks) + "\n"


def to_latex(contents: Contents) -> str:
    """A fragment for `\\input`."""
    blocks = [
        r"% Needs \usepackage{booktabs,longtable}; for names in other scripts, XeLaTeX too.",
        rf"\subsection*{{{escaping.latex(contents.name)}}}",
        *([_latex_list(_opening(contents))] if contents.studies else []),
    ]
    for study in contents.studies:
        if contents.is_suite:
            blocks.append(rf"\subsubsection*{{{escaping.latex(study.manifest.name)}}}")
            blocks.append(_latex_list(_sentences(member_answer(study))))
        blocks += [rf"\noindent\textbf{{Warning:}} {escaping.latex(w)}" for w in cautions(study)]
        blocks += map(_latex_table, _tables(study, columns=3))
    for search in contents.searches:
        blocks.append(rf"\subsubsection*{{{escaping.latex(search.title)}}}")
        blocks += [_latex_list(_sentences(search.answer)), *map(_latex_table, search.tables)]
    return "\n\n".join(blocks) + "\n"


def _sentences(statements: Sequence[Statement]) -> list[str]:
    return [statement.text for statement in statements]


def _opening(contents: Contents) -> list[str]:
    failures = [f"Failed: {cause.extent}: {cause.text}" for cause in contents.causes]
    return _sentences(contents.answer) + failures


def _tables(study: Findings, columns: int) -> list[tables.Table]:
    found = [tables.ranking(study)] if study.factors else []
    if len({panel.data for panel in study.panels}) > 1:
        found += tables.grids(study, spread=True, columns=columns)
    for panel in study.panels:
        found += [tables.levels(study, panel), *tables.sizes(study, panel)]
    return found


def _markdown_list(items: Sequence[str]) -> str:
    return "\n".join(f"- {escaping.markdown(item)}" for item in items)


def _markdown_table(table: tables.Table) -> str:
    lines = [
        [escaping.markdown(cell) for cell in table.header],
        ["--:" if side == "r" else ":--" for side in table.align],
    ]
    for row in table.rows:
        cells = [escaping.markdown(cell) for cell in row]
        lines.append(cells if len(row) > 1 else [f"**{cells[0]}**", *[""] * len(table.align[1:])])
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def _latex_list(items: Sequence[str]) -> str:
    lines = [rf"\item {escaping.latex(item)}" for item in items]
    return "\n".join([r"\begin{itemize}", *lines, r"\end{itemize}"])


def _latex_table(table: tables.Table) -> str:
    def line(cells: Sequence[str]) -> str:
        return " & ".join(cells) + r" \\"

    longest = max(len(row[0]) for row in table.rows if len(row) > 1)
    first = r"p{0.25\linewidth}" if longest > _LONGEST_UNWRAPPED else "l"
    body = []
    for row in table.rows:
        cells = [escaping.latex(cell) for cell in row]
        if len(row) == 1:
            body.append(rf"\multicolumn{{{len(table.align)}}}{{l}}{{\emph{{{cells[0]}}}}} \\*")
        else:
            body.append(line([cells[0], *(_MINUS.sub("$-$", cell) for cell in cells[1:])]))
    return "\n".join(
        [
            r"\begingroup\footnotesize\raggedright",
            rf"\begin{{longtable}}{{{first}{table.align[1:]}}}",
            rf"\caption{{{escaping.latex(table.title)}}} \\",
            r"\toprule",
            line([escaping.latex(cell) for cell in table.header]),
            r"\midrule",
            *body,
            r"\bottomrule",
            r"\end{longtable}",
            *(rf"\noindent {escaping.latex(note)}\par" for note in table.notes),
            r"\endgroup",
        ]
    )
