"""The commands `list`, `show`, `delete`, `vectors show` and `ui`."""

import textwrap
from pathlib import Path
from typing import Any

import click

from knobwise.cli import options
from knobwise.cli.group import main
from knobwise.cli.output import print_json, print_line, print_table
from knobwise.wording import counted, listed
from knobwise.workflows.console import for_terminal

_TITLES = {"shipped": "Shipped studies", "data": "Data sets", "vectors": "Word vectors"}


@main.command("list")
@click.option("--all", "in_full", is_flag=True, help="Describe what can be run by name, too.")
@options.as_json
def list_studies(in_full: bool, as_json: bool) -> None:
    """List the stored studies, then the shipped studies and the named data sets and vectors."""
    from knobwise.workflows.list_studies import listing

    found = listing(with_texts=not as_json)
    if as_json:
        print_json(found)
        return
    _print_stored(found["stored"])
    for kind, title in _TITLES.items():
        print_line("")
        if found["stored"] and not in_full:
            names = f"{title}: {', '.join(entry['name'] for entry in found[kind])}"
            print_line(textwrap.fill(names, 80, subsequent_indent="  ", break_on_hyphens=False))
        else:
            print_line(title)
            print_table([list(entry.values()) for entry in found[kind]])


def _print_stored(studies: list[dict[str, Any]]) -> None:
    from knobwise.analysis.cost import hours_text

    print_line("Studies in the store")
    rows = [
        [
            study["name"],
            study["state"],
            "{trials_done:,}/{trials_planned:,}".format(**study)
            if study["trials_planned"]
            else "-",
            study["baseline_text"] or "-",
            study["gain_text"] or "-",
            "-" if study["core_hours"] is None else hours_text(study["core_hours"]),
            study["date"][:10],
        ]
        for study in studies
    ]
    if not rows:
        print_table([["none yet"]])
        return
    header = ["study", "state", "trials", "baseline", "gain", "core-h", "date"]
    print_table(rows, header, numbers=5)
    if any(row[4].endswith("?") for row in rows):
        print_line("  The gain is the best level's. One with ? may be noise.")


@main.command()
@click.argument("study")
@options.as_json
def show(study: str, as_json: bool) -> None:
    """Print a stored study as YAML that `run` accepts."""
    from knobwise.values import as_json as plain
    from knobwise.workflows.show import study_keys, study_yaml

    if as_json:
        print_json(plain(study_keys(study)))
    else:
        click.echo(study_yaml(study).encode(), nl=False)  # UTF-8, whatever the locale


@main.command()
@click.argument("study")
@click.option("--yes", is_flag=True, help="Do not ask first.")
@options.as_json
def delete(study: str, yes: bool, as_json: bool) -> None:
    """Remove a study from the store for good. Trials that other studies use are kept."""
    from knobwise.workflows.delete import delete_study

    def confirm(facts: dict[str, Any]) -> None:
        if not yes:
            question = f"This deletes {_deletion_text(facts)} It cannot be undone. Go on?"
            click.confirm(for_terminal(question), abort=True, err=True)

    facts = delete_study(study, confirm)
    if as_json:
        print_json(facts)
    else:
        print_line(f"Deleted {_deletion_text(facts)}")


def _deletion_text(facts: dict[str, Any]) -> str:
    stages = f", {counted(len(facts['stages']), 'stage')} of its recipe" if facts["stages"] else ""
    text = f"{facts['study']}{stages} and {counted(facts['trials_deleted'], 'trial')}."
    if facts["kept_for"]:
        text += f" Kept for {listed(facts['kept_for'])}: {counted(facts['trials_kept'], 'trial')}."
    return text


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
