"""Which files decide a command's trials, and how they travel."""

import pickle
import shutil

import pytest

from knobwise.designs.suite import Suite
from knobwise.options import RunOptions
from knobwise.trainable.contract import ContractError
from knobwise.workflows.jobs.spec import JobSpec
from tests.studies import design_of

FILES = {
    "job.py": "import sys, nets.small\nprint('acc=', open(sys.argv[1][7:]).read())",
    "nets/small.py": "",
    "nets/__main__.py": "import nets.small",
    "a.cfg": "0.5",
    "b.cfg": "0.7",
    "data/deep/x.npz": "",
    "unrelated.py": "",
}
STUDY = {"baseline": {"conf": "a.cfg"}, "factors": {"conf": ["b.cfg"]}, "watch": ["data"]}


@pytest.fixture
def ids(folder, configs):
    for name, text in FILES.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return lambda command="python job.py {args}": [one.id for one in configs(command, **STUDY)]


@pytest.mark.parametrize(
    ("edited", "reruns"),
    [
        ("job.py", [True, True]),
        ("nets/small.py", [True, True]),
        ("data/deep/x.npz", [True, True]),
        ("b.cfg", [False, True]),
        ("unrelated.py", [False, False]),
    ],
)
def test_an_edit_reruns_the_trials_that_it_concerns(folder, ids, edited, reruns):
    before = ids()
    (folder / edited).write_text(FILES[edited] + "\n")
    assert [old != new for old, new in zip(before, ids(), strict=True)] == reruns


def test_a_module_that_is_run_counts_too(folder, ids):
    before = ids("python -m nets {args}")
    (folder / "nets/small.py").write_text("#")
    assert not set(before) & set(ids("python -m nets {args}"))


def test_moving_the_folder_or_choosing_another_metric_reruns_nothing(folder, ids):
    before = ids()
    moved = folder.rename(folder.with_name("moved"))
    assert list(design_of(moved / "study.yaml", {"metric.name": "loss"}).configs) == before


def test_a_file_that_changes_during_a_run_fails_its_trials(folder, ids):
    ids()
    first, second = design_of(folder / "study.yaml").configs.values()
    (folder / "a.cfg").touch()
    (folder / "b.cfg").write_text("0.9")
    assert first.task(0, 0).run().metrics == {"acc": 0.5}
    with pytest.raises(ContractError, match=r"b\.cfg has changed since the study started"):
        second.task(0, 0).run()


def test_a_job_takes_the_files_along(folder, ids, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    ids()
    pickled, *_ = JobSpec(Suite("s", [design_of(folder / "study.yaml")]), RunOptions()).pickled()
    shutil.rmtree(folder)
    configs = pickle.loads(pickled).design.configs.values()
    assert [config.task(0, 0).run().metrics["acc"] for config in configs] == [0.5, 0.7]


@pytest.mark.parametrize(
    ("command", "file", "is_tracked"),
    [
        ("sh run.sh", "inner.py", True),
        ("sh run.sh", "log.txt", False),
        ("sh -c 'python inner.py | tee log.txt'", "inner.py", True),
        ("../up", "../up", True),
        ("cat --data=part{fold}.csv", "part1.csv", True),
        ("cat --save log.txt --output-file=log.txt", "log.txt", False),
        ("cat --data log.txt", "log.txt", True),
    ],
)
def test_what_a_command_runs_and_reads_but_not_what_it_writes(
    folder, configs, command, file, is_tracked
):
    (folder / "run.sh").write_text('python "$HERE/inner.py" > log.txt; sh run.sh')
    for name in ("inner.py", "log.txt", "part1.csv", "../up"):
        (folder / name).write_text("#!/bin/sh")
    (before,) = configs(f"{command} {{fold}}", folds=2)
    (folder / file).write_text("#!/bin/bash")
    (after,) = configs(f"{command} {{fold}}", folds=2)
    assert (before.id != after.id) == is_tracked
