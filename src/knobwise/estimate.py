"""How long trials will take."""

import math
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from statistics import fmean

from threadpoolctl import threadpool_limits

from knobwise.search_spaces.config import Config

# Measured on a two-core machine: see docs/performance.md.
_SECONDS_AROUND_A_FIT = 0.025
_ROUNDS = 30


class FitTimes:
    """The seconds that one fit of each config takes, as far as is known."""

    def __init__(self) -> None:
        self._configs: dict[str, Config] = {}
        self._total: defaultdict[str, float] = defaultdict(float)
        self._count: Counter[str] = Counter()
        self._estimates: dict[str, float] = {}

    def observe(self, config: Config, seconds: float) -> None:
        """Count a finished trial, which is better than any estimate."""
        self._configs[config.id] = config
        self._total[config.id] += seconds
        self._count[config.id] += 1

    def is_observed(self, config: str) -> bool:
        return self._count[config] > 0

    def of(self, config: str) -> float | None:
        if count := self._count[config]:
            return self._total[config] / count
        return self._estimates.get(config)

    def usual(self, config: str) -> float | None:
        """For a config that has not been timed, the time of the slowest one that has."""
        return self.of(config) or max(filter(None, map(self.of, self._configs)), default=None)

    def estimate(self, configs: Sequence[Config], budget_seconds: float) -> None:
        """Time a few steps of the configs that have no finished trial, for about this long.

        Those that tell most go first: one for each model on each data set, then one for each
        combination of settings. Any that are left over are inferred from the others.
        """
        self._configs.update((config.id, config) for config in configs)
        unknown = [config for config in configs if self.of(config.id) is None]
        essential = _first_of_each(unknown, _model_and_data)
        others = dict.fromkeys([*_first_of_each(unknown, _model_and_settings), *unknown])
        with threadpool_limits(1):
            for config in essential:
                self._time(config)
            deadline = time.monotonic() + budget_seconds
            for config in others:
                if config not in essential and time.monotonic() < deadline:
                    self._time(config)
        if left_over := [config for config in unknown if self.of(config.id) is None]:
            self._infer(left_over)

    def remaining(self, counts: Mapping[str, int], slots: int) -> float | None:
        """The time for so many trials of each config; None while one has never been timed."""
        seconds = [(self.of(config), count) for config, count in counts.items() if count]
        known = [(cost + _SECONDS_AROUND_A_FIT, n) for cost, n in seconds if cost is not None]
        if len(known) < len(seconds):
            return None
        total, trials = sum(cost * n for cost, n in known), sum(n for _, n in known)
        return total / trials * math.ceil(trials / slots) if trials else 0

    def _time(self, config: Config) -> None:
        if config.model.can_estimate:
            trial = config.with_placeholders().trial(fold=0, seed=0)
            if seconds := config.model.estimate_seconds(config.settings, trial):
                self._estimates[config.id] = seconds

    def _infer(self, configs: Sequence[Config]) -> None:
        """A fit's time is about a factor for the data times a factor for the settings.

        Both are fitted to the known times, on a log scale, by alternating means.
        """
        known = [
            (_model_and_data(config), _model_and_settings(config), math.log(seconds))
            for config in self._configs.values()
            if (seconds := self.of(config.id))
        ]
        data: dict[str, float] = {}
        settings: dict[str, float] = {}
        for _ in range(_ROUNDS):
            data = _means((d, value - settings.get(s, 0)) for d, s, value in known)
            settings = _means((s, value - data[d]) for d, s, value in known)
        for config in configs:
            if (on := _model_and_data(config)) in data:
                how = settings.get(_model_and_settings(config), 0)
                self._estimates[config.id] = math.exp(data[on] + how)


def _model_and_data(config: Config) -> str:
    return repr((config.model.name, config.data.dataset.name))


def _model_and_settings(config: Config) -> str:
    return repr((config.model.name, config.shown_settings))


def _first_of_each(configs: Sequence[Config], key: Callable[[Config], str]) -> list[Config]:
    first: dict[str, Config] = {}
    for config in configs:
        first.setdefault(key(config), config)
    return list(first.values())


def _means(pairs: Iterable[tuple[str, float]]) -> dict[str, float]:
    groups = defaultdict(list)
    for key, value in pairs:
        groups[key].append(value)
    return {key: fmean(values) for key, values in groups.items()}
