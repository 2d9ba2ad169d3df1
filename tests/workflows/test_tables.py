"""From a table to predictions, with no option but `--label`."""

import io

import numpy as np
import pandas as pd
import pytest
from sklearn import datasets

import knobwise
from knobwise import InputError
from knobwise.search_spaces.yaml_text import parse_yaml

WORDS = ["red", "dry", "fresh", "late", "early", "checked", "north", "batch"]


def table(name, words):
    frame = getattr(datasets, f"load_{name}")(as_frame=True).frame.rename(columns={"target": "y"})
    drawn = np.random.default_rng(0).choice(WORDS, (len(frame), words))
    frame.insert(0, "id", range(len(frame)))
    return frame.assign(comment=list(map(" ".join, drawn)))


def first_study(project, frame, *options):
    frame.to_csv(project.folder / "t.csv", index=False)
    said = project.call("init", "t.csv", "--label", "y", *options).stderr
    return parse_yaml((project.folder / "t.yaml").read_text(), "").value, said


@pytest.mark.parametrize(("name", "words"), [("diabetes", 1), ("wine", 3), ("breast_cancer", 6)])
def test_a_table_gets_boosting_beside_a_linear_model_and_loses_its_id(project, name, words):
    study, said = first_study(project, table(name, words))
    assert study["data"] == {"path": "t.csv", "label": "y", "text": False, "drop": ["id"]}
    assert (study["model"], study["factors"]["model"]) == ("boosting", ["linear-table"])
    assert "Left out 'id', which looks like an id" in said


def test_run_tune_export_and_predict(project):
    frame = table("diabetes", 1)[["id", "bmi", "s5", "comment", "y"]]
    frame[:300].to_csv(project.with_empty_store().folder / "t.csv", index=False)
    frame[300:].to_csv(project.folder / "new.csv", index=False)
    given = ["t.csv", "--label", "y", "--set", "folds=3", "--set", "baseline.max_iter=3"]
    given += ["--set", "factors={model: [linear-table], max_leaf_nodes: [4]}"]
    found = project.train(*given)
    assert (found["metric"], found["results"][1]["verdict"]) == ("rmse", "better")
    assert project.json("tune", *given, "--in-process", "--configs", "3")["proposals"]
    assert project.json("export", *given, "--out", "m")["model"] == "linear-table"
    printed = project.call("predict", "m", "new.csv", "--keep", "y").stdout
    answers = pd.read_csv(io.StringIO(printed))
    assert (answers["label"] - answers["y"]).std() < 0.8 * answers["y"].std()


def test_a_users_model_is_the_baseline_of_a_table(project):
    study, _ = first_study(project, table("wine", 1), "--set", "model=model.py:fit")
    assert study["model"] == "model.py:fit"
    assert study["factors"] == {"model": ["boosting", "linear-table"]}


def test_an_address_beside_numbers_is_a_column_like_any_other(project):
    frame = table("wine", 2)[["alcohol", "ash", "comment", "y"]]
    frame["address"] = [f"{at} {name} Street" for at, name in enumerate(frame.pop("comment"))]
    study, _ = first_study(project, frame)
    assert (study["model"], study["data"]["text"]) == ("boosting", False)
    assert "drop" not in study["data"]


def test_a_study_of_texts_says_which_columns_it_ignores(project):
    frame = table("wine", 30)[["id", "alcohol", "ash", "comment", "y"]]
    study, said = first_study(project, frame)
    assert "text" not in study["data"]
    assert "ignores 'alcohol' and 'ash'. To learn from all the columns, add --text false" in said


def test_slips_are_told_what_was_probably_meant(project):
    assert "-- python model.py {args}" in project.call("run", "model.py", status=2).stderr
    said = project.call("plan", project.study(), "--label", "y", status=2).stderr
    assert "use --set data.label=y" in said
    with pytest.raises(InputError, match=r"takes label=\. .* overrides=\{'data\.label': 'y'\}"):
        knobwise.plan({"data": "t.csv"}, label="y")
