"""Jobs that the real scheduler places, each pod on a node of its own."""

import json

import pytest

from tests.harness.manifests import REBOOT, package, skyhook
from tools.sandbox.api import NODES, PODS

_PODS = "/api/v1/namespaces/default/pods"
_POOL = {"pool": "gpu"}
_TRAINING = {"training": "true"}
_WAITS = {"waitForPods": {"matchLabels": _TRAINING}}


class Fleet:
    def __init__(self, admin):
        self.admin = admin
        self.cluster = admin.cluster
        self.api = admin.cluster.api

    def add(self, names, **labels):
        self.cluster.add_nodes(names.split(), {**_POOL, **labels})

    def _spec(self, **selector):
        container = {
            "name": "train",
            "image": "example.test/train:1",
            "resources": {"requests": {"cpu": "10"}},
        }
        return {"nodeSelector": {**_POOL, **selector}, "containers": [container]}

    def submit(self, name, node=None):
        spec = self._spec(**({"kubernetes.io/hostname": node} if node else {}))
        self.api.create(_PODS, {"metadata": {"name": name, "labels": _TRAINING}, "spec": spec})

    def run_on(self, names):
        for node in names.split():
            self.submit(f"job-{node}", node)
            self.admin.wait(f"the job on {node}", lambda node=node: self.node_of(f"job-{node}"))

    def end(self, node):
        self.api.delete(f"{_PODS}/job-{node}", {"gracePeriodSeconds": 0})

    def node_of(self, pod):
        return self.api.get(f"{_PODS}/{pod}")["spec"].get("nodeName")

    def gang(self, name, size, **labels):
        """Gives the nodes that it runs on."""
        labels = {"jobset.sigs.k8s.io/jobset-uid": name, **labels}
        template = {"metadata": {"labels": labels}, "spec": self._spec()}
        self.api.create(
            "/apis/apps/v1/namespaces/default/deployments",
            {
                "metadata": {"name": name},
                "spec": {"replicas": size, "selector": {"matchLabels": labels}, "template": template},
            },
        )

        def nodes():
            pods = self.api.items(f"{PODS}?labelSelector=jobset.sigs.k8s.io/jobset-uid={name}")
            return {pod["spec"].get("nodeName") for pod in pods} - {None}

        self.admin.wait(f"{name} to be placed", lambda: len(nodes()) == size)
        return nodes()

    def reboot_all(self, budget):
        packages = {"kernel": package(interrupt=REBOOT)}
        self.admin.apply(
            skyhook(
                "kernel", packages, nodeSelectors={"matchLabels": _POOL}, interruptionBudget={"count": budget}
            )
        )

    def records(self):
        notes = {
            node["metadata"]["name"]: node["metadata"].get("annotations", {})
            for node in self.api.items(NODES)
        }
        return {
            name: json.loads(each["refit.dev/hold"])
            for name, each in notes.items()
            if "refit.dev/hold" in each
        }

    def having(self, member):
        return {name for name, record in self.records().items() if record.get(member)}

    def wait_for_reboot(self, node):
        self.admin.wait(f"{node} to reboot", lambda: self.cluster.reboots(node) == 1)

    def planned(self, node):
        conditions = self.api.get(f"{NODES}/{node}")["status"]["conditions"]
        return next((each["message"] for each in conditions if each["type"] == "MaintenancePlanned"), "")

    def leftovers(self):
        nodes = self.api.items(NODES)
        return [
            each["metadata"]["name"]
            for each in nodes
            if "refit.dev/maint" in str(each["spec"]) or "Maintenance" in str(each["status"])
        ] + list(self.records())


@pytest.fixture
def fleet(admin):
    return Fleet(admin)


def test_idle_nodes_slide_past_one_that_waits_and_it_makes_way_for_another(fleet, admin):
    fleet.add("a b c d")
    fleet.run_on("a b")
    admin.set_policy(drain=_WAITS)
    fleet.reboot_all(1)
    admin.wait_for_condition("kernel", "WaitingForGate", "must not be interrupted")
    assert [admin.cluster.reboots(node) for node in "abcd"] == [0, 0, 1, 1]
    (waiting,) = admin.cordoned_nodes()
    (other,) = {"a", "b"} - {waiting}

    fleet.end(other)
    fleet.wait_for_reboot(other)
    fleet.end(waiting)
    admin.wait_until_complete("kernel")

    assert admin.history.most_cordoned == 1


def test_the_scheduler_cannot_refill_a_reserved_node(fleet, admin):
    fleet.add("a b c")
    fleet.run_on("a b c")
    admin.set_policy(maxUnavailable=1, drain={**_WAITS, "reserve": "100%"})
    fleet.reboot_all(1)
    admin.wait("two reservations", lambda: len(fleet.having("reserved")) == 2)
    first = min(fleet.having("reserved"))
    assert "Skyhook/kernel" in fleet.planned(first)

    fleet.submit("eager")
    fleet.end(first)
    admin.wait("the next job to be placed", lambda: fleet.node_of("eager"))

    assert (fleet.node_of("eager"), admin.cluster.reboots(first)) == (first, 1)
    for node in {"a", "b", "c"} - {first}:
        fleet.end(node)
    admin.wait_until_complete("kernel")
    admin.wait("nothing to be left", lambda: not fleet.leftovers())


def test_a_deadline_is_published_and_then_ends_the_wait(fleet, admin):
    fleet.add("a")
    fleet.gang("long", 1, **_TRAINING)
    admin.set_policy(drain={**_WAITS, "timeout": "8s", "onTimeout": "Evict"})
    fleet.reboot_all(1)
    admin.wait("a deadline", lambda: "may be evicted from" in fleet.planned("a"))
    assert admin.cluster.reboots("a") == 0

    admin.wait_until_complete("kernel")


def test_a_jobs_nodes_are_all_cordoned_before_its_first_eviction(fleet, admin):
    fleet.add("a b c d")
    job = fleet.gang("llm", 3)
    admin.set_policy(drain={"preferFinished": True, "fitCheck": "Ignore"})
    earlier = len(admin.cluster.operator_writes())
    fleet.reboot_all(3)
    admin.wait("the idle node to go first", lambda: admin.history.cordons)
    assert not job & admin.history.cordons.keys()

    admin.wait(
        "an eviction",
        lambda: any(
            write["objectRef"].get("subresource") == "eviction"
            for write in admin.cluster.operator_writes()[earlier:]
        ),
    )
    assert job <= admin.history.cordons.keys()
    admin.wait_until_complete("kernel")

    assert admin.history.most_cordoned == 3
    admin.wait("nothing to be left", lambda: not fleet.leftovers())


def test_a_rack_goes_whole_or_is_named(fleet, admin):
    key = "nvidia.com/gpu.clique"
    fleet.add("a c", **{key: "small"})
    fleet.add("b d e", **{key: "large"})
    fleet.run_on("c")
    admin.set_policy(topology={"key": key, "together": True}, drain=_WAITS)
    fleet.reboot_all(2)
    admin.wait_for_condition(
        "kernel", "WaitingForGate", "node c, of the same domain small, has yet to be clear"
    )
    assert {name: record["domains"][key] for name, record in fleet.records().items()} == {
        "a": "small",
        "c": "small",
    }
    assert admin.cluster.reboots("a") == 0

    fleet.end("c")
    admin.wait_for_condition("kernel", "WaitingForGate", "3 nodes of domain large go together", "allows 2")

    assert admin.history.cordons.keys() == {"a", "c"}
