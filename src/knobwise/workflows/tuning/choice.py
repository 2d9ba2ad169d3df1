"""What finished searches chose, read back from the store."""

from knobwise.analysis.selection.record import Search
from knobwise.tracking import Store
from knobwise.tracking.searches import stored_searches


def searches_of(store: Store, study_name: str) -> list[Search]:
    """The study's newest finished search on each data set."""
    from pydantic import TypeAdapter

    return TypeAdapter(list[Search]).validate_python(list(stored_searches(store, study_name)))
