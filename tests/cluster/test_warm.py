"""Ray stays up between a Python process's calls, and never serves what has changed since."""

import json
import sys

import pytest

from tests.project import Project

MODEL = """
import os
from pathlib import Path

OFFSET = float(Path("offset.txt").read_text())


def fit(settings, trial):
    extra = __import__(settings["library"]).EXTRA if settings["library"] else 0
    score = 1 + OFFSET + extra + float(os.environ.get("BONUS", 0))
    Path("worker.txt").write_text(f"{os.getpid()} {os.getppid()}")
    return score
"""
SESSION = """
import json, os, time
from pathlib import Path

import psutil

import knobwise
from knobwise.cluster import warm


def run(library=""):
    study = {"model": "job.py:fit", "metric": {"name": "score", "goal": "maximize"}}
    study |= {"baseline": {"library": library}, "replicates": 1}
    score = knobwise.run(study, retrain=True, jobs=1)["mean"][0]
    worker, ray = Path("worker.txt").read_text().split()
    return {"score": score, "worker": worker, "ray": ray}


def edit(name, old, new):
    Path(name).write_text(Path(name).read_text().replace(old, new))


seen = {"first": run()}
seen["processes"] = [" ".join(one.cmdline()) for one in psutil.Process().children(recursive=True)]
edit("job.py", "1 +", "2 +")
seen["model"] = run()
edit("offset.txt", "0", "10")
seen["file"] = run()
seen["library"] = run("extras")
edit("site-packages/extras.py", "100", "2000")
seen["upgraded"] = run("extras")
os.environ["BONUS"], warm.IDLE_SECONDS = "30000", 0.1
seen["variable"] = run()
deadline = time.monotonic() + 60
while psutil.Process().children() and time.monotonic() < deadline:
    time.sleep(0.05)
seen["left"] = len(psutil.Process().children())
print(json.dumps(seen))
"""


@pytest.fixture(scope="module")
def seen(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("warm")).with_empty_store()
    (project.folder / "site-packages").mkdir()
    files = {"job.py": MODEL, "offset.txt": "0", "site-packages/extras.py": "EXTRA = 100"}
    for name, text in files.items():
        project.write(name, text)
    project.environment["PYTHONPATH"] = str(project.folder / "site-packages")
    return json.loads(project.run("-c", SESSION, program=[sys.executable]).stdout)


def test_a_later_call_uses_the_same_ray_and_worker(seen):
    steps = [seen[step] for step in ("first", "model", "file", "library")]
    assert len({(step["ray"], step["worker"]) for step in steps}) == 1


def test_an_edited_model_and_what_it_reads_on_import_are_served_anew(seen):
    assert [seen[step]["score"] for step in ("first", "model", "file")] == [1, 2, 12]


def test_a_changed_library_gets_a_new_worker(seen):
    before, after = seen["library"], seen["upgraded"]
    assert (before["score"], after["score"]) == (112, 2012)
    assert before["ray"] == after["ray"]
    assert before["worker"] != after["worker"]


def test_a_changed_variable_gets_a_new_ray(seen):
    assert seen["variable"]["score"] == 30_012
    assert seen["variable"]["ray"] != seen["first"]["ray"]


def test_it_ends_when_it_has_been_idle(seen):
    assert seen["left"] == 0


def test_the_embedded_ray_starts_no_helper_that_it_does_not_need(seen):
    commands = "\n".join(seen["processes"])
    assert "raylet" in commands
    assert "dashboard.py" not in commands
    assert "monitor.py" not in commands
