"""`recipe`: the advice of Zhang & Wallace 2015 for a new data set, as one study for each stage."""

import logging
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from knobwise.analysis.report.wording import Figures
from knobwise.analysis.selection.paired_test import PairedTest
from knobwise.analysis.selection.record import Dimension, Search
from knobwise.designs.search.conclusion import conclude, concluding_seconds
from knobwise.designs.search.context import SearchContext
from knobwise.designs.search.design import SearchDesign
from knobwise.designs.search.fold_holdout import FoldHoldout
from knobwise.designs.search.pruner import WORTHWHILE, Candidate, PairedPruner
from knobwise.designs.suite import Suite
from knobwise.runner import Runner
from knobwise.search_spaces.changes import Change
from knobwise.search_spaces.config import Config
from knobwise.text.tokens import corpus_of
from knobwise.values import label
from knobwise.wording import counted

log = logging.getLogger(__name__)

_LONG_TEXT = 40
"""Tokens, on average, from which regions wider than 10 are tried too."""
_FIXED_COST = 0.3
"""About the share of the baseline's time that does not grow with its filters."""
_TYPICAL_COST = 1.5
"""Of a level, as a multiple of the baseline's."""


def _levels(setting: str, values: Sequence[Any]) -> list[Change]:
    return [Change.of(label(value), {setting: value}) for value in values]


def _vectors_level(name: str) -> Change:
    """A file is found from the current folder, wherever the study is."""
    if Path(name).is_file():
        return Change.of(Path(name).name, {"vectors": str(Path(name).resolve())})
    return Change.of(name, {"vectors": name})


@dataclass(frozen=True)
class Stage:
    name: str
    levels: list[Change]
    """The most telling first, since a budget cuts from the end."""


@dataclass(frozen=True)
class Recipe(SearchDesign):
    vectors: list[Change]
    named: Sequence[str] = ()
    """The vectors that the user named."""

    @property
    def flags(self) -> list[str]:
        return [word for name in self.named for word in ("--vectors", name)]

    @classmethod
    def of(
        cls, suite: Suite, vectors: Sequence[str | Path] = (), seconds: float | None = None
    ) -> "Recipe":
        """`vectors` are tried beside the baseline's, with those that the study has as levels."""
        design = suite.only_study()
        study = design.study
        if not study.keys.data:
            problem = (
                "the recipe is advice for the model cnn on labelled texts, and this study is of a "
                "job of your own. Search its settings with `knobwise tune`."
            )
            raise study.document.error(("command" if study.keys.command else "model",), problem)
        if study.keys.model != "cnn":
            problem = "the recipe is advice for the model cnn. For another, use `knobwise tune`."
            raise study.document.error(("model",), problem)
        context = SearchContext.of(design)
        kinds = [_vectors_level(os.fspath(kind)) for kind in vectors]
        kinds += (study.across | study.factors).get("vectors", [])
        static = not context.config([], context.part).settings["static"]
        kinds.append(Change.of("static" if static else "non-static", {"static": static}))
        if len(kinds) == 1:  # nothing is downloaded that the user did not name
            kinds.append(Change.of("trained", {"vectors": "trained"}))
        for kind in kinds:
            context.check(kind)
        distinct = list({kind.name: kind for kind in kinds}.values())
        return cls(context, seconds, distinct, [os.fspath(one) for one in vectors])

    def run(self, runner: Runner) -> Search:
        runner.expect([self.context.config([], self.context.part)])
        return _RecipeRun(self, runner).search()

    def stages(self, best_size: Callable[[], int]) -> list[Callable[[], Stage]]:
        """Pooling has none: the advice is to keep 1-max."""
        part = self.context.part.dataset
        are_long = len(corpus_of(part).tokens.ids) / len(part) > _LONG_TEXT
        sizes = [3, 5, 7, 15, 2, 10, 4, 20, 30] if are_long else [3, 5, 7, 2, 10, 4]
        dropout = _levels("dropout", [0.1, 0.3, 0, 0.5])
        dropout.insert(1, Change.of("no regularisation", {"dropout": 0, "max_norm": None}))
        return [
            lambda: Stage("vectors", self.vectors),
            lambda: Stage("region-size", _levels("regions", [[size] for size in sizes])),
            lambda: Stage("region-sizes", _levels("regions", _near(best_size()))),
            lambda: Stage("maps", _levels("maps", [200, 50, 400, 100, 600])),
            lambda: Stage("activation", _levels("activation", ["tanh", "identity", "relu"])),
            lambda: Stage("dropout", dropout),
        ]


def _near(size: int) -> list[list[int]]:
    starts = [start for start in (size - 1, size, size - 2) if start >= 1]
    first, *others = [[start, start + 1, start + 2] for start in starts]
    return [first, [size] * 3, *others]


@dataclass
class _RecipeRun:
    """The state of a recipe while it runs."""

    recipe: Recipe
    runner: Runner
    replicates: int = 1
    pruner: PairedPruner = field(init=False)

    def search(self) -> Search:
        context, stages = self.recipe.context, self.recipe.stages(self._best_size)
        size, whole = len(context.part.dataset), len(context.whole.dataset)
        log.info("The recipe sees %s of the %s examples.", f"{size:,}", f"{whole:,}")
        self._start(context.replicates if self.recipe.seconds is None else 1)
        if self.recipe.seconds is not None:
            levels = sum(len(stage().levels) for stage in stages)
            whole_recipe = levels * _TYPICAL_COST * self._cost(self.pruner.leader.config)
            if (affordable := min(context.replicates, int(self._time_left() / whole_recipe))) > 1:
                self._start(affordable)
        log.info("Each config gets %s.", counted(len(self.pruner.baseline.tasks), "fit"))
        steps = []
        for number, make in enumerate(stages, start=1):
            later = sum(len(stage().levels) for stage in stages[number:])
            steps.append(self._run(number, self._sized(make(), later)))
        return conclude(self._holdout, self.pruner, self.runner, "recipe", steps, {})

    @property
    def _holdout(self) -> FoldHoldout:
        return FoldHoldout(self.recipe.context, self.replicates)

    def _start(self, replicates: int) -> None:
        context, self.replicates = self.recipe.context, replicates
        baseline = Candidate(self._config([]), replicates, [], {})
        self.pruner = PairedPruner(
            self.runner, PairedTest(context.part.truth, context.metric), baseline
        )
        self.pruner.add(baseline, whole=True)
        list(self.pruner.results())

    def _config(self, changes: Sequence[Change]) -> Config:
        context = self.recipe.context
        return context.config(changes, context.part)

    def _sized(self, stage: Stage, later_levels: int) -> Stage:
        """Without the leader's own level, and those that the stage's share of the time lacks."""
        leader, kept = self.pruner.leader, []
        left = self._time_left() * len(stage.levels) / (len(stage.levels) + later_levels)
        for level in stage.levels:
            config = self._config([*leader.changes, level])
            cost = 0 if config.id in self.pruner.candidates else self._cost(config)
            if config.id != leader.config.id and cost <= left:
                kept.append(level)
                left -= cost
        return replace(stage, levels=kept)

    def _time_left(self) -> float:
        """In seconds of one slot."""
        if self.recipe.seconds is None:
            return float("inf")
        left = (self.recipe.seconds - self.runner.seconds()) * self.runner.slots()
        return max(left - concluding_seconds(self._holdout, self.pruner), 0)

    def _cost(self, config: Config) -> float:
        leader = self.pruner.leader
        growth = self._work(config) / self._work(leader.config)
        return len(leader.tasks) * leader.cost * growth

    def _work(self, config: Config) -> float:
        ratio = _filter_rows(config) / _filter_rows(self.pruner.baseline.config)
        return _FIXED_COST + (1 - _FIXED_COST) * ratio

    def _run(self, number: int, stage: Stage) -> Dimension:
        """Run the stage as a study whose baseline is the leader, and let its best level lead."""
        context, pruner, start = self.recipe.context, self.pruner, self.pruner.leader
        if not stage.levels:
            log.warning(
                "Stage %d, %s: skipped, as its share of the budget is too small.",
                number,
                stage.name,
            )
            return Dimension(stage.name, "-", "skipped for lack of time")
        tried = ", ".join(level.name for level in stage.levels)
        log.info("Stage %d, %s: trying %s.", number, stage.name, tried)
        study = context.study(
            start.changes,
            {stage.name: stage.levels},
            context.part,
            name=f"{self.recipe.name}-recipe-{number}-{stage.name}",
            baseline=dict(start.config.settings),
            across={},
            factors={stage.name: {one.name: one.settings for one in stage.levels}},
            replicates=self.replicates,
        )
        study.run(self.runner)
        rivals = {self._candidate(stage, level): level for level in stage.levels}
        list(pruner.results())
        pruner.leader = self._choose(stage, [start, *rivals])
        assert pruner.leader.score is not None
        choice = f"chose {rivals[pruner.leader].name}" if pruner.leader in rivals else "no change"
        outcome = f"{choice}: {Figures(context.metric).score(pruner.leader.score)}"
        log.info("Stage %d, %s: %s.", number, stage.name, outcome)
        return Dimension(stage.name, tried, outcome)

    def _candidate(self, stage: Stage, level: Change) -> Candidate:
        leader = self.pruner.leader
        config = self._config(changes := [*leader.changes, level])
        if config.id not in self.pruner.candidates:
            candidate = Candidate(config, self.replicates, changes, leader.params | _params(level))
            self.pruner.add(candidate, whole=True)
        return self.pruner.candidates[config.id]

    def _choose(self, stage: Stage, candidates: list[Candidate]) -> Candidate:
        """Of those that are as good as the best, the one with fewest maps, or else the leader."""
        pruner, leader = self.pruner, self.pruner.leader
        scored = [candidate for candidate in candidates if candidate.score is not None]
        best = max(scored, key=pruner.lead)
        bar = pruner.lead(best) - WORTHWHILE * pruner.test.metric.margin
        close = [candidate for candidate in scored if pruner.lead(candidate) >= bar]
        if stage.name == "maps":
            return min(close, key=lambda candidate: candidate.config.settings["maps"])
        return leader if leader in close else best

    def _best_size(self) -> int:
        """The best single region size so far, or else the middle one of the leader's."""
        scored = [
            candidate
            for candidate in self.pruner.candidates.values()
            if candidate.score is not None
        ]
        single = [
            candidate for candidate in scored if len(candidate.config.settings["regions"]) == 1
        ]
        regions = max(single or [self.pruner.leader], key=self.pruner.lead).config.settings[
            "regions"
        ]
        return int(regions[len(regions) // 2])


def _params(level: Change) -> dict[str, str]:
    """A file of vectors goes by the level's name."""
    return {
        key: level.name if key == "vectors" else label(value)
        for key, value in level.settings.items()
    }


def _filter_rows(config: Config) -> int:
    return int(config.settings["maps"] * sum(config.settings["regions"]))
