import json
import pickle

import numpy as np
import pandas as pd
import pytest

from knobwise.data.dataset import TEST, TRAIN, VALIDATION
from knobwise.data.folds import assign_folds, split
from knobwise.errors import InputError
from knobwise.text.tokens import corpus_of
from tests.data.reviews import HEADER, REVIEWS, as_csv, pairs, said

FRAME = pd.DataFrame(REVIEWS, columns=HEADER).assign(n=range(6), x=[0.5, np.nan] * 3, s=[*"abcabc"])


def test_the_fingerprint_is_pinned(load):
    assert load(FRAME).fingerprint == "884bed53f1d3977d5e838de038aab897"


def test_the_fingerprint_is_of_content_alone(save, load):
    original = load(FRAME).fingerprint
    saved = save(FRAME.to_csv(sep=";", index=False).encode("utf-16"))
    assert load(saved, name="other", seed=5).fingerprint == original
    changed = [
        load(FRAME.replace("Slow service; cold soup", "Slow service")),
        load(FRAME.assign(label=["pos", "neg"] * 3)),
        load(FRAME.replace("pos", "plus")),
        load(FRAME.assign(n=1)),
        load(FRAME.assign(x=0.5)),
        load(FRAME.assign(s="a")),
        load(FRAME.rename(columns={"s": "t"})),
        load(FRAME, tokens="kim"),
        load(FRAME, max_tokens=3),
        load(FRAME, group="s"),
        load(train=FRAME[:4], test=FRAME[4:]),
    ]
    assert len({original, *(dataset.fingerprint for dataset in changed)}) == len(changed) + 1


def test_a_dataset_pickles(load):
    dataset = load(FRAME, group="s")
    copy = pickle.loads(pickle.dumps(dataset))
    assert copy.fingerprint == dataset.fingerprint
    assert corpus_of(copy).vocabulary == corpus_of(dataset).vocabulary


def test_groups_and_repeated_texts_are_joined_transitively(load):
    frame = pd.DataFrame(
        {
            "text": ["one", "Thanks  a lot", "thanks a lot", "two", "three", "four", "five"],
            "label": [0, 1, 0, 1, 0, 1, 0],
            "author": ["ann", "ann", "bob", "bob", "cy", "", ""],
        }
    )
    assert load(frame).groups.tolist() == [0, 1, 1, 2, 3, 4, 5]
    assert "The copies of 1 text differ in their labels" in said(load(frame))
    assert load(frame, group="author").dependent_rows.tolist() == [0, 0, 0, 0, 1, 2, 3]


def test_a_fixed_split(save, load):
    dataset = load(
        train=save(as_csv([HEADER, *REVIEWS[:4]]), "train.csv"),
        validation=save(as_csv([HEADER[::-1], ("POS", "A new one")]), "dev.csv"),
        test=save(as_csv([HEADER, *REVIEWS[3:], ("So so", "neutral")]), "test.csv"),
    )
    assert dataset.parts.tolist() == [TRAIN] * 4 + [VALIDATION] + [TEST] * 4
    assert pairs(dataset)[4] == ("A new one", "pos")
    assert "The text of 1 test row is on both sides" in said(dataset)
    assert "No training row has the label 'neutral'" in said(dataset)
    folds = assign_folds(dataset, 10, 0)
    assert folds.tolist() == [-1] * 5 + [0] * 4
    parts = split(dataset, folds, 0, 1)
    assert (parts.train.tolist(), parts.validation.tolist()) == ([0, 1, 2, 3], [4])


def test_a_group_on_both_sides_of_a_fixed_split(load):
    assert "The group of 2 test rows" in said(load(train=FRAME[:4], test=FRAME[4:], group="s"))


def test_a_sample_is_stratified_seeded_and_nested(load):
    frame = pd.DataFrame({"text": [f"text {n}" for n in range(200)], "label": [0] * 160 + [1] * 40})
    sample = load(frame, sample=50)
    assert np.bincount(sample.labels).tolist() == [40, 10]
    assert set(load(frame, sample=20).texts) < set(sample.texts)
    assert load(frame, sample=50).texts == sample.texts != load(frame, sample=50, seed=1).texts
    assert len(load(frame, sample=500)) == 200
    assert np.bincount(load(train=frame, test=frame, sample=50).parts).tolist() == [50, 0, 200]


def test_long_texts_are_cut_and_counted(save, load):
    dataset = load(save(as_csv([HEADER, ("word " * 400_000, "pos"), *REVIEWS])))
    assert corpus_of(dataset).longest == 256
    assert "Cut 1 text to the first 256 tokens" in said(dataset)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"path": "sst2"}, "Did you mean 'sst-2'"),
        ({"path": "reveiws.csv"}, "Did you mean 'reviews.csv'"),
        ({"path": "x" * 5000}, "There is no file"),
        ({"path": "cr", "label": "stars"}, "a set of the catalogue"),
        ({"train": "reviews.csv"}, "has `train`"),
        ({"path": "reviews.csv", "test": "reviews.csv"}, "has `path` and `test`"),
        ({"path": "reviews.csv", "sample": 0}, "above 0"),
        ({"path": "reviews.csv", "sample": 1}, "cannot hold all 2 classes"),
        ({"path": "reviews.csv", "tokens": "unicod"}, "Did you mean 'unicode'"),
    ],
)
def test_a_bad_source_is_refused(options, cause, save, load):
    save(as_csv(REVIEWS), "reviews.csv")
    with pytest.raises(InputError, match=cause):
        load(**options)


def test_the_description_is_json_with_fixed_fields(save, show):
    shown = json.loads(json.dumps(show(save(as_csv([HEADER, *REVIEWS, REVIEWS[0]])))))
    assert shown.pop("notes")
    assert "Very rare" in shown.pop("warnings")[0]
    assert shown == {
        "task": "classification",
        "label_range": None,
        "columns": [],
        "rows": 7,
        "classes": {"neg": 3, "pos": 4},
        "text_column": "text",
        "label_column": "label",
        "encoding": "utf-8",
        "duplicates": 1,
        "skipped": 0,
        "skipped_rows": [],
        "examples": [{"text": text, "label": label} for text, label in REVIEWS[:5]],
    }


def test_real_files_read_as_expected(real_data, load, show):
    folder = real_data / "saved" / "labelled"
    for name, expected in json.loads((folder / "expected.json").read_bytes()).items():
        shown, texts = show(folder / name), load(folder / name).texts
        for field in ("rows", "text_column", "label_column", "encoding"):
            assert shown[field] == expected[field], name
        assert shown["classes"] == {k.removesuffix(".0"): n for k, n in expected["classes"].items()}
        assert texts[0] == expected["first_text"].strip()
        assert shown["skipped"] == 0


def test_real_files_split_honestly(real_data, load):
    folder = real_data / "saved" / "labelled"
    chinese = load(folder / "chinese_headerless.csv")
    folds = assign_folds(chinese, 5, 0)
    assert len(set(zip(chinese.texts, folds, strict=True))) == 100
    assert len(set(zip(chinese.labels, folds, strict=True))) == 4 * 5
    with pytest.raises(InputError, match="rare class '-1' has only 2 examples"):
        assign_folds(load(folder / "arabic_pandas_index.csv"), 5, 0)


@pytest.mark.parametrize(
    "lines",
    [
        ["a,b,label", *(f"{row},{row % 7},{row % 2}" for row in range(60))],
        ["text,label", *(f"a film with number {row},{row % 2}" for row in range(60))],
    ],
)
def test_a_first_study_reads_its_file_once(project, monkeypatch, lines):
    from knobwise.data.labelled import forms

    reads, read = [], forms.read_content
    monkeypatch.setattr(forms, "read_content", lambda file: reads.append(file) or read(file))
    project.call("init", project.write("new.csv", "\n".join(lines)), "--set=model=model.py:fit")
    assert len(reads) == 1
