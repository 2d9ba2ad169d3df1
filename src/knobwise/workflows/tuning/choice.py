"""What a finished search chose, read back from the store."""

from dataclasses import dataclass
from typing import Any

from pydantic import TypeAdapter

from knobwise.analysis.findings import Interval
from knobwise.analysis.selection.record import Search, Verb
from knobwise.tracking import Store
from knobwise.tracking.searches import stored_searches


@dataclass(frozen=True)
class Choice:
    """The winner of a search if it was shown to be better, and otherwise the baseline."""

    verb: Verb
    model: str
    """`Model.name`: `cnn`, `linear`, `my_model.py:fit`."""
    settings: dict[str, Any]
    """Complete, and as the study would give them: a file of vectors has the path typed there."""
    kept_baseline: bool
    baseline_model: str
    baseline_settings: dict[str, Any]
    metric: str
    expected: float
    """The score on examples that the search never saw: in percent, or nats for log-loss."""
    interval: Interval | None
    fingerprint: str
    """`Dataset.fingerprint` of the study's data. The choice is stale if that has changed."""


def searches_of(store: Store, study_name: str) -> list[Search]:
    """The study's newest finished search on each data set."""
    return TypeAdapter(list[Search]).validate_python(list(stored_searches(store, study_name)))


def stored_choice(store: Store, study_name: str, data_name: str) -> Choice | None:
    """The choice of the newest `tune` or `recipe` that finished on this study and data set."""
    search = next((s for s in searches_of(store, study_name) if s.data == data_name), None)
    if search is None:
        return None
    return Choice(
        verb=search.verb,
        model=search.chosen.model,
        settings=search.chosen.settings,
        kept_baseline=search.keeps_baseline,
        baseline_model=search.baseline.model,
        baseline_settings=search.baseline.settings,
        metric=search.metric.name,
        expected=search.chosen.estimate,
        interval=search.chosen.interval,
        fingerprint=search.fingerprint,
    )
