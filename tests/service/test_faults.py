"""Whatever breaks, each trial ends up counted once, with the predictions of a quiet run."""

import pytest

import knobwise
from tests.project import model_that, wait_until
from tests.service.compose import WORKERS

pytestmark = pytest.mark.timeout(900)

OUTBOX = "/var/lib/knobwise/runs/outbox"


def waiting_results(service):
    return list(service.hosts["head"].path(OUTBOX).glob("*/*/*.json"))


def test_workers_and_nodes_die_and_a_node_joins(service, laptop, gates):
    gates.allow(2)
    job = laptop.submit()
    wait_until(lambda: [len(gates.begun(node)) for node in WORKERS] == [3, 3, 0], "held trials")

    service.hosts["worker-1"].run("kill", "-9", gates.begun("worker-1")[-1])
    service.hosts["worker-2"].kill()
    service.start("worker-3")
    wait_until(lambda: len(set(gates.begun("worker-1"))) == 2, "a new worker process")
    wait_until(lambda: len(gates.begun("worker-3")) == 3, "the new node to train")
    gates.open()
    laptop.wait_for_success(job)
    assert sum(len(gates.begun(node)) for node in WORKERS) == 24 + 2
    laptop.check_whole()


def test_a_trial_that_hangs_on_another_node_leaves_its_last_output(laptop):
    laptop.write("model.py", model_that('print("stuck here")\ntime.sleep(1000)'))
    laptop.study(name=laptop.name, replicates=1, folds=2)
    job = laptop.submit(trial_timeout=1)
    laptop.wait_for(job, lambda row: row["state"] not in ("pending", "running"), "the job's end")
    (record,) = laptop.store.read(laptop.name)
    assert len(record.failures) == 2
    for failure in record.failures.values():
        assert "longer than the --trial-timeout of 1 s" in failure.cause
        assert failure.details.endswith("Its output ends with:\n  stuck here\n")


def test_mlflow_stops_for_a_while(service, laptop, gates):
    gates.allow(3)
    job = laptop.submit()
    laptop.wait_for(job, lambda row: row["trials.done"] >= 3, "some trials")
    service.hosts["mlflow"].kill()
    try:
        gates.open()
        refused = laptop.call("submit", "study.yaml", status=2)
        assert "Cannot use the MLflow store at http://mlflow:5000" in refused.stderr
        laptop.wait_for(job, lambda row: row["trials.done"] == 24, "the rest")
        assert len(waiting_results(service)) >= 18
    finally:
        service.start("mlflow")
    laptop.wait_for_success(job)
    assert "Results wait on disk" in knobwise.logs(job)
    assert sum(len(gates.begun(node)) for node in WORKERS) == 24
    assert waiting_results(service) == []
    laptop.check_whole()


def test_the_driver_is_killed_then_stopped_then_submitted_again(service, laptop, gates):
    gates.allow(3)
    job = laptop.submit()
    laptop.wait_for(job, lambda row: row["trials.done"] == 6, "six trials")
    service.kill_drivers()
    assert laptop.wait_for(job, lambda row: row["state"] == "failed", "the failure")["error"]

    gates.allow(6)
    job = laptop.submit()
    laptop.wait_for(job, lambda row: row["trials.done"] == 10, "four more")
    assert laptop.json("stop", laptop.name)["state"] == "stopped"
    assert len(laptop.predictions(laptop.name)) == 10

    deleted = next(run for run in laptop.runs("trial") if run.data.params["test"] == laptop.name)
    laptop.store.client.delete_run(deleted.info.run_id)
    gates.open()
    laptop.wait_for_success(laptop.submit())
    # Each of the first two jobs lost the two trials that it was running.
    assert sum(len(gates.begun(node)) for node in WORKERS) == 24 + 4 + 1
    laptop.check_whole()


def test_the_same_study_is_submitted_twice_at_once(laptop, gates):
    gates.allow(1)
    commands = [laptop.start("submit", "study.yaml", "--jobs=1") for _ in range(2)]
    jobs = [laptop.finish(command).stdout.split()[-1] for command in commands]
    for job in jobs:
        laptop.wait_for(job, lambda row: row["trials.running"] == 1, "both to train")
    gates.open()
    for job in jobs:
        assert laptop.wait_for_success(job)["trials.done"] == 24
    assert sum(len(gates.begun(node)) for node in WORKERS) > 40
    laptop.check_whole()
