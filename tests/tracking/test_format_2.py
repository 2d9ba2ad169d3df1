"""The manifest and the predictions of a regression with `auto` and `retune`. Never remake them."""

from pathlib import Path

import pytest

from knobwise.analysis.report import Report
from knobwise.records import StudyRecord
from knobwise.tracking.formats import decode_manifest, read_outcome

STORED = Path(__file__).with_name("format-2")


def test_they_give_the_figures_that_they_gave_when_written():
    manifest = decode_manifest((STORED / "manifest.json").read_text())
    outcomes = {file.stem: read_outcome(file)[0] for file in STORED.glob("*.safetensors")}
    found = Report("study", [StudyRecord(manifest, outcomes, {})]).to_json()
    assert (found["metric"], found["trials"]["missing"]) == ("rmse", 0)
    assert [row["mean"] for row in found["results"]] == pytest.approx([1.1729995, 1.7685159])
    assert found["results"][0]["retuned"] == {"alpha": 1.0}
