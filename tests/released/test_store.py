"""A user's folder as release 0.1.0 left it, after `run`, `tune` and a suite. Never remake it."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from knobwise import InputError
from knobwise.tracking import Location, Store
from tests.tracking.test_current import assert_is_the_report, description, shown

ARCHIVE = Path(__file__).with_name("store-format-1.tar.xz")


@pytest.fixture(autouse=True)
def _unpacked(project):
    shutil.unpack_archive(ARCHIVE, project.folder, filter="data")


def test_its_report_has_the_same_scores_and_failures(project):
    then = json.loads((project.folder / "report.json").read_text())
    now = project.json("report", "both")
    assert (now["trials"], now["failures"]) == (then["trials"], then["failures"])
    assert now["trials"]["failed"]
    for field in ("level", "config", "settings", "mean", "seconds"):
        assert [row[field] for row in now["results"]] == [row[field] for row in then["results"]]


def test_an_older_mlflows_tables_are_migrated_and_a_newer_ones_refused(project):
    from alembic import command
    from mlflow.store.db.utils import _get_alembic_config

    shutil.copytree(project.location.home, newer := project.folder / "newer")
    command.downgrade(_get_alembic_config(project.location.uri), "-1")
    assert project.json("report", "study")["trials"]["finished"] == 6

    with closing(sqlite3.connect(newer / "mlflow.db")) as database, database:
        database.execute("UPDATE alembic_version SET version_num = 'future'")
    with pytest.raises(InputError, match="Upgrade mlflow"):
        Store.open(Location(newer))


def test_its_study_file_finds_its_trials(project):
    assert project.json("run", "study.yaml")["trials"] == {
        "planned": 6,
        "finished": 6,
        "failed": 0,
        "missing": 0,
        "trained": 0,
    }


def test_its_search_still_decides_what_is_exported(project):
    then = json.loads((project.folder / "tune.json").read_text())
    found = project.json("export", "study.yaml", "--out", "model")
    assert (found["chosen_by"], found["settings"]) == ("tune", then["chosen"]["settings"])
    assert found["expected"]["score"] == then["chosen"]["estimate"]


def test_its_next_run_gives_it_the_current_table(project):
    found = project.json("run", "study.yaml")
    assert_is_the_report(shown(project), found)
    assert "[Report]:" in description(project)
    assert {"study", "both"} <= {study["name"] for study in project.json("list")["stored"]}
