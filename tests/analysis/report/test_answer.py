"""The opening sentences say what the findings say."""

import re
from dataclasses import replace

import pytest

from knobwise.analysis.report import Report
from tests.analysis.simulate import lose, simulate

CLEAR = {
    "maps": {"10": -8.0, "100": None},
    "regions": {"7": 6.0},
    "max_norm": {"1": 0.0},
}


@pytest.fixture(scope="module")
def record():
    return simulate(CLEAR, examples=20_000, noise=0.3, epochs=0)


def sentence(report, start):
    (found,) = (text for text in report.answer if text.startswith(start))
    return found


def test_it_says_what_to_tune_leave_and_avoid(record):
    report = Report("s", [record])
    regions = next(f for f in report.findings[0].factors if f.factor == "regions")
    gain, (low, high) = regions.best.gain, regions.best.interval
    assert report.answer[0] == (
        f"Tune regions: regions=7 gains {gain:.2f} points (95% interval {low:.2f} to {high:.2f})."
    )
    assert sentence(report, "Leave").startswith("Leave maps at 100 and max_norm at default:")
    assert re.fullmatch(r"Avoid maps=10: it loses [78]\.\d\d points\.", sentence(report, "Avoid"))
    guessing = report.findings[0].panels[0].guessing
    assert f"largest class scores {guessing:.2f}%" in sentence(report, "The baseline")


def test_a_fall_in_log_loss_is_a_gain(record):
    report = Report("s", [record], "log-loss")
    assert re.match(r"Tune regions: regions=7 gains 0\.\d{3} nats", report.answer[0])
    assert " loses " in sentence(report, "Avoid maps=10")


def test_an_undecided_factor_comes_with_its_remedy():
    report = Report("s", [simulate({"maps": {"50": 0.5}}, examples=300)])
    remedy = report.findings[0].panels[0].rows[1].comparison.remedy
    assert sentence(report, "Undecided on maps").endswith(f"{remedy.text} would tell.")


def test_failed_and_missing_trials_come_first(record):
    record = lose(record, "maps", "10", replicates=[0], folds=[0, 1], cause="MemoryError")
    record = lose(record, "max_norm", "1")
    report = Report("s", [record])
    assert report.counts == {"planned": 60, "finished": 43, "failed": 2, "missing": 15}
    assert report.answer[0].startswith("Unfinished: of 60 trials, 2 failed and 15 are missing.")
    assert "not every level has been compared" in sentence(report, "Undecided on max_norm")


def test_several_data_sets_are_named_where_they_differ(record):
    flat = simulate(
        CLEAR | {"regions": {"7": 0.0}}, data=["flat"], examples=20_000, noise=0.3, epochs=0
    )
    manifest = replace(
        record.manifest,
        truths=record.manifest.truths | flat.manifest.truths,
        configs=record.manifest.configs | flat.manifest.configs,
        levels=record.manifest.levels + flat.manifest.levels,
    )
    both = replace(record, manifest=manifest, outcomes={**record.outcomes, **flat.outcomes})
    assert Report("s", [both]).answer[0].startswith("Tune regions on reviews: regions=7 gains")


def test_a_suite_keeps_its_members_advice_apart_and_counts_a_shared_trial_once(record):
    gains = CLEAR | {"regions": {"9": 0.0}}
    other = simulate(gains, name="other", examples=20_000, noise=0.3, epochs=0)
    report = Report("suite", [record, other])
    assert report.counts["planned"] == 75  # 60 each, of which 45 are the same
    assert len(report.frame("trials")) == 75
    assert report.answer[0].startswith("Tune regions (in simulated):")
    assert "regions (in other)" in sentence(report, "Leave")
