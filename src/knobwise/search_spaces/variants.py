"""Configs that no study lists: its baseline with changes that are only known later."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from knobwise.data.dataset import Dataset
from knobwise.data.vectors import VectorSource
from knobwise.search_spaces.levels import Change, Resolver, baseline_of
from knobwise.search_spaces.plan import (
    Folded,
    PlannedConfig,
    Sources,
    find_vectors,
    vector_names,
    vectors_for,
)
from knobwise.search_spaces.study import Study


@dataclass(frozen=True)
class Variants:
    """Plans the baseline under any loaded changes. It reads no file, and can be pickled."""

    baseline: Change
    resolver: Resolver
    vectors: dict[str, VectorSource]
    """By the name that settings give them."""

    def plan(self, changes: Sequence[Change], on: Folded, replicates: int) -> PlannedConfig:
        """Raises `InputError` if the model refuses the combination."""
        # Another model goes last, where it sheds the settings that it does not have.
        layers = sorted(changes, key=lambda change: "model" in change.values)
        level = self.resolver.resolve([self.baseline, *layers], {}, "")
        vectors = [self.vectors[name] for name in vector_names(level.settings)]
        return on.plan(level, vectors, replicates)


class Loader:
    """Checks changes against a study of one data set, and finds their models and vectors."""

    def __init__(self, study: Study, dataset: Dataset) -> None:
        self.document = study.document
        self._study, self._sources = study, Sources()
        self._default_vectors = vectors_for(study.keys.data[0], dataset)
        self._resolver = Resolver(study.document, self._default_vectors)
        self._vectors: dict[str, VectorSource] = {}
        self._baseline = self._resolver.loaded(baseline_of(study))
        self.load(self._baseline)
        self.baseline_settings = self._resolver.resolve([self._baseline], {}, "").settings

    def load(self, change: Change) -> Change:
        change = self._resolver.loaded(change)
        level = self._resolver.resolve([self._baseline, change], {}, "")
        # A model may ignore `vectors` here, and use them beside another change.
        for settings in (level.settings, change.settings):
            found = find_vectors(self._study, replace(level, settings=settings), self._sources)
            self._vectors.update(zip(vector_names(settings), found, strict=True))
        return change

    def variants(self) -> Variants:
        """For the changes that have been loaded so far, and any that name no model or vectors."""
        resolver = Resolver(replace(self.document, content={}), self._default_vectors)
        return Variants(self._baseline, resolver, dict(self._vectors))
