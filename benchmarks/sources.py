"""Made-up jobs and real learners as sources of trials, for studies whose truth is known."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from benchmarks import own_scores, retraining
from knobwise.records import ItemScores, Manifest, Outcome, Truth

Train = Callable[[int], list[Outcome]]
"""From a replicate's number to one config's outcome on each fold."""
MOST_REPLICATES = 128
_NOTHING = np.zeros(0, int)


class JobSource:
    """A made-up job of `benchmarks.own_scores`. Effects are in units of a run's own noise."""

    def __init__(self, job: own_scores.Job, rng: np.random.Generator, configs: int) -> None:
        self._job = job
        replicates = 16 if job.items else MOST_REPLICATES
        self._scores = list(replace(job, replicates=replicates).scores(rng, configs))
        self._ids = [f"{number:06}" for number in range(job.items)]
        self._groups = list(map(str, job.group_of_items())) if job.groups else None
        truths = {"data": Truth.of_folds(1)}
        self.manifest = Manifest("study", {}, "", "score", 1.0, truths, goal="maximize")

    def config(self, effect: float = 0.0, twin: object = None) -> Train:
        scores = self._scores.pop() + effect

        def train(replicate: int) -> list[Outcome]:
            own = scores[replicate]
            items = ItemScores(self._ids, {"score": own}, self._groups) if self._ids else None
            return [Outcome(_NOTHING, None, 1.0, metrics={"score": own.mean()}, items=items)]

        return train


@dataclass(frozen=True)
class Learner:
    """A case of `benchmarks.retraining`, which returns predictions or only each fold's score."""

    case: str
    rows: int = 300
    folds: int = 5
    scores_only: bool = False


class LearnerSource:
    """A new sample. Configs with the same effect see different features of the same kind, so they
    are equal by symmetry. A negative effect weakens the features."""

    def __init__(self, learner: Learner, rng: np.random.Generator, configs: int) -> None:
        self._learner, self._case, self._rng = learner, retraining.CASES[learner.case], rng
        rows, folds = learner.rows, learner.folds
        self._folds = np.arange(rows) * folds // rows
        self._labels = np.sort(rng.integers(2, size=rows)).reshape(-1, folds).T.ravel()
        self._noise: dict[object, np.ndarray] = {}
        truth = Truth(("a", "b"), self._labels, self._folds, np.arange(rows))
        self.manifest = Manifest("study", {}, "", "accuracy", 1.0, {"data": truth})
        if learner.scores_only:
            truths = {"data": Truth.of_folds(folds)}
            self.manifest = replace(self.manifest, truths=truths, goal="maximize")

    def config(self, effect: float = 0.0, twin: object = None) -> Train:
        """Configs with the same `twin` see the same features, however strong."""
        case, key = self._case, object() if twin is None else twin
        if key not in self._noise:
            shape = (self._learner.rows, case.features)
            self._noise[key] = self._rng.standard_normal(shape, np.float32)
        x = self._noise[key].copy()
        x[:, : case.informative] += 1.2**effect * case.shift * (2 * self._labels[:, None] - 1)
        fit = case.learner(x, self._labels, **{case.setting: case.values[0]})
        return partial(self._train, fit)

    def _train(self, fit: Callable[..., np.ndarray], replicate: int) -> list[Outcome]:
        outcomes = []
        for fold in range(self._learner.folds):
            test, known = np.flatnonzero(self._folds == fold), np.flatnonzero(self._folds != fold)
            seed = (replicate * self._learner.folds + fold) * 7919 + 1
            known = np.sort(np.random.default_rng(seed).permutation(known)[len(known) // 10 :])
            predicted = (fit(known, test, seed) > 0.5).astype(int)
            accuracy = 100 * float(np.mean(predicted == self._labels[test]))
            metrics = {"accuracy": accuracy} if self._learner.scores_only else {}
            outcomes.append(Outcome(predicted, None, 1.0, metrics=metrics))
        return outcomes


Source = JobSource | LearnerSource


def source(kind: own_scores.Job | Learner, rng: np.random.Generator, configs: int) -> Source:
    """For at most so many configs."""
    if isinstance(kind, Learner):
        return LearnerSource(kind, rng, configs)
    return JobSource(kind, rng, configs)
