"""How trials are spread over real Ray workers."""

import json
import os
import signal

import pytest

from knobwise.cluster.client import DriverClient
from knobwise.cluster.resources import Capacity, local_capacity
from knobwise.process.gpu import gpu_problem
from knobwise.search_spaces.identity import fit_seed
from tests.project import MODEL, Project, model_that, most_at_once, wait_until

CORES = int(local_capacity().cpus)
TWO_SLOTS = ["--cpus-per-trial", CORES // 2 or 0.5]
ONE_GPU = {"RAY_OVERRIDE_RESOURCES": json.dumps({"GPU": 1})}


@pytest.fixture(autouse=True)
def _store(project):
    project.with_empty_store()


def test_short_trials_keep_every_slot_busy_and_in_order_also_after_a_kill(project):
    project.study(baseline={"sleep": 0.05}, replicates=2000)
    process = project.start("run", "study.yaml", *TWO_SLOTS)

    def two_busy_workers():
        recent = project.fits()[-20:]
        workers = {fit["pid"] for fit in recent} - killed
        return len(workers) >= 2 and most_at_once(recent) >= 2 and workers

    try:
        killed = set()
        killed = {min(wait_until(two_busy_workers, "two workers"))}
        os.kill(*killed, signal.SIGKILL)
        wait_until(two_busy_workers, "a new worker")
        count = len(project.fits())
        wait_until(lambda: len(project.fits()) > count + 30, "more fits")
    finally:
        process.send_signal(signal.SIGINT)
        project.finish(process, 130)
    seeds = {fit["seed"] for fit in project.fits()}
    assert seeds >= {fit_seed(0, trial // 3, trial % 3) for trial in range(count)}


def test_a_worker_that_dies_as_it_is_given_a_trial_costs_no_trial(project):
    """Its calls run in turn, so it dies after its first result, with the next trial queued."""
    dying = """
    if not Path("died").exists():
        Path("died").touch()
        import ray
        worker = ray.get_runtime_context().current_actor
        worker.__ray_call__.remote(lambda _: (time.sleep(2), os._exit(1)))
    """
    project.write("model.py", model_that(dying))
    trials = project.json("run", project.study(replicates=1), "--jobs", 1)["trials"]
    assert (trials["finished"], trials["failed"]) == (3, 0)
    first, second, third = (fit["pid"] for fit in project.fits())
    assert first != second == third


def test_a_trial_that_crashes_hangs_or_raises_fails_alone(project):
    troubles = f"""
    if trial.seed == {fit_seed(0, 0, 0)}:
        if settings["noise"] == 0.2:
            os._exit(1)
        if settings["noise"] == 0.3:
            time.sleep(1000)
        if settings["noise"] == 0.4:
            raise ValueError("the model broke")
    """
    project.write("model.py", model_that(troubles))
    project.study(factors={"noise": [0.2, 0.3, 0.4]}, replicates=1)
    output = project.json("run", "study.yaml", "--trial-timeout", 8, status=1)
    assert (output["trials"]["finished"], output["trials"]["failed"]) == (9, 3)
    causes = sorted(failure["cause"] for failure in output["failures"])
    assert "longer than the --trial-timeout of 8 s" in causes[0]
    assert "died on all 3 tries. It exited with status 1." in causes[1]
    assert causes[2] == "ValueError: the model broke"
    (record,) = project.store.read("study")
    (raised,) = (one.details for one in record.failures.values() if one.cause == causes[2])
    assert raised.count('", line') == raised.count('model.py", line') == 1


def test_four_trials_share_one_gpu(project):
    meeting = """
    Path(f"here-{os.getpid()}").touch()
    started = time.time()
    while len(list(Path().glob("here-*"))) < 4 and time.time() < started + 120:
        time.sleep(0.1)
    """
    project.write("model.py", model_that(meeting) + "fit.gpu = True\n")
    project.environment = ONE_GPU
    project.study(baseline={"sleep": 0.5}, folds=4)
    project.call("run", "study.yaml", "--gpus-per-trial", 0.25, "--cpus-per-trial", 0.1)
    assert most_at_once(project.fits()) == 4
    assert {fit["CUDA_VISIBLE_DEVICES"] for fit in project.fits()} == {"0"}


def test_a_trial_out_of_gpu_memory_gets_a_larger_share(project):
    greedy = """
    import ray, torch
    share = ray.util.get_current_placement_group().bundle_specs[0]["GPU"]
    if share < 1:
        raise torch.OutOfMemoryError("CUDA out of memory")
    """
    project.write("model.py", model_that(greedy) + "fit.gpu = True\n")
    project.environment = ONE_GPU
    project.study(replicates=1, folds=2)
    output = project.call("run", "study.yaml", "--gpus-per-trial", 0.5)
    assert "ran out of GPU memory get 1 of a card" in output.stderr
    assert [run.info.status for run in project.runs("trial")] == ["FINISHED"] * 2


@pytest.fixture(scope="module")
def one_job(tmp_path_factory):
    """A run with `--jobs 1` of a model that can use a GPU, on a Ray that claims to have one."""
    project = Project(tmp_path_factory.mktemp("one-job")).with_empty_store()
    project.write("model.py", MODEL + "fit.gpu = True\n")
    project.environment = ONE_GPU
    study = project.study(baseline={"sleep": 0.3})
    project.said = project.call("run", study, "--jobs", 1).stderr
    return project


def test_jobs_limits_the_trials_at_once_and_the_worker_is_reused(one_job):
    assert most_at_once(one_job.fits()) == 1
    assert len({fit["pid"] for fit in one_job.fits()}) == 1


def test_a_gpu_that_torch_cannot_use_means_the_cpu_and_a_notice(one_job):
    import torch

    if torch.cuda.is_available():
        pytest.skip("needs a torch that sees no GPU")
    assert one_job.said.count("torch cannot use it") == 1
    assert gpu_problem() in one_job.said
    assert {run.data.tags["device"] for run in one_job.runs("trial")} == {"cpu"}


def test_asking_for_a_gpu_where_there_is_none_is_an_error(project):
    project.environment = {"RAY_OVERRIDE_RESOURCES": json.dumps({"GPU": 0})}
    refused = project.call("run", project.study(), "--device", "cuda", status=2)
    assert "Ray sees none and cannot add one" in refused.stderr
    assert project.fits() == []


@pytest.mark.parametrize("how", [[], ["--in-process"]])
def test_asking_for_a_gpu_that_torch_cannot_use_is_an_error_with_its_reason(
    project, how, monkeypatch
):
    """On Ray a worker finds that out, as when an autoscaler adds the first card."""
    monkeypatch.setattr(DriverClient, "capacity", lambda *_, **__: Capacity(cpus=1, gpus=1))
    if not (problem := gpu_problem()):
        pytest.skip("needs a torch that cannot use a GPU")
    project.write("model.py", MODEL + "fit.gpu = True\n")
    project.environment = ONE_GPU
    refused = project.call("run", project.study(), "--device", "cuda", *how, status=2)
    assert f"torch cannot use it ({problem})" in refused.stderr
    assert project.fits() == []
