"""What a search asks of whatever trains for it. It knows nothing of Ray or MLflow."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence

from knobwise.analysis.analyse import analyse
from knobwise.analysis.findings import Findings
from knobwise.cluster import Task
from knobwise.records import Failure, Manifest, Outcome, StudyRecord
from knobwise.search_spaces import Plan, PlannedConfig
from knobwise.workflows.work import tasks_of


class Fitter(ABC):
    def __init__(self) -> None:
        self.used: dict[str, Outcome | Failure] = {}
        """Every result that the search has asked for, by trial."""

    @abstractmethod
    def start(self, planned: PlannedConfig, tasks: Sequence[Task], name: str) -> None:
        """Begin those of a config's trials that have no result yet. `name` is for people."""

    @abstractmethod
    def _result(self, task: Task) -> Outcome | Failure:
        """Wait for a trial that was started."""

    @abstractmethod
    def stored(self, manifest: Manifest) -> StudyRecord:
        """What there is of a study already."""

    @abstractmethod
    def slots(self) -> int:
        """How many trials run at once."""

    def slots_to_fill(self) -> int:
        """How many trials to keep under way."""
        return self.slots()

    @abstractmethod
    def seconds(self) -> float:
        """The time spent so far. A trial that was found counts as if it had been trained."""

    def parallel(self, search: str, default: Callable[[], int]) -> int:
        """How many proposals to keep under way. A search that resumes must get the same answer."""
        return default()

    def wait(self, tasks: Sequence[Task]) -> list[Outcome | Failure]:
        self.used |= {task.trial: self._result(task) for task in tasks}
        return [self.used[task.trial] for task in tasks]

    def study(self, plan: Plan) -> Findings:
        """Run a whole study."""
        names = {level.config: level.name for level in plan.manifest.levels}
        tasks = []
        for identity, planned in plan.configs.items():
            tasks += (own := tasks_of(planned))
            self.start(planned, own, names[identity])
        results = dict(zip((task.trial for task in tasks), self.wait(tasks), strict=True))
        outcomes = {key: value for key, value in results.items() if isinstance(value, Outcome)}
        failures = {key: value for key, value in results.items() if isinstance(value, Failure)}
        return analyse(StudyRecord(plan.manifest, outcomes, failures))
