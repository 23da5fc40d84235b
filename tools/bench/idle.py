"""What an operator does in a fleet where nothing happens but heartbeats."""

import time

from tools.bench.contender import Contender, running
from tools.bench.fleet import Fleet, in_parallel
from tools.bench.rollout import count_writes, roll_out
from tools.common import wait_for
from tools.sandbox.api import NODES, POLICIES, STRATEGIC_PATCH
from tools.sandbox.simulated.nodes import timestamp

# A kubelet that has no news posts its node's status every five minutes, so this is 30 times as often.
_HEARTBEAT_SECONDS = 10
# Outlasts the longest that a status or a condition is put off.
_AFTERMATH_SECONDS = 20


def measure(contender: Contender, fleet: Fleet, seconds: int, limit: float) -> tuple[float, dict[str, int]]:
    """The CPU seconds and the writes of a leader, after a rollout and under a policy."""

    def beat(node: str) -> None:
        status = {"conditions": [{"type": "Ready", "lastHeartbeatTime": timestamp()}]}
        fleet.api.patch(f"{NODES}/{node}/status", {"status": status}, STRATEGIC_PATCH)

    with running(contender, fleet, fleet.operator_kubeconfig, LEADER_ELECTION="true") as operator:
        roll_out(fleet, limit)
        policy = {"metadata": {"name": "fleet"}, "spec": {"maxUnavailable": "10%"}}
        fleet.api.create(
            POLICIES, {"apiVersion": "refit.dev/v1alpha1", "kind": "MaintenancePolicy", **policy}
        )
        wait_for("the policy's status", lambda: fleet.api.get(f"{POLICIES}/fleet").get("status"))
        time.sleep(_AFTERMATH_SECONDS)

        earlier_writes, earlier_cpu = len(fleet.operator_writes()), operator.cpu_seconds()
        start = time.monotonic()
        for end in [*range(_HEARTBEAT_SECONDS, seconds, _HEARTBEAT_SECONDS), seconds]:
            in_parallel(beat, fleet.nodes)
            time.sleep(max(0, start + end - time.monotonic()))
        return operator.cpu_seconds() - earlier_cpu, count_writes(fleet.operator_writes()[earlier_writes:])
