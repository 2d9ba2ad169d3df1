"""`tune`: a joint search of several settings, in which Optuna proposes and a paired test prunes."""

import logging
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from knobwise.analysis.report.wording import Figures
from knobwise.analysis.selection.record import Search
from knobwise.analysis.statistics.verdicts import gain
from knobwise.designs.search.conclusion import conclude, concluding_seconds
from knobwise.designs.search.context import SearchContext
from knobwise.designs.search.design import SearchDesign
from knobwise.designs.search.fold_holdout import FoldHoldout
from knobwise.designs.search.holdout import Holdout
from knobwise.designs.search.narrowing import EarlierResults, Narrowed
from knobwise.designs.search.pruner import Candidate, PairedPruner
from knobwise.designs.search.seed_holdout import SeedHoldout
from knobwise.designs.study import StudyDesign
from knobwise.designs.suite import Suite
from knobwise.errors import InputError
from knobwise.hashing import digest
from knobwise.runner import Runner
from knobwise.search_spaces.config import Config
from knobwise.search_spaces.given_space import given_space
from knobwise.search_spaces.keys import TuneKeys
from knobwise.search_spaces.space import Axis, Choices, factors_of
from knobwise.wording import counted

if TYPE_CHECKING:
    from knobwise.designs.search.proposer import Proposer

log = logging.getLogger(__name__)

_CONFIGS, _MOST_CONFIGS = 50, 10_000
_FEWEST_IN_PARALLEL, _FEWEST_WAVES = 4, 4
_SLOTS_TO_GROW_TO = 16
"""An autoscaler adds only what is asked for, and does not tell its limit."""


@dataclass(frozen=True)
class Tune(SearchDesign):
    study: StudyDesign
    """Its results may be in the store."""
    factors: list[Choices]
    space: list[Axis]
    """Empty if it is to come from the study's factors."""
    examples: list[Config]
    """A config of each model that it may try."""
    configs: int
    keys: TuneKeys
    section: dict[str, Any]
    """`keys` as they were given, with the space."""

    @classmethod
    def of(cls, suite: Suite, configs: int | None = None, seconds: float | None = None) -> "Tune":
        """With both limits the search ends at the first. A time alone lifts the study's count."""
        if configs is not None and not 1 <= configs <= _MOST_CONFIGS:
            raise InputError(f"--configs must be from 1 to {_MOST_CONFIGS:,}, not {configs}.")
        design = suite.only_study()
        context, study = SearchContext.of(design), design.study
        baseline = context.config([], context.part)
        factors, space = factors_of(study), given_space(study, baseline.settings)
        if not (factors or space):
            problem = (
                "there is nothing to search. Add `factors`, or a space such as "
                "`tune: {space: {maps: {low: 50, high: 600, log: true}}}`."
            )
            raise study.document.error((), problem)
        checked = [context.check(one) for axis in [*factors, *space] for one in axis.examples]
        examples = {config.model.name: config for config in reversed([baseline, *checked])}
        keys = study.keys.tune.model_copy(update={"space": {}})
        configs = configs or (_MOST_CONFIGS if seconds else keys.configs or _CONFIGS)
        models = list(examples.values())
        section = study.tune_section
        return cls(context, seconds, design, factors, space, models, configs, keys, section)

    @property
    def study_keys(self) -> dict[str, Any]:
        return super().study_keys | {"tune": self.section}

    @property
    def flags(self) -> list[str]:
        is_timed = self.seconds and self.configs == _MOST_CONFIGS
        return [] if is_timed else ["--configs", str(self.configs)]

    def run(self, runner: Runner) -> Search:
        from optuna.distributions import distribution_to_json

        from knobwise.designs.search.proposer import Proposer, distribution, quiet_optuna

        runner.expect(self.examples)
        holdout = self._holdout(runner)
        context = holdout.context
        earlier = EarlierResults(holdout, self.factors, self.study.record(runner.tracker.records))
        found = self._narrowed(earlier, holdout)
        baseline = Candidate(context.config([], context.part), holdout.replicates, [], {})
        pruner = PairedPruner(runner, holdout.pruning_test(), baseline)
        pruner.add(baseline, whole=True)
        key = digest([baseline.config.id, [[axis.name, str(axis)] for axis in found.axes]])
        parallel = self.keys.parallel or runner.tracker.parallel(key, lambda: self._width(runner))
        with quiet_optuna():
            proposer = Proposer(context, found.axes, earlier.gains(), holdout.replicates)
            self._search(proposer, pruner, holdout, runner, parallel)
            importance = proposer.importance()
        if proposer.refusal:
            log.warning("Some combinations were passed over. %s", proposer.refusal)
        searched = {axis.name: distribution_to_json(distribution(axis)) for axis in found.axes}
        space = [replace(one, distribution=searched.get(one.name)) for one in found.dimensions]
        search = conclude(holdout, pruner, runner, "tune", space, earlier.summaries())
        warnings = [*earlier.warnings(), *search.warnings]
        return replace(search, importance=importance, warnings=warnings)

    def _holdout(self, runner: Runner) -> Holdout:
        if not self.context.is_job:
            return FoldHoldout.measure(self.context, self.keys.replicates, runner)
        given = self.keys.replicates if "replicates" in self.keys.model_fields_set else None
        return SeedHoldout.measure(self.context, given, runner)

    def _search(
        self,
        proposer: "Proposer",
        pruner: PairedPruner,
        holdout: Holdout,
        runner: Runner,
        parallel: int,
    ) -> None:
        def fill() -> bool:
            """False once the budget or the space is used up."""
            while len(pruner.under_way) < parallel:
                has_room = self._has_room(pruner, holdout, runner)
                if not (has_room and (candidate := proposer.propose())):
                    return False
                pruner.add(candidate)
            return True

        is_open = fill()
        for candidate in pruner.results():
            if candidate.state == "complete" and pruner.lead(candidate) > 0:
                pruner.leader = candidate
            if candidate is not pruner.baseline:
                proposer.tell(candidate, _gain(candidate, pruner))
            _log_result(candidate, pruner)
            is_open = is_open and fill()

    def _narrowed(self, earlier: EarlierResults, holdout: Holdout) -> Narrowed:
        found = earlier.given(self.space) if self.space else earlier.narrowed()
        log.info("The search sees %s. Its space:", holdout.seen)
        for dimension in found.dimensions:
            log.info("  %s: %s (%s)", dimension.name, dimension.values, dimension.reason)
        return found

    def _width(self, runner: Runner) -> int:
        """A proposal for each slot, but few enough at a time for TPE to learn as it goes."""
        slots = runner.slots()
        if runner.executor.may_grow:
            slots = max(slots, _SLOTS_TO_GROW_TO)
        return max(_FEWEST_IN_PARALLEL, min(slots + 1, self.configs // _FEWEST_WAVES))

    def _has_room(self, pruner: PairedPruner, holdout: Holdout, runner: Runner) -> bool:
        if len(pruner.candidates) > self.configs:
            return False
        if self.seconds is None:
            return True
        begun = [len(one.fits) * one.cost for one in pruner.candidates.values() if one.fits]
        proposals = (len(pruner.under_way) + 1) * sum(begun) / max(len(begun), 1)
        to_come = (proposals + concluding_seconds(holdout, pruner)) / runner.slots()
        return not begun or runner.seconds() + to_come < self.seconds


def _gain(candidate: Candidate, pruner: PairedPruner) -> float | None:
    if candidate.score is None or pruner.baseline.score is None:
        return None
    return gain(candidate.score - pruner.baseline.score, pruner.test.metric)


def _log_result(candidate: Candidate, pruner: PairedPruner) -> None:
    number = list(pruner.candidates).index(candidate.config.id)  # as in the report
    if candidate.score is None:
        log.warning("%d. %s failed. %s", number, candidate.name, candidate.cause)
        return
    score = Figures(pruner.test.metric).score(candidate.score)
    if candidate.state == "stopped":
        score = f"stopped after {counted(len(candidate.fits), 'fit')} at about {score}"
    if candidate is pruner.leader and number > 0:
        score += ", the best so far"
    log.info("%d. %s: %s", number, candidate.name, score)
