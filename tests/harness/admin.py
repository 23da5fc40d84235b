"""Uses Refit as an admin does, through kubectl and the plugin, in a sandbox of either kind."""

import contextlib
import json
import re

from tests.harness.manifests import maintenance_policy
from tools.common import ToolError, wait_for
from tools.sandbox.api import NODES, NODEWRIGHTS, POLICIES, SKYHOOKS, UNREACHABLE, ApiError
from tools.sandbox.install import NAMESPACE

ALL_NODES = ("node1", "node2", "node3")
WEB_BUDGET = "/apis/policy/v1/namespaces/default/poddisruptionbudgets/web"


class Admin:
    def __init__(self, cluster, history, binaries, patience, operator_log):
        """`patience` only ends a test that hangs: no test asserts how long something takes."""
        self.cluster = cluster
        self.history = history
        self._plugin = binaries / "kubectl-refit"
        self._patience = patience
        self._operator_log = operator_log
        self._earlier_reboots = {node: cluster.reboots(node) for node in ALL_NODES}

    def apply(self, manifest):
        self.cluster.kubectl("apply", "--filename=-", stdin=json.dumps(manifest))

    def set_policy(self, **spec):
        """Returns once the operator has seen it, so that no Skyhook can overtake it."""

        def is_in_force():
            policy = self.cluster.api.get(f"{POLICIES}/fleet")
            return policy.get("status", {}).get("observedGeneration") == policy["metadata"]["generation"]

        self.apply(maintenance_policy("fleet", **spec))
        self.wait("the policy to be in force", is_in_force)

    def refit(self, *arguments):
        return self.cluster.client(self._plugin, *arguments)

    def live(self, name):
        """The NodeWright of that name, or else the Skyhook."""
        heirs = self.cluster.api.items(f"{NODEWRIGHTS}?fieldSelector=metadata.name={name}")
        return heirs[0] if heirs else self.cluster.api.get(f"{SKYHOOKS}/{name}")

    def status(self, name):
        return self.live(name).get("status", {})

    def cordoned_nodes(self):
        nodes = self.cluster.api.items(NODES)
        return {node["metadata"]["name"] for node in nodes if node["spec"].get("unschedulable")}

    def reboots(self):
        return {node: self.cluster.reboots(node) - before for node, before in self._earlier_reboots.items()}

    def require_ready_pods(self, count):
        """Sets the workload's PodDisruptionBudget, and returns once it is in force."""
        self.cluster.api.patch(WEB_BUDGET, {"spec": {"minAvailable": count}})
        self.wait(
            "the budget to hold",
            lambda: self.cluster.api.get(WEB_BUDGET)["status"]["desiredHealthy"] == count,
        )

    def wait(self, what, probe):
        def patient_probe():
            with contextlib.suppress(ApiError, *UNREACHABLE):  # The control plane may be rebooting.
                return probe()

        return wait_for(what, patient_probe, self._patience, every=0.2)

    def is_complete(self, name):
        skyhook = self.live(name)
        status = skyhook.get("status", {})
        is_current = status.get("observedGeneration") == skyhook["metadata"]["generation"]
        return is_current and status.get("status") == "complete"

    def wait_until_complete(self, *names, cordoned=frozenset()):
        for name in names:
            self.wait(f"{name} to complete", lambda name=name: self.is_complete(name))
        self.wait(
            f"the cordoned nodes to be {sorted(cordoned)}",
            lambda: self.cordoned_nodes() == self.history.cordoned == cordoned,
        )

    def describe(self, name):
        """`kubectl describe` from the status on: the spec above would match whatever a test put in."""
        return self.cluster.kubectl("describe", self.live(name)["kind"], name).partition("\nStatus:")[2]

    def wait_for_condition(self, name, kind, *patterns):
        def is_shown():
            conditions = self.status(name).get("conditions", [])
            return any(each["type"] == kind and _has_all(each["message"], patterns) for each in conditions)

        self.wait(f"{patterns} in the condition {kind} of {name}", is_shown)

    def wait_until_told(self, name, *patterns):
        """Waits for the patterns to show in the Skyhook's conditions, in its Warnings and in the plugin."""
        places = {
            "the conditions in kubectl describe": lambda: self.describe(name).partition("\nEvents:")[0],
            "the Warnings in kubectl describe": lambda: self.describe(name).partition("  Warning  ")[2],
            "kubectl refit node status": lambda: self.refit("node", "status", "--skyhook", name),
        }
        for place, read in places.items():
            self.wait(f"{patterns} in {place}", lambda read=read: _has_all(read(), patterns))

    def assert_rebooted_one_at_a_time(self):
        assert self.reboots() == dict.fromkeys(ALL_NODES, 1)
        assert {node: len(self.history.boot_ids[node]) for node in ALL_NODES} == dict.fromkeys(ALL_NODES, 2)
        assert self.history.cordons == dict.fromkeys(ALL_NODES, 1)
        assert self.history.most_out == 1
        assert self.history.interrupt_pods.keys() == set(ALL_NODES)
        assert not self.history.interrupted_undrained
        assert self.history.fewest_ready >= 2
        assert "in_progress" in self.history.statuses
        assert "erroring" not in self.history.statuses

    def diagnosis(self):
        sections = {
            "Skyhooks": lambda: self.cluster.kubectl("describe", "skyhooks,nodewrights"),
            "Operations": lambda: self.cluster.kubectl("get", "operations,runtimetasks", "--output=wide"),
            "DaemonSetRollouts": lambda: self.cluster.kubectl("describe", "daemonsetrollouts"),
            "nodes": lambda: self.cluster.kubectl("get", "nodes"),
            "pods": lambda: self.cluster.kubectl("get", "pods,jobs", "--all-namespaces", "--output=wide"),
            "kubectl refit node status": lambda: self.refit("node", "status", "--namespace", NAMESPACE),
            "the operator's log": self._operator_log,
        }
        for title, read in sections.items():
            try:
                yield title, read()
            except ToolError as error:
                yield title, str(error)


def _has_all(text, patterns):
    return all(re.search(pattern, text) for pattern in patterns)
