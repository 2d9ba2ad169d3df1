"""Ray's Jobs API, with time limits on its requests and its errors put into words."""

import logging
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import requests
from ray.exceptions import AuthenticationError
from ray.job_submission import JobDetails, JobSubmissionClient

from knobwise.cluster.environment import TOKEN_ADVICE
from knobwise.errors import InputError
from knobwise.proxy import through_proxy

_ADDRESS = "RAY_API_SERVER_ADDRESS"
_DEFAULT_ADDRESS = "http://127.0.0.1:8265"
_STUDY = "knobwise.study"
"""The key of a job's metadata that marks it as ours."""
_FIRST_ANSWER_SECONDS, _ANSWER_SECONDS = 5, 300
_SECONDS_TO_STOP = 20


@dataclass(frozen=True)
class Job:
    id: str
    study: str
    state: str
    """pending, running, succeeded, failed or stopped."""
    submitted: datetime
    message: str
    """Ray's own word on the state."""

    @property
    def is_over(self) -> bool:
        return self.state not in ("pending", "running")


class _Client(JobSubmissionClient):
    timeout = _FIRST_ANSWER_SECONDS

    def _do_request(self, *arguments: Any, **options: Any) -> Any:
        return super()._do_request(*arguments, timeout=self.timeout, **options)


class Jobs:
    """The knobwise jobs of one cluster. Making this checks the address and the token."""

    def __init__(self, address: str | None = None) -> None:
        names = (_ADDRESS, "RAY_ADDRESS")
        url = address or next(filter(None, map(os.environ.get, names)), _DEFAULT_ADDRESS)
        url = url if "://" in url else f"http://{url}"
        self.address = re.sub(r"(?<=://)[^/]*@", "", url)
        if not url.startswith(("http://", "https://")):
            raise self._unreachable("it does not begin with http:// or https://")
        for name in ("ray.dashboard.modules.dashboard_sdk", "ray._private.runtime_env.packaging"):
            logging.getLogger(name).setLevel(logging.ERROR)
        with self._clear_errors(), _only_address(url):
            try:
                self._client = _Client(url)
            except AuthenticationError:  # it asks for a token even if no cluster is there
                requests.get(f"{url.rstrip('/')}/api/version", timeout=_FIRST_ANSWER_SECONDS)
                raise
        self._client.timeout = _ANSWER_SECONDS

    def submit(self, id: str, study: str, command: str, folders: Sequence[Path]) -> None:
        """The command runs on the head in the first folder. The others are on its `sys.path`."""
        environment: dict[str, Any] = {
            "working_dir": str(folders[0]),
            "env_vars": {
                "RAY_JOB_STOP_WAIT_TIME_S": str(_SECONDS_TO_STOP),
                "PYTHONIOENCODING": "utf-8:backslashreplace",
            },
        }
        if folders[1:]:  # Ray fails on an empty list
            environment["py_modules"] = [str(folder) for folder in folders[1:]]
        with self._clear_errors():
            self._client.submit_job(
                entrypoint=command,
                submission_id=id,
                runtime_env=environment,
                metadata={_STUDY: study},
            )

    def all(self) -> list[Job]:
        """The newest first."""
        with self._clear_errors():
            found = self._client.list_jobs()
        ours = [_job(job) for job in found if job.submission_id and _STUDY in (job.metadata or {})]
        return sorted(ours, key=lambda job: job.submitted, reverse=True)

    def get(self, id: str) -> Job:
        with self._clear_errors():
            return _job(self._client.get_job_info(id))

    def log(self, id: str) -> str:
        with self._clear_errors():
            return self._client.get_job_logs(id)

    def stop(self, id: str) -> None:
        with self._clear_errors():
            self._client.stop_job(id)

    def delete(self, id: str) -> None:
        with self._clear_errors():
            self._client.delete_job(id)

    @contextmanager
    def _clear_errors(self) -> Iterator[None]:
        try:
            yield
        except AuthenticationError:
            raise InputError(
                f"The Ray cluster at {self.address} needs a token that this machine does not "
                f"have. {TOKEN_ADVICE}"
            ) from None
        except requests.Timeout:
            raise self._unreachable(
                f"it did not answer in time{through_proxy(self.address)}"
            ) from None
        except (ConnectionError, requests.ConnectionError):
            raise self._unreachable(
                f"no Ray dashboard is there{through_proxy(self.address)}"
            ) from None
        except (requests.RequestException, RuntimeError, ValueError, KeyError) as error:
            said = re.sub(r"(?<=://)[^/\s]*@", "", " ".join(str(error).split()))
            raise self._unreachable(said[-300:]) from None

    def _unreachable(self, reason: str) -> InputError:
        return InputError(
            f"Cannot use Ray's Jobs API at {self.address} ({reason}). Give the address of the "
            f"cluster's dashboard, such as http://HEAD:8265, with --address or {_ADDRESS}."
        )


@contextmanager
def _only_address(url: str) -> Iterator[None]:
    """Ray's client lets the environment overrule the address that it is given."""
    before, os.environ[_ADDRESS] = os.environ.get(_ADDRESS), url
    try:
        yield
    finally:
        del os.environ[_ADDRESS]
        if before:
            os.environ[_ADDRESS] = before


def _job(details: JobDetails) -> Job:
    assert details.submission_id
    assert details.metadata
    return Job(
        id=details.submission_id,
        study=details.metadata[_STUDY],
        state=details.status.value.lower(),
        submitted=datetime.fromtimestamp((details.start_time or 0) / 1000, UTC),
        message=details.message or "",
    )
