"""`retune`: the candidates among which each level gets its own best."""

import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence

from knobwise.search_spaces.changes import Change
from knobwise.search_spaces.config import Config
from knobwise.search_spaces.study import Study
from knobwise.trainable.model import Model

Retune = Mapping[str, Sequence[Change]]


def check_retune(study: Study, models: Iterable[Model]) -> None:
    """Refuse a setting that no model has, and a level that `retune` would undo."""
    error, models = study.document.error, list(models)
    for key, values in study.retune.items():
        if not any(model.accepts(key) for model in models):
            study.resolver.resolve([study.baseline, values[0]])  # the model's own message
            raise error(("retune", key), "no model of this study has this setting.")
    for section, factors in (("across", study.across), ("factors", study.factors)):
        for name, levels in factors.items():
            for level in levels:
                if (
                    level.settings
                    and not level.model
                    and level.settings.keys() <= study.retune.keys()
                ):
                    problem = (
                        f"`retune` chooses {next(iter(level.settings))} for every level, so this "
                        "would change nothing. Keep the setting in only one of the two."
                    )
                    raise error((section, name), problem)


def candidates(
    retune: Retune, level: Sequence[Change], config_with: Callable[[Sequence[Change]], Config]
) -> list[Config]:
    """A level with each combination of the retuned values that its model takes, each once."""
    plain = config_with(level)
    axes = [values for key, values in retune.items() if plain.model.accepts(key)]
    if not axes:
        return [plain]
    found = (config_with([*level, *values]) for values in itertools.product(*axes))
    return list({config.id: config for config in found}.values())
