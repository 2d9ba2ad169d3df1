"""The embedded store's SQLite file, for the little that MLflow's client cannot do, or not fast."""

import atexit
import shutil
import sqlite3
import zlib
from collections.abc import Iterable
from contextlib import closing, suppress
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from urllib.parse import unquote, urlsplit

from filelock import FileLock

from knobwise.errors import InputError
from knobwise.tracking import names
from knobwise.tracking.connection import quieten_mlflow
from knobwise.tracking.location import Location, sqlite_uri

_SCHEMA = Path(__file__).with_name("schema.sql")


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


def snapshot(location: Location) -> Location:
    """The store with a copy of its database, which lasts as long as this process."""
    folder = Path(mkdtemp(prefix="knobwise-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    for name in ("mlflow.db", "mlflow.db-wal"):
        if (location.home / name).exists():
            shutil.copyfile(location.home / name, folder / name)
    return replace(location, snapshot=folder)


def upgrade(location: Location) -> None:
    """Bring an older MLflow's tables up to date. A copy is migrated, as that can fail halfway."""
    home = location.database.parent
    with FileLock(home / "lock"), TemporaryDirectory(dir=home) as folder:
        draft = Path(folder, "mlflow.db")
        with closing(connect(location)) as database, closing(sqlite3.connect(draft)) as copy:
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


def is_accepted(location: Location) -> bool:
    """Whether the installed MLflow has opened these tables before, so it need not be asked."""
    with closing(connect(location)) as database:
        return bool(database.execute("PRAGMA user_version").fetchone() == (_versions(database),))


def note_accepted(location: Location) -> None:
    with closing(connect(location)) as database:
        if database.execute("PRAGMA user_version").fetchone() != (now := _versions(database),):
            with suppress(sqlite3.OperationalError):  # it is full
                database.execute(f"PRAGMA user_version = {now}")


def _versions(database: sqlite3.Connection) -> int:
    """A hash of MLflow's version and its tables', that fits SQLite's field for applications."""
    tables = database.execute("SELECT version_num FROM alembic_version").fetchall()
    return zlib.crc32(f"{version('mlflow-skinny')} {tables}".encode()) >> 1


def follow_move(location: Location) -> None:
    """MLflow stores absolute paths. If the folder was moved or copied, point them at it.

    An experiment that we did not make, such as `Default`, has its runs' files copied into it.
    """
    with closing(connect(location)) as database, database:
        experiments = database.execute(
            "SELECT experiment_id, artifact_location FROM experiments"
            " JOIN experiment_tags USING (experiment_id) WHERE key = ?",
            [names.KIND],
        ).fetchall()
        new = location.artifacts.as_uri()
        for experiment, old in experiments:
            address = urlsplit(old)
            if old == new or address.scheme not in ("", "file"):
                continue
            is_inside = old.endswith("/artifacts")
            if location.snapshot and not is_inside:
                continue
            for table, column in (("runs", "artifact_uri"), ("logged_models", "artifact_location")):
                parts = database.execute(
                    f"UPDATE {table} SET {column} = ?1 || substr({column}, ?2)"
                    f" WHERE experiment_id = ?3 RETURNING substr({column}, length(?1) + 2)",
                    [new, len(old) + 1, experiment],
                ).fetchall()
                for (part,) in [] if is_inside else parts:
                    if (files := Path(unquote(address.path), part)).is_dir():
                        shutil.copytree(files, location.artifacts / part, dirs_exist_ok=True)
            database.execute(
                "UPDATE experiments SET artifact_location = ? WHERE experiment_id = ?",
                [new, experiment],
            )


def move_runs(location: Location, moves: Iterable[tuple[str, str, str]]) -> None:
    """Put each run into an experiment, under a parent run. All experiments share one folder."""
    with closing(connect(location)) as database, database:
        for run, experiment, parent in moves:
            database.execute(
                "UPDATE runs SET experiment_id = ? WHERE run_uuid = ?", [experiment, run]
            )
            database.execute(
                "UPDATE tags SET value = ? WHERE run_uuid = ? AND key = ?",
                [parent, run, names.PARENT],
            )


def purge_runs(location: Location, runs: Iterable[str]) -> None:
    """Remove their rows for good, and shrink the file. MLflow's client only marks them."""
    ids = [(run,) for run in runs]
    with closing(connect(location)) as database:
        database.execute("PRAGMA foreign_keys = ON")
        with database:
            database.executemany("DELETE FROM logged_models WHERE source_run_id = ?", ids)
            for table in ("tags", "params", "metrics", "latest_metrics", "runs"):
                database.executemany(f"DELETE FROM {table} WHERE run_uuid = ?", ids)
        with suppress(sqlite3.OperationalError):  # it is busy or full, and will reuse the room
            database.execute("VACUUM")
            database.execute("PRAGMA wal_checkpoint(TRUNCATE)")


def connect(location: Location) -> sqlite3.Connection:
    return sqlite3.connect(location.database, timeout=30)
