"""Writing to a real MLflow store and reading it back, with no Ray."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

from knobwise import InputError
from knobwise.records import Failure
from knobwise.tracking import Location, Store
from knobwise.tracking.formats import decode_manifest, encode_manifest
from knobwise.tracking.insertion import Insertion
from knobwise.tracking.writer import Writer
from tests.analysis.simulate import simulate
from tests.tracking.filling import fill, pending_runs, writing

AWKWARD = ["<script>", "=1+1", "a_b & 5%", 'it\'s "so" `x`', "../..", "\0"]


@pytest.fixture(scope="module")
def empty_store(tmp_path_factory):
    return Store.open(Location(tmp_path_factory.mktemp("empty")))


@pytest.fixture
def store(empty_store, tmp_path):
    home = tmp_path / "a store, 100% mine?"
    shutil.copytree(empty_store.location.home, home)
    return Store.open(Location(home))


@pytest.fixture
def record():
    return simulate({"maps": {"10": -5}}, examples=60, replicates=1, folds=3)


def statuses(store):
    experiments = [experiment.experiment_id for experiment in store.client.search_experiments()]
    return [run.info.status for run in store.search(experiments, "tags.`knobwise.kind` = 'trial'")]


def test_a_study_comes_back_as_it_went_in(store):
    record = simulate({"f": {"a": -5}}, examples=60, replicates=2, folds=3, failed=1, missing=1)
    fill(store, record)
    (found,) = store.read(record.manifest.name)
    assert encode_manifest(found.manifest) == encode_manifest(record.manifest)
    assert found.failures == record.failures
    assert found.outcomes.keys() == record.outcomes.keys()
    for trial, outcome in record.outcomes.items():
        stored = found.outcomes[trial]
        np.testing.assert_array_equal(stored.predicted, outcome.predicted)
        np.testing.assert_allclose(stored.probabilities, outcome.probabilities, rtol=1e-6)
        assert (stored.curves, stored.best_epoch) == (outcome.curves, outcome.best_epoch)


@pytest.mark.parametrize("name", AWKWARD[:-1])
def test_users_text_stays_text(store, name):
    factors = {name: dict.fromkeys(AWKWARD, -1)}
    record = simulate(
        factors, name=name, classes=tuple(AWKWARD), examples=60, replicates=1, folds=1
    )
    trial, outcome = next(iter(record.outcomes.items()))
    outcomes = {trial: replace(outcome, curves={key: [(1, np.nan)] for key in AWKWARD})}
    fill(store, replace(record, outcomes=outcomes))
    (found,) = store.read(name)
    assert [level.name for level in found.manifest.levels[1:]] == AWKWARD
    assert list(found.outcomes[trial].curves) == AWKWARD
    assert store.location.report_path(name).parent == store.location.home / "reports"


@pytest.mark.parametrize(
    "step", ["create_run", "log_batch", "log_artifacts", "set_terminated", "_write_files", "commit"]
)
@pytest.mark.parametrize("completed", [False, True])
def test_a_write_cut_off_at_any_step_is_finished_once_by_the_next_run(
    store, record, monkeypatch, step, completed
):
    class Killed(BaseException):
        pass

    if step in ("_write_files", "commit"):
        writer = Insertion
    else:  # as for a server, or for tables that we do not know
        writer, store.takes_insertions = store.client, False
    real = getattr(writer, step)

    def dying(*arguments, **options):
        if completed:
            real(*arguments, **options)
        raise Killed

    left_behind = store.location.outbox / "dead-writer"
    left_behind.mkdir(parents=True)
    for number, run in enumerate(pending_runs(store, record)):
        run.save(left_behind / f"{number}.json")
    with monkeypatch.context() as patch:
        patch.setattr(writer, step, dying)
        with pytest.raises(Killed):
            Writer(store).start()
    with writing(store):
        pass
    assert statuses(store) == ["FINISHED"] * 6
    assert store.read("simulated")[0].outcomes.keys() == record.outcomes.keys()
    assert list(store.location.outbox.iterdir()) == []


def test_a_live_writers_results_are_not_taken_over(store, record):
    first = pending_runs(store, record)[0]
    with writing(store) as live:
        (folder,) = store.location.outbox.iterdir()
        first.save(folder / "on-its-way.json")
        with writing(store):
            pass
        (folder / "on-its-way.json").unlink()
        live.send(first)
    assert statuses(store) == ["FINISHED"]


def test_a_leftover_that_mlflow_refuses_is_kept_and_stops_nothing(store, record):
    bad, good, *_ = pending_runs(store, record)
    bad.metrics = [("loss", 0, "not a number")]
    (left_behind := store.location.outbox / "dead-writer").mkdir(parents=True)
    bad.save(left_behind / "1.json")
    good.save(left_behind / "2.json")
    with writing(store):
        pass
    assert len(store.read("simulated")[0].outcomes) == 1
    assert [path.name for path in store.location.outbox.glob("*/*.json")] == ["1.json"]


def test_an_outcome_outranks_a_later_failure(store, record):
    fill(store, record)
    fill(
        store,
        replace(record, outcomes={}, failures={next(iter(record.outcomes)): Failure("later")}),
    )
    (found,) = store.read("simulated")
    assert (len(found.outcomes), found.failures) == (6, {})


def test_a_newer_format_is_refused_with_the_fix(record):
    stored = json.loads(encode_manifest(record.manifest))
    assert stored["format"] == 2
    with pytest.raises(InputError, match="Upgrade knobwise"):
        decode_manifest(json.dumps(stored | {"format": 3}))


def test_a_damaged_database_gets_a_message(tmp_path):
    (tmp_path / "mlflow.db").write_text("not a database" * 100)
    with pytest.raises(InputError, match="Cannot use the MLflow store"):
        Store.open(Location(tmp_path))


def test_a_password_is_never_shown(tmp_path):
    assert str(Location(tmp_path, "postgresql://me:s3@cret@db/x")) == "postgresql://db/x"


def test_a_result_that_cannot_be_stored_holds_up_no_other(store, record):
    broken, huge, *others = pending_runs(store, record)
    (left := store.location.outbox / "left").mkdir(parents=True)
    replace(huge, metrics=[("loss", 2**63, 1.0)]).save(left / "huge.json")
    replace(broken, metrics=[("loss", "one", 1.0)]).save(left / "broken.json")
    with writing(store) as writer:
        for run in [replace(broken, metrics=[("loss", "one", 1.0)]), *others]:
            writer.send(run)
    assert statuses(store).count("FINISHED") == 5
    assert [file.parent.name for file in store.location.outbox.rglob("*.json")] == ["refused"] * 2
