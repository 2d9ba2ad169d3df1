"""The job itself, which Ray starts on the head in the folder of its bundle."""

import logging
import os
import signal
import sys
import time
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING

from rich.console import Console

from knobwise.cluster.environment import keep_job_files_from_workers
from knobwise.errors import InputError, RunError
from knobwise.garbage import collect_less_often
from knobwise.tracking import Location, Store
from knobwise.tracking.connection import StoreError
from knobwise.tracking.experiment import require_served_artifacts
from knobwise.tracking.location import CREDENTIALS
from knobwise.workflows.console import console_logging
from knobwise.workflows.doctor.check import Check
from knobwise.workflows.jobs import bundle
from knobwise.workflows.jobs.status import StatusPrinter

if TYPE_CHECKING:
    from knobwise.workflows.jobs.spec import JobSpec
    from knobwise.workflows.run import FinishedRun
    from knobwise.workflows.tune import FinishedSearch

log = logging.getLogger("knobwise.job")

_OUTAGE_SECONDS = 24 * 3600
"""How long a job waits for MLflow to come back. It holds no worker meanwhile."""
_SECONDS_BETWEEN_TRIES = 10
_MOST_SHORT_OUTAGES = 5
"""An error from a server that then answers may also be a refusal, which no wait will mend."""


def main() -> int:
    collect_less_often()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # `stop` then acts like Ctrl-C
    with console_logging(), StatusPrinter() as printer:
        try:
            credentials = bundle.take_credentials(Path())
            header = bundle.read_header(Path())
            keep_job_files_from_workers()
            if not header.parts:
                printer.print(checks=list(map(asdict, _check_cluster(header, credentials))))
                return 0
            result = _run(header, _choose_store(header, credentials), printer)
        except (InputError, RunError) as error:
            log.info("Error: %s", error)
            printer.print(error=str(error))
            return 2 if isinstance(error, InputError) else 1
        except KeyboardInterrupt:
            log.info("Stopped. Finished trials are kept: submit it again to resume.")
            return 130
        result.report.print(Console(markup=False, highlight=False, emoji=False, width=100))
    return 1 if result.failed else 0


def _check_cluster(header: bundle.Header, credentials: dict[str, str]) -> list[Check]:
    from knobwise.workflows.doctor.checkup import check_all

    try:
        location = _choose_store(header, credentials)
    except InputError as error:
        return [
            *check_all(None),
            Check("MLflow", "failed", "No job could run", str(error), "the head"),
        ]
    return check_all(location)


def _run(
    header: bundle.Header, location: Location, printer: StatusPrinter
) -> "FinishedRun | FinishedSearch":
    require_served_artifacts(Store.open(location), header.study)
    spec: JobSpec = bundle.read_spec(header)
    printer.print(tracking_uri=str(location))
    short_outages = 0
    while True:
        try:
            return spec.run(printer)
        except (InputError, RunError) as error:
            if _is_up(location):
                short_outages += 1
                if not isinstance(error, StoreError) or short_outages > _MOST_SHORT_OUTAGES:
                    raise
            log.warning("MLflow is down. The job goes on when it is back.")
            printer.print(running=0, seconds_left=None)
            if not _wait_for(location):
                raise
            if printer.latest.trained:  # an outage does not stop a run that has begun training
                spec = replace(spec, retrain=False)


def _choose_store(header: bundle.Header, credentials: dict[str, str]) -> Location:
    """The head's own settings win: the submitter may know the same server by another name."""
    if not any(map(os.environ.get, CREDENTIALS)):
        os.environ.update(credentials)
    uri = os.environ.get("MLFLOW_TRACKING_URI") or header.tracking_uri
    os.environ["MLFLOW_TRACKING_URI"] = uri or ""
    # Results wait here during an outage, and Ray deletes the job's own folder.
    home = Path(os.environ.get("KNOBWISE_HOME") or "knobwise-runs").expanduser()
    os.environ["KNOBWISE_HOME"] = str(Path.home() / home)
    location = Location.from_environment()
    if not location.is_server:
        has = f"The cluster's head has the store {location}" if uri else "No MLflow server is named"
        raise InputError(
            f"{has}, so the results would be lost with the job's machine. Set MLFLOW_TRACKING_URI "
            "to an MLflow server (http://...) on the head, or here if the head has none."
        )
    location.make_home()
    return location


def _is_up(location: Location) -> bool:
    try:
        Store.open(location)
    except InputError:
        return False
    return True


def _wait_for(location: Location) -> bool:
    deadline = time.monotonic() + _OUTAGE_SECONDS
    while time.monotonic() < deadline:
        time.sleep(_SECONDS_BETWEEN_TRIES)
        if _is_up(location):
            return True
    return False


if __name__ == "__main__":
    sys.exit(main())
