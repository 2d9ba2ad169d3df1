"""`--in-process`: the same trials and the same store as on Ray, trained by the caller."""

import json
import os
import random
import signal
import sys

import numpy as np
import pytest
import torch

import knobwise
from tests.project import model_that, wait_until

CHATTY = """
import ctypes, subprocess
print("from Python")
ctypes.CDLL(None).puts(b"from C")
subprocess.run(["echo", "from a child"])
"""
LISTING_MODULES = """
import atexit, pathlib, sys
from knobwise.cli import main

atexit.register(lambda: pathlib.Path("modules").write_text(" ".join(sys.modules)))
main()
"""


@pytest.fixture(autouse=True)
def _in_the_project(project, monkeypatch):
    monkeypatch.chdir(project.with_empty_store().folder)
    monkeypatch.setenv("KNOBWISE_HOME", str(project.location.home))


def outcomes(project):
    return {
        trial: (
            outcome.predicted.tolist(),
            np.asarray(outcome.probabilities).tolist(),
            outcome.curves,
        )
        for record in project.store.read("both")
        for trial, outcome in record.outcomes.items()
    }


def test_ray_finds_its_trials_and_trains_them_to_the_same_predictions(project):
    project.study("own.yaml", replicates=1)
    small = {"vectors": "random", "regions": [1, 2], "maps": 4, "epochs": 2}
    project.study("cnn.yaml", model="cnn", baseline=small, replicates=1)
    suite = project.write("both.yaml", "include: [own.yaml, cnn.yaml]")
    assert project.train(suite)["trials"]["trained"] == 6
    assert {fit["pid"] for fit in project.fits()} == {os.getpid()}
    here = outcomes(project)
    assert len(here) == 6

    assert project.json("run", suite)["trials"]["trained"] == 0
    assert project.json("run", suite, "--retrain", "--jobs", 1)["trials"]["trained"] == 6
    assert project.fits()[-1]["pid"] != os.getpid()
    assert outcomes(project) == here


def test_ray_is_not_imported_and_what_the_model_prints_stays_out_of_the_json(project):
    project.write("model.py", model_that(CHATTY))
    project.environment = {"PYTHONUNBUFFERED": ""}
    arguments = ["run", project.study(replicates=1), "--in-process", "--json"]
    output = project.run(*arguments, program=[sys.executable, "-c", LISTING_MODULES])
    assert json.loads(output.stdout)["trials"]["finished"] == 3
    kept = "".join(file.read_text() for file in project.location.artifacts.rglob("output.txt"))
    assert [kept.count(f"from {who}") for who in ("Python", "C", "a child")] == [3] * 3
    assert "from " not in output.stderr
    modules = (project.folder / "modules").read_text().split()
    assert "mlflow" in modules
    assert "ray" not in modules


@pytest.mark.parametrize(
    ("ending", "cause"),
    [
        ("raise ValueError('no')", "ValueError: no"),
        ("raise SystemExit(3)", "RuntimeError: The model called exit(3)."),
    ],
)
def test_a_fit_that_raises_is_a_stored_failure(project, ending, cause):
    project.write("model.py", model_that(f"if settings['noise'] == 0.3: {ending}"))
    project.train(project.study(factors={"noise": [0.3]}, replicates=1), status=1)
    report = project.json("report", "study")
    assert (report["trials"]["finished"], report["trials"]["failed"]) == (3, 3)
    assert [failure["cause"] for failure in report["failures"]] == [cause]


def test_ctrl_c_keeps_the_finished_trials(project):
    project.write("hold", "4")
    project.write("model.py", model_that('Path(f"begun-{trial.seed}").touch()'))
    process = project.start("run", project.study(), "--in-process")
    try:
        wait_until(lambda: len(list(project.folder.glob("begun-*"))) == 5, "the fifth fit")
    finally:
        process.send_signal(signal.SIGINT)
    said = project.finish(process, 130).stderr
    assert "Finished trials are kept" in said
    assert "Traceback" not in said

    (project.folder / "hold").unlink()
    trials = project.train("study.yaml")["trials"]
    assert (trials["trained"], trials["finished"], trials["failed"]) == (2, 6, 0)


def test_the_callers_random_state_is_left_as_it_was(project):
    def draws_after(work):
        random.seed(1)
        np.random.seed(1)  # noqa: NPY002
        torch.manual_seed(1)
        work()
        return random.random(), np.random.random(), torch.rand(1).item()  # noqa: NPY002

    study = project.study(replicates=1)
    assert draws_after(lambda: knobwise.run(study, in_process=True)) == draws_after(lambda: None)
    assert len(project.fits()) == 3


def test_a_job_cannot_train_in_process(project):
    with pytest.raises(knobwise.InputError, match="Drop in_process"):
        knobwise.submit(project.study(), in_process=True)
