"""The estimator `StudyCV`."""

import time
import warnings
from collections.abc import Sequence
from contextlib import nullcontext
from html import escape
from typing import Any, Self

import numpy as np
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.exceptions import FitFailedWarning
from sklearn.metrics import check_scoring
from sklearn.model_selection import GridSearchCV, ParameterGrid
from sklearn.utils import get_tags, indexable

from knobwise.cluster.warm import warm_driver
from knobwise.designs.suite import Suite
from knobwise.errors import InputError, RunError
from knobwise.options import RunOptions
from knobwise.records import StudyRecord
from knobwise.search_spaces.config import Config
from knobwise.tracking import Location, Store
from knobwise.trainable.estimator.on_arrays import EstimatorOnArrays
from knobwise.wording import counted
from knobwise.workflows.console import console_logging
from knobwise.workflows.run import run_study
from knobwise.workflows.study_cv.design import configs_of, grid_of
from knobwise.workflows.study_cv.scoring import Scoring, check_own_score, cv_results, scoring_named
from knobwise.workflows.study_cv.splits import classes_of, folded

_SHOWN = ["factor", "level", "mean", "difference", "interval_low", "interval_high", "verdict"]


class StudyCV(GridSearchCV):
    """`GridSearchCV`, which also says which differences are only noise.

    `cv_results_`, `best_params_` and `best_estimator_` are as they are there. `results_` has a
    verdict for each candidate, from `replicates` seeds, and `report_` is the full report's file.
    The trials are stored as the study `name_`, so a wider grid trains only what is new. With
    `n_jobs` they run on Ray. `margin` is the smallest difference that matters, as in a study.
    """

    def __init__(
        self,
        estimator: Any,
        param_grid: Any,
        *,
        scoring: str | None = None,
        n_jobs: int | None = None,
        refit: bool = True,
        cv: Any = None,
        verbose: int = 0,
        pre_dispatch: int | str = "2*n_jobs",
        error_score: float | str = np.nan,
        return_train_score: bool = False,
        replicates: int | str = 3,
        margin: float | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(
            estimator,
            param_grid,
            scoring=scoring,
            n_jobs=n_jobs,
            refit=refit,
            cv=cv,
            verbose=verbose,
            pre_dispatch=pre_dispatch,
            error_score=error_score,
            return_train_score=return_train_score,
        )
        self.replicates, self.margin, self.name = replicates, margin, name

    def fit(self, X: Any, y: Any = None, groups: Any = None, **params: Any) -> Self:
        """Train what the store lacks, and then the best candidate on all the data."""
        candidates = list(ParameterGrid(self.param_grid))
        self._refuse_unsupported(params, candidates)
        X, y, groups = indexable(X, y, groups)
        classes = classes_of(y, is_classifier=self._is_for_classes(candidates[0]))
        data = folded(X, y, groups, self.cv, classes)
        scoring = scoring_named(self.scoring, data.dataset.labels, len(classes))
        model = EstimatorOnArrays(self.estimator, X, classes)
        configs = configs_of(model, candidates, data)
        for config in configs:
            self._check(model.configured(config.settings), scoring)

        keys = {"replicates": self.replicates, "margin": self.margin, "name": self.name}
        keys = {key: value for key, value in keys.items() if value is not None}
        design = grid_of(configs, candidates, {"metric": scoring.metric, **keys})
        options, talk = self._options(), console_logging() if self.verbose else nullcontext()
        with talk, warm_driver(options, keep=True):
            finished = run_study(Suite(design.name, [design]), options)
        (record,) = Store.open(Location.from_environment()).records([design.manifest])
        results = cv_results(candidates, *self._first_replicate(configs, record, scoring))

        self.name_, self.report_, self.cv_results_ = design.name, finished.html, results
        self.results_ = finished.report.frame()
        facts = finished.to_json()
        self.results_.attrs.update({key: facts[key] for key in ("answer", "warnings", "trials")})
        self.n_splits_, self.multimetric_ = data.fold_count, False
        self.best_index_ = int(results["rank_test_score"].argmin())
        self.best_params_ = candidates[self.best_index_]
        self.best_score_ = float(results["mean_test_score"][self.best_index_])
        best = self._with(self.best_params_)
        self.scorer_ = check_scoring(best, self.scoring)
        if self.refit:
            started = time.perf_counter()
            self.best_estimator_ = best.fit(X, y)
            self.refit_time_ = time.perf_counter() - started
            if hasattr(best, "feature_names_in_"):
                self.feature_names_in_ = best.feature_names_in_
        return self

    def _refuse_unsupported(self, params: dict[str, Any], candidates: Sequence[Any]) -> None:
        if params:
            raise InputError(f"StudyCV does not support fit parameters: {', '.join(params)}.")
        if self.return_train_score:
            raise InputError("StudyCV does not support return_train_score. Leave it False.")
        if not isinstance(self.refit, bool):
            raise InputError("StudyCV does not support `refit` as a name or a function.")
        if not candidates:
            raise InputError("`param_grid` has no candidate. Give it a dict of lists of values.")

    def _is_for_classes(self, candidate: dict[str, Any]) -> bool:
        """A pipeline's last step may be left for the grid to fill."""
        steps = {key: value for key, value in candidate.items() if hasattr(value, "fit")}
        known = self.estimator.get_params()
        first = self._with({key: value for key, value in steps.items() if key in known})
        if not (is_classifier(first) or is_regressor(first)):
            raise InputError(
                f"StudyCV does not support {type(first).__name__}, which is neither a classifier "
                "nor a regressor. One of your own inherits from ClassifierMixin or RegressorMixin."
            )
        return is_classifier(first)

    def _with(self, params: dict[str, Any]) -> Any:
        return clone(self.estimator).set_params(**clone(params, safe=False))

    def _check(self, estimator: Any, scoring: Scoring) -> None:
        if self.scoring is None:
            check_own_score(estimator)
        if get_tags(estimator).input_tags.pairwise:
            raise InputError("StudyCV does not support a precomputed kernel or distances.")
        if scoring.needs_probabilities and not hasattr(estimator, "predict_proba"):
            raise InputError(
                f"StudyCV does not support scoring={self.scoring!r} for an estimator with no "
                "predict_proba. Wrap it in CalibratedClassifierCV, or score its labels."
            )

    def _options(self) -> RunOptions:
        if self.n_jobs in (None, 1):
            return RunOptions(in_process=True)
        return RunOptions(jobs=None if self.n_jobs < 0 else self.n_jobs)

    def _first_replicate(
        self, configs: Sequence[Config], record: StudyRecord, scoring: Scoring
    ) -> tuple[np.ndarray, np.ndarray]:
        """(candidates, folds) scores and seconds."""
        truth = configs[0].data.truth
        scores, seconds = np.full((2, len(configs), truth.fold_count), np.nan)
        for at, fold in np.ndindex(scores.shape):
            if outcome := record.outcomes.get(configs[at].task(0, fold).id):
                scores[at, fold] = scoring.score(truth.labels[truth.folds == fold], outcome)
                seconds[at, fold] = outcome.seconds
        if (lacking := np.isnan(seconds)).any():
            causes = " ".join(dict.fromkeys(one.cause for one in record.failures.values()))
            problem = f"{lacking.sum():,} of {counted(lacking.size, 'fit')} failed. {causes[:2000]}"
            if self.error_score == "raise" or lacking.any(axis=1).all():
                raise RunError(problem)
            warnings.warn(problem, FitFailedWarning, stacklevel=3)
            scores[lacking] = self.error_score
        return scores, seconds

    def _repr_html_(self) -> str:
        if not hasattr(self, "results_"):
            return super()._repr_html_()
        facts, metric = self.results_.attrs, self.results_["metric"][0]
        best = ", ".join(f"{key}={value!r}" for key, value in self.best_params_.items())
        sentences = [f"The highest score is that of {best}.", *facts["answer"], *facts["warnings"]]
        table = self.results_[_SHOWN].rename(columns={"mean": metric}).fillna(np.nan)
        return "".join(
            [
                f"<div><p><b>StudyCV</b> {escape(self.name_)}</p><ul>",
                *(f"<li>{escape(sentence)}</li>" for sentence in sentences),
                "</ul>",
                table.to_html(index=False, na_rep="", float_format="{:.4g}".format, max_rows=60),
                f"<p>The full report: <code>{escape(str(self.report_))}</code></p></div>",
            ]
        )

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        return {"text/plain": repr(self), "text/html": self._repr_html_()}
