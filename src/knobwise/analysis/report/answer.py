"""The answer: the few sentences that open a report."""

from collections.abc import Sequence
from typing import NamedTuple

from knobwise.analysis.findings import (
    Advice,
    Comparison,
    Effect,
    Findings,
    Importance,
    Panel,
    Progress,
    Row,
)
from knobwise.analysis.report.effort import effort
from knobwise.analysis.report.statement import MOST_NAMED, Statement, gain_phrase, where
from knobwise.analysis.report.tables import TOO_SMALL, is_too_small
from knobwise.analysis.report.together import best_across, best_answer, interaction_answer
from knobwise.analysis.report.which_model import model_answer
from knobwise.analysis.report.wording import Figures, count, join_names, percent, setting_text
from knobwise.analysis.statistics.intervals import ALPHA

_SUITE_ADVICE: dict[Advice, tuple[str, str]] = {
    "tune": ("Tune", ": a level beats the baseline."),
    "leave": ("Leave", ": no level tried can gain more than the margin."),
    "undecided": ("Undecided on", ". Each study's own answer says what would tell."),
}
_MOST_EXPLAINED = 3
_WRONG_WAY_SHARE = 0.1


class _ComparedLevel(NamedTuple):
    panel: Panel
    row: Row
    comparison: Comparison


def unfinished(trials: Progress) -> list[Statement]:
    """A statement on the failed and missing trials, if there are any."""
    problems = [f"{trials.failed:,} failed"] if trials.failed else []
    if trials.missing:
        problems.append(f"{trials.missing:,} {'is' if trials.missing == 1 else 'are'} missing")
    if not problems:
        return []
    lead = f"Unfinished: of {count(trials.planned, 'trial')}, {join_names(problems)}."
    rest = " Only replicates with every fold finished are scored, so the answer may change."
    return [Statement("unfinished", lead, rest if trials.finished else "")]


def study_answer(study: Findings) -> list[Statement]:
    """One study's answer: what to tune, what to leave and what is undecided."""
    together = [*best_answer(study), *best_across(study), *interaction_answer(study)]
    model = model_answer(study)
    answer = model + [one for one in together if one.kind in ("tune", "small")]
    advice = _factor_advice(study, study.entangled)
    answer += [one for one in advice if not (model and one.lead == "Tune model:")]
    answer += _factor_advice(study.across, study.entangled) if study.across else []
    answer += [one for one in together if one not in answer]
    return [*answer, Statement("context", "", _baseline(study)), *_wrong_way(study), *effort(study)]


def _factor_advice(study: Findings, entangled: set[str]) -> list[Statement]:
    advised = {kind: [f for f in study.factors if f.advice == kind] for kind in _SUITE_ADVICE}
    answer = [_tune(study, factor) for factor in advised["tune"]]
    left = [factor.factor for factor in advised["leave"]]
    if apart := [name for name in left if name not in entangled]:
        answer.append(_leave(study, apart))
    if together := [name for name in left if name in entangled]:
        rest = f" no level of {join_names(together)} can {_more_than_margin(study)}."
        answer.append(Statement("leave", "With the rest at the baseline,", rest))
    answer += _undecided(study, advised["undecided"])
    return answer + _avoid(study) + _small_differences(study)


def suite_answer(studies: Sequence[Findings]) -> list[Statement]:
    """A suite's answer: its members' advice for each factor, without the figures."""
    members: dict[str, dict[Advice, list[str]]] = {}
    for study in studies:
        for factor in study.factors:
            by_advice = members.setdefault(factor.factor, {})
            by_advice.setdefault(factor.advice, []).append(study.manifest.name)
    answer = []
    for kind, (lead, rest) in _SUITE_ADVICE.items():
        names = [
            factor if len(by_advice) == 1 else f"{factor} (in {join_names(by_advice[kind], 3)})"
            for factor, by_advice in members.items()
            if kind in by_advice
        ]
        if names:
            answer.append(Statement(kind, lead, f" {join_names(names)}{rest}"))
    if hurts := join_names(factor for study in studies for factor in _harmful_factors(study)):
        answer.append(Statement("avoid", "A poor choice hurts", f" for {hurts}."))
    return answer or [
        Statement("context", "", f"{study.manifest.name}: {_baseline(study)}") for study in studies
    ]


def coverage(studies: Sequence[Findings]) -> list[Statement]:
    """A statement on what the intervals cover, if there are any."""
    panels = [
        level.panel
        for study in studies
        for level in _compared_levels(study)
        if level.comparison.interval
    ]
    covered = [_own_coverage(panel) for panel in panels if panel.evidence != "predictions"]
    if ours := [panel for panel in panels if panel.evidence == "predictions"]:
        covered.insert(0, _coverage_of_predictions(ours))
    kinds = list(dict.fromkeys(covered))
    lead = "The" if len(kinds) == 1 else "In some of the studies, the"
    return [Statement("context", "", f"{lead} 95% intervals cover {each}.") for each in kinds]


def _own_coverage(panel: Panel) -> str:
    if panel.evidence == "items":
        folds = "seeds, items and the draw of the training set"
        return folds if panel.folds > 1 else "seeds and items, but not new training data"
    folds = "seeds and folds, and allow for the overlap of the folds' training sets"
    return folds if panel.folds > 1 else "seeds only: a rerun on the same data, not new data"


def _coverage_of_predictions(panels: Sequence[Panel]) -> str:
    fixed = sorted(panel.data for panel in panels if panel.folds == 1)
    if not fixed:
        covered = "seeds, test rows and the draw of the training set"
    elif len(fixed) == len(panels):
        covered = "seeds and test rows; the split is fixed, so the training set is given"
    else:
        covered = "seeds, test rows and, with folds, the draw of the training set; the split is "
        covered += f"fixed on {join_names(fixed, MOST_NAMED)}, so there the training set is given"
    return covered


def _compared_levels(study: Findings, factor: str | None = None) -> list[_ComparedLevel]:
    """The levels that have been compared with their baseline, the best first."""
    found = [
        _ComparedLevel(panel, row, row.comparison)
        for panel in study.panels
        for row in panel.rows
        if row.comparison and not (row.is_baseline or row.combined) and factor in (None, row.factor)
    ]
    return sorted(
        found, key=lambda c: c.comparison.difference, reverse=study.metric.higher_is_better
    )


def _level_gain(study: Findings, level: _ComparedLevel) -> str:
    """A phrase such as `gains 1.80 points`, or `lowers val_loss by 0.12`."""
    difference = level.comparison.difference
    return gain_phrase(study.metric, difference if study.metric.higher_is_better else -difference)


def _interval(study: Findings, best: Effect | None, level: str) -> str:
    """The simultaneous interval in brackets. No other holds for a level picked by its score."""
    if best is None or best.level != level or best.interval is None or best.interval.low <= 0:
        return ""
    return f" (95% interval {' to '.join(map(Figures(study.metric).nonzero, best.interval))})"


def _size_caveat(study: Findings, difference: float) -> str:
    return ", which may be too small to matter" if abs(difference) < study.metric.margin else ""


def _tune(study: Findings, factor: Importance) -> Statement:
    name = factor.factor
    significant = [c for c in _compared_levels(study, name) if c.comparison.verdict == "better"]
    better = [c for c in significant if not is_too_small(c.row, study.metric)]
    if not better:
        assert factor.best is not None
        rest = (
            f" {name}={factor.best.level} {gain_phrase(study.metric, factor.best.gain)} on average"
        )
        rest += _interval(study, factor.best, factor.best.level)
        rest += _size_caveat(study, factor.best.gain)
        rest += "." if significant else ", though nowhere clearly."
        return Statement("tune", f"Tune {name}:", rest)
    panel, row, comparison = better[0]
    best = next(each.best for each in panel.factors if each.factor == name)
    gain = f"{row.label} {_level_gain(study, better[0])}"
    if all(each.data == panel.data for each in study.panels):  # Else the data set was picked too.
        gain += _interval(study, best, row.level)
    gain += _size_caveat(study, comparison.difference)
    helped = [each for each in study.panels if any(level.panel is each for level in better)]
    if len(helped) == 1:
        return Statement("tune", f"Tune {name}{where(study, helped)}:", f" {gain}.")
    rest = f" it helps{where(study, helped)}, and most on {panel.title}, where {gain}."
    return Statement("tune", f"Tune {name}:", rest)


def _more_than_margin(study: Findings) -> str:
    gain = f"improve {study.metric.label} by" if study.metric.in_own_units else "gain"
    return f"{gain} more than {Figures(study.metric).margin}"


def _leave(study: Findings, factors: Sequence[str]) -> Statement:
    rest = f" no level tried can {_more_than_margin(study)}."
    baselines = [panel.baseline.config.settings for panel in study.panels]
    values = {name: baselines[0].get(name) for name in factors}
    if all(name in each and each[name] == values[name] for name in factors for each in baselines):
        names = join_names(f"{name} at {setting_text(value)}" for name, value in values.items())
        return Statement("leave", f"Leave {names}:", rest)
    they = "it is" if len(factors) == 1 else "they are"
    return Statement("leave", f"Leave {join_names(factors)} as {they}:", rest)


def _undecided(study: Findings, factors: Sequence[Importance]) -> list[Statement]:
    answer: list[Statement] = []
    others = []
    for factor in factors:
        levels = [
            level
            for level in _compared_levels(study, factor.factor)
            if level.comparison.verdict not in ("same", "worse")
            and not is_too_small(level.row, study.metric)
        ]
        if not levels or len(answer) == _MOST_EXPLAINED:
            others.append(factor.factor)
            continue
        promising = levels[0]
        change = _level_gain(study, promising) + where(study, [promising.panel])
        rest = f" {promising.row.label} {change}, {_doubt(study, promising)}."
        answer.append(Statement("undecided", f"Undecided on {factor.factor}:", rest))
    if others:
        rows = [row for panel in study.panels for row in panel.rows if row.factor in others]
        if not any(row.comparison is None for row in rows):
            rest = " the tables have the figures."
        else:
            rest = " not every level has been compared with the baseline."
        answer.append(Statement("undecided", f"Undecided on {join_names(others)}:", rest))
    return answer


def _doubt(study: Findings, level: _ComparedLevel) -> str:
    """Why a level decides nothing. Its interval may leave out zero all the same."""
    interval, remedy = level.comparison.interval, level.comparison.remedy
    if remedy is None:
        return "which may be chance among so many data sets"
    if interval is None or interval.low <= 0 <= interval.high:
        doubt = "noise"
    elif sum(other.panel.data == level.panel.data for other in _compared_levels(study)) > 1:
        doubt = "chance among the levels tried"
    else:
        doubt = "chance with so little to go on"
    return f"which may be {doubt}; {remedy.text} would tell"


def _harmful_levels(study: Findings) -> list[_ComparedLevel]:
    """The levels that are worse by the margin or more, the worst first."""
    hurts = {factor.factor for factor in study.factors if factor.can_hurt}
    return [
        level
        for level in reversed(_compared_levels(study))
        if level.row.factor in hurts
        and level.comparison.verdict == "worse"
        and abs(level.comparison.difference) >= study.metric.margin
    ]


def _harmful_factors(study: Findings) -> list[str]:
    """The factors with a level that is worse by the margin or more, somewhere or on average."""
    somewhere = {level.row.factor for level in _harmful_levels(study)}
    return [
        factor.factor
        for factor in study.factors
        if factor.factor in somewhere or _loses_the_margin(study, factor.worst)
    ]


def _loses_the_margin(study: Findings, effect: Effect | None) -> bool:
    if effect is None or effect.interval is None:
        return False
    return effect.interval.high < 0 and -effect.gain >= study.metric.margin


def _avoid(study: Findings) -> list[Statement]:
    worse = _harmful_levels(study)
    if not worse:
        return []
    worst = worse[0]
    if len(study.panels) > 1:  # A level that hurts on one data set may suit another.
        lead = f"A poor choice of {join_names(level.row.factor for level in worse)} hurts:"
        rest = f" {worst.row.label} {_level_gain(study, worst)} on {worst.panel.title}."
    else:
        lead = f"Avoid {join_names((level.row.label for level in worse), 3)}"
        is_entangled = any(level.row.factor in study.entangled for level in worse)
        lead += " with the rest at the baseline:" if is_entangled else ":"
        rest = f" {'it' if len(worse) == 1 else worst.row.label} {_level_gain(study, worst)}."
    return [Statement("avoid", lead, rest)]


def _small_differences(study: Findings) -> list[Statement]:
    """Statements on the significant differences inside the margin.

    A gain that may exceed the margin is left to the advice to tune its factor.
    """
    alpha = ALPHA / len({panel.data for panel in study.panels})
    surely, perhaps = [], []
    for level in sorted(_compared_levels(study), key=lambda c: -abs(c.comparison.difference)):
        panel, row, comparison = level
        if comparison.p_value is None or comparison.p_value >= alpha:
            continue
        phrase = f"{row.label} {_level_gain(study, level)}{where(study, [panel])}"
        if is_too_small(row, study.metric):
            surely.append(phrase)
        elif comparison.verdict == "worse" and abs(comparison.difference) < study.metric.margin:
            perhaps.append(phrase)
    margin = f"The margin is {Figures(study.metric).margin}."
    return [
        Statement("small", f"{lead.capitalize()}:", f" {join_names(found, MOST_NAMED)}. {margin}")
        for lead, found in ((TOO_SMALL, surely), ("real, but perhaps too small to matter", perhaps))
        if found
    ]


def _baseline(study: Findings) -> str:
    figures, metric = Figures(study.metric), study.metric
    scored = [(p.baseline.summary.mean, p) for p in study.panels if p.baseline.summary]
    if not scored:
        return f"The baseline has no {metric.label}: {study.panels[0].baseline.problem}."
    scored.sort(key=lambda pair: pair[0])
    (low, first), (high, last) = scored[0], scored[-1]
    text = f"The baseline's {metric.label}"
    if len(scored) == 1 and first.guessing is not None:
        guess = metric.definition.guess_label
        text += f" on {first.title} is {figures.score(low)};"
        return f"{text} guessing {guess} scores {figures.score(first.guessing)}."
    if len(scored) == 1:
        text += f"{where(study, [first])} is {figures.score(low)}"
    else:
        text += f" runs from {figures.score(low)} on {first.title}"
        text += f" to {figures.score(high)} on {last.title}"
    return f"{text}; {figures.direction}." if metric.in_own_units else f"{text}."


def _wrong_way(study: Findings) -> list[Statement]:
    """A statement on the largest difference that a single run would often get backwards."""
    risky = [
        c for c in _compared_levels(study) if (c.comparison.wrong_way or 0) >= _WRONG_WAY_SHARE
    ]
    if not risky:
        return []
    panel, row, comparison = max(risky, key=lambda level: abs(level.comparison.difference))
    text = f"A single run would have ranked {row.label} and the baseline{where(study, [panel])}"
    text += f" the wrong way round {percent(comparison.wrong_way)} of the time."
    return [Statement("context", "", text)]
