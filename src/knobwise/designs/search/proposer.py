"""Optuna's TPE, asked and told in a fixed order. Its state is rebuilt on every run."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import optuna
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from optuna.trial import TrialState
from scipy.stats import qmc

from knobwise.designs.search.context import SearchContext
from knobwise.designs.search.narrowing import LevelGain
from knobwise.designs.search.pruner import Candidate
from knobwise.errors import InputError
from knobwise.search_spaces.changes import Change
from knobwise.search_spaces.config import Config
from knobwise.search_spaces.space import Axis, Choices, Range, is_number

Params = dict[str, Any]
"""Values by the names of their axes."""

_FIRST_TO_EXPLORE, _THEN_ONE_IN = 12, 4
"""These proposals are spread evenly over the space. TPE alone can settle on the first hill that
it finds, and a poor proposal costs only a fit or two."""
_TRIES_OF_TPE, _TRIES_TO_EXPLORE = 2, 512
"""For a config that is new. When they run out, so has the space."""


@contextmanager
def quiet_optuna() -> Iterator[None]:
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", optuna.exceptions.ExperimentalWarning)
            yield
    finally:
        optuna.logging.set_verbosity(verbosity)


def distribution(axis: Axis) -> BaseDistribution:
    if isinstance(axis, Choices):
        return CategoricalDistribution([level.name for level in axis.levels])
    if axis.whole:
        return IntDistribution(int(axis.low), int(axis.high), log=axis.log)
    return FloatDistribution(axis.low, axis.high, log=axis.log)


class Proposer:
    """Proposes configs that are new. What it maximises is the gain over the baseline."""

    def __init__(
        self,
        context: SearchContext,
        axes: Sequence[Axis],
        gains: Sequence[LevelGain],
        replicates: int,
    ) -> None:
        self._context, self._axes, self._replicates = context, axes, replicates
        self._baseline = self._config([])
        self._seen = {self._baseline.id}
        self._open: dict[Candidate, optuna.Trial] = {}
        self._spread = qmc.Sobol(len(axes), seed=context.whole.seed)
        self._worst = 0.0
        self.refusal: str | None = None
        """Why the model refused a combination, if it did."""

        origin = {
            axis.name: value
            for axis in axes
            if (value := self._value(axis, self._baseline)) is not None
        }
        sampler = optuna.samplers.TPESampler(
            seed=context.whole.seed,
            n_startup_trials=0,
            group=any(axis.condition for axis in axes),  # models a choice's own settings jointly
        )
        self._study = optuna.create_study(direction="maximize", sampler=sampler)
        if origin and self._is_complete(origin):
            distributions = {axis.name: distribution(axis) for axis in self._applying(origin)}
            params = {name: origin[name] for name in distributions}
            self._study.add_trial(
                optuna.create_trial(params=params, distributions=distributions, value=0.0)
            )
        # TPE is not told the study's gains: it learns only from fits without held-back examples.
        places = (self._place(origin, one.changes) for one in sorted(gains, key=lambda x: x.gain))
        self._first = _promising(origin, [one for one in places if one and self._is_complete(one)])

    def propose(self) -> Candidate | None:
        """None once every config of the space has been proposed."""
        while self._first:
            if candidate := self._ask_for(self._first.pop(0)):
                return candidate
        explores = len(self._seen) <= _FIRST_TO_EXPLORE or len(self._seen) % _THEN_ONE_IN == 0
        if not explores and (candidate := self._ask_tpe()):
            return candidate
        draws = (self._ask_for(self._draw()) for _ in range(_TRIES_TO_EXPLORE))
        return next(filter(None, draws), None)

    def tell(self, candidate: Candidate, gain: float | None) -> None:
        """A failure counts as the worst so far, which keeps TPE away from its like.

        One that was stopped early is told with its estimate. As a pruned trial it would rank
        below every poor config that happened to come first.
        """
        self._worst = min(self._worst, gain or 0.0)
        penalty = self._worst - self._context.metric.margin
        self._study.tell(self._open.pop(candidate), penalty if gain is None else gain)

    def importance(self) -> dict[str, float]:
        """Each dimension's share in what sets the best proposals apart, by PED-ANOVA."""
        trials = self._study.get_trials(deepcopy=False, states=[TrialState.COMPLETE])
        if len(self._axes) < 2 or len(trials) <= _FIRST_TO_EXPLORE:
            return {}
        shares = optuna.importance.get_param_importances(self._study)
        names = [axis.name for axis in self._axes if axis.name in shares]
        return {name: float(shares[name]) for name in sorted(names, key=lambda one: -shares[one])}

    def _ask_tpe(self) -> Candidate | None:
        for _ in range(_TRIES_OF_TPE):
            trial = self._ask()
            if candidate := self._candidate(trial.params):
                self._open[candidate] = trial
                return candidate
            self._study.tell(trial, state=TrialState.FAIL)  # TPE ignores such trials
        return None

    def _ask_for(self, params: Params) -> Candidate | None:
        if candidate := self._candidate(params):
            trained = {axis.name: candidate.params[axis.key] for axis in self._applying(params)}
            self._study.enqueue_trial(trained)
            self._open[candidate] = self._ask()
        return candidate

    def _ask(self) -> optuna.Trial:
        trial = self._study.ask()
        for axis in self._axes:
            if axis.applies_to(trial.params):
                _suggest(trial, axis)
        return trial

    def _applying(self, params: Params) -> list[Axis]:
        return [axis for axis in self._axes if axis.applies_to(params)]

    def _is_complete(self, params: Params) -> bool:
        return all(axis.name in params for axis in self._applying(params))

    def _candidate(self, params: Params) -> Candidate | None:
        """None if the config is not new, or the model refuses it."""
        axes = self._applying(params)
        changes = [axis.change(params[axis.name]) for axis in axes]
        try:
            config = self._config(changes)
        except InputError as error:
            self.refusal = str(error)
            return None
        if config.id in self._seen:
            return None
        trained: dict[str, Any] = {}
        for axis, change in zip(axes, changes, strict=True):
            value = change.name
            if isinstance(axis, Range):  # a level of another axis may have set it too
                value = config.settings.get(axis.key, change.settings[axis.key])
                if not (is_number(value) and axis.low <= float(value) <= axis.high):
                    return None
            trained[axis.key] = value
        self._seen.add(config.id)
        return Candidate(config, self._replicates, changes, trained)

    def _config(self, changes: Sequence[Change]) -> Config:
        return self._context.config(changes, self._context.part)

    def _draw(self) -> Params:
        (shares,) = self._spread.random().tolist()
        return {axis.name: axis.at(share) for axis, share in zip(self._axes, shares, strict=True)}

    def _value(self, axis: Axis, config: Config) -> Any:
        """The value of this axis alone that makes the baseline into the config, or None."""
        values: list[Any] = []
        if isinstance(axis, Choices):
            values = [level.name for level in axis.levels]
        elif (number := config.settings.get(axis.key)) in axis:
            values = [number]
        for value in values:
            with suppress(InputError):  # a choice may need its own settings
                if self._config([axis.change(value)]).id == config.id:
                    return value
        return None

    def _place(self, origin: Params, changes: Sequence[Change]) -> Params | None:
        """Where a level of the study lies in the space, if it does."""
        place = dict(origin)
        for config in (self._config([change]) for change in changes):
            if config.id != self._baseline.id:
                values = ((axis.name, self._value(axis, config)) for axis in self._axes)
                if not (found := next((one for one in values if one[1] is not None), None)):
                    return None
                place[found[0]] = found[1]
        return place


def _suggest(trial: optuna.Trial, axis: Axis) -> None:
    if isinstance(axis, Choices):
        trial.suggest_categorical(axis.name, [level.name for level in axis.levels])
    elif axis.whole:
        trial.suggest_int(axis.name, int(axis.low), int(axis.high), log=axis.log)
    else:
        trial.suggest_float(axis.name, axis.low, axis.high, log=axis.log)


def _promising(origin: Params, better: list[Params]) -> list[Params]:
    """Every factor at its best level, and the one best level, which is the last of `better`."""
    together = dict(origin)
    for params in better:
        together |= {name: value for name, value in params.items() if origin.get(name) != value}
    return [together, better[-1]] if better else []
