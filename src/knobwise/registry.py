"""Every design, metric and model, by name. To add one, write its file and add a line here.

An entry is an import path, and is imported when it is first looked up. That is how the generic
packages reach `knobwise.text` without importing it.
"""

from collections.abc import Iterator, Mapping
from pkgutil import resolve_name
from typing import Any


class Registry(Mapping[str, Any]):
    """A mapping from names to the objects at their import paths."""

    def __init__(self, paths: dict[str, str]) -> None:
        self.paths = paths

    def __getitem__(self, name: str) -> Any:
        return resolve_name(self.paths[name])

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and name in self.paths

    def __iter__(self) -> Iterator[str]:
        return iter(self.paths)

    def __len__(self) -> int:
        return len(self.paths)


DESIGNS = Registry(
    {
        "one-at-a-time": "knobwise.designs.one_at_a_time:OneAtATime",
        "grid": "knobwise.designs.grid:Grid",
    }
)
"""What a study's `design` can name: subclasses of `StudyDesign`."""

METRICS = Registry(
    {
        "accuracy": "knobwise.analysis.metrics.accuracy:Accuracy",
        "balanced-accuracy": "knobwise.analysis.metrics.balanced_accuracy:BalancedAccuracy",
        "macro-f1": "knobwise.analysis.metrics.macro_f1:MacroF1",
        "log-loss": "knobwise.analysis.metrics.log_loss:LogLoss",
        "roc-auc": "knobwise.analysis.metrics.roc_auc:RocAuc",
        "average-precision": "knobwise.analysis.metrics.average_precision:AveragePrecision",
        "rmse": "knobwise.analysis.metrics.regression:Rmse",
        "mae": "knobwise.analysis.metrics.regression:Mae",
        "r2": "knobwise.analysis.metrics.regression:R2",
    }
)
"""What a study's `metric` can name: subclasses of `MetricDefinition`."""

MODELS = Registry(
    {
        "cnn": "knobwise.text.cnn.model:CNN",
        "lim": "knobwise.text.lim.model:LIM",
        "linear": "knobwise.text.linear.model:Linear",
        "embed": "knobwise.text.embed.model:Embed",
        "boosting": "knobwise.trainable.estimator.built_in:Boosting",
        "linear-table": "knobwise.trainable.estimator.built_in:LinearTable",
    }
)
"""What a study's `model` can name: subclasses of `Model`."""

RESOURCES = Registry(
    {
        "vectors": "knobwise.text.vectors.resource:Vectors",
        "encoder": "knobwise.text.embed.resource:Embeddings",
    }
)
"""The settings whose values name content to load: subclasses of `Resource`."""

FEATURES = Registry({"tokens": "knobwise.text.tokens:TokenFeature"})
"""What can be computed from a whole data set for its trials: subclasses of `Feature`."""

CATALOGUES = Registry({"text": "knobwise.text.sets.catalogue:CATALOGUE"})
"""Mappings of the data sets that a study can name."""
