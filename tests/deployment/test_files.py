"""The deployment files, held to their tools' own checks."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import venv
from importlib.metadata import distributions, version
from importlib.resources import files
from importlib.util import cache_from_source
from pathlib import Path

import grimp
import jsonschema
import kubernetes_validate
import pytest
from packaging.utils import canonicalize_name
from ruamel.yaml import YAML

import knobwise
from tests.service.compose import DOCKER, SECRETS, compose_config
from tests.service.hosts import REPOSITORY

CLUSTER = REPOSITORY / "cluster"
KUBERNETES = "1.31"
NOT_FOUND = """
import importlib.util, sys
print(*(name for name in sys.argv[1:] if not importlib.util.find_spec(name)), end="")
"""


@pytest.mark.parametrize("overrides", [[], ["compose.gpu.yaml"]])
def test_compose_publishes_on_loopback_and_checks_every_service(compose, overrides):
    config = compose_config(*overrides, **SECRETS)
    assert (config.returncode, config.stderr) == (0, "")
    services = json.loads(config.stdout)["services"]
    ports = [port for service in services.values() for port in service.get("ports", [])]
    assert [port["host_ip"] for port in ports] == ["127.0.0.1"] * 2
    assert all("healthcheck" in service for service in services.values())
    assert all(re.search(r":\d+\.\d+", service["image"]) for service in services.values())
    assert ("nvidia" in json.dumps(services["worker"]["deploy"])) == bool(overrides)


def test_compose_has_no_default_secret(compose):
    for name in SECRETS:
        config = compose_config(**{key: SECRETS[key] for key in SECRETS.keys() - {name}})
        assert config.returncode
        assert name in config.stderr


def test_the_dockerfile_passes_its_linter():
    hadolint = Path(sys.executable).with_name("hadolint")
    # Debian's archive drops old versions, so pinned apt packages would break the build.
    found = subprocess.run(
        [hadolint, "--ignore=DL3008", DOCKER / "Dockerfile"], capture_output=True, text=True
    )
    assert (found.returncode, found.stdout) == (0, "")


def test_the_files_name_this_release_and_the_tested_versions():
    paths = [*DOCKER.glob("*.yaml"), DOCKER / "Dockerfile", *CLUSTER.rglob("*.yaml")]
    text = "\n".join(path.read_text() for path in paths)
    pinned = (REPOSITORY / "constraints.txt").read_text().split()
    assert set(re.findall(r"knobwise:([\d.]+)-", text)) == {knobwise.__version__}
    assert re.findall(r'rayVersion: "(.*)"', text) == [version("ray")]
    (torch,) = set(re.findall(r"torch==\S+", text))
    assert torch in pinned


def link_packages(releases, image):
    """Put in the image those releases that the tests have too, which is quicker than unpacking.

    File by file, so that nothing that is written in the image can reach the tests' own packages.
    """
    (packages,) = image.glob("lib/*/site-packages")
    ours = {(canonicalize_name(one.name), one.version): one for one in distributions()}
    for release in releases:
        found = ours.get((canonicalize_name(release["name"]), release["version"]))
        for file in found.files if found else ():
            source, target = Path(file.locate()), Path(os.path.normpath(packages / file))
            if target.parent == image / "bin":
                target.write_bytes(
                    source.read_bytes().replace(os.fsencode(sys.prefix), bytes(image))
                )
                target.chmod(0o755)
            elif target.is_relative_to(packages):
                link(source, target)
                if file.suffix == ".py":
                    link(Path(cache_from_source(source)), Path(cache_from_source(target)))


def link(source, target):
    if source.exists() and not target.is_symlink():
        target.parent.mkdir(parents=True, exist_ok=True)
        target.symlink_to(source)


@pytest.mark.timeout(900)
def test_the_dockerfiles_install_step_works_in_a_clean_environment(network, project, tmp_path):
    last_stage = (DOCKER / "Dockerfile").read_text().rpartition("\nFROM ")[2]
    before, command = re.match(r"(.*?)^RUN (pip install .*?)$", last_stage, re.S | re.M).groups()
    (context := tmp_path / "context").mkdir()
    for line in re.findall(r"^COPY (.*)", before, re.MULTILINE):
        *sources, target = line.split()
        for source in sources:
            copy = shutil.copytree if (REPOSITORY / source).is_dir() else shutil.copy
            copy(REPOSITORY / source, context / target)
    venv.create(image := tmp_path / "image")

    def run(*arguments, folder=tmp_path):
        done = subprocess.run(arguments, cwd=folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    # Our own pip, which is newer and quicker than the one that `venv` would put there.
    _, *arguments = shlex.split(command.replace("--no-cache-dir", "--no-compile"))
    pip = [sys.executable, "-m", "pip", f"--python={image}", *arguments]
    chosen = json.loads(run(*pip, "--dry-run", "--quiet", "--report=-", folder=context))["install"]
    link_packages([one["metadata"] for one in chosen if not one["is_direct"]], image)
    assert "Successfully installed" in run(*pip, folder=context)
    assert version("ray") in run(image / "bin/ray", "--version")
    run(
        image / "bin/python",
        "-c",
        "import boto3, psycopg, mlflow.server, knobwise.workflows.jobs.__main__",
    )
    graph = grimp.build_graph("knobwise", include_external_packages=True, cache_dir=None)
    imported = [name for name in graph.modules if "." not in name]
    assert {"gensim", "mlflow", "torch"} < set(imported)
    assert run(image / "bin/python", "-c", NOT_FOUND, *imported) == ""
    study = project.study(baseline={"noise": 0})
    trial = json.loads(run(image / "bin/knobwise", "run", study, "--debug", "--json"))
    assert trial["accuracy"] == 100
    shutil.rmtree(image)


def test_the_launcher_file_fits_rays_schema():
    schema = json.loads((files("ray") / "autoscaler" / "ray-schema.json").read_text())
    config = YAML(typ="safe").load(CLUSTER / "aws.yaml")
    jsonschema.validate(config, schema)
    head, spot = config["available_node_types"].values()
    assert spot["node_config"]["InstanceMarketOptions"] == {"MarketType": "spot"}
    assert "InstanceMarketOptions" not in head["node_config"]
    for node in (head, spot):
        assert {"ImageId", "IamInstanceProfile"} <= node["node_config"].keys()
    (login,) = config["initialization_commands"]
    assert login.endswith(f"--password-stdin {config['docker']['image'].partition('/')[0]}")


def test_the_cuda_image_asks_for_the_gpus_and_finds_the_driver():
    stage = (DOCKER / "Dockerfile").read_text().partition("AS torch-cuda")[2].partition("\nFROM")[0]
    assert "NVIDIA_VISIBLE_DEVICES=all" in stage
    assert "LD_LIBRARY_PATH=/usr/local/nvidia/lib64" in stage


def manifests():
    """Each of Kubernetes' own objects, and each pod template of the RayCluster as a pod."""
    for path in sorted((CLUSTER / "kuberay").glob("*.yaml")):
        found = YAML(typ="safe").load(path)
        if found["kind"] != "RayCluster":
            yield found
            continue
        for group in (found["spec"]["headGroupSpec"], *found["spec"]["workerGroupSpecs"]):
            yield {"apiVersion": "v1", "kind": "Pod", **group["template"]}


@pytest.mark.parametrize("manifest", list(manifests()), ids=lambda manifest: manifest["kind"])
def test_the_manifests_fit_kubernetes_schemas(manifest):
    kubernetes_validate.validate(manifest, KUBERNETES, strict=True)
    misspelt = manifest | {"spec": manifest["spec"] | {"replica": 1}}
    with pytest.raises(kubernetes_validate.ValidationError):
        kubernetes_validate.validate(misspelt, KUBERNETES, strict=True)
