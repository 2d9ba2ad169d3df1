"""Searches without Ray or MLflow: a runner that keeps its results in memory, and a quick model."""

from functools import lru_cache
from itertools import combinations_with_replacement

import numpy as np
import pandas as pd

import knobwise
from knobwise.analysis.analyse import analyse
from knobwise.designs.tune import Tune
from knobwise.executor import InProcessExecutor
from knobwise.options import RunOptions
from knobwise.records import Failure, Outcome, StudyRecord
from knobwise.runner import Runner
from knobwise.trainable.execute import execute
from knobwise.trainable.model import Model
from knobwise.trainable.settings import check_keys
from knobwise.workflows.prepare import prepare
from knobwise.workflows.request import Request

COLUMNS = 12


class MemoryTracker:
    """For the thousands of fits of a simulation, each far quicker than a write to MLflow."""

    def __init__(self, results):
        self.results, self.manifests = results, []

    def open(self):
        pass

    open_if_remote = open

    def name_proposal(self, config, name):
        pass

    def add_study(self, manifest):
        self.manifests.append(manifest)

    def parallel(self, search, default):
        return default()

    def look_up(self, configs, truths):
        wanted = (trial for config in configs for trials in config.trials for trial in trials)
        return [(trial, self.results[trial]) for trial in wanted if trial in self.results]

    def records(self, manifests):
        outcomes = {key: one for key, one in self.results.items() if isinstance(one, Outcome)}
        failures = {key: one for key, one in self.results.items() if isinstance(one, Failure)}
        return [StudyRecord(manifest, outcomes, failures) for manifest in manifests]

    def log(self, trial):
        self.results[trial.id] = trial.result


class QuickRunner(Runner):
    """The real runner, whose clock counts only the fits. `stored` may be shared."""

    def __init__(self, stored=None):
        self.stored = {} if stored is None else stored
        self.trained = []
        """The config and the trial of each fit, in order."""
        executor = InProcessExecutor(RunOptions())
        executor.run = self._run
        super().__init__(MemoryTracker(self.stored), executor)

    def _run(self, task):
        self.trained.append((task.config, task.config.trial(task.fold, task.seed)))
        return self.fit(*self.trained[-1])

    def fit(self, config, trial):
        return execute(config.model, config.settings, trial)

    def study(self, suite):
        suite.run(self)
        return analyse(*self.tracker.records([suite.only_study().manifest]))

    def seconds(self):
        results = (self.stored.get(trial) for trial in self.submitted)
        return sum(one.seconds for one in results if isinstance(one, Outcome))


def table(rows, seed, signal):
    """Numbers in COLUMNS columns, and two classes of equal size.

    `signal` is `none` (shuffled labels), `linear`, `even` (all columns count alike), or `product`:
    the first column, plus the product of the seventh and the eighth.
    """
    random = np.random.default_rng([seed, rows])
    x = random.normal(size=(rows, COLUMNS))
    strength = x @ 0.75 ** np.arange(COLUMNS)
    if signal == "even":
        strength = x.sum(axis=1)
    if signal == "product":
        strength = x[:, 0] + 1.5 * x[:, 6] * x[:, 7]
    strength += random.normal(size=rows)
    labels = np.where(strength > np.median(strength), "yes", "no")
    frame = pd.DataFrame(x, columns=[f"x{number}" for number in range(COLUMNS)])
    return frame.assign(label=random.permutation(labels) if signal == "none" else labels)


@lru_cache
def _products(columns):
    return np.array(list(combinations_with_replacement(range(columns), 2))).T


def ridge_scores(settings, train, is_yes, test):
    """Ridge regression on some of the columns, which `shuffle` picks, and maybe their products."""
    order = np.arange(COLUMNS)
    if settings["shuffle"]:
        order = np.random.default_rng(settings["shuffle"]).permutation(COLUMNS)

    def features(x):
        x = x[:, order[: settings["columns"]]]
        if settings["degree"] == 2:
            left, right = _products(settings["columns"])
            x = np.hstack([x, x[:, left] * x[:, right] - (left == right)])
        return x

    x = features(train)
    gram = x.T @ x + settings["ridge"] * np.eye(x.shape[1])
    return features(test) @ np.linalg.solve(gram, x.T @ np.where(is_yes, 1.0, -1.0))


DEFAULTS = {"columns": 3, "degree": 1, "ridge": 1.0, "shuffle": 0}


class Ridge(Model):
    """A class, since a user's function would spend most of so short a fit on being loaded."""

    name, version = "ridge", "1"

    def accepts(self, key):
        return key in DEFAULTS

    def resolve(self, settings):
        check_keys(self.name, settings, DEFAULTS)
        return DEFAULTS | dict(settings)

    def fit(self, settings, trial):
        if settings["columns"] > COLUMNS:
            raise ValueError("there are not so many columns")
        train, test = trial.train.rows.to_numpy(), trial.test.rows.to_numpy()
        scores = ridge_scores(settings, train, np.asarray(trial.train.labels) == "yes", test)
        yes = 1 / (1 + np.exp(-3 * scores))
        return knobwise.Result(np.where(scores > 0, "yes", "no"), np.column_stack([1 - yes, yes]))


class Undertrained(Ridge):
    """With a `ridge` of 1,000 or more it is as good as guessing, and swings from seed to seed."""

    name = "undertrained"

    def fit(self, settings, trial):
        labels = np.asarray(super().fit(settings, trial).labels)
        if settings["ridge"] >= 1000 and trial.seed % 2:
            return np.where(labels == "yes", "no", "yes")
        return labels


def with_other_held_back_labels(frame, context, seed):
    """The held-back rows are dealt anew among their labels, which leaves the folds as they are."""
    held_back = np.flatnonzero(np.isin(context.whole.folds, context.held_back))
    order = np.arange(len(frame))
    order[held_back] = np.random.default_rng(seed).permutation(held_back)
    return frame.iloc[order].reset_index(drop=True).assign(label=frame["label"])


def accuracy_on(unseen, settings, frame):
    """Of the config trained on all of `frame`, in percent."""
    train, test = (each.drop(columns="label").to_numpy() for each in (frame, unseen))
    scores = ridge_scores(settings, train, (frame["label"] == "yes").to_numpy(), test)
    return 100 * float(np.mean((scores > 0) == (unseen["label"] == "yes")))


def work_for(frame, **keys):
    study = {"data": {"path": frame, "text": False, "label": "label"}, "model": Ridge()}
    return prepare(Request(study | {"replicates": 1} | keys))


def tune(work, runner=None, **limits):
    return Tune.of(work, **limits).run(runner or QuickRunner())
