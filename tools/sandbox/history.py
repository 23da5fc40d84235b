"""What happened in a cluster, as its watches told it: the evidence for the demo's summary and the tests."""

import collections
from collections.abc import Iterable
from typing import Self

from tools.common import Json
from tools.sandbox.api import NODES, NODEWRIGHTS, PODS, SKYHOOKS, Api, Watch

_STATUS_PREFIXES = ("skyhook.nvidia.com/status_", "nodewright.nvidia.com/status_")
_INTERRUPT_LABELS = {"skyhook.nvidia.com/interrupt", "nodewright.nvidia.com/interrupt"}


def is_ready(item: Json) -> bool:
    conditions = item.get("status", {}).get("conditions", [])
    ready = any(each["type"] == "Ready" and each["status"] == "True" for each in conditions)
    return ready and "deletionTimestamp" not in item["metadata"]


class History:
    """A context manager."""

    def __init__(self, api: Api, kinds: Iterable[str] = (SKYHOOKS, NODEWRIGHTS)) -> None:
        self.cordoned: set[str] = set()
        self.most_cordoned = 0
        # Cordoned or not Ready.
        self._out: set[str] = set()
        self.most_out = 0
        self.cordons: collections.Counter[str] = collections.Counter()
        self.boot_ids: dict[str, list[str]] = collections.defaultdict(list)
        # Every status that any node or Skyhook has shown.
        self.statuses: set[str] = set()
        self.skyhook_statuses: dict[str, str] = {}
        self.interrupt_pods: collections.Counter[str] = collections.Counter()
        # Nodes that still had a pod of the workload when their interrupt pod was made.
        self.interrupted_undrained: set[str] = set()
        self._seen_interrupts: set[str] = set()
        self._workload: dict[str, Json] = {}
        self.fewest_ready = 0
        self._watches = [Watch(api, NODES, self._on_node), Watch(api, PODS, self._on_pod)]
        self._watches += [Watch(api, path, self._on_skyhook) for path in kinds]
        self.fewest_ready = self._ready_count()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for watch in self._watches:
            watch.close()

    def _ready_count(self) -> int:
        return sum(map(is_ready, list(self._workload.values())))

    def _on_node(self, kind: str, node: Json) -> None:
        name = node["metadata"]["name"]
        cordoned = kind != "DELETED" and node["spec"].get("unschedulable", False)
        if kind != "DELETED" and (cordoned or not is_ready(node)):
            self._out.add(name)
            self.most_out = max(self.most_out, len(self._out))
        else:
            self._out.discard(name)
        if cordoned and name not in self.cordoned:
            self.cordons[name] += 1
            self.cordoned.add(name)
            self.most_cordoned = max(self.most_cordoned, len(self.cordoned))
        if (boot_id := node["status"]["nodeInfo"]["bootID"]) not in self.boot_ids[name]:
            self.boot_ids[name].append(boot_id)
        for key, status in node["metadata"]["labels"].items():
            if key.startswith(_STATUS_PREFIXES):
                self.statuses.add(status)
        if not cordoned and name in self.cordoned:
            self.cordoned.remove(name)

    def _on_pod(self, kind: str, pod: Json) -> None:
        uid, labels, node = (
            pod["metadata"]["uid"],
            pod["metadata"].get("labels", {}),
            pod["spec"].get("nodeName"),
        )
        if labels.get("app") == "web":
            self._workload[uid] = pod
            if kind == "DELETED":
                del self._workload[uid]
            self.fewest_ready = min(self.fewest_ready, self._ready_count())
        elif _INTERRUPT_LABELS & labels.keys() and uid not in self._seen_interrupts:
            self._seen_interrupts.add(uid)
            self.interrupt_pods[node] += 1
            if any(each["spec"].get("nodeName") == node for each in self._workload.values()):
                self.interrupted_undrained.add(node)

    def _on_skyhook(self, _: str, skyhook: Json) -> None:
        if status := skyhook.get("status", {}).get("status"):
            self.statuses.add(status)
            self.skyhook_statuses[skyhook["metadata"]["name"]] = status
