"""The findings on factors together: interactions, and a grid's main effects."""

from collections.abc import Sequence
from dataclasses import replace

from knobwise.analysis import contrasts
from knobwise.analysis.contrasts import Contrast, Move
from knobwise.analysis.findings import Comparison, Interaction, MainEffect, Side
from knobwise.analysis.results import Results
from knobwise.analysis.statistics.intervals import ALPHA
from knobwise.records import Manifest, Weights
from knobwise.values import label


def find_main_effects(results: Results) -> list[MainEffect]:
    manifest, data = results.record.manifest, results.data
    return [
        MainEffect(
            data=data,
            across=each.across,
            factor=each.moves[0].factor,
            level=each.moves[0].level,
            averaged_over=each.averaged_over,
            comparison=results.comparison(each.weights),
            problem=results.problem(each.weights),
        )
        for each in contrasts.main_effects(manifest, data)
    ]


def find_interactions(results: Results) -> list[Interaction]:
    manifest, data = results.record.manifest, results.data
    found = []
    for pair in contrasts.interactions(manifest, data):
        effects = [_after_screening(each, results) for each in pair.effects]
        first, second = (
            Side(move.factor, move.level, _base(manifest, pair, move), move.is_across, *own)
            for move, own in zip(pair.moves, (effects[:2], effects[2:]), strict=True)
        )
        found.append(
            Interaction(
                data=data,
                across=pair.across,
                sides=(first, second),
                averaged_over=pair.averaged_over,
                scores=tuple(_mean(each, results) for each in zip(*pair.corners, strict=True)),
                comparison=_after_screening(pair.weights, results),
                problem=results.problem(pair.weights),
            )
        )
    return found


def _after_screening(weights: Weights, results: Results) -> Comparison | None:
    """The comparison, with a wider interval if a screen chose it.

    The screen saw three of a pair's four configs, so the pairs that it chose have their luck. As in
    Benjamini and Yekutieli's intervals for selected parameters, the error rate shrinks with the
    share that was chosen.
    """
    comparison = results.comparison(weights)
    if not (comparison and comparison.interval and (family := results.family(weights)).untried):
        return comparison
    found, alpha = results.estimate(weights), ALPHA * len(family.members) / family.size
    assert found is not None
    interval = found.cautious_interval(alpha)
    if comparison.verdict == "same" and max(map(abs, interval)) > results.metric.margin:
        comparison = replace(comparison, verdict="undecided")
    return replace(comparison, interval=interval)


def _base(manifest: Manifest, pair: Contrast, move: Move) -> str | None:
    if move.is_across:
        return manifest.levels[0].across[move.factor]
    settings = manifest.configs[pair.corners[0][0]].settings
    value = label(settings[move.factor]) if move.factor in settings else None
    return None if value == move.level else value


def _mean(configs: Sequence[str], results: Results) -> float | None:
    scores = [summary.mean for summary in map(results.summary, configs) if summary]
    return sum(scores) / len(scores) if len(scores) == len(configs) else None
