"""An export scores texts as the fit that it came from did, and new words as a test fold's."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from knobwise.exported import predictor
from knobwise.exported.predictor import Predictor
from knobwise.text.saved.trained import draws
from knobwise.text.vectors import vector_source
from knobwise.text.vectors.portable import Allowance
from tests.exported.making import AWKWARD, SYNONYMS, exported, topics, trained_in, write_vectors
from tests.text.vectors.test_hub import model  # noqa: F401

CNN = {"vectors": "words.vec", "maps": 8, "regions": [1, 3], "epochs": 4, "batch_size": 8}
LIM = {"vectors": "words.vec", "filters": 12, "units": 12, "epochs": 3, "learning_rate": 0.01}
ONE_HOT = CNN | {"vectors": "one-hot", "epochs": 40, "batch_size": 4, "activation": "tanh"}
POOLINGS = ("k-max:3", "local-max:3", "average", "local-average:4")
VARIANTS = [
    ("cnn", CNN),
    *(("cnn", CNN | {"pooling": pooling, "activation": "tanh"}) for pooling in POOLINGS),
    ("cnn", ONE_HOT),
    ("cnn", CNN | {"vectors": "random"}),
    ("cnn", CNN | {"vectors": ["words.vec", "random"], "static": True}),
    ("lim", LIM | {"bottleneck": 4, "input_pool": 2}),
    ("lim", LIM | {"recurrence": "two-way-product", "vectors": "trained"}),
    *(
        ("linear", {"features": features, "classifier": classifier, "vectors": "words.vec"})
        for features in ("bow", "vectors", "bow+vectors")
        for classifier in ("svm", "logistic")
    ),
    ("linear", {"features": "vectors", "classifier": "logistic", "vectors": "random"}),
    ("linear", {"tfidf": True, "char_ngrams": [2, 3], "classifier": "logistic"}),
    ("linear", {"tfidf": True, "features": "bow+vectors", "vectors": "words.vec"}),
    ("linear", {"char_ngrams": [3]}),
]


def chances(answers):
    return answers.drop(columns="label").to_numpy()


@pytest.mark.parametrize(("name", "settings"), VARIANTS, ids=str)
def test_it_answers_as_its_fit_did_and_alike_in_any_batch(tmp_path, monkeypatch, name, settings):
    dataset = replace(topics(), options={"max_tokens": 256 if name == "lim" else None})
    trial, result, saved = exported(tmp_path, name, settings, dataset)
    texts = [*trial.test.texts, *AWKWARD]
    together = saved.predict(texts)
    tested = together[: len(trial.test)]
    assert tested["label"].tolist() == result.labels
    assert len(set(result.labels)) == 3
    if result.probabilities is None:
        assert list(together.columns) == ["label"]
    else:
        np.testing.assert_allclose(chances(tested), result.probabilities, atol=1e-6)
        np.testing.assert_allclose(chances(together).sum(axis=1), 1, atol=1e-5)
    assert saved.predict([]).shape == (0, together.shape[1])

    monkeypatch.setattr(predictor, "_MOST_TEXTS", 1)
    alone = saved.predict(texts[::-1])[::-1]
    assert alone["label"].tolist() == together["label"].tolist()
    tolerance = 0 if name == "cnn" else 1e-6
    np.testing.assert_allclose(chances(alone), chances(together), rtol=0, atol=tolerance)


@pytest.mark.parametrize("classes", [2, 3])
def test_the_rbf_svm_votes_as_libsvm_does_on_noisy_labels(tmp_path, classes):
    dataset = topics(600, classes)
    draw = np.random.default_rng(0)
    labels = np.where(draw.random(600) < 0.6, draw.integers(classes, size=600), dataset.labels)
    settings = {"features": "vectors", "vectors": "words.vec"}
    trial, result, saved = exported(tmp_path, "linear", settings, replace(dataset, labels=labels))
    assert len(set(result.labels)) == classes
    assert saved.predict(trial.test.texts)["label"].tolist() == result.labels


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("cnn", CNN | {"static": True}),
        ("lim", LIM),
        ("linear", {"features": "vectors", "classifier": "logistic", "vectors": "words.vec"}),
    ],
)
def test_a_new_word_gets_its_pretrained_vector(tmp_path, name, settings):
    trial, _, saved = exported(tmp_path, name, settings)
    assert not set(SYNONYMS) & set(trial.vocabulary)
    new, known, unheard = (
        chances(saved.predict([f"w1 {word} w2" for word in words]))
        for words in (SYNONYMS, SYNONYMS.values(), ["xa", "xb", "xc"])
    )
    np.testing.assert_allclose(new, known, atol=1e-6)
    assert np.abs(unheard - known).max() > 0.05


def test_the_mean_vector_leaves_out_a_word_with_no_vector(tmp_path):
    settings = {"features": "vectors", "classifier": "logistic", "vectors": "words.vec"}
    plain, padded = chances(exported(tmp_path, "linear", settings)[2].predict(["cat", "cat xa"]))
    np.testing.assert_allclose(plain, padded)


def test_other_new_words_are_drawn_as_in_cross_validation(tmp_path):
    exported(tmp_path, "cnn", CNN | {"vectors": ["words.vec", "random"]})
    trained = trained_in(tmp_path / "export")
    table, found = trained.new_vectors(["kitten", *(f"x{n}" for n in range(200))], -0.25, 0.25)
    assert found.tolist() == [True] + [False] * 200
    assert np.abs(table[0, :12]).max() > 0.25 > np.abs(table[0, 12:]).max()
    np.testing.assert_allclose([table[1:].mean(), table[1:].std()], [0, 0.5 / 12**0.5], atol=0.003)
    # Stored models rest on these draws. SHAKE-128 of nothing starts with 7f 9c 2b a4.
    assert (draws([""], 2) * 2**16).tolist() == [[0x9C7F + 0.5, 0xA42B + 0.5]]


def test_a_new_one_hot_word_starts_as_an_untrained_one(tmp_path):
    *_, saved = exported(tmp_path, "cnn", ONE_HOT | {"activation": "relu"})
    trained = trained_in(tmp_path / "export")
    np.testing.assert_allclose(trained.arrays["filter_range"], 0.01, rtol=0.05)
    empty, new, known = chances(saved.predict(["", "xa", "cat"]))
    assert 0 < np.abs(new - empty).max() < np.abs(known - empty).max()


def test_a_hub_model_travels_whole(tmp_path, model):  # noqa: F811
    source, words = vector_source(f"hf:{model}", tmp_path), ["playing", "猫", "Cat"]
    rows = source.rows(["", *words])
    settings = {"features": "vectors", "classifier": "logistic", "vectors": f"hf:{model}"}
    exported(tmp_path, "linear", settings)
    model.rename(tmp_path / "gone")
    found, vectors = trained_in(tmp_path / "export").sources[0].vectors(words)
    assert found.tolist() == rows.found[1:].tolist() == [True, False, True]
    np.testing.assert_allclose(vectors, rows.vectors, atol=1e-6)


@pytest.mark.parametrize("in_memory", [False, True])
def test_a_file_travels_up_to_its_allowance(tmp_path, in_memory):
    spec = write_vectors(tmp_path / "words.vec", fillers=["Paris", "w1"])
    if in_memory:
        from gensim.models import KeyedVectors

        spec = KeyedVectors.load_word2vec_format(spec, no_header=True)
    source = vector_source(spec, tmp_path)
    whole, part = (source.portable(Allowance(rows * 48, lower_case=True)) for rows in (13, 10))
    assert (whole.complete, len(whole.words)) == (True, 13)
    assert (part.complete, part.words[-1]) == (False, "w1")
    assert "Paris" in source.portable(Allowance(10**6, lower_case=False)).words
    np.testing.assert_array_equal(part.vectors(["w1"])[1], source.rows(["", "w1"]).vectors)


def test_threads_can_share_a_predictor(tmp_path):
    trial, *_ = exported(tmp_path, "cnn", CNN)
    saved, batches = Predictor(tmp_path / "export"), [trial.train.texts[n::8] for n in range(8)]
    with ThreadPoolExecutor(4) as pool:
        for texts, answers in zip(batches, pool.map(saved.predict, batches), strict=True):
            pd.testing.assert_frame_equal(answers, saved.predict(texts))
