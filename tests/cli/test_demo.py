"""The demo, from an installed wheel and under strace, and its store in MLflow's UI."""

import ipaddress
import json
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from playwright.sync_api import expect

from tests.browser import browser, page  # noqa: F401
from tests.project import Project

pytestmark = pytest.mark.timeout(900)

ROOT = Path(__file__).parents[2]
CALLS = "trace=connect,bind,listen,sendto,sendmsg,sendmmsg"


def traced(project, log):
    """The command under strace, where there is one that works."""
    strace = ["strace", "-f", "-qq", "--seccomp-bpf", "-e", CALLS, "-o", str(project.folder / log)]
    works = shutil.which("strace") and subprocess.run([*strace, "true"]).returncode == 0
    return [*strace * bool(works), sys.executable, "-m", "knobwise"]


def addresses(log, unavailable):
    """Each internet address that the traced processes connected to, sent to or listened on."""
    if not log.exists() or not log.stat().st_size:
        unavailable("needs strace")
    address = re.compile(r'(?:inet_addr\(|inet_pton\(AF_INET6, )"([^"]+)"')
    found, bound = set(), {}
    for line in log.read_text(errors="replace").splitlines():
        call = re.match(r"(\d+) +(\w+)\((\d+)", line)
        if not call:
            continue
        socket, named = (call[1], call[3]), address.findall(line)
        if call[2] == "bind":  # Ray binds without listening to see whether a port is free
            bound[socket] = named
        else:
            found.update(bound.get(socket, []) if call[2] == "listen" else named)
    parsed = map(ipaddress.ip_address, found)
    return {getattr(one, "ipv4_mapped", None) or one for one in parsed}


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("demo"))
    wheels, site, home = (project.folder / name for name in ("wheels", "site", "home"))
    build = [sys.executable, "-m", "build", "--no-isolation", "--outdir", wheels, ROOT]
    subprocess.run(build, check=True, capture_output=True)  # a wheel, by way of the sdist
    shutil.unpack_archive(next(wheels.glob("*.whl")), site, "zip")
    home.mkdir()
    project.environment = {"PYTHONPATH": str(site), "HOME": str(home)}
    where = project.run("import knobwise; print(knobwise.__file__)", program=[sys.executable, "-c"])
    assert where.stdout.startswith(str(site))
    project.output = project.json("demo", program=traced(project, "demo.trace"))
    return project


def test_one_factor_matters_and_one_does_not(demo):
    assert demo.output["results"][0]["mean"] > 60  # guessing scores 20
    verdicts = {(row["factor"], row["verdict"]) for row in demo.output["results"][1:]}
    assert ("maps", "worse") in verdicts
    assert {verdict for factor, verdict in verdicts if factor == "max_norm"} == {"same"}
    advice = {row["factor"]: row["advice"] for row in demo.output["factors"]}
    assert advice == {"maps": "tune", "max_norm": "leave"}
    assert Path(demo.output["html"]).is_file()


def test_the_demo_stays_on_loopback_and_out_of_the_home_folder(demo, unavailable):
    found = addresses(demo.folder / "demo.trace", unavailable)
    assert found
    assert [address for address in found if not address.is_loopback] == []
    assert not (demo.folder / "home" / ".ray").exists()


def test_the_wheel_has_the_shipped_studies(demo):
    shipped = {study["name"] for study in demo.json("list")["shipped"]}
    assert shipped == {path.stem for path in (ROOT / "search_spaces").glob("*.yaml")}


def test_the_ui_opens_on_the_table_of_configs(demo, page, unavailable):  # noqa: F811
    process = demo.start("ui", "--port", 0, "--no-browser", program=traced(demo, "ui.trace"))
    try:
        link = re.search(r"http://127\.0\.0\.1:\S+", process.stderr.readline())[0]
        page.set_viewport_size({"width": 2000, "height": 1000})
        page.context.set_default_timeout(60_000)
        expect.set_options(timeout=60_000)
        page.goto(link)
        worst = min(demo.output["results"], key=lambda row: row["mean"])
        for text in (
            f"maps={worst['level']}",
            "worse",
            "interval_low",
            json.dumps(round(worst["mean"], 4)),
        ):
            expect(page.get_by_text(text.removesuffix(".0"), exact=True).first).to_be_visible()
        page.get_by_role("link", name="baseline").click()
        with page.context.expect_page() as opened:
            page.get_by_role("link", name="Its trials").click()
        (tab := opened.value).set_viewport_size(page.viewport_size)
        expect(tab.get_by_text("10 matching runs")).to_be_visible()
        expect(tab.get_by_role("link", name="replicate")).to_have_count(10)
        tab.get_by_role("link", name="replicate 1 fold 1").click()
        expect(tab.get_by_text("validation_accuracy").first).to_be_visible()
        assert len([one for one in demo.processes() if "python" in one.name()]) == 1
    finally:
        tree = psutil.Process(process.pid)
        (tree.children() or [tree])[0].send_signal(signal.SIGINT)
        demo.finish(process, 130)
    assert all(one.is_loopback for one in addresses(demo.folder / "ui.trace", unavailable))
