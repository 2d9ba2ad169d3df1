"""All of Ray: the embedded instance, the Tune driver, its workers and their resources.

Ray runs in a child process (`driver`), so importing this package does not import it.
"""

from knobwise.cluster.client import Cluster, tell_progress
from knobwise.cluster.environment import cluster_address
from knobwise.cluster.messages import Done, Task, Terms
from knobwise.cluster.resources import Capacity, Limits, Share, local_capacity

__all__ = [
    "Capacity",
    "Cluster",
    "Done",
    "Limits",
    "Share",
    "Task",
    "Terms",
    "cluster_address",
    "local_capacity",
    "tell_progress",
]
