"""Give each config more fits for as long as it may yet beat the leader.

Results are looked at in the order in which they were asked for, never in the order in which they
arrive. So a search depends on its seed alone, and running it again replays it from the store.
"""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from statistics import fmean
from typing import Any, Literal

from knobwise.analysis.selection.own_scores import OwnPairedTest
from knobwise.analysis.selection.paired_test import PairedTest
from knobwise.analysis.selection.record import Proposal
from knobwise.analysis.statistics.verdicts import gain
from knobwise.budget import AROUND_A_FIT
from knobwise.errors import RunError
from knobwise.records import Failure, Outcome
from knobwise.runner import Runner
from knobwise.search_spaces.changes import Change
from knobwise.search_spaces.config import Config, Task

PruningTest = PairedTest | OwnPairedTest

WORTHWHILE = 0.25
"""The share of the study's margin below which a gain is not worth more fits."""
_SAVING, _SAVED_SECONDS = 0.2, 0.05
"""What a config must save, of a fit's time, to count as cheaper."""
_MOST_CHEAP_ONES = 3


@dataclass(eq=False)
class Candidate:
    """A config on the searched part of the data, and how far it has come."""

    config: Config
    replicates: int
    changes: list[Change]
    params: dict[str, Any]
    fits: list[Outcome] = field(default_factory=list)
    score: float | None = None
    cause: str | None = None

    @cached_property
    def tasks(self) -> list[Task]:
        return self.config.tasks(self.replicates)

    @property
    def name(self) -> str:
        return ", ".join(f"{key}={value}" for key, value in self.params.items()) or "baseline"

    @property
    def state(self) -> Literal["complete", "stopped", "failed"]:
        if self.cause:
            return "failed"
        return "complete" if len(self.fits) == len(self.tasks) else "stopped"

    @property
    def seconds(self) -> float:
        return fmean(fit.seconds for fit in self.fits) if self.fits else 0.0

    @property
    def cost(self) -> float:
        """The seconds for which one fit takes up a slot."""
        return self.seconds + AROUND_A_FIT

    def proposal(self) -> Proposal:
        seconds = self.seconds if self.fits else None
        facts = self.params, self.state, len(self.fits), self.score, seconds, self.cause
        return Proposal(self.config.id, *facts)


class PairedPruner:
    """Runs candidates in steps, and stops one when a paired test says that it cannot lead."""

    def __init__(self, runner: Runner, test: PruningTest, baseline: Candidate) -> None:
        self._runner, self.test = runner, test
        self.baseline = self.leader = baseline
        self.candidates: dict[str, Candidate] = {}
        """By config, in the order in which they were added."""
        self.under_way: deque[tuple[Candidate, list[Task]]] = deque()

    def add(self, candidate: Candidate, *, whole: bool = False) -> None:
        """Start its next fits: those up to the next look, or with `whole` all of them."""
        self.candidates[candidate.config.id] = candidate
        done, planned = len(candidate.fits), len(candidate.tasks)
        end = planned if whole else next(n for n in self.test.rungs(planned) if n > done)
        self._runner.tracker.name_proposal(candidate.config.id, candidate.name)
        self._runner.submit(candidate.tasks[done:end])
        self.under_way.append((candidate, candidate.tasks[done:end]))

    def results(self, bar: float | None = None) -> Iterator[Candidate]:
        """Each candidate once it has finished, failed or been stopped. More may be added meanwhile.

        It goes on while it may yet lead by more than `bar`, a worthwhile gain by default.
        """
        bar = WORTHWHILE * self.test.metric.margin if bar is None else bar
        while self.under_way:
            candidate, tasks = self.under_way.popleft()
            self._collect(candidate, tasks)
            if candidate.state == "stopped" and self._upper_bound(candidate) > bar:
                self.add(candidate)
            else:
                yield candidate

    def lead(self, candidate: Candidate) -> float:
        """Of a candidate that has a score, over the leader."""
        assert candidate.score is not None
        assert self.leader.score is not None
        return gain(candidate.score - self.leader.score, self.test.metric)

    @property
    def shared_a_gpu(self) -> bool:
        return any(fit.shared_a_gpu for each in self.candidates.values() for fit in each.fits)

    def cheapest(self) -> Candidate:
        """The quickest config within the margin of the leader. A few that stopped may go on."""
        if self.shared_a_gpu:
            return self.leader
        margin, seconds = self.test.metric.margin, self.leader.seconds
        most = seconds - max(_SAVING * seconds, _SAVED_SECONDS)
        scored = (each for each in self.candidates.values() if each.score is not None)
        near = [each for each in scored if each.seconds < most and self.lead(each) >= -margin]
        tries = 0
        for candidate in sorted(near, key=lambda each: each.seconds):
            if candidate.state == "stopped" and tries < _MOST_CHEAP_ONES:
                tries += 1
                self.add(candidate)
                next(self.results(bar=-margin))
            if candidate.state == "complete" and self.lead(candidate) >= -margin:
                return candidate
        return self.leader

    def _collect(self, candidate: Candidate, tasks: list[Task]) -> None:
        for result in self._runner.wait(tasks):
            if isinstance(result, Failure):
                candidate.cause = result.cause
            elif objection := self.test.objection(result):
                candidate.cause = objection
            else:
                candidate.fits.append(result)
        if candidate.cause and candidate is self.baseline:
            raise RunError(
                f"The baseline failed, so there is nothing to compare with. {candidate.cause} "
                "Correct `baseline` in the study, or try `knobwise run --debug`."
            )
        candidate.score = self.test.score(candidate.fits) if candidate.state == "complete" else None

    def _upper_bound(self, candidate: Candidate) -> float:
        """Of its lead after all its fits. This also sets its score so far."""
        lead = self.test.lead(candidate.fits, self.leader.fits, len(candidate.tasks))
        assert self.leader.score is not None
        candidate.score = self.leader.score + gain(lead.so_far, self.test.metric)
        return lead.hoped
