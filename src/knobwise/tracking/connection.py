"""The one place that imports MLflow's client, with its telemetry and chatter off."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from knobwise.errors import InputError
from knobwise.tracking.location import Location

if TYPE_CHECKING:
    from mlflow import MlflowClient

QUIET_ENVIRONMENT = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "DO_NOT_TRACK": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    # MLflow would retry for minutes. The writer retries by itself, and a reader should hear soon.
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "2",
    "MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR": "1",
}


def mlflow_client(uri: str) -> "MlflowClient":
    for name, value in QUIET_ENVIRONMENT.items():
        os.environ.setdefault(name, value)
    from mlflow import MlflowClient

    for name in ("mlflow.store", "alembic"):
        logging.getLogger(name).setLevel(logging.ERROR)
    return MlflowClient(uri)


def store_errors() -> tuple[type[Exception], ...]:
    """What a store that is down, full or damaged raises."""
    import sqlite3

    from mlflow.exceptions import MlflowException
    from sqlalchemy.exc import SQLAlchemyError

    return MlflowException, SQLAlchemyError, sqlite3.Error, OSError


def describe(error: Exception, location: Location) -> str:
    """An error's message in one short line, without the store's password."""
    text = str(error).replace(location.uri, str(location))
    return " ".join(text.split())[:300]


@contextmanager
def explaining_errors(location: Location) -> Iterator[None]:
    try:
        yield
    except store_errors() as error:
        fix = (
            "Check that the disk has room and that KNOBWISE_HOME names the right folder."
            if location.embedded
            else "Check MLFLOW_TRACKING_URI, the credentials, and that the server is up."
        )
        raise InputError(
            f"Cannot use the MLflow store at {location} ({describe(error, location)}). {fix}"
        ) from None
