"""Run one fit: seed it, time it, and check what the model returns."""

import copy
import platform
import sys
import time
import traceback
from pathlib import Path

import numpy as np

from knobwise import __version__
from knobwise.errors import InputError
from knobwise.records import Failure, Outcome
from knobwise.trainable.contract import ContractError, Result, Trial
from knobwise.trainable.model import Model, Settings
from knobwise.trainable.predictions import class_indices, predicted_numbers, probability_table
from knobwise.trainable.scores import own_scores
from knobwise.trainable.seeding import seeded
from knobwise.trainable.storable import check_storable

_LIBRARIES = ("numpy", "numba", "torch", "sklearn")


def execute(model: Model, settings: Settings, trial: Trial) -> Outcome:
    """Fit and predict. The model's exceptions pass through."""
    model.warm_up(settings, trial.device)
    with seeded(trial.seed):
        started, clock = time.time(), time.perf_counter()
        returned = model.fit(copy.deepcopy(settings), trial)
        seconds = time.perf_counter() - clock
    result = returned if isinstance(returned, Result) else Result(returned)
    metrics: dict[str, float] = {}
    predicted, probabilities, items = np.zeros(0, np.int32), None, None
    if trial._metric:
        metrics, items = own_scores(returned, trial._metric)
    elif trial.is_regression:
        predicted = predicted_numbers(result, trial)
    else:
        predicted = class_indices(result.labels, trial)
        probabilities = probability_table(result.probabilities, predicted, trial)
    outcome = Outcome(
        predicted=predicted,
        probabilities=probabilities,
        seconds=seconds,
        started=started,
        parameters=None if result.parameters is None else int(result.parameters),
        best_epoch=None if result.best_epoch is None else int(result.best_epoch),
        curves=trial._curves,
        environment=_environment(result.engine or model.name, trial.device),
        metrics=metrics,
        items=items,
    )
    return check_storable(outcome)


def as_failure(error: BaseException) -> Failure:
    """The cause in one line, and the traceback without the frames that led to the model."""
    if isinstance(error, ContractError | InputError):
        return Failure(str(error))
    trace = traceback.TracebackException.from_exception(error)
    package = Path(__file__).parents[1]
    theirs = [frame for frame in trace.stack if not Path(frame.filename).is_relative_to(package)]
    if theirs:
        trace.stack = traceback.StackSummary.from_list(theirs)
    message = str(trace).strip().partition("\n")[0]
    cause = f"{type(error).__name__}: {message}" if message else type(error).__name__
    return Failure(cause, "".join(trace.format()))


def _environment(engine: str, device: str) -> dict[str, str]:
    """What ran the fit, with no host or user name."""
    found = {name: str(sys.modules[name].__version__) for name in _LIBRARIES if name in sys.modules}
    return {
        "engine": engine,
        "device": device,
        "machine": platform.machine(),
        "knobwise": __version__,
        "python": platform.python_version(),
        **found,
    }
