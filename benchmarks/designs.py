"""Do the verdicts of `auto`, `interactions` and `retune` hold? python -m benchmarks.designs

Each study goes from look to look as a run does, with `replicates: auto`, and has nothing to find.
A figure is the percentage of the studies that find something all the same. `ranges` follows the
advice on undecided levels. The exit status is 1 if a figure is above 6% by more than two standard
errors.
"""

import argparse
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import combinations, product
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks import own_scores
from benchmarks.retraining import percent
from benchmarks.sources import MOST_REPLICATES, Learner, Source, Train, source
from knobwise.analysis import screening
from knobwise.analysis.analyse import analyse, decisions, metric_of
from knobwise.analysis.auto import Allotment, replay
from knobwise.analysis.contrasts import between
from knobwise.analysis.results import Results
from knobwise.analysis.statistics.intervals import ALPHA
from knobwise.records import ConfigRecord, Level, Outcome, StudyRecord

Kind = own_scores.Job | Learner
KINDS: dict[str, Kind] = {
    "runs": own_scores.CASES["normal"],
    "runs-skewed": own_scores.CASES["skewed, seeds pair"],
    "runs-folds": Learner("deep-tree", scores_only=True),
    "items": own_scores.CASES["100 items"],
    "items-groups": own_scores.CASES["200 items in 20 groups, skewed, seeds pair"],
    **{name: Learner(name) for name in ("ridge-50", "neighbour", "centroid", "deep-tree")},
    **{name: Learner(name) for name in ("lasso-strong", "network")},
}
AUTO = {"replicates": "auto", "min_replicates": 2, "max_replicates": 16}
LEVELS = 20


class Study:
    """A study that trains what it is asked for from a source."""

    def __init__(self, trials: Source, **keys: Any) -> None:
        self.manifest = replace(trials.manifest, study=AUTO | keys)
        self._outcomes: dict[str, Outcome] = {}
        self._train: dict[str, Train] = {}

    def add(self, factors: dict[str, str], *candidates: Train) -> None:
        """The baseline comes first."""
        manifest = self.manifest
        keys = [f"{factors}/{number}" for number in range(len(candidates))]
        folds = range(manifest.truths["data"].fold_count)
        for key, train in zip(keys, candidates, strict=True):
            trials = [[f"{key}/{r}/{k}" for k in folds] for r in range(MOST_REPLICATES)]
            manifest.configs[key] = ConfigRecord(key, "data", "model", {}, trials)
            self._train[key] = train
        if len(keys) > 1:
            manifest.candidates[keys[0]] = keys
        terms = [(keys[0], 1.0), (manifest.levels[0].config, -1.0)] if factors else []
        manifest.levels.append(Level("data", {}, factors, keys[0], terms))

    def trained(self, allotment: Allotment) -> StudyRecord:
        for key, count in allotment.replicates.items():
            for replicate, trials in enumerate(self.manifest.configs[key].trials[:count]):
                if trials[0] not in self._outcomes:
                    self._outcomes |= zip(trials, self._train[key](replicate), strict=True)
        return allotment.applied_to(StudyRecord(self.manifest, self._outcomes, {}))

    def run(self) -> StudyRecord:
        """It trains nothing ahead, so each pass takes one look."""
        allotment = Allotment.first(self.manifest)
        while True:
            seen = replace(self.trained(allotment), manifest=self.manifest)
            earlier, allotment = allotment, replay(seen, decisions, allotment)
            if allotment.replicates == earlier.replicates:
                return self.trained(allotment)

    def finds(self, family: str) -> bool:
        record = self.run()
        results = Results(record, "data", metric_of(record), verdicts_only=True)
        (members,) = (one.members for one in results.families if one.kind == family)
        return any(results.adjusted[weights] < ALPHA for weights in members)


def equal_levels(kind: Kind, rng: np.random.Generator) -> bool:
    trials = source(kind, rng, LEVELS + 1)
    study = Study(trials)
    for factors in [{}, *({"knob": str(level)} for level in range(LEVELS))]:
        study.add(factors, trials.config())
    return study.finds("levels")


def additive_pairs(kind: Kind, rng: np.random.Generator) -> bool:
    """Two levels that have effects, each with three that only change the features or the luck."""
    trials = source(kind, rng, 12)
    study = Study(trials, interactions=[["a", "b"]])
    for a, b in product(range(3), range(4)):
        factors = {name: str(level) for name, level in (("a", a), ("b", b)) if level}
        study.add(factors, trials.config((0, 3, -3)[a], twin=b))
    return study.finds("interactions")


def screened_pairs(kind: Kind, rng: np.random.Generator) -> bool:
    """Ten factors with no effects, so that the screen picks 24 of the 45 pairs by luck alone."""
    trials = source(kind, rng, 11 + screening.FEWEST_PAIRS)
    study = Study(trials, interactions="all")
    for factors in [{}, *({name: "1"} for name in "abcdefghij")]:
        study.add(factors, trials.config())
    plan = list(study.manifest.levels)
    seen = study.trained(Allotment.first(study.manifest))
    results = Results(seen, "data", metric_of(seen), verdicts_only=True)
    found = {one.config: results.estimate(between(one.config, plan[0].config)) for one in plan}
    chosen = screening.choose_pairs(plan, {key: x.difference for key, x in found.items() if x})
    for pair in combinations([(name, "1") for name in "abcdefghij"], 2):
        if frozenset(pair) in chosen:
            study.add(dict(pair), trials.config())
    return study.finds("interactions")


def retuned(behind: float) -> Callable[[Kind, np.random.Generator], bool]:
    """Two candidates against ten. All but one of each level's are `behind` its best."""

    def finds(kind: Kind, rng: np.random.Generator) -> bool:
        trials = source(kind, rng, 12)
        study = Study(trials)
        for factors, count in (({}, 2), ({"knob": "1"}, 10)):
            study.add(factors, trials.config(), *(trials.config(-behind) for _ in range(count - 1)))
        return study.finds("levels")

    return finds


PARTS = {
    "auto": equal_levels,
    "interactions": additive_pairs,
    "screened": screened_pairs,
    "retune": retuned(0),
    "retune-behind": retuned(1),
}


def false_share(part: str, name: str, studies: int) -> float:
    rng = np.random.default_rng([*part.encode(), *name.encode()])
    return percent(PARTS[part](KINDS[name], rng) for _ in range(studies))


def follow_advice(name: str, studies: int) -> dict[str, list[bool]]:
    """Three levels of small effects get five replicates, and then what the report advises."""
    rng, first = np.random.default_rng(list(name.encode())), 5
    settled: dict[str, list[bool]] = {"below the range": [], "by its end": [], "only data": []}
    for _ in range(studies):
        trials = source(KINDS[name], rng, 4)
        study = Study(trials, replicates=first)
        study.add({}, trials.config())
        for level in "abc":
            study.add({"knob": level}, trials.config(rng.normal(0, 1.5)))
        rows = analyse(study.run()).panels[0].rows

        def is_settled(number: int, more: int, study: Study = study) -> bool:
            keys = {"min_replicates": first, "max_replicates": first + more}
            study.manifest = replace(study.manifest, study=AUTO | keys)
            record, levels = study.run(), study.manifest.levels
            stopped = record.stopped or {}
            return stopped.get(between(levels[number].config, levels[0].config)) == "decided"

        for number, row in enumerate(rows):
            if not (remedy := row.comparison and row.comparison.remedy):
                continue
            low, high = remedy.more_replicates_range or (0, None)
            if low > 1:
                settled["below the range"].append(is_settled(number, low - 1))
            if high:
                settled["by its end"].append(is_settled(number, high))
            if remedy.text == "only more data":
                settled["only data"].append(is_settled(number, 27))
    return settled


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join([*PARTS, "ranges"]))
    parser.add_argument("--kind", action="append", choices=KINDS, help="all by default")
    parser.add_argument("--studies", type=int, default=400)
    options, missed = parser.parse_args(arguments), False
    with threadpool_limits(1):
        for part, name in product(options.parts or [*PARTS, "ranges"], options.kind or KINDS):
            if part != "ranges":
                share = false_share(part, name, options.studies)
                missed |= own_scores.misses([(share, 6)], options.studies)
                print(f"| {part} | {name} | {share:.1f} |", flush=True)
            elif not name.startswith("items"):  # that source has too few replicates
                found = follow_advice(name, options.studies).items()
                cells = [f"{key}: {sum(each)} of {len(each)}" for key, each in found]
                print(f"| settled | {name} | {' | '.join(cells)} |", flush=True)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
