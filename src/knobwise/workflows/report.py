"""`report`: analyse a stored study. It needs the store and nothing else."""

import itertools
import logging
import os
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, get_args

from knobwise.analysis.report import Report
from knobwise.analysis.selection.record import Search
from knobwise.errors import InputError
from knobwise.records import BASELINE, Goal, Manifest, StudyRecord
from knobwise.tracking import Location, Store
from knobwise.tracking.history import with_history
from knobwise.tracking.pending import trials_in_outbox
from knobwise.tracking.searches import stored_searches
from knobwise.values import decode
from knobwise.wording import counted
from knobwise.workflows.request import starter_name

log = logging.getLogger(__name__)

Target = str | os.PathLike[str] | None
_DECISIVE = ("baseline", "factors", "across", "replicates", "folds", "seed")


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
    name = stored_name(study, store)
    searches = searches_of(store, name)
    if searches and name not in {stored.name for stored in store.studies() if stored.has_run}:
        return Report(name, [], metric, searches)
    records = [with_history(store, record) for record in store.read(name)]
    warn_of_outbox(store, records)
    _say_which_version(study, [record.manifest for record in records])
    levels = (level for record in records for level in record.manifest.levels)
    baselines = {level.config for level in levels if level.factor == BASELINE}
    current = [search for search in searches if any(map(search.fits_baseline, baselines))]
    if len(current) < len(searches):
        log.warning("A search is left out, as it had other data or another baseline.")
    return Report(name, records, metric, current, goal)


def warn_of_outbox(store: Store, records: Sequence[StudyRecord]) -> None:
    if not (waiting := trials_in_outbox(store.location)):
        return
    unread = {
        trial
        for record in records
        for config in record.manifest.configs.values()
        for trial in itertools.chain(*config.trials)
        if trial in waiting and trial not in record.outcomes
    }
    if unread:
        log.warning(
            "This leaves out %s still on the way to MLflow. If the study's run has ended, run it "
            "again: that delivers them.",
            counted(len(unread), "finished trial"),
        )


def report_of(store: Store, name: str) -> Report:
    """Of a study that has been run, without its searches."""
    return Report(name, [with_history(store, record) for record in store.read(name)])


def searches_of(store: Store, study: str) -> list[Search]:
    """The study's newest finished search on each data set."""
    if not (stored := list(stored_searches(store, study))):
        return []
    from pydantic import TypeAdapter

    searches = TypeAdapter(list[Search]).validate_python(stored)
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


def stored_name(study: Any, store: Store) -> str:
    """The name of a stored study, or of the one that `run` makes of a file."""
    if isinstance(study, Mapping):
        return str(study.get("name", "study"))
    if not isinstance(study, str | os.PathLike):
        return starter_name(study)
    given = os.fspath(study)
    if (keys := _file_keys(given)) is not None:
        return str(keys.get("name", Path(given).stem))
    names = {stored.name for stored in store.studies()}
    return next((name for name in (given, starter_name(given)) if name in names), given)


def _file_keys(study: Any) -> dict[str, Any] | None:
    """None unless it is a study file."""
    given = os.fspath(study) if isinstance(study, str | os.PathLike) else ""
    if not (given.lower().endswith((".yaml", ".yml")) and Path(given).is_file()):
        return None
    from knobwise.search_spaces.document import Document

    return Document.read(Path(given)).content


def _say_which_version(study: Any, manifests: Sequence[Manifest]) -> None:
    """The store has the study as it was last run, which may not be as its file has it."""
    commands = [one.command for one in manifests if "--set" in shlex.split(one.command)]
    keys, stored = _file_keys(study) or {}, manifests[0].study
    changed = [
        key for key in _DECISIVE if key in keys and (keys[key] or 0) != (stored.get(key) or 0)
    ]
    if commands:
        log.info("This is the study as it was last run: %s", commands[0])
    elif changed:
        log.info(
            "This is the study as it was last run. Its file has changed since, in `%s`.", changed[0]
        )
