"""The `tune` section, and the space that a finished study gives."""

import pickle

import numpy as np
import pytest

from knobwise.analysis.analyse import analyse
from knobwise.analysis.report.answer import study_answer
from knobwise.analysis.selection.folds import record_on
from knobwise.budget import parse_budget
from knobwise.designs.search.fold_holdout import FoldHoldout
from knobwise.designs.search.narrowing import EarlierResults
from knobwise.designs.tune import Tune
from knobwise.errors import InputError
from knobwise.search_spaces.space import Range
from knobwise.text.tokens import corpus_of
from knobwise.workflows.prepare import prepare
from knobwise.workflows.request import Request
from tests.designs.quick import QuickRunner, table, tune, work_for
from tests.project import Project


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


def job_for(project, **keys):
    keys = {"model": "cnn", "baseline": {"vectors": "random"}} | keys
    return Tune.of(prepare(Request(project.folder / project.study(**keys))))


def test_ranges_and_choices(project):
    space = {
        "maps": {"low": 50, "high": 600, "log": True},
        "max_norm": {"low": 1, "high": 9},
        "regions": [[1], [3, 4]],
        "regularisation": {"low": {"dropout": 0}, "high": {"dropout": 0.7}},
    }
    maps, max_norm, regions, named = job_for(project, tune={"space": space}).space
    assert (maps.whole, maps.log) == (True, True)
    assert max_norm.whole  # as both its ends are
    assert regions.change("[3, 4]").settings == {"regions": [3, 4]}
    assert named.change("high").settings == {"dropout": 0.7}


@pytest.mark.parametrize(
    ("axis", "drawn", "kept"),
    [
        (Range("x", 0.0, 0.5), 0.123456, 0.123),
        (Range("x", 1e-6, 1.0, log=True), 0.0000123456, 0.0000123),
        (Range("x", 0.999, 0.99999), 0.99912345, 0.999123),
        (Range("x", 0.12345, 0.9), 0.12345, 0.12345),
    ],
)
def test_a_fraction_is_rounded_within_its_range(axis, drawn, kept):
    assert axis.change(drawn).settings == {"x": kept}


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"tune": {"config": 5}}, r"line \d+, tune.config: .* Did you mean 'configs'"),
        ({"tune": {"space": {"map": [1, 2]}}}, r"tune.space.map: .* Did you mean 'maps'"),
        ({"tune": {"space": {"maps": 5}}}, "a list of choices"),
        ({"tune": {"space": {"maps": {"low": 9, "high": 3}}}}, "`low` below `high`"),
        ({"tune": {"space": {"maps": {"low": 9}}}}, "needs two numbers"),
        ({"tune": {"space": {"maps": {"low": 1, "high": 9, "lg": True}}}}, "Did you mean 'log'"),
        ({"tune": {"space": {"dropout": {"low": 0, "high": 0.5, "log": True}}}}, "above 0"),
        ({"tune": {"space": {"dropout": {"low": 0, "high": 2}}}}, "high: dropout must be"),
        ({"tune": {"space": {"vectors": ["gone.vec"]}}}, "neither a known name nor a file"),
        ({}, "nothing to search"),
        ({"factors": {"maps": [5]}, "folds": 2}, "--set folds=3"),
        ({"data": ["reviews.csv", {"path": "reviews.csv", "name": "b", "sample": 60}]}, "one data"),
    ],
)
def test_a_bad_search_is_refused_before_it_starts(project, keys, message):
    with pytest.raises(InputError, match=message):
        job_for(project, **keys)


def test_budgets():
    assert [parse_budget(one) for one in ("90s", "20m", "1.5h", 30, None)] == [
        90,
        1200,
        5400,
        30,
        None,
    ]
    for bad in ("20", "0m", "-1h", "soon", "3 weeks"):
        with pytest.raises(InputError, match="such as 90s"):
            parse_budget(bad)


def narrowed(factors, *, run=True, **keys):
    work, runner = work_for(table(1500, 0, "linear"), factors=factors, **keys), QuickRunner()
    if run:
        runner.study(work)
    job = Tune.of(work)
    record = job.study.record(runner.tracker.records)
    earlier = EarlierResults(FoldHoldout(job.context, 1), job.factors, record)
    found = earlier.given(job.space) if job.space else earlier.narrowed()
    return {dimension.name: (dimension.values, dimension.reason) for dimension in found.dimensions}


def test_the_space_keeps_what_matters_and_drops_what_hurt():
    factors = {"columns": [1, 6, 8, 99], "ridge": [1.001]}
    space = narrowed(factors, baseline={"columns": 2})
    assert space["columns"] == (
        "2 to 8",
        "a level is better than the baseline; 1, 99 did worse or failed",
    )
    assert space["ridge"] == ("held at 1.0", "no level can gain as much as the margin")


def test_factors_that_gain_nothing_alone_are_searched_together():
    space = narrowed({"ridge": [1.001], "degree": [1]})
    assert space["ridge"] == ("1 to 1.001", "no factor gains alone, so only a combination can")
    assert space["degree"] == ("held at 1", "no other level is left to try")


def test_with_no_results_every_level_is_searched():
    space = narrowed({"columns": [1, 12]}, run=False, across={"degree": [1, 2]})
    assert space["columns"] == ("1 to 12, on a log scale", "the study has no result for it yet")
    assert space["degree"][0] == "1 to 2"


def test_a_level_that_the_report_says_to_avoid_is_not_searched():
    work = work_for(table(400, 0, "linear"), factors={"columns": [1, 4]})
    report = (runner := QuickRunner()).study(work)
    assert "Avoid columns=1:" in [statement.lead for statement in study_answer(report)]
    (record,) = runner.tracker.records([report.manifest])
    (searched,) = analyse(record_on(record, range(7))).panels
    assert searched.rows[1].comparison.verdict == "undecided"

    search = tune(work, QuickRunner(runner.stored), configs=5)
    assert search.space[0].reason.endswith("; 1 did worse or failed")
    assert [proposal.params for proposal in search.proposals] == [{}, {"columns": 4}]


@pytest.mark.parametrize("columns", [[1, 8], {"low": 1, "high": 8}])
def test_a_given_space_that_includes_such_a_level_says_so(columns):
    space = narrowed({"columns": [1, 8, 99]}, tune={"space": {"columns": columns}})
    assert space["columns"][1] == (
        "the study's `tune` section; it includes 1, which did worse or failed in the study"
    )


def test_a_level_that_hurts_with_only_some_across_values_is_searched():
    space = narrowed({"shuffle": [1]}, across={"columns": [1, 12]})
    assert space["shuffle"][0] == "0 to 1"
    assert space["shuffle"][1].endswith(
        "1, which did worse or failed with only some `across` values"
    )
    assert space["columns"] == ("1 to 12, on a log scale", "the study does not compare its values")


def test_a_fixed_split_says_why_it_searches_a_level_that_hurt():
    data = {"train": table(600, 0, "linear"), "test": table(2000, 1, "linear")}
    space = narrowed({"columns": [1]}, data=data | {"text": False, "label": "label"}, replicates=4)
    assert space["columns"] == (
        "1 to 3",
        "the study's results are on the held-back test part; it includes 1, which did worse or "
        "failed there",
    )


def test_a_pickled_search_needs_no_file_and_has_the_same_vectors(project):
    words = ["good", "film", *map(str, range(0, 120, 2))]
    project.write("own.vec", "".join(f"{word} {n} 1 -{n}\n" for n, word in enumerate(words)))
    space = {"vectors": ["own.vec"], "model": ["cnn", "model.py:fit"]}
    job = job_for(project, tune={"space": space})
    part = corpus_of(job.context.part.dataset).vocabulary
    work = prepare(Request(project.folder / "study.yaml", {"baseline.vectors": "own.vec"}))
    direct = next(iter(work.configs.values())).resources["vectors"][0].source.rows(part)
    shipped = pickle.dumps(job)
    for name in ("own.vec", "model.py", "reviews.csv", "study.yaml"):
        (project.folder / name).unlink()

    copy = pickle.loads(shipped)
    vectors, model = copy.space
    config = copy.context.config(vectors.levels, copy.context.part)
    rows = config.resources["vectors"][0].rows(part)
    assert 2 < rows.found.sum() < len(words)
    assert np.array_equal(rows.found, direct.found)
    assert np.array_equal(rows.vectors, direct.vectors)
    own = copy.context.config([model.levels[1], *vectors.levels], copy.context.part)
    assert own.settings == {"noise": 0.1, "sleep": 0, "fail": False}
