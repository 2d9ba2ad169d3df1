"""Write a run and an artifact to a store, read them back, and remove them."""

import tempfile
import uuid
from contextlib import suppress
from pathlib import Path

from knobwise.errors import InputError
from knobwise.tracking.connection import describe, store_errors
from knobwise.tracking.experiment import check_served_artifacts
from knobwise.tracking.location import Location
from knobwise.tracking.store import Store

_FILE = "check.txt"


def round_trip(location: Location) -> None:
    """Raises `InputError`, with the fix."""
    if location.embedded:
        location.make_home()
    store, text = Store.open(location), uuid.uuid4().hex
    store.require_recent_server()
    client, name = store.client, f"knobwise doctor {text[:8]}"
    with store.explaining_errors():
        files = location.artifacts.as_uri() if location.embedded else None
        experiment = client.create_experiment(name, files)
        try:
            run = client.create_run(experiment).info
            client.log_param(run.run_id, "text", text)
            if location.is_server:
                check_served_artifacts(location, "a study", run.artifact_uri)
            stored = _artifact_round_trip(store, run.run_id, run.artifact_uri, text)
            client.set_terminated(run.run_id)
            if (client.get_run(run.run_id).data.params, stored) != ({"text": text}, text):
                raise OSError("it gave back something else than was written")
        finally:
            with suppress(*store_errors()):
                client.delete_experiment(experiment)


def _artifact_round_trip(store: Store, run: str, place: str, text: str) -> str:
    from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

    try:
        store.client.log_text(run, text, _FILE)
        with tempfile.TemporaryDirectory() as folder:
            stored = Path(store.client.download_artifacts(run, _FILE, folder)).read_text()
    except store_errors() as error:
        fix = (
            "Check that the server's --artifacts-destination has room, and that it may write there."
            if place.startswith("mlflow-artifacts:")
            else "Check that it exists and has room, and this machine's credentials for it."
        )
        raise InputError(
            f"The artifact store at {place.rsplit('/', 2)[0]} cannot be written or read "
            f"({describe(error, store.location)}). {fix}"
        ) from None
    with suppress(*store_errors()):  # it may be written to and not deleted from
        get_artifact_repository(place, store.location.uri).delete_artifacts()
    return stored
