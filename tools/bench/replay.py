"""The limit for a rollout. It stands in for an operator, decides nothing, and only makes the 15 writes a node
that the benchmark's rollout needs, in the same batches."""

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
# The containers of each visit. All but the first are under the cordon.
_VISITS = (
    ("init", "apply", "config", "init", "validate", "init", "validate"),
    ("init", "apply", "config", "init", "apply", "config"),
    ("interrupt", "init", "post-interrupt"),
)
_METADATA_FILE = {"path": "a", "fieldRef": {"fieldPath": "metadata.annotations['a']"}}
_REBOOT = base64.b64encode(b'{"type": "node_restart"}').decode()


def _container(number: int, task: str) -> Json:
    part = {"task": task, "interrupt": _REBOOT} if task == "interrupt" else {"task": task}
    return {
        "name": f"{task}-{number}",
        "image": "example.test/agent:1.0.0",
        "args": ["-c", ":"]
        if task == "init"
        else ["visit", "/root", "/var/lib/" + "x" * 70, json.dumps(part)],
        "securityContext": {"privileged": True},
        "env": [{"name": f"SKYHOOK_{key}", "value": "x" * 40} for key in ("RESOURCE_ID", *"ABCDEF")],
        "volumeMounts": [{"name": "root", "mountPath": "/root"}, {"name": "meta", "mountPath": "/meta"}],
    }


def _pod(name: str, tasks: tuple[str, ...], node: str) -> Json:
    return {
        "metadata": {
            "name": name,
            "labels": {"skyhook.nvidia.com/name": NAME},
            "annotations": {"a": "x" * 1000},
        },
        "spec": {
            "nodeName": node,
            "restartPolicy": "OnFailure",
            "containers": [_container(*each) for each in enumerate(tasks)],
            "volumes": [
                {"name": "root", "hostPath": {"path": "/"}},
                {"name": "meta", "downwardAPI": {"items": [_METADATA_FILE]}},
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
        if pod["status"].get("phase") == "Succeeded":
            self._finished[pod["metadata"]["name"]].set()

    def _write(self, method: str, path: str, body: Json) -> None:
        with self._writers:
            self._api.request(method, path, body, MERGE_PATCH if method == "PATCH" else "application/json")

    def _record(self, node: str, status: str = "in_progress", **spec: bool) -> None:
        state = {f"skyhook.nvidia.com/nodeState_{NAME}": str(next(self._serial)) + "x" * 400}
        change = {"metadata": {"labels": {STATUS_LABEL: status}, "annotations": state}, "spec": spec}
        self._write("PATCH", f"{NODES}/{node}", change)

    def _roll(self, node: str) -> None:
        event = {"metadata": {"generateName": f"{node}-"}, "involvedObject": {"kind": "Node", "name": node}}
        self._record(node, "waiting")
        for number, tasks in enumerate(_VISITS):
            name = f"visit{number}-{node}"
            if number == 1:
                self._record(node, unschedulable=True)
                self._write("POST", "/api/v1/namespaces/default/events", event)
            self._record(node)
            self._finished[name] = threading.Event()
            self._write("POST", f"{_HOME}/pods", _pod(name, tasks, node))
            self._finished[name].wait()
            self._write("DELETE", f"{_HOME}/pods/{name}", {"gracePeriodSeconds": 0})
        self._record(node)
        self._record(node, "complete", unschedulable=False)
        self._write("POST", "/api/v1/namespaces/default/events", event)


def main() -> None:
    kubeconfig = json.loads(Path(os.environ["KUBECONFIG"]).read_text())
    server = kubeconfig["clusters"][0]["cluster"]
    tls = ssl.create_default_context(cafile=server["certificate-authority"])
    Replay(Api(int(server["server"].rpartition(":")[2]), tls, kubeconfig["users"][0]["user"]["token"])).run()
    signal.pause()


if __name__ == "__main__":
    main()
