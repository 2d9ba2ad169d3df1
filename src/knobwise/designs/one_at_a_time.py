"""One factor at a time: each level against the baseline, and the pairs of `interactions`."""

from dataclasses import replace
from itertools import product
from typing import Self

from knobwise.analysis import screening
from knobwise.analysis.analyse import analyse
from knobwise.analysis.auto import Allotment
from knobwise.analysis.statistics.verdicts import gain
from knobwise.designs.pairs import pairs_of
from knobwise.designs.study import Combination, Factors, Reader, StudyDesign
from knobwise.records import Level, Manifest, StudyRecord
from knobwise.runner import Runner
from knobwise.search_spaces.config import Config, Task
from knobwise.search_spaces.study import Study


class OneAtATime(StudyDesign):
    """If `interactions: all` gives too many pairs, they wait in `reserve` for a screen."""

    def __init__(self, manifest: Manifest) -> None:
        super().__init__(manifest)
        self.pairs: list[tuple[str, str]] = []
        self.reserve: list[tuple[Level, list[Config]]] = []

    def read(self, study: Study) -> None:
        self.pairs = pairs_of(study)

    def levels(self, factors: Factors) -> list[Combination]:
        alone = [{factor: level} for factor, levels in factors.items() for level in levels]
        return alone + [
            dict(zip(pair, levels, strict=True))
            for pair in self.pairs
            for levels in product(*(factors[name] for name in pair))
        ]

    @classmethod
    def of(cls, study: Study) -> Self:
        design = super().of(study)
        whole, configs = design.manifest, design.configs
        plans = screening.panels_of(whole.levels)
        screened = [plan for plan in plans if screening.is_screened(whole, plan)]
        waiting = {id(level) for plan in screened for level in plan if len(level.factors) > 1}
        if waiting:
            design.manifest = replace(whole, configs={}, levels=[], candidates={})
            design.configs = {}
            for level in whole.levels:
                own = [configs[key] for key in whole.candidates_of(level.config)]
                if id(level) in waiting:
                    design.reserve.append((level, own))
                else:
                    design.add_level(level, *own)
        return design

    def next_tasks(self, runner: Runner) -> list[Task]:
        if self.reserve:
            self._add_pairs(runner.record(self.manifest))
            return self.first_tasks() + super().next_tasks(runner)
        return super().next_tasks(runner)

    def record(self, read: Reader) -> StudyRecord:
        found = super().record(read)
        if not self.reserve:
            return found
        ended = map(found.ended_replicates, self.manifest.configs.values())
        if min(ended) < min(screening.REPLICATES, self.manifest.most_replicates):
            return found
        self._add_pairs(found)
        return super().record(read)

    def _add_pairs(self, record: StudyRecord) -> None:
        manifest = self.manifest
        seen = Allotment(dict.fromkeys(manifest.configs, screening.REPLICATES)).applied_to(record)
        findings = analyse(seen)
        self.manifest = replace(  # the tracker may still be reading the one that it was given
            manifest,
            configs={**manifest.configs},
            levels=[*manifest.levels],
            candidates={**manifest.candidates},
        )
        for plan, panel in zip(screening.panels_of(manifest.levels), findings.panels, strict=True):
            gains = {
                row.key: gain(row.comparison.difference, findings.metric)
                for row in panel.rows
                if row.comparison
            }
            chosen = screening.choose_pairs(plan, gains)
            for level, configs in self.reserve:
                is_here = (level.data, level.across) == (panel.data, panel.across)
                if is_here and frozenset(level.factors.items()) in chosen:
                    self.add_level(level, *configs)
        self.reserve = []
