"""A new embedded store starts from a dump, and ends as the installed MLflow would make it."""

import re
import sqlite3
from contextlib import closing

import pytest

from knobwise.tracking import Location, Store, embedded
from knobwise.tracking.connection import mlflow_client
from knobwise.tracking.location import sqlite_uri


def contents(database):
    """Its tables and rows, but for the order of constraints, and the clock."""
    with closing(sqlite3.connect(database)) as connection:
        statements = [re.sub(r"\d{13}", "NOW", text) for text in connection.iterdump()]
    return sorted(sorted(line.strip(" \t,") for line in one.splitlines()) for one in statements)


@pytest.fixture(scope="module")
def mlflows_own(tmp_path_factory):
    database = tmp_path_factory.mktemp("own") / "mlflow.db"
    mlflow_client(sqlite_uri(database)).search_experiments()
    return contents(database)


def test_it_is_what_mlflow_makes(tmp_path, mlflows_own):
    for leftover in ("mlflow.db.new", "mlflow.db.new.copy"):
        (tmp_path / leftover).write_text("left by a kill")
    location = Store.open(Location(tmp_path)).location
    assert contents(location.database) == mlflows_own
    assert not list(tmp_path.glob("mlflow.db.new*"))


def test_a_dump_that_is_newer_than_mlflow_is_not_used(tmp_path, monkeypatch, mlflows_own):
    newer = "UPDATE alembic_version SET version_num = 'future'; CREATE TABLE future (a);"
    (dump := tmp_path / "schema.sql").write_text(embedded._SCHEMA.read_text() + newer)
    monkeypatch.setattr(embedded, "_SCHEMA", dump)
    assert contents(Store.open(Location(tmp_path)).location.database) == mlflows_own


def test_a_dump_that_is_older_than_mlflow_is_migrated(tmp_path, monkeypatch, mlflows_own):
    from alembic import command
    from mlflow.store.db import utils

    with monkeypatch.context() as patch:
        upgrade = command.upgrade
        patch.setattr(command, "upgrade", lambda config, _: upgrade(config, "+60"))
        utils._initialize_tables(utils.create_sqlalchemy_engine(sqlite_uri(tmp_path / "old.db")))
    with closing(sqlite3.connect(tmp_path / "old.db")) as old:
        (dump := tmp_path / "schema.sql").write_text("\n".join(old.iterdump()))
    assert contents(tmp_path / "old.db") != mlflows_own
    monkeypatch.setattr(embedded, "_SCHEMA", dump)
    assert contents(Store.open(Location(tmp_path)).location.database) == mlflows_own
