"""A large simulated cluster, with only what an operator's cost depends on."""

import contextlib
import tempfile
import uuid
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tools.common import Json, T, wait_for
from tools.sandbox.api import NODES, PODS, SKYHOOKS, Api
from tools.sandbox.install import CRDS, NAMESPACE
from tools.sandbox.simulated.cluster import SimulatedCluster
from tools.sandbox.simulated.kubelets import Kubelets

_REPLICAS = 50


def in_parallel(work: Callable[[T], object], items: Iterable[T]) -> None:
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, items))


def node_names(count: int) -> list[str]:
    return [f"ip-10-0-{i // 250}-{i % 250}.eu-west-1.compute.internal" for i in range(count)]


def remove_skyhooks(api: Api) -> None:
    """For when no operator runs, so that nothing is uninstalled."""
    for skyhook in api.items(SKYHOOKS):
        api.patch(f"{SKYHOOKS}/{skyhook['metadata']['name']}", {"metadata": {"finalizers": None}})
    for path in (SKYHOOKS, *(f"/api/v1/namespaces/{NAMESPACE}/{kind}" for kind in ("pods", "configmaps"))):
        api.delete(path)


class Fleet(SimulatedCluster):
    """It has no controller manager and no scheduler, which would only compete for the cores."""

    def __init__(self, folder: Path, node_count: int) -> None:
        super().__init__(folder, 0, CRDS)
        self.nodes = node_names(node_count)
        self.operator_kubeconfig = self.folder / "operator.kubeconfig"

    def _start(self) -> None:
        self._write_credentials()
        self._start_api_server(self._start_etcd())
        self.kubectl("apply", "--server-side", "--filename", CRDS)
        self.kubectl("create", "namespace", NAMESPACE)
        self.kubectl("create", "serviceaccount", "operator")
        rights = ["--clusterrole=cluster-admin", "--serviceaccount=default:operator"]
        self.kubectl("create", "clusterrolebinding", "operator", *rights)
        token = self.kubectl("create", "token", "operator", "--duration=24h")
        self.write_kubeconfig(self.operator_kubeconfig, token.strip())
        self.kubelets = Kubelets(self.api)
        self.kubelets.reboot_seconds = 0
        self.kubelets.answers_commands = True
        self._teardown.callback(self.kubelets.close)
        self.add_nodes(self.nodes)

    def add_pods(self, of_daemon_sets: int, of_replica_sets: int = 0) -> None:
        """That many on each node. Returns once all run."""
        owners = [
            (node, "DaemonSet", f"agent-{number}") for number in range(of_daemon_sets) for node in self.nodes
        ]
        for number, node in enumerate(self.nodes * of_replica_sets):
            owners.append((node, "ReplicaSet", f"service-{number // _REPLICAS}"))
        in_parallel(
            lambda each: self.api.create("/api/v1/namespaces/default/pods", pod_manifest(*each)), owners
        )
        pending = f"{PODS}?limit=1&fieldSelector=status.phase%3DPending"
        wait_for("the pods to start", lambda: not self.api.items(pending), 1800, every=3)

    def start_afresh(self) -> None:
        """Undoes a rollout. The pods of `add_pods` stay."""
        remove_skyhooks(self.api)
        in_parallel(lambda name: self.api.delete(f"{NODES}/{name}"), self.nodes)
        self.kubelets.reboots.clear()
        self.add_nodes(self.nodes)


@contextlib.contextmanager
def fleet_of(node_count: int) -> Iterator[Fleet]:
    with (
        tempfile.TemporaryDirectory(prefix="refit-bench-") as scratch,
        Fleet(Path(scratch, "sandbox"), node_count) as fleet,
    ):
        yield fleet


def _tolerations(kind: str) -> list[Json]:
    """What the DaemonSet controller gives its pods, and admission all others."""

    def of(taint: str, effect: str) -> Json:
        return {"key": f"node.kubernetes.io/{taint}", "operator": "Exists", "effect": effect}

    outages = [of("not-ready", "NoExecute"), of("unreachable", "NoExecute")]
    if kind == "DaemonSet":
        return [*outages, of("unschedulable", "NoSchedule")]
    return [{**each, "tolerationSeconds": 300} for each in outages]


def pod_manifest(node: str, kind: str, owner: str) -> Json:
    uid = str(uuid.uuid5(uuid.NAMESPACE_URL, owner))
    container = {
        "name": "main",
        "image": "example.test/app:1",
        "resources": {"requests": {"cpu": "10m"}},
        "env": [{"name": f"SETTING_{i}", "value": "x" * 40} for i in range(20)],
    }
    return {
        "metadata": {
            "name": f"{owner}-{uuid.uuid4().hex[:10]}",
            "labels": {"app": owner},
            "ownerReferences": [
                {"apiVersion": "apps/v1", "kind": kind, "name": owner, "uid": uid, "controller": True}
            ],
        },
        "spec": {
            "nodeName": node,
            "containers": [container],
            "tolerations": _tolerations(kind),
        },
    }
