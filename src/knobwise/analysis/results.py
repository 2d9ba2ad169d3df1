"""The results on one data set: each config's scores, and any weighted sum of them."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from knobwise.analysis.candidates import score_level
from knobwise.analysis.contrasts import Family, families
from knobwise.analysis.findings import Comparison, Metric, Summary, Verdict
from knobwise.analysis.metrics.definition import MetricDefinition, NoScoreError
from knobwise.analysis.metrics.own import OwnMetric
from knobwise.analysis.own_metric import fits_of
from knobwise.analysis.statistics.comparisons import PairedDifference, Terms, compare
from knobwise.analysis.statistics.intervals import ALPHA, Estimate
from knobwise.analysis.statistics.items import Items
from knobwise.analysis.statistics.own_comparisons import compare_own
from knobwise.analysis.statistics.prospects import Prospects
from knobwise.analysis.statistics.replicates import Replicates
from knobwise.analysis.statistics.retuning import compare_best
from knobwise.analysis.statistics.summaries import summarise
from knobwise.analysis.statistics.verdicts import holm, verdict, withheld
from knobwise.records import ConfigRecord, Stopped, StudyRecord, Weights

_KEPT_VALUES = 2_000_000
"""Of the configs that were scored last, so that memory does not grow with the study."""


class Results:
    """Each family of its comparisons has its own Holm's correction.

    With `verdicts_only` it is quicker: it makes no summaries, and gives 1 for any p-value that is
    too large to decide anything.
    """

    def __init__(
        self, record: StudyRecord, data: str, metric: Metric, *, verdicts_only: bool = False
    ) -> None:
        self.record, self.data, self.metric = record, data, metric
        self._verdicts_only = verdicts_only
        manifest = record.manifest
        self.truth = manifest.truths[data]
        self.definition: MetricDefinition
        if metric.is_own:
            self.definition = OwnMetric(metric.name, self.truth.fold_count, fits_of(record, data))
            self.items = self.definition.items
        else:
            self.definition, self.items = metric.definition, Items(self.truth)
        self.families = families(manifest, data)
        self._family_of = {weights: one for one in self.families for weights in one.members}
        self._baselines = {level.config for level in manifest.levels if not level.factors}
        self._summaries: dict[str, Summary] = {}
        self._chosen: dict[str, ConfigRecord] = {}
        self._differences: dict[Weights, PairedDifference | None] = {}
        self._p_values: dict[Weights, float] = {}
        self._problems: dict[str | Weights, str] = {}
        self._recent: dict[str, Replicates] = {}

    def summary(self, config: str) -> Summary | None:
        if config not in self._summaries:
            self._score(config)
        return self._summaries.get(config)

    def chosen(self, config: str) -> ConfigRecord:
        """A level's config, or the candidate that `retune` chose most often for it."""
        return (
            self._chosen[config] if self.summary(config) else self.record.manifest.configs[config]
        )

    def problem(self, key: str | Weights) -> str | None:
        """Why a config had no summary, or a sum no estimate, when that was asked for."""
        return self._problems.get(key)

    def estimate(self, weights: Weights) -> Estimate | None:
        """Of any weighted sum. None if a config has no score."""
        paired = self._paired(weights)
        return paired.estimate if paired else None

    def p_value(self, weights: Weights) -> float:
        """Of any weighted sum, before the correction for others. It is 1 if there is none."""
        if weights not in self._p_values:
            found, p_value = self.estimate(weights), 1.0
            if found and found.measurable and (not self._verdicts_only or found.significant(ALPHA)):
                p_value = found.p_value()
            self._p_values[weights] = p_value
        return self._p_values[weights]

    def family(self, weights: Weights) -> Family:
        return self._family_of[weights]

    def corrected(self, family: Family) -> dict[Weights, float]:
        """A member that is not ready counts too, so that no verdict weakens when it finishes."""
        p_values = [*map(self.p_value, family.members), *[1.0] * family.untried]
        return dict(zip(family.members, holm(np.array(p_values)).tolist(), strict=False))

    @cached_property
    def adjusted(self) -> dict[Weights, float]:
        """The corrected p-value of every family's members."""
        return {key: p for family in self.families for key, p in self.corrected(family).items()}

    def comparison(self, weights: Weights) -> Comparison | None:
        """Of a member of a family. None for any other sum, or with no estimate."""
        if not (weights in self._family_of and (paired := self._paired(weights))):
            return None
        found, decision = paired.estimate, self._verdict(paired.estimate, weights)
        is_open = decision in (None, "undecided")
        return Comparison(
            replicates=found.squares.count,
            difference=found.difference,
            interval=found.interval() if decision else None,
            seed_interval=found.seed_interval() if decision else None,
            p_value=self.adjusted[weights] if decision else None,
            verdict=decision,
            remedy=self._prospects(found, weights).remedy() if is_open else None,
            wrong_way=paired.wrong_way,
            wrong_way_one_fold=paired.wrong_way_one_fold,
            withheld=decision == "undecided" and withheld(found, self.metric.margin),
        )

    def decisions(self) -> dict[Weights, Stopped | None]:
        """For `replicates: auto`: why each comparison with an estimate should stop, or None."""
        wanted = (each for family in self.families if family.is_planned for each in family.members)
        return {key: self._decision(found, key) for key in wanted if (found := self.estimate(key))}

    def _decision(self, found: Estimate, weights: Weights) -> Stopped | None:
        if self._verdict(found, weights) in ("better", "worse", "same"):
            return "decided"
        prospects, most = self._prospects(found, weights), self.record.manifest.most_replicates
        if found.squares.count < most and prospects.is_worth(most):
            return None
        return "needs-data" if prospects.needs_data else "limit"

    def _verdict(self, found: Estimate, weights: Weights) -> Verdict | None:
        return verdict(found, self.adjusted[weights], self.metric) if found.measurable else None

    def _prospects(self, found: Estimate, weights: Weights) -> Prospects:
        return Prospects(found, self.metric.margin, self._next_alphas[self.family(weights).kind])

    @cached_property
    def _next_alphas(self) -> dict[str, float]:
        """By family, the level of the next step of Holm's correction."""
        return {
            one.kind: ALPHA / max(one.size - sum(self.adjusted[x] < ALPHA for x in one.members), 1)
            for one in self.families
        }

    def _paired(self, weights: Weights) -> PairedDifference | None:
        if weights and weights not in self._differences:
            try:
                self._differences[weights] = self._compare(weights)
            except NoScoreError as error:
                self._differences[weights], self._problems[weights] = None, str(error)
        return self._differences.get(weights)

    def _compare(self, weights: Weights) -> PairedDifference:
        terms = []
        for config, weight in sorted(weights, key=lambda term: term[0] not in self._baselines):
            if not (replicates := self._score(config)):
                name = "the baseline" if config in self._baselines else "one of its configs"
                raise NoScoreError(f"{name} has {self._problems[config]}")
            terms.append((replicates, weight))
        return compare_best(terms, self._difference)

    def _difference(self, terms: Terms) -> PairedDifference:
        if isinstance(self.definition, OwnMetric):
            paired = compare_own(terms, self.definition)
        else:
            paired = compare(terms, self.items, self.definition)
        # In a mean of differences, one example may change sides in all of them at once.
        step = paired.estimate.step / min(max(abs(weight) for _, weight in terms), 1.0)
        found = replace(paired.estimate, step=step, looks=self.record.manifest.looks)
        return replace(paired, estimate=found)

    def _score(self, config: str) -> Replicates | None:
        """Score a config, and note its summary or why it has none. Only a few are kept."""
        maximize = self.metric.higher_is_better
        try:
            replicates = self._recent.pop(config, None) or score_level(
                self.record, config, self.items, self.definition, maximize=maximize
            )
        except NoScoreError as error:
            self._problems[config] = str(error)
            return None
        self._recent[config] = replicates
        size = replicates.values.size * len(self.record.manifest.candidates_of(config))
        if len(self._recent) > max(_KEPT_VALUES // size, 2):
            del self._recent[next(iter(self._recent))]
        if not (self._verdicts_only or config in self._summaries):
            self._summaries[config] = summarise(replicates, self.items, self.metric)
            self._chosen[config] = replicates.config
        return replicates
