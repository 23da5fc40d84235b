"""Judges the gate's promises from every version of the nodes and pods, in the order that etcd stored them."""

import collections
from dataclasses import dataclass

from tools.sandbox.history import is_ready
from tools.sandbox.install import NAMESPACE

HOLD = "refit.dev/hold"
INTERRUPT = "skyhook.nvidia.com/interrupt"
HOLD_ANNOTATIONS = {
    HOLD,
    "cluster-autoscaler.kubernetes.io/scale-down-disabled",
    "karpenter.sh/do-not-disrupt",
}
HOLD_CONDITIONS = {"MaintenanceInProgress", "DrainInProgress", "Drained"}


@dataclass(frozen=True)
class Change:
    revision: int
    kind: str  # "Node" or "Pod".
    item: dict
    deleted: bool = False


def is_cordoned(node):
    return node["spec"].get("unschedulable", False)


def is_held(node):
    return HOLD in node["metadata"].get("annotations", {})


def is_workload(pod):
    return pod["metadata"].get("labels", {}).get("app") == "web"


def is_leaving(pod):
    return "deletionTimestamp" in pod["metadata"]


def traces_on(node):
    conditions = {each["type"] for each in node["status"]["conditions"]}
    traces = HOLD_ANNOTATIONS & node["metadata"].get("annotations", {}).keys() | HOLD_CONDITIONS & conditions
    return traces | ({"the cordon"} if is_cordoned(node) else set())


class Verdict:
    """`broken` says what went wrong after the revision `start`. The counters say what was done, by node."""

    def __init__(self, changes, start, most_out=1, fewest_ready=2):
        self.broken = []
        self.cordons = collections.Counter()
        self.evictions = collections.Counter()
        self.interrupts = collections.Counter()
        self.boots = collections.Counter()
        # The revision of the last uncordon.
        self.end = None
        self._nodes, self._pods = {}, {}
        for change in changes:
            before = self._store(change)
            if change.revision > start:
                judge = self._judge_node if change.kind == "Node" else self._judge_pod
                faults = [*judge(before, change), *self._judge_budgets(most_out, fewest_ready)]
                self.broken += [f"revision {change.revision}: {fault}" for fault in faults]

    def left_behind(self):
        traces = [f"{trace} on {name}" for name, node in self._nodes.items() for trace in traces_on(node)]
        steps = [pod for pod in self._pods.values() if pod["spec"].get("hostPID")]
        return traces + [
            pod["metadata"]["name"] for pod in steps if pod["metadata"]["namespace"] == NAMESPACE
        ]

    def _store(self, change):
        """Returns the version that it replaces."""
        objects, key = (self._nodes, "name") if change.kind == "Node" else (self._pods, "uid")
        before = objects.pop(change.item["metadata"][key], None)
        if not change.deleted:
            objects[change.item["metadata"][key]] = change.item
        return before

    def _workload(self):
        return [pod for pod in self._pods.values() if is_workload(pod)]

    def _has_workload(self, node):
        return any(pod["spec"].get("nodeName") == node for pod in self._workload())

    def _judge_budgets(self, most_out, fewest_ready):
        out = [
            name
            for name, node in self._nodes.items()
            if is_cordoned(node) or is_held(node) or not is_ready(node)
        ]
        if len(out) > most_out:
            yield f"too many nodes are out: {sorted(out)}"
        if sum(map(is_ready, self._workload())) < fewest_ready:
            yield "too few pods of the workload are ready"

    def _judge_node(self, before, change):
        node, name = change.item, change.item["metadata"]["name"]
        if is_cordoned(node) and not is_cordoned(before):
            self.cordons[name] += 1
        if is_cordoned(before) and not is_cordoned(node):
            self.end = change.revision
            if not (self.boots[name] and is_ready(node)):
                yield f"{name} was uncordoned before it was back"
        if node["status"]["nodeInfo"]["bootID"] != before["status"]["nodeInfo"]["bootID"]:
            self.boots[name] += 1
            if not is_cordoned(node):
                yield f"{name} booted without a cordon"

    def _judge_pod(self, before, change):
        pod, name = change.item, change.item["spec"].get("nodeName")
        if is_workload(pod) and name and before and not is_leaving(before):
            if is_leaving(pod) or change.deleted:
                self.evictions[name] += 1
                if not (is_cordoned(self._nodes[name]) and is_held(self._nodes[name])):
                    yield f"a pod was evicted from {name} without a cordon"
        elif not before and INTERRUPT in pod["metadata"].get("labels", {}):
            self.interrupts[name] += 1
            if not is_cordoned(self._nodes[name]) or self._has_workload(name):
                yield f"{name} was told to reboot before it was drained"
