"""A trial's result on its way to MLflow: all that is needed to write its run, in one file."""

import base64
import json
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from knobwise.records import Failure, Outcome, TrialRecord
from knobwise.tracking import names
from knobwise.tracking.entities import (
    RunData,
    WholeRun,
    apart_from,
    config_params,
    milliseconds,
    new_run_id,
    texts,
)
from knobwise.tracking.formats import FORMAT, check_format, encode_outcome
from knobwise.tracking.location import Location
from knobwise.tracking.markdown import failure_note

REFUSED = "refused"
"""The outbox's folder for results that MLflow would not take."""


@dataclass
class PendingRun:
    study: str
    name: str
    tags: dict[str, str]
    params: dict[str, Any]
    status: str = "FAILED"
    start_time: int = field(default_factory=lambda: milliseconds(time.time()))
    end_time: int | None = None
    metrics: list[tuple[str, int, float]] = field(default_factory=list)
    files: dict[str, str] = field(default_factory=dict)
    """Artifacts by name, in base 64."""
    replaces: list[tuple[str, str]] = field(default_factory=list)
    """The id and status of each earlier run of the trial, to be deleted once this one is whole."""

    @classmethod
    def of(cls, trial: TrialRecord, study: str, parent_run: str) -> "PendingRun":
        config, replicate, fold = trial.config, trial.replicate + 1, trial.fold + 1
        tags = {
            names.KIND: "trial",
            names.CONFIG: config.id,
            names.TRIAL: trial.id,
            names.WRITTEN: new_run_id(),
            names.PARENT: parent_run,
        }
        params = {**config_params(config), "replicate": replicate, "fold": fold}
        run = cls(study, f"replicate {replicate} fold {fold}", tags, params)
        if isinstance(trial.result, Outcome):
            run._add_outcome(trial.result, trial.scores)
        else:
            run._add_failure(trial.result)
        if trial.output:
            run.add_file(names.OUTPUT_FILE, trial.output.encode())
        return run

    def _add_outcome(self, outcome: Outcome, scores: dict[str, float]) -> None:
        self.status = "FINISHED"
        self.start_time = milliseconds(outcome.started)
        self.end_time = milliseconds(outcome.started + outcome.seconds)
        self.tags |= texts(outcome.environment)
        facts = {
            "seconds": outcome.seconds,
            "parameters": outcome.parameters,
            "best_epoch": outcome.best_epoch,
        }
        facts |= apart_from(facts, scores, "scored_")
        self.metrics = [(name, 0, value) for name, value in facts.items() if value is not None]
        for name, points in apart_from(facts, outcome.curves, "logged_").items():
            self.metrics += [(name, epoch, value) for epoch, value in points]
        self.add_file(names.PREDICTIONS_FILE, encode_outcome(outcome))

    def _add_failure(self, failure: Failure) -> None:
        self.tags |= texts({names.CAUSE: failure.cause, names.NOTE: failure_note(failure.cause)})
        if failure.details:
            self.add_file(names.TRACEBACK_FILE, failure.details.encode(errors="replace"))

    def whole_run(self, experiment: str) -> WholeRun:
        """Without the steps that MLflow cannot hold, which release 0.1.0 let into the outbox."""
        data = RunData(self.params, [point for point in self.metrics if abs(point[1]) < 2**63])
        return WholeRun(
            *(experiment, self.name, self.status, self.tags, data, self.start_time),
            end_time=self.end_time or data.timestamp,
            files={name: base64.b64decode(content) for name, content in self.files.items()},
            id=self.tags[names.WRITTEN],
        )

    def save(self, path: Path) -> None:
        draft = path.with_suffix(".part")
        draft.write_text(json.dumps({"format": FORMAT, **vars(self)}))
        draft.replace(path)

    @classmethod
    def load(cls, path: Path) -> "PendingRun":
        stored = json.loads(path.read_text())
        check_format(stored, str(path))
        del stored["format"]
        return cls(**stored)

    def add_file(self, name: str, content: bytes) -> None:
        self.files[name] = base64.b64encode(content).decode()


def trials_in_outbox(location: Location) -> set[str]:
    """The finished trials that the next run delivers, and so will not train."""
    found = set()
    for path in location.outbox.glob("*/*.json"):
        with suppress(FileNotFoundError, json.JSONDecodeError):  # delivered, or cut short
            if path.parent.name != REFUSED and (run := PendingRun.load(path)).status == "FINISHED":
                found.add(run.tags[names.TRIAL])
    return found
