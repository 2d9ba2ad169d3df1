"""Put studies from the store beside the tables of Zhang & Wallace 2015, and check its findings.

python analysis/compare.py region-size dropout --markdown
"""

import re
from collections.abc import Iterator, Sequence

import beside
import claims
import click
import pandas as pd
import results

from knobwise import InputError

Section = tuple[str, pd.DataFrame, list[str]]
"""A heading, a table, and the sentences below it."""


def table_sections(ours: Sequence[results.Result]) -> Iterator[Section]:
    for table in beside.tables(ours):
        rows = table.rows.assign(difference=table.rows["difference"].map("{:+.2f}".format))
        idle = [name for name in ("vectors", "note") if (rows[name] == "").all()]
        yield f"Table {table.number}: {table.title}", rows.drop(columns=idle), table.remarks


def as_text(heading: str, rows: pd.DataFrame, remarks: list[str]) -> str:
    cells = [list(rows.columns), *rows.astype(str).to_numpy().tolist()]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    lines = ["  ".join(map(str.ljust, line, widths)).rstrip() for line in cells]
    return "\n".join([heading, *lines, *remarks])


def as_markdown(heading: str, rows: pd.DataFrame, remarks: list[str]) -> str:
    cells = [rows.columns, ["---"] * rows.shape[1], *rows.astype(str).to_numpy()]
    lines = [f"| {' | '.join(map(_escaped, line))} |" for line in cells]
    return "\n".join([f"### {heading}", "", *lines, "", _escaped(" ".join(remarks))])


def _escaped(text: str) -> str:
    """A vector file may be called anything."""
    return re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", " ".join(text.split()))


@click.command()
@click.argument("studies", nargs=-1, required=True)
@click.option("--markdown", is_flag=True, help="Print Markdown instead of plain text.")
def main(studies: tuple[str, ...], markdown: bool) -> None:
    """Put STUDIES, which have been run, beside the tables of Zhang & Wallace 2015."""
    try:
        ours = results.load(studies)
    except InputError as error:
        raise click.UsageError(str(error)) from None
    found = list(table_sections(ours))
    if not found:
        click.echo("No finished config of these studies is one that the paper ran.", err=True)
    found.append(("The paper's findings", claims.check(ours), ["Each is judged on what was run."]))
    render = as_markdown if markdown else as_text
    click.echo("\n\n".join(render(*section) for section in found))


if __name__ == "__main__":
    main()
