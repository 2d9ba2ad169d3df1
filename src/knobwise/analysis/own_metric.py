"""Which of a job's own metrics to report: its direction, its margin and its digits."""

import math
from collections.abc import Iterator

import numpy as np

from knobwise.analysis.findings import Metric
from knobwise.analysis.metrics.own import LARGEST, fold_weight, goal_of
from knobwise.errors import InputError
from knobwise.records import Goal, Outcome, StudyRecord
from knobwise.wording import listed, quoted

DEFAULT_MARGIN = 0.01
"""As a share of the baseline's score."""
_LEAST_DIGITS, _MOST_DIGITS = 4, 8


def own_metric(record: StudyRecord, name: str | None = None, goal: Goal | None = None) -> Metric:
    """A stored metric, and the study's own by default. Only that one has the study's margin."""
    manifest = record.manifest
    name = name or manifest.metric
    is_studied = name == manifest.metric
    stored = {manifest.metric, *(each for _, fit in fits_of(record) for each in fit.metrics)}
    if name not in stored:
        names = listed([quoted(each) for each in sorted(stored)], 30)
        raise InputError(f"No trial gave a metric called {quoted(name)}. The study has {names}.")
    goal = goal or (manifest.goal if is_studied else goal_of(name))
    if goal is None:
        raise InputError(
            f"The name {quoted(name)} does not say whether higher or lower is better. "
            "Add --goal minimize or --goal maximize."
        )
    scores = {config: _scores(record, config, name) for config in manifest.configs}
    baselines = [
        _best([scores[key] for key in manifest.candidates_of(level.config)], goal)
        for level in manifest.levels
        if not level.factors
    ]
    margin = manifest.margin if is_studied else None
    if margin is None:
        means = (abs(float(each.mean())) for each in baselines if each.size)
        margin = DEFAULT_MARGIN * min(means, default=0.0)
    decimals = decimals_for([each for each in scores.values() if each.size])
    return Metric(name, name, "", goal == "maximize", margin, is_own=True, decimals=decimals)


def fits_of(record: StudyRecord, data: str | None = None) -> Iterator[tuple[int, Outcome]]:
    """Each finished trial's fold and outcome, on one data set or on all."""
    for config in record.manifest.configs.values():
        if data in (None, config.data):
            for trials in config.trials:
                for fold, trial in enumerate(trials):
                    if trial in record.outcomes:
                        yield fold, record.outcomes[trial]


def _best(candidates: list[np.ndarray], goal: Goal) -> np.ndarray:
    scored = [each for each in candidates if each.size]
    return (max if goal == "maximize" else min)(scored, key=np.mean, default=candidates[0])


def _scores(record: StudyRecord, config: str, name: str) -> np.ndarray:
    """(whole replicates,) a config's scores."""
    scores = []
    for trials in record.manifest.configs[config].trials:
        fits = [record.outcomes[trial] for trial in trials if trial in record.outcomes]
        if len(fits) == len(trials) and all(
            abs(fit.metrics.get(name, math.inf)) <= LARGEST for fit in fits
        ):
            sizes = [fold_weight(fit, name) for fit in fits]
            scores.append(np.average([fit.metrics[name] for fit in fits], weights=sizes))
    return np.array(scores)


def decimals_for(configs: list[np.ndarray]) -> int:
    """Enough for four digits of a usual score, and for two of its range over the seeds."""
    sizes = [size for each in configs if (size := np.median(np.abs(each)))]
    if not sizes:
        return _LEAST_DIGITS - 1
    size = math.floor(math.log10(np.quantile(sizes, 0.5, method="lower")))
    digits = _LEAST_DIGITS
    spread = np.median([np.ptp(each) for each in configs])
    if spread := spread or np.ptp([each.mean() for each in configs]):
        digits = max(digits, size - math.floor(math.log10(spread)) + 2)
    return min(digits, _MOST_DIGITS) - 1 - size
