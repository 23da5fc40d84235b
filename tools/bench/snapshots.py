"""`kubectl refit plan` on snapshots, from small to larger than this machine could run."""

import json
import os
import subprocess
import time
import uuid
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from tools.bench.fleet import node_names, pod_manifest
from tools.bench.rollout import layers, three_packages
from tools.common import Json, ToolError, write
from tools.sandbox.simulated.nodes import condition, node_manifest

_ZONE = "topology.kubernetes.io/zone"
_DAEMON_SETS = 3
_REPLICAS = 20
_CROWDED_PODS_A_NODE = 10


@dataclass(frozen=True)
class Case:
    title: str
    sizes: tuple[int, ...]
    manifests: list[Json]
    crowded: bool = False


def _own(kind: str, **spec: object) -> Json:
    return {"apiVersion": "refit.dev/v1alpha1", "kind": kind, "metadata": {"name": "fleet"}, "spec": spec}


def _daemon_set(image: str) -> Json:
    pod = pod_manifest("", "DaemonSet", "agent-0")
    labels = pod["metadata"]["labels"]
    return {
        "apiVersion": "apps/v1",
        "kind": "DaemonSet",
        "metadata": {
            "name": "agent-0",
            "namespace": "default",
            "uid": pod["metadata"]["ownerReferences"][0]["uid"],
        },
        "spec": {
            "selector": {"matchLabels": labels},
            "updateStrategy": {"type": "OnDelete"},
            "template": {
                "metadata": {"labels": labels},
                "spec": {"containers": [{"name": "main", "image": image}]},
            },
        },
    }


_REBOOTS: Json = {
    "nodeSelector": {},
    "template": {"spec": {"commands": [{"exec": {"command": ["true"]}}, {"reboot": {}}]}},
}
_DRIVER: Json = {"name": "driver", "namespace": "default", "daemonSet": "agent-0"}

CASES = (
    Case("one Skyhook", (1000, 5000), [three_packages()]),
    Case("one node at a time", (250, 500, 1000), [three_packages(budget={"count": 1})]),
    Case(
        "fit check",
        (100, 1000),
        [three_packages(), _own("MaintenancePolicy", maxUnavailable="10%", drain={"fitCheck": "Require"})],
        crowded=True,
    ),
    Case("10 Skyhooks", (1000,), layers(10)),
    Case(
        "a serial Operation",
        (100, 1000),
        [_own("Operation", custom={"workflow": [{"metadata": {"name": "all"}, "spec": _REBOOTS}]})],
    ),
    Case(
        "a DaemonSet rollout",
        (100, 1000),
        [
            _daemon_set("example.test/app:2"),
            _own("DaemonSetRollout", components=[_DRIVER], maxParallelUpgrades=0),
        ],
    ),
)


def _rules(workload: int) -> Json:
    peers: Json = {"labelSelector": {"matchLabels": {"app": f"service-{workload}"}}}
    if workload % 2:
        spread = {**peers, "topologyKey": _ZONE, "maxSkew": 2, "whenUnsatisfiable": "DoNotSchedule"}
        return {"topologySpreadConstraints": [spread]}
    apart = [{**peers, "topologyKey": "kubernetes.io/hostname"}]
    return {"affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": apart}}}


def _running(pod: Json, **more_spec: object) -> Json:
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {**pod["metadata"], "namespace": "default", "uid": str(uuid.uuid4())},
        "spec": {**pod["spec"], "restartPolicy": "Always", **more_spec},
        "status": {"phase": "Running", "conditions": [condition("Ready", True)]},
    }


def _objects(node_count: int, crowded: bool) -> Iterator[Json]:
    nodes = node_names(node_count)
    yield _daemon_set("example.test/app:1")
    for number, name in enumerate(nodes):
        node = node_manifest(name, {_ZONE: "abc"[number % 3]}, "v1.34.3")
        yield {"apiVersion": "v1", "kind": "Node", **node}
        for each in range(_DAEMON_SETS):
            yield _running(pod_manifest(name, "DaemonSet", f"agent-{each}"))
    for number, name in enumerate(nodes * _CROWDED_PODS_A_NODE if crowded else []):
        workload = number // _REPLICAS
        yield _running(pod_manifest(name, "ReplicaSet", f"service-{workload}"), **_rules(workload))


def _write_list(path: Path, items: list[Json]) -> None:
    write(path, json.dumps({"apiVersion": "v1", "kind": "List", "items": items}))


def _write_snapshot(path: Path, node_count: int, crowded: bool) -> None:
    _write_list(path, list(_objects(node_count, crowded)))


def arguments(case: Case, node_count: int, folder: Path) -> list[object]:
    """Writes the case's files. Gives the plugin's arguments."""
    snapshot, manifests = folder / "snapshot.json", folder / "change.json"
    _write_list(manifests, case.manifests)
    # A child's peak memory starts from its parent's, so this process must stay small.
    with ProcessPoolExecutor(1) as other:
        other.submit(_write_snapshot, snapshot, node_count, case.crowded).result()
    return ["plan", "--snapshot", snapshot, "--filename", manifests]


def measure(command: list[object]) -> dict[str, float]:
    start = time.monotonic()
    with subprocess.Popen([str(word) for word in command], stdout=subprocess.DEVNULL) as child:
        _, status, usage = os.wait4(child.pid, 0)
    if status != 0:
        raise ToolError(f"the plan does not get to the end of the rollout: {' '.join(map(str, command))}")
    return {
        "Time (s)": time.monotonic() - start,
        "CPU (s)": usage.ru_utime + usage.ru_stime,
        "Peak memory (MiB)": usage.ru_maxrss / 1024,
    }
