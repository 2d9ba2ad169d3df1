"""A command and an estimator with `replicates: auto` lose a worker and their driver, and end as a
quiet run does."""

import pytest

from tests.project import wait_until
from tests.service.compose import WORKERS
from tests.service.laptop import MLFLOW

pytestmark = pytest.mark.timeout(900)

GATE = """
import os
import time
from pathlib import Path


def pass_gate(test, pid):
    folder = Path(os.environ["HOME"])
    with (folder / "fits").open("a") as fits:
        print(test, pid, file=fits)
    gate, begun = folder / "gate", (folder / "fits").read_text().count(test)
    while gate.exists() and begun > int(gate.read_text()):
        time.sleep(0.05)
"""
SCRIPT = """
import os, random, sys
from gate import pass_gate

test, gain, seed = sys.argv[1:]
pass_gate(test, os.getppid())
print("acc:", 1 + float(gain) + random.Random(seed + gain).gauss(0, 0.05))
"""
ESTIMATOR = """
import os

from gate import pass_gate
from sklearn.tree import DecisionTreeClassifier


class Tree(DecisionTreeClassifier):
    def fit(self, X, y):
        pass_gate("TEST", os.getpid())
        return super().fit(X, y)


tree = Tree(splitter="random")
"""
FIELDS = ["level", "config", "mean", "difference", "interval", "verdict", "replicates", "stopped"]


def command_study(laptop):
    laptop.write("train.py", SCRIPT)
    return f"""
        name: {laptop.name}
        command: python train.py {laptop.name} {{gain}} {{seed}}
        metric: {{name: acc, goal: maximize}}
        baseline: {{gain: 0}}
        factors: {{gain: [0.12, 30]}}
        max_replicates: 8
    """


def estimator_study(laptop):
    laptop.write("tree.py", ESTIMATOR.replace("TEST", laptop.name))
    rows = (f"{row % 17},{row % 11},{int(row % 17 + row % 11 > 13)}" for row in range(150))
    laptop.write("table.csv", "\n".join(["a,b,label", *rows]))
    return f"""
        name: {laptop.name}
        data: table.csv
        model: tree.py:tree
        baseline: {{max_depth: 6}}
        factors: {{max_depth: [1, 4]}}
        folds: 3
        max_replicates: 4
    """


@pytest.mark.parametrize("study", [command_study, estimator_study])
def test_a_worker_and_the_driver_are_killed(service, laptop, gates, study):
    laptop.name = gates.name = study.__name__
    laptop.write("gate.py", GATE)
    laptop.write("study.yaml", f"{study(laptop).rstrip()}\n        replicates: auto\n")
    gates.allow(1)
    job = laptop.submit()
    wait_until(lambda: sum(len(gates.begun(node)) == 2 for node in WORKERS) == 2, "held trials")

    service.hosts["worker-1"].run("kill", "-9", gates.begun("worker-1")[-1])
    wait_until(lambda: len(set(gates.begun("worker-1"))) == 2, "a new worker process")
    service.kill_drivers()
    laptop.wait_for(job, lambda row: row["state"] == "failed", "the failure")
    gates.open()
    assert laptop.wait_for_success(laptop.submit())["trials.failed"] == 0

    quiet = laptop.train("study.yaml")
    laptop.environment = {"MLFLOW_TRACKING_URI": MLFLOW}
    found = laptop.json("report", laptop.name)
    assert found["trials"] | {"trained": 0} == quiet["trials"] | {"trained": 0}
    for ours, expected in zip(found["results"], quiet["results"], strict=True):
        assert [ours[field] for field in FIELDS] == [expected[field] for field in FIELDS]
    assert max(row["replicates"] for row in found["results"]) > 2
