"""`plan` against what then really happens, on generated clusters."""

import collections
import json
import os
import random
import subprocess
from dataclasses import dataclass, field

import pytest

from tests.harness.manifests import REBOOT, maintenance_policy, node_hold, on_node, package, skyhook
from tests.harness.simulated import empty, serves_device_claims
from tools.common import ToolError, wait_for, write
from tools.sandbox.api import NODE_HOLDS, NODES, PODS, POLICIES, SKYHOOKS, Watch
from tools.sandbox.history import is_ready
from tools.sandbox.install import LocalOperator

ZONE = "topology.kubernetes.io/zone"
APPS = "/apis/apps/v1/namespaces/default"
DEFAULT_PODS = "/api/v1/namespaces/default/pods"
BUDGETS = "/apis/policy/v1/namespaces/default/poddisruptionbudgets"
DEPLOYMENT_POLICIES = "/apis/skyhook.nvidia.com/v1alpha1/deploymentpolicies"
PATHS = {
    "Skyhook": SKYHOOKS,
    "DeploymentPolicy": DEPLOYMENT_POLICIES,
    "MaintenancePolicy": POLICIES,
    "NodeHold": NODE_HOLDS,
}
READ = (
    "nodes,pods,poddisruptionbudgets,daemonsets,replicasets,statefulsets,deployments,configmaps,namespaces,"
    "persistentvolumes,persistentvolumeclaims,csinodes,skyhooks,nodewrights,jobs,maintenancepolicies,nodeholds,"
    "deploymentpolicies.skyhook.nvidia.com,deploymentpolicies.nodewright.nvidia.com,"
    "operations,runtimetaskgroups,runtimetasks,daemonsetrollouts,triggers,controllerrevisions"
)
INTERRUPTS = (None, None, REBOOT, REBOOT, {"type": "service", "services": ["sshd"]}, {"type": "noop"})
# By seed. None is a cluster in which everything can finish.
TROUBLES = (None, "budget", None, "taint", None, "protected", None, "down", None, "full", "held")


def kinds_read(cluster):
    return f"{READ},resourceclaims" if serves_device_claims(cluster) else READ


def pod_spec(cpu="100m", **fields):
    container = {"name": "app", "image": "example.test/app", "resources": {"requests": {"cpu": cpu}}}
    return {"containers": [container], **fields}


@dataclass
class Scene:
    """One seed's cluster, the change to make to it, and the words that should name its blocker."""

    cluster: object
    dice: random.Random
    nodes: list = field(default_factory=list)
    pods: int = 0
    change: list = field(default_factory=list)
    blocker: tuple = ()

    def add_nodes(self):
        self.nodes = [f"node{number}" for number in range(self.dice.randint(2, 4))]
        for node in self.nodes:
            self.cluster.add_nodes([node], {ZONE: self.dice.choice("ab")})

    def add_workload(self, plural, name, replicas=None, **spec):
        labels = {"app": name}
        template = {"metadata": {"labels": labels}, "spec": pod_spec(**spec)}
        body = {"selector": {"matchLabels": labels}, "template": template, "replicas": replicas}
        self.cluster.api.create(f"{APPS}/{plural}", {"metadata": {"name": name}, "spec": body})
        self.pods += replicas or len(self.nodes)

    def add_single_pod(self, name, node, owned=True, **spec):
        """Its controller, if it has one, does nothing."""
        owner = {"apiVersion": "v1", "kind": "Namespace", "name": "default", "controller": True}
        owner["uid"] = self.cluster.api.get("/api/v1/namespaces/default")["metadata"]["uid"]
        metadata = {"name": name, "labels": {"app": name}, "ownerReferences": [owner] if owned else []}
        self.cluster.api.create(DEFAULT_PODS, {"metadata": metadata, "spec": pod_spec(nodeName=node, **spec)})
        self.pods += 1

    def add_budget(self, name, **spec):
        body = {"selector": {"matchLabels": {"app": name}}, **spec}
        self.cluster.api.create(BUDGETS, {"metadata": {"name": name}, "spec": body})

    def add_workloads(self):
        if self.dice.random() < 0.7:
            self.add_workload(self.dice.choice(["deployments", "statefulsets"]), "web", 2)
            # A budget that opens and closes reorders the nodes, and so how far a blocked rollout gets.
            if not self.blocker:
                self.add_budget("web", **self.dice.choice([{"minAvailable": 1}, {"maxUnavailable": 1}]))
        if self.dice.random() < 0.3:
            self.add_workload("daemonsets", "agent", tolerations=[{"operator": "Exists"}])
        if self.dice.random() < 0.3:
            self.add_single_pod("bare", self.nodes[0], owned=False)
            self.change.insert(0, maintenance_policy("forcing", drain={"force": True}))

    def packages(self):
        packages = {}
        for name in ("alpha", "beta")[: self.dice.randint(1, 2)]:
            interrupt = self.dice.choice(INTERRUPTS)
            fields = {"interrupt": interrupt} if interrupt else {}
            if packages and self.dice.random() < 0.5:
                fields["dependsOn"] = {"alpha": "1.0.0"}
            if self.dice.random() < 0.3:
                fields["configMap"] = {"settings": "old"}
            packages[name] = package(**fields)
        return packages

    def add_skyhooks(self):
        first = skyhook("first", self.packages(), interruptionBudget={"count": self.dice.randint(2, 3)})
        self.change.append(first)
        if self.dice.random() < 0.25:
            default = {"budget": {"percent": 100}, "strategy": {"exponential": {}}}
            policy = {**first, "kind": "DeploymentPolicy", "spec": {"default": default}}
            self.change.insert(0, policy)
            first["spec"] = {"packages": first["spec"]["packages"], "deploymentPolicy": "first"}
        if self.dice.random() < 0.4:
            selector = self.dice.choice([on_node(self.nodes[0]), {"matchLabels": {ZONE: "a"}}])
            self.change.append(skyhook("second", self.packages(), nodeSelectors=selector, priority=300))
        return first["spec"]

    def add_trouble(self, trouble, spec):
        """Makes the last node impossible. Returns what the policy needs for that."""
        api, node = self.cluster.api, self.nodes[-1]
        spec["packages"]["alpha"]["interrupt"] = REBOOT
        match trouble:
            case "budget":
                self.add_single_pod("db", node)
                self.add_budget("db", minAvailable=1)
                self.blocker = ("PodDisruptionBudget", "default/db")
            case "protected":
                self.add_single_pod("job", node)
                spec["podNonInterruptLabels"] = {"matchLabels": {"app": "job"}}
                self.blocker = ("ProtectedPods", "default/job")
            case "taint":
                api.patch(f"{NODES}/{node}", {"spec": {"taints": [{"key": "gpu", "effect": "NoSchedule"}]}})
                self.blocker = ("TaintNotTolerated", "gpu")
            case "down":
                status = {"conditions": [{"type": "Ready", "status": "False"}]}
                self.blocker = ("NodeNotReady", "not Ready")
                return {}, lambda: api.patch(f"{NODES}/{node}/status", {"status": status})
            case "full":
                more = {"cpu": "64"}
                api.patch(f"{NODES}/{node}/status", {"status": {"capacity": more, "allocatable": more}})
                self.add_workload("deployments", "big", 1, cpu="20")
                self.blocker = ("DoesNotFit", "default/big-")
                return {"drain": {"fitCheck": "Require"}}, None
            case "held":
                self.change.insert(0, node_hold("repair", nodeName=node))
                self.blocker = ("TurnTaken", "NodeHold/repair")
        return {}, None

    def build(self, trouble):
        self.add_nodes()
        spec = self.add_skyhooks()
        policy, last_touch = self.add_trouble(trouble, spec) if trouble else ({}, None)
        if not trouble and self.dice.random() < 0.5:
            policy = self.dice.choice(
                [{"maxUnavailable": 2}, {"topology": {"key": ZONE}}, {"release": {"waitForWorkloads": True}}]
            )
        if policy:
            self.change.insert(0, maintenance_policy("fleet", **policy))
        self.add_workloads()
        api = self.cluster.api
        wait_for("the workloads", lambda: sum(map(is_ready, api.items(DEFAULT_PODS))) == self.pods)
        wait_for("the budgets", lambda: all(each["status"]["currentHealthy"] for each in api.items(BUDGETS)))
        if last_touch:
            last_touch()

    def change_again(self):
        """A new version, or else a new configuration, of a package that the first change installed."""
        [first] = [
            each for each in self.change if each["kind"] == "Skyhook" and each["metadata"]["name"] == "first"
        ]
        last = list(first["spec"]["packages"].values())[-1]
        if "configMap" in last:
            last.update(configMap={"settings": "new"}, configInterrupts={"settings": REBOOT})
        else:
            last["version"] = "1.1.0"
        self.change = [first]


class Bench:
    """Makes plans as a user who may only list, and counts what the operator and the kubelets then do."""

    def __init__(self, cluster, binaries):
        self.cluster = cluster
        self._plugin = binaries / "kubectl-refit"
        self._succeeded = {}
        self.watch = Watch(cluster.api, PODS, self._on_pod)

    def _on_pod(self, _, pod):
        parts = json.loads(pod["metadata"].get("annotations", {}).get("refit.dev/visit", "{}"))
        for container in pod["status"].get("containerStatuses", []):
            name, message = container["name"], container["state"].get("terminated", {}).get("message")
            if name in parts and message == "done" and not name.endswith("-validate"):
                step = json.loads(parts[name]["label"])
                what = (step["skyhook"], step["name"], step["version"], step["stage"])
                self._succeeded[pod["metadata"]["uid"], name] = (pod["spec"]["nodeName"], *what)

    def refit(self, *arguments, kubeconfig=None):
        env = {"PATH": os.environ["PATH"], "KUBECONFIG": kubeconfig or str(self.cluster.kubeconfig)}
        command = [self._plugin, *arguments, "--as=reader", "--output=json"]
        ran = subprocess.run(command, env=env, capture_output=True, text=True, check=False)
        assert ran.returncode in (0, 2) and "assuming" not in ran.stderr, ran.stderr
        return ran.returncode, json.loads(ran.stdout)

    def plan(self, scene, from_snapshot):
        change, snapshot = self.cluster.folder / "change.yaml", self.cluster.folder / "snapshot.yaml"
        write(change, "\n---\n".join(map(json.dumps, scene.change)))
        if not from_snapshot:
            return self.refit("plan", "-f", change)
        write(
            snapshot,
            self.cluster.kubectl("get", kinds_read(self.cluster), "--all-namespaces", "--output=yaml"),
        )
        return self.refit("plan", "-f", change, "--snapshot", snapshot, kubeconfig=os.devnull)

    def apply(self, manifest):
        """In order, and each in force before the next, since a plan applies them all at one moment."""
        api, path, name = self.cluster.api, PATHS[manifest["kind"]], manifest["metadata"]["name"]
        if any(each["metadata"]["name"] == name for each in api.items(path)):
            api.patch(f"{path}/{name}", manifest)
        else:
            api.create(path, manifest)
        if manifest["kind"] != "DeploymentPolicy":
            wait_for(
                f"the operator to see {name}", lambda: api.get(f"{path}/{name}").get("status"), every=0.02
            )

    def unfinished(self, nodes):
        work = {node: self.refit("why", node)[1]["work"] for node in nodes}
        return {
            (node, each["name"], each["reason"])
            for node in nodes
            for each in work[node]
            if each["state"] != "done"
        }

    def compare(self, scene, from_snapshot):
        code, plan = self.plan(scene, from_snapshot)
        assert code == (2 if scene.blocker else 0), plan["blockers"]
        if scene.blocker:
            reason, words = scene.blocker
            named = [
                each["cause"]
                for each in plan["blockers"]
                if (each["node"], each["reason"]) == (scene.nodes[-1], reason)
            ]
            assert named and words in named[0], plan["blockers"]
        steps = collections.Counter(
            (node["name"], step["skyhook"], step["package"], step["version"], step["stage"])
            for node in plan["nodes"]
            for step in node["steps"]
        )
        reboots = {node["name"]: node["reboots"] for node in plan["nodes"] if node["reboots"]}
        blockers = {(each["node"], each["name"], each["reason"]) for each in plan["blockers"]}
        assert steps or scene.blocker

        self._succeeded.clear()
        self.cluster.kubelets.reboots.clear()
        for manifest in scene.change:
            self.apply(manifest)
        try:
            wait_for(
                "as many steps as planned", lambda: len(self._succeeded) >= steps.total(), 120, every=0.05
            )
            wait_for("the rollout to end as planned", lambda: self.unfinished(scene.nodes) == blockers, 120)
        except ToolError:
            assert self.unfinished(scene.nodes) == blockers
        assert collections.Counter(self._succeeded.values()) == steps
        assert {node: count for node in scene.nodes if (count := self.cluster.reboots(node))} == reboots


@pytest.fixture(scope="module")
def bench(control_plane, binaries):
    control_plane.kubectl(
        "create", "clusterrole", "reader", "--verb=list", f"--resource={kinds_read(control_plane)}"
    )
    control_plane.kubectl("create", "clusterrolebinding", "reader", "--clusterrole=reader", "--user=reader")
    usual = control_plane.kubelets.reboot_seconds
    control_plane.kubelets.reboot_seconds = 0.05
    with LocalOperator(control_plane, binaries) as operator:
        bench = Bench(control_plane, binaries)
        yield bench
        bench.watch.close()
    operator.log.unlink()
    control_plane.kubelets.reboot_seconds = usual


@pytest.fixture
def scene(bench, seed):
    yield Scene(bench.cluster, random.Random(seed))
    api = bench.cluster.api
    for path in (
        SKYHOOKS,
        f"{APPS}/statefulsets",
        f"{APPS}/daemonsets",
        f"{APPS}/deployments",
        f"{APPS}/replicasets",
    ):
        api.delete(path)
    api.delete(DEFAULT_PODS, {"gracePeriodSeconds": 0})
    wait_for("the operator to let the Skyhooks go", lambda: not api.items(SKYHOOKS), every=0.05)
    api.delete(DEPLOYMENT_POLICIES)
    empty(bench.cluster)
    bench.cluster.kubelets.reboots.clear()


@pytest.mark.parametrize("seed", range(22))
def test_a_plan_has_the_steps_reboots_and_blockers_of_the_rollout_that_follows(bench, scene, seed):
    scene.build(TROUBLES[seed % len(TROUBLES)])
    bench.compare(scene, from_snapshot=seed % 4 == 3)
    if not scene.blocker and seed % 3 == 0:
        scene.change_again()
        bench.compare(scene, from_snapshot=seed % 2 == 0)
