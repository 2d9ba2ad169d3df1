"""The findings of Zhang & Wallace, each checked against our verdicts and intervals.

Only the paper's CNN counts, on five folds or more, with any pretrained vectors and one setting
changed. A finding speaks for the sets and levels that were run, which the output names.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import pandas as pd
from published import BASELINE, SETS, vector_kind
from results import Result

HOLDS, FAILS, UNDECIDED, NOT_RUN = "holds", "does not hold", "undecided", "not run"

LITTLE = 1.0
"""Points. A smaller difference is "little"."""
WIDEST_RANGE = 2.0
"""Points. "Up to 1.5" is read loosely, as the paper's own table 4 has a range of 1.61."""
ENOUGH_REPLICATES = 10
FAVOURED = ("relu", "tanh", "identity")

Check = tuple[str, Sequence[Result], str]
"""The status, the results that it rests on, and a phrase of evidence."""


def check(results: Sequence[Result]) -> pd.DataFrame:
    """A row for each finding: its status, the sets that it was checked on, and the evidence."""
    results, rows = [one for one in results if one.is_close or not one.departure], []
    for finding, rule in _FINDINGS.items():
        status, used, evidence = rule(results)
        sets = ", ".join(name for name in SETS if any(one.data == name for one in used))
        rows.append((finding, status, sets, evidence) if used else (finding, NOT_RUN, "", ""))
    return pd.DataFrame(rows, columns=["finding", "status", "sets", "evidence"])


def _seeds(results: Sequence[Result]) -> Check:
    used = [one for one in results if one.replicates > 1 and _is_papers(one.settings)]
    if not used:
        return NOT_RUN, [], ""
    widest = max(used, key=lambda one: one.max - one.min)
    span = widest.max - widest.min
    settled = {one.data for one in used if one.replicates >= ENOUGH_REPLICATES}
    enough = all(one.data in settled for one in used)
    evidence = f"widest range {span:.2f}, over {widest.replicates} replicates on {widest.data}"
    return _status(fails=span > WIDEST_RANGE, holds=enough), used, evidence


def _one_hot(results: Sequence[Result]) -> Check:
    levels = _varying(results, "vectors", "static")
    return _all_worse(one for one in levels if one.settings["vectors"] == "one-hot")


def _single_sizes(results: Sequence[Result]) -> list[Result]:
    return [one for one in _varying(results, "regions") if len(one.settings["regions"]) == 1]


def _size_matters(results: Sequence[Result]) -> Check:
    used = _single_sizes(results)
    verdicts = {one.verdict for one in used}
    differs = bool(verdicts & {"better", "worse"})
    return _status(fails=verdicts == {"same"}, holds=differs), used, _tally(used)


def _best_size_depends(results: Sequence[Result]) -> Check:
    """It holds if one set's best size beats a baseline that it loses to on another set."""
    used = _single_sizes(results)
    if len({one.data for one in used}) < 2:
        return NOT_RUN, [], ""
    for panel in _panels(used):
        best = max(panel, key=lambda one: one.mean)
        for other in used:
            alike = (other.settings, other.baseline) == (best.settings, best.baseline)
            if alike and (best.verdict, other.verdict) == ("better", "worse"):
                size = best.settings["regions"][0]
                return HOLDS, used, f"size {size} is best on {best.data} and worse on {other.data}"
    flat = all(one.verdict == "same" for one in used)
    return _status(fails=flat, holds=False), used, "no set's best size is worse on another set"


def _many_maps(results: Sequence[Result]) -> Check:
    """Each level is compared with the baseline only, so two intervals bound a gain over 600."""
    used, gains = [], []
    for panel in _panels(_varying(results, "maps")):
        intervals = {one.settings["maps"]: one.interval for one in panel}
        intervals[panel[0].baseline["maps"]] = (0.0, 0.0)
        if 600 in intervals and max(intervals) > 600:
            low, high = intervals[600]
            gains += [(a - high, b - low) for maps, (a, b) in intervals.items() if maps > 600]
            used += panel
    if not used:
        return NOT_RUN, [], ""
    least, most = map(max, zip(*gains, strict=True))
    evidence = f"the largest gain over 600 maps is between {least:+.2f} and {most:+.2f}"
    return _status(fails=least > LITTLE, holds=most < LITTLE), used, evidence


def _max_pooling(results: Sequence[Result]) -> Check:
    levels = _varying(results, "pooling")
    return _all_worse(one for one in levels if one.baseline["pooling"] == "max")


def _activation(results: Sequence[Result]) -> Check:
    """The paper allows one exception, so two are needed to refute it."""
    levels = [one for one in _varying(results, "activation") if _favoured(one.baseline)]
    rivals = [one for one in levels if not _favoured(one.settings)]
    sets = {one.data for one in rivals}
    won = sets - {one.data for one in rivals if one.verdict != "worse"}
    lost = set()
    for panel in _panels(levels):
        highs = [one.interval[1] for one in panel if _favoured(one.settings)]
        lows = [one.interval[0] for one in panel if one in rivals and one.verdict == "better"]
        if lows and len(highs) == len(FAVOURED) - 1 and max(lows) > max(highs):
            lost.add(panel[0].data)
    evidence = f"they win on {len(won)} and lose on {len(lost)} of {len(sets)} sets"
    return _status(fails=len(lost) > 1, holds=len(won) >= min(6, len(sets))), rivals, evidence


def _regularisation(results: Sequence[Result]) -> Check:
    used = [
        one
        for one in _varying(results, "dropout", "max_norm")
        if max(one.settings["dropout"], one.baseline["dropout"]) < 0.9
    ]
    little = sum(one.interval[0] >= -LITTLE and one.interval[1] <= LITTLE for one in used)
    much = sum(
        one.verdict in ("better", "worse") and min(map(abs, one.interval)) > LITTLE for one in used
    )
    evidence = f"of {len(used)} levels, {little} within a point and {much} beyond it"
    return _status(fails=much > 0, holds=little == len(used)), used, evidence


def _high_dropout(results: Sequence[Result]) -> Check:
    levels = _varying(results, "dropout")
    return _all_worse(
        one for one in levels if one.settings["dropout"] == 0.9 > one.baseline["dropout"]
    )


def _all_worse(levels: Iterable[Result]) -> Check:
    """Only `better` refutes it: a level that is the `same` may still be a little worse."""
    used = list(levels)
    verdicts = {one.verdict for one in used}
    return _status(fails="better" in verdicts, holds=verdicts == {"worse"}), used, _tally(used)


def _status(*, fails: bool, holds: bool) -> str:
    return FAILS if fails else HOLDS if holds else UNDECIDED


def _tally(levels: Sequence[Result]) -> str:
    counts = Counter(one.verdict for one in levels).most_common()
    return ", ".join(f"{count} {verdict}" for verdict, count in counts)


def _favoured(settings: dict[str, Any]) -> bool:
    return settings["activation"] in FAVOURED


def _is_papers(settings: dict[str, Any], apart_from: Sequence[str] = ()) -> bool:
    changed = _changed(settings, BASELINE) - {"vectors", "static", *apart_from}
    return not changed and vector_kind(settings) == "pretrained"


def _changed(settings: dict[str, Any], others: dict[str, Any]) -> set[str]:
    return {key for key in {*settings, *others} if settings.get(key, ...) != others.get(key, ...)}


def _varying(results: Sequence[Result], *keys: str) -> list[Result]:
    """The comparisons in which only these settings differ, each once."""
    found: dict[str, Result] = {}
    for one in results:
        changed = _changed(one.settings, one.baseline)
        if one.verdict and changed and changed <= set(keys) and _is_papers(one.baseline, keys):
            pair = json.dumps([one.data, one.settings, one.baseline], sort_keys=True)
            found.setdefault(pair, one)
    return list(found.values())


def _panels(levels: Sequence[Result]) -> list[list[Result]]:
    """The levels, grouped by the data set and the baseline that they are compared on."""
    panels = defaultdict(list)
    for one in levels:
        panels[one.data, json.dumps(one.baseline, sort_keys=True)].append(one)
    return list(panels.values())


_FINDINGS: dict[str, Callable[[Sequence[Result]], Check]] = {
    "Seeds alone move a 10-fold mean by up to 1.5 points": _seeds,
    "Pretrained vectors beat one-hot on every set": _one_hot,
    "Region size matters": _size_matters,
    "The best region size depends on the set": _best_size_depends,
    "Beyond 600 maps little is gained": _many_maps,
    "1-max beats the other poolings": _max_pooling,
    "ReLU, tanh or identity is best on six sets of seven": _activation,
    "Regularisation matters little": _regularisation,
    "Dropout 0.9 hurts": _high_dropout,
}
