"""The holdout of a job that gives its own scores: fresh seeds, and some of its items."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from knobwise.analysis.findings import Summary
from knobwise.analysis.metrics.own import OwnMetric
from knobwise.analysis.own_metric import own_metric
from knobwise.analysis.selection.own_scores import (
    OwnHeldBack,
    OwnPairedTest,
    held_back_items,
    searched_part,
)
from knobwise.analysis.selection.record import Finalist, JobRuns, Search
from knobwise.analysis.statistics.replicates import Replicates
from knobwise.designs.search.context import SearchContext
from knobwise.designs.search.holdout import Holdout
from knobwise.designs.search.pruner import Candidate
from knobwise.records import Outcome, StudyRecord
from knobwise.runner import Runner
from knobwise.search_spaces.config import Config, Task
from knobwise.wording import counted

_FEWEST_FRESH_SEEDS = 5
_SEEDS_WITHOUT_FOLDS = 3
"""By default. One run of each config would show no noise, and the luckiest would win."""
_WINNERS_DIGITS = 3


@dataclass(frozen=True)
class SeedHoldout(Holdout):
    items: tuple[int, int]
    """How many the baseline is searched on, and how many are held back. Zeros if none is."""
    has_items: bool

    @classmethod
    def measure(
        cls, context: SearchContext, replicates: int | None, runner: Runner
    ) -> "SeedHoldout":
        """Run the baseline, whose scores give the margin and the digits, and show the items."""
        folds = context.part.fold_count
        replicates = replicates or (_SEEDS_WITHOUT_FOLDS if folds == 1 else 1)
        study = context.study([], {}, context.part, replicates=replicates)
        tasks = study.first_tasks()
        runner.tracker.name_proposal(tasks[0].config.id, "baseline")
        runner.submit(tasks)
        results = zip(tasks, runner.wait(tasks), strict=True)
        # The search itself reports a baseline that failed.
        outcomes = {task.id: one for task, one in results if isinstance(one, Outcome)}
        metric = own_metric(searched_part(StudyRecord(study.manifest, outcomes, {})))
        fits = list(outcomes.values())[:folds]
        has_items = bool(fits) and all(
            fit.items and metric.name in fit.items.scores for fit in fits
        )
        items = _divided(fits) if has_items else (0, 0)
        return cls(replace(context, metric=metric), replicates, items, has_items)

    @property
    def name(self) -> str:
        if self.items[1]:
            return "held-back items"
        return "fresh seeds" if self._runs.fresh_seeds else "same runs"

    @property
    def sizes(self) -> tuple[int, int]:
        return self.items

    @property
    def seen(self) -> str:
        seeds = f"up to {counted(self._runs.searched_seeds, 'seed')} of each config"
        if not self.items[1]:
            return seeds
        return f"{self.items[0]:,} of the {sum(self.items):,} items, and {seeds}"

    @property
    def cost(self) -> float:
        return self._runs.fresh_seeds * self._folds

    def pruning_test(self) -> OwnPairedTest:
        return OwnPairedTest(self._folds, self.context.metric)

    def for_verdicts(self, study: StudyRecord) -> StudyRecord:
        return searched_part(study)

    def for_gains(self, study: StudyRecord) -> StudyRecord:
        return searched_part(study)

    def tasks(self, config: Config) -> list[Task]:
        """A deterministic job has only the runs of the search."""
        tasks = (config.task(number, fold) for number in self._fresh for fold in range(self._folds))
        return list({task.id: task for task in tasks}.values())

    def scorer(self) -> OwnHeldBack:
        return OwnHeldBack(self._folds, self.context.metric)

    def scored(self, config: Config, outcomes: Mapping[str, Outcome]) -> Replicates:
        """Items that the search saw cannot stand for new ones, so then only whole runs count."""
        if not self.items[1]:
            outcomes = {trial: replace(fit, items=None) for trial, fit in outcomes.items()}
        return self.scorer().replicates(config.record(self._fresh.stop), outcomes)

    def qualified(
        self,
        search: Search,
        candidates: Iterable[Candidate],
        finalists: Mapping[Candidate, Finalist],
        studied: Mapping[str, Summary],
    ) -> Search:
        runs, metric, warnings = self._runs, search.metric, []
        fits = [(n % self._folds, fit) for one in finalists for n, fit in enumerate(one.fits)]
        if self.items[1] and OwnMetric(metric.name, self._folds, fits).evidence == "items":
            runs = replace(runs, evidence="items")
        if self.has_items and not self.items[1]:
            warnings.append("There are too few items or groups to hold some back. Give 40 or more.")
        if runs.fresh_seeds and not any(one.interval for one in finalists.values()):
            warnings.append(
                "Every seed gave the same score, so there is no noise to judge by. Have the job "
                "use its seed, or set `fit.deterministic = True` for a function that has no noise."
            )
        if size := abs(search.best.estimate):  # a loss may end far below the baseline's
            needed = _WINNERS_DIGITS - 1 - math.floor(math.log10(size))
            metric = replace(metric, decimals=max(metric.decimals or 0, needed))
        return replace(search, metric=metric, job=runs, warnings=warnings)

    @property
    def _folds(self) -> int:
        return self.context.whole.fold_count

    @property
    def _fresh(self) -> range:
        """Replicates after those of the search, and of the study that narrowed it."""
        first = max(self.replicates, self.context.manifest.most_replicates)
        return range(first, first + max(_FEWEST_FRESH_SEEDS, self.context.replicates))

    @property
    def _runs(self) -> JobRuns:
        if self.context.config([], self.context.whole).model.deterministic:
            return JobRuns(1, 0, self._folds)
        return JobRuns(self.replicates, len(self._fresh), self._folds)


def _divided(fits: Sequence[Outcome]) -> tuple[int, int]:
    """The searched and the held-back items of one replicate, if each fold can be divided."""
    masks = [held for fit in fits if (held := held_back_items(fit)) is not None]
    if len(masks) < len(fits):
        return 0, 0
    return sum(int((~held).sum()) for held in masks), sum(int(held.sum()) for held in masks)
