"""The commands that only show things: `list`, `vectors show` and `ui`."""

from pathlib import Path

import click

from knobwise.cli import options
from knobwise.cli.group import main
from knobwise.cli.output import print_json, print_line, print_table

_TITLES = {
    "shipped": "Shipped studies",
    "data": "Data sets",
    "vectors": "Word vectors",
    "stored": "Studies in the store",
}


@main.command("list")
@options.as_json
def list_studies(as_json: bool) -> None:
    """List the shipped studies, the named data sets and vectors, and the stored studies."""
    from knobwise.workflows.list_studies import listing

    found = listing()
    if as_json:
        print_json(found)
        return
    for position, (kind, entries) in enumerate(found.items()):
        if position:
            print_line("")
        print_line(_TITLES[kind])
        print_table([list(entry.values()) for entry in entries] or [["none yet"]])


@main.group()
def vectors() -> None:
    """Look at word vectors."""


@vectors.command("show")
@click.argument("file")
@options.as_json
def show_vectors(file: str, as_json: bool) -> None:
    """Say how a vector file is understood. Named vectors are downloaded first."""
    from knobwise.text.vectors import describe_vectors

    found = describe_vectors(file, Path())
    if as_json:
        print_json(found)
        return
    words = "" if found["words"] is None else f"{found['words']:,} words, "
    print_line(f"{found['name']}: {found['form']}, {words}{found['width']:,} wide.")
    if found["first_words"]:
        print_line(f"The first words: {' '.join(found['first_words'])}")
    for note in found["notes"]:
        print_line(note)


@main.command()
@click.option(
    "--port", type=click.IntRange(0, 65535), default=5000, show_default=True, help="0 picks one."
)
@click.option("--no-browser", is_flag=True, help="Only print the address.")
def ui(port: int, no_browser: bool) -> None:
    """Browse the store in MLflow's UI, on this machine only, until Ctrl-C."""
    from knobwise.workflows.ui import browse

    browse(port, browser=not no_browser)
