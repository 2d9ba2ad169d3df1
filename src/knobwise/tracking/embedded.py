"""The embedded store's SQLite file, for the little that MLflow's client cannot do, or not fast."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from filelock import FileLock

from knobwise.errors import InputError
from knobwise.tracking import names
from knobwise.tracking.connection import quieten_mlflow
from knobwise.tracking.location import Location, sqlite_uri

_SCHEMA = Path(__file__).with_name("schema.sql")


class TrialRun(NamedTuple):
    """One attempt at a trial, in whichever study's experiment."""

    trial: str
    run_id: str
    status: str
    start_time: int
    artifact_uri: str
    experiment_id: str
    cause: str | None
    accuracy: float | None
    """As it was logged, in percent."""


def create(location: Location) -> None:
    """Build the database under another name, so that a kill leaves none rather than half of one.

    It starts from a dump of MLflow's tables, as replaying all its migrations takes seconds.
    """
    with FileLock(location.home / "lock"):
        if location.database.exists():
            return
        draft = location.home / "mlflow.db.new"
        for leftover in location.home.glob(f"{draft.name}*"):
            leftover.unlink()
        with closing(sqlite3.connect(draft)) as source:
            source.executescript(_SCHEMA.read_text("utf-8"))
            if not _migrate(draft):  # this MLflow is older than the dump
                with closing(sqlite3.connect(":memory:")) as empty:
                    empty.backup(source)
                _migrate(draft)
            complete = location.home / f"{draft.name}.copy"
            with closing(sqlite3.connect(complete)) as copy:
                source.backup(copy)  # MLflow keeps its own connection to the draft open
                copy.execute("PRAGMA journal_mode = WAL")  # readers and the writer never wait
        complete.replace(location.database)
        draft.unlink()


def upgrade(location: Location) -> None:
    """Bring an older MLflow's tables up to date. A copy is migrated, as that can fail halfway."""
    with FileLock(location.home / "lock"), TemporaryDirectory(dir=location.home) as folder:
        draft = Path(folder, "mlflow.db")
        with closing(_connect(location)) as database, closing(sqlite3.connect(draft)) as copy:
            database.backup(copy)
            if not _migrate(draft):
                raise InputError(
                    f"The store {location} was written by a newer MLflow. Upgrade mlflow."
                )
            copy.backup(database)


def _migrate(database: Path) -> bool:
    """False if its tables are newer than the installed MLflow."""
    quieten_mlflow()
    from alembic.util import CommandError
    from mlflow import db

    try:
        db.upgrade.main([sqlite_uri(database)], standalone_mode=False)
    except CommandError:
        return False
    return True


def follow_move(location: Location) -> None:
    """MLflow stores absolute paths. If the folder was moved or copied, point them at it."""
    with closing(_connect(location)) as database, database:
        experiments = database.execute(
            "SELECT experiment_id, artifact_location FROM experiments"
            " JOIN experiment_tags USING (experiment_id) WHERE key = ?",
            [names.KIND],
        ).fetchall()
        new = location.artifacts.as_uri()
        for experiment, old in experiments:
            if old != new and old.endswith("/artifacts"):
                for table, column in (
                    ("runs", "artifact_uri"),
                    ("logged_models", "artifact_location"),
                ):
                    database.execute(
                        f"UPDATE {table} SET {column} = ? || substr({column}, ?)"
                        " WHERE experiment_id = ?",
                        [new, len(old) + 1, experiment],
                    )
                database.execute(
                    "UPDATE experiments SET artifact_location = ? WHERE experiment_id = ?",
                    [new, experiment],
                )


def trial_runs(location: Location) -> Iterator[TrialRun]:
    """Every live trial run. MLflow's search builds whole runs, at about a millisecond each."""
    with closing(_connect(location)) as database:
        rows = database.execute(
            "SELECT trial.value, runs.run_uuid, status, start_time, artifact_uri,"
            " CAST(experiment_id AS TEXT), cause.value, accuracy.value FROM runs"
            " JOIN tags trial ON trial.run_uuid = runs.run_uuid AND trial.key = ?"
            " LEFT JOIN tags cause ON cause.run_uuid = runs.run_uuid AND cause.key = ?"
            " LEFT JOIN latest_metrics accuracy"
            " ON accuracy.run_uuid = runs.run_uuid AND accuracy.key = ?"
            " WHERE lifecycle_stage = 'active'",
            [names.TRIAL, names.CAUSE, names.ACCURACY],
        )
        yield from map(TrialRun._make, rows)


def _connect(location: Location) -> sqlite3.Connection:
    return sqlite3.connect(location.database, timeout=30)
