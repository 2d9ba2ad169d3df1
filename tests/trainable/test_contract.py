"""One set of checks for every built-in model and every example in trainable/."""

import copy
import json
import pickle
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from knobwise.data.dataset import Dataset
from knobwise.data.folds import assign_folds
from knobwise.registry import MODELS as BUILT_IN
from knobwise.search_spaces.config import Config, FoldedData
from knobwise.text.embed.resource import Embeddings
from knobwise.text.tokens import corpus_of
from knobwise.text.vectors import vector_source
from knobwise.text.vectors.resource import Vectors
from knobwise.trainable.contract import Result
from knobwise.trainable.execute import execute
from knobwise.trainable.lookup import find_model
from knobwise.trainable.model import SettingError
from tests.text.embed.conftest import build_encoder

EXAMPLES = Path(__file__).parents[2] / "trainable"
MODELS = [*BUILT_IN, *(f"{path.name}:fit" for path in sorted(EXAMPLES.glob("*.py")))]

CLASSES = ("007", "no", "très bien")
KEYWORDS = ("spy", "never", "superb")
FILLERS = ("the", "a", "film", "was", "it", "and", "of", "very", "this", "that")

QUICK = {
    "cnn": {"maps": 8, "epochs": 8, "batch_size": 10},
    "linear": {"features": "bow+vectors", "classifier": "logistic"},
    "lim": {"filters": 12, "units": 16, "epochs": 10, "learning_rate": 0.01},
    "torch_net.py:fit": {"learning_rate": 0.02},
    "transformer.py:fit": {"learning_rate": 0.01, "epochs": 10},
}


def easy_data():
    """Each class has a word and a range of numbers of its own. Some texts are awkward."""
    random = np.random.default_rng(0)
    labels = np.arange(150) % 3
    texts = [
        " ".join(random.permutation([KEYWORDS[label], *random.choice(FILLERS, random.integers(5))]))
        for label in labels
    ]
    texts[:9] = ["", "", "", "未知", "🙂", "?", *(f"{word} " * 40 for word in KEYWORDS)]
    size = labels + random.normal(0, 0.1, len(labels))
    rows = pd.DataFrame({"size": size, "shop": random.choice(["north", "south"], len(labels))})
    return Dataset("easy", texts, labels, CLASSES, rows)


def tiny_transformer(folder):
    import tokenizers
    import torch
    import transformers

    pieces = {piece: i for i, piece in enumerate(("[PAD]", "[UNK]", "[CLS]", *KEYWORDS, *FILLERS))}
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordPiece(pieces, unk_token="[UNK]"))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    tokenizer.post_processor = tokenizers.processors.TemplateProcessing(
        single="[CLS] $A", special_tokens=[("[CLS]", 2)]
    )
    wrapped = transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer, pad_token="[PAD]")
    wrapped.save_pretrained(folder)
    sizes = {"hidden_size": 32, "intermediate_size": 32, "vocab_size": len(pieces)}
    config = transformers.BertConfig(num_hidden_layers=1, num_attention_heads=2, **sizes)
    torch.manual_seed(0)
    transformers.BertModel(config).save_pretrained(folder)
    return str(folder)


@pytest.fixture(scope="module", params=MODELS)
def config(request, tmp_path_factory, unavailable):
    folder = tmp_path_factory.mktemp("contract")
    model, dataset = find_model(request.param, EXAMPLES), easy_data()
    given = dict(QUICK.get(request.param, {}))
    if model.accepts("checkpoint"):
        if not find_spec("transformers"):
            unavailable("needs transformers")
        given["checkpoint"] = tiny_transformer(folder)
    if model.accepts("vectors"):
        table = np.random.default_rng(0).normal(0, 0.5, (len(KEYWORDS + FILLERS), 16))
        lines = [
            " ".join([word, *map(str, row)])
            for word, row in zip(KEYWORDS + FILLERS, table, strict=True)
        ]
        (folder / "words.txt").write_text("\n".join(lines))
        given["vectors"] = "words.txt"
    resources = {}
    if model.accepts("encoder"):
        given["encoder"] = str(build_encoder(folder / "tiny", KEYWORDS + FILLERS))
        resources["encoder"] = [Embeddings.open(given["encoder"], folder, dataset)]
    settings = model.resolve(given)
    if "vectors" in settings:
        resources["vectors"] = [Vectors(vector_source(settings["vectors"], folder), dataset)]
    return Config(model, settings, FoldedData(dataset, assign_folds(dataset, 3, 0)), resources)


def run(config, seed=1, fold=0):
    return execute(config.model, config.settings, config.trial(fold, seed))


@pytest.fixture(scope="module")
def outcome(config):
    return run(config)


def assert_same(first, second):
    np.testing.assert_array_equal(first.predicted, second.predicted)
    np.testing.assert_array_equal(first.probabilities, second.probabilities)


def test_every_example_has_its_study():
    assert len(MODELS) > len(BUILT_IN)
    for example in EXAMPLES.glob("*.py"):
        assert f"model: {example.name}:fit" in example.with_suffix(".yaml").read_text()


def test_it_describes_itself(config):
    model = config.model
    assert [type(value) for value in (model.name, model.version)] == [str, str]
    assert [type(value) for value in (model.gpu, model.deterministic)] == [bool, bool]


def test_resolved_settings_are_complete_json(config):
    defaults = config.model.resolve({})
    assert defaults
    assert all(map(config.model.accepts, defaults))
    for settings in (defaults, config.settings):
        assert json.loads(json.dumps(settings, allow_nan=False)) == settings
        assert config.model.resolve(settings) == settings


def test_a_misspelt_setting_is_refused_with_the_right_name(config):
    key = max(config.settings, key=len)
    assert not config.model.accepts(key + "s")
    with pytest.raises(SettingError, match=f"Did you mean '{key}'") as refusal:
        config.model.resolve({key + "s": config.settings[key]})
    assert refusal.value.key == key + "s"


def test_it_learns_an_easy_task(config, outcome):
    assert (outcome.predicted == config.data.dataset.labels[config.data.folds == 0]).mean() > 0.8


def test_it_predicts_awkward_texts(config):
    tested = np.arange(len(config.data.dataset)) < 9
    predicted = run(
        replace(config, data=replace(config.data, folds=np.where(tested, 0, 1)))
    ).predicted
    assert len(predicted) == 9


def test_its_labels_are_its_likeliest_classes(outcome):
    chosen = outcome.probabilities[np.arange(len(outcome.predicted)), outcome.predicted]
    np.testing.assert_allclose(chosen, outcome.probabilities.max(axis=1), atol=1e-6)


def test_its_curves_and_best_epoch_count_from_one(outcome):
    for points in outcome.curves.values():
        epochs = [epoch for epoch, _ in points]
        assert epochs == sorted(set(epochs))
        assert epochs[0] >= 1
    assert outcome.best_epoch is None or outcome.best_epoch >= 1


def test_a_copy_repeats_a_trial_after_other_trials(config, outcome):
    run(config, seed=2, fold=1)
    travelled = pickle.loads(pickle.dumps(config.model))
    assert travelled.version == config.model.version
    assert_same(run(replace(config, model=travelled)), outcome)


def test_the_seed_matters_unless_it_says_otherwise(config, outcome):
    other = run(config, seed=2)
    if config.model.is_deterministic(config.settings):
        assert_same(other, outcome)
    else:
        assert not np.array_equal(other.probabilities, outcome.probabilities)


def test_the_test_labels_make_no_difference(config, outcome):
    labels = np.where(config.data.folds == 0, 0, config.data.dataset.labels)
    data = replace(config.data, dataset=replace(config.data.dataset, labels=labels))
    assert_same(run(replace(config, data=data)), outcome)


def test_it_leaves_what_trials_share_alone_and_prints_nothing(config, capfd):
    def shared():
        tokens = corpus_of(config.data.dataset).tokens.ids.tobytes()
        words = corpus_of(config.data.dataset).vocabulary
        vectors = [one.rows(words).vectors.tobytes() for one in config.resources.get("vectors", ())]
        texts = config.data.dataset.texts
        vectors += [embed(texts).tobytes() for embed in config.resources.get("encoder", ())]
        return (
            copy.deepcopy(config.settings),
            replace(config.data.dataset).fingerprint,
            tokens,
            vectors,
        )

    before = shared()
    capfd.readouterr()
    result = config.model.fit(config.settings, config.trial(0, 1))
    assert capfd.readouterr() == ("", "")
    assert shared() == before
    assert isinstance(result, Result)
    if config.model.name in BUILT_IN:
        assert result.model is not None
        assert result.parameters > 0
