"""The screen of `interactions: all`: which pairs of levels are run together, if there are many."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations, product

from knobwise.analysis.findings import ScreenedPair
from knobwise.records import Level, Manifest

FEWEST_PAIRS = 24
"""A panel runs as many pairs as it has levels, and at least so many."""
REPLICATES = 2
"""The screen sees only the first replicates, so that adding some does not change its choice."""

Pair = frozenset[tuple[str, str]]
"""Two factors, each with a level's name."""


def panels_of(levels: Iterable[Level]) -> list[list[Level]]:
    """Each panel's levels, with its baseline first."""
    panels = defaultdict(list)
    for level in levels:
        panels[level.data, frozenset(level.across.items())].append(level)
    return [sorted(panel, key=lambda level: bool(level.factors)) for panel in panels.values()]


def is_screened(manifest: Manifest, plan: Sequence[Level]) -> bool:
    """Whether a panel has more pairs of levels than it runs."""
    if manifest.study.get("interactions") != "all" or manifest.study.get("design") == "grid":
        return False
    factors = _factors(plan)
    possible = sum(len(one) * len(other) for one, other in combinations(factors.values(), 2))
    return possible > _budget(factors)


def screened_pairs(manifest: Manifest, data: str) -> list[ScreenedPair]:
    """Every two factors of the panels that are screened, with how much of them is planned."""
    found = []
    for plan in panels_of(level for level in manifest.levels if level.data == data):
        if is_screened(manifest, plan):
            planned, factors = [set(level.factors) for level in plan], _factors(plan)
            for one, other in combinations(factors, 2):
                counts = planned.count({one, other}), len(factors[one]) * len(factors[other])
                found.append(ScreenedPair(data, plan[0].across, (one, other), *counts))
    return found


def choose_pairs(plan: Sequence[Level], gains: Mapping[str, float]) -> set[Pair]:
    """The pairs to run, given the gain over the baseline of each config that has a score.

    Factors that do much alone interact most often. So every two factors get a turn, those with
    the largest effects first, and then another. A factor offers its best level first, and then the
    others by the size of their effects.
    """
    factors = _factors(plan)
    offered: dict[str, list[str]] = {}
    spans: dict[str, float] = {}
    for factor, levels in factors.items():
        effects = {level.name: gains[level.config] for level in levels if level.config in gains}
        if effects:
            best = max(effects, key=effects.__getitem__)
            by_size = sorted((name != best, -abs(gain), name) for name, gain in effects.items())
            offered[factor] = [name for *_, name in by_size]
            spans[factor] = max(0.0, *effects.values()) - min(0.0, *effects.values())
    ranked = []
    for one, other in combinations(offered, 2):
        places = sorted(product(range(len(offered[one])), range(len(offered[other]))), key=sum)
        for turn, (ours, theirs) in enumerate(places):
            pair = (one, offered[one][ours]), (other, offered[other][theirs])
            ranked.append((turn, -spans[one] * spans[other], pair))
    return {frozenset(pair) for *_, pair in sorted(ranked)[: _budget(factors)]}


def _factors(plan: Sequence[Level]) -> dict[str, list[Level]]:
    """Each factor's levels that differ from the baseline."""
    factors = defaultdict(list)
    for level in plan:
        if len(level.factors) == 1 and level.config != plan[0].config:
            factors[level.factor].append(level)
    return factors


def _budget(factors: Mapping[str, Sequence[Level]]) -> int:
    return max(FEWEST_PAIRS, sum(map(len, factors.values())))
