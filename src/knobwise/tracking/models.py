"""An export as an MLflow model: a loader module and its files, so nothing is pickled."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from knobwise import __version__
from knobwise.tracking import names
from knobwise.tracking.connection import QUIET_ENVIRONMENT
from knobwise.tracking.entities import RunData, texts
from knobwise.tracking.experiment import open_experiment
from knobwise.tracking.store import Store

_NAME = "model"


@dataclass(frozen=True)
class LoggedExport:
    study: str
    folder: Path
    files: Sequence[Path]
    params: Mapping[str, Any]
    metrics: Mapping[str, float]
    note: str


def write_model_files(folder: Path, loader_module: str, libraries: Sequence[str]) -> None:
    """Make an empty folder an MLflow model, whose loader is given the folder itself."""
    # With uv's detection on, MLflow would copy in the project files of the current folder.
    for name, value in {**QUIET_ENVIRONMENT, "MLFLOW_UV_AUTO_DETECT": "false"}.items():
        os.environ.setdefault(name, value)
    from mlflow import pyfunc

    requirements = [f"knobwise=={__version__}", *libraries]
    pyfunc.save_model(str(folder), loader_module=loader_module, pip_requirements=requirements)


def log_model(store: Store, export: LoggedExport) -> str:
    """Log a run called `export` and its model in the study's experiment. Returns its URI."""
    from mlflow.entities import LoggedModelOutput

    client = store.client
    with store.explaining_errors():
        experiment = open_experiment(store, export.study)
        _clear_interrupted(store, experiment)
        tags = texts({names.KIND: "export", names.NOTE: export.note})
        run = client.create_run(experiment, tags=tags, run_name="export").info.run_id
        metrics = [(name, 0, value) for name, value in export.metrics.items()]
        RunData(export.params, metrics).log(client, run)
        client.set_terminated(run)  # now, so that no kill leaves it running
        params = texts(export.params)
        model = client.create_logged_model(experiment, _NAME, source_run_id=run, params=params)
        for file in export.files:
            within = "/".join(file.parent.relative_to(export.folder).parts)
            client.log_model_artifact(model.model_id, str(file), within or None)
        client.log_outputs(run, [LoggedModelOutput(model.model_id, step=0)])
        client.finalize_logged_model(model.model_id, "READY")
    return model.model_uri


def _clear_interrupted(store: Store, experiment: str) -> None:
    """Delete the unfinished run or the half-uploaded model of an export that was killed."""
    client, ours = store.client, f"tags.`{names.KIND}` = 'export'"
    runs = {run.info.run_id: run.info.status for run in client.search_runs([experiment], ours)}
    unfinished = {run for run, status in runs.items() if status == "RUNNING"}
    for model in client.search_logged_models([experiment]):
        if model.source_run_id in runs and model.status == "PENDING":
            client.delete_logged_model(model.model_id)
            unfinished.add(model.source_run_id)
    for run in unfinished:
        client.delete_run(run)
