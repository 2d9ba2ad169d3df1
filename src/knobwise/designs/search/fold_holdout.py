"""The holdout of labelled data: some of its folds, or the test part of a fixed split."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from knobwise.analysis.findings import Summary
from knobwise.analysis.regression_metric import regression_metric
from knobwise.analysis.selection.confirmation import HeldBack, replicates_to_confirm
from knobwise.analysis.selection.folds import record_on
from knobwise.analysis.selection.paired_test import PairedTest
from knobwise.analysis.selection.record import Finalist, Search
from knobwise.analysis.statistics.regression_caveats import search_warnings
from knobwise.analysis.statistics.replicates import Replicates
from knobwise.designs.search.context import SearchContext
from knobwise.designs.search.fit_size import size_warnings
from knobwise.designs.search.holdout import Holdout
from knobwise.designs.search.pruner import Candidate
from knobwise.records import Outcome, StudyRecord
from knobwise.runner import Runner
from knobwise.search_spaces.config import Config, Task


@dataclass(frozen=True)
class FoldHoldout(Holdout):
    @classmethod
    def measure(cls, context: SearchContext, replicates: int, runner: Runner) -> "FoldHoldout":
        """For regression, run the baseline, whose errors give the margin and the digits."""
        if context.whole.dataset.is_regression:
            study = context.study([], {}, context.part, replicates=replicates)
            tasks = study.first_tasks()
            runner.tracker.name_proposal(tasks[0].config.id, "baseline")
            runner.submit(tasks)
            results = zip(tasks, runner.wait(tasks), strict=True)
            outcomes = {task.id: one for task, one in results if isinstance(one, Outcome)}
            metric = regression_metric(StudyRecord(study.manifest, outcomes, {}))
            context = replace(context, metric=metric)
        return cls(context, replicates)

    @property
    def name(self) -> str:
        return "held-back examples"

    @property
    def sizes(self) -> tuple[int, int]:
        context = self.context
        return len(context.part.dataset), int(np.isin(context.whole.folds, context.held_back).sum())

    @property
    def seen(self) -> str:
        part, whole = self.context.part.dataset, self.context.whole.dataset
        return f"{len(part):,} of the {len(whole):,} examples"

    @property
    def cost(self) -> float:
        context = self.context
        larger = len(context.whole.dataset) / len(context.part.dataset)
        return len(context.held_back) * self._confirming * larger

    def pruning_test(self) -> PairedTest:
        return PairedTest(self.context.part.truth, self.context.metric)

    def for_verdicts(self, study: StudyRecord) -> StudyRecord:
        return study

    def for_gains(self, study: StudyRecord) -> StudyRecord | None:
        searched = range(self.context.held_back.start)
        return record_on(study, searched) if searched else None

    def tasks(self, config: Config) -> list[Task]:
        """Those that the study itself would have on the held-back folds."""
        return [one for one in config.tasks(self._confirming) if one.fold in self.context.held_back]

    def scorer(self) -> HeldBack:
        return HeldBack(self.context.whole.truth, self.context.held_back, self.context.metric)

    def scored(self, config: Config, outcomes: Mapping[str, Outcome]) -> Replicates:
        return self.scorer().replicates(config.record(self._confirming), outcomes)

    def qualified(
        self,
        search: Search,
        candidates: Iterable[Candidate],
        finalists: Mapping[Candidate, Finalist],
        studied: Mapping[str, Summary],
    ) -> Search:
        return replace(
            search,
            covers_training_set=self.context.whole.dataset.parts is None,
            warnings=[
                *size_warnings(self.context, candidates, finalists, studied),
                *search_warnings(self.context.part.truth, [one.fits for one in finalists]),
            ],
        )

    @property
    def _confirming(self) -> int:
        return replicates_to_confirm(self.context.replicates, len(self.context.held_back))
