"""The embedded Ray starts in awkward places, or says why not."""

import json
import sys
from pathlib import Path

import pytest

import knobwise
from tests.project import Project

FIRST_DRIVER_DIES = """
import os, sys

if "cluster.driver" in " ".join(sys.orig_argv) and not os.path.exists(os.environ["DIED"]):
    open(os.environ["DIED"], "w").close()
    os._exit(1)
"""


def test_under_uv_in_a_subfolder_with_an_accent_in_tmpdir_after_a_failed_start(tmp_path):
    (tmp_path / "pyproject.toml").write_text('[project]\nname = "mine"\nversion = "1"\n')
    for name in ("sub", "é", "site"):
        (tmp_path / name).mkdir()
    (tmp_path / "site" / "sitecustomize.py").write_text(FIRST_DRIVER_DIES)
    project = Project(tmp_path / "sub").with_empty_store()
    project.environment = {
        "UV_PROJECT_ENVIRONMENT": sys.prefix,
        "UV_CACHE_DIR": str(tmp_path / "cache"),
        "TMPDIR": str(tmp_path / "é"),
        "PYTHONPATH": str(tmp_path / "site"),
        "DIED": str(tmp_path / "died"),
    }
    uv = [Path(sys.executable).with_name("uv"), "run", "--no-sync", "--offline", "knobwise"]
    trials = project.json("run", project.study(replicates=1), "--jobs=1", program=uv)["trials"]
    assert (trials["finished"], (tmp_path / "died").exists()) == (3, True)


def test_a_short_tmpdir_with_an_accent_is_not_rays_folder(monkeypatch):
    from knobwise.cluster import environment

    monkeypatch.setattr(environment.tempfile, "tempdir", "/tmp/é")
    (folder := environment.make_scratch_folder()).rmdir()
    assert str(folder).isascii()


def test_a_ray_that_will_not_start_gets_advice(project):
    project.environment = {"RAY_OVERRIDE_RESOURCES": "not JSON"}
    said = project.with_empty_store().call("run", project.study(), status=1).stderr
    assert "Ray did not start, in two tries. JSONDecodeError" in said
    assert "--in-process" in said
    assert "Traceback" not in said


def test_apples_gpu_does_not_count(monkeypatch):
    from knobwise.cluster.connection import gpus_in

    assert gpus_in({"GPU": 1}) == 1
    monkeypatch.setattr(sys, "platform", "darwin")
    assert gpus_in({"GPU": 1}) == 0


def test_doctor_passes_here_and_leaves_no_store(tmp_path, monkeypatch):
    monkeypatch.setenv("KNOBWISE_HOME", str(tmp_path / "new" / "runs"))
    monkeypatch.setenv("RAY_OVERRIDE_RESOURCES", json.dumps({"CPU": 10_000, "GPU": 0}))
    found = knobwise.doctor()
    assert found.attrs == {"ok": True}
    statuses = dict(zip(found["check"], found["status"], strict=True))
    assert statuses.pop("cores") == "warning"
    assert statuses == dict.fromkeys(["versions", "disk", "shared memory", "MLflow"], "ok")
    assert list(tmp_path.iterdir()) == []


def test_doctor_refuses_sqlite_on_a_network_file_system(project, monkeypatch):
    import psutil

    from knobwise.workflows.doctor.checkup import check_store

    root, *_ = mounts = psutil.disk_partitions(all=True)
    shared = root._replace(mountpoint=str(project.folder), fstype="nfs4")
    monkeypatch.setattr(psutil, "disk_partitions", lambda all: [shared, *mounts])
    _, store = check_store(project.location)
    assert (store.status, store.found) == ("failed", "It is on a network file system (nfs4)")


@pytest.mark.parametrize(("scale", "status"), [(1, "ok"), (1.02, "failed")])
def test_doctor_notices_an_engine_that_leaves_the_reference(monkeypatch, scale, status):
    from knobwise.text.cnn.gpu.engine import GpuEngine
    from knobwise.workflows.doctor.node import check_engine

    logits = GpuEngine.logits
    monkeypatch.setattr(GpuEngine, "logits", lambda *given: scale * logits(*given))
    assert check_engine("cpu").status == status


def test_a_trainable_is_fetched_once_until_it_is_registered_again(project):
    code = """
from ray.tune.registry import TRAINABLE_CLASS, _global_registry, get_trainable_cls
from knobwise.cluster.shortcuts import remember_trainables

remember_trainables()
for value in (["first"], ["second"]):
    _global_registry.register(TRAINABLE_CLASS, "ours", value)
    print(*get_trainable_cls("ours"), get_trainable_cls("ours") is get_trainable_cls("ours"))
"""
    said = project.run("-c", code, program=[sys.executable]).stdout
    assert said.splitlines() == ["first True", "second True"]
