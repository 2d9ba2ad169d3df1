"""`replicates: auto`, a budget, and the advice on what stays undecided."""

import ast
import re
from dataclasses import replace

import numpy as np
import pytest

from benchmarks import designs
from knobwise import InputError
from knobwise.analysis.statistics.anova import MeanSquares
from knobwise.analysis.statistics.intervals import Estimate
from knobwise.analysis.statistics.items import Items
from knobwise.analysis.statistics.prospects import Prospects
from knobwise.records import Truth, planned_looks
from tests.designs.quick import QuickRunner, table, work_for
from tests.designs.surfaces import by_level, report_of, said, studied, study_of

MIXED = {"baseline": {"x": 0}, "factors": {"x": [-400, -3, 0.01]}, "replicates": "auto"}


def mixed(**keys):
    return study_of(lambda x: x, 1, **MIXED | keys)


def test_the_looks():
    assert planned_looks(2, 16) == (2, 4, 8, 16)
    assert planned_looks(2, 10) == (2, 4, 8, 10)
    assert planned_looks(5, 12) == (5, 8, 12)
    assert planned_looks(2, 2) == (2,)


def test_a_level_gets_replicates_until_it_is_decided_and_is_then_not_missing():
    found = report_of(mixed(max_replicates=64), runner := QuickRunner()).to_json()
    counts = by_level(found, "replicates")
    assert counts["-400"] < counts["-3"] < counts["0.01"] == counts["baseline"]
    assert list(by_level(found, "verdict").values()) == [None, "worse", "worse", "same"]
    assert list(by_level(found, "stopped").values())[1:] == ["decided"] * 3
    assert len(runner.trained) == sum(counts.values()) == found["trials"]["planned"]
    assert found["trials"]["missing"] == 0


def test_a_level_that_only_more_data_can_settle_stops():
    suite = work_for(table(120, 0, "linear"), factors={"columns": [4]}, folds=3, replicates="auto")
    level = report_of(suite).to_json()["results"][1]
    assert (level["verdict"], level["stopped"]) == ("undecided", "needs-data")
    assert level["replicates"] == 2


@pytest.mark.parametrize("share", [0.1, 0.5, 0.9])
def test_a_run_that_was_cut_off_resumes_to_the_same_decisions(share):
    whole = report_of(mixed(), first := QuickRunner()).to_json()
    kept = dict(list(first.stored.items())[: int(share * len(first.stored))])
    lacking = len(first.stored) - len(kept)
    resumed = report_of(mixed(), second := QuickRunner(kept)).to_json()
    assert len(second.trained) == lacking
    for field in ("replicates", "stopped", "interval", "verdict"):
        assert by_level(resumed, field) == by_level(whole, field)


def test_replicates_that_the_store_happens_to_have_change_no_decision():
    report_of(mixed(replicates=16), fixed := QuickRunner())
    found = report_of(mixed(), reusing := QuickRunner(fixed.stored)).to_json()
    assert not reusing.trained
    assert by_level(found, "interval") == by_level(report_of(mixed()).to_json(), "interval")


def test_looking_often_costs_width():
    keys = {"factors": {"x": [0.01]}, "margin": 0.75}
    auto = report_of(mixed(max_replicates=32, **keys)).to_json()["results"][1]
    fixed = report_of(mixed(replicates=auto["replicates"], **keys)).to_json()["results"][1]
    assert auto["replicates"] > 2
    assert auto["difference"] == pytest.approx(fixed["difference"])
    assert auto["interval"][0] < fixed["interval"][0] < fixed["interval"][1] < auto["interval"][1]


class Hurried(QuickRunner):
    """Its time is up after so many fits."""

    def __init__(self, fits):
        super().__init__()
        self._fits = fits

    def _seconds_left(self):
        return None if len(self.trained) < self._fits else -1


def test_a_budget_leaves_an_honest_report_and_the_next_run_goes_on():
    found = report_of(mixed(), hurried := Hurried(19)).to_json()
    assert len(hurried.trained) == 19
    assert found["answer"][0].startswith("The budget ended the run early.")
    assert by_level(found, "stopped")["0.01"] == "budget"
    assert found["trials"]["missing"] == 0
    later = report_of(mixed(), QuickRunner(hurried.stored)).to_json()
    assert later["answer"] == report_of(mixed()).to_json()["answer"]


def test_the_advised_call_settles_the_level_and_trains_no_other():
    keys = {"factors": {"x": [-400, 1.5]}, "replicates": 5}
    found = report_of(mixed(**keys), first := QuickRunner()).to_json()
    assert list(by_level(found, "verdict").values()) == [None, "worse", "undecided"]
    low, high = by_level(found, "more_replicates_range")["1.5"]
    overrides = ast.literal_eval(re.search(r"overrides=(.*)\)", found["to_settle"])[1])
    later = report_of(mixed(**keys | overrides), second := QuickRunner(first.stored)).to_json()
    assert by_level(later, "verdict")["1.5"] == "better"
    assert low <= by_level(later, "replicates")["1.5"] - 5 <= (high or 100)
    assert {config.settings["x"] for config, _ in second.trained} == {0, 1.5}
    assert later["to_settle"] is None


@pytest.mark.parametrize(
    ("levels", "advice"),
    [
        ([0.001, 0.01], "The best lr, 0.01, is the highest that was tried. Try lr=0.1 too."),
        ([0.01, 1.0], None),
    ],
)
def test_a_best_value_at_the_edge_names_the_next(levels, advice):
    scores = {0.0001: 0, 0.001: 5, 0.01: 10, 1.0: 0}
    found = studied(lambda lr: scores[lr], baseline={"lr": 0.0001}, factors={"lr": levels})
    assert advice in said(found) if advice else "that was tried. Try" not in said(found)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"replicates": "often"}, "1 or more, or `auto`"),
        ({"max_replicates": 1}, "max_replicates"),
        ({"min_replicates": 20}, "above `max_replicates`"),
    ],
)
def test_refusals(keys, message):
    with pytest.raises(InputError, match=message):
        mixed(**keys)


@pytest.mark.parametrize(
    ("part", "kind"), [("auto", "runs"), ("interactions", "runs"), ("retune", "runs-skewed")]
)
def test_studies_with_nothing_to_find_seldom_find_something(part, kind):
    assert designs.false_share(part, kind, 40) <= 12.5  # 6%, and two standard errors


def test_a_lasting_part_that_a_few_noisy_examples_suggest_does_not_stop_it():
    """The mean squares of a random regression tree, which sixteen replicates showed better."""
    items = Items(Truth((), np.zeros(240), np.arange(240) % 3, np.arange(240)))
    squares = MeanSquares(2, 2163, 1294, 1108, 233, 4.5)
    found = Estimate(-4.07, items, squares, False, 0.0, 240, looks=(2, 4, 8, 16))
    assert Prospects(found, 0.27, 0.05).is_worth(16)
    steady = replace(found, squares=replace(squares, examples_df=237, examples=2500))
    assert not Prospects(steady, 0.27, 0.05).is_worth(16)
