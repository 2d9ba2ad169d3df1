"""Ray stays up between a Python process's calls, and never serves what has changed since."""

import json
import sys

import pytest

from tests.project import Project

FILE = """
from pathlib import Path

SCORE = float(Path("score.txt").read_text())


def fit(settings, trial):
    return SCORE
"""
SESSION = """
import json, os, time
from pathlib import Path

import psutil

import knobwise
from knobwise.cluster import warm


def run(model):
    study = {"model": model, "metric": {"name": "score", "goal": "maximize"}, "replicates": 1}
    score = knobwise.run(study, retrain=True, jobs=1)["mean"][0]
    worker, ray = Path("worker.txt").read_text().split()
    return {"score": score, "worker": worker, "ray": ray}


def fit(settings, trial):
    os.environ["BONUS"] = "10"
    Path("worker.txt").write_text(f"{os.getpid()} {os.getppid()}")
    return 1


seen = {"first": run(fit), "same": run(fit)}
seen["processes"] = [" ".join(one.cmdline()) for one in psutil.Process().children(recursive=True)]


def fit(settings, trial):
    Path("worker.txt").write_text(f"{os.getpid()} {os.getppid()}")
    return __import__("extras").EXTRA + float(os.environ.get("BONUS", 0))


seen["edited"] = run(fit)
Path("site-packages/extras.py").write_text("EXTRA = 300")
seen["upgraded"] = run(fit)
seen["file"] = run("job.py:fit")
Path("score.txt").write_text("5")
seen["data"] = run("job.py:fit")
os.environ["BONUS"], warm.IDLE_SECONDS = "6000", 0.1
seen["variable"] = run(fit)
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
    files = {"job.py": FILE, "score.txt": "4", "site-packages/extras.py": "EXTRA = 2"}
    for name, text in files.items():
        project.write(name, text)
    project.environment["PYTHONPATH"] = str(project.folder / "site-packages")
    return json.loads(project.run("-c", SESSION, program=[sys.executable]).stdout)


def test_a_later_call_uses_the_same_ray_and_worker(seen):
    assert seen["same"] == seen["first"]
    assert seen["upgraded"]["ray"] == seen["first"]["ray"]


def test_an_edited_function_is_served_anew_without_what_the_old_one_left(seen):
    assert (seen["first"]["score"], seen["edited"]["score"]) == (1, 2)


def test_a_changed_library_is_loaded_anew(seen):
    assert seen["upgraded"]["score"] == 300


def test_what_a_file_reads_on_import_is_read_anew(seen):
    assert (seen["file"]["score"], seen["data"]["score"]) == (4, 5)


def test_a_changed_variable_gets_a_new_ray(seen):
    assert seen["variable"]["score"] == 6300
    assert seen["variable"]["ray"] != seen["first"]["ray"]


def test_it_ends_when_it_has_been_idle(seen):
    assert seen["left"] == 0


def test_the_embedded_ray_starts_no_helper_that_it_does_not_need(seen):
    commands = "\n".join(seen["processes"])
    assert "raylet" in commands
    assert "dashboard.py" not in commands
    assert "monitor.py" not in commands
