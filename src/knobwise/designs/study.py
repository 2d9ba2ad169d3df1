"""The base class of the designs that a study's `design` key can name."""

import itertools
import math
from abc import abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any, Self

from knobwise.designs.design import Design
from knobwise.records import Level, Manifest
from knobwise.runner import Runner
from knobwise.search_spaces.changes import Change
from knobwise.search_spaces.config import Config, FoldedData, Task
from knobwise.search_spaces.datasets import folded_data
from knobwise.search_spaces.study import Study

MAX_LEVELS = 10_000
MAX_TRIALS = 1_000_000

Factors = Mapping[str, Sequence[Change]]
Combination = dict[str, Change]
"""A level for each of some factors. The others stay at the baseline."""


class StudyDesign(Design[None]):
    """A study's table of levels, which it has on each data set and for each `across` value."""

    study: Study
    """Where it came from a study file, and has not been pickled."""

    needs_text = False
    """The baseline's model alone decides how the data is read, so a new level changes no other."""

    def __init__(self, manifest: Manifest) -> None:
        self.manifest = manifest
        self.configs: dict[str, Config] = {}

    @abstractmethod
    def levels(self, factors: Factors) -> Iterable[Combination]:
        """The rows of the table, after the baseline's."""

    def comparison(self, level: Combination) -> list[tuple[Combination, float]]:
        """The weighted sum of rows that a level's row reports. `{}` is the baseline."""
        return [(level, 1.0), ({}, -1.0)]

    def first_tasks(self) -> list[Task]:
        replicates = self.manifest.study["replicates"]
        return [task for config in self.configs.values() for task in config.tasks(replicates)]

    def next_tasks(self, runner: Runner) -> list[Task]:
        """For a design that adapts: the trials to add, now that all the earlier ones have ended."""
        return []

    @property
    def name(self) -> str:
        return self.manifest.name

    @property
    def requirements(self) -> list[str]:
        return self.manifest.study["requirements"]

    def run(self, runner: Runner) -> None:
        runner.tracker.add_study(self.manifest)
        tasks = self.first_tasks()
        while tasks:
            runner.submit(tasks)
            runner.wait(tasks)
            tasks = self.next_tasks(runner)

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key != "study"}

    @classmethod
    def of(cls, study: Study) -> Self:
        """Check every level, then load the data and name every trial. No resource is loaded."""
        design = cls(study.empty_manifest())
        design.study = study
        levels = [{}, *design.levels(study.factors)]
        _check_size(study, len(levels))
        panels = [
            dict(zip(study.across, values, strict=True))
            for values in itertools.product(*study.across.values())
        ]
        models = [
            study.resolver.resolve([study.baseline, *panel.values(), *level.values()])[0]
            for panel in panels
            for level in levels
        ]
        design.needs_text = models[0].needs_text

        def config(data: FoldedData, panel: Combination, changes: Sequence[Change]) -> Config:
            return study.resolver.config([study.baseline, *panel.values(), *changes], data)

        folded = folded_data(study, needs_text=design.needs_text)
        design.manifest = study.empty_manifest([data.dataset for data in folded])
        for data in folded:
            for panel in panels:
                design.add_panel(study.factors, partial(config, data, panel), _names(panel))
        return design

    def add_panel(
        self,
        factors: Factors,
        config_with: Callable[[Sequence[Change]], Config],
        across: dict[str, str],
    ) -> None:
        """Add the baseline and every level, on one data set and for one set of `across` values."""
        manifest = self.manifest
        levels = [{}, *self.levels(factors)]
        configs = {_key(level): config_with(list(level.values())) for level in levels}
        for level in levels:
            config = configs[_key(level)]
            data = config.data.dataset.name
            if config.id not in self.configs:
                self.configs[config.id] = config
                manifest.configs[config.id] = config.record(manifest.study["replicates"])
                manifest.truths[data] = config.data.truth
            terms = self.comparison(level) if level else []
            comparison = [(configs[_key(row)].id, weight) for row, weight in terms]
            manifest.levels.append(Level(data, across, _names(level), config.id, comparison))


def _names(combination: Combination) -> dict[str, str]:
    return {factor: change.name for factor, change in combination.items()}


def _key(combination: Combination) -> frozenset[tuple[str, str]]:
    return frozenset(_names(combination).items())


def _check_size(study: Study, rows: int) -> None:
    keys = study.keys
    if (levels := rows * math.prod(map(len, keys.across.values()))) > MAX_LEVELS:
        problem = f"it has {levels:,} levels, and the limit is {MAX_LEVELS:,}. Split it."
        raise study.document.error((), problem)
    if (trials := levels * max(len(keys.data), 1) * keys.replicates * keys.fold_count) > MAX_TRIALS:
        problem = f"it has {trials:,} trials, and the limit is {MAX_TRIALS:,}. Lower `replicates`."
        raise study.document.error((), problem)
