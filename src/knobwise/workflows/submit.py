"""`submit`: send a study to a cluster, and wait only until the job has passed its checks there."""

import logging
import os
import re
import secrets
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote, urlsplit

from knobwise.budget import parse_budget
from knobwise.designs.tune import Tune
from knobwise.errors import InputError
from knobwise.options import RunOptions
from knobwise.tracking import Location
from knobwise.tracking.location import CREDENTIALS
from knobwise.workflows.jobs import bundle
from knobwise.workflows.jobs.spec import JobSpec, PickledSpec
from knobwise.workflows.jobs.status import last_status, without_statuses
from knobwise.workflows.prepare import prepare
from knobwise.workflows.request import Request
from knobwise.workflows.status import connect, describe

if TYPE_CHECKING:
    from knobwise.cluster.jobs import Job, Jobs

log = logging.getLogger(__name__)

_COMMAND = "exec python -P -m knobwise.workflows.jobs"
_PATIENCE_SECONDS = 120


@dataclass(frozen=True)
class JobOptions:
    """What to do with the study."""

    retrain: bool = False
    tune: bool = False
    configs: int | None = None
    budget: str | float | None = None

    def __post_init__(self) -> None:
        if self.tune and self.retrain:
            raise InputError("A search replaces no stored trials. Drop --retrain or --tune.")
        if not self.tune and self.configs is not None:
            raise InputError("--configs is for a search. Add --tune.")


def submit_study(
    request: Request, job_options: JobOptions, options: RunOptions, address: str | None
) -> dict[str, Any]:
    """The answer is the job's status."""
    if options.in_process:
        raise InputError("A job's trials run on the cluster's workers. Drop in_process.")
    seconds, suite = parse_budget(job_options.budget), prepare(request)
    design = Tune.of(suite, job_options.configs, seconds) if job_options.tune else suite
    spec = JobSpec(design, options, job_options.retrain, seconds)
    location = Location.from_environment()
    _check_store(location)
    jobs, pickled = connect(address), spec.pickled()
    log.info("Sending %.1f MB to %s.", len(pickled.content) / 1e6, jobs.address)
    job = send_job(jobs, suite.name, location, pickled)
    return _accepted(jobs, job, needs_gpu_check=pickled.can_use_gpu and not options.forbids_gpu)


def send_job(jobs: "Jobs", name: str, location: Location, spec: PickledSpec | None) -> str:
    """Returns the job's name. With no spec, it runs `doctor`."""
    stem = re.sub("[^a-z0-9]+", "-", name.lower())[:40].strip("-") or "study"
    job = f"{stem}-{secrets.token_hex(3)}"
    with tempfile.TemporaryDirectory() as folder:
        parts = bundle.write_parts(Path(folder), spec.content) if spec else []
        header = bundle.Header(
            study=name,
            tracking_uri=None if location.embedded else str(location),
            parts=len(parts),
            versions=bundle.versions(),
            needs_same_python=bool(spec and spec.has_function),
        )
        own = bundle.write_header(Path(folder), job, header, _credentials(location))
        jobs.submit(job, name, _COMMAND, [own, *parts])
    return job


def _check_store(location: Location) -> None:
    if not (location.embedded or location.is_server):
        raise InputError(
            f"A job cannot write to {location}: its files would stay on the job's machine and be "
            "lost with it. Set MLFLOW_TRACKING_URI to an MLflow server (http://...), or unset it "
            "to use the cluster's."
        )


def _credentials(location: Location) -> dict[str, str]:
    """From MLflow's variables, or from the URI."""
    parts = urlsplit(location.uri)
    user, password, _ = CREDENTIALS
    in_uri = {user: unquote(parts.username or ""), password: unquote(parts.password or "")}
    found = {name: os.environ.get(name) or in_uri.get(name) for name in CREDENTIALS}
    return {name: value for name, value in found.items() if value}


def _accepted(jobs: "Jobs", id: str, *, needs_gpu_check: bool) -> dict[str, Any]:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while True:
        job = jobs.get(id)
        text = jobs.log(id)
        status = last_status(text)
        is_checked = status.is_ready or job.state == "succeeded" or not needs_gpu_check
        if status.tracking_uri and is_checked:
            return describe(job, status)
        if status.error or job.is_over:
            raise InputError(f"The cluster refused the job. {status.error or cause_of(job, text)}")
        if time.monotonic() > deadline:
            log.warning("The job has not begun yet. See `knobwise status %s`.", id)
            return describe(job, status)
        time.sleep(0.2)


def cause_of(job: "Job", text: str) -> str:
    """Of a job that ended before it could speak for itself."""
    if "No module named 'knobwise" in text or "python: not found" in text:
        return "The `python` on its head's PATH has no knobwise. Install it there and on each node."
    lines = (without_statuses(text) or job.message).splitlines()
    return "\n".join(["Its log ends with:", *lines[-10:]])
