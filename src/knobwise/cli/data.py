"""`data show`."""

from pathlib import Path
from typing import Any

import click

from knobwise.cli import options
from knobwise.cli.group import main
from knobwise.cli.output import print_json, print_line, print_table

_MOST_CLASSES = 50


@main.group()
def data() -> None:
    """Look at labelled data."""


@data.command("show")
@click.argument("file")
@options.columns
@options.sheet
@options.encoding
@options.as_json
def show_data(file: str, as_json: bool, **keys: Any) -> None:
    """Say how a labelled file, a folder or a named data set is understood."""
    from knobwise.data.source import DataSource, describe

    found = describe(DataSource(file, **keys), base=Path())
    if as_json:
        print_json(found)
        return
    size = f"in {len(found['classes']):,} classes"
    if found["task"] == "regression":
        size = "for regression, with labels from {:,.10g} to {:,.10g}".format(*found["label_range"])
    has_text = any(row["text"] for row in found["examples"])
    if has_text:
        size += f", {found['duplicates']:,} with a repeated text"
    print_line(f"{file}: {found['rows']:,} rows {size}. {found['skipped']:,} skipped.")
    for sentence in [*found["notes"], *(f"Warning: {text}" for text in found["warnings"])]:
        print_line(sentence)
    if found["classes"]:
        _print_classes(found["classes"])
    if columns := found["columns"]:
        rows = [(str(one["name"]), one["type"], f"{one['missing']:,}") for one in columns]
        print_line("")
        print_table(rows, ["column", "type", "missing"], numbers=1)
    if has_text:
        texts = [
            (str(row["label"]), " ".join(row["text"].split())[:200]) for row in found["examples"]
        ]
        print_line("")
        print_table(texts, ["label", "first texts"])


def _print_classes(counts: dict[str, int]) -> None:
    classes = sorted(counts.items(), key=lambda entry: -entry[1])
    rows = [(name, f"{count:,}") for name, count in classes[:_MOST_CLASSES]]
    if rest := classes[_MOST_CLASSES:]:
        rows.append((f"({len(rest):,} more)", f"{sum(count for _, count in rest):,}"))
    print_line("")
    print_table(rows, ["class", "rows"], numbers=1)
