"""What is left to do of some work, and how long it will take."""

from dataclasses import dataclass
from typing import Any

from knobwise.cluster import Cluster, Limits, Task, cluster_address, local_capacity
from knobwise.cluster.resources import cpu_share
from knobwise.data.wording import counted
from knobwise.records import Outcome
from knobwise.tracking import Location, Store
from knobwise.workflows.estimate import Costs
from knobwise.workflows.messages import duration
from knobwise.workflows.work import Work

_TIMING_SECONDS = 10


@dataclass(frozen=True)
class Backlog:
    work: Work
    tasks: list[Task]
    """The trials to run, in order."""
    costs: Costs

    @classmethod
    def of(cls, work: Work, store: Store | None, *, retrain: bool = False) -> "Backlog":
        costs, done = Costs(work.configs), set()
        configs = {task.trial: task.config for task in work.tasks}
        planned = [planned.config for planned in work.configs.values()]
        for trial, result in store.results(planned) if store else ():
            if isinstance(result, Outcome):
                done.add(trial)
                costs.observe(configs[trial], result.seconds)
        tasks = [task for task in work.tasks if retrain or task.trial not in done]
        return cls(work, tasks, costs)

    def sentence(self, slots: int) -> str:
        total, left = len(self.work.tasks), len(self.tasks)
        size = f"{counted(len(self.work.configs), 'config')}, {counted(total, 'trial')}"
        start = f"{self.work.suite.name}: {size}"
        if not left:
            return f"{start}, all done."
        seconds = self.costs.whole_run(self.tasks, slots)
        time = f"about {duration(seconds)}" if seconds else "the first ones will tell how long"
        return f"{start}, {total - left:,} done. {left:,} to run, {slots} at a time: {time}."


@dataclass(frozen=True)
class Forecast:
    sentence: str
    totals: dict[str, Any]
    levels: list[dict[str, Any]]


def forecast(work: Work, limits: Limits, *, retrain: bool = False) -> Forecast:
    """It stores nothing, trains nothing whole and downloads no vectors."""
    location = Location.from_environment()
    backlog = Backlog.of(work, Store(location) if location.exists else None, retrain=retrain)
    capacity = local_capacity()
    if cluster_address():
        with Cluster() as cluster:
            capacity = cluster.capacity(gpus=False)
    slots = cpu_share(limits, capacity).slots(capacity, limits.jobs)
    backlog.costs.time_steps((task.config for task in backlog.tasks), _TIMING_SECONDS)
    totals = {
        "study": work.suite.name,
        "configs": len(work.configs),
        "trials": len(work.tasks),
        "done": len(work.tasks) - len(backlog.tasks),
        "jobs": slots,
        "estimated_seconds": backlog.costs.whole_run(backlog.tasks, slots),
    }
    return Forecast(backlog.sentence(slots), totals, _levels(backlog))


def _levels(backlog: Backlog) -> list[dict[str, Any]]:
    to_run = {task.trial for task in backlog.tasks}
    rows = []
    for plan in backlog.work.plans:
        for level in plan.manifest.levels:
            config = plan.manifest.configs[level.config]
            trials = {trial for replicate in config.trials for trial in replicate}
            rows.append(
                {
                    "study": plan.manifest.name,
                    "data": level.data,
                    "across": level.across,
                    "factor": level.factor,
                    "level": level.name,
                    "model": config.model,
                    "settings": config.settings,
                    "trials": len(trials),
                    "done": len(trials - to_run),
                    "seconds": backlog.costs.of(config.id),
                }
            )
    return rows
