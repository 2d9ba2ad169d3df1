"""`StudyCV` beside `GridSearchCV`."""

import pickle

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer, load_diabetes, load_wine
from sklearn.exceptions import FitFailedWarning
from sklearn.linear_model import LogisticRegression, PoissonRegressor, Ridge
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    RepeatedKFold,
    ShuffleSplit,
    StratifiedKFold,
    TimeSeriesSplit,
    cross_val_score,
)
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeRegressor

import knobwise
from knobwise import InputError, RunError, StudyCV
from knobwise.analysis.report import Report

WINE, DIABETES = load_wine(return_X_y=True, as_frame=True), load_diabetes(return_X_y=True)


@pytest.fixture(autouse=True)
def _no_plots(monkeypatch):
    monkeypatch.setattr(Report, "to_html", lambda _: "")


def beside(estimator, grid, X, y, groups=None, **options):
    ours = StudyCV(estimator, grid, replicates=2, **options).fit(X, y, groups)
    theirs = GridSearchCV(estimator, grid, **options).fit(X, y, groups=groups)
    assert list(ours.cv_results_) == list(theirs.cv_results_)
    for key, values in theirs.cv_results_.items():
        if key.endswith("test_score"):
            assert ours.cv_results_[key] == pytest.approx(values, rel=1e-6, nan_ok=True), key
    assert (ours.best_index_, ours.best_params_) == (theirs.best_index_, theirs.best_params_)
    assert np.array_equal(ours.predict(X), theirs.predict(X))
    assert ours.score(X, y) == theirs.score(X, y)
    return ours


def test_a_classifier_has_grid_searchs_score_for_every_split():
    X, y = WINE[0], np.array(["x", "X", "<b>"])[WINE[1]]
    pipeline, cv = (
        make_pipeline(StandardScaler(), SVC()),
        StratifiedKFold(3, shuffle=True, random_state=1),
    )
    search = beside(pipeline, {"svc__C": [0.01, 1.0], "svc__gamma": ["scale", 0.05]}, X, y, cv=cv)
    results = search.results_.set_index("level")
    assert list(results.index) == ["baseline", "0.01", "0.05", "0.01, 0.05"]
    assert results["verdict"]["0.01"] == "worse"
    assert results.attrs["trials"]["trained"] == 12
    assert knobwise.report(search.name_)["mean"].tolist() == results["mean"].tolist()
    shown = search._repr_mimebundle_()["text/html"]
    assert "worse" in shown
    assert "The highest score is that of svc__C=1.0" in shown
    assert np.array_equal(pickle.loads(pickle.dumps(search)).predict(X), search.predict(X))

    wider = clone(search).set_params(param_grid={"svc__C": [0.01, 1.0, 5]}).fit(X, y)
    assert wider.results_.attrs["trials"]["trained"] == 3
    other = clone(search).set_params(param_grid={"svc__C": [1.0]}).fit(X * 2, y)
    assert other.results_.attrs["trials"]["trained"] == 3


@pytest.mark.parametrize("scoring", [None, "neg_mean_squared_error"])
def test_a_regressor_has_grid_searchs_score_for_every_split(scoring):
    X, y = DIABETES
    beside(Ridge(), {"alpha": np.array([0.1, 10])}, sparse.csr_array(X), y, cv=3, scoring=scoring)


@pytest.mark.parametrize("scoring", ["roc_auc", "neg_log_loss", "average_precision", "f1_macro"])
def test_scores_of_probabilities(scoring):
    X, y = load_breast_cancer(return_X_y=True)
    pipeline = make_pipeline(StandardScaler(), LogisticRegression())
    beside(pipeline, {"logisticregression__C": [10.0]}, X, 1 - y, cv=2, scoring=scoring)


def test_a_fixed_seed_gives_the_same_scores_and_the_verdicts_cover_others():
    tree = DecisionTreeRegressor(max_features=1, random_state=3)
    groups = np.arange(442) // 10
    search = beside(tree, {"max_depth": [2, 3]}, *DIABETES, groups, cv=GroupKFold(2))
    assert (search.results_["replicates"] == 2).all()
    assert (search.results_["sd"] > 0).all()
    by_number = clone(search).set_params(cv=2).fit(*DIABETES, groups=groups)
    assert by_number.results_.attrs["trials"]["trained"] == 0


def test_a_list_of_grids_may_swap_a_step():
    pipeline = Pipeline([("scale", StandardScaler()), ("model", SVC())])
    grids = [
        {"model": [SVC()], "model__C": [0.1, 1]},
        {"model": [KNeighborsClassifier()], "model__n_neighbors": [3], "scale": ["passthrough"]},
    ]
    search = StudyCV(pipeline, grids, cv=StratifiedKFold(2)).fit(*WINE)
    theirs = GridSearchCV(pipeline, grids, cv=StratifiedKFold(2)).fit(*WINE)
    assert search.cv_results_["mean_test_score"] == pytest.approx(
        theirs.cv_results_["mean_test_score"]
    )
    assert search.cv_results_["param_model__C"].tolist() == [0.1, 1, None]
    assert len(search.results_) == 3


def test_it_nests_in_cross_val_score():
    found, expected = (
        cross_val_score(kind(Ridge(), {"alpha": [0.1, 10]}, cv=2), *DIABETES, cv=2)
        for kind in (StudyCV, GridSearchCV)
    )
    assert found == pytest.approx(expected)


def test_a_failed_fit_has_no_score():
    with pytest.warns(FitFailedWarning, match="2 of 4 fits failed.*'alpha' parameter"):
        search = StudyCV(Ridge(), {"alpha": [1.0, -1]}, cv=2).fit(*DIABETES)
    assert np.isnan(search.cv_results_["mean_test_score"]).tolist() == [False, True]
    assert search.best_params_ == {"alpha": 1.0}
    with pytest.raises(RunError, match="'alpha' parameter"):
        search.set_params(error_score="raise").fit(*DIABETES)


@pytest.mark.parametrize(
    ("options", "given", "name"),
    [
        ({"cv": ShuffleSplit(2)}, {}, "ShuffleSplit"),
        ({"cv": TimeSeriesSplit(2)}, {}, "TimeSeriesSplit"),
        ({"cv": RepeatedKFold(n_splits=2)}, {}, "RepeatedKFold"),
        ({"cv": [(a[1:], b) for a, b in KFold(2).split(WINE[0])]}, {}, "these splits"),
        ({"scoring": "f1_weighted"}, {}, "f1_weighted"),
        ({"scoring": ["accuracy"]}, {}, "several metrics"),
        ({"scoring": "neg_log_loss"}, {}, "no predict_proba"),
        ({"return_train_score": True}, {}, "return_train_score"),
        ({"refit": len}, {}, "refit"),
        ({"estimator": SVC(kernel="precomputed")}, {}, "precomputed"),
        ({"estimator": StandardScaler()}, {}, "StandardScaler"),
        ({"estimator": PoissonRegressor(), "param_grid": {"alpha": [1]}}, {}, "own `score`"),
        ({}, {"sample_weight": np.ones(178)}, "sample_weight"),
        ({}, {"y": None}, "unsupervised"),
        ({}, {"y": np.c_[WINE[1], WINE[1]]}, "multioutput"),
    ],
)
def test_what_it_does_not_support_is_refused_by_name(options, given, name):
    search = StudyCV(**{"estimator": SVC(), "param_grid": {"C": [1]}, **options})
    with pytest.raises(InputError, match=f"not support.*{name}"):
        search.fit(**{"X": WINE[0], "y": WINE[1], **given})
