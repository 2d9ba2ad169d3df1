"""Which config to export, why, and what it can be expected to score."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from knobwise.analysis.analyse import analyse
from knobwise.analysis.findings import Findings, Panel, Row
from knobwise.analysis.selection.record import Search
from knobwise.data.dataset import Dataset
from knobwise.data.wording import counted
from knobwise.errors import InputError, suggest
from knobwise.exported.description import ChosenBy, Expected
from knobwise.search_spaces import Plan, PlannedConfig, Study, expand
from knobwise.search_spaces.levels import Change
from knobwise.search_spaces.plan import Folded
from knobwise.search_spaces.space import factors_of, given_space
from knobwise.search_spaces.variants import Loader
from knobwise.tracking import Store
from knobwise.trainable.registry import BUILT_IN
from knobwise.workflows.tuning.choice import searches_of
from knobwise.workflows.work import Work

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Subject:
    """One data set of one study."""

    study: Study
    """With that data set alone."""
    plan: Plan
    data: str

    @classmethod
    def of(cls, work: Work, data: str | None) -> "Subject":
        if len(work.plans) > 1:
            members = ", ".join(plan.manifest.name for plan in work.plans)
            raise InputError(f"{work.suite.name} is a suite. Export one of its studies: {members}.")
        (study,), (plan,) = work.suite.studies, work.plans
        names = list(plan.manifest.truths)
        if data is None and len(names) > 1:
            raise InputError(
                f"The study has several data sets. Name one with --data: {', '.join(names)}."
            )
        if data is not None and data not in names:
            raise InputError(f"The study has no data set {data!r}. {suggest(data, names)}")
        position = 0 if data is None else names.index(data)
        keys = study.keys.model_copy(update={"data": [study.keys.data[position]]})
        return cls(replace(study, keys=keys), plan, names[position])

    @cached_property
    def folded(self) -> Folded:
        planned = next(one for one in self.plan.configs.values() if one.config.data == self.data)
        return Folded(planned.dataset, planned.folds, planned.seed)

    def unsampled(self) -> Dataset:
        """The data with the rows that the study's `sample` leaves out."""
        (entry,) = self.study.keys.data
        if entry.sample is None:
            return self.folded.dataset
        whole = {"data": [entry.model_copy(update={"sample": None})], "factors": {}}
        plan = expand(replace(self.study, keys=self.study.keys.model_copy(update=whole)))
        return next(iter(plan.configs.values())).dataset


@dataclass(frozen=True)
class Chosen:
    model: str
    settings: dict[str, Any]
    planned: PlannedConfig | None
    """None for a user's model, which is not trained."""
    by: ChosenBy
    reason: str
    expected: Expected | None


def choose(subject: Subject, store: Store, names: Sequence[str]) -> Chosen:
    """The level that is named, a search's choice, the best level that is better, or the baseline.

    `names` holds a level's label, values of the study's `across` keys as KEY=NAME, or both.
    """
    manifest = subject.plan.manifest
    findings = analyse(store.records([manifest])[0])
    panel, named = _named(names, [one for one in findings.panels if one.data == subject.data])
    searches = [] if names else searches_of(store, manifest.name)
    search = next((one for one in searches if one.data == subject.data), None)
    # A search that could confirm nothing on its few held-back examples refutes no verdict.
    if search and not (search.keeps_baseline and _gains(panel, findings)):
        if isinstance(found := _of_search(search, subject), Chosen):
            return found
        log.warning("Passed over the choice of `%s`: the %s has changed since.", search.verb, found)
    by: ChosenBy
    if named:
        row, by, reason = named, "user", f"You named {named.label}."
    else:
        row, by, reason = _best(panel, findings)
    if panel.across:
        reason = f"{reason} This is for {panel.title}."
    planned = subject.plan.configs[row.config.id]
    trainable = planned if row.config.model in BUILT_IN else None
    expected = _expected(row, panel, findings, by)
    return Chosen(row.config.model, row.config.settings, trainable, by, reason, expected)


def _of_search(search: Search, subject: Subject) -> Chosen | str:
    """Its choice, or else what has changed since."""
    if search.fingerprint != subject.folded.dataset.fingerprint:
        return "data"
    if search.metric.name != subject.plan.manifest.metric:
        return "metric"
    study, choice = subject.study, search.chosen
    loader = Loader(study, subject.folded.dataset)
    factors_of(study, loader)  # both give names to vectors that were passed as objects
    given_space(study, loader)
    baseline = loader.variants().plan([], subject.folded, 1)
    if not search.fits_baseline(baseline.config.id):
        return "baseline"
    planned = None
    if choice.model in BUILT_IN:
        change = loader.load(Change.of(search.verb, {"model": choice.model, **choice.settings}))
        planned = loader.variants().plan([change], subject.folded, 1)
        if planned.config.id != choice.identity:
            return "file of vectors"
    reason = f"It won `{search.verb}`, and beat the baseline on examples that the search never saw."
    if search.keeps_baseline:
        reason = f"It is the baseline, since `{search.verb}` showed nothing to be better."
    how = "Measured on examples that the search held back."
    expected = Expected(search.metric.name, choice.estimate, choice.interval, False, how)
    settings = planned.config.settings if planned else choice.settings
    return Chosen(choice.model, settings, planned, search.verb, reason, expected)


def _named(names: Sequence[str], panels: list[Panel]) -> tuple[Panel, Row | None]:
    """The first panel that has the `across` values among the names, and the level among them."""
    values = {panel: {f"{k}={v}" for k, v in panel.across.items()} for panel in panels}
    across, labels = set().union(*values.values()), [row.label for row in panels[0].rows]
    for name in names:
        if name not in across and name not in labels:
            hint = suggest(name, [*labels, *sorted(across)])
            raise InputError(f"The study has no level {name!r}. {hint}")
    levels = set(names) - across
    panel = next((one for one in panels if set(names) & across <= values[one]), None)
    if panel is None or len(levels) > 1:
        raise InputError(
            f"No config of the study has {' and '.join(names)} together. Name one level, or "
            "search for a combination with `knobwise tune`."
        )
    return panel, next((row for row in panel.rows if row.label in levels), None)


def _gains(panel: Panel, findings: Findings) -> dict[Row, float]:
    """Of the levels that are better than the baseline."""
    sign = 1 if findings.metric.higher_is_better else -1
    compared = {row: row.comparison for row in panel.rows if row.comparison}
    return {row: sign * c.difference for row, c in compared.items() if c.verdict == "better"}


def _best(panel: Panel, findings: Findings) -> tuple[Row, ChosenBy, str]:
    gains = _gains(panel, findings)
    if waiting := sum(row.comparison is None for row in panel.rows[1:]):
        log.warning("No result yet for %s. Finish the study first.", counted(waiting, "level"))
    if not gains:
        return (
            panel.baseline,
            "baseline",
            "It is the baseline, since no level is shown to be better.",
        )
    row = max(gains, key=gains.__getitem__)
    return row, "verdict", f"{row.label} is the best level whose verdict is `better`."


def _expected(row: Row, panel: Panel, findings: Findings, by: str) -> Expected | None:
    if row.summary is None:
        return None
    replicates = counted(len(row.summary.scores), "replicate")
    where = f"{panel.folds}-fold cross-validation" if panel.folds > 1 else "the test part"
    how = [f"Measured by {where}, over {replicates} and {counted(panel.examples, 'example')}."]
    selected = not row.is_baseline
    if selected:
        since = "Since" if by == "verdict" else "If"
        how.append(f"{since} the same examples picked this level, the score flatters it.")
        effect = next(one.best for one in panel.factors if one.factor == row.factor)
        if effect and effect.level == row.level and effect.interval and panel.baseline.summary:
            (low, high), base = effect.interval, panel.baseline.summary.mean
            places = 2 if findings.metric.unit == "points" else 4
            how.append(
                f"Allowing for that, it gains {low:.{places}f} to {high:.{places}f} "
                f"{findings.metric.unit} on the baseline's {base:.{places}f}."
            )
    return Expected(findings.metric.name, row.summary.mean, None, selected, " ".join(how))
