"""The export of a table's model, and `predict` on new rows."""

import io
import json
import pickle
import shutil
from pathlib import Path

import pandas as pd
import pytest
import skops.io
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestRegressor
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder

import knobwise
from knobwise import InputError, Result
from knobwise.exported import folder, pyfunc
from knobwise.exported.saved_model import ModelFiles
from knobwise.tracking.experiment import open_experiment
from knobwise.workflows import export as workflow
from tests.exported.test_predict import predicted, workbook
from tests.trainable.estimator.tables import data_keys, shops

SHOPS, NEW = shops(), shops(40, seed=1)
STORED = Path(__file__).parent / "format-2"


@pytest.fixture
def unlogged(monkeypatch):
    monkeypatch.setattr(workflow, "log_model", lambda *_: None)
    monkeypatch.setattr(workflow, "write_model_files", lambda *_: None)


@pytest.fixture
def save(tmp_path, unlogged):
    def save(model, label="busy", table=SHOPS, data=(), **baseline):
        """From a CSV file, unless `data` has a frame."""
        (file := tmp_path / "t.csv").write_text(
            table if isinstance(table, str) else table.to_csv(index=False)
        )
        keys = data_keys(file, label) if table is SHOPS else {"path": file, "label": label}
        study = {"data": keys | dict(data), "model": model, "baseline": baseline, "folds": 2}
        knobwise.export(study, tmp_path / "out")
        return tmp_path / "out"

    return save


@pytest.fixture(scope="module")
def boosted(tmp_path_factory):
    SHOPS.to_csv(file := tmp_path_factory.mktemp("boosted") / "shops.csv", index=False)
    study = {"data": data_keys(file, "busy"), "model": "boosting", "baseline": {"max_iter": 20}}
    found = knobwise.export(study, out := file.parent / "model")
    assert (found["examples"], found["pickle"]) == (240, False)
    assert "scikit-learn==" in (out / "requirements.txt").read_text()
    return out


def answers(out, content, *options, name="new.csv", status=0):
    (file := out.parent / name).write_bytes(
        content.encode() if isinstance(content, str) else content
    )
    result = predicted(out, file, *options, status=status)
    return result.stderr if status else pd.read_csv(io.StringIO(result.stdout), dtype={"id": str})


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("shuffled.csv", NEW[NEW.columns[::-1]].assign(extra=1).to_csv()),
        ("capitals.tsv", NEW.rename(columns=str.upper).to_csv(sep="\t", index=False)),
        ("german.csv", NEW.to_csv(sep=";", decimal=",", index=False, na_rep="NA")),
        ("rows.jsonl", NEW.to_json(orient="records", lines=True)),
        ("dates.parquet", NEW.assign(opened=pd.to_datetime(NEW["opened"])).to_parquet()),
        ("sheet.xlsx", workbook(NEW)),
    ],
    ids=lambda value: value if len(value) < 16 else "",
)
def test_each_form_of_a_table_gets_the_same_answers(boosted, name, content):
    expected, found = knobwise.predict(boosted, NEW), answers(boosted, content, name=name)
    assert (expected["label"] == NEW["busy"]).mean() > 0.7
    assert list(found) == ["label", "p_no", "p_yes"]
    assert found["p_yes"].tolist() == pytest.approx(expected["p_yes"].tolist(), abs=1e-5)


def test_python_and_mlflow_take_rows_in_any_container(boosted):
    model, new = knobwise.load(boosted), NEW.iloc[:3, :5]
    expected = model.predict(new)
    for rows in (new.to_dict("list"), new.to_dict("records"), new.to_numpy()):
        pd.testing.assert_frame_equal(pyfunc._load_pyfunc(boosted).predict(rows), expected)
    assert model.predict(new.iloc[1].to_dict())["p_no"][0] == expected["p_no"][1]
    assert model.predict(new[::-1]).index.tolist() == [2, 1, 0]
    assert list(model.predict([])) == list(answers(boosted, ",".join(new))) == list(expected)
    assert answers(boosted, new[:1].to_csv(index=False))["label"][0] == expected["label"][0]


def test_unseen_categories_and_empty_rows_are_answered(boosted):
    content = "size,town,street,opened,remark\n1,west,s99,2030-01-01,new\n,,,,\n0,north,s1,,calm\n"
    (file := boosted.parent / "odd.csv").write_text(content)
    result = predicted(boosted, file)
    assert len(result.stdout.splitlines()) == 4
    assert "'town' has values that training did not have, in 1 row: 'west'" in result.stderr


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (NEW.drop(columns=["town", "size"]).to_csv(), "lacks the columns 'size' and 'town'"),
        (NEW.rename(columns={"town": "towns"}).to_csv(), "If 'towns' is 'town', rename it"),
        (
            NEW.assign(size=["1", "big"] * 20).to_csv(),
            "numbers in training, but here it has 'big' (lines 3, 5",
        ),
        (NEW.assign(opened="3/4/2020").to_csv(), "dates such as 2024-12-31"),
        (NEW.to_csv(index=False) * 2, "with the header again (line 42)"),
    ],
    ids=lambda value: value[:12],
)
def test_rows_that_do_not_fit_are_refused(boosted, content, message):
    assert message in answers(boosted, content, status=2)


def test_keep_and_top(boosted):
    new = NEW[:3].assign(id=["007", "=1+1", "x"], label="truth")
    found = answers(boosted, new.to_csv(), "--keep", "id", "--keep", "label", "--top", "1")
    assert list(found) == ["id", "input_label", "label", "label_1", "probability_1"]
    assert found["id"].tolist() == ["007", "'=1+1", "x"]
    full, ranked = knobwise.predict(boosted, new), knobwise.predict(boosted, new, keep="id", top=5)
    assert ranked["id"].tolist() == new["id"].tolist()
    assert ranked["label_1"].tolist() == full["label"].tolist() != ranked["label_2"].tolist()
    assert ranked["probability_2"].tolist() == full[["p_no", "p_yes"]].min(axis=1).tolist()
    printed = predicted(boosted, boosted.parent / "new.csv", "--keep", "id", "--top", "1", "--json")
    label = full["label"][0]
    assert json.loads(printed.stdout)["predictions"][0] == {
        "label": label,
        "probabilities": {label: pytest.approx(ranked["probability_1"][0])},
        "kept": {"id": "007"},
    }
    assert "lacks the column 'nope'" in answers(boosted, new.to_csv(), "--keep", "nope", status=2)


def test_keep_and_top_for_texts(export):
    found = answers(
        export, "id,review\n01,my cat\n02,\n03,hot soup\n", "--keep", "id", "--top", "2"
    )
    assert list(found)[:5] == ["id", "text", "label", "label_1", "probability_1"]
    assert found[["id", "label"]].to_numpy()[::2].tolist() == [["01", "pets"], ["03", "'=food"]]


def test_numbers_are_read_as_in_training(save):
    rows = [f"{n}.{n:03};{n},5;{n}%;{n * 1001},25" for n in range(1, 100)]
    out = save(LinearRegression(), "y", "\n".join(["a;b;c;y", *rows]), {"drop": "b"})
    assert answers(out, "a;c\n7.007;7%\n")["label"][0] == pytest.approx(7007.25)
    assert answers(out, "a,c\n7007.0,0.07\n")["label"][0] == pytest.approx(7007.25)
    assert knobwise.predict(out, {"a": 7.007, "c": 0.00007})["label"][0] < 10
    assert "predicts numbers" in answers(out, "a;c\n1;1%\n", "--top", "1", status=2)


def test_a_frames_types_are_restored_from_a_csv_file(save):
    zips = pd.Categorical([10115, 80331] * 30)
    frame = pd.DataFrame({"zip": zips, "on": [True, True, False] * 20})
    frame["y"] = (zips == 80331) * 10.0 + frame["on"]
    columns = make_column_transformer((OneHotEncoder(), ["zip"]), remainder="passthrough")
    data = {"path": frame, "task": "regression"}
    out = save(make_pipeline(columns, LinearRegression()), "y", frame, data)
    found = answers(out, "on,zip\nTRUE,80331\nfalse,10115\n")
    assert found["label"].tolist() == pytest.approx([11, 0], abs=1e-6)


@pytest.mark.parametrize(
    ("model", "label", "keys"),
    [
        ("linear-table", "sales", {"data": {"text": "remark"}}),
        (RandomForestRegressor(10), "sales", {}),
        ("xgboost:XGBClassifier", "busy", {"n_estimators": 10}),
        ("lightgbm:LGBMClassifier", "busy", {"n_estimators": 20}),
    ],
)
def test_an_estimator_is_saved_with_no_pickle(save, model, label, keys):
    out = save(model, label, **keys)
    assert not list(out.glob("*.pkl"))
    found = knobwise.predict(out, NEW)["label"]
    assert (found.corr(NEW[label]) if label == "sales" else (found == NEW[label]).mean()) > 0.7


def test_a_pickle_is_loaded_only_with_trust(save, monkeypatch):
    size = FunctionTransformer(lambda table: table[["size"]].fillna(0))
    out = save(make_pipeline(size, LogisticRegression()))
    with monkeypatch.context() as patch:
        patch.setattr(pickle, "loads", lambda _: pytest.fail("it was loaded"))
        assert "add --trust" in answers(out, NEW.to_csv(), status=2)
        with pytest.raises(InputError, match="KNOBWISE_TRUST=1"):
            pyfunc._load_pyfunc(out)
    monkeypatch.setenv("KNOBWISE_TRUST", "1")
    expected = pyfunc._load_pyfunc(out).predict(NEW)["label"].tolist()
    assert answers(out, NEW.to_csv(), "--trust")["label"].tolist() == expected
    assert len(set(expected)) == 2


def test_a_skops_file_with_a_type_beyond_the_list_is_refused(boosted, tmp_path):
    description, saved = folder.load(boosted)
    content = skops.io.dumps(FunctionTransformer(json.dumps))
    folder.save(tmp_path, description, ModelFiles(saved.facts, {"model.skops": content}))
    with pytest.raises(InputError, match=r"Untrusted types.*json\.dumps"):
        knobwise.load(tmp_path)


def on_indices(settings, trial):
    model = make_pipeline(SimpleImputer(), LogisticRegression())
    model.fit(trial.train.rows[["size"]], trial.train.targets).rows_ = len(trial.train)
    found = model.predict(trial.test.rows[["size"]])
    return Result([trial.classes[index] for index in found], model=model)


def on_texts(settings, trial):
    model = make_pipeline(TfidfVectorizer(), LogisticRegression())
    model.fit(trial.train.texts, trial.train.labels).rows_ = len(trial.train), len(trial.validation)
    return Result(model.predict(trial.test.texts), model=model)


def scaled_outside(settings, trial):
    train, test = (3 + part.rows[["size"]].fillna(0) for part in (trial.train, trial.test))
    model = LogisticRegression().fit(train, trial.train.labels)
    return Result(model.predict(test), model=model)


def estimator_in(out):
    return knobwise.load(out)._model._fitted.estimator


def test_a_functions_model_is_trained_on_all_that_it_does_not_validate_on(save):
    out = save(on_indices)
    assert estimator_in(out).rows_ == 240
    assert answers(out, "size\n-9\n\n9\n")["label"].tolist()[::2] == ["no", "yes"]
    out = save(on_texts, data={"text": "remark"})
    assert estimator_in(out).rows_ == (216, 24)
    assert knobwise.predict(out, ["calm", "lively"])["label"].tolist() == ["no", "yes"]


def test_a_model_that_lacks_its_functions_preparation_is_not_saved(save, capsys):
    out = save(scaled_outside, table=SHOPS[["size", "busy"]].dropna())
    assert "does not give the function's own answers" in capsys.readouterr().err
    with pytest.raises(InputError, match="only the chosen settings"):
        knobwise.load(out)


@pytest.mark.parametrize("name", ["boosting", "pickle"])
def test_stored_exports_give_their_answers(name):
    stored = json.loads((STORED / "answers.json").read_text())
    found = knobwise.predict(STORED / name, stored["rows"], trust=name == "pickle")
    pd.testing.assert_frame_equal(found, pd.DataFrame(stored[name]), check_dtype=False)


def test_the_next_export_clears_what_a_killed_one_left(boosted, tmp_path):
    store = workflow.Store.open(workflow.Location.from_environment())
    experiment, tags = open_experiment(store, "killed"), {"knobwise.kind": "export"}
    store.client.create_run(experiment, tags=tags)
    uploading = store.client.create_run(experiment, tags=tags).info.run_id
    store.client.set_terminated(uploading)
    store.client.create_logged_model(experiment, source_run_id=uploading)
    (tmp_path / ".knobwise-abcdefgh" / "draft").mkdir(parents=True)
    aside = shutil.copytree(boosted, tmp_path / ".knobwise-replaced-out")
    (aside / "notes.txt").write_text("mine")

    study = {"name": "killed", "data": data_keys(SHOPS, "busy"), "model": "linear-table"}
    with folder.replacing(tmp_path / "other") as alive:
        knobwise.export(study, tmp_path / "out")
        assert alive.is_dir()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["other", "out"]
    assert (tmp_path / "out" / "notes.txt").read_text() == "mine"
    assert [run.info.status for run in store.client.search_runs([experiment])] == ["FINISHED"]
    assert [model.status for model in store.client.search_logged_models([experiment])] == ["READY"]
