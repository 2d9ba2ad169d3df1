"""`plan`: what is left to do of a study, and how long it will take."""

from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import Any

from knobwise.cluster.environment import cluster_address
from knobwise.cluster.executor import RayExecutor
from knobwise.cluster.resources import cpu_share, local_capacity
from knobwise.designs.suite import Suite
from knobwise.estimate import FitTimes
from knobwise.options import RunOptions
from knobwise.runner import RunProgress
from knobwise.tracking.pending import trials_in_outbox
from knobwise.values import as_json
from knobwise.workflows.progress import overview
from knobwise.workflows.run import runner_for

_TIMING_SECONDS = 10


@dataclass(frozen=True)
class Forecast:
    sentence: str
    totals: dict[str, Any]
    levels: list[dict[str, Any]]


def forecast(suite: Suite, options: RunOptions) -> Forecast:
    """It stores nothing, trains nothing whole and loads no resource."""
    runner = runner_for(suite, options)
    tasks = suite.due_tasks(runner)
    waiting, slots = trials_in_outbox(runner.tracker.location), _slots(options)
    missing = [task for task in runner.missing(tasks) if task.id not in waiting]
    counts = Counter(task.config.id for task in missing)
    runner.times.estimate([suite.configs[config] for config in counts], _TIMING_SECONDS)
    if seconds := runner.times.remaining(counts, slots):
        seconds += runner.executor.start_seconds
    progress = RunProgress(len(tasks), len(tasks) - len(missing), seconds_left=seconds, slots=slots)
    totals = {
        "study": suite.name,
        "configs": len(suite.configs),
        "trials": progress.planned,
        "done": progress.found,
        "jobs": slots,
        "estimated_seconds": seconds,
    }
    levels = _levels(
        suite, {task.id for task in tasks}, {task.id for task in missing}, runner.times
    )
    return Forecast(overview(suite, progress), totals, list(levels))


def _slots(options: RunOptions) -> int:
    capacity = local_capacity()
    if cluster_address():
        with closing(RayExecutor(RunOptions())) as executor:  # for one core, so no node is started
            executor.start()
            capacity = executor.capacity(gpus=False)
    return cpu_share(options, capacity).slots(capacity, options.jobs)


def _levels(
    suite: Suite, due: set[str], missing: set[str], times: FitTimes
) -> Iterator[dict[str, Any]]:
    for member in suite.members:
        for level in member.manifest.levels:
            config = member.manifest.configs[level.config]
            tried = (
                member.manifest.configs[key] for key in member.manifest.candidates_of(config.id)
            )
            trials = due & {trial for one in tried for folds in one.trials for trial in folds}
            yield {
                "study": member.name,
                "data": level.data,
                "across": level.across,
                "factor": level.factor,
                "level": level.name,
                "label": level.label,
                "model": config.model,
                "settings": as_json(config.settings),
                "trials": len(trials),
                "done": len(trials - missing),
                "seconds": times.of(config.id),
            }
