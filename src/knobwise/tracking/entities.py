"""Users' names and values in the forms that MLflow accepts."""

import json
import math
import posixpath
import re
import time
import uuid
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from knobwise.hashing import digest
from knobwise.records import ConfigRecord
from knobwise.values import as_json

if TYPE_CHECKING:
    from mlflow import MlflowClient
    from mlflow.entities import Run

_LONGEST_NAME = 250
_LONGEST_KEY = 240
"""With room for a hash."""
_LONGEST_VALUE = 5000


@dataclass
class RunData:
    """What one call to MLflow adds to a run."""

    params: Mapping[str, Any] = field(default_factory=dict)
    metrics: Iterable[tuple[str, int, float]] = ()
    """(name, step, value)."""
    tags: Mapping[str, Any] = field(default_factory=dict)
    timestamp: int = field(default_factory=lambda: milliseconds(time.time()))

    def points(self) -> list[tuple[str, int, float]]:
        """The metrics, under the keys that they get."""
        points = list(self.metrics)
        keys = _keys({name for name, _, _ in points})
        return [(keys[name], step, value) for name, step, value in points]

    def log(self, client: "MlflowClient", run_id: str) -> None:
        from mlflow.entities import Metric, Param, RunTag

        client.log_batch(
            run_id,
            metrics=[
                Metric(key, value, self.timestamp, step) for key, step, value in self.points()
            ],
            params=[Param(*pair) for pair in texts(self.params).items()],
            tags=[RunTag(*pair) for pair in texts(self.tags).items()],
            synchronous=True,
        )


def new_run_id() -> str:
    """They rise with the time, so that a database adds to the ends of its indexes."""
    return f"{time.time_ns():016x}{uuid.uuid4().hex[16:]}"


@dataclass(frozen=True)
class WholeRun:
    """A run that has ended before it is written."""

    experiment: str
    name: str
    status: str
    tags: Mapping[str, Any]
    data: RunData
    start_time: int
    end_time: int
    files: Mapping[str, bytes] = field(default_factory=dict)
    id: str = field(default_factory=new_run_id)
    """MLflow's client gives it another."""


def update_run(
    client: "MlflowClient", run: "Run", metrics: Mapping[str, float | None], tags: Mapping[str, str]
) -> None:
    """Write what has changed. A metric cannot be deleted, so None turns an earlier one into NaN.

    MLflow shows the value with the highest step and then the latest time, and draws bars only for
    step 0. Release 0.1.0 wrote a Unix time as the step.
    """
    known = {metric.key: metric for metric in run.data.to_proto().metrics}
    points = []
    for name, value in metrics.items():
        old = known.get(name)
        if value != (None if old is None or math.isnan(old.value) else old.value):
            points.append((name, old.step if old else 0, math.nan if value is None else value))
    changed = {k: v for k, v in texts(tags).items() if run.data.tags.get(k, "") != v}
    if points or changed:
        later = max([milliseconds(time.time()), *(old.timestamp + 1 for old in known.values())])
        RunData({}, points, changed, later).log(client, run.info.run_id)


def config_params(config: ConfigRecord) -> dict[str, Any]:
    """A setting with the name of one of our own parameters gets a prefix."""
    ours = ("data", "model", "replicate", "fold")
    params = apart_from(ours, as_json(config.settings), "settings.")
    return {**params, "data": config.data, "model": config.model}


def apart_from(taken: Collection[str], values: Mapping[str, Any], prefix: str) -> dict[str, Any]:
    """`values`, with a prefix on each name that is taken, as often as it needs to be distinct."""
    found: dict[str, Any] = {}
    for name, value in values.items():
        key = name
        while key in taken or key in found or (key != name and key in values):
            key = prefix + key
        found[key] = value
    return found


def texts(values: Mapping[str, Any]) -> dict[str, str]:
    """Parameters or tags."""
    keys = _keys(values)
    return {keys[name]: _text(value)[:_LONGEST_VALUE] for name, value in values.items()}


def run_name(name: str) -> str:
    return _text(name)[:_LONGEST_NAME]


def milliseconds(seconds: float) -> int:
    return round(1000 * seconds)


def _keys(names: Collection[str]) -> dict[str, str]:
    """A name that had to be changed, and would then be another's, ends with a hash."""
    keys = {name: _key(name) for name in names}
    counts = Counter(keys.values())
    return {
        name: key if key == name or counts[key] == 1 else f"{key}-{digest(name)[:6]}"
        for name, key in keys.items()
    }


@lru_cache(maxsize=4096)
def _key(name: str) -> str:
    """MLflow takes a key for a relative path, and refuses most punctuation."""
    key = re.sub(r"[^\w.\- /]|^[./]", "_", name)[:_LONGEST_KEY] or "_"
    return key if posixpath.normpath(key) == key else key.replace("/", "_")


def _text(value: Any) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return text.replace("\0", " ").encode(errors="replace").decode()
