"""`tune` and `export` for a job of the user's own, with a real store."""

import json
import shlex
import subprocess
import sys
from contextlib import chdir

import pytest

import knobwise
from knobwise.search_spaces.yaml_text import dump_yaml

SCRIPT = """
import argparse, math, random
parser = argparse.ArgumentParser()
parser.add_argument("--lr", type=float)
parser.add_argument("--note")
parser.add_argument("--seed", type=int)
given = parser.parse_args()
noise = random.Random(f"{given.seed} {given.lr}").gauss(0, 1e-7)
print(f"val_loss={2e-5 + 1e-5 * (math.log10(given.lr) + 2) ** 2 + noise}")
"""
FUNCTION = """
import random

def fit(settings, trial):
    noise = random.Random(trial.seed + settings["vectors"]).random()
    return 1500 + 100 * settings["vectors"] + noise
"""
STUDY = {
    "command": [sys.executable, "train.py", "--lr", "{lr}", "--note={note}", "--seed", "{seed}"],
    "metric": {"name": "val_loss", "goal": "minimize"},
    "baseline": {"lr": 0.0001, "note": "it's $(late)"},
    "factors": {"lr": [0.001, 0.1]},
}


@pytest.fixture
def job(project):
    project.write("train.py", SCRIPT)
    project.write("study.yaml", dump_yaml(STUDY))
    return project.with_empty_store()


def test_a_command_is_studied_tuned_reported_and_exported(job):
    job.train("study.yaml")
    level = job.json("export", "study.yaml", "--out", "best")
    assert level["chosen_by"] == "verdict"
    assert f"--lr {level['settings']['lr']} " in level["command"]
    assert level["expected"]["score"] == pytest.approx(3e-5, rel=0.02)
    assert "example" not in level["expected"]["how"]

    found = job.json("tune", "study.yaml", "--configs", 4, "--in-process")
    assert (found["verdict"], found["seeds"]["fresh"]) == ("better", 5)
    again = job.json("tune", "study.yaml", "--configs", 4, "--in-process")
    assert (again["trained"], again["cost"]["reused_trials"]) == (0, found["cost"]["trials"])
    (stored,) = job.json("report", "study.yaml")["searches"]
    assert stored == {key: found[key] for key in stored} | {"cost": again["cost"]}
    assert "5 fresh seeds" in (job.folder / found["html"]).read_text()
    run = job.runs("search")[0].data
    assert (run.metrics["estimate"], run.tags["verdict"]) == (found["estimate"], "better")

    shown = job.call("export", "study.yaml", "--out", "best").stdout
    saved = json.loads((job.folder / "best/export.json").read_text())
    assert (saved["chosen_by"], saved["settings"]) == ("tune", found["best"])
    assert saved["expected"]["score"] == found["estimate"]
    assert saved["command"] in shown
    assert "with your own {seed}" in shown
    assert "e-5 (95% interval: " in shown
    pasted = shlex.split(saved["command"].replace("{seed}", "1"))
    assert "--note=it's $(late)" in pasted
    printed = subprocess.check_output(pasted, cwd=job.folder, text=True)
    assert float(printed.partition("=")[2]) == pytest.approx(found["estimate"], rel=0.05)
    assert "no model to predict with" in job.call("predict", "best", status=2).stderr

    turned = job.call("export", "study.yaml", "--out", "best", "--set", "metric.goal=maximize")
    assert "the metric has changed" in turned.stderr
    job.write("train.py", f"{SCRIPT}\nprint('edited')\n")
    assert job.json("export", "study.yaml", "--out", "best")["chosen_by"] == "baseline"


def test_a_function_is_tuned_and_exported_from_python(job, monkeypatch):
    job.write("own.py", FUNCTION)
    study = {
        "model": "own.py:fit",
        "metric": {"name": "reward", "goal": "maximize"},
        "baseline": {"vectors": 1},
        "tune": {"space": {"vectors": [1, 2, 3]}},
    }
    monkeypatch.setenv("KNOBWISE_HOME", str(job.location.home))
    with chdir(job.folder):
        tried = knobwise.tune(study, in_process=True)
        exported = knobwise.export(study, "best")
        with pytest.raises(knobwise.InputError, match="Use the `settings`"):
            knobwise.load("best")
    assert (len(tried), tried.attrs["verdict"]) == (3, "better")
    assert (exported["settings"], exported["command"]) == ({"vectors": 3}, None)
    assert exported["expected"]["score"] == pytest.approx(1800.5, abs=0.5)


@pytest.mark.parametrize("values", [[0, 0.9], {"low": 0.1, "high": 0.9}])
def test_a_searched_setting_that_the_command_never_gets_is_refused(job, values):
    job.write("study.yaml", dump_yaml(STUDY | {"tune": {"space": {"momentum": values}}}))
    error = job.call("tune", "study.yaml", "--in-process", status=2).stderr
    assert "study.yaml" in error
    assert "tune.space.momentum" in error
    assert "the command never gets momentum" in error
    assert not job.runs()


def test_the_recipe_is_refused(job):
    error = job.call("recipe", "study.yaml", "--in-process", status=2).stderr
    assert "a job of your own" in error
    assert "knobwise tune" in error
