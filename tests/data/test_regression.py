import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_diabetes

from knobwise.data.folds import assign_folds, split
from knobwise.errors import InputError
from tests.data.reviews import said

PRICES = [100 + 7.25 * n for n in range(40)]


@pytest.fixture
def table(save, load):
    def read(labels, **options):
        frame = pd.DataFrame({"x": np.arange(len(labels)) % 7 / 4, "price": labels})
        return load(save(frame.to_csv(index=False)), needs_text=False, label="price", **options)

    return read


def test_diabetes_is_regression(save, load):
    frame = load_diabetes(as_frame=True).frame.astype({"target": int})
    dataset = load(save(frame.to_csv(index=False)), needs_text=False, label="target")
    assert (dataset.task, dataset.classes, dataset.labels.dtype) == ("regression", (), np.float64)
    assert dataset.labels.tolist() == frame["target"].tolist()
    assert "214 different numbers, so the task is regression" in said(dataset)
    assert dataset.warnings == ()


def test_what_can_be_studied_as_classes_stays_so(table, load):
    twice = table(PRICES * 2)
    assert len(twice.classes) == 40
    assert "`task: regression`" in said(twice)
    assert table(PRICES * 2, task="classification").fingerprint == twice.fingerprint
    assert table(PRICES * 2, task="regression").labels.tolist() == PRICES * 2
    assert table([*PRICES * 2, 5]).is_regression

    frame = pd.DataFrame({"who": [*range(40)] * 2, "label": PRICES * 2})
    assert load(frame, needs_text=False, group="who").is_regression
    assert not load(train=frame[:70], test=frame[70:], needs_text=False).is_regression
    assert load(train=frame[:40], test=frame[70:], needs_text=False).is_regression


@pytest.mark.parametrize(
    "labels",
    [[*range(40)] * 5 + [40], [1, 2, 3, 4] * 9 + [5], [f"0{n}1" for n in range(30)] + ["001"]],
)
def test_codes_with_a_rare_one_are_still_classes(labels, table):
    assert not table(labels).is_regression


def test_a_rare_number_gets_advice_on_regression(table):
    with pytest.raises(InputError, match=r"rare class '5'.*--task regression"):
        assign_folds(table([1, 2, 3, 4] * 9 + [5]), 3, 0)


def test_labels_that_are_no_numbers_are_skipped_and_counted(table):
    dataset = table(["", "NA", "#DIV/0!", "inf", "ask", *PRICES])
    assert dataset.labels.tolist() == PRICES
    assert dataset.rows["x"].tolist() == [n % 7 / 4 for n in range(5, 45)]
    assert dataset.warnings == (
        "Skipped 3 rows with no label: lines 2, 3 and 4.",
        "Skipped 2 rows whose label is not a finite number: lines 5 and 6.",
    )


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        (["1", "low", "high"] * 5, "line 3 has 'low', and 10 of the 15 rows"),
        (["NA"] * 5, "line 2 has 'NA'"),
        ([2.5] * 5, "nothing to predict"),
        (["$5", "6 €", "$7"], "mixes the units"),
    ],
)
def test_what_cannot_be_regression_is_refused(labels, cause, table):
    with pytest.raises(InputError, match=cause):
        table(labels, task="regression")


@pytest.mark.parametrize(("rows", "folds"), [(11, 3), (12, 12), (103, 5), (400, 10)])
def test_folds_are_even_in_size_and_in_each_quantile(rows, folds, table):
    labels = np.random.RandomState(rows).lognormal(size=rows)
    dataset = table(labels)
    assignment = assign_folds(dataset, folds, 0)
    quantiles = labels.argsort().argsort() * min(10, rows // folds) // rows
    for chosen in (assignment, *(assignment[quantiles == one] for one in set(quantiles))):
        assert np.ptp(np.bincount(chosen, minlength=folds)) <= 1
    assert (assignment != assign_folds(dataset, folds, 1)).any()
    parts = split(dataset, assignment, 0, 0)
    assert sorted([*parts.train, *parts.validation, *parts.test]) == list(range(rows))
    assert abs(len(parts.validation) - (rows - len(parts.test)) / 10) < 1


def test_folds_are_pinned(table):
    assert assign_folds(table(PRICES[:12]), 3, 0).tolist() == [1, 2, 0, 1, 0, 2, 0, 2, 1, 2, 1, 0]


@pytest.mark.parametrize("seed", range(5))
def test_no_group_is_parted_and_no_fold_is_empty(seed, load):
    random = np.random.RandomState(seed)
    who = random.randint(5 + 6 * seed, size=90)
    frame = pd.DataFrame({"who": who, "label": who + random.normal(size=90)})
    dataset = load(frame, needs_text=False, group="who")
    assignment = assign_folds(dataset, 5, seed)
    assert set(assignment) == set(range(5))
    assert len(set(zip(who, assignment, strict=True))) == len(set(who))
    parts = split(dataset, assignment, 0, seed)
    assert len(parts.validation)
    assert not set(who[parts.train]) & set(who[parts.validation])
    with pytest.raises(InputError, match=f"only {len(set(who))} groups"):
        assign_folds(dataset, 50, seed)


def test_a_sample_spans_the_labels_and_is_nested(table):
    labels = np.random.RandomState(0).permutation(200) + 0.5
    sample = table(labels, sample=50).labels
    assert np.bincount((sample // 20).astype(int)).tolist() == [5] * 10
    assert set(table(labels, sample=20).labels) < set(sample)


@pytest.mark.parametrize("drop", [["id", "a,b"], ["ID", 2], ["0", "a,b"]])
def test_dropped_columns_are_as_if_never_there(drop, load):
    frame = pd.DataFrame({"id": range(40), "x": PRICES[::-1], "a,b": 1, "label": PRICES})
    bare = load(frame[["x", "label"]], needs_text=False)
    assert load(frame, needs_text=False, drop=drop).fingerprint == bare.fingerprint


def test_the_forms_of_drop(load):
    frame = pd.DataFrame({"id": [*range(20)] * 2, "x": 1, "y": 2, "price": PRICES})
    options = {"needs_text": False, "label": 3}
    assert list(load(frame, drop="id", **options).rows) == ["x", "y"]
    assert list(load(frame, drop="id, y", **options).rows) == ["x"]
    grouped = load(frame, drop="id", group="id", **options)
    assert (list(grouped.rows), grouped.groups.max()) == (["x", "y"], 19)
    fixed = load(train=frame, test=frame.drop(columns="id"), drop="id", **options)
    assert list(fixed.rows) == ["x", "y"]
    with pytest.raises(InputError, match="'price' is the label"):
        load(frame, drop="price", **options)
    with pytest.raises(InputError, match="no column 'idd'"):
        load(frame, drop="idd", **options)
