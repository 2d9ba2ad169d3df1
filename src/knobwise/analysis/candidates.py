"""The scores of a level, which with `retune` has several candidate configs."""

from dataclasses import replace

from knobwise.analysis.metrics.definition import MetricDefinition, NoScoreError
from knobwise.analysis.statistics.items import Items
from knobwise.analysis.statistics.replicates import Replicates, score_replicates
from knobwise.analysis.statistics.retuning import retuned
from knobwise.records import StudyRecord


def score_level(
    record: StudyRecord, config: str, items: Items, metric: MetricDefinition, *, maximize: bool
) -> Replicates:
    """The whole replicates of the level that has this config. Raises `NoScoreError`.

    A replicate counts once it has ended for all candidates. One that failed where another worked
    is no choice.
    """
    manifest = record.manifest
    if config not in manifest.candidates:
        return score_replicates(manifest.configs[config], record.outcomes, items, metric)
    planned = [manifest.configs[key] for key in manifest.candidates[config]]
    count = min(map(record.ended_replicates, planned))
    scored, problem = [], NoScoreError("no whole replicate of every candidate")
    for each in planned if count else []:
        ended = replace(each, trials=each.trials[:count])
        try:
            found = score_replicates(ended, record.outcomes, items, metric)
        except NoScoreError as error:
            problem = error
        else:
            scored.append(replace(found, config=each))
    if not scored:
        raise problem
    fullest = max(scored, key=lambda each: len(each.fits)).fits.keys()
    whole = [each for each in scored if each.fits.keys() >= fullest]
    return retuned(whole, items, maximize=maximize)
