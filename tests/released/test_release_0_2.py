"""A user's folder as release 0.2.0 left it, with a store and exported models. Never remake it."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

import knobwise

ARCHIVE = Path(__file__).with_name("release-0.2.0.tar.xz")


@pytest.fixture
def stored(project):
    """Reads what that release printed."""
    shutil.unpack_archive(ARCHIVE, project.folder, filter="data")
    return lambda name: json.loads((project.folder / name).read_text())


@pytest.mark.parametrize("study", ["study", "job", "table"])
def test_a_report_has_the_same_scores_and_its_file_finds_its_trials(project, stored, study):
    then, now = stored("reports.json")[study], project.json("report", study)
    assert now["trials"] == then["trials"]
    assert [one["cause"] for one in now["failures"]] == [one["cause"] for one in then["failures"]]
    for field in ("level", "config", "settings", "replicates"):
        assert [row[field] for row in now["results"]] == [row[field] for row in then["results"]]
    for field in ("mean", "seconds"):
        expected = [row[field] for row in then["results"]]
        assert [row[field] for row in now["results"]] == pytest.approx(expected)
    assert project.json("plan", f"{study}.yaml")["done"] == then["trials"]["finished"]


def test_its_search_still_decides_what_is_exported(project, stored):
    found = project.json("export", "study.yaml", "--out", "model")
    assert (found["chosen_by"], found["settings"]) == (
        "tune",
        stored("tune.json")["chosen"]["settings"],
    )


@pytest.mark.parametrize("model", ["cnn", "lim", "linear", "table"])
def test_an_exported_model_gives_the_same_answers(project, stored, model):
    then = stored("answers.json")
    rows = pd.read_csv(project.folder / "table.csv")[:3].drop(columns="price")
    now = knobwise.predict(
        project.folder / "models" / model, rows if model == "table" else then["texts"]
    )
    assert now.to_dict("records") == [pytest.approx(row, abs=1e-5) for row in then[model]]
