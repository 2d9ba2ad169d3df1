"""What a search works on: a study's baseline, and its data in two parts."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from knobwise.analysis.analyse import metric_named
from knobwise.analysis.findings import Metric
from knobwise.analysis.own_metric import own_metric
from knobwise.analysis.regression_metric import regression_metric
from knobwise.analysis.selection.folds import held_back
from knobwise.data.dataset import TEST, Dataset
from knobwise.data.folds import assign_folds
from knobwise.designs.one_at_a_time import OneAtATime
from knobwise.designs.study import Factors, StudyDesign
from knobwise.errors import InputError
from knobwise.records import Manifest, StudyRecord
from knobwise.search_spaces.changes import Change
from knobwise.search_spaces.config import Config, FoldedData, OwnData
from knobwise.search_spaces.resolver import Resolver
from knobwise.search_spaces.study import Study

_MORE_FOLDS = (5, 4, 3)
_REPLICATES_FOR_AUTO = 3
_KEYS_OF_DESIGNS = ("interactions", "retune", "min_replicates", "max_replicates")


@dataclass(frozen=True)
class SearchContext:
    """Makes configs that no study lists: the baseline with changes that are only known later."""

    manifest: Manifest
    """The study's, without its levels."""
    resolver: Resolver
    baseline: Change
    across: list[list[Change]]
    """The values of each `across` key. The first stands unless a change is one of them."""
    whole: FoldedData
    part: FoldedData
    """Without the held-back examples. A search neither trains nor tests on any others.

    A job divides its own data, so for one this is `whole`.
    """
    metric: Metric
    """In a job's or a label's own units, the default margin and the digits await the baseline."""

    @classmethod
    def of(cls, design: StudyDesign) -> "SearchContext":
        study = design.study
        if len(names := list(design.manifest.truths)) > 1:
            problem = f"a search is for one data set. Choose it, as in --set data={names[0]}."
            raise study.document.error(("data",), problem)
        whole = next(iter(design.configs.values())).data
        part = whole if isinstance(whole, OwnData) else _without_held_back(whole, study)
        return cls.on(study, whole, part)

    @classmethod
    def on(cls, study: Study, whole: FoldedData, part: FoldedData) -> "SearchContext":
        manifest, across = study.empty_manifest([whole.dataset]), list(study.across.values())
        metric = _metric(manifest, whole.dataset)
        return cls(manifest, study.resolver, study.baseline, across, whole, part, metric)

    @property
    def is_job(self) -> bool:
        return isinstance(self.whole, OwnData)

    @property
    def replicates(self) -> int:
        """Of a search's own studies and of its confirmation, which never look early."""
        return _REPLICATES_FOR_AUTO if self.manifest.looks else self.manifest.most_replicates

    @property
    def held_back(self) -> range:
        """Folds of `whole`."""
        return held_back(self.whole.fold_count)

    def config(self, changes: Sequence[Change], data: FoldedData) -> Config:
        """Raises `InputError` if the model refuses the combination."""
        firsts = [own[0] for own in self.across if not any(change in own for change in changes)]
        # Another model goes last, where it sheds the settings that it does not have.
        ordered = sorted(changes, key=lambda change: change.model is not None)
        return self.resolver.config([self.baseline, *firsts, *ordered], data, self.whole.dataset)

    def check(self, change: Change) -> Config:
        """Check a change before the search starts, and open all the resources that it names.

        A model may ignore one of them here, and use it beside another change.
        """
        config = self.config([change], self.part)
        if self.is_job:  # its settings name no resources
            return config
        for one in (self.baseline, change):
            for key in one.settings.keys() & config.model.resources:
                self.resolver.resources(key, one.settings[key], one.places[key], self.whole.dataset)
        return config

    def study(
        self, base: Sequence[Change], factors: Factors, data: FoldedData, /, **keys: Any
    ) -> OneAtATime:
        """A study of each level of each factor, laid over `base`. `keys` replace the study's."""
        study = {k: v for k, v in self.manifest.study.items() if k not in _KEYS_OF_DESIGNS}
        study |= {"design": "one-at-a-time", "replicates": self.replicates, **keys}
        empty = replace(
            self.manifest, name=study["name"], study=study, truths={}, configs={}, levels=[]
        )
        design = OneAtATime(empty)
        design.add_panel(factors, lambda changes: self.config([*base, *changes], data), {})
        return design


def _metric(manifest: Manifest, dataset: Dataset) -> Metric:
    if manifest.goal:
        return own_metric(StudyRecord(manifest, {}, {}))
    if dataset.is_regression:
        return regression_metric(StudyRecord(manifest, {}, {}))
    assert manifest.margin is not None
    return metric_named(manifest.metric, manifest.margin)


def _without_held_back(whole: FoldedData, study: Study) -> FoldedData:
    """The study's other folds, or of a fixed split the rows before the test part, in new folds."""
    part = _searched_part(whole, study)
    if part.fold_count == 2:  # each fit would have half the training examples of a study's
        for folds in _MORE_FOLDS:
            with suppress(InputError):  # a class is too rare for so many
                return replace(part, folds=assign_folds(part.dataset, folds, part.seed))
    return part


def _searched_part(whole: FoldedData, study: Study) -> FoldedData:
    dataset = whole.dataset
    if dataset.parts is not None:
        part = replace(_named(dataset.take(np.flatnonzero(dataset.parts != TEST))), parts=None)
        try:
            return FoldedData(part, assign_folds(part, study.keys.folds, whole.seed), whole.seed)
        except InputError as error:
            raise study.document.error(("data",), str(error)) from None
    if study.keys.folds < 3:
        problem = "a search holds one fold back and needs two more. Use --set folds=3 or more."
        raise study.document.error(("folds",), problem)
    seen = np.flatnonzero(whole.folds < held_back(whole.fold_count).start)
    return FoldedData(_named(dataset.take(seen)), whole.folds[seen], whole.seed)


def _named(part: Dataset) -> Dataset:
    return replace(part, name=f"{part.name} (searched part)")
