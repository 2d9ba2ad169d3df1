"""The one place that imports MLflow's client, with its telemetry and chatter off."""

import errno
import logging
import os
import re
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from knobwise.errors import InputError
from knobwise.proxy import through_proxy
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
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "30",
}

_REACH_SECONDS = 5
_DATABASE_PORTS = {"postgresql": 5432, "mysql": 3306, "mssql": 1433}
_CLOUD_ERRORS = (
    ("boto3.exceptions", "Boto3Error"),
    ("botocore.exceptions", "BotoCoreError"),
    ("botocore.exceptions", "ClientError"),
    ("google.api_core.exceptions", "GoogleAPIError"),
    ("google.auth.exceptions", "GoogleAuthError"),
    ("azure.core.exceptions", "AzureError"),
)
"""MLflow lets these through from an object store."""
_OLDEST_SERVER = (3, 2)
"""Older ones cannot delete an experiment's tag, which is how a lock is released."""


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

        url = str(location).rstrip("/")
        try:
            requests.get(f"{url}/health", timeout=_REACH_SECONDS)
        except requests.exceptions.SSLError:
            pass  # it is there, and MLflow knows which certificates to trust
        except requests.Timeout:
            raise OSError(f"no answer in {_REACH_SECONDS} s{through_proxy(url)}") from None
        except requests.ConnectionError:
            raise OSError(f"no server is there{through_proxy(url)}") from None
    elif parts.hostname and port:
        socket.create_connection((parts.hostname, port), _REACH_SECONDS).close()


def require_recent_server(location: Location) -> None:
    """A hosted service that does not tell its version is taken to be recent."""
    from mlflow.utils.credentials import get_default_host_creds
    from mlflow.utils.rest_utils import http_request

    answer = http_request(get_default_host_creds(location.uri), "/version", "GET")
    told = re.match(r"(\d+)\.(\d+)\.\d+", answer.text) if answer.ok else None
    if told and (int(told[1]), int(told[2])) < _OLDEST_SERVER:
        raise InputError(
            f"The MLflow server at {location} has version {told[0]}, and knobwise writes only to "
            f"{'.'.join(map(str, _OLDEST_SERVER))} or later. Upgrade it, or unset "
            "MLFLOW_TRACKING_URI to use a store of your own."
        )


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

    of_clouds = [
        getattr(sys.modules[module], name)
        for module, name in _CLOUD_ERRORS
        if module in sys.modules
    ]
    return MlflowException, SQLAlchemyError, sqlite3.Error, OSError, *of_clouds


def describe(error: Exception, location: Location) -> str:
    """An error's message in one short line, without the store's password."""
    if isinstance(error, ModuleNotFoundError):
        extra = ", as knobwise's `s3` extra does" if error.name in ("boto3", "botocore") else ""
        package = "boto3" if extra else error.name
        return f"its artifacts need the package {package}. Install it{extra}"
    text = re.sub(r"(?<=://)[^/\s]*@", "", str(error).replace(location.uri, str(location)))
    text = " ".join(text.split())  # the reason may be at either end, with long paths between
    return text if len(text) <= 400 else f"{text[:200]} … {text[-200:]}"


@contextmanager
def explaining_errors(location: Location) -> Iterator[None]:
    try:
        yield
    except OSError as error:  # apart, as naming the others imports MLflow
        raise _unusable(error, location) from None
    except ModuleNotFoundError as error:
        raise InputError(
            f"Cannot use the MLflow store at {location}: {describe(error, location)}."
        ) from None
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
