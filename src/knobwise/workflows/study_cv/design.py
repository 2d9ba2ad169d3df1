"""`StudyCV`'s candidates as the levels of a grid."""

from collections.abc import Mapping, Sequence
from typing import Any

from knobwise.designs.grid import Grid
from knobwise.hashing import digest
from knobwise.records import Level
from knobwise.search_spaces.config import Config, FoldedData
from knobwise.search_spaces.loading import load_studies
from knobwise.trainable.estimator.model import EstimatorModel
from knobwise.values import is_same, label

Candidate = Mapping[str, Any]


def grid_of(
    configs: Sequence[Config], candidates: Sequence[Candidate], keys: Mapping[str, Any]
) -> Grid:
    """A level for each distinct config. `keys` are the study's own, such as `metric`.

    The baseline is the first of the candidates that are nearest to the estimator as it was given.
    """
    model, data = configs[0].model, configs[0].data
    searched = list(dict.fromkeys(key for candidate in candidates for key in candidate))
    given = model.resolve({})
    baseline = min(configs, key=lambda one: len(_changes(one.settings, given, searched)))
    levels: dict[str, tuple[Config, dict[str, str]]] = {baseline.id: (baseline, {})}
    for config in configs:
        levels.setdefault(
            config.id, (config, _changes(config.settings, baseline.settings, searched))
        )
    factors = {
        key: list(dict.fromkeys(names[key] for _, names in levels.values() if key in names))
        for key in searched
    }
    study = {
        "name": f"{model.name.removesuffix('()')}-{digest(list(levels))[:8]}",
        "data": data.dataset.name,
        "model": model.name,
        "design": "grid",
        "baseline": {key: baseline.settings[key] for key in searched if key in baseline.settings},
        "factors": {key: names for key, names in factors.items() if names},
        "folds": data.fold_count,
        **keys,
    }
    _, (loaded,) = load_studies(study, origin="StudyCV")
    design = Grid(loaded.empty_manifest([data.dataset]))
    for config, names in sorted(levels.values(), key=lambda level: len(level[1])):
        comparison = [(config.id, 1.0), (baseline.id, -1.0)] if names else []
        design.add_level(Level(data.dataset.name, {}, names, config.id, comparison), config)
    return design


def configs_of(
    model: EstimatorModel, candidates: Sequence[Candidate], data: FoldedData
) -> list[Config]:
    return [Config(model, model.resolve(candidate), data) for candidate in candidates]


def _changes(settings: Candidate, others: Candidate, searched: Sequence[str]) -> dict[str, str]:
    """The name of each searched value that differs. Settings omit objects that were not given."""
    return {
        key: label(settings[key]) if key in settings else "as given"
        for key in searched
        if not is_same([key in settings, settings.get(key)], [key in others, others.get(key)])
    }
