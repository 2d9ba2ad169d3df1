import os
import shutil

import pytest

from tests.service.compose import SECRETS, SPARE, WORKERS, Service, postgres_folder
from tests.service.hosts import own_network
from tests.service.laptop import Laptop


@pytest.fixture(scope="package")
def service(namespaces, compose, unavailable, tmp_path_factory):
    """From here to the end of this folder's tests, 127.0.0.1 is the machine that runs Compose."""
    if not (postgres_folder() and shutil.which("socat") and shutil.which("wget")):
        unavailable("needs Debian's postgresql, socat and wget")
    with own_network(), pytest.MonkeyPatch.context() as patch, Service() as running:
        for name in list(os.environ):
            if name.startswith("RAY_") or name.lower().endswith("_proxy"):
                patch.delenv(name)
        patch.setenv("RAY_AUTH_TOKEN", SECRETS["RAY_AUTH_TOKEN"])
        running.up(tmp_path_factory.mktemp("service"))
        yield running


@pytest.fixture
def laptop(service, tmp_path, request, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    (tmp_path / "home").mkdir()
    return Laptop(tmp_path, request.node.originalname[5:40])


class Gates:
    """Each worker node holds its trials once it has begun so many of this test's."""

    def __init__(self, service, name):
        self._homes = {
            node: service.hosts[node].path("/var/lib/knobwise") for node in (*WORKERS, SPARE)
        }
        self.name = name

    def allow(self, count):
        for home in self._homes.values():
            home.mkdir(exist_ok=True)
            (home / "new-gate").write_text(str(count))
            (home / "new-gate").replace(home / "gate")

    def open(self):
        self.allow(10**6)

    def begun(self, node):
        """The process id of each fit that the node has begun."""
        file = self._homes[node] / "fits"
        lines = file.read_text().splitlines() if file.exists() else []
        return [line.split()[1] for line in lines if line.startswith(f"{self.name} ")]


@pytest.fixture
def gates(service, laptop):
    yield (found := Gates(service, laptop.name))
    found.open()
