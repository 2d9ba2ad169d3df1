"""`report`: analyse a stored study. It needs the store and nothing else."""

import logging
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, get_args

from knobwise.analysis.report import Report
from knobwise.analysis.selection.record import Search
from knobwise.errors import InputError
from knobwise.records import BASELINE, Goal
from knobwise.tracking import Location, Store
from knobwise.tracking.history import with_history
from knobwise.tracking.searches import stored_searches
from knobwise.values import decode
from knobwise.workflows.request import starter_name

log = logging.getLogger(__name__)

Target = str | os.PathLike[str] | None


def write_report(
    report: Report, html: Target, csv: Target, markdown: Target, latex: Target
) -> list[Path]:
    """Write the files that are named. The trials go beside `csv`, with `-trials` in the name."""
    formats = ((html, report.to_html), (markdown, report.to_markdown), (latex, report.to_latex))
    texts = {Path(target): render() for target, render in formats if target}
    if csv:
        path = Path(csv)
        texts[path] = report.to_csv("results")
        texts[path.parent / f"{path.stem}-trials{path.suffix}"] = report.to_csv("trials")
    for path, text in texts.items():
        write_file(path, text)
    return list(texts)


def stored_report(study: Any, metric: str | None = None, goal: Goal | None = None) -> Report:
    """`study` is a stored study's name, or whatever was given to `run`."""
    if goal not in (None, *get_args(Goal)):
        raise InputError(f"The goal is maximize or minimize, not {goal!r}.")
    store = open_store()
    name = _name(study, store)
    searches = searches_of(store, name)
    if searches and name not in {stored.name for stored in store.studies()}:
        return Report(name, [], metric, searches)
    records = [with_history(store, record) for record in store.read(name)]
    levels = (level for record in records for level in record.manifest.levels)
    baselines = {level.config for level in levels if level.factor == BASELINE}
    current = [search for search in searches if any(map(search.fits_baseline, baselines))]
    if len(current) < len(searches):
        log.warning("A search is left out, as it had other data or another baseline.")
    return Report(name, records, metric, current, goal)


def searches_of(store: Store, study: str) -> list[Search]:
    """The study's newest finished search on each data set."""
    from pydantic import TypeAdapter

    searches = TypeAdapter(list[Search]).validate_python(list(stored_searches(store, study)))
    return [search.with_settings(decode) for search in searches]


def open_store() -> Store:
    location = Location.from_environment()
    if not location.exists:
        raise InputError(
            f"There is no store in {location}. Run a study first, such as `knobwise demo`, or set "
            "KNOBWISE_HOME or MLFLOW_TRACKING_URI to where yours is."
        )
    return Store.open(location)


def write_file(path: Path, text: str) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8", errors="replace", newline="")
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose another file.") from None


def _name(study: Any, store: Store) -> str:
    if isinstance(study, Mapping):
        return str(study.get("name", "study"))
    if not isinstance(study, str | os.PathLike):
        return starter_name(study)
    given = os.fspath(study)
    if given.lower().endswith((".yaml", ".yml")) and Path(given).is_file():
        from knobwise.search_spaces.document import Document

        return str(Document.read(Path(given)).content.get("name", Path(given).stem))
    names = {stored.name for stored in store.studies()}
    candidates = (given, starter_name(given))
    return next((name for name in candidates if name in names or searches_of(store, name)), given)
