"""A real MLflow server on loopback, which serves its artifacts."""

import os
import shutil
import socket
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager, suppress

import psutil

from knobwise.tracking import Location
from tests.project import wait_until


def _answers(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
        return True
    return False


@contextmanager
def mlflow_server(folder, like):
    """Its address. It starts with a copy of an embedded store, which is far quicker to fill."""
    shutil.copytree(like.home, folder)
    database = Location(folder).uri
    with closing(sqlite3.connect(folder / "mlflow.db")) as tables, tables:
        for table, column in (("experiments", "artifact_location"), ("runs", "artifact_uri")):
            moved = f"UPDATE {table} SET {column} = replace({column}, ?, 'mlflow-artifacts:')"
            tables.execute(moved, [like.artifacts.as_uri()])
    options = [
        "--backend-store-uri",
        database,
        "--artifacts-destination",
        str(folder / "artifacts"),
    ]
    with serving(folder, options) as address:
        yield address


@contextmanager
def serving(folder, options, **variables):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    quiet = {"MLFLOW_DISABLE_TELEMETRY": "true", "DO_NOT_TRACK": "true"}
    quiet |= {"MLFLOW_MODEL_CATALOG_URI": "", "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    words = [sys.executable, "-m", "mlflow", "server", "--workers", "1", "--port", str(port)]
    words += options
    with (folder / "log").open("w") as log:
        process = subprocess.Popen(
            words, cwd=folder, env=os.environ | quiet | variables, stdout=log, stderr=log
        )
    try:
        wait_until(lambda: _answers(port) or process.poll() is not None, "the server")
        assert process.poll() is None, (folder / "log").read_text()
        yield f"http://127.0.0.1:{port}"
    finally:
        with suppress(psutil.NoSuchProcess):
            for child in psutil.Process(process.pid).children(recursive=True):
                child.kill()
        process.kill()
        process.wait()
