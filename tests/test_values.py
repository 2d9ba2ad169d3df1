"""A setting reaches the model exactly as it was written, or is refused before the start."""

import ast
import enum
import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

import knobwise
from knobwise import InputError
from knobwise.designs.tune import Tune
from knobwise.options import RunOptions
from knobwise.tracking import Location, Store
from knobwise.tracking.formats import decode_manifest, encode_manifest
from knobwise.workflows.jobs.spec import JobSpec
from knobwise.workflows.prepare import prepare
from knobwise.workflows.report import searches_of
from knobwise.workflows.request import Request
from tests.studies import design_of

MODEL = """
def fit(settings, trial):
    with open("seen", "a", encoding="ascii") as seen:
        print(ascii(settings["x"]), file=seen)
    right = (trial.test.rows["number"] % 2).tolist()
    return [0] * len(right) if settings["x"] == "the baseline" else right
"""
TABLE = pd.DataFrame({"number": range(40), "label": [0, 1] * 20})
STUDY = {"data": {"path": TABLE, "label": "label"}, "model": "model.py:fit", "replicates": 1}

scalars = st.one_of(
    st.sampled_from([0, 1, 0.0, 1.0, False, True, None, "1", "null", "knobwise.tuple"]),
    st.integers(),
    st.floats(allow_nan=False, allow_infinity=False),
    st.text(max_size=5),
)
keys = scalars | st.tuples(scalars, scalars)
values = st.recursive(
    scalars,
    lambda inner: st.one_of(
        st.lists(inner, max_size=3),
        st.lists(inner, max_size=3).map(tuple),
        st.dictionaries(keys, inner, max_size=3),
    ),
    max_leaves=6,
)
seeded = settings(derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))


def typed(value):
    """A text that is equal for values that are equal and of the same types throughout."""
    if isinstance(value, dict):
        return f"{type(value)}{sorted((typed(k), typed(v)) for k, v in value.items())}"
    if isinstance(value, list | tuple):
        return f"{type(value)}{list(map(typed, value))}"
    return f"{type(value)}{value!a}"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("model.py").write_text(MODEL)
    TABLE.to_csv("t.csv", index=False)


def seen():
    lines = Path("seen").read_text().splitlines()
    Path("seen").unlink()
    return {typed(ast.literal_eval(line)) for line in lines}


@settings(seeded, max_examples=80)
@given(values, values)
@example(1, 1.0)
@example((1,), [1])
@example({1: 0}, {"1": 0})
@example((1,), {"knobwise.tuple": [1]})
def test_through_a_study_a_manifest_and_a_job(first, second):
    study = STUDY | {"baseline": {"x": first}, "factors": {"x": [second]}, "folds": 2}
    suite = prepare(Request(study))
    assert (len(suite.configs) == 1) == (typed(first) == typed(second))
    stored = decode_manifest(encode_manifest(suite.only_study().manifest))
    expected = {typed(first), typed(second)}
    assert {typed(config.settings["x"]) for config in stored.configs.values()} == expected
    pickled, *_ = JobSpec(suite, RunOptions()).pickled()
    for config in pickle.loads(pickled).design.configs.values():
        config.task(0, 0).run()
    assert seen() == expected


@settings(seeded, max_examples=3)
@given(st.lists(values, min_size=3, max_size=3, unique_by=typed))
@example([{(0, 1): (1.0, {None: [True]}), 2: "2"}])
def test_through_a_real_store_a_search_and_its_export(drawn):
    levels = {str(number): {"x": value} for number, value in enumerate(drawn)}
    expected = set(map(typed, [*drawn, "the baseline"]))
    study = STUDY | {"name": "typed", "baseline": {"x": "the baseline"}, "folds": 3}
    results = knobwise.run(study | {"factors": {"x": levels}}, retrain=True, in_process=True)
    assert seen() == expected
    json.dumps(results.attrs)
    store = Store.open(Location.from_environment())
    (record,) = store.read("typed")
    assert {typed(one.settings["x"]) for one in record.manifest.configs.values()} == expected

    study |= {"tune": {"space": {"x": levels}}, "seed": len(store.client.search_runs(["1"])) + 1}
    Path("model.py").write_text(f"{MODEL}# {drawn!a}\n")  # so that no search is replayed
    knobwise.tune(study, in_process=True)
    assert seen() == expected
    (search,) = searches_of(store, "typed")
    assert typed(search.best.settings["x"]) in set(map(typed, drawn))
    assert knobwise.export(study, "out")["chosen_by"] == "tune"


def settings_of(lines, *overrides, defaults=None):
    Path("model.py").write_text(MODEL + (f"fit.defaults = {defaults}\n" if defaults else ""))
    Path("s.yaml").write_text(f"data: t.csv\nmodel: model.py:fit\n{lines}")
    return [config.settings for config in design_of("s.yaml", overrides).configs.values()]


def test_a_whole_number_is_not_the_default_that_it_equals():
    found = settings_of("factors: {x: [1, 1.0, true]}", defaults={"x": 1.0})
    assert [typed(one["x"]) for one in found] == [typed(1.0), typed(1), typed(True)]


@pytest.mark.parametrize(
    ("lines", "overrides"),
    [
        ("baseline: {x: {0: 1, '1': 2, 0.5: [{null: 3}]}}", []),
        ("factors: {x: [{0: 1, '1': 2, 0.5: [{null: 3}]}]}", []),
        ("factors: {f: {0.50: {x: {0: 1, '1': 2, 0.5: [{null: 3}]}}}}", []),
        ("", ["baseline.x={0: 1, '1': 2, 0.5: [{null: 3}]}"]),
        ("baseline: {x: {0: 9, '1': 2, 0.5: [{null: 3}]}}", ["baseline.x.0=1"]),
    ],
)
def test_a_mappings_keys_keep_their_types_in_yaml(lines, overrides):
    found = settings_of(lines, *overrides)[-1]["x"]
    assert typed(found) == typed({0: 1, "1": 2, 0.5: [{None: 3}]})


def test_a_list_in_yaml_is_a_tuple_where_the_default_is_one():
    found = settings_of("factors: {x: [[1, 1], [1, 2]]}", defaults={"x": (1, 1), "y": [(0,)]})
    assert typed(found) == typed([{"x": (1, 1), "y": [(0,)]}, {"x": (1, 2), "y": [(0,)]}])
    (in_python,) = design_of(STUDY | {"baseline": {"x": [1, 2]}}).configs.values()
    assert typed(in_python.settings["x"]) == typed([1, 2])


@pytest.mark.parametrize("lines", ["factors:\n  x: [(1, 2), (2, 3)]", "\nbaseline: {x: (1, 2)}"])
def test_a_tuple_that_yaml_would_cut_up_is_refused(lines):
    with pytest.raises(InputError, match=r"line 4: YAML has no tuples. Write \[1, 2\]"):
        settings_of(lines)


@pytest.mark.parametrize("value", [enum.IntEnum("Size", "ONE").ONE, {1}, float("inf"), b"x"])
def test_what_could_not_arrive_as_it_is_is_refused(value):
    with pytest.raises(InputError, match=r"baseline\.x: x must be text"):
        design_of(STUDY | {"baseline": {"x": [value]}})


@pytest.mark.parametrize(
    ("default", "ends", "kind"),
    [
        (1.0, (2, 6), int),
        (1.0, (1, 6), int),
        (0.5, (2, 6), int),
        (3, (1.0, 6), float),
        (0.5, (0, 1), float),
        (0.0, (0, 1), float),
    ],
)
def test_a_range_is_whole_if_its_ends_are(default, ends, kind):
    space = {"x": dict(zip(("low", "high"), ends, strict=True))}
    study = STUDY | {"baseline": {"x": default}, "tune": {"space": space}}
    (axis,) = Tune.of(prepare(Request(study))).space
    assert type(axis.change(axis.at(0.4)).settings["x"]) is kind


def test_whole_levels_beside_a_default_of_one_point_zero_are_searched_as_they_are():
    settings_of("factors: {x: [2, 4]}\nfolds: 3", defaults={"x": 1.0})
    knobwise.tune("s.yaml", configs=5, in_process=True)
    assert set(Path("seen").read_text().split()) == {"1.0", "2", "4"}


def test_numpy_keys_and_ranges_become_pythons_own():
    levels = [dict(zip(np.arange(2), np.ones(2), strict=True)), range(2), range(3)]
    _, *configs = design_of(STUDY | {"factors": {"x": levels}}).configs.values()
    found = [config.settings["x"] for config in configs]
    assert typed(found) == typed([{0: 1.0, 1: 1.0}, [0, 1], [0, 1, 2]])


def test_text_that_looks_like_a_tuple_is_refused_where_the_default_is_one():
    with pytest.raises(InputError, match=r"line 4.*In YAML, write \[1, 2\]"):
        settings_of("baseline:\n  x: (1, 2)", defaults={"x": (1, 1)})


def test_a_setting_can_be_called_model():
    lines = "baseline: {model: vit}\nfactors: {model: [resnet50, linear]}"
    with pytest.raises(InputError, match=r"list that in `fit\.defaults`"):
        settings_of(lines)
    found = settings_of(lines, defaults={"x": 1, "model": "mlp"})
    assert [one["model"] for one in found] == ["vit", "resnet50", "linear"]
    knobwise.run("s.yaml", overrides={"replicates": 1, "folds": 2}, in_process=True)
    client = Store.open(Location.from_environment()).client
    runs = client.search_runs([client.get_experiment_by_name("s").experiment_id])
    params = {(run.data.params.get("model"), run.data.params.get("settings.model")) for run in runs}
    assert ("model.py:fit", "resnet50") in params
