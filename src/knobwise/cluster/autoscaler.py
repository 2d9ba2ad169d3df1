"""What Ray's autoscaler (version 2) would add to a cluster.

It does not publish its node types or its limits. So we ask for a node, and read its answer.
"""

import time

import ray
from ray.core.generated.autoscaler_pb2 import GetClusterStatusReply  # type: ignore[attr-defined]
from ray.experimental.internal_kv import internal_kv_get_gcs_client

from knobwise.cluster.resources import Share
from knobwise.errors import InputError

_ANSWER_SECONDS = 60
"""It looks at the cluster every 5 s, and may be slow while it talks to a cloud."""


def is_autoscaled() -> bool:
    """The cluster launcher and KubeRay give each node the id that the autoscaler knows it by."""
    return any(node.instance_id for node in _status().cluster_resource_state.node_states)


def can_add(share: Share) -> bool:
    """Whether it has a kind of node for such a trial. If it has, this starts one."""
    group = ray.util.placement_group([{"CPU": share.cpus, "GPU": share.gpus}])
    name, asked_in = group.id.hex(), None
    deadline = time.monotonic() + _ANSWER_SECONDS
    try:
        while time.monotonic() < deadline:
            if group.wait(timeout_seconds=1):
                return True
            status = _status()
            cluster, answer = status.cluster_resource_state, status.autoscaling_state
            if asked_in is None:
                if any(name in one.details for one in cluster.pending_gang_resource_requests):
                    asked_in = cluster.cluster_resource_state_version
            elif answer.last_seen_cluster_resource_state_version >= asked_in:
                refused = answer.infeasible_gang_resource_requests
                return not any(name in one.details for one in refused)
        raise InputError(
            f"The cluster's autoscaler gave no answer in {_ANSWER_SECONDS} s when it was asked for "
            "a worker. See monitor.log among the head's logs, or use --device cpu on the workers "
            "that there are."
        )
    finally:
        ray.util.remove_placement_group(group)


def _status() -> GetClusterStatusReply:
    return GetClusterStatusReply.FromString(internal_kv_get_gcs_client().get_cluster_status())
