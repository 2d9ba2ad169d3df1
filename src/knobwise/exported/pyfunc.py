"""The loader module that an export's `MLmodel` names, so it can never move or be renamed."""

import os
from typing import Any

import pandas as pd

from knobwise.exported.predictor import Predictor


class _Model:
    def __init__(self, folder: str) -> None:
        self._predictor = Predictor(folder, trust=os.environ.get("KNOBWISE_TRUST") == "1")

    def predict(self, model_input: Any) -> pd.DataFrame:
        return self._predictor.predict(model_input)


def _load_pyfunc(folder: str) -> _Model:
    return _Model(folder)
