"""The metric of a study of numbers, with the margin and the digits that suit its scores."""

from contextlib import suppress

import numpy as np

from knobwise.analysis.candidates import score_level
from knobwise.analysis.findings import Metric
from knobwise.analysis.metrics.definition import NoScoreError
from knobwise.analysis.metrics.regression import RegressionMetric
from knobwise.analysis.own_metric import decimals_for
from knobwise.analysis.statistics.items import Items
from knobwise.errors import InputError
from knobwise.records import StudyRecord
from knobwise.registry import METRICS
from knobwise.search_spaces.metrics import metric_problem

_SHARE_DECIMALS = 4


def regression_metric(record: StudyRecord, name: str | None = None) -> Metric:
    """The study's own by default. Only that one has the study's margin.

    Of several baselines, the one with the smallest errors decides.
    """
    manifest = record.manifest
    name = name or manifest.metric
    if problem := metric_problem(name, is_regression=True):
        raise InputError(problem)
    definition: RegressionMetric = METRICS[name]()
    items = {data: Items(truth) for data, truth in manifest.truths.items()}
    baselines = []
    for level in manifest.levels:
        if not level.factors:
            tested, maximize = items[level.data], definition.higher_is_better
            with suppress(NoScoreError):
                values = score_level(
                    record, level.config, tested, definition, maximize=maximize
                ).values
                baselines.append(values.mean(axis=1).clip(definition.rounding(tested) * 100))
    guesses = [definition.guess(each).mean(keepdims=True) for each in items.values()]
    scores = min(baselines or guesses, key=np.mean, default=np.zeros(1))
    margin = manifest.margin if name == manifest.metric else None
    return Metric(
        name,
        definition.label,
        definition.unit,
        definition.higher_is_better,
        margin or definition.default_margin(float(scores.mean())),
        decimals=_SHARE_DECIMALS if definition.higher_is_better else decimals_for([scores]),
    )
