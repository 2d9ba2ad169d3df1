"""Which config to export, why, and what it can be expected to score."""

import logging
import shlex
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from knobwise.analysis.analyse import analyse
from knobwise.analysis.findings import Findings, Metric, Panel, Row
from knobwise.analysis.report.search_wording import SearchWording
from knobwise.analysis.report.tables import retuned_text
from knobwise.analysis.report.which_model import is_proven, row_to_use
from knobwise.analysis.report.wording import Figures, across_label
from knobwise.analysis.selection.record import Search
from knobwise.analysis.statistics.verdicts import gain
from knobwise.designs.search.context import SearchContext
from knobwise.designs.study import StudyDesign
from knobwise.errors import InputError, suggest
from knobwise.exported.description import ChosenBy, Expected
from knobwise.search_spaces.changes import Change
from knobwise.search_spaces.config import Config, FoldedData
from knobwise.search_spaces.given_space import given_space
from knobwise.tracking import Store
from knobwise.wording import counted
from knobwise.workflows.report import searches_of, warn_of_outbox

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Chosen:
    config: Config
    by: ChosenBy
    reason: str
    expected: Expected | None


class _OutdatedError(Exception):
    """A search's choice no longer holds. The message names what has changed."""


def choose(design: StudyDesign, data: FoldedData, store: Store, names: Sequence[str]) -> Chosen:
    """The level that is named, a search's choice, the best level that is better, or the baseline.

    `names` holds a level's label, values of the study's `across` keys as KEY=NAME, or both.
    """
    manifest, name = design.manifest, data.dataset.name
    record = design.record(store.records)
    warn_of_outbox(store, [record])
    findings = analyse(record)
    panels = [one for one in findings.panels if one.data == name]
    (panel, *others), named = _named(names, panels)
    searches = [] if names else searches_of(store, manifest.name)
    search = next((one for one in searches if one.data == name), None)
    if search and not _gives_way(search, panel, findings):
        try:
            chosen = _of_search(search, design, data)
        except _OutdatedError as changed:
            problem = f"the {changed} has changed since"
            log.warning("Passed over the choice of `%s`: %s.", search.verb, problem)
        else:
            if panel.across.keys() <= {dimension.name for dimension in search.space}:
                return chosen
            return _with_better_elsewhere(chosen, others, findings)
    by: ChosenBy
    if named:
        row, by, reason = named, "user", f"You named {named.label}."
    else:
        row, by, reason = _best(panel, findings)
    if row.retuned:
        reason = f"{reason} It is {retuned_text(row)}."
    if panel.across:
        reason = f"{reason} This is for {panel.title}."
    chosen = Chosen(design.configs[row.config.id], by, reason, _expected(row, panel, findings, by))
    return _with_better_elsewhere(chosen, others, findings)


def _gives_way(search: Search, panel: Panel, findings: Findings) -> bool:
    """Whether a level that is proven better goes before a search that proved nothing.

    An unproven winner stands unless the level both scored and gained more. Neither figure would do
    alone: the search's fits are smaller, and the baseline's score may be noisy.
    """
    gains, metric = _gains(panel, findings), findings.metric
    if not search.unproven:
        return search.keeps_baseline and bool(gains)
    score = search.best.naive
    lead = gain(score - search.baseline.naive, metric)
    return any(
        row.summary and gain(row.summary.mean - score, metric) > 0 and gains[row] > lead
        for row in gains
    )


def _with_better_elsewhere(chosen: Chosen, others: Sequence[Panel], findings: Findings) -> Chosen:
    """The choice, whose reason names the best config of other `across` values if it is ahead."""
    metric = findings.metric
    scored = [(row.summary.mean, one, row) for one in others for row in one.rows if row.summary]
    if not scored:
        return chosen
    score, panel, row = max(scored, key=lambda found: gain(found[0], metric))
    if chosen.expected and gain(score - chosen.expected.score, metric) <= 0:
        return chosen
    figures = Figures(metric)
    own = figures.score(chosen.expected.score) if chosen.expected else "no result"
    levels = [*(f"{key}={value}" for key, value in panel.across.items()), row.label]
    options = " ".join(f"--level {shlex.quote(level)}" for level in levels)
    tested = "a difference that the study does not test"
    for keys in findings.across.panels if findings.across else ():
        for one in keys.rows:
            is_pair = (one.key, keys.baseline.config.id) == (row.key, chosen.config.id)
            if is_pair and one.comparison and one.comparison.verdict:
                tested = f"and its verdict is `{one.comparison.verdict}`"
    note = (
        f"A config with {across_label(panel.across)} scored better: {figures.score(score)} against "
        f"{own}, {tested}. To export it, use {options}."
    )
    return replace(chosen, reason=f"{chosen.reason} {note}")


def _of_search(search: Search, design: StudyDesign, data: FoldedData) -> Chosen:
    if search.fingerprint != data.dataset.fingerprint:
        raise _OutdatedError("data")
    study, choice, metric = design.study, search.chosen, search.metric
    context = SearchContext.on(study, data, data)
    if (metric.name, metric.higher_is_better) != (
        context.metric.name,
        context.metric.higher_is_better,
    ):
        raise _OutdatedError("metric")
    baseline = context.config([], data)
    if not search.fits_baseline(baseline.id):
        raise _OutdatedError("baseline")
    # The choice names its model, which the study's levels or its `tune` section gave.
    changes = [one for axis in given_space(study, baseline.settings) for one in axis.examples]
    for change in changes:  # an estimator learns the names of the objects among them
        with suppress(InputError):
            context.config([change], data)
    models = [config.model for config in design.configs.values()]
    models += [change.model for change in changes if change.model]
    config = None
    for model in dict.fromkeys(one for one in models if one.name == choice.model):
        with suppress(InputError):  # it may no longer take these settings
            found = study.resolver.config([Change("", choice.settings, {}, model)], data)
            if found.id == choice.identity:
                config = found
    if config is None:
        raise _OutdatedError("model, or a file that it uses,")
    how = "Measured on examples that the search held back."
    if search.job:
        wording = SearchWording.of(search)
        how = f"Measured on {wording.unseen}. Intervals cover {wording.covers}."
    selected = not (
        search.keeps_baseline or search.held_back or (search.job and search.job.fresh_seeds)
    )
    expected = Expected(
        metric.name, choice.estimate, choice.interval, selected, how, metric.decimals
    )
    return Chosen(config, search.verb, _reason(search), expected)


def _reason(search: Search) -> str:
    verb, wording = f"`{search.verb}`", SearchWording.of(search)
    if search.compared_nothing:
        why = "every other config failed" if search.proposals[1:] else "no other was tried"
        return f"It is the baseline, since {why} in {verb}."
    if search.keeps_baseline:
        return f"It is the baseline, since {verb} showed nothing to be better."
    if search.unproven:
        return (
            f"It won {verb} and is the better bet, but unproven: {wording.confirmed_on} could "
            "not tell it from the baseline."
        )
    return f"It won {verb}, and beat the baseline on {wording.unseen}."


def _named(names: Sequence[str], panels: list[Panel]) -> tuple[list[Panel], Row | None]:
    """The panels with the `across` values among the names, and the named level of the first."""
    values = {panel: {f"{k}={v}" for k, v in panel.across.items()} for panel in panels}
    across, labels = set().union(*values.values()), [row.label for row in panels[0].rows]
    for name in names:
        if name not in across and name not in labels:
            hint = suggest(name, [*labels, *sorted(across)])
            raise InputError(f"The study has no level {name!r}. {hint}")
    levels = set(names) - across
    found = [one for one in panels if set(names) & across <= values[one]]
    if not found or len(levels) > 1:
        raise InputError(
            f"No config of the study has {' and '.join(names)} together. Name one level, or "
            "search for a combination with `knobwise tune`."
        )
    return found, next((row for row in found[0].rows if row.label in levels), None)


def _gains(panel: Panel, findings: Findings) -> dict[Row, float]:
    """Of the levels that are better than the baseline."""
    sign = 1 if findings.metric.higher_is_better else -1
    compared = {row: row.comparison for row in panel.rows if row.comparison}
    return {row: sign * c.difference for row, c in compared.items() if c.verdict == "better"}


def _best(panel: Panel, findings: Findings) -> tuple[Row, ChosenBy, str]:
    row = row_to_use(panel, findings.metric)
    if waiting := sum(row.comparison is None for row in panel.rows[1:]):
        log.warning("No result yet for %s. Finish the study first.", counted(waiting, "level"))
    if row is panel.baseline:
        return (
            panel.baseline,
            "baseline",
            "It is the baseline, since no level is shown to be better.",
        )
    if not is_proven(row):
        return row, "score", f"{row.label} is the model that scored best, but its lead is unproven."
    return row, "verdict", f"{row.label} is the best level whose verdict is `better`."


def _expected(row: Row, panel: Panel, findings: Findings, by: str) -> Expected | None:
    if row.summary is None:
        return None
    metric = findings.metric
    how, basis = (
        [_measured(len(row.summary.scores), panel, metric)],
        "runs" if metric.is_own else "examples",
    )
    selected = not row.is_baseline
    if selected:
        since = "Since" if by in ("verdict", "score") else "If"
        how.append(f"{since} the same {basis} picked this level, the score flatters it.")
        effect = next((one.best for one in panel.factors if one.factor == row.factor), None)
        if effect and effect.level == row.level and effect.interval and panel.baseline.summary:
            (low, high), base = effect.interval, panel.baseline.summary.mean
            how.append(f"Allowing for that, it gains {_gain_text(low, high, base, metric)}.")
    return Expected(metric.name, row.summary.mean, None, selected, " ".join(how), metric.decimals)


def _measured(replicates: int, panel: Panel, metric: Metric) -> str:
    over = counted(replicates, "replicate")
    if not metric.is_own:
        where = f"{panel.folds}-fold cross-validation" if panel.folds > 1 else "the test part"
        return f"Measured by {where}, over {over} and {counted(panel.examples, 'example')}."
    folds = f" of {panel.folds} folds" if panel.folds > 1 else ""
    items = f" and {counted(panel.examples, 'item')}" if panel.examples else ""
    return f"Measured by the job itself, over {over}{folds}{items}."


def _gain_text(low: float, high: float, base: float, metric: Metric) -> str:
    if metric.in_own_units:
        plain = Figures(metric).plain
        return f"{plain(low)} to {plain(high)} on the baseline's {plain(base)}"
    places = 2 if metric.unit == "points" else 4
    return (
        f"{low:.{places}f} to {high:.{places}f} {metric.unit} on the baseline's {base:.{places}f}"
    )
