"""Train a backlog on the cluster, and hand each result to the store."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from knobwise.cluster import Capacity, Cluster, Done, Limits, Share, Task, Terms
from knobwise.cluster.resources import cpu_share, gpu_share
from knobwise.records import BASELINE, Outcome
from knobwise.search_spaces import PlannedConfig
from knobwise.tracking import Experiment, Parcel, Store, Writer
from knobwise.trainable.execute import Setup, make_trial
from knobwise.workflows.planning import Backlog
from knobwise.workflows.progress import RunProgress

log = logging.getLogger(__name__)

_TIMING_SECONDS = 2
_FEWEST_FAILURES_TO_STOP = 3


@dataclass(frozen=True)
class Training:
    backlog: Backlog
    setups: Mapping[str, Setup]
    store: Store
    experiments: Mapping[str, Experiment]
    """By study name."""

    def run(self, cluster: Cluster, limits: Limits) -> RunProgress:
        backlog = self.backlog
        backlog.costs.time_steps(self.setups, _TIMING_SECONDS)  # while Ray starts
        wants_gpu = any(setup.model.gpu for setup in self.setups.values())
        capacity = cluster.capacity(gpus=wants_gpu and not limits.forbids_gpu)
        queues = self._queues(limits, capacity)
        share = max(queues, key=lambda share: share.gpus)
        slots = share.slots(capacity, limits.jobs)
        if cluster.address:
            log.info("Using the Ray cluster at %s.", cluster.address)
        if share.gpus:
            log.info("Each trial that can use a GPU gets %g of one.", share.gpus)
            backlog.costs.forget_guesses()
        log.info("%s", backlog.sentence(slots))
        for share, tasks in queues.items():
            cluster.submit(tasks, self.setups, Terms(share, limits.jobs, limits.trial_timeout))
        with RunProgress(backlog, slots) as progress, Writer(self.store) as writer:
            pack = _Packer(self)
            for done in _until_hopeless(cluster.results(), backlog):
                writer.send(pack(done))
                progress.advance(done)
        return progress

    def _queues(self, limits: Limits, capacity: Capacity) -> dict[Share, list[Task]]:
        """The tasks by what they reserve. Workers are reused only among equal shares."""
        on_cpu = on_gpu = cpu_share(limits, capacity)
        able = [setup for setup in self.setups.values() if setup.model.gpu]
        if able or limits.insists_on_gpu:
            needs = [_gpu_bytes(setup) for setup in able] if capacity.grown.gpus else []
            largest = max(filter(None, needs)) if needs and all(needs) else None
            on_gpu = gpu_share(limits, capacity, largest)
        queues: dict[Share, list[Task]] = defaultdict(list)
        for task in self.backlog.tasks:
            queues[on_gpu if self.setups[task.config].model.gpu else on_cpu].append(task)
        return dict(sorted(queues.items(), key=lambda queue: queue[0].gpus))


def _gpu_bytes(setup: Setup) -> int | None:
    width = sum(rows.width for rows in setup.vectors)
    return setup.model.gpu_bytes(setup.settings, make_trial(setup, fold=0, seed=0), width)


class _Packer:
    """Addresses each result to the first study that has its trial."""

    def __init__(self, training: Training) -> None:
        work = training.backlog.work
        self._plans, self._experiments = work.plans, training.experiments
        configs = (work.configs[config].config for config in training.setups)
        self._earlier = training.store.trial_runs(configs)

    def __call__(self, done: Done) -> Parcel:
        task, result = done.task, done.result
        experiment, planned = self._owner(task)
        parcel = Parcel.addressed(experiment, planned.config, task.replicate, task.fold)
        if isinstance(result, Outcome):
            parcel.fill_with_outcome(result, planned.accuracy(task.fold, result.predicted))
        else:
            parcel.fill_with_failure(result)
        parcel.replaces = [
            (run.run_id, run.status)
            for run in self._earlier.get(task.trial, [])
            if isinstance(result, Outcome) or run.status != "FINISHED"
        ]
        return parcel

    def _owner(self, task: Task) -> tuple[Experiment, PlannedConfig]:
        return next(
            (self._experiments[plan.manifest.name], planned)
            for plan in self._plans
            if (planned := plan.configs.get(task.config))
            and task.replicate < len(planned.config.trials)
        )


def _until_hopeless(results: Iterator[Done], backlog: Backlog) -> Iterator[Done]:
    """Stop once every config of the baseline's model has failed and none has ever worked."""
    work = backlog.work
    baselines = {
        plan.manifest.configs[level.config].model
        for plan in work.plans
        for level in plan.manifest.levels
        if level.factor == BASELINE
    }
    watched = {key for key, planned in work.configs.items() if planned.config.model in baselines}
    has_worked = any(map(backlog.costs.observed, watched))
    untried, failures = set(watched), 0
    for number, done in enumerate(results, start=1):
        yield done
        if has_worked or done.task.config not in watched:
            continue
        has_worked = isinstance(done.result, Outcome)
        untried.discard(done.task.config)
        failures += 1
        hopeless = not has_worked and not untried and failures >= _FEWEST_FAILURES_TO_STOP
        if hopeless and number < len(backlog.tasks):
            log.warning("The model fails with every setting, so the study stops. Try --debug.")
            return
