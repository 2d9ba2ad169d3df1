"""The linear model, against plain scikit-learn and on awkward data."""

import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

from knobwise.data.dataset import Dataset
from knobwise.search_spaces.config import Config, FoldedData
from knobwise.text.corpus import Corpus
from knobwise.text.linear import classifiers
from knobwise.text.linear.classifiers import best_cost, inner_folds
from knobwise.text.linear.features import Bag, MeanVector
from knobwise.text.linear.model import CLASSIFIERS, FEATURES, Linear
from knobwise.text.tokens import corpus_of
from knobwise.text.vectors import Rows, WordVectors, assemble
from knobwise.trainable.execute import execute
from knobwise.trainable.model import SettingError

pytestmark = pytest.mark.filterwarnings("error")

LINEAR = Linear()
variants = pytest.mark.parametrize(
    "variant",
    [{"features": f, "classifier": c} for f in FEATURES for c in CLASSIFIERS],
    ids=lambda variant: "-".join(variant.values()),
)


def dataset_of(texts, labels):
    classes = tuple(f"class {label}" for label in range(max(labels) + 1))
    return Dataset("toy", list(texts), np.array(labels), classes, pd.DataFrame(index=texts))


def topics(examples=240, classes=3, noise=0.0):
    """Each text has three of its class's four words, and two that all classes use."""
    random = np.random.default_rng(0)
    labels = np.arange(examples) % classes
    texts = [
        " ".join(
            [f"t{label}w{word}" for word in random.integers(4, size=3)]
            + [f"any{word}" for word in random.integers(30, size=2)]
        )
        for label in labels
    ]
    shuffled = random.permutation(labels)
    return dataset_of(texts, np.where(random.random(examples) < noise, shuffled, labels))


def trial_of(dataset, variant, *, tested=None, seed=0):
    """Settings and a trial that tests the last fifth. Words that end in 1 have no vector."""
    words = corpus_of(dataset).vocabulary
    found = np.array([bool(word) and not word.endswith("1") for word in words])
    table = np.random.default_rng(1).normal(size=(found.sum(), 32)).astype(np.float32)
    tested = len(dataset) // 5 if tested is None else tested
    folds = (np.arange(len(dataset)) < len(dataset) - tested).astype(int)
    settings = LINEAR.resolve(variant)
    trial = Config(LINEAR, settings, FoldedData(dataset, folds)).trial(0, seed)
    rows = [Rows(32, table, found)]
    return settings, replace(trial, _resource=lambda _: assemble(rows, words, None, seed))


def run(dataset, variant, **options):
    return execute(LINEAR, *trial_of(dataset, variant, **options))


def test_planning_does_not_import_scikit_learn():
    code = (
        f"import sys; sys.path = {sys.path!r}\n"
        "from knobwise.text.linear.model import Linear\n"
        "Linear().resolve({}); sys.exit('sklearn' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_unused_vectors_leave_the_settings():
    assert LINEAR.resolve({}) == {"features": "bow", "classifier": "svm"}
    assert LINEAR.resolve({"vectors": "one-hot"}) == LINEAR.resolve({})
    resolved = LINEAR.resolve({"features": "vectors", "vectors": ["glove"]})
    assert (
        json.dumps(resolved) == '{"features": "vectors", "classifier": "svm", "vectors": "glove"}'
    )


@pytest.mark.parametrize(
    ("settings", "key", "message"),
    [
        ({"feature": "bow"}, "feature", "Did you mean 'features'"),
        ({"classifier": "logit"}, "classifier", "Did you mean 'logistic'"),
        ({"features": ["bow"]}, "features", "cannot be"),
        ({"features": "vectors", "vectors": "one-hot"}, "vectors", "set features to bow"),
        ({"features": "vectors", "vectors": "trained"}, "vectors", "one fixed set"),
        ({"features": "bow+vectors", "vectors": ["a", "b"]}, "vectors", "one fixed set"),
    ],
)
def test_bad_settings_are_refused(settings, key, message):
    with pytest.raises(SettingError, match=message) as refused:
        LINEAR.resolve(settings)
    assert refused.value.key == key


def test_the_bag_is_scikit_learns_and_knows_only_the_training_texts():
    texts = [*topics(40).texts, "", "any3 any3 any3", "unseen any3 t0w1"]
    corpus = Corpus.of(text.split() for text in texts)
    bag = Bag.of(corpus.tokens.take(np.arange(30)), corpus.vocabulary)
    names = [" ".join(corpus.vocabulary[word] for word in ngram if word) for ngram in bag.ngrams]
    theirs = CountVectorizer(ngram_range=(1, 2), binary=True).fit(texts[:30])
    assert sorted(names) == list(theirs.get_feature_names_out())
    columns = [theirs.vocabulary_[name] for name in names]
    assert (bag(corpus.tokens) != theirs.transform(texts)[:, columns]).nnz == 0


def test_the_bag_keeps_the_most_frequent_then_unigrams_by_spelling():
    corpus = Corpus.of(text.split() for text in ["z y", "z y", "z b a"])
    bag = Bag.of(corpus.tokens, corpus.vocabulary, limit=4)
    kept = [[corpus.vocabulary[word] for word in ngram] for ngram in bag.ngrams]
    assert kept == [["", "z"], ["", "y"], ["z", "y"], ["", "a"]]


def test_the_mean_vector_skips_unknown_words_and_ignores_the_sources_scale():
    corpus = Corpus.of(text.split() for text in ["a a b", "a a b c", "b", "c", ""])
    table = np.array([[0, 0], [3, 0], [0, 3], [50, 50]], dtype=np.float32)
    found = np.array([False, True, True, False])
    means = MeanVector(table, found, np.zeros(2), np.ones(1))(corpus.tokens)
    assert means.tolist() == [[2, 1], [2, 1], [0, 3], [0, 0], [0, 0]]
    rows, moved = (
        MeanVector.of(corpus.tokens, WordVectors(source, found))(corpus.tokens)
        for source in (table, 40 * table + 7)
    )
    np.testing.assert_allclose(rows, moved, atol=1e-6)
    np.testing.assert_allclose([rows[:3].mean(), rows[:3].var(axis=0).sum()], [0, 1], atol=1e-6)


def test_inner_folds_are_stratified_and_keep_copies_together():
    targets, texts = np.repeat([0, 1], [9, 6]), np.array([*range(9), 20, 20, 21, 21, 22, 22])
    folds = inner_folds(targets, texts)
    assert np.bincount(folds[:9]).tolist() == [3, 3, 3]
    assert folds[9:].tolist() == [0, 0, 1, 1, 2, 2]


@pytest.mark.parametrize(
    ("scores", "best"),
    [
        ({1 / 4: 5, 1: 6, 4: 5}, 1),
        ({1: 5, 4: 6, 16: 7, 64: 6}, 16),
        ({1 / 64: 7, 1 / 16: 7, 1 / 4: 6, 1: 5, 4: 4}, 1 / 16),
        ({1: 5, 4: 5, 16: 5, 64: 8, 256: 8}, 64),
        ({4.0**power: 5 for power in range(-1, 5)}, 1),
        ({4.0**power: -power for power in range(-4, 2)}, 1 / 256),
    ],
)
def test_the_search_finds_the_peak_and_tries_each_cost_once(scores, best):
    untried = dict(scores)
    assert best_cost(untried.pop, 1.0) == best
    assert not untried


def test_noisy_labels_get_more_regularisation():
    clean, noisy = (
        LINEAR.fit(*trial_of(topics(600, noise=noise), {"classifier": "logistic"})).model.cost
        for noise in (0, 0.6)
    )
    assert noisy < clean


@pytest.mark.parametrize("largest_kernel", [10_000, 10])
def test_the_rbf_svm_is_scikit_learns(monkeypatch, largest_kernel):
    monkeypatch.setattr(classifiers, "_LARGEST_KERNEL", largest_kernel)
    rows = np.random.default_rng(0).normal(scale=0.5, size=(1200, 4)).astype(np.float32)
    targets = (rows[:, 0] * rows[:, 1] > 0) + (rows[:, 2] > 0.3).astype(int)
    ours = classifiers.RbfSvm().fit(rows[:600], targets[:600]).predict(rows[600:])
    assert np.mean(ours == SVC(gamma=1).fit(rows[:600], targets[:600]).predict(rows[600:])) > 0.995


@pytest.mark.parametrize("classes", [2, 3])
def test_logistic_probabilities_are_those_of_a_plain_pipeline_on_both_labelled_parts(classes):
    dataset = topics(classes=classes, noise=0.3)
    settings, trial = trial_of(dataset, {"classifier": "logistic"})
    result, known = LINEAR.fit(settings, trial), len(dataset) - len(trial.test)
    bag = CountVectorizer(ngram_range=(1, 2), binary=True)
    plain = LogisticRegression(C=result.model.cost, tol=1e-8, max_iter=1000)
    plain.fit(bag.fit_transform(dataset.texts[:known]), dataset.labels[:known])
    expected = plain.predict_proba(bag.transform(trial.test.texts))
    np.testing.assert_allclose(result.probabilities, expected, atol=0.01)
    assert result.parameters == plain.coef_.size + plain.intercept_.size


@variants
def test_it_learns_and_only_logistic_regression_gives_probabilities(variant):
    dataset = topics()
    outcome = run(dataset, variant)
    assert np.mean(outcome.predicted == dataset.labels[-48:]) > 0.85
    assert (outcome.probabilities is not None) == (variant["classifier"] == "logistic")
    assert outcome.parameters > 0
    assert outcome.environment["engine"] == "scikit-learn"


@variants
@pytest.mark.parametrize("vectors", ["word2vec", "random"])
def test_the_seed_and_the_validation_part_change_nothing(variant, vectors):
    dataset, variant = topics(noise=0.6), variant | {"vectors": vectors}
    (settings, one), (_, other) = (trial_of(dataset, variant, seed=seed) for seed in (1, 2))
    assert one.validation.texts != other.validation.texts
    first, second = LINEAR.fit(settings, one), LINEAR.fit(settings, other)
    assert first.labels == second.labels
    np.testing.assert_array_equal(first.model.boundary.weights, second.model.boundary.weights)


def test_other_test_texts_change_nothing():
    dataset, variant = topics(noise=0.6), {"features": "bow+vectors", "classifier": "logistic"}
    changed = replace(dataset, texts=[*dataset.texts[:-10], *["any0 novel any0"] * 10])
    before, after = (run(data, variant).probabilities for data in (dataset, changed))
    np.testing.assert_array_equal(before[:-10], after[:-10])


@variants
@pytest.mark.parametrize(
    ("texts", "labels", "expected"),
    [
        (["good", "bad", "good", "bad"], [0, 1, 0, 1], [0, 1]),
        (["", "", "", "", "", "word"], [1, 0, 1, 1, 0, 0], [1, 1]),
        (["a", "b", "c", "a", ""], [2, 2, 2, 0, 1], [2, 2]),
        (["a", "a", "a", "b", "b", "c", "", "b", "a"], [0, 0, 0, 3, 3, 2, 0, 3, 0], [3, 0]),
    ],
    ids=["two examples", "no words", "one class", "rare and absent classes"],
)
def test_awkward_data(variant, texts, labels, expected):
    assert run(dataset_of(texts, labels), variant, tested=2).predicted.tolist() == expected


@variants
def test_fifty_classes(variant):
    dataset = topics(400, classes=50)
    assert np.mean(run(dataset, variant).predicted == dataset.labels[-80:]) > 0.4


@variants
def test_it_trains_with_nothing_to_test(variant):
    assert len(run(topics(30), variant, tested=0).predicted) == 0


@variants
def test_an_estimate_needs_one_small_fit(variant, monkeypatch):
    sizes = []
    for kind in (classifiers.RbfSvm, classifiers.LinearSVC, LogisticRegression):

        def fit(self, rows, targets, original=kind.fit):
            sizes.append(len(targets))
            return original(self, rows, targets)

        monkeypatch.setattr(kind, "fit", fit)
    assert LINEAR.estimate_seconds(*trial_of(topics(5000), variant)) > 0
    assert len(sizes) == 1
    assert sizes[0] <= 1500


def test_tfidf_and_characters_are_in_the_settings_only_where_they_count():
    old = {"features": "bow", "classifier": "svm"}
    assert LINEAR.resolve({}) == LINEAR.resolve({"tfidf": False, "char_ngrams": []}) == old
    new = {"tfidf": True, "char_ngrams": [4, 3, 4]}
    assert LINEAR.resolve(new) == old | {"tfidf": True, "char_ngrams": [3, 4]}
    assert LINEAR.resolve(new | {"features": "vectors"}) == LINEAR.resolve({"features": "vectors"})
    for key, bad in [("tfidf", "yes"), ("char_ngrams", [0]), ("char_ngrams", True)]:
        with pytest.raises(SettingError, match=f"{key} must be"):
            LINEAR.resolve({key: bad})


def test_tfidf_of_words_and_of_characters_is_scikit_learns():
    from sklearn.feature_extraction.text import TfidfVectorizer

    dataset = dataset_of([*topics(59).texts, "t0w1x unheard"], np.arange(60) % 3)
    settings, trial = trial_of(dataset, {"tfidf": True, "char_ngrams": [2, 4]})
    ours = LINEAR.fit(settings, trial).model.features(trial.test.tokens)
    kinds = [{"ngram_range": (1, 2)}]
    kinds.append(
        {
            "analyzer": lambda text: [
                f" {word} "[at : at + n]
                for word in text.split()
                for n in (2, 4)
                for at in range(len(word) + 3 - n)
            ]
        }
    )
    theirs = np.hstack(
        [
            TfidfVectorizer(sublinear_tf=True, **kind)
            .fit(dataset.texts[:48])
            .transform(trial.test.texts)
            .toarray()
            for kind in kinds
        ]
    )
    assert ours.shape == theirs.shape
    np.testing.assert_allclose((ours @ ours.T).toarray(), theirs @ theirs.T, atol=1e-5)


@pytest.mark.parametrize("tfidf", [False, True])
def test_characters_carry_over_to_words_that_were_never_seen(tfidf):
    texts = [f"{('wonderful', 'terrible')[row % 2]}{row}" for row in range(60)]
    dataset = dataset_of(texts, np.arange(60) % 2)
    for lengths, accuracy in [(None, 0.5), ([3], 1)]:
        predicted = run(dataset, {"tfidf": tfidf, "char_ngrams": lengths}).predicted
        assert np.mean(predicted == dataset.labels[48:]) == accuracy


def test_texts_with_no_tokens_have_no_ngrams_of_any_kind():
    dataset = dataset_of([""] * 20, [0, 1, 1, 1] * 5)
    assert run(dataset, {"tfidf": True, "char_ngrams": [3]}).predicted.tolist() == [1] * 4
