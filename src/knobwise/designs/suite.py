"""What `run` runs: one study, or several that share their trials."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from knobwise.designs.design import Design
from knobwise.designs.study import StudyDesign
from knobwise.errors import InputError
from knobwise.records import Failure, Outcome
from knobwise.registry import DESIGNS
from knobwise.runner import Runner
from knobwise.search_spaces.config import Config, Task
from knobwise.search_spaces.study import Study

log = logging.getLogger(__name__)

_FEWEST_FAILURES_TO_STOP = 3


class Suite(Design[None]):
    """Runs its members' trials together. A single study is a suite of one, under its own name."""

    def __init__(self, name: str, members: Sequence[StudyDesign]) -> None:
        self._name, self.members = name, members

    @classmethod
    def of(cls, name: str, studies: Sequence[Study]) -> "Suite":
        return cls(name, [DESIGNS[study.keys.design].of(study) for study in studies])

    @property
    def name(self) -> str:
        return self._name

    @property
    def requirements(self) -> list[str]:
        return list(dict.fromkeys(line for member in self.members for line in member.requirements))

    @property
    def is_one_study(self) -> bool:
        return [member.name for member in self.members] == [self.name]

    def only_study(self) -> StudyDesign:
        if not self.is_one_study:
            members = ", ".join(member.name for member in self.members)
            raise InputError(f"{self.name} is a suite. Name one of its studies: {members}.")
        return self.members[0]

    @property
    def configs(self) -> dict[str, Config]:
        return {key: config for member in self.members for key, config in member.configs.items()}

    def first_tasks(self) -> list[Task]:
        return _in_order(task for member in self.members for task in member.first_tasks())

    def due_tasks(self, runner: Runner, asked: Sequence[Task] = ()) -> list[Task]:
        """The trials that it wants by now: up to the first step for which results are missing."""
        tasks = list(asked) or self.first_tasks()
        while not runner.missing(tasks):
            wanted = (task for member in self.members for task in member.next_tasks(runner))
            count, tasks = len(tasks), _in_order([*tasks, *wanted])
            if len(tasks) == count:
                break
        return tasks

    def run(self, runner: Runner) -> None:
        failures, tasks = _FailureWatch(self, runner), self.due_tasks(runner)
        if self._adapts:
            runner.expect(self.configs.values())
        while True:
            self._add_studies(runner)
            runner.submit(tasks, is_whole_run=True)
            if not (waiting := {task.id for task in runner.missing(tasks)}):
                return
            for task, result in self._results(runner, waiting):
                if failures.add(task, result) and waiting:
                    log.warning(
                        "The model fails with every setting, so the study stops. Try --debug."
                    )
                    return
            if waiting:
                for member in self.members:
                    runner.tracker.add_study(replace(member.manifest, out_of_time=True))
                return
            tasks = self.due_tasks(runner, tasks)

    @property
    def _adapts(self) -> bool:
        return any(member.manifest.looks for member in self.members)

    def _add_studies(self, runner: Runner) -> None:
        """Those that are new to the tracker, or have grown."""
        known = list(runner.tracker.manifests)
        for member in self.members:
            if not any(member.manifest is each for each in known):
                runner.tracker.add_study(member.manifest)
        if not (known or self.is_one_study):
            runner.tracker.add_suite()

    def _results(
        self, runner: Runner, waiting: set[str]
    ) -> Iterator[tuple[Task, Outcome | Failure]]:
        """Until `waiting` is empty or the time is up. Trials that may come next fill idle slots."""
        likely: list[Task] | None = None
        results = runner.results()
        while waiting:
            if self._adapts and (room := runner.room):
                if likely is None:
                    guesses = (task for one in self.members for task in one.likely_tasks(runner))
                    new = [task for task in _in_order(guesses) if task.id not in runner.submitted]
                    likely = runner.missing(new)
                runner.submit(likely[:room])
                del likely[:room]
            if not (ended := next(results, None)):
                return
            waiting.discard(ended[0].id)
            yield ended


class _FailureWatch:
    """Tells when every config of a baseline's model has failed, and none has ever worked."""

    def __init__(self, suite: Suite, runner: Runner) -> None:
        levels = (level for member in suite.members for level in member.manifest.levels)
        configs = suite.configs
        models = {configs[level.config].model.name for level in levels if not level.factors}
        self._watched = {key for key, config in configs.items() if config.model.name in models}
        self._untried, self._failures, self._times = set(self._watched), 0, runner.times

    def add(self, task: Task, result: Outcome | Failure) -> bool:
        if isinstance(result, Outcome) or task.config.id not in self._watched:
            return False
        self._untried.discard(task.config.id)
        self._failures += 1
        if self._untried or self._failures < _FEWEST_FAILURES_TO_STOP:
            return False
        return not any(map(self._times.is_observed, self._watched))


def _in_order(tasks: Iterable[Task]) -> list[Task]:
    """Each trial once, replicate by replicate, so that half a study is a whole, rougher one.

    One fold of every config goes first: it shows early what fails and how long each takes.
    """
    distinct = {task.id: task for task in tasks}.values()
    return sorted(distinct, key=lambda task: (task.replicate, task.replicate + task.fold > 0))
