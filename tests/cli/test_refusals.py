"""Bad input gets one paragraph and exit status 2, before Ray starts."""

import socket

import pytest
from click.testing import CliRunner

from knobwise.cli import main
from knobwise.cluster.client import DriverClient


@pytest.fixture
def refusal(project, monkeypatch):
    monkeypatch.chdir(project.folder)
    monkeypatch.setenv("KNOBWISE_HOME", str(project.location.home))
    monkeypatch.setattr(DriverClient, "start", lambda *_: pytest.fail("the run began"))

    def refuse(*arguments):
        result = CliRunner().invoke(main, arguments, catch_exceptions=False)
        assert (result.exit_code, result.stdout) == (2, "")
        *_, last = result.stderr.strip().splitlines()
        assert last.startswith("Error: ")
        return last

    return refuse


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--set", "replicats=2"], "Did you mean 'replicates'?"),
        (["--set", "factors.nose=[1]"], "Did you mean 'noise'?"),
        (["--set", "data=gone.csv"], "There is no file gone.csv"),
        (["--set", "folds=100"], "100 folds"),
        (["--set", "model=cnn", "--set", "factors.maps=[0]"], "factors.maps"),
        (["--set", "model=cnn", "--set", "baseline.vectors=reviews.csv"], "reviews.csv"),
        (["--text", "body"], "--set data.text"),
        (["--jobs", "0"], "--jobs"),
        (["--in-process", "--jobs", "2"], "drop --jobs"),
        (["--in-process", "--trial-timeout", "5"], "drop --trial-timeout"),
    ],
)
def test_run(project, refusal, arguments, message):
    assert message in refusal("run", project.study(), "--json", *arguments)


def test_a_misspelt_study(refusal):
    assert "Did you mean 'region-size'?" in refusal("run", "regoin-size")
    assert "There is no file gone.yaml" in refusal("plan", "gone.yaml")


def test_a_failed_download(project, refusal, monkeypatch):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        monkeypatch.setenv("https_proxy", f"http://127.0.0.1:{unheard.getsockname()[1]}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        data = refusal("run", project.study(data="cr"))
        vectors = refusal("run", project.study(model="cnn", baseline={"vectors": "glove-50"}))
    for message, file in ((data, "custrev.all"), (vectors, "glove-wiki-gigaword-50.gz")):
        assert "Could not download https://" in message
        assert f"/{file}: the connection failed" in message


def test_no_cluster_is_not_blamed_on_the_token(project):
    project.environment = {"HOME": str(project.folder), "RAY_AUTH_TOKEN": ""}
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        refused = project.run("status", f"--address=127.0.0.1:{unheard.getsockname()[1]}", status=2)
    assert "no Ray dashboard is there" in refused.stderr


def test_no_store_yet(project, refusal):
    assert "There is no store" in refusal("report", "study")
    assert "There is no store" in refusal("ui")
    assert not project.location.home.exists()


def test_a_misspelt_metric(project, refusal):
    project.with_empty_store().train(project.study(replicates=1))
    assert "Did you mean 'macro-f1'?" in refusal("report", "study", "--metric", "macrof1")


def test_a_store_that_is_a_file(project, refusal):
    project.location.home.touch()
    assert "KNOBWISE_HOME" in refusal("run", project.study())


def test_init_overwrites_nothing(project, refusal):
    project.write("mine.yaml", "# my work")
    arguments = ["reviews.csv", "--set", "baseline.vectors=random"]
    assert "exists already" in refusal("init", *arguments, "--out", "mine.yaml")
    project.write("reviews.yaml", "# my work")
    for _ in range(2):
        assert "Wrote reviews-2.yaml" in CliRunner().invoke(main, ["init", *arguments]).stdout
    assert (project.folder / "reviews.yaml").read_text() == "# my work"
    CliRunner().invoke(main, ["init", *arguments, "--out", "fits/elsewhere.yaml"])
    assert CliRunner().invoke(main, ["init", "fits/elsewhere.yaml"]).exit_code == 2
    assert "path: ../reviews.csv" in (project.folder / "fits/elsewhere.yaml").read_text()
