"""What an operator does in a fleet where nothing happens but heartbeats."""

import time

from tools.bench.contender import Contender, running
from tools.bench.fleet import Fleet, in_parallel
from tools.bench.rollout import count_writes, roll_out
from tools.common import wait_for
from tools.sandbox.api import NODES, POLICIES, STRATEGIC_PATCH, TRIGGERS
from tools.sandbox.simulated.nodes import timestamp

# A kubelet that has no news posts its node's status every five minutes, so this is 30 times as often.
_HEARTBEAT_SECONDS = 10
# Outlasts the longest that a status or a condition is put off.
_AFTERMATH_SECONDS = 20


def _watch_hosts(fleet: Fleet, limit: float) -> None:
    spec = {"when": {"hostFile": "/var/run/reboot-required"}, "attempts": [{"commands": [{"reboot": {}}]}]}
    trigger = {
        "apiVersion": "refit.dev/v1alpha1",
        "kind": "Trigger",
        "metadata": {"name": "hosts"},
        "spec": spec,
    }
    fleet.api.create(TRIGGERS, trigger)

    def all_are_watched() -> bool:
        conditions = fleet.api.get(f"{TRIGGERS}/hosts").get("status", {}).get("conditions", [])
        return any(each["reason"] == "Watching" for each in conditions)

    wait_for("a probe on every node", all_are_watched, limit)


def measure(contender: Contender, fleet: Fleet, seconds: int, limit: float) -> tuple[float, dict[str, int]]:
    """The CPU seconds and the writes of a leader, after a rollout, under a policy and with a host Trigger."""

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
        _watch_hosts(fleet, limit)
        time.sleep(_AFTERMATH_SECONDS)

        earlier_writes, earlier_cpu = len(fleet.operator_writes()), operator.cpu_seconds()
        start = time.monotonic()
        for end in [*range(_HEARTBEAT_SECONDS, seconds, _HEARTBEAT_SECONDS), seconds]:
            in_parallel(beat, fleet.nodes)
            time.sleep(max(0, start + end - time.monotonic()))
        return operator.cpu_seconds() - earlier_cpu, count_writes(fleet.operator_writes()[earlier_writes:])
