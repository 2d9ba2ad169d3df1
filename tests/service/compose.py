"""Run the services of docker/compose.yaml without Docker: its commands, variables and checks."""

import json
import os
import re
import shlex
import shutil
import site
import subprocess
import sys
import venv
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path

import psutil

from tests.project import wait_until
from tests.service.hosts import REPOSITORY, Host, start_in_background

DOCKER = REPOSITORY / "docker"
SECRETS = {"RAY_AUTH_TOKEN": "the-ray-token", "POSTGRES_PASSWORD": "the-database-password"}
WORKERS = ["worker-1", "worker-2", "worker-3"]
SPARE = "worker-4"

# What the postgres image does before its command, the first time.
_POSTGRES_ENTRYPOINT = """
echo "$POSTGRES_PASSWORD" > /tmp/password
initdb --no-sync --username="$POSTGRES_USER" --pwfile=/tmp/password --encoding=UTF8
echo "host all all all scram-sha-256" >> "$PGDATA/pg_hba.conf"
echo "unix_socket_directories = '/tmp'" >> "$PGDATA/postgresql.conf"
echo "CREATE DATABASE $POSTGRES_DB" | postgres --single postgres
exec "$@"
"""


def compose_command():
    for command in (["docker-compose"], ["docker", "compose"]):
        if shutil.which(command[0]):
            found = subprocess.run([*command, "version", "--short"], capture_output=True)
            if found.returncode == 0 and not found.stdout.startswith(b"1."):
                return command
    return None


def postgres_folder():
    return max(Path("/usr/lib/postgresql").glob("*/bin"), default=None)


def compose_config(*files, **variables):
    """As Compose itself resolves the files. This asks no Docker engine."""
    options = [f"--file={DOCKER / file}" for file in ("compose.yaml", *files)]
    return subprocess.run(
        [*compose_command(), *options, f"--env-file={os.devnull}", "config", "--format=json"],
        env={name: os.environ[name] for name in ("PATH", "HOME")} | variables,
        capture_output=True,
        text=True,
    )


def image_environment():
    last_stage = (DOCKER / "Dockerfile").read_text().replace("\\\n", "").rpartition("\nFROM ")[2]
    pairs = shlex.split(" ".join(re.findall(r"^ENV (.*)", last_stage, re.MULTILINE)))
    return dict(pair.split("=", 1) for pair in pairs)


def make_image(folder):
    """A Python that sees the tests' own code and packages, small enough for Ray to copy."""
    venv.create(folder, symlinks=True)
    (packages,) = folder.glob("lib/*/site-packages")
    (packages / "tests.pth").write_text(
        f"{REPOSITORY / 'src'}\n"
        f"import site; site.addsitedir({site.getsitepackages()[0]!r})\n"
        "import gc; gc.set_threshold(50_000)"  # Ray's many processes then start sooner
    )
    for program in ("ray", "mlflow", "knobwise"):
        script = Path(sys.executable).with_name(program).read_text().partition("\n")[2]
        (folder / "bin" / program).write_text(f"#!{folder}/bin/python\n{script}")
        (folder / "bin" / program).chmod(0o755)
    (folder / "wheels").mkdir()


class Service(ExitStack):
    """Call it inside `own_network`, whose loopback then has the published ports."""

    def up(self, folder):
        config = compose_config(**SECRETS, WORKER_CPUS="1", MLFLOW_WORKERS="1")
        self._services = json.loads(config.stdout)["services"]
        self.image = folder / "image"
        make_image(self.image)
        names = ["postgres", "mlflow", "head", *WORKERS, SPARE]
        self.hosts = {}
        for name in names:
            self.hosts[name] = host = Host(name, names, folder, [self.image])
            self.callback(host.remove)
            for port in self._service(name).get("ports", []):
                listen = (
                    f"TCP-LISTEN:{port['published']},bind={port['host_ip']},fork,reuseaddr,nodelay"
                )
                target = f"TCP:{host.address}:{port['target']},nodelay"
                relay = start_in_background(["socat", listen, target], stderr=subprocess.DEVNULL)
                self.callback(relay.wait)
                self.callback(relay.kill)
        self.start("postgres")
        self.start("mlflow", "head")
        for name in WORKERS[: self._services["worker"]["deploy"]["replicas"]]:
            self.start(name)  # in turn, as a node gives up if its agent is slow to start

    def start(self, *names, options=(), variables=None):
        """And wait until the compose file's own checks pass."""
        for name in names:
            service = self._service(name)
            changes = {"command": [*service["command"], *options]}
            changes["environment"] = service["environment"] | (variables or {})
            self._launch(self.hosts[name], service | changes)
        for name in names:
            wait_until(partial(self._is_healthy, name), name, every=0.5)

    def kill_drivers(self):
        for process in self.hosts["head"].processes():
            with suppress(psutil.NoSuchProcess):
                if process.cmdline()[-2:] == ["-m", "knobwise.workflows.jobs"]:
                    process.kill()

    def _is_healthy(self, name):
        _, *check = self._service(name)["healthcheck"]["test"]
        return self.hosts[name].run(*check).returncode == 0

    def _service(self, name):
        return self._services[name.partition("-")[0]]

    def _launch(self, host, service):
        environment = {"PATH": f"{self.image}/bin:{postgres_folder()}:/usr/sbin:/usr/bin:/bin"}
        command = service["command"]
        for volume in service.get("volumes", []):
            host.path(volume["target"]).mkdir(parents=True, exist_ok=True)
        if service["image"].startswith("postgres:"):
            shutil.chown(host.path(service["environment"]["PGDATA"]), "postgres")
            user = ["setpriv", "--reuid=postgres", "--regid=postgres", "--clear-groups"]
            command = [*user, "sh", "-ec", _POSTGRES_ENTRYPOINT, "entrypoint", *command]
            environment["HOME"] = "/tmp"
        else:
            environment |= image_environment()
            (home := host.path(environment["HOME"])).mkdir(exist_ok=True)
            shutil.copy(DOCKER / "ray_bootstrap_config.yaml", home)
            # There is no package index here, so a study's requirements come from a folder.
            environment |= {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(self.image / "wheels")}
            environment["PIP_CONFIG_FILE"] = os.devnull
        host.start(command, environment | service["environment"])
