"""The built-in models for tables. Importing this loads no scikit-learn."""

from abc import abstractmethod
from importlib import import_module
from typing import Any, ClassVar

from knobwise.data.dataset import Dataset
from knobwise.trainable import settings as check
from knobwise.trainable.contract import Result, Trial
from knobwise.trainable.model import Model, Settings

_TRAINING = "knobwise.trainable.estimator.training"


class _TableModel(Model):
    version = "1"
    saved_model = "knobwise.exported.estimator:SavedEstimator"
    defaults: ClassVar[dict[str, Any]]

    def accepts(self, key: str) -> bool:
        return key in self.defaults

    def resolve(self, settings: Settings) -> dict[str, Any]:
        check.check_keys(self.name, settings, self.defaults)
        given = self.defaults | dict(settings)
        if (weight := given["class_weight"]) not in (None, "balanced"):
            raise check.refusal("class_weight", "balanced or null", weight)
        return self._checked(given) | {"class_weight": weight}

    @abstractmethod
    def _checked(self, given: Settings) -> dict[str, Any]: ...

    def warm_up(self, settings: Settings, device: str) -> None:
        import_module(_TRAINING)


class Boosting(_TableModel):
    """Histogram gradient boosting. Its settings have scikit-learn's names and defaults."""

    name = "boosting"
    variants = tuple(
        {"learning_rate": rate, "max_iter": rounds, "max_leaf_nodes": leaves}
        for rate, rounds in ((0.03, 100), (0.1, 100), (0.05, 400))
        for leaves in (4, 12, 31)
    )
    defaults: ClassVar[dict[str, Any]] = {
        "learning_rate": 0.1,
        "max_iter": 100,
        "max_leaf_nodes": 31,
        "min_samples_leaf": 20,
        "l2_regularization": 0.0,
        "max_features": 1.0,
        "class_weight": None,
    }

    def settings_for(self, dataset: Dataset) -> dict[str, Any]:
        """With leaves of 20, a very small table would never be split."""
        return {"min_samples_leaf": min(self.defaults["min_samples_leaf"], len(dataset) // 10 or 1)}

    def is_deterministic(self, settings: Settings) -> bool:
        return settings["max_features"] == 1

    def _checked(self, given: Settings) -> dict[str, Any]:
        def whole(key: str, low: int) -> int:
            return check.whole_number(key, given[key], low=low, high=100_000)

        return {
            "learning_rate": check.positive("learning_rate", given["learning_rate"]),
            "max_iter": whole("max_iter", 1),
            "max_leaf_nodes": whole("max_leaf_nodes", 2),
            "min_samples_leaf": whole("min_samples_leaf", 1),
            "l2_regularization": check.at_least_zero(
                "l2_regularization", given["l2_regularization"]
            ),
            "max_features": check.share("max_features", given["max_features"]),
        }

    def fit(self, settings: Settings, trial: Trial) -> Result:
        seed = 0 if self.is_deterministic(settings) else trial.seed
        return import_module(_TRAINING).fit_boosting(settings, trial, seed)


class LinearTable(_TableModel):
    """Ridge or logistic regression on scaled numbers, one-hot categories and words."""

    name = "linear-table"
    deterministic = True
    variants = tuple({"alpha": alpha} for alpha in (0.01, 0.1, 0.3, 3.0, 10.0, 30.0, 100.0))
    defaults: ClassVar[dict[str, Any]] = {"alpha": 1.0, "class_weight": None}

    def _checked(self, given: Settings) -> dict[str, Any]:
        return {"alpha": check.positive("alpha", given["alpha"])}

    def fit(self, settings: Settings, trial: Trial) -> Result:
        return import_module(_TRAINING).fit_linear(settings, trial)
