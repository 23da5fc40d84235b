"""The kubelets of all simulated nodes. A pod costs a generator and no thread, so there can be thousands."""

import collections
import contextlib
import functools
import heapq
import itertools
import threading
import time
import uuid
from collections.abc import Callable, Iterator

from tools.common import Json
from tools.sandbox.api import NODES, PODS, STRATEGIC_PATCH, UNREACHABLE, Api, ApiError, Watch
from tools.sandbox.simulated.nodes import MANAGED_ATTACH, condition
from tools.sandbox.simulated.pods import Pause, PodLife, Reboot, Report, is_owned_by

# Work to resume, which yields the seconds to wait before it goes on.
Task = Iterator[float]

_WORKERS = 4
_RETRY_SECONDS = 0.5


class Kubelets:
    """Runs every bound pod as `PodLife` tells. They send no heartbeats."""

    def __init__(self, api: Api) -> None:
        # How long a rebooting node is not Ready, and how long a deleted pod takes to stop.
        self.reboot_seconds = 0.5
        self.answers_commands = False  # Otherwise an Operation's command runs for ever.
        self.shutdown_seconds = 0.0
        # While this is false, the pods of DaemonSets keep the status that they had before a reboot.
        self.restarts_daemons = True
        # The requests that have been served, by node.
        self.reboots: dict[str, set[str]] = collections.defaultdict(set)
        self._api = api
        self._tasks: dict[str, Task] = {}  # By pod UID. A task that has been replaced here is dropped.
        self._stopping: set[str] = set()
        self._daemons: dict[str, Json] = {}  # By UID.
        self._due: list[tuple[float, int, str, Task]] = []
        self._order = itertools.count()
        self._changed = threading.Condition()
        self._closed = False
        self._watch = Watch(api, PODS, self._on_pod)
        for _ in range(_WORKERS):
            threading.Thread(target=self._work, daemon=True).start()

    def close(self) -> None:
        self._watch.close()
        with self._changed:
            self._closed = True
            self._changed.notify_all()

    def _on_pod(self, kind: str, pod: Json) -> None:
        uid = pod["metadata"]["uid"]
        if kind == "DELETED" or "deletionTimestamp" in pod["metadata"]:
            self._daemons.pop(uid, None)
        if kind == "DELETED":
            self._tasks.pop(uid, None)
            self._stopping.discard(uid)
        elif "nodeName" not in pod["spec"] or uid in self._stopping:
            return
        elif "deletionTimestamp" in pod["metadata"]:
            self._stopping.add(uid)
            self._begin(uid, self._stop(pod))
        elif uid not in self._tasks:
            if is_owned_by("DaemonSet", pod):
                self._daemons[uid] = pod
            self._begin(uid, self._run(pod))

    def _begin(self, uid: str, task: Task) -> None:
        self._tasks[uid] = task
        self._schedule(0, uid, task)

    def _schedule(self, seconds: float, uid: str, task: Task) -> None:
        with self._changed:
            heapq.heappush(self._due, (time.monotonic() + seconds, next(self._order), uid, task))
            self._changed.notify()

    def _next_due(self) -> tuple[str, Task] | None:
        with self._changed:
            while not self._closed:
                delay = self._due[0][0] - time.monotonic() if self._due else None
                if delay is not None and delay <= 0:
                    _, _, uid, task = heapq.heappop(self._due)
                    return uid, task
                self._changed.wait(delay)
        return None

    def _work(self) -> None:
        while due := self._next_due():
            uid, task = due
            if self._tasks.get(uid) is task and (pause := next(task, None)) is not None:
                self._schedule(pause, uid, task)

    def _run(self, pod: Json) -> Task:
        node = pod["spec"]["nodeName"]
        while self._awaits_a_disk(pod):
            yield 0.1
        for step in PodLife(pod, self.answers_commands):
            match step:
                case Report(status):
                    change = {"metadata": {"uid": pod["metadata"]["uid"]}, "status": status}
                    yield from self._patch_status(_path_of(pod), change)
                case Pause(seconds):
                    yield seconds
                case Reboot(request) if request not in self.reboots[node]:
                    self.reboots[node].add(request)
                    step.happened = True
                    # A task of its own: a node comes back whatever becomes of the pod that rebooted it.
                    self._begin(node, self._reboot(node))
                    while node in self._tasks:
                        yield 0.05

    def _awaits_a_disk(self, pod: Json) -> bool:
        """A disk is known by its claim's name."""
        volumes = (volume.get("persistentVolumeClaim") for volume in pod["spec"].get("volumes", []))
        if not (disks := {claim["claimName"] for claim in volumes if claim}):
            return False
        with contextlib.suppress(ApiError, *UNREACHABLE):
            node = self._api.get(f"{NODES}/{pod['spec']['nodeName']}")
            attached = {each["name"].rpartition("^")[2] for each in node["status"].get("volumesAttached", [])}
            return MANAGED_ATTACH in node["metadata"].get("annotations", {}) and not disks <= attached
        return True

    def _reboot(self, node: str) -> Task:
        down = {"conditions": [condition("Ready", False)]}
        yield from self._patch_status(f"{NODES}/{node}", {"status": down})
        yield self.reboot_seconds
        up = {"conditions": [condition("Ready", True)], "nodeInfo": {"bootID": str(uuid.uuid4())}}
        yield from self._patch_status(f"{NODES}/{node}", {"status": up})
        for uid, pod in list(self._daemons.items()):
            if pod["spec"]["nodeName"] == node:
                self._begin(uid, self._run_again(pod))
        del self._tasks[node]

    def _run_again(self, pod: Json) -> Task:
        while not self.restarts_daemons:
            yield 0.05
        yield from self._run(pod)

    def _stop(self, pod: Json) -> Task:
        if not pod["spec"].get("hostPID"):
            yield self.shutdown_seconds
        if is_owned_by("Job", pod) and pod["status"]["phase"] not in ("Succeeded", "Failed"):
            # Until then, its Job neither counts it nor lets it go.
            change = {"metadata": {"uid": pod["metadata"]["uid"]}, "status": {"phase": "Failed"}}
            yield from self._patch_status(_path_of(pod), change)
        options = {"gracePeriodSeconds": 0, "preconditions": {"uid": pod["metadata"]["uid"]}}
        yield from _insist(functools.partial(self._api.delete, _path_of(pod), options))

    def _patch_status(self, path: str, change: Json) -> Task:
        return _insist(functools.partial(self._api.patch, f"{path}/status", change, STRATEGIC_PATCH))


def _path_of(pod: Json) -> str:
    return "/api/v1/namespaces/{namespace}/pods/{name}".format(**pod["metadata"])


def _insist(request: Callable[[], Json]) -> Task:
    while True:
        try:
            request()
            return
        except ApiError as error:
            if error.code in (404, 409, 422):  # The object is gone, or another has taken its name.
                return
        except UNREACHABLE:
            pass
        yield _RETRY_SECONDS
