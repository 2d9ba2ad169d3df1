"""An export is read only if it is whole, and replaced only by a whole one."""

import hashlib
import json
from dataclasses import replace
from pathlib import Path

import pytest

import knobwise
from knobwise import InputError
from knobwise.exported.folder import check_target, load, replacing, save
from knobwise.exported.saved_model import ModelFiles
from knobwise.hashing import digest
from tests.exported.making import exported

FORMAT_1 = Path(__file__).parent / "format-1"
FILES = ["export.json", "vectors-0.json", "vectors-0.safetensors"]
FILES += ["vocabulary.json", "weights.safetensors"]


def contents(folder):
    files = filter(Path.is_file, folder.rglob("*"))
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


@pytest.mark.parametrize("model", ["cnn", "lim", "linear"])
def test_format_1_still_gives_the_answers_that_it_gave_when_written(model):
    stored = json.loads((FORMAT_1 / "answers.json").read_text())
    answers = knobwise.predict(FORMAT_1 / model, stored["texts"]).to_dict("records")
    assert answers == [pytest.approx(row, abs=1e-5) for row in stored[model]]


@pytest.mark.parametrize("name", FILES)
def test_a_changed_a_cut_and_a_missing_file_are_named(export, name):
    assert sorted(contents(export)) == FILES
    file = export / name
    content = file.read_bytes()
    for damaged in (content.replace(b"e", b"E", 1), content[:-9], b"", None):
        file.unlink() if damaged is None else file.write_bytes(damaged)
        with pytest.raises(InputError, match=name):
            knobwise.load(export)


def test_a_newer_format_asks_for_an_upgrade(export):
    (export / "export.json").write_text('{"format": 3, "knobwise": "9.1"}')
    with pytest.raises(InputError, match=r"format 3.*up to 2.*Upgrade knobwise to 9\.1"):
        knobwise.load(export)


def test_weights_of_another_shape_never_reach_a_kernel(tmp_path):
    exported(tmp_path, "cnn", {"vectors": "words.vec", "maps": 4, "epochs": 1})
    about, trained = load(tmp_path / "export")
    save(tmp_path / "export", replace(about, settings=about.settings | {"maps": 400}), trained)
    with pytest.raises(InputError, match="do not fit"):
        knobwise.load(tmp_path / "export")


def test_only_a_new_or_empty_folder_or_an_export_is_a_target(export, tmp_path, monkeypatch):
    for name in ("empty", "notes", "other"):
        (tmp_path / name).mkdir()
    (tmp_path / "notes" / "a.txt").write_text("mine")
    (tmp_path / "other" / "export.json").write_text('{"format": 1}')
    for name in ("export", "empty", "new/deeper"):
        check_target(tmp_path / name)
    for name in ("notes", "notes/a.txt", "other"):
        with pytest.raises(InputError, match="not an export"):
            check_target(tmp_path / name)
    monkeypatch.chdir(export)
    with pytest.raises(InputError, match="working in"):
        check_target(Path())


@pytest.mark.parametrize("error", [KeyboardInterrupt, OSError(28, "No space left on device")])
def test_a_failed_export_leaves_the_old_one(export, error):
    def fail():
        with replacing(export) as draft:
            (draft / "weights.safetensors").write_text("half")
            raise error

    before = contents(export)
    with pytest.raises((KeyboardInterrupt, InputError)):
        fail()
    assert contents(export) == before
    assert list(export.parent.iterdir()) == [export]


def test_replacing_drops_the_old_files_and_keeps_the_users(export):
    (export / "labelled.csv").write_text("mine")
    about, _ = load(export)
    with replacing(export) as draft:
        save(draft, about, None)
    assert sorted(contents(export)) == ["export.json", "labelled.csv"]
    assert list(export.parent.iterdir()) == [export]


def _with_files(export, files):
    about, _ = load(export)
    with replacing(export) as draft:
        save(draft, about, ModelFiles({}, files))


def test_files_in_folders_are_checked_and_replaced_like_the_others(export):
    files = {"encoder/config.json": b"{}", "encoder/1_Pooling/config.json": b"[]", "a/b/c": b"c"}
    _with_files(export, files)
    (export / "encoder" / "notes.txt").write_text("mine")
    with load(export)[1].on_disk() as copy:
        assert contents(copy) == files
    (export / "encoder" / "config.json").write_text("[]")
    with pytest.raises(InputError, match=r"encoder/config\.json is not as it was written"):
        load(export)
    with replacing(export) as draft:
        save(draft, load(FORMAT_1 / "cnn")[0], ModelFiles({}, {"encoder/other.json": b"1"}))
    left = sorted(path.relative_to(export).as_posix() for path in export.rglob("*"))
    assert left == ["encoder", "encoder/notes.txt", "encoder/other.json", "export.json"]


def test_a_users_file_with_the_name_of_a_new_one_is_kept(export):
    (export / "config.json").write_text("mine")
    before = contents(export)
    with pytest.raises(InputError, match=r"your own .*config\.json"):
        _with_files(export, {"config.json": b"{}"})
    assert contents(export) == before


@pytest.mark.parametrize("name", ["../mine.txt", "a/../../mine.txt", "{outside}"])
def test_an_index_names_nothing_outside_the_folder(export, name):
    (outside := export.parent / "mine.txt").write_text("mine")
    (export / "link").symlink_to(export.parent)
    index = json.loads((export / "export.json").read_text())
    del index["checksum"]
    names = [name.format(outside=outside), "link/mine.txt"]
    index["files"] |= dict.fromkeys(names, hashlib.sha256(b"mine").hexdigest())
    (export / "export.json").write_text(json.dumps(index | {"checksum": digest(index)}))
    with pytest.raises(InputError, match="no file of an export"):
        knobwise.load(export)
    with replacing(export) as draft:
        save(draft, load(FORMAT_1 / "cnn")[0], None)
    assert outside.read_text() == "mine"
