"""An exported model: its folder, and prediction from it. Neither Ray nor MLflow is involved."""

from knobwise.exported.description import Description, Expected
from knobwise.exported.predictor import Predictor
from knobwise.exported.scorers import SCORERS
from knobwise.exported.trained import Trained

__all__ = ["SCORERS", "Description", "Expected", "Predictor", "Trained"]
