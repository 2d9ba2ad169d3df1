"""JSON, workbooks, Parquet, frames, folders and archives."""

import bz2
import gzip
import io
import json
import lzma
import pickle
import zipfile

import openpyxl
import pandas as pd
import pyarrow
import pytest

from knobwise.data.labelled.limits import LIMITS
from knobwise.errors import InputError
from tests.data.reviews import HEADER, REVIEWS, as_csv, pairs, said

FRAME = pd.DataFrame(REVIEWS, columns=HEADER)
PLAIN = as_csv([HEADER, *REVIEWS]).encode()
LINES = FRAME.to_json(orient="records", lines=True)


def zipped(files):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return out.getvalue()


def workbook(**sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    out = io.BytesIO()
    book.save(out)
    return out.getvalue()


FORMS = {
    **{
        f"{orient}.json": FRAME.to_json(orient=orient, indent=1)
        for orient in ("records", "columns", "index", "split", "values", "table")
    },
    "lists.json": json.dumps(FRAME.to_dict("list")),
    "nested.json": json.dumps([{"doc": {"text": x}, "label": [y]} for x, y in REVIEWS]),
    "lines.jsonl": LINES,
    "lines.txt": LINES.encode("utf-16"),
    "commas.json": "[\n" + LINES.replace("}\n", "},\n") + "]",
    "a.csv.gz": gzip.compress(PLAIN),
    "a.csv.bz2": bz2.compress(PLAIN),
    "a.jsonl.xz": lzma.compress(LINES.encode()),
    "a.csv.zst": pyarrow.compress(PLAIN, "zstd", asbytes=True),
    "a.zip": zipped({"data/": "", "data/a.csv": PLAIN, "__MACOSX/._a.csv": "\0"}),
    "a.parquet": FRAME.set_index(pd.Index([5, 3, 9, 1, 0, 7])).to_parquet(),
    "a.xlsx": workbook(data=[HEADER, *REVIEWS]),
    "offset.xlsx": workbook(data=[["Title"], [], *([None, *row] for row in [HEADER, *REVIEWS])]),
    "notes.xlsx": workbook(about=[("By", "us"), ("On", "Monday")], data=REVIEWS),
    "zipped.zip": zipped({"a.xlsx": workbook(data=REVIEWS)}),
    "really-csv.xlsx": PLAIN,
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_data(name, save, load):
    dataset = load(save(FORMS[name], name))
    assert pairs(dataset) == REVIEWS
    assert "Skipped" not in said(dataset)
    assert list(dataset.rows.columns) == (["index"] if name == "table.json" else [])


def test_a_list_of_texts_for_each_class(save, load):
    lists = {label: [x for x, y in REVIEWS if y == label] for label in ("pos", "neg")}
    assert sorted(pairs(load(save(json.dumps(lists), "a.json")))) == sorted(REVIEWS)


def test_bad_json_lines_are_counted(save, show):
    more = '{"label": "pos"}\n{"text": "half \\ud83d", "label": NaN}\n{"text": "cut sho'
    shown = show(save(LINES + more, "a.jsonl"))
    assert shown["rows"] == 6
    assert {skip["reason"]: skip["lines"] for skip in shown["skipped_rows"]} == {
        "with no text": [7],
        "with no label": [8],
        "without a valid JSON object": [9],
    }


def test_a_frame_is_read_like_its_file_and_left_alone(save, load):
    frame = FRAME.assign(
        stars=[5, 1, 2, 4, 5, 1],
        price=[1.5, None, 2.25, 3.0, 0.1, 9.0],
        shop=pd.Categorical(["a", "b", None, "a", "b", "a"]),
    )
    before = frame.copy()
    assert load(frame).fingerprint == load(save(frame.to_csv())).fingerprint
    pd.testing.assert_frame_equal(frame, before)


def test_missing_values_of_a_frame_are_no_labels(show):
    shown = show(FRAME.assign(label=[1, 0, None, 1, 1, 0]))
    assert (shown["classes"], shown["skipped"]) == ({"0": 2, "1": 3}, 1)


def test_several_sheets_with_tables_need_a_name(save, load):
    name = save(workbook(may=[HEADER, *REVIEWS[:4]], june=[HEADER, *REVIEWS[2:]]), "a.xlsx")
    with pytest.raises(InputError, match="'may' and 'june'"):
        load(name)
    assert pairs(load(name, sheet="june")) == pairs(load(name, sheet=2)) == REVIEWS[2:]
    with pytest.raises(InputError, match="Did you mean 'june'"):
        load(name, sheet="juen")


def test_a_folder_for_each_class(save, load, show):
    for number, (text, label) in enumerate(REVIEWS):
        save(text.encode(["utf-8", "cp1252", "utf-16"][number % 3]), f"set/{label}/{number}.txt")
    save("about this set", "set/README")
    save(b"\0\0\0\1Bud1", "set/pos/.DS_Store")
    save(b"\x89PNG" + bytes(100), "set/pos/logo.png")
    assert sorted(pairs(load("set"))) == sorted(REVIEWS)
    assert [skip["lines"] for skip in show("set")["skipped_rows"]] == [["README"], ["pos/logo.png"]]


def test_train_and_test_folders_are_not_classes(save, load):
    for part in ("train", "test"):
        for label in ("pos", "neg"):
            save(f"{label} in {part}", f"set/{part}/{label}/1.txt")
    with pytest.raises(InputError, match="fixed split"):
        load("set")
    assert load(train="set/train", test="set/test").classes == ("neg", "pos")


REFUSED = {
    "empty.csv": (b"", "empty"),
    "header.csv": (b"text,label\n", "no rows"),
    "cut.csv.gz": (gzip.compress(PLAIN)[:-20], "cannot be unpacked"),
    "cut.xlsx": (FORMS["a.xlsx"][:-200], "cannot be unpacked"),
    "hollow.xlsx": (zipped({"xl/workbook.xml": "<"}), "damaged"),
    "cut.parquet": (FORMS["a.parquet"][:-9], "damaged"),
    "cut.json": (FORMS["records.json"][:-30], "neither JSON nor JSON Lines: at line"),
    "deep.json": ("[" * 100_000, "nested too deeply"),
    "two.zip": (zipped({"a.csv": PLAIN, "b.csv": PLAIN}), "2 files"),
    "frame.pkl": (pickle.dumps(FRAME), "pickle"),
    "old.xls": (b"\xd0\xcf\x11\xe0" + bytes(600), "Excel"),
    "page.csv": ("<!DOCTYPE html>\n<html>", "web page"),
    "picture.csv": (bytes(range(256)) * 8, "not text"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_what_cannot_be_read_is_refused_by_name(name, save, load):
    content, cause = REFUSED[name]
    with pytest.raises(InputError, match=cause) as refusal:
        load(save(content, name))
    assert str(refusal.value).startswith(name)
    assert "\n" not in str(refusal.value)


@pytest.mark.parametrize("name", ["a.csv.gz", "a.zip", "lines.jsonl", "a.xlsx", "a.parquet"])
@pytest.mark.parametrize(
    ("limit", "most"),
    [
        ("bytes", 200),
        ("rows", 5),
        ("columns", 1),
        ("cells", 11),
        ("classes", 1),
        ("characters", 40),
    ],
)
def test_each_limit_holds_in_each_form(name, limit, most, save, load, monkeypatch):
    monkeypatch.setitem(LIMITS, limit, most)
    with pytest.raises(InputError, match=f"more than {most} {limit}, which is the limit"):
        load(save(FORMS[name], name))


def test_a_small_archive_of_a_huge_file_is_refused(save, load, monkeypatch):
    monkeypatch.setitem(LIMITS, "bytes", 100_000)
    with pytest.raises(InputError, match="unpacked, has more than 100,000 bytes"):
        load(save(gzip.compress(PLAIN * 10_000), "a.csv.gz"))
