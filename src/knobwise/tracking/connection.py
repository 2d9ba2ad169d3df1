"""The one place that imports MLflow's client, with its telemetry and chatter off."""

import errno
import logging
import os
import re
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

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

_REACH_SECONDS = 5
_DATABASE_PORTS = {"postgresql": 5432, "mysql": 3306, "mssql": 1433}


class StoreError(InputError):
    """The store is down, full or damaged, or refuses this user."""


def check_reachable(location: Location) -> None:
    """Raise `OSError` if the server does not answer. MLflow itself may take minutes to say so."""
    try:
        parts = urlsplit(location.uri)
        port = parts.port or _DATABASE_PORTS.get(parts.scheme.partition("+")[0])
    except ValueError:
        raise OSError("it is not a valid URI") from None
    if location.is_server:
        import requests

        try:
            requests.get(f"{str(location).rstrip('/')}/health", timeout=_REACH_SECONDS)
        except requests.exceptions.SSLError:
            pass  # it is there, and MLflow knows which certificates to trust
        except requests.Timeout:
            raise OSError(f"no answer in {_REACH_SECONDS} s") from None
        except requests.ConnectionError:
            raise OSError("no server is there") from None
    elif parts.hostname and port:
        socket.create_connection((parts.hostname, port), _REACH_SECONDS).close()


def quieten_mlflow() -> None:
    """Call it before anything else imports MLflow."""
    for name, value in QUIET_ENVIRONMENT.items():
        os.environ.setdefault(name, value)
    import mlflow  # noqa: F401  (it sets its loggers' levels)

    for name in ("mlflow.store", "alembic"):
        logging.getLogger(name).setLevel(logging.ERROR)


def mlflow_client(uri: str) -> "MlflowClient":
    quieten_mlflow()
    from mlflow import MlflowClient

    try:
        return MlflowClient(uri)
    except ModuleNotFoundError as error:
        raise InputError(
            f"This tracking URI needs the package {error.name}. For PostgreSQL, install knobwise "
            "with its `postgres` extra and begin the URI with postgresql+psycopg://."
        ) from None


def store_errors() -> tuple[type[Exception], ...]:
    """What a store that is down, full or damaged raises."""
    import sqlite3

    from mlflow.exceptions import MlflowException
    from sqlalchemy.exc import SQLAlchemyError

    return MlflowException, SQLAlchemyError, sqlite3.Error, OSError


def describe(error: Exception, location: Location) -> str:
    """An error's message in one short line, without the store's password."""
    text = re.sub(r"(?<=://)[^/\s]*@", "", str(error).replace(location.uri, str(location)))
    return " ".join(text.split())[:300]


@contextmanager
def explaining_errors(location: Location) -> Iterator[None]:
    try:
        yield
    except OSError as error:  # apart, as naming the others imports MLflow
        raise _unusable(error, location) from None
    except store_errors() as error:
        raise _unusable(error, location) from None


def _unusable(error: Exception, location: Location) -> StoreError:
    fix = (
        "Check that the disk has room and that KNOBWISE_HOME names the right folder."
        if location.embedded or getattr(error, "errno", None) == errno.ENOSPC
        else "Check MLFLOW_TRACKING_URI, the credentials, and that the server is up."
    )
    return StoreError(
        f"Cannot use the MLflow store at {location} ({describe(error, location)}). {fix}"
    )
