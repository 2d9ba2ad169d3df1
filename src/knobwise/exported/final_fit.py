"""The one fit that is exported, on data that has no test fold."""

import logging
from dataclasses import replace
from typing import Any

import numpy as np

from knobwise.data.folds import stratified_sample
from knobwise.search_spaces.config import Config
from knobwise.trainable.contract import Examples, LabelledExamples, Result, Trial
from knobwise.wording import counted, duration

log = logging.getLogger(__name__)

_SAMPLE = 500


def trial_on_all(config: Config, device: str, *, validate: bool) -> Trial:
    """A trial with nothing to test. Unless it is to `validate`, it trains on every example."""
    dataset = config.data.dataset
    trial = config.trial(0, config.task(0, 0).seed, device)
    if validate:
        return trial
    everything, nothing = (
        LabelledExamples(trial._inputs, part, dataset.labels[part], dataset.classes)
        for part in (np.arange(len(dataset)), np.arange(0))
    )
    return replace(trial, train=everything, validation=nothing)


def testing_a_sample(config: Config, trial: Trial) -> Trial:
    """With some of its own examples to test, for a fit that must predict something."""
    dataset = replace(config.data.dataset, parts=None)
    return replace(trial, test=Examples(trial._inputs, stratified_sample(dataset, _SAMPLE, 0)))


def fit_on_all(config: Config, device: str, *, validate: bool) -> tuple[Trial, Any]:
    """The trial and the `Result.model` of a built-in model, whose exceptions pass through."""
    trial = trial_on_all(config, device, validate=validate)
    config.model.warm_up(config.settings, device)
    announce(config, trial)
    result = config.model.fit(config.settings, trial)
    assert isinstance(result, Result)
    return trial, result.model


def announce(config: Config, trial: Trial) -> None:
    model, time = config.model, ""
    if model.can_estimate:
        time = f": about {duration(model.estimate_seconds(config.settings, trial))}"
    log.info("Training %s on %s%s.", model.name, counted(len(config.data.dataset), "example"), time)
