"""The runs that stand for the rows of a study's table, or of a search's."""

import math
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal

from knobwise.hashing import digest
from knobwise.tracking import names, views
from knobwise.tracking.batch import Batch
from knobwise.tracking.entities import RunData, WholeRun, milliseconds, run_name, update_run
from knobwise.tracking.store import Store

if TYPE_CHECKING:
    from mlflow.entities import Run

METRICS = (
    *("mean", "difference", "interval_low", "interval_high", "min", "max", "sd"),
    *("score", "held_back", "number", "fits", "replicates", "seconds", "parameters"),
)
TAGS = ("verdict", "result", "metric", "trials", "state", "stopped", "retuned", "cause", "was")
"""With `METRICS`, the columns that a row can have. One that it no longer has is emptied."""


@dataclass(frozen=True)
class TableRow:
    name: str
    config: str | None
    metrics: Mapping[str, float] = field(default_factory=dict)
    tags: Mapping[str, str] = field(default_factory=dict)
    status: Literal["FINISHED", "SCHEDULED", "FAILED"] = "FINISHED"
    """Never RUNNING, which marks a run that a kill left half written."""
    params: Mapping[str, Any] = field(default_factory=dict)
    is_shown: bool = True
    """False for a config that holds trials, but is not a row of the report."""


class Table:
    """The first row with a config is the run of this `kind` under which that config's trials go."""

    def __init__(self, store: Store, experiment: str, kind: Literal["config", "proposal"]) -> None:
        self._store, self._client, self._experiment = store, store.client, experiment
        self._kind, self._view = kind, views.CONFIGS if kind == "config" else views.SEARCH
        self.run_ids: dict[str, str] = {}
        """By config, as last read or written."""

    def read(self) -> dict[str, "Run"]:
        found = {}
        for kind in (self._kind, "row") if self._kind == "config" else (self._kind,):
            condition = f"tags.`{names.KIND}` = '{kind}' AND attributes.status != 'RUNNING'"
            for run in self._store.search([self._experiment], condition):
                found[run.data.tags[names.ROW if kind == "row" else names.CONFIG]] = run
        self.run_ids |= {key: run.info.run_id for key, run in found.items()}
        return found

    def show(self, rows: Sequence[TableRow], *, keep_figures: bool = False) -> None:
        """Make these the rows, and set all others aside. `keep_figures` changes no existing row."""
        known, wanted = self.read(), dict[str, TableRow]()
        for row in rows:
            own = row.config if row.config not in wanted else None
            wanted[own or digest([row.name, row.config])] = row
        self.add({key: row for key, row in wanted.items() if key not in known})
        for key, row in wanted.items():
            run = known.pop(key, None)
            if run and not (
                keep_figures and run.data.tags.get(names.VIEW) in (self._view, views.NONE)
            ):
                self._update(run, row, self._view if row.is_shown else views.NONE)
        for run in known.values():
            if run.data.tags[names.KIND] == "row":
                self._store.retire(run.info.run_id, run.info.status)
            elif run.data.tags.get(names.VIEW) != views.EARLIER:
                self._set_aside(run)

    def add(self, rows: Mapping[str, TableRow]) -> None:
        """MLflow lists the newest run first, so each is dated a millisecond before the last."""
        batch, now = Batch(self._store), milliseconds(time.time())
        added = {
            key: batch.add(self._new_run(row, key, now - number))
            for number, (key, row) in enumerate(rows.items())
        }
        batch.commit()
        self.run_ids |= added

    def _new_run(self, row: TableRow, key: str, when: int) -> WholeRun:
        tags = {**row.tags, names.VIEW: self._view if row.is_shown else views.NONE}
        is_parent = key == row.config
        tags |= {names.KIND: self._kind if is_parent else "row"}
        tags |= {names.CONFIG if is_parent else names.ROW: key}
        data = RunData(row.params, [(name, 0, value) for name, value in row.metrics.items()])
        return WholeRun(self._experiment, run_name(row.name), row.status, tags, data, when, when)

    def _update(self, run: "Run", row: TableRow, view: str) -> None:
        tags = {**dict.fromkeys(TAGS, ""), **row.tags}
        tags |= {names.VIEW: view, names.NAME: run_name(row.name)}
        update_run(self._client, run, {**dict.fromkeys(METRICS), **row.metrics}, tags)
        if run.info.status != row.status:
            self._client.set_terminated(run.info.run_id, row.status, run.info.end_time)

    def _set_aside(self, run: "Run") -> None:
        """Its score becomes text, so that no sorting and no chart ranks it beside current ones."""
        metrics, known = run.data.metrics, run.data.tags
        score = metrics.get("mean", metrics.get("score", math.nan))
        tags = {
            "verdict": f"no longer in the {'study' if self._kind == 'config' else 'search'}",
            "was": "" if math.isnan(score) else f"{known.get('metric', '')} {score:g}".strip(),
            "cause": known.get("cause", ""),
        }
        row = TableRow(f"earlier {run.info.run_name}", None, {}, tags)
        if run.info.status == "FAILED":
            row = replace(row, status="FAILED")
        self._update(run, row, views.EARLIER)
