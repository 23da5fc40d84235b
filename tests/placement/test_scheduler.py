"""Compares the filters with the real kube-scheduler. PLACEMENT_SEED tries other pods and nodes."""

import collections
import json
import os
import queue

import pytest

from tests.placement.generate import CLAIMS_PER_NAMESPACE, NAMESPACES, STATE_TAINTS, Generator, ticket
from tools.common import run, wait_for, write
from tools.sandbox.api import NODES, PODS, Watch
from tools.sandbox.install import CRDS
from tools.sandbox.simulated.cluster import SimulatedCluster

SEED = os.environ.get("PLACEMENT_SEED", "1")
WORLDS, NODES_PER_WORLD, RESIDENTS, TRIALS_PER_WORLD = 70, 6, 10, 45
FILTERS = [
    "Usable",
    "Taints",
    "NodeSelector",
    "NodeAffinity",
    "VolumeTopology",
    "HostPorts",
    "Resources",
    "AttachLimit",
    "TopologySpread",
    "PodAffinity",
    "PodAntiAffinity",
]
VOLUMES = "/api/v1/persistentvolumes"
CLAIMS = "/api/v1/persistentvolumeclaims"
CSI_NODES = "/apis/storage.k8s.io/v1/csinodes"
AT_ONCE = {"gracePeriodSeconds": 0}


def pods_in(namespace):
    return f"/api/v1/namespaces/{namespace}/pods"


def path_of(pod):
    return f"{pods_in(pod['metadata']['namespace'])}/{pod['metadata']['name']}"


def create_pod(api, pod):
    return api.create(pods_in(pod["metadata"]["namespace"]), pod)


def tie(pod, node):
    for amounts in ("requests", "limits"):
        pod["spec"]["containers"][0].setdefault("resources", {}).setdefault(amounts, {})[ticket(node)] = "1"
    return pod


@pytest.fixture
def api(tmp_path):
    with SimulatedCluster(tmp_path / "sandbox", 0, CRDS) as cluster:
        cluster.kubelets.close()  # Pods are only bound, and stay in whatever state the test gives them.
        yield cluster.api


class Scheduler:
    """Asks about one pod at a time. Those that are bound stay, so no answer races with a deletion."""

    def __init__(self, api):
        self.api = api
        self.changes = queue.SimpleQueue()
        self.watch = Watch(api, PODS, lambda _, pod: self.changes.put(pod))

    def trial(self, pod, node):
        stored = create_pod(self.api, tie(pod, node))
        while True:
            seen = self.changes.get(timeout=120)
            conditions = [
                each for each in seen["status"].get("conditions", []) if each["type"] == "PodScheduled"
            ]
            if seen["metadata"]["uid"] == stored["metadata"]["uid"] and conditions:
                break
        bound = conditions[0]["status"] == "True"
        if not bound:
            assert conditions[0]["reason"] == "Unschedulable", conditions
            assert "nodeName" not in self.api.delete(path_of(stored), AT_ONCE)["spec"], (
                "it was bound after all"
            )
        return {"pod": stored, "node": node, "bound": bound, "message": conditions[0].get("message")}


def add_lasting_objects(api):
    generator = Generator(SEED)
    overhead = {"podFixed": {"cpu": "250m", "memory": "256Mi"}}
    api.create(
        "/apis/node.k8s.io/v1/runtimeclasses",
        {"metadata": {"name": "heavy"}, "handler": "heavy", "overhead": overhead},
    )
    for namespace, labels in NAMESPACES.items():
        api.create("/api/v1/namespaces", {"metadata": {"name": namespace, "labels": labels}})
        for i in range(CLAIMS_PER_NAMESPACE):
            volume = api.create(VOLUMES, generator.volume(f"{namespace}{i}"))
            spec = {
                "volumeName": volume["metadata"]["name"],
                "accessModes": volume["spec"]["accessModes"],
                "resources": {"requests": volume["spec"]["capacity"]},
            }
            claim = {"metadata": {"name": f"claim{i}"}, "spec": spec}
            api.create(f"/api/v1/namespaces/{namespace}/persistentvolumeclaims", claim)
    wait_for(
        "the claims to be bound",
        lambda: all(claim["status"]["phase"] == "Bound" for claim in api.items(CLAIMS)),
        seconds=180,
        every=1,
    )
    lists = {"namespaces": "/api/v1/namespaces", "volumes": VOLUMES, "claims": CLAIMS}
    return {name: api.items(path) for name, path in lists.items()}


def build_world(api, generator, nodes):
    for name in nodes:
        if generator.chance(0.9):
            api.create(CSI_NODES, generator.csi_node(name))
        api.create(NODES, generator.node(name))
    everything = [{"operator": "Exists"}]
    occupied = set()
    for i in range(RESIDENTS):
        pod = generator.pod(f"resident{i}", nodes)
        pod["spec"] |= {"nodeName": generator.choice(nodes), "tolerations": everything}
        # A kubelet refuses a second pod on a port, so the scheduler frees one when any pod that has it ends.
        if pod["spec"]["nodeName"] in occupied:
            for container in pod["spec"]["containers"] + pod["spec"]["initContainers"]:
                container.pop("ports", None)
        occupied.add(pod["spec"]["nodeName"])
        create_pod(api, pod)
        if generator.chance(0.1):
            api.patch(f"{path_of(pod)}/status", {"status": {"phase": "Succeeded"}})
        elif generator.chance(0.15):
            api.delete(path_of(pod))  # With no kubelet, it terminates for ever.
    # Once it has judged a pod for a node that came last, the scheduler knows of this world alone.
    last = f"{nodes[0]}-last"
    node = generator.node(last)
    node["metadata"]["labels"] = {}
    api.create(NODES, node)
    spec = {"containers": [{"name": "main", "image": "pause"}], "tolerations": everything}
    scout = create_pod(api, tie({"metadata": {"name": "scout", "namespace": "default"}, "spec": spec}, last))
    wait_for("the scheduler to see the nodes", lambda: "nodeName" in api.get(path_of(scout))["spec"])

    world = {"nodes": api.items(NODES), "pods": api.items(PODS), "csiNodes": api.items(CSI_NODES)}
    # Without the taints that mirror a node's state, the Usable filter has to get those nodes right by itself.
    for node in world["nodes"]:
        node["spec"]["taints"] = [t for t in node["spec"].get("taints", []) if t["key"] not in STATE_TAINTS]
    return world


def clear_world(api):
    for path in [*map(pods_in, [*NAMESPACES, "default"]), NODES, CSI_NODES]:
        api.delete(path, AT_ONCE)


def test_the_filters_agree_with_whether_kube_scheduler_binds(api, binaries, tmp_path):
    lasting = add_lasting_objects(api)
    scheduler = Scheduler(api)
    pairs, bound, alone, disagreements = 0, 0, collections.Counter(), []
    for number in range(WORLDS):
        generator = Generator(f"{SEED}/{number}")
        nodes = [f"world{number}-node{i}" for i in range(NODES_PER_WORLD)]
        world = lasting | build_world(api, generator, nodes)
        world["trials"] = [
            scheduler.trial(generator.pod(f"trial{i}", nodes), generator.choice(nodes))
            for i in range(TRIALS_PER_WORLD)
        ]
        clear_world(api)
        verdicts = json.loads(run(binaries / "placement-judge", stdin=json.dumps(world)))
        for trial, rejecting in zip(world["trials"], verdicts, strict=True):
            pairs += 1
            bound += trial["bound"]
            alone.update(rejecting if len(rejecting) == 1 else [])
            if trial["bound"] == bool(rejecting):
                saved = tmp_path / f"world{number}.json"
                write(saved, world)
                disagreements.append(
                    f"{saved}: {trial['pod']['metadata']['name']} on {trial['node']}: "
                    f"rejected by {rejecting}; the scheduler: {trial['message'] or 'bound'}"
                )
    scheduler.watch.close()

    print(f"\nseed {SEED}: {pairs} pairs, {bound} bound, {len(disagreements)} disagreements")
    print("rejected by one filter alone:", ", ".join(f"{name} {alone[name]}" for name in FILTERS))
    assert not disagreements, "\n".join(disagreements)
    assert pairs >= 2000
    assert bound * 3 >= pairs
    assert [name for name in FILTERS if alone[name] < 50] == []
