import numpy as np
import pandas as pd
import pytest

from knobwise.data.dataset import Dataset
from knobwise.data.folds import SPLIT_VERSION, assign_folds, split, stratified_sample
from knobwise.errors import InputError
from knobwise.hashing import digest_integers


def made(labels, groups=None):
    labels = np.asarray(labels)
    classes = tuple(f"c{label}" for label in range(labels.max() + 1))
    rows = pd.DataFrame(index=range(len(labels)))
    groups = None if groups is None else np.asarray(groups)
    return Dataset("made", [""] * len(labels), labels, classes, rows, groups=groups)


def uneven(seed, *, grouped):
    random = np.random.RandomState(seed)
    labels = random.choice(4, 997, p=[0.6, 0.25, 0.1, 0.05])
    return made(labels, random.randint(500, size=997) if grouped else None)


def counts(dataset, folds):
    return pd.crosstab(dataset.labels, folds).to_numpy()


@pytest.mark.parametrize("grouped", [False, True])
@pytest.mark.parametrize("seed", range(5))
def test_folds_are_even_in_all_and_in_each_class(seed, grouped):
    dataset = uneven(seed, grouped=grouped)
    folds = assign_folds(dataset, 7, seed)
    assert np.ptp(counts(dataset, folds), axis=1).max() <= (2 if grouped else 1)
    assert np.ptp(np.bincount(folds, minlength=7)) <= (2 if grouped else 1)
    assert (folds != assign_folds(dataset, 7, seed + 1)).any()


@pytest.mark.parametrize("grouped", [False, True])
def test_a_split_is_a_partition_with_a_stratified_tenth(grouped):
    dataset = uneven(0, grouped=grouped)
    folds = assign_folds(dataset, 5, 0)
    for fold in range(5):
        parts = split(dataset, folds, fold, 7)
        three = [parts.train, parts.validation, parts.test]
        assert sorted(np.concatenate(three)) == list(range(997))
        assert all((np.diff(part) > 0).all() for part in three)
        assert (folds[parts.test] == fold).all()
        tenth = np.bincount(dataset.labels[folds != fold]) / 10
        assert np.abs(np.bincount(dataset.labels[parts.validation]) - tenth).max() < 2
        assert set(parts.validation) != set(split(dataset, folds, fold, 8).validation)
        if grouped:
            assert sum(len(set(dataset.groups[part])) for part in three) == len(set(dataset.groups))


def test_the_answers_are_pinned():
    """If this fails, stored trials would be matched with other examples than they were run on."""
    answers = []
    for grouped in (False, True):
        dataset = uneven(0, grouped=grouped)
        folds = assign_folds(dataset, 10, 3)
        held = split(dataset, folds, 4, 2**32 - 1).validation
        answers += [folds, held, stratified_sample(dataset, 100, 5)]
    assert (SPLIT_VERSION, digest_integers(np.concatenate(answers))) == (
        1,
        "17d3ffe22e0bf5f35ceb4af7002d8395",
    )


@pytest.mark.parametrize("seed", range(10))
def test_validation_spares_a_huge_group_and_the_last_of_a_class(seed):
    dataset = made([0] * 50 + [0, 1] * 20 + [2], [0] * 50 + list(range(1, 42)))
    parts = split(dataset, np.full(91, -1), 0, seed)
    assert 0 < len(parts.validation) < 10
    assert 90 in parts.train


def test_the_smallest_data_still_has_something_in_each_part():
    dataset = made([0, 0, 1, 1])
    parts = split(dataset, assign_folds(dataset, 2, 0), 0, 0)
    assert (len(parts.train), len(parts.validation), len(parts.test)) == (1, 1, 2)


@pytest.mark.parametrize(
    ("dataset", "folds", "message"),
    [
        (made([0] * 9 + [1] * 3), 5, r"'c1' has only 3 examples\. .*folds=3"),
        (made([0] * 9 + [1]), 2, r"'c1' has only 1 example\. .*remove its rows\.$"),
        (made([0] * 3 + [1] * 3, [0, 1, 2, 3, 3, 4]), 3, "3 examples, in 2 groups"),
        (made([0, 1, 0, 1], [0, 0, 1, 1]), 2, "none can be held out"),
        (made([0, 1, 0, 1]), 1, "at least 2 folds"),
    ],
)
def test_too_few_examples_are_refused_with_advice(dataset, folds, message):
    with pytest.raises(InputError, match=message):
        assign_folds(dataset, folds, 0)
