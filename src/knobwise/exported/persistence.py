"""A fitted estimator as a file: skops, which runs no code when it is loaded, or else a pickle."""

import logging
import pickle
import platform
import warnings
from collections.abc import Callable, Mapping
from contextlib import suppress
from importlib import import_module, metadata
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import ZIP_DEFLATED

import sklearn
import skops.io
from sklearn.exceptions import InconsistentVersionWarning

from knobwise.errors import InputError
from knobwise.exported.saved_model import PICKLE, ModelFiles
from knobwise.trainable.user.carried import Carried
from knobwise.wording import listed, printable

log = logging.getLogger(__name__)

_SKOPS = "model.skops"
_TRUSTED_IN = {
    "collections": "OrderedDict",
    "functools": "partial",  # of a function that must be trusted too
    "lightgbm.basic": "Booster",
    "lightgbm.sklearn": "LGBMClassifier LGBMRegressor",
    "numpy": "dtype number",
    "builtins": "object",
    "sklearn.calibration": "_CalibratedClassifier _SigmoidCalibration",
    "sklearn.compose._column_transformer": "make_column_selector",
    "sklearn.ensemble._hist_gradient_boosting.predictor": "TreePredictor",
    "sklearn.feature_selection._univariate_selection": "chi2 f_classif f_regression",
    "sklearn.gaussian_process.kernels": "ConstantKernel Matern Product RBF Sum WhiteKernel",
    "sklearn.metrics._dist_metrics": "EuclideanDistance64 ManhattanDistance64 MinkowskiDistance64",
    "sklearn.model_selection._split": "KFold StratifiedKFold",
    "sklearn.neighbors._ball_tree": "BallTree",
    "sklearn.neighbors._kd_tree": "KDTree",
    "sklearn.neural_network._stochastic_optimizers": "AdamOptimizer SGDOptimizer",
    "sklearn.tree._tree": "Tree",
    "sklearn.utils._bunch": "Bunch",
    "sklearn.utils.validation": "check_array",
    "xgboost.core": "Booster",
    "xgboost.sklearn": "XGBClassifier XGBRegressor XGBRFClassifier XGBRFRegressor",
}
TRUSTED = [f"{module}.{name}" for module, names in _TRUSTED_IN.items() for name in names.split()]
"""What is loaded beyond skops's own list. No file can add to it, and no release may shorten it."""
_CHECKED_LIBRARIES = ("sklearn", "xgboost", "lightgbm")


class Stored(NamedTuple):
    files: dict[str, bytes]
    libraries: dict[str, str]
    """The version of each, by the name under which it is imported. With any code, Python's too."""

    @property
    def requirements(self) -> list[str]:
        providers = metadata.packages_distributions()
        names = [name for library in self.libraries for name in providers.get(library, ())[:1]]
        pinned = (f"{name}=={metadata.version(name).partition('+')[0]}" for name in names)
        return sorted(line for line in pinned if not line.startswith("knobwise=="))


def dumps(estimator: Any, predicts_alike: Callable[[Any], bool]) -> Stored:
    """In the first format from which a working copy can be loaded."""
    with suppress(Exception):  # an object's own way of being saved may raise anything
        content = skops.io.dumps(estimator, compression=ZIP_DEFLATED)
        if predicts_alike(skops.io.loads(content, trusted=TRUSTED)):
            used = {name.partition(".")[0] for name in skops.io.get_untrusted_types(data=content)}
            versions = {one: _version(one) for one in _CHECKED_LIBRARIES if one in used}
            return Stored({_SKOPS: content}, {"sklearn": sklearn.__version__, **versions})
    carried = Carried("that it returns", estimator, Path())
    if carried.sources.files:
        raise InputError(
            f"It imports {carried.sources.files[0].module} inside a function, and that file would "
            "not travel with it. Import it at the top of the file."
        )
    try:
        is_alike = predicts_alike(carried.load())
    except Exception as error:  # unpickling may raise anything
        raise InputError(f"A pickled copy of it fails ({error}).") from error
    if not is_alike:
        raise InputError("A pickled copy of it predicts otherwise.")
    python = {"Python": _python()} if carried.has_bytecode else {}
    return Stored({PICKLE: carried.pickled}, carried.libraries | python)


def loads(saved: ModelFiles, libraries: Mapping[str, str]) -> Any:
    """A pickle is loaded here without a question: `Predictor` asks for trust."""
    if (python := libraries.get("Python", _python())) != _python():
        raise InputError(
            f"The export holds code that only Python {python} can run, and this is {_python()}. "
            "Use that version, or export again with this one."
        )
    try:
        _warn_of_versions(libraries)
        with warnings.catch_warnings(action="ignore", category=InconsistentVersionWarning):
            if PICKLE in saved.files:
                return pickle.loads(saved.files[PICKLE])
            return skops.io.loads(saved.files[_SKOPS], trusted=TRUSTED)
    except Exception as error:  # either may raise anything
        cause = printable(str(error).partition("\n")[0])
        raise InputError(
            f"The export's model cannot be loaded ({cause}). Install the libraries in its "
            "requirements.txt, or export again."
        ) from error


def _warn_of_versions(libraries: Mapping[str, str]) -> None:
    names = [name for name in _CHECKED_LIBRARIES if name in libraries]
    if others := [f"{one} {libraries[one]}" for one in names if libraries[one] != _version(one)]:
        log.warning(
            "The model was saved with %s, and may predict otherwise with the version here. Install "
            "its requirements.txt, or export again.",
            printable(listed(others)),
        )


def _version(library: str) -> str:
    return import_module(library).__version__


def _python() -> str:
    return ".".join(platform.python_version_tuple()[:2])
