"""Interactions, grids and `retune`."""

import math

import pytest

from knobwise import InputError
from knobwise.workflows.publish import publication
from knobwise.workflows.summary import study_summary
from tests.designs.quick import QuickRunner, table, tune, work_for
from tests.designs.surfaces import by_level, report_of, said, studied, study_of

KEYS = {"baseline": {"lr": 0.01, "batch": 32}, "factors": {"lr": [0.1], "batch": [256]}}


def needs_both(lr, batch):
    return {(0.01, 32): 0, (0.1, 32): -5, (0.01, 256): -3, (0.1, 256): 6}[lr, batch]


def test_an_interaction_is_the_difference_of_differences():
    found = studied(needs_both, interactions=[["lr", "batch"]], **KEYS)
    (pair,) = found["interactions"]
    assert (pair["factors"], pair["levels"]) == (["lr", "batch"], ["0.1", "256"])
    assert pair["verdict"] == "interacts"
    assert 13.5 < pair["interval"][0] < pair["difference"] < pair["interval"][1] < 14.5
    assert "lr=0.1 helps only with batch=256" in said(found)


def test_effects_that_add_up():
    found = studied(lambda lr, batch: 50 * lr - batch / 50, interactions="all", **KEYS)
    assert [pair["verdict"] for pair in found["interactions"]] == ["additive"]


def test_pairs_weaken_no_levels_verdict():
    alone, paired = (
        studied(needs_both, 2, **KEYS, **more) for more in ({}, {"interactions": "all"})
    )
    assert by_level(alone, "p_value").items() < by_level(paired, "p_value").items()


def test_many_factors_are_screened_and_the_pair_of_large_effects_is_found():
    def formula(a, b, **others):
        return 5 * a + 4 * b - 6 * a * b + sum(others.values()) / 100

    names = "abcdefghij"
    keys = {"baseline": dict.fromkeys(names, 0), "factors": {name: [1, 2] for name in names}}
    found = studied(formula, interactions="all", replicates=6, **keys)
    assert len(found["interactions"]) == 24
    assert [x["factors"] for x in found["interactions"] if x["verdict"] == "interacts"] == [
        ["a", "b"]
    ]
    assert "Of 180 pairs of levels, 24 were run together" in said(found)


def test_an_across_key_is_ranked_and_tested_from_the_trials_that_it_has():
    keys = {"baseline": {"lr": 0.01}, "factors": {"lr": [0.1]}, "across": {"batch": [32, 256]}}
    found = report_of(study_of(needs_both, **keys), runner := QuickRunner()).to_json()
    assert len(runner.trained) == 16
    assert [(one["factor"], one["verdict"]) for one in found["effects"]] == [("batch", "worse")]
    assert [one["verdict"] for one in found["interactions"]] == ["interacts"]
    assert {one["factor"] for one in found["factors"] if one["data"] is None} == {"lr", "batch"}


def test_a_grid_has_main_effects_pairs_and_the_set_of_the_best():
    keys = {"baseline": dict.fromkeys("abc", 0), "factors": {name: [1] for name in "abc"}}
    found = studied(lambda a, b, c: 4 * a + 2 * b + 6 * a * b, design="grid", replicates=6, **keys)
    assert len(found["results"]) == 8
    effects = {one["factor"]: one["difference"] for one in found["effects"]}
    assert effects == pytest.approx({"a": 7, "b": 5, "c": 0}, abs=0.1)
    assert [one["verdict"] for one in found["interactions"]] == ["interacts", *["additive"] * 2]
    assert {row["factor"] for row in found["results"] if row["among_best"]} == {"a, b", "a, b, c"}


def test_tune_searches_factors_that_help_only_together():
    def formula(lr, batch):
        return 10 * (lr > 0.05 and batch > 100)

    report_of(study_of(formula, interactions="all", **KEYS), runner := QuickRunner())
    suite = study_of(formula, interactions="all", **KEYS)
    search = tune(suite, QuickRunner(runner.stored), configs=4)
    assert formula(**search.chosen.settings) == 10


def optimisers(optimiser, lr):
    best, peak = {"adam": (0.001, 0), "sgd": (0.1, 3)}[optimiser]
    return peak - 5 * abs(math.log10(lr / best))


FAIR = {"baseline": {"optimiser": "adam", "lr": 0.001}, "factors": {"optimiser": ["sgd"]}}


def test_retune_compares_best_with_best():
    assert by_level(studied(optimisers, **FAIR), "verdict")["sgd"] == "worse"
    found = studied(optimisers, retune={"lr": [0.0001, 0.001, 0.01, 0.1, 1.0]}, **FAIR)
    assert by_level(found, "retuned") == {"baseline": {"lr": 0.001}, "sgd": {"lr": 0.1}}
    assert by_level(found, "verdict")["sgd"] == "better"
    assert by_level(found, "difference")["sgd"] == pytest.approx(3, abs=0.2)
    assert "that was tried. Try" not in said(found)


def test_retune_warns_of_a_level_that_may_not_be_at_its_best():
    found = studied(optimisers, retune={"lr": [0.0001, 0.001, 0.01]}, **FAIR)
    assert "for optimiser=sgd, 0.01, is the highest that was tried. Try lr=0.1" in said(found)


def test_the_best_of_many_equal_candidates_is_not_flattered():
    keys = {"baseline": {"x": 0}, "retune": {"x": list(range(20))}}
    means = [studied(lambda x: 0, 1, seed=seed, **keys)["results"][0]["mean"] for seed in range(25)]
    assert sum(means) / 25 == pytest.approx(100, abs=0.35)  # the highest mean is about 100.9


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"interactions": [["lr", "btach"]]}, "no factor 'btach'.*batch"),
        ({"interactions": [["lr", "lr"]]}, "two different factors"),
        ({"interactions": "every"}, "`all`, or pairs"),
        ({"retune": {"lr": [1, 2]}}, "only one of the two"),
        ({"design": "grid", "factors": {"lr": [1], "x": {"a": {"lr": 2}}}}, "both set `lr`"),
    ],
)
def test_refusals(keys, message):
    with pytest.raises(InputError, match=message):
        study_of(needs_both, **KEYS | keys)


def test_an_across_value_that_wins_only_with_another_level_is_not_dismissed():
    keys = {"baseline": {"lr": 0.001}, "factors": {"lr": [0.1]}}
    answer = said(studied(optimisers, across={"optimiser": ["adam", "sgd"]}, **keys))
    assert "Highest: lr=0.1 with optimiser=sgd scores 10" in answer
    assert "Leave optimiser" not in answer


def test_a_search_after_retune_says_if_its_baseline_is_not_at_its_best():
    def search(**baseline):
        keys = FAIR | {
            "baseline": {"optimiser": "adam", **baseline},
            "retune": {"lr": [1.0, 0.001]},
        }
        report_of(study_of(optimisers, **keys), runner := QuickRunner())
        return tune(study_of(optimisers, **keys), QuickRunner(runner.stored), configs=2)

    assert "has lr=1.0, though the study found it best with lr=0.001" in search().warnings[0]
    assert not any("found it best" in warning for warning in search(lr=0.001).warnings)


def test_a_retuned_setting_keeps_the_models_default_in_a_searchs_baseline():
    keys = {"factors": {"columns": [4]}, "retune": {"ridge": [1e6, 1.0]}, "folds": 3}
    search = tune(work_for(table(120, 0, "linear"), **keys), configs=1)
    assert search.baseline.settings["ridge"] == 1.0


def test_the_best_gain_of_a_list_counts_combinations():
    summary = study_summary(report_of(study_of(needs_both, interactions="all", **KEYS)).contents)
    assert (summary["best_level"], summary["proven"]) == ("lr=0.1, batch=256", True)


def test_mlflows_headline_names_the_best():
    shown = publication(report_of(study_of(needs_both, interactions="all", **KEYS)).contents)
    assert shown.answer.headline.startswith("Best: lr=0.1, batch=256 scores 10")
