"""`doctor` on the healthy service, and what it and `submit` say of a cluster that is not."""

import shutil

import pytest
from ruamel.yaml import YAML

import knobwise
from tests.service.compose import SPARE
from tests.service.hosts import REPOSITORY

pytestmark = pytest.mark.timeout(900)

ADDRESS = "http://127.0.0.1:8265"
ARTIFACTS, SHADOW = "/var/lib/knobwise/artifacts", "/var/lib/knobwise/shadow"


def test_doctor_passes(laptop):
    found = laptop.json("doctor", "--address", ADDRESS)
    checks = [(check["where"].partition("-")[0], check["check"]) for check in found["checks"]]
    of_a_node = ["versions", "cores", "disk", "shared memory"]
    assert sorted(checks) == sorted(
        [(node, check) for node in ("head", "worker") for check in of_a_node]
        + [("http://mlflow:5000", check) for check in ("disk", "MLflow")]
    )
    assert ({check["status"] for check in found["checks"]}, found["ok"]) == ({"ok"}, True)
    assert "doctor" not in set(knobwise.status().get("study", []))
    assert not [one for one in laptop.store.client.search_experiments() if "doctor" in one.name]


@pytest.mark.parametrize(("host", "kind"), [("head", "head"), ("worker-1", "worker")])
def test_a_second_ray_up_leaves_a_running_node_alone(service, host, kind):
    (command,) = YAML(typ="safe").load(REPOSITORY / "cluster/aws.yaml")[
        f"{kind}_start_ray_commands"
    ]
    ended = service.hosts[host].run("sh", "-c", command)
    assert (ended.returncode, ended.stdout) == (0, "success")


@pytest.fixture(scope="module")
def spare(service):
    """A node that declares a GPU which it does not have."""
    service.start(SPARE, options=["--num-gpus=1"], variables={"PYTHONPATH": SHADOW})
    yield service.hosts[SPARE]
    service.hosts[SPARE].kill()


def failures(laptop):
    found = laptop.json("doctor", "--address", ADDRESS, status=1)
    return {check["check"]: check for check in found["checks"] if check["status"] == "failed"}


def test_doctor_names_a_missing_gpu_and_an_artifact_store_that_is_read_only(service, laptop, spare):
    server = service.hosts["mlflow"]
    assert server.run("mount", "--bind", "-o", "ro", ARTIFACTS, ARTIFACTS).returncode == 0
    try:
        found = failures(laptop)
    finally:
        server.run("umount", ARTIFACTS)
    assert found.keys() == {"GPU", "MLflow"}
    assert found["GPU"]["where"] == SPARE
    assert "Ray declares 1 GPU, but torch says: " in found["GPU"]["found"]
    assert "cannot be written" in found["MLflow"]["fix"]
    assert "--artifacts-destination" in found["MLflow"]["fix"]


def test_submit_stops_rather_than_train_on_cpus(service, laptop, gates, spare):
    laptop.write("model.py", (laptop.folder / "model.py").read_text() + "fit.gpu = True\n")
    with pytest.raises(knobwise.InputError, match=r"refused the job.* torch cannot use it \("):
        laptop.submit()
    assert not any(gates.begun(node) for node in service.hosts if node.startswith("worker"))


def test_doctor_names_a_node_of_another_version(laptop, spare):
    (folder := spare.path(SHADOW)).mkdir()
    (folder / "knobwise.py").write_text("__version__ = '0.0.9'")
    try:
        (found,) = failures(laptop).values()
    finally:
        shutil.rmtree(folder)
    assert (found["check"], found["where"]) == ("versions", SPARE)
    assert found["found"].startswith("knobwise 0.0.9, ")
    assert found["fix"] == f"Install knobwise {knobwise.__version__} there."
