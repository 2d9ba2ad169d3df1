"""The model `embed`: its encoder's files, its embeddings, its fits and its export."""

import json
import logging
import pickle
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from safetensors.numpy import load_file, save_file

import knobwise
from knobwise.errors import InputError
from knobwise.search_spaces.config import Config, FoldedData
from knobwise.text import starter
from knobwise.text.embed.encoder import Encoder
from knobwise.text.embed.files import EncoderFiles
from knobwise.text.embed.model import Embed
from knobwise.text.embed.resource import Embeddings
from knobwise.text.vectors import hub_files
from knobwise.trainable.model import SettingError
from knobwise.workflows.prepare import prepare
from knobwise.workflows.request import Request
from tests.exported.making import AWKWARD, topics
from tests.text.vectors.test_hub import disconnect, server  # noqa: F401

FORMAT_2 = Path(__file__).with_name("format-2")


@pytest.fixture
def encoded(monkeypatch):
    """Every text that an encoder is given."""
    texts, encode = [], Encoder.__call__
    monkeypatch.setattr(
        Encoder, "__call__", lambda *given: texts.extend(given[1]) or encode(*given)
    )
    return texts


@pytest.fixture
def here(project, monkeypatch):
    monkeypatch.chdir(project.with_empty_store().folder)
    monkeypatch.setenv("KNOBWISE_HOME", str(project.location.home))
    dataset = topics()
    labels = np.array(dataset.classes)[dataset.labels]
    pd.DataFrame({"text": dataset.texts, "label": labels}).to_csv("topics.csv", index=False)
    return project


def config_of(model, dataset=None, **settings):
    dataset = dataset or topics()
    resources = {"encoder": [Embeddings.open("tiny", model.parent, dataset)]}
    data = FoldedData(dataset, np.arange(len(dataset)) % 5)
    return Config(Embed(), Embed().resolve({"encoder": "tiny"} | settings), data, resources)


def edit(path, change):
    content = json.loads(path.read_text())
    change(content)
    path.write_text(json.dumps(content))


def test_a_fit_is_logistic_regression_on_the_librarys_embeddings(model):
    from sentence_transformers import SentenceTransformer
    from sklearn.linear_model import LogisticRegression

    dataset = topics()
    rows = SentenceTransformer(str(model), device="cpu").encode(dataset.texts).astype(float)
    tested = np.arange(len(dataset)) % 5 == 0
    rows = (rows - rows[~tested].mean(axis=0)) / np.sqrt(rows[~tested].var(axis=0).sum())
    theirs = LogisticRegression(C=3, tol=1e-8).fit(rows[~tested], dataset.labels[~tested])
    ours = config_of(model, cost=3).task(0, 0).run()
    np.testing.assert_allclose(ours.probabilities, theirs.predict_proba(rows[tested]), atol=5e-3)


def test_it_learns_whatever_the_seed_and_gives_an_unseen_class_no_chance(model):
    config = config_of(model, replace(topics(), classes=("a", "b", "c", "unseen")))
    first, second = (Embed().fit(config.settings, config.trial(0, seed)) for seed in (1, 2))
    assert np.mean(first.probabilities.argmax(axis=1) == config.data.dataset.labels[::5]) > 0.85
    np.testing.assert_array_equal(first.probabilities, second.probabilities)
    assert not first.probabilities[:, 3].any()


def test_a_text_is_encoded_once_and_a_copy_needs_no_encoder(model, encoded, cache):
    config = config_of(model)
    assert Embed().estimate_seconds(config.settings, config.with_placeholders().trial(0, 0)) > 0
    assert encoded == []
    pickled, expected = pickle.dumps(config), config.task(0, 0).run()
    config_of(model, topics(rows=170)).task(0, 1).run()
    assert sorted(encoded) == sorted(set(topics(rows=170).texts))

    shutil.rmtree(model)
    shutil.rmtree(cache)
    elsewhere = pickle.loads(pickled).task(0, 0).run()
    np.testing.assert_array_equal(elsewhere.probabilities, expected.probabilities)


def test_the_identity_follows_the_content_and_not_the_name(model):
    def identity(name="tiny"):
        return EncoderFiles(name, model.parent).identity

    seen = [identity()]
    shutil.copytree(model, model.with_name("copy"))
    (model / "README.md").write_text("It is never read.")
    assert identity() == identity("copy") == identity("hf:tiny") == seen[0]
    planned = EncoderFiles("tiny", model.parent)
    for name in ("1_Pooling/config.json", "sentence_bert_config.json", "tokenizer_config.json"):
        edit(model / name, lambda content: content.update(changed=True))
        seen.append(identity())
    for name in ("model.safetensors", "2_Dense/model.safetensors"):
        save_file({key: 2 * one for key, one in load_file(model / name).items()}, model / name)
        seen.append(identity())
    assert len(set(seen)) == 6
    with pytest.raises(InputError, match="changed after the study was planned"):
        planned.read()


def with_module(**changes):
    return lambda folder: edit(folder / "modules.json", lambda all: all[1].update(changes))


def with_code_of_its_own(folder):
    (folder / "own.py").write_text(f"open({str(folder / 'ran')!r}, 'w')")
    own = {"model_type": "own", "auto_map": {"AutoConfig": "own.Config", "AutoModel": "own.Model"}}
    edit(folder / "config.json", lambda config: config.update(own))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda folder: (folder / "modules.json").unlink(), r"has no modules\.json\. Choose"),
        (lambda folder: (folder / "modules.json").write_text("{"), "not a list of modules"),
        (lambda folder: (folder / "model.safetensors").unlink(), r"has no model\.safetensors"),
        (lambda folder: (folder / "model.safetensors").write_text("x"), "tiny cannot be loaded"),
        (with_module(type="own.Pooling"), "runs no code that comes with a model"),
        (with_module(path="../elsewhere"), r"in the folder '\.\./elsewhere'"),
        (with_code_of_its_own, "tiny cannot be loaded"),
    ],
)
def test_an_unusable_encoder_is_refused(model, damage, message):
    damage(model)
    with pytest.raises(InputError, match=message):
        Embeddings.open("tiny", model.parent, topics()).load()
    assert not (model / "ran").exists()


@pytest.mark.parametrize("settings", [{"encoder": ""}, {"encoder": ["a"]}, {"cost": 0}, {"C": 1}])
def test_bad_settings_are_refused(settings):
    with pytest.raises(SettingError) as refusal:
        Embed().resolve(settings)
    assert refusal.value.key in settings


def test_a_damaged_cache_is_named(model, cache):
    config_of(model).task(0, 0).run()
    (file,) = cache.glob("embeddings-v1/*.db")
    file.write_text("not a database")
    with pytest.raises(InputError, match=f"{file} cannot be used .* Delete it"):
        config_of(model).all_resources[0].load()


def test_the_hub_gives_its_weights_late_and_aloud_and_then_is_not_needed(
    server,  # noqa: F811
    model,
    monkeypatch,
    caplog,
):
    (model / "config_sentence_transformers.json").unlink()
    monkeypatch.setattr(hub_files, "_ANNOUNCED_BYTES", (model / "model.safetensors").stat().st_size)
    files = EncoderFiles("lab/tiny", model)
    assert files.identity == EncoderFiles("tiny", model.parent).identity
    assert ("GET", "model.safetensors") not in server.requests
    with caplog.at_level(logging.INFO, "knobwise"):
        contents = files.read()
    assert "Downloading model.safetensors of lab/tiny" in caplog.text
    disconnect(server)
    assert EncoderFiles("lab/tiny", model).read() == contents
    with pytest.raises(InputError, match=r"lab/other is not on this machine.* `linear` instead"):
        EncoderFiles("lab/other", model)


def test_a_users_own_setting_called_encoder_is_theirs(here):
    here.write("own.py", "def fit(settings, trial):\n    return trial.test.texts")
    study = {"data": "topics.csv", "model": "own.py:fit", "baseline": {"encoder": "lstm"}}
    (config,) = prepare(Request(study)).configs.values()
    assert (config.settings, config.resources) == ({"encoder": "lstm"}, {})


def test_offline_the_first_study_does_without_it(server, here, caplog):  # noqa: F811
    disconnect(server)
    suite = prepare(Request("topics.csv"))
    assert "leaves out `embed`" in caplog.text
    assert {config.model.name for config in suite.configs.values()} == {"cnn", "linear"}
    assert {config.settings.get("vectors") for config in suite.configs.values()} == {
        "trained",
        None,
    }


@pytest.mark.parametrize("name", ["embed", "linear"])
def test_a_first_study_of_another_model_has_the_other_two_beside_it(model, here, monkeypatch, name):
    monkeypatch.setattr(starter, "_what_can_be_had", lambda _: ("random", "tiny"))
    configs = prepare(Request("topics.csv", [f"model={name}"])).configs.values()
    first, *others = [config.model.name for config in configs]
    assert (first, sorted([first, *others])) == (name, ["cnn", "embed", "linear"])


def test_the_winner_of_a_first_study_is_named_tuned_and_exported(model, here, monkeypatch, encoded):
    import mlflow.pyfunc

    monkeypatch.setattr(starter, "_what_can_be_had", lambda _: ("random", "tiny"))
    weak = ["baseline.epochs=1", "baseline.maps=1", "baseline.dropout=0.99", "factors.maps=[2]"]
    weak += ["factors.regions=null", "folds=3", "replicates=1"]
    weak += ["factors.model={embed: {model: embed, encoder: tiny}}"]
    report = here.train("topics.csv", *(f"--set={one}" for one in weak))
    assert report["answer"][0].startswith("Use embed")
    assert knobwise.export("topics.yaml", "model")["model"] == "embed"

    search = here.json("tune", "topics.yaml", "--configs=3", "--in-process")
    tried = [one["params"].get("model", "cnn") for one in search["proposals"]]
    assert [name.startswith("embed") for name in tried] == [False, True, True, True]
    found = knobwise.export("topics.yaml", "model")
    assert (found["model"], found["chosen_by"]) == ("embed", "tune")
    assert sorted(encoded) == sorted(set(topics().texts))

    shutil.rmtree(model)
    assert {file.suffix for file in Path("model/encoder").rglob("*.*")} == {".json", ".safetensors"}
    texts, predictor = (
        ["bread soup w1", "cat dog w2", "ball goal", *AWKWARD],
        knobwise.load("model"),
    )
    answers = predictor.predict(texts)
    assert answers["label"][:3].tolist() == ["=food", "pets", "sport"]
    assert predictor.predict([]).shape == (0, 4)
    with ThreadPoolExecutor(4) as threads:
        alone = pd.concat(threads.map(predictor.predict, texts), ignore_index=True)
    pd.testing.assert_frame_equal(alone, answers, atol=1e-4)
    served = mlflow.pyfunc.load_model("model").predict(pd.DataFrame({"text": texts[:3]}))
    pd.testing.assert_frame_equal(served, answers[:3], atol=1e-4)


@pytest.mark.parametrize("name", ["embed", "tfidf"])
def test_format_2_still_gives_the_answers_that_it_gave_when_written(name):
    stored = json.loads((FORMAT_2 / "answers.json").read_text())
    answers = knobwise.predict(FORMAT_2 / name, stored["texts"]).to_dict("records")
    assert answers == [pytest.approx(row, abs=1e-4) for row in stored[name]]


def test_the_default_encoder_knows_words_that_the_data_lacks(network, here):
    rows = {
        "food": ["I baked some bread", "The soup is too salty", "We had pasta for dinner"],
        "sport": ["She scored a goal", "He won the marathon", "The tennis match was long"],
    }
    lines = [f"{text},{label}" for label, texts in rows.items() for text in texts]
    here.write("few.csv", "\n".join(["text,label", *lines]))
    knobwise.export({"data": "few.csv", "model": "embed", "folds": 3}, "model")
    answers = knobwise.predict("model", ["Delicious cheesecake", "Basketball playoffs"])
    assert answers["label"].tolist() == ["food", "sport"]
