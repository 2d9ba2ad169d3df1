"""`list`: what has been run, and what can be run by name."""

from typing import Any

from knobwise.data.source import named_data_sets
from knobwise.errors import InputError
from knobwise.search_spaces.document import Document
from knobwise.search_spaces.shipped import shipped_studies
from knobwise.text.vectors import NAMED
from knobwise.tracking import Location, Store
from knobwise.tracking.connection import StoreError
from knobwise.tracking.store import StoredStudy
from knobwise.workflows import summary
from knobwise.workflows.report import report_of, searches_of


def listing(*, with_texts: bool = False) -> dict[str, list[dict[str, Any]]]:
    """Names and descriptions, by kind. A stored study also has its figures, and those as text."""
    location = Location.from_environment()
    stored = []
    if location.exists:
        store = Store.open(location)
        fields = [*summary.FIELDS, *(("baseline_text", "gain_text") if with_texts else ())]
        stored = [_entry(study, _summary(store, study), fields) for study in store.studies()]
    kinds = {
        "shipped": {
            name: Document.read(path).content.get("description", "")
            for name, path in shipped_studies().items()
        },
        "data": {name: entry.description for name, entry in named_data_sets().items()},
        "vectors": NAMED,
    }
    return {"stored": stored} | {
        kind: [{"name": name, "description": text} for name, text in entries.items()]
        for kind, entries in kinds.items()
    }


def _entry(study: StoredStudy, figures: dict[str, Any], fields: list[str]) -> dict[str, Any]:
    return {
        "name": study.name,
        "description": f"{figures['state']} {study.date:%Y-%m-%d %H:%M} UTC",
        **{field: figures.get(field) for field in fields},
        "has_search": study.has_search,
        "date": study.date.isoformat(timespec="seconds"),
    }


def _summary(store: Store, study: StoredStudy) -> dict[str, Any]:
    """A study that was killed before its first report, or that 0.1.0 stored, is analysed."""
    if study.summary.get("format") == summary.FORMAT:
        return study.summary
    try:
        if study.has_run:
            return summary.study_summary(report_of(store, study.name).contents)
        searches = searches_of(store, study.name)
    except StoreError:
        raise
    except InputError:  # `report` says why
        searches = []
    return summary.search_summary(searches[0]) if searches else {"state": "damaged"}
