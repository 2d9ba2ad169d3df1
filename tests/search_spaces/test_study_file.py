"""Reading, overriding and refusing study files."""

import re

import pytest

from knobwise import InputError
from knobwise.search_spaces.document import Document
from knobwise.search_spaces.loading import load_studies
from knobwise.search_spaces.shipped import shipped_studies
from tests.studies import design_of, resolved_levels

RANDOM = "baseline: {vectors: random}\n"


def settings(manifest, key):
    return [manifest.configs[level.config].settings.get(key) for level in manifest.levels]


def test_one_factor_changes_at_a_time_for_each_across_value(planned):
    manifest = planned(
        RANDOM + "across: {static: [false, true]}\n"
        "factors:\n  maps: [10, 100]\n  regularisation:\n    none: {dropout: 0, max_norm: null}\n"
    )
    assert [(level.across["static"], level.factor, level.name) for level in manifest.levels] == [
        (static, *level)
        for static in ("false", "true")
        for level in [
            ("baseline", "baseline"),
            ("maps", "10"),
            ("maps", "100"),
            ("regularisation", "none"),
        ]
    ]
    assert settings(manifest, "maps") == [100, 10, 100, 100] * 2
    assert settings(manifest, "max_norm") == [3, 3, 3, None] * 2
    assert settings(manifest, "static") == [False] * 4 + [True] * 4
    assert manifest.levels[2].config == manifest.levels[0].config
    assert len(manifest.configs) == 6


def test_yaml_traps(planned):
    manifest = planned(
        RANDOM + "name: 2024-01-01\nfactors:\n  dropout: [1e-5]\n"
        "  named: {no: &small {maps: 1}, 0.50: {<<: *small, epochs: 2}, null: {maps: 3}}\n"
    )
    assert manifest.name == "2024-01-01"
    assert [level.name for level in manifest.levels[2:]] == ["no", "0.50", "null"]
    assert settings(manifest, "dropout")[1] == 1e-5
    assert settings(manifest, "maps")[2:] == [1, 1, 3]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_saved_on_windows(folder, encoding):
    (folder / "s.YML").write_bytes("name: café\r\ndata: cr\r\n".encode(encoding))
    assert load_studies("s.YML")[0] == "café"


def test_a_level_that_switches_the_model_keeps_the_settings_that_apply(planned):
    manifest = planned(
        "baseline: {vectors: tiny.vec, maps: 7}\n"
        "factors: {simple: {mean: {model: linear, features: vectors}}}\n"
    )
    linear = manifest.configs[manifest.levels[1].config]
    assert (linear.model, linear.settings["vectors"]) == ("linear", "tiny.vec")
    assert "maps" not in linear.settings
    assert linear.trials == [linear.trials[0]] * 3  # deterministic


def test_set_reaches_any_key_and_removes_a_factor(planned):
    manifest = planned(
        RANDOM + "factors: {maps: [10], epochs: [1]}\n",
        *["replicates=2", "baseline.regions=[2, 2]", "factors.maps=null", "data.sample=60"],
    )
    assert [level.factor for level in manifest.levels] == ["baseline", "epochs"]
    assert settings(manifest, "regions") == [[2, 2]] * 2
    assert len(manifest.truths["reviews"].labels) == 60
    assert manifest.command.startswith("knobwise run study.yaml --set replicates=2 --set 'baseline")


def test_paths_start_at_the_file_but_those_of_set_start_here(folder):
    (folder / "sub").mkdir()
    (folder / "sub" / "s.yaml").write_text("data: ../reviews.csv\n")
    (config,) = design_of("sub/s.yaml", ["baseline.vectors=tiny.vec"]).configs.values()
    assert config.resources["vectors"][0].width == 3


def test_a_suite_passes_set_on_to_members_that_keep_their_own_keys(folder):
    (folder / "a.yaml").write_text("data: cr\nreplicates: 7\n")
    (folder / "inner.yaml").write_text("include: [a.yaml]\n")
    (folder / "all.yaml").write_text("include: [inner.yaml, demo]\n")
    name, studies = load_studies("all.yaml", {"seed": 5, "name": "mine"})
    assert name == "mine"
    assert [(study.keys.name, study.keys.seed) for study in studies] == [
        ("a", 5),
        ("demo", 5),
    ]
    assert studies[0].keys.replicates == 7
    (folder / "a.yaml").write_text("include: [all.yaml]\n")
    with pytest.raises(InputError, match="includes itself"):
        load_studies("all.yaml")


@pytest.mark.parametrize("name", shipped_studies())
def test_every_shipped_study_is_valid_and_described(name):
    found, studies = load_studies(name)
    description = Document.read(shipped_studies()[name]).content["description"]
    assert (found, bool(description)) == (name, True)
    assert all(resolved_levels(study) for study in studies)


BOMB = "".join(f"k{n + 1}: &k{n + 1} [{f'*k{n}, ' * 10}]\n" for n in range(9))


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (
            "replicats: 2",
            "study.yaml, line 3, replicats: there is no such key. Did you mean 'replicates'?",
        ),
        (
            "replicates: 0",
            "line 3, replicates: 0 must be 1 or more, or `auto`",
        ),
        ("replicates: true", "must be 1 or more, or `auto`"),
        ("seed: true", "it should be a valid integer"),
        ("replicates: 999999", "the limit is 1,000,000"),
        ("metric: acuracy", "Did you mean 'accuracy'?"),
        ("format: 2", "Upgrade knobwise"),
        ("model: cnnn", "line 3, model: There is no model 'cnnn'. Did you mean 'cnn'?"),
        ("model: [cnn]", "a model is one of"),
        ("model: gone.py:fit", "gone.py"),
        ("baseline:\n  dropuot: 0", "line 4, baseline.dropuot"),
        ("baseline: {vectors: gone.vec}", "line 3, baseline.vectors"),
        ("factors:\n  maps:\n    - 10\n    - -1", "line 6, factors.maps"),
        ("factors: {activation: [rleu]}", "Did you mean 'relu'?"),
        ("factors: {maps: 10}", "must be a list of levels"),
        ("factors: {maps: [10, 10]}", "listed twice"),
        ("factors: {baseline: [1]}", "a factor cannot have this name"),
        ("folds: 3", "line 3: 'folds' is given twice"),
        ("factors:\n\tmaps: [1]", "line 4: this is not valid YAML"),
        ("name: !!python/object/apply:os.getcwd []", "cannot use tags"),
        ("name: " + "[" * 5000, "nested more than 20 deep"),
        ("name: &loop [*loop]", "nested more than 20 deep"),
        ("k0: &k0 x\n" + BOMB, "at most 100,000 values"),
        ("#" * 1_000_001, "over 1,000,000 bytes"),
    ],
    ids=lambda text: text[:25],
)
def test_a_bad_study_is_refused_in_one_paragraph(planned, lines, message):
    with pytest.raises(InputError, match=re.escape(message)) as refusal:
        planned(lines)
    assert "\n" not in str(refusal.value)


@pytest.mark.parametrize(
    ("start", "message"),
    [
        ("", "is not a study"),
        ("folds: 3", "data: this key is missing"),
        ("dta: cr", "Did you mean 'data'?"),
        (
            "data: {path: reviews.csv, lable: x}",
            "data.lable: there is no such key. Did you mean 'label'?",
        ),
        ("data: gone.csv", "line 1, data: There is no file gone.csv"),
        ("data: [reviews.csv, reviews.csv]", "two data sets are called 'reviews'"),
        ("data: reviews.csv\nfolds: 61", "folds"),
    ],
)
def test_bad_data_is_refused(planned, start, message):
    with pytest.raises(InputError, match=re.escape(message)):
        planned("\n" + RANDOM if start else "", start=start)


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("replicates", "write KEY=VALUE"),
        ("baseline.maps=many", "--set baseline.maps: "),
        ("maps=3", "A model's settings go under `baseline`"),
        ("folds.x=3", "has no keys of its own"),
    ],
)
def test_a_bad_override_is_blamed_on_set(planned, override, message):
    with pytest.raises(InputError, match=re.escape(message)):
        planned(RANDOM, override)
