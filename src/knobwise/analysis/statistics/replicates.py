"""A config's whole replicates, scored item by item."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from knobwise.analysis.metrics.definition import MetricDefinition, NoScoreError
from knobwise.analysis.statistics.items import Items
from knobwise.records import ConfigRecord, Outcome


@dataclass(frozen=True, eq=False)
class Replicates:
    """The replicates of one config in which every fold has finished."""

    config: ConfigRecord
    fits: dict[int, list[Outcome]]
    """Each replicate's number and folds. A deterministic model has only the first."""
    values: np.ndarray
    """(replicates, examples), in the order of `fits`."""

    @property
    def deterministic(self) -> bool:
        return self.config.deterministic

    def values_of(self, numbers: Sequence[int]) -> np.ndarray:
        """(replicates, examples) the values of these replicates."""
        whole = list(self.fits)
        if numbers == whole:
            return self.values
        return self.values[[0 if self.deterministic else whole.index(each) for each in numbers]]

    def fits_of(self, numbers: Sequence[int]) -> list[Outcome]:
        return [fit for each in numbers for fit in self.fits[0 if self.deterministic else each]]

    def predicted_by(self, numbers: Sequence[int]) -> np.ndarray:
        """(replicates, examples) the classes or numbers that these replicates predicted."""
        joined = np.concatenate([fit.predicted for fit in self.fits_of(numbers)])
        return joined.reshape(len(numbers), -1)


def score_replicates(
    config: ConfigRecord, outcomes: Mapping[str, Outcome], items: Items, metric: MetricDefinition
) -> Replicates:
    """The config's whole replicates. Raises `NoScoreError` if it has none that can be scored."""
    planned = config.trials[:1] if config.deterministic else config.trials
    fits = {
        number: [outcomes[trial] for trial in trials]
        for number, trials in enumerate(planned)
        if all(trial in outcomes for trial in trials)
    }
    if not fits:
        raise NoScoreError("no whole replicate")
    values = np.array([metric.score(items, folds) for folds in fits.values()])
    return Replicates(config, fits, values)
