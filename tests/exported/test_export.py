"""What `export` picks from a store, what it trains on, and what it claims."""

import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import knobwise
from knobwise import InputError
from knobwise.analysis.selection import confirmation
from knobwise.cli import main
from knobwise.text.saved import final_fit
from knobwise.tracking.searches import stored_searches
from tests.exported.making import FILLERS, topics, trained_in, write_vectors
from tests.project import MODEL

LINEAR = {"model": "linear", "baseline": {"classifier": "logistic"}, "data": "topics.csv"}


@pytest.fixture(autouse=True)
def _in_a_project_with_topics(project, monkeypatch):
    monkeypatch.chdir(project.with_empty_store().folder)
    monkeypatch.setenv("KNOBWISE_HOME", str(project.location.home))
    dataset = topics()
    frame = pd.DataFrame(
        {"text": dataset.texts, "label": np.array(dataset.classes)[dataset.labels]}
    )
    frame.to_csv(project.folder / "topics.csv", index=False)
    frame[:30].assign(text=frame["text"] + " secret").to_csv(project.folder / "test.csv")
    write_vectors(project.folder / "words.vec")


@pytest.fixture
def out(tmp_path_factory):
    return tmp_path_factory.mktemp("out")


def run_here(project, name, **keys):
    knobwise.run(study := project.study(f"{name}.yaml", **keys), in_process=True)
    return study


def test_the_best_level_that_is_better_is_chosen_and_its_score_called_flattering(project, out):
    study = run_here(project, "gains", baseline={"noise": 0.4}, factors={"noise": [0.38, 0, 0.1]})
    found = knobwise.export(study, out)
    assert (found["chosen_by"], found["settings"]["noise"]) == ("verdict", 0)
    assert (found["expected"]["score"], found["expected"]["selected"]) == (100, True)
    assert "flatters it. Allowing for that, it gains" in found["expected"]["how"]

    assert json.loads((out / "export.json").read_text())["settings"] == found["settings"]
    assert (found["examples"], found["model_uri"]) == (0, None)
    with pytest.raises(InputError, match=r"only the chosen settings of model\.py:fit"):
        knobwise.load(out)

    named = knobwise.export(study, out, level="noise=0.38")
    assert (named["chosen_by"], named["settings"]["noise"]) == ("user", 0.38)
    with pytest.raises(InputError, match=r"Did you mean 'noise=0\.38'"):
        knobwise.export(study, out, level="noise=0.39")


def test_a_search_that_confirms_nothing_leaves_the_studys_verdict(project, out):
    keys = {"baseline": {"noise": 0.4}, "factors": {"noise": [0]}}
    study = run_here(project, "searched", **keys, tune={"configs": 1, "space": {"sleep": [0.001]}})
    assert knobwise.tune(study, in_process=True).attrs["keep_baseline"]
    found = knobwise.export(study, out)
    assert (found["chosen_by"], found["settings"]["noise"]) == ("verdict", 0)


SWINGING = '''
from model import fit as steady


def fit(settings, trial):
    """From a noise of 0.5 up, a fit is either nearly all right or nearly all wrong."""
    swings = settings["noise"] >= 0.5
    return steady(settings | {"noise": (0, 0.9)[trial.seed % 2]} if swings else settings, trial)


fit.defaults = steady.defaults
'''


def test_the_better_bet_is_exported_as_unproven(project, out):
    keys = {"model": project.write("swinging.py", SWINGING) + ":fit", "baseline": {"noise": 0.5}}
    study = project.study("bet.yaml", **keys, tune={"space": {"noise": [0.05]}})
    searched = knobwise.tune(study, in_process=True).attrs
    assert (searched["verdict"], searched["unproven"]) == ("undecided", True)
    found = knobwise.export(study, out)
    assert (found["chosen_by"], found["settings"]["noise"]) == ("tune", 0.05)
    assert "the better bet, but unproven" in found["reason"]
    assert found["expected"]["score"] == searched["estimate"]
    (stored,) = stored_searches(project.store, "bet")
    assert (stored["format"], stored["unproven"]) == (2, True)


@pytest.mark.parametrize(("level", "by"), [(0, "verdict"), (0.4, "tune")])
def test_an_unproven_winner_gives_way_only_to_a_proven_level_that_is_ahead(
    project, out, monkeypatch, level, by
):
    keys = {"baseline": {"noise": 0.8}, "factors": {"noise": [level]}}
    study = run_here(project, f"rivals-{by}", **keys, tune={"space": {"noise": [0.2]}})
    monkeypatch.setattr(confirmation, "verdict", lambda *_: "undecided")
    assert knobwise.tune(study, in_process=True).attrs["unproven"]
    assert knobwise.report(study)["verdict"][1] == "better"
    assert knobwise.export(study, out)["chosen_by"] == by


def test_a_search_whose_proposals_all_failed_is_not_said_to_favour_the_baseline(project, out):
    study = project.study("broken.yaml", tune={"space": {"fail": [True]}})
    knobwise.tune(study, in_process=True)
    assert "every other config failed in `tune`" in knobwise.export(study, out)["reason"]


def test_a_choice_is_passed_over_once_the_winners_own_model_is_edited(project, out, capsys):
    rival = project.write(
        "rival.py", MODEL.replace('settings["noise"])\n    trial', "0)\n    trial")
    )
    space = {"model": ["model.py:fit", f"{rival}:fit"]}
    study = project.study("edited.yaml", baseline={"noise": 0.4}, tune={"space": space})
    knobwise.tune(study, in_process=True)
    found = knobwise.export(study, out)
    assert (found["chosen_by"], found["model"]) == ("tune", "rival.py:fit")

    project.write(rival, MODEL.replace("[0.2, 0.8]", "[0.3, 0.7]"))
    found = knobwise.export(study, out)
    assert (found["chosen_by"], found["model"]) == ("baseline", "model.py:fit")
    assert "the model, or a file that it uses, has changed" in capsys.readouterr().err


def test_a_better_config_with_other_across_values_is_named_with_its_options(project, out):
    keys = {"across": {"kind": {"poor": {"noise": 0.4}, "very good": {"noise": 0}}}}
    study = run_here(project, "across", **keys, factors={"sleep": [0.001]})
    found = knobwise.export(study, out)
    assert found["settings"]["noise"] == 0.4
    assert "A config with kind=very good scored better: 100.00% against" in found["reason"]
    assert found["reason"].endswith("use --level 'kind=very good' --level baseline.")
    assert "its verdict is `better`" in found["reason"]
    better = knobwise.export(study, out, level=["kind=very good", "baseline"])
    assert better["expected"]["score"] == 100
    assert "scored better" not in better["reason"]
    assert "scored better" not in knobwise.export(study, out, level="kind=poor")["reason"]

    aside = project.study("across.yaml", **keys, tune={"space": {"sleep": [0.001]}})
    knobwise.tune(aside, in_process=True)
    found = knobwise.export(aside, out)
    assert found["chosen_by"] == "tune"
    assert "kind=very good scored better" in found["reason"]


def test_a_higher_score_that_may_be_noise_keeps_the_baseline(project, out):
    study = run_here(project, "noise", baseline={"noise": 0.4}, factors={"noise": [0.38]})
    baseline, level = knobwise.report(study)["mean"]
    assert level > baseline
    found = knobwise.export(study, out)
    assert (found["chosen_by"], found["settings"]["noise"]) == ("baseline", 0.4)
    assert found["expected"]["score"] == pytest.approx(baseline)
    assert not found["expected"]["selected"]


def test_data_and_across_values_can_be_named(project, out):
    keys = {"data": ["topics.csv", "reviews.csv"], "across": {"sleep": [0, 1]}}
    study = project.study("wide.yaml", factors={"noise": [0.2, 0.3]}, **keys)
    with pytest.raises(InputError, match="--data: topics, reviews"):
        knobwise.export(study, out)
    with pytest.raises(InputError, match="Name one level"):
        knobwise.export(study, out, data="reviews", level=["noise=0.2", "noise=0.3"])
    found = knobwise.export(study, out, data="reviews", level=["sleep=1", "noise=0.2"])
    assert found["settings"] == {"fail": False, "noise": 0.2, "sleep": 1}
    assert (found["classes"], found["expected"]) == (["neg", "pos"], None)


def test_a_fixed_splits_test_part_is_never_seen(project, out):
    data = {"train": "topics.csv", "test": "test.csv"}
    found = knobwise.export(run_here(project, "split", **LINEAR | {"data": data}), out)
    assert found["examples"] == 150
    assert "the test part" in found["expected"]["how"]
    assert "secret" not in trained_in(out).vocabulary


def test_rows_beyond_the_sample_are_trained_on(project, out):
    study = run_here(project, "few", **LINEAR | {"data": {"path": "topics.csv", "sample": 60}})
    found = knobwise.export(study, out)
    assert found["examples"] == 150
    assert "sample of 60 examples" in found["expected"]["how"]
    assert knobwise.export(study, out, sampled=True)["examples"] == 60


def test_the_score_is_not_claimed_for_vectors_that_stay_behind(project, out, monkeypatch):
    frame = pd.read_csv("topics.csv")
    frame.loc[:5, "text"] += [" loaf", " kitten", " sprint", " xa", " w19", " sprint"]
    frame.to_csv("rare.csv", index=False)
    baseline = {"features": "vectors", "vectors": "words.vec"}
    study = run_here(project, "rare", model="linear", baseline=baseline, data="rare.csv")
    assert "not claimed" not in knobwise.export(study, out)["expected"]["how"]
    monkeypatch.setattr(final_fit, "MOST_VECTOR_BYTES", 48 * (9 + len(FILLERS[:10])))
    # Only `loaf` and `kitten` have a vector that stays behind and are in just one text.
    assert "about 1.3% of texts" in knobwise.export(study, out)["expected"]["how"]


@pytest.mark.parametrize(
    ("model", "baseline"),
    [
        ("cnn", {"maps": 8, "pooling": "k-max:2", "epochs": 5, "batch_size": 8}),
        ("lim", {"filters": 12, "units": 12, "epochs": 5, "learning_rate": 0.01}),
        ("linear", {"features": "vectors"}),
    ],
)
def test_each_model_is_trained_and_says_how_to_use_it(project, out, model, baseline):
    keys = {"model": model, "baseline": baseline | {"vectors": "words.vec"}}
    study = project.study("unrun.yaml", **LINEAR | keys)
    result = CliRunner().invoke(main, ["export", study, "--out", str(out)])
    assert result.exit_code == 0, result.stderr or result.exception
    assert f"knobwise predict {out} FILE" in result.stdout
    assert "no score is claimed" in result.stderr
    answers = knobwise.predict(out, ["loaf w1 soup", "kitten dog w2", "w3 goal sprint"])
    assert answers["label"].tolist() == ["=food", "pets", "sport"]


def test_a_model_that_predicts_is_never_replaced_by_settings_alone(project, export):
    with pytest.raises(InputError, match="holds a model that predicts"):
        knobwise.export(project.study("own.yaml"), export)
    assert knobwise.predict(export, "cat dog")["label"].tolist() == ["pets"]


def test_a_folder_of_other_things_is_refused_at_once(project):
    with pytest.raises(InputError, match="not an export"):
        knobwise.export("no-such-study.yaml", "topics.csv")
