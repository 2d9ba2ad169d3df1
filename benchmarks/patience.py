"""What each `patience` of the CNN saves in time and costs in accuracy.

    python -m benchmarks.patience --vectors FILE [--data NAME ...] [--fits N] [--curves FILE]

Each fit runs all its epochs, and scores the test texts after each. A fit with a patience is the
start of that fit, so one curve gives the result of every value. The time is CPU time.
"""

import argparse
import json
import sys
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.sentence_sets import SETS
from knobwise.search_spaces.config import Task
from knobwise.text.cnn.cpu.engine import CpuEngine
from knobwise.text.cnn.draws import Draws
from knobwise.text.cnn.model import prepare as prepare_fit
from knobwise.text.cnn.settings import CnnSettings
from knobwise.text.patience import EarlyStopping, accuracy_and_loss
from knobwise.workflows.prepare import prepare
from knobwise.workflows.request import Request

MOST_TIME, MOST_POINTS = 0.6, 0.2


class Epoch(NamedTuple):
    seconds: float
    """Since the fit began, with one scoring of the test texts."""
    accuracy: float
    loss: float
    test_accuracy: float


def curve(task: Task) -> list[Epoch]:
    config = task.config
    config.model.warm_up(config.settings, "cpu")
    trial = config.trial(task.fold, task.seed)
    labels = config.data.dataset.labels[config.data.folds == task.fold]
    began, settings, draws = (
        time.process_time(),
        CnnSettings.parse(config.settings),
        Draws(task.seed),
    )
    inputs, weights = prepare_fit(settings, trial, draws)
    engine, epochs, highest = CpuEngine(inputs, weights), [], 0.0
    for _ in range(settings.epochs):
        engine.train(draws.epoch(inputs.network, len(trial.train)))
        logits = engine.logits(trial.validation.tokens)
        accuracy, loss = accuracy_and_loss(logits, trial.validation.targets)
        if accuracy >= highest:
            highest = accuracy
            engine.checkpoint()
        trained = time.process_time()
        tested = accuracy_and_loss(engine.logits(trial.test.tokens), labels)[0]
        epochs.append(Epoch(time.process_time() - began, accuracy, loss, tested))
        began += time.process_time() - trained
    return epochs


def outcome(epochs: list[Epoch], patience: int | None) -> tuple[float, float]:
    """The seconds and the test accuracy, in percent, of the fit that has this patience."""
    stopping, best = EarlyStopping(patience), epochs[0]
    for epoch in epochs:
        if epoch.accuracy >= best.accuracy:
            best = epoch
        if stopping.should_stop(epoch.accuracy, epoch.loss):
            break
    return epoch.seconds, 100 * best.test_accuracy


def curves_of(options: argparse.Namespace) -> dict[str, list[list[Epoch]]]:
    """Each fit has a seed of its own and, unless the split is fixed, a fold of its own."""
    file: Path | None = options.curves
    known = json.loads(file.read_text()) if file and file.exists() else {}
    for name in options.data:
        fits = known.setdefault(name, [])
        if len(fits) >= options.fits:
            continue
        baseline = {"vectors": options.vectors, "batch_size": options.batch_size}
        study = {"data": name, "baseline": baseline}
        (config,) = prepare(Request(study)).configs.values()
        for number in range(len(fits), options.fits):
            fits.append(curve(config.task(number, number % config.data.fold_count)))
            if file:
                file.write_text(json.dumps(known))
    return {name: [[Epoch(*one) for one in fit] for fit in known[name]] for name in options.data}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--vectors", required=True)
    parser.add_argument("--data", nargs="+", default=list(SETS), help="named sets or files")
    parser.add_argument("--fits", type=int, default=4, help="for each data set")
    parser.add_argument("--batch-size", type=int, default=50)
    parser.add_argument("--curves", type=Path, help="a file that keeps the curves between runs")
    curves = curves_of(parser.parse_args())
    from knobwise.text.starter import PATIENCE

    full = np.array([[outcome(fit, None) for fit in fits] for fits in curves.values()])
    print("patience | time | points (standard error) |", " | ".join(curves))
    missed = False
    for patience in range(2, 13):
        short = np.array([[outcome(fit, patience) for fit in fits] for fits in curves.values()])
        shares = short[..., 0].sum(axis=1) / full[..., 0].sum(axis=1)
        points = short[..., 1] - full[..., 1]
        error = points.std(ddof=1) / np.sqrt(points.size)
        each = (f"{s:.0%} {p:+.2f}" for s, p in zip(shares, points.mean(axis=1), strict=True))
        print(f"{patience} | {shares.mean():.0%} | {points.mean():+.2f} ({error:.2f}) |", end=" ")
        print(" | ".join(each))
        if patience == PATIENCE:
            missed = shares.mean() > MOST_TIME or points.mean() < -MOST_POINTS
    sys.exit(int(missed))


if __name__ == "__main__":
    main()
