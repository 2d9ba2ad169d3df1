"""A server that is old, frozen or behind a dead proxy, and an object store that fails."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import psutil
import pytest

from knobwise.tracking import writer
from tests.project import Project, model_that
from tests.tracking.server import mlflow_server, serving

OLD_MLFLOW = "3.1.4"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    like = Project(tmp_path_factory.mktemp("like")).with_empty_store().location
    with mlflow_server(tmp_path_factory.mktemp("server") / "store", like) as address:
        yield address


class S3(BaseHTTPRequestHandler):
    """As much of it as MLflow uses. It refuses the next `outage` uploads of predictions."""

    protocol_version = "HTTP/1.1"

    def do_PUT(self):
        content = self.rfile.read(int(self.headers["Content-Length"]))
        if self.path.endswith(".safetensors") and next(self.server.outage, None) is not None:
            self.answer(503, b"<Error><Code>SlowDown</Code><Message>Wait</Message></Error>")
        else:
            self.server.objects[self.path] = content
            self.answer(200)

    def do_GET(self):
        if "list-type=2" in self.path:
            self.answer(200, b"<ListBucketResult></ListBucketResult>")
        elif self.path in self.server.objects:
            self.answer(200, self.server.objects[self.path])
        else:
            self.answer(404)

    do_HEAD = do_GET

    def answer(self, status, body=b""):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def s3(project, server, request, monkeypatch):
    """The project's study keeps its artifacts in it."""
    with ThreadingHTTPServer(("127.0.0.1", 0), S3) as bucket:
        bucket.objects, bucket.outage = {}, iter(())
        threading.Thread(target=bucket.serve_forever, daemon=True).start()
        variables = {"MLFLOW_S3_ENDPOINT_URL": f"http://127.0.0.1:{bucket.server_port}"}
        variables |= {"AWS_ACCESS_KEY_ID": "id", "AWS_SECRET_ACCESS_KEY": "key"}
        variables |= {"AWS_MAX_ATTEMPTS": "1", "AWS_EC2_METADATA_DISABLED": "true"}
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        project.environment = {"MLFLOW_TRACKING_URI": server}
        project.store.client.create_experiment(name := request.node.name, f"s3://bucket/{name}")
        project.study(name=name, seed=len(name))
        yield bucket
        bucket.shutdown()


def test_every_result_outlasts_an_outage_of_s3(project, s3, request):
    s3.outage = iter(range(12))
    said = project.call("run", "study.yaml", "--in-process").stderr
    assert "SlowDown" in said
    assert next(s3.outage, None) is None
    assert not list(project.location.outbox.glob("*/*.json"))
    shutil.rmtree(project.location.cache)
    assert project.predictions(request.node.name) == project.quiet_predictions()
    assert [run.info.status for run in project.runs("trial")].count("RUNNING") == 0


def test_a_missing_boto3_is_named_before_any_training(project, s3, monkeypatch):
    monkeypatch.setitem(sys.modules, "boto3", None)
    said = project.call("run", "study.yaml", "--in-process", status=2).stderr
    assert "need the package boto3. Install it, as knobwise's `s3` extra does" in said
    assert project.fits() == []


def test_a_frozen_server_ends_the_run_when_its_patience_is_over(project, server, monkeypatch):
    port = int(server.rpartition(":")[2])
    listening = [
        child.pid
        for child in psutil.Process().children(recursive=True)
        if any(one.laddr.port == port for one in child.net_connections())
    ]
    freezing = f"if trial.fold == 1: [os.kill(pid, {signal.SIGSTOP:d}) for pid in {listening}]"
    project.write("model.py", model_that(freezing))
    project.environment = {"MLFLOW_TRACKING_URI": server}
    monkeypatch.setattr(writer, "_PATIENCE_SECONDS", 0.5)
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_TIMEOUT", "10000")  # no request ends by itself
    try:
        said = project.call("run", project.study(), "--in-process", status=1).stderr
    finally:
        for pid in listening:
            os.kill(pid, signal.SIGCONT)
    assert "(it does not answer). They are kept in" in said
    for thread in threading.enumerate():
        if thread.name == "knobwise-writer":
            thread.join()
    trials = project.train("study.yaml")["trials"]
    assert (trials["finished"], trials["trained"]) == (6, 0)


@pytest.mark.parametrize("command", [["run", "study.yaml", "--in-process"], ["status"]])
def test_a_proxy_that_is_down_is_named(project, server, command):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        proxy = f"127.0.0.1:{unheard.getsockname()[1]}"
        project.environment = {"http_proxy": f"http://me:secret@{proxy}", "no_proxy": "other"}
        project.environment |= {"MLFLOW_TRACKING_URI": server, "RAY_API_SERVER_ADDRESS": server}
        project.study()
        said = project.call(*command, status=2).stderr
    assert f"through the proxy http://{proxy} that HTTP_PROXY" in said
    assert "add 127.0.0.1 to NO_PROXY" in said


def test_an_old_server_is_refused_before_any_training(network, project, tmp_path):
    old = tmp_path / "old"
    install = ["install", "--quiet", "--no-deps", "--no-compile", f"--target={old}"]
    install += [f"mlflow=={OLD_MLFLOW}", "protobuf==5.29.5"]  # it fails with today's protobuf
    subprocess.run([sys.executable, "-m", "pip", *install], check=True)
    options = ["--backend-store-uri", str(old / "runs")]
    with serving(old, options, PYTHONPATH=str(old)) as address:
        project.environment = {"MLFLOW_TRACKING_URI": address}
        said = project.call("run", project.study(), "--in-process", status=2).stderr
        assert [one.name for one in project.store.client.search_experiments()] == ["Default"]
    assert f"has version {OLD_MLFLOW}, and knobwise writes only to 3.2 or later" in said
    assert project.fits() == []
