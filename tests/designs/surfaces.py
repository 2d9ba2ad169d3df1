"""Studies of a job whose true scores are a formula, run without Ray or MLflow."""

import zlib

import numpy as np

from knobwise.analysis.report import Report
from knobwise.trainable.model import Model
from knobwise.workflows.prepare import prepare
from knobwise.workflows.request import Request
from tests.designs.quick import QuickRunner


class Surface(Model):
    """It scores 100, plus the formula of its settings, plus noise. The default margin is 1."""

    name, version = "surface", "1"

    def __init__(self, formula, noise):
        self._formula, self._noise = formula, noise

    def accepts(self, key):
        return True

    def resolve(self, settings):
        return dict(settings)

    def fit(self, settings, trial):
        random = np.random.default_rng([zlib.crc32(repr(settings).encode()), trial.seed])
        return {"score": 100 + self._formula(**settings) + self._noise * random.normal()}


def study_of(formula, noise=0.05, **keys):
    model, metric = Surface(formula, noise), {"name": "score", "goal": "maximize"}
    return prepare(Request({"model": model, "metric": metric, "replicates": 4} | keys))


def report_of(suite, runner=None):
    runner = runner or QuickRunner()
    suite.run(runner)
    return Report("study", runner.tracker.records(runner.tracker.manifests[-1:]))


def studied(formula, noise=0.05, **keys):
    """The report's JSON."""
    return report_of(study_of(formula, noise, **keys)).to_json()


def by_level(found, field):
    return {row["level"]: row[field] for row in found["results"]}


def said(found):
    return " ".join(found["answer"] + found["warnings"])
