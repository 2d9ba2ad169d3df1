"""Each of the paper's findings can hold, fail, stay undecided or not be run."""

import pytest
from claims import FAILS, HOLDS, NOT_RUN, UNDECIDED, check

from tests.published.made_up import result

ONE_HOT = {"vectors": "one-hot", "static": True}


def seeds(replicates, highest):
    return result(figures={"replicates": replicates, "max": highest})


def maps(count, low, high):
    return result("better", maps=count, figures={"interval": (low, high)})


def sigmoid_wins(data):
    trio = [result("same", data=data, activation=name) for name in ("tanh", "identity")]
    return [*trio, result("better", data=data, activation="sigmoid")]


def size(regions, verdict, data, mean=80):
    return result(verdict, data=data, regions=[regions], figures={"mean": mean})


CASES = [
    ("Seeds", HOLDS, [seeds(10, 81.2)]),
    ("Seeds", FAILS, [seeds(2, 83)]),
    ("Seeds", UNDECIDED, [seeds(3, 81.2)]),
    ("Seeds", NOT_RUN, [seeds(1, 80)]),
    ("one-hot", HOLDS, [result("worse", **ONE_HOT)]),
    ("one-hot", FAILS, [result("worse", **ONE_HOT), result("better", data="mr", **ONE_HOT)]),
    ("one-hot", UNDECIDED, [result("worse", **ONE_HOT), result("same", data="mr", **ONE_HOT)]),
    ("one-hot", NOT_RUN, [result("worse", base={"vectors": "random"}, **ONE_HOT)]),
    ("size matters", HOLDS, [size(1, "worse", "cr"), size(5, "same", "cr")]),
    ("size matters", FAILS, [size(1, "same", "cr")]),
    ("size matters", UNDECIDED, [size(1, "undecided", "cr"), size(5, "same", "cr")]),
    ("size matters", NOT_RUN, [result("worse", regions=[1], maps=10)]),
    ("depends", HOLDS, [size(30, "better", "cr"), size(30, "worse", "trec")]),
    ("depends", FAILS, [size(30, "same", "cr"), size(30, "same", "trec")]),
    (
        "depends",
        UNDECIDED,
        [size(7, "better", "cr", 85), size(30, "better", "cr"), size(30, "worse", "trec")],
    ),
    ("depends", NOT_RUN, [size(30, "better", "cr")]),
    ("600", HOLDS, [maps(600, 1, 1.5), maps(2000, 1.1, 1.6)]),
    ("600", HOLDS, [result("same", base={"maps": 600}, maps=1000)]),
    ("600", FAILS, [maps(600, 1, 1.5), maps(1000, 1, 1.5), maps(2000, 3, 3.5)]),
    ("600", UNDECIDED, [maps(600, 1, 2.5), maps(2000, 1, 2.5)]),
    ("600", NOT_RUN, [maps(400, 1, 1.5), maps(2000, 1, 1.5)]),
    ("1-max", HOLDS, [result("worse", pooling="average")]),
    ("1-max", FAILS, [result("worse", pooling="average"), result("better", pooling="k-max:5")]),
    ("1-max", NOT_RUN, [result("better", base={"pooling": "average"}, pooling="max")]),
    ("1-max", NOT_RUN, [result("worse", base={"epochs": 1}, pooling="average")]),
    ("ReLU", HOLDS, [result("worse", activation="sigmoid"), result("better", activation="tanh")]),
    ("ReLU", FAILS, [*sigmoid_wins("cr"), *sigmoid_wins("mr")]),
    ("ReLU", UNDECIDED, sigmoid_wins("cr")),
    ("ReLU", NOT_RUN, [result("same", activation="tanh")]),
    ("Regularisation", HOLDS, [result("same", max_norm=1), result("worse", dropout=0.9)]),
    ("Regularisation", FAILS, [result("worse", dropout=0, max_norm=None)]),
    ("Regularisation", UNDECIDED, [result("worse", dropout=0, figures={"interval": (-2, -0.5)})]),
    ("0.9", HOLDS, [result("worse", dropout=0.9), result("better", dropout=0.1)]),
    ("0.9", FAILS, [result("better", dropout=0.9)]),
    ("0.9", UNDECIDED, [result("undecided", dropout=0.9)]),
    ("0.9", NOT_RUN, [result(None, dropout=0.9)]),
    ("0.9", NOT_RUN, [result("worse", dropout=0.9, figures={"departure": "ours has 2 folds"})]),
    ("0.9", HOLDS, [result("worse", dropout=0.9, figures={"departure": "5", "is_close": True})]),
]


@pytest.mark.parametrize(("words", "status", "results"), CASES)
def test_status(words, status, results):
    (found,) = [row for row in check(results).itertuples() if words in row.finding]
    assert found.status == status


def test_a_comparison_that_two_studies_share_counts_once():
    results = [result("worse", dropout=0.9, data=data) for data in ("cr", "cr", "mr")]
    assert list(check(results).iloc[-1]) == ["Dropout 0.9 hurts", HOLDS, "mr, cr", "2 worse"]


def test_with_no_results_nothing_was_run():
    assert set(check([])["status"]) == {NOT_RUN}
