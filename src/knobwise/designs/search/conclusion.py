"""The end of every search: score its winner and the baseline on what it held back."""

import logging
from collections.abc import Mapping, Sequence

from knobwise.analysis.findings import Summary, Verdict
from knobwise.analysis.selection.confirmation import HeldBack
from knobwise.analysis.selection.own_scores import OwnHeldBack
from knobwise.analysis.selection.record import Dimension, Finalist, Search, Verb
from knobwise.analysis.statistics.replicates import Replicates
from knobwise.designs.search.holdout import Holdout
from knobwise.designs.search.pruner import WORTHWHILE, Candidate, PairedPruner
from knobwise.errors import RunError
from knobwise.records import Failure, Outcome
from knobwise.runner import Runner
from knobwise.search_spaces.config import Task

log = logging.getLogger(__name__)


def conclude(
    holdout: Holdout,
    pruner: PairedPruner,
    runner: Runner,
    verb: Verb,
    space: Sequence[Dimension],
    studied: Mapping[str, Summary],
) -> Search:
    """`studied` has the study's results, by the id of the same config in the search."""
    cheapest = pruner.cheapest()
    context, scorer = holdout.context, holdout.scorer()
    log.info("Scoring the winner and the baseline on the %s.", holdout.name)
    finals = {
        candidate: context.config(candidate.changes, context.whole)
        for candidate in (pruner.baseline, pruner.leader, cheapest)
    }
    tasks = {candidate: holdout.tasks(config) for candidate, config in finals.items()}
    for candidate, config in finals.items():
        runner.tracker.name_proposal(config.id, f"{candidate.name} ({holdout.name})")
        runner.submit(tasks[candidate])
    scored = {
        one: holdout.scored(config, _outcomes(runner, holdout, one, tasks[one]))
        for one, config in finals.items()
    }
    finalists = {one: _finalist(one, scorer, scored[one]) for one in finals}
    confirmation = scorer.compare(scored[pruner.leader], scored[pruner.baseline])
    searched, held_back = holdout.sizes
    search = Search(
        verb=verb,
        study=context.manifest.name,
        data=context.whole.dataset.name,
        fingerprint=context.whole.dataset.fingerprint,
        metric=context.metric,
        searched=searched,
        held_back=held_back,
        space=list(space),
        proposals=[candidate.proposal() for candidate in pruner.candidates.values()],
        baseline=finalists[pruner.baseline],
        best=finalists[pruner.leader],
        cheapest=finalists[cheapest],
        confirmation=confirmation,
        fits=len(runner.submitted),
        shared_a_gpu=pruner.shared_a_gpu,
        unproven=_is_better_bet(pruner, confirmation.verdict),
    )
    return holdout.qualified(search, pruner.candidates.values(), finalists, studied)


def _is_better_bet(pruner: PairedPruner, verdict: Verdict) -> bool:
    """Whether the winner's lead in the search decides, as the held-back examples could not.

    Which of the two scored higher on those examples must not count: the higher of two noisy scores
    is too high, and it would be given as the estimate.
    """
    lead = -pruner.lead(pruner.baseline)
    return verdict == "undecided" and lead > WORTHWHILE * pruner.test.metric.margin


def concluding_seconds(holdout: Holdout, pruner: PairedPruner) -> float:
    """About how much work `conclude` would be, on one slot."""
    leader = pruner.leader
    # The cheapest is counted as half the leader, in the search and here.
    confirming = holdout.cost * (pruner.baseline.cost + 1.5 * leader.cost)
    return confirming + 0.5 * len(leader.tasks) * leader.cost


def _outcomes(
    runner: Runner, holdout: Holdout, candidate: Candidate, tasks: list[Task]
) -> dict[str, Outcome]:
    outcomes = {}
    for task, result in zip(tasks, runner.wait(tasks), strict=True):
        if isinstance(result, Failure):
            raise RunError(
                f"A fit of {candidate.name} for the {holdout.name} failed. {result.cause} "
                "Finished trials are kept: run again to retry it. If it always fails, leave "
                "such settings out of the search."
            )
        outcomes[task.id] = result
    return outcomes


def _finalist(
    candidate: Candidate, scorer: HeldBack | OwnHeldBack, replicates: Replicates
) -> Finalist:
    config = candidate.config
    assert candidate.score is not None
    estimate, interval = scorer.score(replicates)
    return Finalist(
        config=config.id,
        identity=replicates.config.id,
        model=config.model.name,
        settings=dict(config.settings),
        naive=candidate.score,
        estimate=estimate,
        interval=interval,
        seconds=candidate.seconds,
    )
