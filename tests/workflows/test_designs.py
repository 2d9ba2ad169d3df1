"""The designs through the commands, with a real store."""

import re
import shlex
import sys
from pathlib import Path

import pytest

from knobwise.search_spaces.yaml_text import dump_yaml, parse_yaml
from tests.project import wait_until

HOW_TO = Path(__file__).parents[2] / "docs" / "designs.md"
JOB = """
import random, time, zlib
from pathlib import Path

def fit(settings, trial):
    x = settings["x"]
    Path(f"fits/{x}-{trial.replicate}").touch()
    while x == -1 and trial.replicate == 1 and Path("hold").exists():
        time.sleep(0.05)
    time.sleep(settings.get("sleep", 0))
    return {"score": 100 + x + random.Random(zlib.crc32(f"{x} {trial.seed}".encode())).gauss(0, 1)}
"""


@pytest.fixture
def job(project):
    def study(levels, **keys):
        keys = {"baseline": {"x": 0}, "factors": {"x": levels}, "replicates": "auto"} | keys
        keys |= {"model": "job.py:fit", "metric": {"name": "score", "goal": "maximize"}}
        return project.write("study.yaml", dump_yaml(keys))

    project.with_empty_store().write("job.py", JOB)
    return study


def test_no_worker_idles_at_a_look(project, job):
    project.write("hold", "")
    process = project.start("run", job([-1, 0.5], max_replicates=4), "--jobs", 2)
    try:
        wait_until((project.folder / "fits" / "0.5-3").exists, "a trial beyond the first look")
    finally:
        (project.folder / "hold").unlink()
    project.finish(process)
    assert project.json("report", "study")["trials"]["missing"] == 0


def test_a_budget(project, job):
    study = job([0.5], baseline={"x": 0, "sleep": 0.2}, replicates=500)
    found = project.train(study, "--budget", "3s")
    assert 0 < found["trials"]["trained"] <= 15
    assert "budget" in found["answer"][0]
    assert project.json("report", "study")["answer"] == found["answer"]


def test_the_printed_command_settles_it_and_a_narrower_study_is_warned(project, job):
    found = project.train(job([1.7, 0.1, 0.2, 0.3], replicates=6))
    assert found["results"][1]["verdict"] == "undecided"
    assert found["to_settle"] in re.sub(r"[\s\\]+", " ", project.call("report", "study").stdout)
    settled = project.train(*shlex.split(found["to_settle"])[2:])
    assert settled["results"][1]["verdict"] == "better"

    narrow = project.train(job([1.7], replicates=6))
    assert narrow["results"][1]["verdict"] == "better"
    warnings = " ".join(narrow["warnings"])
    assert "x=1.7 rests on having dropped 3 levels" in warnings
    assert re.search(r"The store has \d+ more replicates of x=1.7", warnings)


@pytest.mark.filterwarnings("ignore:Stochastic Optimizer")
def test_the_how_to_page(project):
    """In this process, since Ray is not the subject."""
    blocks = re.findall(r"```(\w+)\n(.*?)```", HOW_TO.read_text(), flags=re.DOTALL)
    (script,) = (text for kind, text in blocks if kind == "python")
    project.with_empty_store().run("-c", script, program=[sys.executable])
    for text in (text for kind, text in blocks if kind == "yaml"):
        project.write(parse_yaml(text, "").value["name"] + ".yaml", text)
    lines = [line for kind, text in blocks if kind == "sh" for line in text.splitlines()]
    commands = [shlex.split(line, comments=True)[1:] for line in lines]
    together, fair, exported = (
        project.json(*words, *["--in-process"] * (words[0] == "run")) for words in commands
    )
    assert "interacts" in {pair["verdict"] for pair in together["interactions"]}
    assert "helps only with batch_size=256" in " ".join(together["answer"])
    adam, sgd = fair["results"]
    assert sgd["verdict"] in ("better", "worse", "same")
    assert sgd["retuned"]["learning_rate_init"] > adam["retuned"]["learning_rate_init"]
    best = sgd if sgd["verdict"] == "better" else adam
    assert best["retuned"].items() <= exported["settings"].items()
    assert [level["label"] for level in project.json("plan", "together.yaml")["levels"]][-1] == (
        "learning_rate_init=0.5, batch_size=256"
    )
