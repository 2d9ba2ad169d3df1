"""The end of every search: score its winner and the baseline on the held-back examples."""

import logging
from collections.abc import Sequence

import numpy as np

from knobwise.analysis.selection.confirmation import HeldBack, replicates_to_confirm
from knobwise.analysis.selection.record import Dimension, Finalist, Search, Verb
from knobwise.analysis.statistics.replicates import Replicates
from knobwise.cluster import Task
from knobwise.errors import RunError
from knobwise.records import Failure, Outcome
from knobwise.search_spaces import PlannedConfig
from knobwise.workflows.tuning.arena import Arena
from knobwise.workflows.tuning.fitter import Fitter
from knobwise.workflows.tuning.race import Entrant, Race
from knobwise.workflows.work import tasks_of

log = logging.getLogger(__name__)


def conclude(
    arena: Arena, race: Race, fitter: Fitter, verb: Verb, space: Sequence[Dimension]
) -> Search:
    cheapest = race.cheapest()
    held_back = HeldBack(arena.whole.truth, arena.held_back, arena.metric)
    examples = int(np.isin(arena.whole.folds, arena.held_back).sum())
    log.info("Scoring the winner and the baseline on the %s held-back examples.", f"{examples:,}")
    finals = {entrant: _final(arena, entrant) for entrant in (race.baseline, race.leader, cheapest)}
    for entrant, (planned, tasks) in finals.items():
        fitter.start(planned, tasks, f"{entrant.name} (held-back examples)")
    scored = {
        entrant: held_back.replicates(planned.config, _outcomes(fitter, entrant, tasks))
        for entrant, (planned, tasks) in finals.items()
    }
    finalists = {entrant: _finalist(entrant, held_back, scored[entrant]) for entrant in finals}
    return Search(
        verb=verb,
        study=arena.name,
        data=arena.whole.dataset.name,
        fingerprint=arena.whole.dataset.fingerprint,
        metric=arena.metric,
        searched=len(arena.part.dataset),
        held_back=examples,
        space=list(space),
        proposals=[entrant.proposal() for entrant in race.entrants.values()],
        baseline=finalists[race.baseline],
        best=finalists[race.leader],
        cheapest=finalists[cheapest],
        confirmation=held_back.compare(scored[race.leader], scored[race.baseline]),
        fits=len(fitter.used),
    )


def concluding_seconds(arena: Arena, race: Race) -> float:
    """About how much work `conclude` would be, on one slot."""
    folds = len(arena.held_back)
    fits = folds * replicates_to_confirm(arena.replicates, folds)
    larger = len(arena.whole.dataset) / len(arena.part.dataset)
    leader = race.leader
    # The cheapest is counted as half the leader, in the search and here.
    confirming = fits * larger * (race.baseline.cost + 1.5 * leader.cost)
    return confirming + 0.5 * len(leader.tasks) * leader.cost


def _final(arena: Arena, entrant: Entrant) -> tuple[PlannedConfig, list[Task]]:
    """The trials that the study itself would have for this config on the held-back folds."""
    replicates = replicates_to_confirm(arena.replicates, len(arena.held_back))
    planned = arena.variants.plan(entrant.changes, arena.whole, replicates)
    return planned, [task for task in tasks_of(planned) if task.fold in arena.held_back]


def _outcomes(fitter: Fitter, entrant: Entrant, tasks: list[Task]) -> dict[str, Outcome]:
    outcomes = {}
    for task, result in zip(tasks, fitter.wait(tasks), strict=True):
        if isinstance(result, Failure):
            raise RunError(
                f"A fit of {entrant.name} for the held-back examples failed. {result.cause} "
                "Finished trials are kept: run again to retry it."
            )
        outcomes[task.trial] = result
    return outcomes


def _finalist(entrant: Entrant, held_back: HeldBack, replicates: Replicates) -> Finalist:
    planned = entrant.planned
    assert entrant.score is not None
    estimate, interval = held_back.score(replicates)
    return Finalist(
        config=planned.config.id,
        identity=replicates.config.id,
        model=planned.model.name,
        settings=dict(planned.settings),
        naive=entrant.score,
        estimate=estimate,
        interval=interval,
        seconds=entrant.seconds,
    )
