"""The base class of the designs that a study's `design` key can name."""

import itertools
import math
from abc import abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any, Self

from knobwise.designs.auto import AutoReplicates
from knobwise.designs.design import Design
from knobwise.designs.retune import Retune, candidates, check_retune
from knobwise.errors import InputError
from knobwise.records import Level, Manifest, StudyRecord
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
Reader = Callable[[Sequence[Manifest]], list[StudyRecord]]


class StudyDesign(Design[None]):
    """A study's table of levels, which it has on each data set and for each `across` value."""

    study: Study
    """Where it came from a study file, and has not been pickled."""

    needs_text = False
    """The baseline's model alone decides how the data is read, so a new level changes no other."""

    def __init__(self, manifest: Manifest) -> None:
        self.manifest = manifest
        self.configs: dict[str, Config] = {}
        self._retune: Retune = {}
        self._auto: AutoReplicates | None = None

    def read(self, study: Study) -> None:
        """Check and keep what this design needs of the study's keys, before `levels` is asked."""

    @abstractmethod
    def levels(self, factors: Factors) -> Iterable[Combination]:
        """The rows of the table, after the baseline's."""

    def comparison(self, level: Combination) -> list[tuple[Combination, float]]:
        """The weighted sum of rows that a level's row reports. `{}` is the baseline."""
        return [(level, 1.0), ({}, -1.0)]

    def first_tasks(self) -> list[Task]:
        replicates = min(self.manifest.looks or [self.manifest.most_replicates])
        return [task for config in self.configs.values() for task in config.tasks(replicates)]

    def next_tasks(self, runner: Runner) -> list[Task]:
        """For a design that adapts: the trials that it wants, now that the earlier ones have ended.

        It may repeat those. It replaces `manifest` if it adds levels.
        """
        return self._looks().needed(runner) if self.manifest.looks else []

    def likely_tasks(self, runner: Runner) -> list[Task]:
        """A guess at `next_tasks` while the last trials run, for the workers that would idle."""
        return self._looks().likely(runner) if self.manifest.looks else []

    def _looks(self) -> AutoReplicates:
        if self._auto is None or self._auto.manifest is not self.manifest:
            self._auto = AutoReplicates(self.manifest, self.configs)
        return self._auto

    def record(self, read: Reader) -> StudyRecord:
        """What a store has of the study. The levels that those results call for are added."""
        return read([self.manifest])[0]

    @property
    def name(self) -> str:
        return self.manifest.name

    @property
    def requirements(self) -> list[str]:
        return self.manifest.study["requirements"]

    def run(self, runner: Runner) -> None:
        """As one stage of a search. A whole study is run by its `Suite`."""
        runner.tracker.add_study(self.manifest)
        tasks = self.first_tasks()
        runner.submit(tasks)
        runner.wait(tasks)

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key != "study"}

    @classmethod
    def of(cls, study: Study) -> Self:
        """Check every level, then load the data and name every trial. No resource is loaded."""
        design = cls(study.empty_manifest())
        design.study, design._retune = study, study.retune
        design.read(study)
        levels = [{}, *design.levels(study.factors)]
        check_size(study, len(levels))
        panels = [
            dict(zip(study.across, values, strict=True))
            for values in itertools.product(*study.across.values())
        ]
        models = [
            study.resolver.resolve([study.baseline, *panel.values(), *_changes(level)])[0]
            for panel in panels
            for level in levels
        ]
        check_retune(study, models)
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
        levels = [{}, *self.levels(factors)]
        tried = {_key(one): candidates(self._retune, _changes(one), config_with) for one in levels}
        configs = {key: own[0] for key, own in tried.items()}
        for level in levels:
            config, key = configs[_key(level)], _key(level)
            simpler = (configs.get(key - {part}) for part in key if len(key) > 1)
            if any(other and other.id == config.id for other in simpler):
                continue  # one of its parts changes nothing
            terms = self.comparison(level) if level else []
            comparison = [(configs[_key(row)].id, weight) for row, weight in terms]
            data = config.data.dataset.name
            self.add_level(Level(data, across, _names(level), config.id, comparison), *tried[key])

    def add_level(self, level: Level, *configs: Config) -> None:
        """With its config, or with its candidates for `retune`."""
        manifest, ids = self.manifest, [config.id for config in configs]
        for config in configs:
            if config.id not in self.configs:
                self.configs[config.id] = config
                manifest.configs[config.id] = config.record(manifest.most_replicates)
                manifest.truths[level.data] = config.data.truth
        if self._retune and manifest.candidates.setdefault(level.config, ids) != ids:
            raise InputError(
                f"With the first values of `retune`, {level.label} is the same as another level. "
                "List other values first."
            )
        manifest.levels.append(level)


def _changes(combination: Combination) -> list[Change]:
    """Another model comes last, so that it drops the settings that it does not have."""
    return sorted(combination.values(), key=lambda change: change.model is not None)


def _names(combination: Combination) -> dict[str, str]:
    return {factor: change.name for factor, change in combination.items()}


def _key(combination: Combination) -> frozenset[tuple[str, str]]:
    return frozenset(_names(combination).items())


def check_size(study: Study, rows: int) -> None:
    keys = study.keys
    if (levels := rows * math.prod(map(len, keys.across.values()))) > MAX_LEVELS:
        problem = f"it has {levels:,} levels, and the limit is {MAX_LEVELS:,}. Split it."
        raise study.document.error((), problem)
    configs = levels * max(len(keys.data), 1) * math.prod(map(len, keys.retune.values()))
    if (trials := configs * keys.most_replicates * keys.fold_count) > MAX_TRIALS:
        key = "max_replicates" if keys.replicates == "auto" else "replicates"
        problem = f"it has {trials:,} trials, and the limit is {MAX_TRIALS:,}. Lower `{key}`."
        raise study.document.error((), problem)
