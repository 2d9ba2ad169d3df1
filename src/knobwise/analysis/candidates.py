"""The scores of a level, which with `retune` has several candidate configs."""

from dataclasses import replace
from typing import Any

from knobwise.analysis.metrics.definition import MetricDefinition, NoScoreError
from knobwise.analysis.statistics.items import Items
from knobwise.analysis.statistics.replicates import Replicates
from knobwise.analysis.statistics.retuning import retuned
from knobwise.records import ConfigRecord, Manifest, StudyRecord


def best_of(
    record: StudyRecord, candidates: list[Replicates], items: Items, higher_is_better: bool
) -> Replicates:
    """Of the candidates with the most whole replicates: one that fails at times is no choice."""
    fullest = max(candidates, key=lambda each: len(each.fits))
    whole = [each for each in candidates if each.fits.keys() >= fullest.fits.keys()]
    return retuned(whole, items, 1 if higher_is_better else -1)
