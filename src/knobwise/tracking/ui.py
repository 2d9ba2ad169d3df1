"""MLflow's UI on the store, served by this process alone."""

import logging
import os
import socket
import warnings
from collections.abc import Callable
from typing import Any

from knobwise.errors import InputError
from knobwise.tracking.store import Store

_HOST = "127.0.0.1"
_ASSISTANT = "/ajax-api/3.0/mlflow/assistant"
"""MLflow's chat with a language model. It can call out and run commands, so it is not served."""


def serve_ui(store: Store, port: int, ready: Callable[[str], None]) -> None:
    """Serve on loopback until interrupted. Port 0 picks a free one, and `ready` gets the address.

    `mlflow server` would add a supervisor, four workers and a job runner to the same application.
    """
    try:
        listener = socket.create_server((_HOST, port))
    except OSError as error:
        reason = os.strerror(error.errno or 0)
        raise InputError(f"Cannot use port {port}: {reason}. Choose another with --port.") from None
    os.environ["MLFLOW_SERVER_ENABLE_JOB_EXECUTION"] = "false"
    os.environ["MLFLOW_ENABLE_AI_GATEWAY"] = "false"
    import uvicorn
    from mlflow.server import constants
    from starlette.responses import Response

    os.environ[constants.BACKEND_STORE_URI_ENV_VAR] = store.location.uri
    os.environ[constants.REGISTRY_STORE_URI_ENV_VAR] = store.location.uri
    os.environ[constants.ARTIFACT_ROOT_ENV_VAR] = store.location.artifacts.as_uri()
    with warnings.catch_warnings(action="ignore"):  # of MLflow's own deprecated imports
        from mlflow.server.fastapi_app import app

    # The browser is told of its errors, among which are mere probes for optional features.
    logging.getLogger("mlflow.server.handlers").setLevel(logging.CRITICAL)

    async def without_assistant(scope: Any, receive: Any, send: Any) -> None:
        is_refused = scope.get("path", "").startswith(_ASSISTANT)
        await (Response(status_code=403) if is_refused else app)(scope, receive, send)

    with listener:
        ready(f"http://{_HOST}:{listener.getsockname()[1]}/")
        uvicorn.Server(uvicorn.Config(without_assistant, log_level="error")).run(sockets=[listener])
