"""A scikit-learn estimator as the model."""

import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier, VotingClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.feature_selection import SelectKBest, mutual_info_classif
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC

from knobwise import InputError
from knobwise.executor import InProcessExecutor
from knobwise.options import RunOptions
from knobwise.trainable.lookup import find_model
from knobwise.workflows.jobs.spec import JobSpec
from knobwise.workflows.prepare import prepare
from knobwise.workflows.request import Request
from tests.trainable.estimator.tables import configs, data_keys, score, shops

PIPELINE = """
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline


class Pick(TransformerMixin, BaseEstimator):
    def __init__(self, columns=("size",)):
        self.columns = columns

    def fit(self, X, y):
        return self

    def transform(self, X):
        return X[list({*self.columns} & {"size", "a", "b"})]


pipeline = make_pipeline(Pick(), SimpleImputer(), LogisticRegression())
"""


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    shops().to_csv(path := tmp_path_factory.mktemp("shops") / "shops.csv", index=False)
    return path


@pytest.fixture
def busy(file):
    return data_keys(file, "busy")


class Spy(ClassifierMixin, BaseEstimator):
    def __init__(self, random_state=7, n_jobs=64):
        self.random_state, self.n_jobs = random_state, n_jobs

    def fit(self, X, y):
        self.X_, self.y_ = X, y
        print("jobs", self.n_jobs)
        return self

    def predict(self, X):
        return self.y_[:1].repeat(len(X))


def fitted(config, seed=5):
    return config.model.fit(config.settings, config.trial(0, seed)).model.estimator


@pytest.mark.parametrize(
    ("model", "label", "least"),
    [
        ("sklearn.ensemble:RandomForestRegressor", "sales", 0.5),
        ("sklearn.ensemble.ExtraTreesClassifier", "busy", 0.7),
        ("xgboost:XGBClassifier", "busy", 0.7),
        ("lightgbm:LGBMRegressor", "sales", 0.4),
    ],
)
def test_a_bare_estimator_learns_from_categories_dates_and_words(file, model, label, least):
    (config,) = configs(data_keys(file, label), model, baseline={"n_estimators": 20})
    assert score(config) > least


def test_a_pipeline_gets_the_table_and_predicts_as_it_does_by_itself(file, busy):
    columns = make_column_transformer(
        (SimpleImputer(), ["size"]), (OneHotEncoder(), ["town"]), (TfidfVectorizer(), "remark")
    )
    pipeline = make_pipeline(columns, LogisticRegression())
    data = busy | {"text": "remark"}
    _, config = configs(data, pipeline, factors={"logisticregression__C": [1.0, 20]})
    table, is_test = pd.read_csv(file), config.data.folds == 0
    pipeline.set_params(logisticregression__C=20).fit(table[~is_test], table["busy"][~is_test])
    for seed in (1, 2):  # which draw different validation rows
        found = config.model.fit(config.settings, config.trial(0, seed)).probabilities
        assert found["yes"] == pytest.approx(pipeline.predict_proba(table[is_test])[:, 1])


def test_a_pipeline_that_starts_with_a_vectorizer_gets_the_texts(busy):
    pipeline = make_pipeline(TfidfVectorizer(), LogisticRegression())
    (config,) = configs(busy | {"text": "remark"}, pipeline)
    assert "lively" in fitted(config)[0].vocabulary_


def test_it_gets_the_users_own_labels_and_empty_cells_as_missing():
    frame = shops().assign(busy=lambda table: (table["busy"] == "yes") * 4 + 3)
    (config,) = configs(data_keys(frame, "busy"), Spy())
    spy = fitted(config)
    assert spy.y_.tolist() == frame["busy"][config.data.folds != 0].tolist()
    (config,) = configs(data_keys(frame, "busy"), DummyClassifier(strategy="constant", constant=7))
    assert set(config.task(0, 0).run().predicted) == {1}


def test_xgboost_copes_with_a_class_that_training_lacks():
    frame = pd.DataFrame({"x": np.arange(60) % 3, "y": list("abc") * 20})
    data = {"train": frame[frame["y"] != "a"], "test": frame, "label": "y"}
    (config,) = configs(data, "xgboost:XGBClassifier", baseline={"n_estimators": 3})
    outcome = config.task(0, 0).run()
    assert outcome.predicted[1:3].tolist() == [1, 2]
    assert not outcome.probabilities[:, 0].any()


def test_each_random_state_follows_the_trials_seed_and_no_two_are_alike(busy):
    (config,) = configs(busy, Spy())
    assert fitted(config, seed=123).random_state == 123
    forest = RandomForestClassifier(2, random_state=0)
    (config,) = configs(busy, VotingClassifier([("a", forest), ("b", forest)]))
    states = [[one.random_state for one in fitted(config, seed)[-1].estimators_] for seed in (1, 9)]
    assert len({*states[0], *states[1]}) == 4
    assert len(config.tasks(3)) == 9


def test_n_jobs_keeps_to_the_trials_cores(busy, capsys):
    (config,) = configs(busy, Spy())
    InProcessExecutor(RunOptions()).run(config.task(0, 0))
    assert capsys.readouterr().out == "jobs 1\n"


@pytest.mark.parametrize(
    ("estimator", "settings", "expected"),
    [
        (make_pipeline(StandardScaler(), SVC()), {}, True),
        (KNeighborsClassifier(), {}, True),
        (LogisticRegression(), {}, True),
        (LogisticRegression(), {"solver": "saga"}, False),
        (make_pipeline(PCA(), Ridge()), {}, False),
        (make_pipeline(PCA(), Ridge()), {"pca": "passthrough"}, True),
        (make_pipeline(SelectKBest(), SVC()), {}, True),
        (make_pipeline(SelectKBest(mutual_info_classif), SVC()), {}, False),
        (RandomForestClassifier(random_state=0), {}, False),
        (Spy(), {}, False),
    ],
)
def test_it_is_deterministic_only_where_that_is_known(estimator, settings, expected, tmp_path):
    model = find_model(estimator, tmp_path)
    assert model.is_deterministic(model.resolve(settings)) == expected


def test_a_level_may_replace_a_step_and_set_the_new_ones_parameters(busy):
    pipeline = make_pipeline(SimpleImputer(), SVC())
    levels = {
        "near": {"svc__n_neighbors": 3, "svc": KNeighborsClassifier()},
        "same": {"svc__C": 1.0},
    }
    baseline, near = configs(busy, pipeline, factors={"kind": levels})
    assert fitted(near)[-1][-1].n_neighbors == 3
    assert (near.settings["svc"], "svc__C" in near.settings) == ("KNeighborsClassifier()", False)
    assert near.model.resolve(near.settings) == near.settings
    assert len(baseline.tasks(3)) == 3


def test_a_step_called_model_takes_estimators_and_a_name_is_still_another_model(busy):
    pipeline = Pipeline([("fill", SimpleImputer()), ("model", SVC())])
    _, step, other = configs(busy, pipeline, factors={"model": [DummyClassifier(), "boosting"]})
    assert (step.model.name, step.settings["model"]) == ("Pipeline()", "DummyClassifier()")
    assert other.model.name == "boosting"


@pytest.mark.parametrize(
    ("model", "baseline", "message"),
    [
        ("sklearn.svm:SVC", {"gama": 1}, "no setting 'gama'. Did you mean 'gamma'"),
        (make_pipeline(SVC()), {"svc_C": 1}, "Did you mean 'svc__C'"),
        ("sklearn.svm:SVC", {"random_state": 1}, "follows each trial's seed"),
        ("sklearn.svm:SVX", {}, "no scikit-learn estimator 'SVX'. Did you mean 'SV"),
        ("sklearn.svn:SVC", {}, "sklearn.svn cannot be imported"),
        ("sklearn.pipeline:Pipeline", {}, "my_model.py:estimator"),
        ("sklearn.svm:SVR", {}, "is for regression"),
    ],
)
def test_refusals(busy, model, baseline, message):
    with pytest.raises(InputError, match=message):
        configs(busy, model, baseline=baseline)


def test_its_identity_follows_its_parameters_and_its_libraries(busy, monkeypatch):
    def identity(model, **baseline):
        return configs(busy, model, baseline=baseline)[0].id

    first = identity(SVC())
    assert first == identity("sklearn.svm:SVC") == identity(SVC(), C=1.0)
    assert first == identity(SVC().fit([[0], [1]], [0, 1]))
    assert len({first, identity(SVC(C=2.0)), identity(SVC(), C=3.0)}) == 3
    boosted = identity("xgboost:XGBClassifier")
    monkeypatch.setattr(sys.modules["xgboost"], "__version__", "0.1")
    assert identity("xgboost:XGBClassifier") != boosted
    monkeypatch.setattr(sklearn, "__version__", "0.1")
    assert identity(SVC()) != first


def test_a_files_pipeline_is_the_same_in_a_job_that_lacks_the_file(busy, tmp_path):
    (tmp_path / "mine.py").write_text(PIPELINE)
    study = {"data": busy, "model": f"{tmp_path}/mine.py:pipeline", "folds": 3}
    suite = prepare(Request(study))
    (config,) = suite.configs.values()
    pickled, has_code, _ = JobSpec(suite, RunOptions()).pickled()
    assert has_code
    script = f"""
import os, pickle, sys
from pathlib import Path
from knobwise.trainable.lookup import find_model
print(find_model({study["model"]!r}, Path()).version)
os.remove({str(tmp_path / "mine.py")!r})
(config,) = pickle.load(sys.stdin.buffer).design.configs.values()
print(config.task(0, 0).run().predicted.tolist())
"""
    variables = os.environ | {"PYTHONHASHSEED": "1"}
    done = subprocess.run(
        [sys.executable, "-c", script], input=pickled, capture_output=True, env=variables
    )
    expected = [config.model.version, str(config.task(0, 0).run().predicted.tolist())]
    assert done.stdout.decode().splitlines() == expected, done.stderr


def test_a_script_is_not_imported_as_a_model(tmp_path):
    (tmp_path / "train.py").write_text(
        "import argparse\nargs = argparse.ArgumentParser().parse_args()\n"
    )
    with pytest.raises(
        InputError, match=r"looks like a script.*command: python train\.py \{args\}"
    ):
        find_model("train.py", tmp_path)
