"""The study file, its validation, its expansion into trials, and a trial's identity."""

from knobwise.search_spaces.identity import fit_seed
from knobwise.search_spaces.levels import levels_of
from knobwise.search_spaces.loading import Overrides, StudyInput, Suite, is_study, load_studies
from knobwise.search_spaces.plan import Plan, PlannedConfig, Sources, expand
from knobwise.search_spaces.shipped import shipped_studies
from knobwise.search_spaces.study import Study

__all__ = [
    "Overrides",
    "Plan",
    "PlannedConfig",
    "Sources",
    "Study",
    "StudyInput",
    "Suite",
    "expand",
    "fit_seed",
    "is_study",
    "levels_of",
    "load_studies",
    "shipped_studies",
]
