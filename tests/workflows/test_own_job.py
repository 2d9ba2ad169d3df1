"""A script that prints its score gets verdicts, as a new user would ask for them."""

import re
import shutil
import sys
from pathlib import Path

import pytest

from tests.studies import design_of

EXAMPLES = Path(__file__).parents[2] / "trainable"
SCRIPT = """
import argparse, random
parser = argparse.ArgumentParser()
parser.add_argument("--lr", type=float)
parser.add_argument("--seed", type=int)
args = parser.parse_args()
score = 0.9 - args.lr + random.Random(f"{args.seed} {args.lr}").gauss(0, 0.001)
for step in range(3):
    print(f"\\r\\x1b[32m{step}/3 val_acc=0.{step}\\x1b[0m", end="")
print(f"\\rval_acc={score:.5f} spread={args.lr + score / 100}")
"""
LINE = ("--vary", "lr=0.1,0.5,0.101", "--maximize", "val_acc", "--json", "--")
COMMAND = (sys.executable, "-S", "train.py", "{args}", "--seed", "{seed}")


def verdicts(found):
    return {row["level"]: row["verdict"] for row in found["results"] if row["verdict"]}


@pytest.fixture
def studied(project):
    project.with_empty_store().write("train.py", SCRIPT)
    project.call("run", "--in-process", *LINE, *COMMAND)
    return project


def test_one_line_on_ray(project):
    project.with_empty_store().write("train.py", SCRIPT)
    project.run("run", *LINE, *COMMAND)
    found = project.json("report", "train.yaml")
    assert verdicts(found) == {"0.5": "worse", "0.101": "same"}
    assert found["results"][0]["mean"] == pytest.approx(0.8, abs=0.005)
    assert not project.processes()


def test_another_metric_needs_no_training(studied):
    (studied.folder / "train.py").unlink()
    assert "--goal" in studied.call("report", "train", "--metric", "spread", status=2).stderr
    found = studied.json("report", "train", "--metric", "spread", "--goal", "maximize")
    assert verdicts(found)["0.5"] == "better"
    assert "points" not in studied.call("report", "train").stdout


def test_only_an_edit_of_the_script_reruns_it(studied):
    studied.write("notes.py", "# unrelated")
    (moved := studied.folder / "moved").mkdir()
    for name in ("train.py", "train.yaml"):
        (studied.folder / name).rename(moved / name)
    assert studied.json("plan", "moved/train.yaml")["done"] == 18
    studied.write("moved/train.py", SCRIPT.replace("0.9", "0.8"))
    assert studied.json("plan", "moved/train.yaml")["done"] == 0


def test_a_shell_script(project):
    project.with_empty_store().write("job.sh", 'echo "Total cost: $(($1 * 100 + $2 % 7))"')
    line = ("--vary", "size=2,1", "--minimize", "Total cost", "--", "sh", "job.sh", "{size}")
    project.call("run", "--in-process", *line, "{seed}")
    assert verdicts(project.json("report", "job")) == {"1": "better"}
    printed = project.call("run", "job.yaml", "--debug", "--level", "size=1").stdout
    assert re.search(r"size=1 scored .*Total cost=10\d in replicate 1", printed)


@pytest.mark.parametrize(
    ("study", "metric", "low", "high"),
    [
        ("digits/digits.yaml", "val_acc", 0.8, 1),
        ("hydra_app/forest.yaml", "rmse", 40, 75),
        ("evaluation/retrieval.yaml", "hit", 0.3, 1),
    ],
)
def test_the_examples(study, metric, low, high, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=":")
    copy = shutil.copytree((EXAMPLES / study).parent, tmp_path / "example")
    baseline, *_ = design_of(copy / Path(study).name).configs.values()
    assert low < baseline.task(0, 0).run().metrics[metric] <= high


@pytest.mark.parametrize(
    ("placeholder", "values", "arguments"),
    [
        ("{overrides}", "True,False,1.10,0.00001", ["x=true", "x=false", "x=1.1", "x=1e-05"]),
        ("{x}", "True,1.10,007,0.10,0.00001", ["True", "1.10", "007", "0.1", "1e-05"]),
    ],
)
def test_how_varied_values_reach_the_command(project, placeholder, values, arguments):
    project.call("init", "--vary", f"x={values}", "--maximize", "acc", "--", "echo", placeholder)
    configs = design_of(project.folder / "echo.yaml").configs.values()
    assert [one.model.command_line(one.settings).split()[1] for one in configs] == arguments
