"""`show`: a stored study as a study file."""

import shlex
from typing import Any

from knobwise.search_spaces.yaml_text import dump_yaml
from knobwise.tracking import Store
from knobwise.tracking.formats import SuiteManifest
from knobwise.tracking.searches import stored_searches
from knobwise.values import decode
from knobwise.wording import printable
from knobwise.workflows.report import open_store, stored_name

_PATHS = "Its paths start at the folder where its own study file was, so save it there."
_SUITE = "A suite. Save each study in the folder where its file was, and put that into `include`:"
_OBJECTS = "It was run from Python. A frame or a function is given by its name: put a path there."


def study_yaml(study: Any) -> str:
    """With the defaults filled in, after a comment on how it was run."""
    store = open_store()
    notes, keys = _stored_keys(store, stored_name(study, store))
    return "".join(f"# {printable(note)}\n" for note in notes) + dump_yaml(keys)


def study_keys(study: Any) -> dict[str, Any]:
    store = open_store()
    return _stored_keys(store, stored_name(study, store))[1]


def _stored_keys(store: Store, name: str) -> tuple[list[str], dict[str, Any]]:
    """A manifest has no `tune` section, so that is the newest search's."""
    # Release 0.1.0 did not store a search's keys.
    search = next((one for one in stored_searches(store, name) if "keys" in one), None)
    searched = decode(search["keys"]) if search else {}
    if search and not any(one.name == name and one.has_run for one in store.studies()):
        return _runnable(search["command"], searched)
    manifest, _ = store.manifest(name)
    if not isinstance(manifest, SuiteManifest):
        return _runnable(manifest.command, manifest.study | {"tune": searched.get("tune")})
    files = {one: store.location.report_path(one).stem + ".yaml" for one in manifest.include}
    notes = [f"  knobwise show {shlex.quote(one)} > {file}" for one, file in files.items()]
    keys = {"name": name, "include": list(files.values())}
    return [_SUITE, *notes], keys


def _runnable(command: str, study: dict[str, Any]) -> tuple[list[str], dict[str, Any]]:
    """Without what stands for a key that was not given."""
    keys = {key: value for key, value in study.items() if value not in (None, "", [], {})}
    if len(data := keys.get("data", [])) == 1 and data[0].keys() == {"path"}:
        keys["data"] = data[0]["path"]
    if isinstance(metric := keys["metric"], dict):
        keys["metric"] = {key: value for key, value in metric.items() if value is not None}
        if keys["folds"] == 1:
            del keys["folds"]
    return [f"It was run as: {command}" if command else _OBJECTS, _PATHS], keys
