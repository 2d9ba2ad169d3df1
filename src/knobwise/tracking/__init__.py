"""All of MLflow: writing studies and trials, and reading them back. No MLflow type leaves it.

MLflow itself is imported when a `Store` is opened, not with this package.
"""

from knobwise.tracking.location import Location
from knobwise.tracking.store import Store
from knobwise.tracking.tracker import Tracker, UnreadTrial

__all__ = ["Location", "Store", "Tracker", "UnreadTrial"]
