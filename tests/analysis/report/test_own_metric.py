"""The report of a job that gives its own scores, in every format."""

import io
import json
import re
from dataclasses import replace

import numpy as np
import pytest
from pydantic import TypeAdapter
from rich.console import Console

from knobwise.analysis.findings import Metric
from knobwise.analysis.report import Report
from knobwise.analysis.report.wording import fitted
from knobwise.workflows.publish import row_figures
from tests.analysis.jobs import items_of, job_of, run_of
from tests.analysis.report.test_page import assert_fits_a_phone, show  # noqa: F401

BASE = np.array([1.0, 1.2, 0.9, 1.1, 1.3])
LOWER = np.array([0.8, 0.95, 0.72, 0.85, 1.1])


def runs(scale=1.0, **keys):
    return Report("job", [job_of(baseline=BASE * scale, level=LOWER * scale, **keys)])


def items(folds=1):
    baseline, level = (
        [[items_of(fit) for fit in replicate] for replicate in side]
        for side in np.random.default_rng(0).normal(5, 1, (2, 3, folds, 40))
    )
    return Report("job", [job_of(baseline=baseline, level=level)])


def printed(report):
    console = Console(file=io.StringIO(), width=80)
    report.print(console)
    return console.file.getvalue()


def texts(report):
    page = re.sub(r"<style>.*?</style>|<[^>]*>", " ", report.to_html(), flags=re.S)
    forms = (printed(report), report.to_markdown(), report.to_latex(), page)
    return [" ".join(each.split()) for each in forms]


@pytest.mark.parametrize(
    ("value", "decimals", "text"),
    [
        (0.93123, 4, "0.9312"),
        (-0.00003, 4, "-0.00003"),
        (1.1934e-5, 8, "1.193e-5"),
        (2e-12, 4, "2.0e-12"),
        (1191045.3, -3, "1191045"),
        (2.5e12, -9, "2.500e12"),
        (3.4028e38, 4, "3.403e38"),
        (0.0, 2, "0.00"),
        (0.0, 9, "0"),
    ],
)
def test_a_figure_fits_its_size(value, decimals, text):
    assert fitted(value, decimals) == text


@pytest.mark.parametrize(
    ("scale", "mean", "gain"),
    [(1e-5, "1.1000e-5", "2.160e-6"), (1.0, "1.1000", "0.2160"), (1e6, "1100000", "216000")],
)
def test_every_format_has_the_metrics_own_units_and_its_direction(scale, mean, gain):
    for text in texts(runs(scale)):
        assert f"knob=level lowers loss by {gain}" in text
        assert f"loss is {mean}; lower is better." in text
        assert "intervals cover seeds only" in text
        assert not re.search("points|guess|onfusion|class|example|test rows|noise comes", text)
        assert not re.search(rf"(?:{mean}|{gain}) ?\\?%|\(\\?%\)", text)


def test_scores_that_differ_far_down_get_more_digits():
    report = Report("job", [job_of(baseline=0.999 + BASE / 1e5, level=0.999 + LOWER / 1e5)])
    assert "The baseline's loss is 0.9990110; lower is better." in report.answer


def test_a_metric_with_one_of_our_names_is_still_the_jobs():
    report = runs(0.5, metric="accuracy", goal="maximize")
    assert "The baseline's accuracy is 0.5500; higher is better." in report.answer
    assert "Avoid knob=level: it lowers accuracy by 0.1080." in report.answer
    assert report.frame("trials").score[0] == 0.5
    assert max(map(len, printed(report).splitlines())) <= 80


def test_each_row_names_its_evidence_and_the_answer_what_it_covers():
    folds = Report("job", [job_of(baseline=[BASE, BASE[::-1]], level=[LOWER, LOWER])])
    for report, evidence, covered in [
        (runs(), "runs", "seeds only"),
        (folds, "runs", "seeds and folds"),
        (items(), "items", "seeds and items"),
        (items(3), "items", "seeds, items and the draw of the training set"),
    ]:
        assert report.answer[-1].startswith(f"The 95% intervals cover {covered}")
        for row in json.loads(json.dumps(report.to_json(), allow_nan=False))["results"]:
            assert (row["evidence"], row["goal"]) == (evidence, "minimize")
            assert row["noise"] is row["guessing"] is None
        assert set(report.frame().evidence) == {evidence}
    assert set(items(3).frame("trials").examples) == {40}


def test_a_report_takes_another_metric_and_its_goal():
    record = job_of(baseline=[run_of(1, size=each) for each in BASE])
    report = Report("job", [record], "size", goal="maximize")
    assert report.answer == ["The baseline's size is 1.100; higher is better."]


@pytest.mark.parametrize("finished", [0, 1, 7])
def test_an_unfinished_study_can_be_shown_in_every_format(finished):
    record = items(3)._contents.records[0]
    outcomes = dict(list(record.outcomes.items())[:finished])
    report = Report("job", [replace(record, outcomes=outcomes)])
    assert all("Unfinished" in text for text in texts(report))
    assert (report.frame("trials").status == "finished").sum() == finished


def test_a_metrics_name_stays_text():
    name = "<b>$x_{0}$[red]\x1b"
    report = runs(metric=name)
    assert "<b>$x" not in report.to_html()
    assert "<b>$x_{0}$[red]\\x1b" in printed(report)
    assert not any("\x1b" in text for text in texts(report))
    assert report.to_json()["metric"] == name


def test_the_figures_for_mlflow_keep_small_values():
    (study,) = runs(1e-7).findings
    figures = row_figures(study.panels[0].rows[1], study.metric)
    assert figures["difference"] == pytest.approx(-2.16e-8, rel=1e-6, abs=0)


def test_a_metric_that_was_stored_without_the_fields_of_a_job_still_loads():
    stored = {"name": "accuracy", "label": "accuracy", "unit": "points", "margin": 1.0}
    metric = TypeAdapter(Metric).validate_python(stored | {"higher_is_better": True})
    assert (metric.is_own, metric.definition.unit) == (False, "points")


@pytest.mark.parametrize("scale", [1e-5, 1e6])
def test_the_page_shows_each_run_and_has_room_for_long_figures(page, show, scale):  # noqa: F811
    show(runs(scale))
    assert page.get_by_role("img", name="The runs").locator("use[style*=opacity]").count() == 10
    page.set_viewport_size({"width": 1000, "height": 800})
    hidden = "part => part.scrollWidth - part.clientWidth"
    assert page.locator(".beside .scroll").evaluate(hidden) == 0
    assert page.locator(".effect .figure").evaluate(hidden) == 0
    assert_fits_a_phone(page)
