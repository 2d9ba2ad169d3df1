"""The environment of the Tune driver, which keeps Ray quiet and an embedded Ray on loopback.

Ray reads most of these variables once, on import. That is one reason for the driver to be a
process of its own: the caller's environment stays as it was.
"""

import json
import os
import re
import site
import sys
import tempfile
from pathlib import Path

REAL_HOME = "KNOBWISE_REAL_HOME"
_FOLDER = "KNOBWISE_WORKING_FOLDER"
TOKEN_ADVICE = (
    "Put the cluster's token in RAY_AUTH_TOKEN or ~/.ray/auth_token, or set "
    "RAY_AUTH_MODE=disabled if the cluster has none."
)

_JOB_CONFIG = "RAY_JOB_CONFIG_JSON_ENV_VAR"

_ALWAYS = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "",
    # Under `uv run`, Ray would upload the working folder and have uv start each worker in it.
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
    "RAY_CHDIR_TO_TRIAL_DIR": "0",
    # The store is the record of a study, so Tune needs neither log files nor snapshots.
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_GLOBAL_CHECKPOINT_S": "1000000",
    "TUNE_DISABLE_SIGINT_HANDLER": "1",
}

# Ray appends about 65 characters, a socket's path may have 103 on macOS, and Ray takes only ASCII.
_PLAIN_FOLDER = re.compile(r"[\w./-]{1,20}", re.ASCII)


def cluster_address() -> str | None:
    """The Ray to join: one that this process has started or joined, else `RAY_ADDRESS`."""
    ray = sys.modules.get("ray")
    if ray is not None and ray.is_initialized():
        return str(ray.get_runtime_context().gcs_address)
    address = os.environ.get("RAY_ADDRESS")
    return None if address in (None, "", "local") else address


def make_scratch_folder() -> Path:
    """A private folder for Ray's sockets, logs and token."""
    usual = _PLAIN_FOLDER.fullmatch(tempfile.gettempdir())
    return Path(tempfile.mkdtemp(prefix="knobwise", dir=None if usual else "/tmp"))


def driver_environment(scratch: Path, *, embedded: bool) -> dict[str, str]:
    environment = {**os.environ, **_ALWAYS}
    if path := os.environ.get("PYTHONPATH"):  # Ray starts in another folder
        environment["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, path.split(os.pathsep)))
    if not embedded:
        return environment
    # Ray asks the clouds' metadata addresses who hosts it, unless this file in HOME says so.
    home = scratch / "home"
    bootstrap = home / "ray_bootstrap_config.yaml"
    if not bootstrap.exists():
        home.mkdir(exist_ok=True)
        bootstrap.write_text("provider: {type: local}\n")
    return {
        **environment,
        "HOME": str(home),
        REAL_HOME: str(Path.home()),
        _FOLDER: str(Path.cwd()),
        "PYTHONUSERBASE": site.getuserbase(),
        # In spite of its name, this binds Ray to loopback on Linux too.
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        # Tune's actors have variables of their own, so they cannot use a worker started ahead.
        "RAY_enable_worker_prestart": "0",
        "RAY_prestart_worker_first_driver": "0",
        # There is no dashboard to show these.
        "RAY_enable_metrics_collection": "0",
        "RAY_task_events_report_interval_ms": "0",
    }


def is_job() -> bool:
    """Whether this process was started through Ray's Jobs API."""
    return _JOB_CONFIG in os.environ


def keep_job_files_from_workers() -> None:
    """In a job: have its trials run without the job's own files.

    Workers would inherit the job's runtime environment, and so each node would download the
    bundle, credentials and all. They get what they need from the object store.
    """
    config = json.loads(os.environ[_JOB_CONFIG])
    config["runtime_env"] = {}
    os.environ[_JOB_CONFIG] = json.dumps(config)


def restore_folders() -> None:
    """In a worker: give a model the user's working folder, and the HOME with its caches."""
    if folder := os.environ.get(_FOLDER):
        os.chdir(folder)
    if home := os.environ.get(REAL_HOME):
        os.environ["HOME"] = home
