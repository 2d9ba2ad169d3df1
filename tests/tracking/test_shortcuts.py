"""The embedded store is written and read without MLflow's client, to the same effect."""

import math
import os
import sqlite3
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from knobwise import InputError
from knobwise.records import Failure
from knobwise.tracking import Location, Store, Tracker, UnreadTrial, embedded, formats, names
from knobwise.tracking import store as store_module
from knobwise.tracking.batch import Batch
from knobwise.tracking.entities import RunData, WholeRun
from knobwise.tracking.experiment import Experiment, open_experiment
from knobwise.tracking.queries import ClientQueries
from tests.analysis.simulate import simulate
from tests.cli.test_imports import loaded_by
from tests.tracking.filling import fill, pending_runs, writing


@pytest.fixture
def store(project):
    return project.with_empty_store().store


@pytest.fixture
def record():
    return simulate({"maps": {"10": -5}}, examples=60, replicates=2, folds=3, epochs=3)


def rows_of(store, run):
    with closing(embedded.connect(store.location)) as database:
        return {
            table: sorted(
                repr(row).replace(run, "ID")
                for row in database.execute(f"SELECT * FROM {table} WHERE run_uuid = ?", [run])
            )
            for table in ("runs", "tags", "params", "metrics", "latest_metrics")
        }


def test_an_inserted_run_is_what_mlflows_client_writes(store):
    points = [("val/loss", 2, 0.5), ("val/loss", 2, 0.25), ("val/loss", 1, 9), ("é?", -1, 3)]
    points += [("nan", 0, math.nan), ("far", 0, math.inf), ("far", 1, -math.inf), *points[:1]]
    data = RunData({"a list": [1, None], "it's": 'so "x"\0'}, points)
    experiment, files = open_experiment(store, "s"), {"a.txt": b"\0\xff"}
    run = WholeRun(experiment, "a name", "FAILED", {"tag": "'; --"}, data, 1000, 2000, files)
    assert store.takes_insertions
    ours = (batch := Batch(store)).add(run)
    batch.commit()
    store.takes_insertions = False
    theirs = Batch(store).add(run)
    assert ours != theirs
    assert all(rows_of(store, ours).values())
    assert rows_of(store, ours) == rows_of(store, theirs)
    assert [(one.path, one.file_size) for one in store.client.list_artifacts(ours)] == [
        ("a.txt", 2)
    ]


def test_tables_that_we_do_not_know_are_left_to_mlflow(store, record):
    with closing(embedded.connect(store.location)) as database:
        database.execute("ALTER TABLE params ADD COLUMN added_later TEXT")
    assert not store.takes_insertions
    fill(store, record)
    assert store.read("simulated")[0].outcomes.keys() == record.outcomes.keys()


def test_results_for_an_experiment_that_was_deleted_meanwhile_go_into_a_new_one(store, record):
    first, *others = pending_runs(store, record)
    with writing(store) as writer:
        writer.send(first)
        assert writer.wait(60)
        store.client.delete_experiment(open_experiment(store, "simulated"))
        for run in others:
            writer.send(run)
    assert len(list(store.config_trial_runs(set(record.manifest.configs)))) == len(others)


def test_its_queries_answer_as_mlflows_client_does(store, record):
    failed, *_ = record.outcomes
    fill(store, replace(record, outcomes={}, failures={failed: Failure("no")}))
    fill(store, record)
    Experiment.register(store, replace(record.manifest, margin=3))
    other, gone = (Experiment.register(store, replace(record.manifest, name=n)).id for n in "ab")
    own = open_experiment(store, "simulated")
    store.client.set_experiment_tag(other, names.USES, f" {own} ")
    store.client.delete_experiment(gone)
    config = next(iter(record.manifest.configs))

    def answers(queries):
        return [
            [queries.experiment_id(name) for name in ("simulated", "b", "none")],
            [queries.experiments(), queries.experiments(using=own)],
            queries.own_runs([own, other], "study"),
            sorted(queries.trial_runs({config}), key=lambda run: run.run_id),
        ]

    ours = answers(store.queries)
    assert ours == answers(ClientQueries(store.client))
    assert (ours[1][1], len(ours[2]), len(ours[3])) == ({other: "a"}, 3, 7)


def test_a_report_does_not_import_mlflow(store, record):
    fill(store, record)
    code = f"""import os; os.environ["KNOBWISE_HOME"] = {str(store.location.home)!r}
from knobwise.workflows.report import stored_report
assert stored_report("simulated").counts["finished"] == 12"""
    assert not {"mlflow", "pandas", "pydantic"} & loaded_by(code)


def test_another_mlflow_is_asked_about_the_tables_again(store, monkeypatch):
    assert "client" not in vars(Store.open(store.location))
    monkeypatch.setattr(embedded, "version", lambda _: "99")
    assert "client" in vars(Store.open(store.location))


def look_up(store, record):
    manifest = record.manifest
    tracker = Tracker(Location(store.location.home), manifest.name)
    return dict(tracker.look_up(list(manifest.configs.values()), manifest.config_truths))


def test_a_look_up_opens_only_the_files_that_have_changed(store, record, monkeypatch):
    fill(store, record)
    touched, *_ = store.location.artifacts.rglob("*.safetensors")
    touched.touch()
    opened = []

    def read(path, *more):
        opened.append(path)
        return formats.read_outcome(path, *more)

    monkeypatch.setattr(store_module, "read_outcome", read)
    found = look_up(store, record)
    assert (found.keys(), opened) == (record.outcomes.keys(), [touched])
    unread = {trial: one for trial, one in found.items() if isinstance(one, UnreadTrial)}
    for trial, one in unread.items():
        assert one.seconds == pytest.approx(record.outcomes[trial].seconds, abs=0.002)


def test_a_file_that_a_power_failure_left_empty_is_not_taken_on_trust(store, record):
    fill(store, record)
    file = next(store.location.artifacts.rglob("*.safetensors"))
    date = file.stat().st_mtime_ns
    file.write_bytes(b"")
    os.utime(file, ns=(date, date))
    assert len(look_up(store, record)) == len(record.outcomes) - 1


def rot(file, array):
    """Flip a bit of one array, and keep the file's date."""
    content, date = bytearray(file.read_bytes()), file.stat().st_mtime_ns
    content[
        content.rindex(np.asarray(getattr(formats.read_outcome(file)[0], array)).tobytes())
    ] ^= 1
    file.write_bytes(content)
    os.utime(file, ns=(date, date))


def test_probabilities_are_read_when_they_are_used_and_checked_then(store, record):
    fill(store, record)
    rot(next(store.location.artifacts.rglob("*.safetensors")), "probabilities")
    outcomes = store.read("simulated")[0].outcomes
    assert outcomes.keys() == record.outcomes.keys()
    with pytest.raises(InputError, match=r"not as it was written\. Run the study again"):
        [np.asarray(outcome.probabilities) for outcome in outcomes.values()]
    assert len(look_up(store, record)) == len(outcomes) - 1


@pytest.mark.parametrize(("verb", "runs"), [("run", 2), ("tune", 1)])
def test_damage_that_keeps_a_files_date_is_mended_too(project, verb, runs):
    project.with_empty_store().study(
        factors={"noise": [0.4]}, tune={"configs": 2, "space": {"noise": [0.1, 0.4]}}
    )
    command = [verb, "study.yaml", "--in-process"]
    project.call(*command)
    before = len(project.fits())
    with closing(sqlite3.connect(project.location.database)) as database:
        query = "SELECT run_uuid FROM runs WHERE name LIKE 'replicate%' ORDER BY start_time"
        (run,) = database.execute(query).fetchone()
    rot(project.location.artifacts / run / "artifacts" / names.PREDICTIONS_FILE, "predicted")
    said = [project.call(*command).stderr for _ in range(runs)]
    assert "not as it was written" in said[0]
    assert len(project.fits()) == before + 1
