"""Write whole runs straight into the embedded store's tables, many in one transaction.

MLflow's client takes five transactions and some thirty queries for each run, which costs more than
a quick fit. The rows are those that it would write, and a test compares them.
"""

import math
import sqlite3
import sys
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any

from knobwise.tracking import embedded, names
from knobwise.tracking.entities import WholeRun, texts
from knobwise.tracking.formats import mark_as_unchanged
from knobwise.tracking.location import Location

_METRIC_COLUMNS = ("run_uuid", "key", "step", "value", "is_nan", "timestamp")
_COLUMNS = {
    "runs": (
        *("run_uuid", "experiment_id", "name", "status", "start_time", "end_time", "artifact_uri"),
        *("lifecycle_stage", "deleted_time", "user_id"),
        *("source_type", "source_name", "source_version", "entry_point_name"),
    ),
    "tags": ("run_uuid", "key", "value"),
    "params": ("run_uuid", "key", "value"),
    "metrics": _METRIC_COLUMNS,
    "latest_metrics": _METRIC_COLUMNS,
}


@dataclass
class Insertion:
    """The rows and the files of runs that are to be written together."""

    location: Location
    _rows: dict[str, list[tuple[Any, ...]]] = field(default_factory=dict)
    _runs: list[WholeRun] = field(default_factory=list)

    def add(self, run: WholeRun) -> None:
        """A value that cannot be stored raises here, and spoils no other run."""
        for table, rows in _rows(run, self.location).items():
            self._rows.setdefault(table, []).extend(rows)
        self._runs.append(run)

    def commit(self) -> None:
        """The files go first, so a run that can be found has them. Repeating it changes nothing."""
        if not self._runs:
            return
        for run in self._runs:
            self._write_files(run)
        with closing(embedded.connect(self.location)) as database, database:
            database.execute("BEGIN IMMEDIATE")
            _require_live(database, sorted({run.experiment for run in self._runs}))
            for table, rows in self._rows.items():
                columns = _COLUMNS[table]
                database.executemany(
                    f"INSERT INTO {table} ({', '.join(columns)})"
                    f" VALUES ({', '.join('?' * len(columns))}) ON CONFLICT DO NOTHING",
                    rows,
                )

    def _write_files(self, run: WholeRun) -> None:
        folder = self.location.artifacts / run.id / "artifacts"
        for name, content in run.files.items():
            folder.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
            mark_as_unchanged(folder / name, run.end_time)


def can_insert(location: Location) -> bool:
    """Whether the tables are the ones that we know. A later MLflow's are left to its client."""
    if not location.embedded:
        return False
    with closing(embedded.connect(location)) as database:
        return all(
            {row[1] for row in database.execute(f"PRAGMA table_info({table})")} == set(columns)
            for table, columns in _COLUMNS.items()
        )


def _rows(run: WholeRun, location: Location) -> dict[str, list[tuple[Any, ...]]]:
    files = f"{location.artifacts.as_uri()}/{run.id}/artifacts"
    times = int(run.start_time), int(run.end_time)
    fixed = "active", None, "unknown", "UNKNOWN", "", "", ""
    points = sorted(
        (run.id, key, int(step), *_stored(float(value)), run.data.timestamp)
        for key, step, value in run.data.points()
    )
    return {
        "runs": [(run.id, run.experiment, run.name, run.status, *times, files, *fixed)],
        "tags": [(run.id, *tag) for tag in texts({**run.tags, names.NAME: run.name}).items()],
        "params": [(run.id, *param) for param in texts(run.data.params).items()],
        "metrics": list(points),
        "latest_metrics": list({point[1]: point for point in points}.values()),
    }


def _stored(value: float) -> tuple[float, bool]:
    """A metric's value, and whether it stands for NaN."""
    if math.isnan(value):
        return 0.0, True
    return min(max(value, -sys.float_info.max), sys.float_info.max), False


def _require_live(database: sqlite3.Connection, experiments: Sequence[str]) -> None:
    query = "SELECT 1 FROM experiments WHERE experiment_id = ? AND lifecycle_stage = 'active'"
    for experiment in experiments:
        if not database.execute(query, [experiment]).fetchone():
            raise sqlite3.IntegrityError(f"the experiment {experiment} has been deleted")
