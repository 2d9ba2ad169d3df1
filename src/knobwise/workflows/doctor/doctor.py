"""Run the checks here, or as a job on a cluster's head."""

import time
from dataclasses import asdict
from typing import Any

from knobwise.errors import InputError
from knobwise.tracking import Location
from knobwise.workflows.doctor.check import Check
from knobwise.workflows.doctor.checkup import check_all
from knobwise.workflows.jobs.status import last_status
from knobwise.workflows.status import connect
from knobwise.workflows.submit import cause_of, send_job

_PATIENCE_SECONDS = 120


def run_checks(address: str | None) -> dict[str, Any]:
    location = Location.from_environment()
    checks = _on_cluster(address, location) if address else check_all(location)
    is_healthy = all(check.status != "failed" for check in checks)
    return {"ok": is_healthy, "checks": list(map(asdict, checks))}


def _on_cluster(address: str, location: Location) -> list[Check]:
    try:
        jobs = connect(address)
        id = send_job(jobs, "doctor", location, spec=None)
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while not (job := jobs.get(id)).is_over and time.monotonic() < deadline:
            time.sleep(0.2)
        text = jobs.log(id)
        if job.is_over:
            jobs.delete(id)
        else:
            jobs.stop(id)
    except InputError as error:
        return [Check("Ray", "failed", "It takes no job", str(error), "the head")]
    if (status := last_status(text)).checks is not None:
        return [Check(**check) for check in status.checks]
    found = "The checks did not run" if job.is_over else f"No answer in {_PATIENCE_SECONDS} s"
    return [Check("job", "failed", found, status.error or cause_of(job, text), "the head")]
