"""How long work takes on a real node, how long that is cordoned, and who it is waiting for."""

import contextlib
import copy
import json
import time

from tools.bench.contender import Contender, running
from tools.bench.fleet import remove_skyhooks
from tools.bench.rollout import skyhook
from tools.common import Json, ToolError, wait_for
from tools.sandbox.api import NODES, PODS, SKYHOOKS, Api, Watch
from tools.sandbox.install import NAMESPACE
from tools.sandbox.real.cluster import RealCluster

# Not the control plane, whose reboot would stop the clock's source.
_NODE = "node2"
_ON_NODE = {"matchLabels": {"kubernetes.io/hostname": _NODE}}
_SCRIPTS = "refit.local/examples/scripts"
_RESTART = {"type": "service", "services": ["systemd-journald"]}

Figures = dict[str, float]


def _working(pod: Json) -> list[Json]:
    """The statuses of the containers that do a step's work."""
    return list(pod["status"].get("initContainerStatuses") or pod["status"].get("containerStatuses") or [{}])


def _is_up_to_kubelet(pod: Json) -> bool:
    """The pod has been asked to stop, or is a step that has yet to end."""
    if "deletionTimestamp" in pod["metadata"]:
        return bool(pod["metadata"]["deletionGracePeriodSeconds"])
    ended = all(each.get("state", {}).get("terminated", {}).get("exitCode") == 0 for each in _working(pod))
    return pod["metadata"]["namespace"] == NAMESPACE and not ended


class _Stopwatch:
    """Follows one cordon. The operator is charged for all the time in which it has asked for nothing."""

    def __init__(self) -> None:
        self.cordoned: float | None = None
        self.uncordoned: float | None = None
        self._changes: list[tuple[float, str, bool]] = []  # When, which pod, and whether it is awaited.

    def on_node(self, _: str, node: Json) -> None:
        if node["metadata"]["name"] != _NODE:
            return
        if node["spec"].get("unschedulable"):
            self.cordoned = self.cordoned or time.monotonic()
        elif self.cordoned:
            self.uncordoned = self.uncordoned or time.monotonic()

    def on_pod(self, kind: str, pod: Json) -> None:
        if pod["spec"].get("nodeName") != _NODE:
            return
        uid = pod["metadata"]["uid"]
        self._changes.append((time.monotonic(), uid, kind != "DELETED" and _is_up_to_kubelet(pod)))

    def figures(self) -> Figures:
        assert self.cordoned and self.uncordoned
        operator, since, awaited = 0.0, self.cordoned, set[str]()
        for when, uid, is_awaited in [*self._changes, (self.uncordoned, "", False)]:
            until = min(max(when, since), self.uncordoned)
            operator += 0 if awaited else until - since
            since = until
            awaited = awaited | {uid} if is_awaited else awaited - {uid}
        total = self.uncordoned - self.cordoned
        return {
            "cordon to uncordon (s)": total,
            "operator (s)": operator,
            "node (s)": total - operator,
        }


def _time_change(cluster: RealCluster, manifest: Json, limit: float) -> Figures:
    _give_the_node_a_pod(cluster)
    stopwatch = _Stopwatch()
    with (
        contextlib.closing(Watch(cluster.api, NODES, stopwatch.on_node)),
        contextlib.closing(Watch(cluster.api, PODS, stopwatch.on_pod)),
    ):
        cluster.kubectl("apply", "--filename=-", stdin=json.dumps(manifest))
        wait_for(f"{_NODE} to be cordoned and uncordoned", lambda: stopwatch.uncordoned, limit)
        wait_for("the Skyhook to complete", lambda: _is_complete(cluster.api, manifest), limit)
    return stopwatch.figures()


def _is_complete(api: Api, manifest: Json) -> bool:
    status = api.get(f"{SKYHOOKS}/{manifest['metadata']['name']}").get("status", {})
    return status.get("status") == "complete" and not api.items(f"/api/v1/namespaces/{NAMESPACE}/pods")


def _give_the_node_a_pod(cluster: RealCluster) -> None:
    """Something to drain. Its replacement waits for the node, so the next drain finds it too."""
    selector = {"app": "resident"}
    spec = {
        "nodeSelector": _ON_NODE["matchLabels"],
        "containers": [{"name": "main", "image": "registry.k8s.io/pause:3.10"}],
    }
    deployment = {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": "resident"},
        "spec": {
            "selector": {"matchLabels": selector},
            "template": {"metadata": {"labels": selector}, "spec": spec},
        },
    }
    cluster.kubectl("apply", "--filename=-", stdin=json.dumps(deployment))
    cluster.kubectl("rollout", "status", "deployment/resident", "--timeout=180s")


def _example(name: str, example: str, **fields: object) -> Json:
    package: Json = {"image": f"refit.local/examples/{example}", "version": "1.0.0", **fields}
    return skyhook(name, {example: package}, nodeSelectors=_ON_NODE)


def _time_bare_pod(cluster: RealCluster) -> float:
    """From its creation until it has ended."""
    pods = "/api/v1/namespaces/default/pods"
    container = {"name": "main", "image": f"{_SCRIPTS}:1.0.0", "command": ["/bin/sh", "-c", ":"]}
    spec = {"nodeName": _NODE, "restartPolicy": "Never", "containers": [container]}
    start = time.monotonic()
    made = cluster.api.create(pods, {"metadata": {"generateName": "bare-"}, "spec": spec})
    pod = f"{pods}/{made['metadata']['name']}"
    wait_for("a bare pod to end", lambda: bool(cluster.api.get(pod)["status"]["phase"] == "Succeeded"))
    seconds = time.monotonic() - start
    cluster.api.delete(pod)
    return seconds


def _time_chain(cluster: RealCluster, name: str, limit: float) -> float:
    """Five packages that do nothing, each after the one before."""
    packages: Json = {}
    for letter in "abcde":
        after = dict.fromkeys(list(packages)[-1:], "1.0.0")
        packages[f"link-{letter}"] = {
            "image": _SCRIPTS,
            "version": "1.0.0",
            "dependsOn": after,
            "configMap": {"config.sh": ":"},
        }
    label = f"skyhook.nvidia.com/status_{name}"
    start = time.monotonic()
    cluster.api.create(SKYHOOKS, skyhook(name, packages, nodeSelectors=_ON_NODE))
    wait_for(
        "the chain to complete",
        lambda: bool(cluster.api.get(f"{NODES}/{_NODE}")["metadata"]["labels"].get(label) == "complete"),
        limit,
    )
    return time.monotonic() - start


def _time_bare_reboot(cluster: RealCluster, limit: float) -> float:
    """From the request until the node is Ready in its new boot."""

    def ready_boot() -> str:
        status = cluster.api.get(f"{NODES}/{_NODE}")["status"]
        is_ready = any(each["type"] == "Ready" and each["status"] == "True" for each in status["conditions"])
        return str(status["nodeInfo"]["bootID"]) if is_ready else ""

    before, start = wait_for(f"{_NODE} to be Ready", ready_boot), time.monotonic()
    with contextlib.suppress(ToolError):  # The reboot may take the command with it.
        cluster.on_node(_NODE, "systemctl", "reboot")
    wait_for(f"{_NODE} to be back", lambda: ready_boot() not in ("", before), limit)
    return time.monotonic() - start


def measure(contender: Contender, cluster: RealCluster, serial: int, limit: float) -> Figures:
    """A host remembers what it has run, so each call needs another `serial`."""
    reboot = _example(
        f"reboot{serial}",
        "reboot",
        interrupt={"type": "reboot"},
        configMap={"environment": f"RUN={serial}\n"},
    )
    installed = _example(
        f"settings{serial}",
        "service-settings",
        interrupt=_RESTART,
        configInterrupts={"journald.conf": _RESTART},
        configMap={"journald.conf": "[Journal]\nRateLimitBurst=50000\n"},
    )
    changed = copy.deepcopy(installed)
    changed["spec"]["packages"]["service-settings"]["configMap"]["journald.conf"] += "Compress=no\n"

    with running(contender, cluster, cluster.kubeconfig):
        _time_change(cluster, installed, limit)
        cases = {"One line": _time_change(cluster, changed, limit)}
        cases["A bare pod"] = {"time (s)": _time_bare_pod(cluster)}
        cases["Five chained packages"] = {"time (s)": _time_chain(cluster, f"chain{serial}", limit)}
        reboots = cluster.reboots(_NODE)
        cases["Reboot"] = _time_change(cluster, reboot, limit)
        if (count := cluster.reboots(_NODE) - reboots) != 1:
            raise ToolError(f"{_NODE} rebooted {count} times, not once")
    remove_skyhooks(cluster.api)
    cases["A bare reboot"] = {"time (s)": _time_bare_reboot(cluster, limit)}
    return {f"{case}: {name}": value for case, figures in cases.items() for name, value in figures.items()}
