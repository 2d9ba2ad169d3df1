"""The contents that all formats of a report share, for a study or a suite."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from knobwise.analysis.cost import Cost
from knobwise.analysis.findings import FailedTrial, Findings, Progress
from knobwise.analysis.report.answer import coverage, study_answer, suite_answer, unfinished
from knobwise.analysis.report.effort import out_of_time
from knobwise.analysis.report.repeating import repeat_command
from knobwise.analysis.report.search import SearchReport
from knobwise.analysis.report.settling import settle_command
from knobwise.analysis.report.statement import Statement
from knobwise.analysis.report.tables import distinct_rows
from knobwise.analysis.report.wording import count, join_names
from knobwise.records import StudyRecord

MOST_PANELS = 16
"""The most panels that a suite shows in full. A larger suite is summarised."""


@dataclass(frozen=True)
class Cause:
    """One cause of failure, with each trial that it hit and the first study to plan that trial."""

    text: str
    details: str
    command: str
    """It repeats the first trial."""
    trials: list[tuple[str, FailedTrial]] = field(default_factory=list)

    @property
    def affected(self) -> str:
        """The failed trials as a phrase, such as `3 trials of maps=10 on cr`."""
        levels = join_names((trial.level for _, trial in self.trials), 3)
        panels = join_names((trial.panel for _, trial in self.trials), 3)
        return f"{count(len(self.trials), 'trial')} of {levels} on {panels}"


@dataclass(frozen=True)
class Contents:
    """A study's findings, or a suite's."""

    name: str
    records: Sequence[StudyRecord]
    studies: Sequence[Findings]
    """One for each record. There may be none if there is a search."""
    searches: Sequence[SearchReport] = ()

    @cached_property
    def trials(self) -> Progress:
        """The trial counts. A trial that several configs or studies share counts once."""
        configs = [c for record in self.records for c in record.manifest.configs.values()]
        planned = {trial for config in configs for folds in config.trials for trial in folds}
        finished = planned & {trial for record in self.records for trial in record.outcomes}
        unfinished = planned - finished
        failed = unfinished & {trial for record in self.records for trial in record.failures}
        return Progress(len(planned), len(finished), len(failed), len(unfinished - failed))

    @cached_property
    def cost(self) -> Cost:
        return Cost.of_studies(zip((s.manifest for s in self.studies), self.records, strict=True))

    @property
    def is_suite(self) -> bool:
        return len(self.studies) > 1

    @property
    def is_large_suite(self) -> bool:
        return self.is_suite and sum(len(study.panels) for study in self.studies) > MOST_PANELS

    @property
    def answer(self) -> list[Statement]:
        if not self.studies:
            return []
        advice = suite_answer(self.studies) if self.is_suite else study_answer(self.studies[0])
        return out_of_time(self.studies) + unfinished(self.trials) + advice + coverage(self.studies)

    @cached_property
    def to_settle(self) -> str | None:
        """The command that gives more replicates to what they may settle."""
        return settle_command(self.studies)

    @property
    def warnings(self) -> list[str]:
        """The warnings of all members, other than those about unfinished trials."""
        return [
            f"{study.manifest.name}: {warning}" if self.is_suite else warning
            for study in self.studies
            for warning in study_warnings(study)
        ]

    @property
    def causes(self) -> list[Cause]:
        """The causes of failure, the commonest first."""
        causes: dict[str, Cause] = {}
        seen: set[str] = set()
        for study in self.studies:
            for group in study.failures:
                if group.cause not in causes:
                    first = group.trials[0].id
                    command = repeat_command(study.manifest, first, in_suite=self.is_suite)
                    causes[group.cause] = Cause(group.cause, group.details, command)
                causes[group.cause].trials.extend(
                    (study.manifest.name, t) for t in group.trials if t.id not in seen
                )
                seen.update(trial.id for trial in group.trials)
        return sorted(causes.values(), key=lambda cause: -len(cause.trials))

    @property
    def unfinished_levels(self) -> list[tuple[str, Progress]]:
        """The levels that lack trials. A large suite lists its studies instead."""
        found = []
        for study in self.studies:
            if self.is_large_suite:
                found.append((study.manifest.name, study.trials))
                continue
            member = f"{study.manifest.name}: " if self.is_suite else ""
            for panel in study.panels:
                place = f" on {panel.title}" if len(study.panels) > 1 else ""
                found += [(member + row.label + place, row.trials) for row in distinct_rows(panel)]
        return [(name, trials) for name, trials in found if trials.finished < trials.planned]

    @cached_property
    def environment(self) -> dict[str, list[str]]:
        """The engines, devices and versions that the trials ran with."""
        outcomes = (outcome for record in self.records for outcome in record.outcomes.values())
        found: dict[str, list[str]] = {}
        for key, value in sorted({fact for o in outcomes for fact in o.environment.items()}):
            found.setdefault(key, []).append(value)
        return found


def study_warnings(study: Findings) -> tuple[str, ...]:
    """A study's warnings, other than the one that says it is unfinished."""
    return study.warnings[1:] if study.trials.finished < study.trials.planned else study.warnings


def member_answer(study: Findings) -> list[Statement]:
    """The answer of one member of a suite."""
    return unfinished(study.trials) + study_answer(study)
