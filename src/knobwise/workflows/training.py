"""Train a backlog on the cluster, and hand each result to the store."""

import logging
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from knobwise.cluster import Cluster, Done, Limits, Task
from knobwise.records import BASELINE, Outcome
from knobwise.tracking import Experiment, Store
from knobwise.trainable.execute import Setup
from knobwise.workflows.planning import Backlog
from knobwise.workflows.progress import RunProgress
from knobwise.workflows.trainer import Owner, Trainer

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
        with Trainer(cluster, self.store, limits, self.setups.values()) as trainer:
            if trainer.share.gpus:
                backlog.costs.forget_guesses()
            log.info("%s", backlog.sentence(trainer.slots))
            trainer.submit({task: self._owner(task) for task in backlog.tasks}, self.setups)
            with RunProgress(backlog, trainer.slots) as progress:
                for done in _until_hopeless(trainer.results(), backlog):
                    progress.advance(done)
        return progress

    def _owner(self, task: Task) -> Owner:
        """The first study that has the trial."""
        return next(
            Owner(self.experiments[plan.manifest.name], planned)
            for plan in self.backlog.work.plans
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
