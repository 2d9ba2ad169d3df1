"""MLflow as a colleague meets it, and deleting a study: on the embedded store and on a server."""

import re
import signal
from contextlib import contextmanager, nullcontext

import pytest
from playwright.sync_api import expect

from knobwise.tracking import deletion
from tests.browser import browser, page  # noqa: F401
from tests.project import Project
from tests.tracking.server import mlflow_server

pytestmark = pytest.mark.timeout(600)


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """A study of 300 trials, of which one level's fail."""
    project = Project(tmp_path_factory.mktemp("large"), rows=200)
    factors = {"noise": [0.01, 0.2, 0.3, 0.4], "fail": [True]}
    study = project.study("reviews.yaml", factors=factors, replicates=10, folds=5)
    project.found = project.train(study, status=1)
    assert project.found["trials"]["planned"] == 300
    return project


@pytest.fixture(scope="module")
def server(large, tmp_path_factory):
    folder = tmp_path_factory.mktemp("server") / "store"
    with mlflow_server(folder, like=large.location) as address:
        yield address, folder / "artifacts"


@pytest.fixture(params=["embedded", "server"])
def project(request, tmp_path):
    project = Project(tmp_path, rows=200)
    project.artifacts = project.location.artifacts
    if request.param == "server":
        address, project.artifacts = request.getfixturevalue("server")
        project.environment["MLFLOW_TRACKING_URI"] = address
    return project


@contextmanager
def served(project):
    process = project.start("ui", "--port", 0, "--no-browser")
    try:
        yield re.search(r"http://127\.0\.0\.1:\d+", process.stderr.readline())[0]
    finally:
        process.send_signal(signal.SIGINT)
    assert project.finish(process, 130).stderr.split() == ["Interrupted."]


@contextmanager
def opened(tab, link):
    """MLflow opens a description's links in a new tab."""
    with tab.context.expect_page() as new:
        tab.get_by_role("link", name=link, exact=True).click()
    yield new.value
    new.value.close()


def test_from_the_home_page_to_the_answer_and_all_the_rest(project, large, page):  # noqa: F811
    page.context.set_default_timeout(60_000)
    expect.set_options(timeout=60_000)
    location = project.location
    with served(large) if location.embedded else nullcontext(location.uri) as address:
        page.goto(address)
        page.get_by_role("link", name="reviews", exact=True).click()
        page.locator("[data-component-id$='metadata_editor.expand_button']").click()
        for sentence in large.found["answer"][:3]:
            expect(page.get_by_role("listitem").filter(has_text=sentence)).to_be_in_viewport()

        with opened(page, "Report") as tab:
            report = tab.frame_locator("iframe")
            expect(report.get_by_text("Tune noise:")).to_be_visible()
            report.get_by_text("Which trials failed or are missing").click()
            expect(report.locator(".cause").get_by_text("the model broke").first).to_be_visible()
            expect(report.locator("a[href^='#']")).to_have_count(0)  # they do nothing in here

        with opened(page, "The first of them") as tab:
            expect(tab.get_by_text("Failed: ValueError: the model broke")).to_be_visible()

        with opened(page, "Table") as tab:
            expect(tab.get_by_text("6 matching runs")).to_be_visible()
            names = tab.get_by_role("gridcell").get_by_role("link").all()
            names.sort(key=lambda name: name.bounding_box()["y"])
            assert [name.inner_text() for name in names] == [
                *("noise=0.01", "baseline", "noise=0.2", "noise=0.3", "noise=0.4", "fail=true")
            ]
            names[0].click()
            with opened(tab, "Its trials") as trials:
                expect(trials.get_by_text("50 matching runs")).to_be_visible()
                expect(trials.get_by_role("link", name="replicate 1 fold 1")).to_be_visible()


class Killed(BaseException):
    pass


def test_deleting_a_study_leaves_those_that_share_its_trials(project, monkeypatch):
    """It is cut off while it moves the shared trials, and again while it removes the rest."""

    def predictions():
        return len(list(project.artifacts.rglob("predictions.safetensors")))

    def report():
        return project.json("report", "second")

    def cut_off(owner, method):
        real = getattr(owner, method)

        def dying(*arguments, **options):
            real(*arguments, **options)
            raise Killed

        with monkeypatch.context() as patch, pytest.raises(Killed):  # noqa: PT012
            patch.setattr(owner, method, dying)
            project.call("delete", "first", "--yes")

    others = predictions()
    project.train(project.study("first.yaml", factors={"noise": [0.25, 0.35]}, folds=2))
    project.train(project.study("second.yaml", factors={"noise": [0.25, 0.45]}, folds=2))
    before = report()
    note = project.store.client.get_experiment_by_name("first").tags["mlflow.note.content"]
    assert re.search(r"Do not delete.*\[second\]", note)
    assert predictions() == others + 16

    assert "Kept for second: 8 trials" in project.call("delete", "first", status=1).stderr
    for method in ("_parents", "hand_over", "_remove_files"):
        cut_off(deletion.Deletion, method)
        assert report() == before
    project.call("delete", "first", "--yes")
    assert report() == before
    assert predictions() == others + 12
    assert not project.location.report_path("first").exists()
    stored = {study["name"] for study in project.json("list")["stored"]}
    assert ("second" in stored, "first" in stored) == (True, False)
    assert "no study 'first'" in project.call("delete", "first", "--yes", status=2).stderr

    project.write("shown.yaml", project.call("show", "second").stdout)
    assert project.train("shown.yaml")["trials"]["trained"] == 0
    assert project.train("first.yaml")["trials"]["trained"] == 4
