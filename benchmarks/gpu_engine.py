"""The GPU engine beside eager PyTorch on one card, alone and with trials sharing it.

    python -m benchmarks.gpu_engine [--data FOLDER] [--vectors FILE] [--cpu]

The config is the non-static baseline, on one fold of MR. The engine is timed on whole fits, set-up
included. Its two eager rivals are slow, so they are timed on epochs with their validation, and
their set-up is free. With `--data`, 10-fold accuracy on CR is compared with the CPU engine's.
"""

import argparse
import multiprocessing
import os
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, ProcessPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cache
from itertools import count, cycle, product
from pathlib import Path

import numpy as np
import torch

from benchmarks import sentence_sets
from benchmarks.plain_pytorch import PlainPyTorch
from knobwise.data.folds import assign_folds
from knobwise.search_spaces.config import Config, FoldedData
from knobwise.text.cnn.cpu.engine import CpuEngine
from knobwise.text.cnn.draws import Draws
from knobwise.text.cnn.gpu.engine import GpuEngine
from knobwise.text.cnn.gpu.memory import gpu_bytes
from knobwise.text.cnn.gpu.workspace import REPLAYED
from knobwise.text.cnn.model import CNN, prepare
from knobwise.text.cnn.reference import ReferenceEngine
from knobwise.text.cnn.settings import CnnSettings
from knobwise.text.sets.catalogue import CATALOGUE, load_named
from knobwise.text.vectors import vector_source
from knobwise.text.vectors.resource import Vectors
from knobwise.trainable.contract import Trial

ENGINE = "GPU engine"
RIVALS = {"plain PyTorch": PlainPyTorch, "eager reference": ReferenceEngine}
MOST_POINTS_APART = 0.7
FOLDS = 10
WIDTH = 300


@dataclass(frozen=True)
class Options:
    data: Path | None
    vectors: str
    device: str = "cuda"
    settings: CnnSettings = CnnSettings()  # noqa: RUF009 (it is frozen)
    rows: int | None = None
    """How many of a set's texts to use, if not all."""
    sharing: tuple[int, ...] = (1, 2, 4, 8)
    window: float = 6
    """The seconds for which each process keeps starting work."""
    replicates: int = 2

    def in_miniature(self) -> "Options":
        small = CnnSettings(maps=8, epochs=2)
        return replace(
            self, device="cpu", settings=small, rows=600, sharing=(1, 2), window=0.3, replicates=1
        )


@cache
def mr_trial(options: Options) -> Trial:
    corpus, labels = sentence_sets.load("mr", options.data)
    chosen = np.random.default_rng(0).permutation(len(labels))[: options.rows]
    texts = sentence_sets.Texts(replace(corpus, tokens=corpus.tokens.take(chosen)), labels[chosen])
    return sentence_sets.trial_of(texts, width=WIDTH, device=options.device)


@cache
def unit_of_work(contender: str, options: Options) -> Callable[[], float]:
    """A function that does some work, waits for the device, and says how many fits that was."""
    settings, trial, seeds = options.settings, mr_trial(options), count()

    def fit() -> float:
        CNN(GpuEngine).warm_up(settings.as_json(), options.device)  # As a worker does each time.
        CNN(GpuEngine).fit(settings.as_json(), replace(trial, seed=next(seeds)))
        return 1

    if contender == ENGINE:
        return fit
    draws = Draws(0)
    inputs, weights = prepare(settings, trial, draws)
    rival = RIVALS[contender](inputs, weights)

    def epoch() -> float:
        rival.train(draws.epoch(inputs.network, len(trial.train)))
        rival.logits(trial.validation.tokens)
        return 1 / settings.epochs

    return epoch


def work_for(contender: str, options: Options, seconds: float) -> float:
    """The fits done by working at least once, and until the time is up."""
    work, end = unit_of_work(contender, options), time.monotonic() + seconds
    fits = work()
    while time.monotonic() < end:
        fits += work()
    return fits


def fits_an_hour(workers: Sequence[Executor], contender: str, options: Options) -> float:
    start = time.monotonic()
    jobs = [worker.submit(work_for, contender, options, options.window) for worker in workers]
    return 3600 * sum(job.result() for job in jobs) / (time.monotonic() - start)


def engine_name(options: Options) -> str:
    """A process that has once fallen back stays so, so one more fit speaks for all before it."""
    return CNN(GpuEngine).fit(options.settings.as_json() | {"epochs": 1}, mr_trial(options)).engine


def used_bytes() -> int:
    free, total = torch.cuda.mem_get_info()
    return total - free


def throughput(workers: Sequence[Executor], contender: str, options: Options) -> float:
    """Print a contender's row, and return its best rate."""
    for job in [worker.submit(work_for, contender, options, 0) for worker in workers]:
        job.result()
    rates = [fits_an_hour(workers[:sharing], contender, options) for sharing in options.sharing]
    cells = "".join(f"{rate:>12,.0f}" for rate in rates)
    print(f"{contender:<16}{3600 / rates[0]:>10.2f}{cells}{3600 / max(rates):>12.2f}", flush=True)
    return max(rates)


@cache
def cr_config(options: Options) -> Config:
    os.environ["KNOBWISE_DATA"] = str(options.data)
    dataset = load_named("cr")
    dataset = dataset.take(np.random.default_rng(0).permutation(len(dataset))[: options.rows])
    vectors = Vectors(vector_source(options.vectors, Path()), dataset)
    data = FoldedData(dataset, assign_folds(dataset, FOLDS, seed=0))
    return Config(CNN(), {}, data, {"vectors": [vectors]})


def cr_accuracies(options: Options, replicate: int, fold: int) -> list[float]:
    """One fold's accuracy in percent, by the GPU engine and by the CPU engine."""
    config = cr_config(options)
    truth = config.data.dataset.labels[config.data.folds == fold]
    accuracies = []
    for engine, device in ((GpuEngine, options.device), (CpuEngine, "cpu")):
        trial = config.trial(fold, replicate * FOLDS + fold, device)
        predicted = CNN(engine).fit(options.settings.as_json(), trial).probabilities.argmax(axis=1)
        accuracies.append(100 * float(np.mean(predicted == truth)))
    return accuracies


def accuracy_agrees(workers: Sequence[Executor], options: Options) -> bool:
    trials = zip(cycle(workers), product(range(options.replicates), range(FOLDS)))
    jobs = [worker.submit(cr_accuracies, options, *trial) for worker, trial in trials]
    gpu, cpu = np.mean([job.result() for job in jobs], axis=0)
    return verdict(
        abs(gpu - cpu) <= MOST_POINTS_APART,
        f"{FOLDS}-fold accuracy on CR over {options.replicates} replicate(s) is {gpu:.2f}; the CPU "
        f"engine's is {cpu:.2f}. They must be within {MOST_POINTS_APART}.",
    )


def verdict(passed: bool, finding: str) -> bool:
    print(f"{'ok    ' if passed else 'FAILED'}  {finding}", flush=True)
    return passed


def benchmark(workers: Sequence[Executor], options: Options, deadline: float) -> bool:
    on_gpu = options.device == "cuda"
    card = torch.cuda.get_device_name() if on_gpu else "the CPU, in miniature: no GPU result"
    print(f"torch {torch.__version__} on {card}; {'MR' if options.data else 'texts like MR'}")
    print(f"{'':<16}{'s a fit':>10}  fits an hour, by trials sharing the card")
    counts = "".join(f"{sharing:>12}" for sharing in options.sharing)
    print(f"{'':<16}{'alone':>10}{counts}{'s at best':>12}", flush=True)

    before = used_bytes() if on_gpu else 0
    engine = throughput(workers, ENGINE, options)
    each = (used_bytes() - before) / len(workers) if on_gpu else 0
    names = {worker.submit(engine_name, options).result() for worker in workers}
    speedup = engine / max(throughput(workers, rival, options) for rival in RIVALS)
    ran_as = " and ".join(sorted(names))
    finding = f"As {ran_as}, it does {speedup:.1f}× the fits an hour of the better rival."
    passed = []
    if on_gpu:
        estimate = gpu_bytes(options.settings, mr_trial(options), WIDTH)
        held = f"A process holds {each / 2**20:,.0f} MiB; its estimate is {estimate / 2**20:,.0f}."
        passed.append(verdict(speedup > 1, finding))
        passed.append(verdict(names == {REPLAYED}, f"Every process must run as {REPLAYED}."))
        passed.append(verdict(each <= estimate, held))
    else:
        print(finding)

    if options.data is None:
        print("Accuracy on CR was not checked: that needs --data.")
    elif time.monotonic() > deadline:
        print("Accuracy on CR was not checked: there is too little time left.")
    else:
        passed.append(accuracy_agrees(workers, options))
    return all(passed)


def parse_arguments() -> tuple[Options, float]:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--data", type=Path, help="a folder with the files of MR and CR")
    parser.add_argument("--vectors", type=Path, help="a vector file for CR; by default random")
    parser.add_argument("--cpu", action="store_true", help="a miniature run that needs no GPU")
    parser.add_argument("--seconds", type=float, default=np.inf, help="skip CR if it won't fit")
    given = parser.parse_args()
    # Checked here, as a missing data file would be downloaded.
    files = [file for name in ("mr", "cr") for file in CATALOGUE[name].files]
    needed = [given.data / file for file in files if given.data] + [given.vectors]
    if missing := [path for path in needed if path and not path.is_file()]:
        parser.error(f"there is no file {missing[0]}")
    if not (given.cpu or torch.cuda.is_available()):
        parser.error("torch sees no CUDA GPU; --cpu makes a miniature run without one")
    options = Options(given.data, str(given.vectors.resolve()) if given.vectors else "random")
    return options.in_miniature() if given.cpu else options, given.seconds


def main() -> int:
    options, seconds = parse_arguments()
    last_start_of_cr = time.monotonic() + seconds - 90
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")
    spawn = multiprocessing.get_context("spawn")  # CUDA does not survive a fork.
    with ExitStack() as stack:
        # Finding the usual cache takes a library that a bare machine lacks.
        os.environ["KNOBWISE_CACHE"] = stack.enter_context(tempfile.TemporaryDirectory())
        pools = (ProcessPoolExecutor(1, spawn) for _ in range(max(options.sharing)))
        workers = [stack.enter_context(pool) for pool in pools]
        return 0 if benchmark(workers, options, last_start_of_cr) else 1


if __name__ == "__main__":
    sys.exit(main())
