"""The limit for a rollout. It stands in for an operator, decides nothing, and only makes the 36 writes a node
that the benchmark's rollout needs with a pod for each stage, in the same batches."""

import base64
import itertools
import json
import os
import signal
import ssl
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tools.bench.rollout import NAME, STATUS_LABEL
from tools.common import Json, wait_for
from tools.sandbox.api import MERGE_PATCH, NODES, SKYHOOKS, Api, Watch
from tools.sandbox.install import NAMESPACE

_HOME = f"/api/v1/namespaces/{NAMESPACE}"
# The steps that run side by side, in their order.
_WAVES = (
    ("pull",),
    ("base-apply",),
    ("base-config",),
    ("tuning-apply", "driver-apply"),
    ("tuning-config", "driver-config"),
    ("interrupt",),
    ("driver-post-interrupt",),
)
_FIRST_UNDER_CORDON = 3
_REBOOT = base64.b64encode(b'{"type": "node_restart"}').decode()


def _pod(step: str, node: str) -> Json:
    reboots = step == "interrupt"
    container = {
        "image": "example.test/agent:1.0.0",
        "args": [step, "/root", "/var/lib/skyhook/" + "x" * 60, *([_REBOOT] if reboots else [])],
        "securityContext": {"privileged": True},
        "env": [{"name": f"SKYHOOK_{key}", "value": "x" * 40} for key in ("RESOURCE_ID", *"ABCDEF")],
        "volumeMounts": [{"name": "root", "mountPath": "/root"}, {"name": "meta", "mountPath": "/meta"}],
    }
    return {
        "metadata": {"name": f"{step}-{node}", "labels": {"skyhook.nvidia.com/name": NAME}},
        "spec": {
            "nodeName": node,
            "restartPolicy": "OnFailure",
            "initContainers": [{"name": name, **container} for name in ("a" if reboots else "abc")],
            "containers": [{"name": "pause", "image": "example.test/pause:1"}],
            "volumes": [
                {"name": "root", "hostPath": {"path": "/"}},
                {"name": "meta", "configMap": {"name": node}},
            ],
        },
    }


class Replay:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._writers = threading.Semaphore(16)
        self._serial = itertools.count()
        self._finished: dict[str, threading.Event] = {}
        Watch(api, f"{_HOME}/pods", self._on_pod)

    def run(self) -> None:
        nodes = [node["metadata"]["name"] for node in self._api.items(NODES)]
        skyhook = wait_for("a Skyhook", lambda: self._api.items(SKYHOOKS), 3600, every=0.2)[0]
        size = max(1, len(nodes) * skyhook["spec"]["interruptionBudget"]["percent"] // 100)
        with ThreadPoolExecutor(size) as pool:
            for first in range(0, len(nodes), size):
                list(pool.map(self._roll, nodes[first : first + size]))
        self._write("PATCH", f"{SKYHOOKS}/{NAME}/status", {"status": {"status": "complete"}})

    def _on_pod(self, _: str, pod: Json) -> None:
        if pod["status"].get("phase") == "Running":
            self._finished[pod["metadata"]["name"]].set()

    def _write(self, method: str, path: str, body: Json) -> None:
        with self._writers:
            self._api.request(method, path, body, MERGE_PATCH if method == "PATCH" else "application/json")

    def _record(self, node: str, status: str = "in_progress", **spec: bool) -> None:
        state = {f"skyhook.nvidia.com/nodeState_{NAME}": str(next(self._serial)) + "x" * 400}
        change = {"metadata": {"labels": {STATUS_LABEL: status}, "annotations": state}, "spec": spec}
        self._write("PATCH", f"{NODES}/{node}", change)

    def _roll(self, node: str) -> None:
        self._write("POST", f"{_HOME}/configmaps", {"metadata": {"name": node}, "data": {"a": "x" * 1000}})
        for _ in range(3):
            event = {
                "metadata": {"generateName": f"{node}-"},
                "involvedObject": {"kind": "Node", "name": node},
            }
            self._write("POST", "/api/v1/namespaces/default/events", event)
            self._record(node)
        for wave, steps in enumerate(_WAVES):
            if wave == _FIRST_UNDER_CORDON:
                self._write("POST", f"{_HOME}/pods?dryRun=All", _pod(steps[0], node))
            self._record(node, unschedulable=wave >= _FIRST_UNDER_CORDON)
            for step in steps:
                self._finished[f"{step}-{node}"] = threading.Event()
                self._write("POST", f"{_HOME}/pods", _pod(step, node))
            for step in steps:
                self._finished[f"{step}-{node}"].wait()
                self._write("DELETE", f"{_HOME}/pods/{step}-{node}", {"gracePeriodSeconds": 0})
        self._record(node)
        self._record(node)
        self._record(node, "complete", unschedulable=False)


def main() -> None:
    kubeconfig = json.loads(Path(os.environ["KUBECONFIG"]).read_text())
    server = kubeconfig["clusters"][0]["cluster"]
    tls = ssl.create_default_context(cafile=server["certificate-authority"])
    Replay(Api(int(server["server"].rpartition(":")[2]), tls, kubeconfig["users"][0]["user"]["token"])).run()
    signal.pause()


if __name__ == "__main__":
    main()
