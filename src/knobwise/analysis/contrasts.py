"""The weighted sums of configs that a study tests, and their families for Holm's correction.

It reads only the manifest's levels, so what is tested never depends on a result.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Literal, NamedTuple

from knobwise.analysis.metrics.definition import ROUNDING
from knobwise.analysis.screening import screened_pairs
from knobwise.records import BASELINE, Level, Manifest, Weights

Kind = Literal[
    "levels",
    "combinations",
    "across",
    "main effects",
    "interactions",
    "across interactions",
    "conditional",
]


@dataclass(frozen=True)
class Family:
    """Comparisons among which a false difference has a chance of 5% in all."""

    kind: Kind
    members: tuple[Weights, ...]
    untried: int = 0
    """How many more a screen could have chosen. They count, as the choice followed the results."""

    @property
    def size(self) -> int:
        return len(self.members) + self.untried

    @property
    def is_planned(self) -> bool:
        """Whether `auto` runs trials to settle it. The others use those that there are anyway."""
        return self.kind not in ("across interactions", "conditional")


class Move(NamedTuple):
    """A factor at one of its levels, or an `across` key at a value other than its first."""

    factor: str
    level: str
    is_across: bool = False


@dataclass(frozen=True)
class Contrast:
    """One move or two, with the configs that have each subset of them and are otherwise equal."""

    moves: tuple[Move, ...]
    across: dict[str, str]
    """The values of the other `across` keys."""
    corners: tuple[tuple[str, ...], ...]
    """(without, with), or (neither, first, second, both). A grid has one such tuple for each
    setting of its other factors."""
    averaged_over: tuple[str, ...]

    @property
    def is_across(self) -> bool:
        return any(move.is_across for move in self.moves)

    @property
    def weights(self) -> Weights:
        """The move's effect, or the difference of differences."""
        return self._mean((-1, 1) if len(self.moves) == 1 else (1, -1, -1, 1))

    @property
    def effects(self) -> tuple[Weights, ...]:
        """Of two moves: the first alone, the first with the second, then the second likewise."""
        signs = ((-1, 1, 0, 0), (0, 0, -1, 1), (-1, 0, 1, 0), (0, -1, 0, 1))
        return tuple(map(self._mean, signs))

    def _mean(self, signs: Sequence[int]) -> Weights:
        return weights_of(
            (config, sign / len(self.corners))
            for configs in self.corners
            for config, sign in zip(configs, signs, strict=True)
        )


def weights_of(terms: Iterable[tuple[str, float]]) -> Weights:
    """It is empty where the configs cancel out."""
    totals: dict[str, float] = defaultdict(float)
    for config, weight in terms:
        totals[config] += weight
    return tuple(sorted(term for term in totals.items() if abs(term[1]) > ROUNDING))


def between(config: str, other: str) -> Weights:
    """The first one's score minus the other's."""
    return weights_of([(config, 1.0), (other, -1.0)])


def families(manifest: Manifest, data: str) -> list[Family]:
    """All that is tested on one data set. A comparison is in only the first family that has it.

    The pairs that `interactions` adds are a family apart, so they weaken no level's verdict.
    """
    levels = _levels_on(manifest, data)
    added = [] if is_grid(manifest) else [level for level in levels if len(level.factors) > 1]
    own = levels if is_grid(manifest) else [level for level in levels if len(level.factors) < 2]
    pairs = interactions(manifest, data)
    untried = sum(pair.possible - pair.tried for pair in screened_pairs(manifest, data))
    planned: list[tuple[Kind, list[Weights], int]] = [
        ("levels", [weights_of(level.comparison) for level in own], 0),
        ("combinations", [weights_of(level.comparison) for level in added], untried),
        ("across", [weights_of(level.comparison) for level in across_plan(manifest, data)], 0),
        ("main effects", [each.weights for each in main_effects(manifest, data)], 0),
        ("interactions", [pair.weights for pair in pairs if not pair.is_across], untried),
        ("across interactions", [pair.weights for pair in pairs if pair.is_across], 0),
        ("conditional", [effect for pair in pairs for effect in pair.effects], 2 * untried),
    ]
    found: list[Family] = []
    seen: set[Weights] = {()}
    for kind, weights, more in planned:
        if members := tuple(dict.fromkeys(each for each in weights if each not in seen)):
            found.append(Family(kind, members, more))
            seen.update(members)
    return found


def is_grid(manifest: Manifest) -> bool:
    """Whether combinations are the design itself, and not an addition to single levels."""
    if manifest.study.get("design") == "grid":
        return True
    is_combined = any(len(level.factors) > 1 for level in manifest.levels)
    return is_combined and not manifest.study.get("interactions")


def across_plan(manifest: Manifest, data: str) -> list[Level]:
    """The `across` keys as factors: the first panel's baseline, then those one key away from it."""
    points = _points(manifest, data)
    baseline = points[()]
    plan = [Level.against(baseline, data, {}, BASELINE, BASELINE, baseline)]
    return plan + [
        Level.against(baseline, data, {}, moves[0].factor, moves[0].level, config)
        for moves, config in points.items()
        if len(moves) == 1 and moves[0].is_across
    ]


def main_effects(manifest: Manifest, data: str) -> list[Contrast]:
    """In a grid, each level's effect as a mean over the other factors."""
    found = _contrasts(manifest, data, 1) if is_grid(manifest) else []
    return [each for each in found if each.averaged_over]


def interactions(manifest: Manifest, data: str) -> list[Contrast]:
    """Every two moves that were planned both alone and together."""
    return _contrasts(manifest, data, 2)


def _contrasts(manifest: Manifest, data: str, size: int) -> list[Contrast]:
    points, averages = _points(manifest, data), is_grid(manifest)
    configs = {frozenset(moves): config for moves, config in points.items()}
    found: dict[tuple[tuple[Move, ...], tuple[Move, ...]], dict[tuple[str, ...], list[str]]] = {}
    for point in points:
        for moves in combinations(point, size):
            rest = [move for move in point if move not in moves]
            others = [move.factor for move in rest if not move.is_across]
            subsets = [subset for n in range(size + 1) for subset in combinations(moves, n)]
            keys = [frozenset([*rest, *subset]) for subset in subsets]
            corners = tuple(configs[key] for key in keys if key in configs)
            if len(set(corners)) == len(keys) and (averages or not others):
                panel = tuple(move for move in rest if move.is_across)
                found.setdefault((moves, panel), {}).setdefault(corners, others)
    first = manifest.levels[0].across
    contrasts = []
    for (moves, panel), settings in found.items():
        moved = {move.factor for move in moves if move.is_across}
        across = {key: value for key, value in first.items() if key not in moved}
        across |= {move.factor: move.level for move in panel}
        over = tuple(dict.fromkeys(factor for others in settings.values() for factor in others))
        contrasts.append(Contrast(moves, across, tuple(settings), over))
    return contrasts


def _points(manifest: Manifest, data: str) -> dict[tuple[Move, ...], str]:
    """Each level's config, by its moves away from the first panel's baseline."""
    first = manifest.levels[0].across
    return {
        (
            *(Move(factor, name) for factor, name in level.factors.items()),
            *(Move(key, name, True) for key, name in level.across.items() if name != first[key]),
        ): level.config
        for level in _levels_on(manifest, data)
    }


def _levels_on(manifest: Manifest, data: str) -> list[Level]:
    return [level for level in manifest.levels if level.data == data]
