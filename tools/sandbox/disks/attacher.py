"""Stands in for a driver's external-attacher, and for the cloud behind it."""

import collections
import contextlib
import threading
import time
from typing import NamedTuple, Self

from tools.common import Json
from tools.sandbox.api import ATTACHMENTS, UNREACHABLE, Api, ApiError, Watch

_FINALIZER = "external-attacher/disks-example-test"
_RETRY_SECONDS = 1


class Call(NamedTuple):
    verb: str  # "attach" or "detach".
    disk: str
    node: str
    began: float


class Attacher:
    """A context manager. A call takes `seconds`, and a disk refuses more than `most` attachments."""

    def __init__(self, api: Api, seconds: float, most: int) -> None:
        self.seconds = seconds
        self.most = most
        self.calls: list[Call] = []
        self._api = api
        self._nodes: dict[str, set[str]] = collections.defaultdict(set)  # By disk.
        self._deleted: dict[str, threading.Event] = {}  # By the attachment's UID.
        self._lock = threading.Lock()
        self._closed = False
        self._watch = Watch(api, ATTACHMENTS, self._on_attachment)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._closed = True
        self._watch.close()

    def _on_attachment(self, kind: str, attachment: Json) -> None:
        metadata = attachment["metadata"]
        if metadata["uid"] not in self._deleted:
            self._deleted[metadata["uid"]] = threading.Event()
            threading.Thread(target=self._serve, args=(attachment,), daemon=True).start()
        if kind == "DELETED" or "deletionTimestamp" in metadata:
            self._deleted[metadata["uid"]].set()

    def _serve(self, attachment: Json) -> None:
        node, source = attachment["spec"]["nodeName"], attachment["spec"]["source"]
        # A disk's handle is its PersistentVolume's name.
        disk = source.get("persistentVolumeName") or source["inlineVolumeSpec"]["csi"]["volumeHandle"]
        deleted = self._deleted[attachment["metadata"]["uid"]]
        if not self._patch(attachment, "", {}, finalizers=[_FINALIZER]):
            return
        while not deleted.is_set() and not self._closed:
            error = self._attach(disk, node)
            self._patch(attachment, "/status", {"status": {"attached": not error, "attachError": error}})
            deleted.wait(_RETRY_SECONDS if error else None)
        self._call("detach", disk, node)
        self._nodes[disk].discard(node)
        self._patch(attachment, "", {}, finalizers=None)

    def _attach(self, disk: str, node: str) -> Json | None:
        self._call("attach", disk, node)
        with self._lock:
            if len(self._nodes[disk]) >= self.most:
                return {"message": f"disk {disk} has {self.most} attachments already"}
            self._nodes[disk].add(node)
        return None

    def _call(self, verb: str, disk: str, node: str) -> None:
        self.calls.append(Call(verb, disk, node, time.monotonic()))
        time.sleep(self.seconds)

    def _patch(self, attachment: Json, part: str, change: Json, **metadata: object) -> bool:
        """False if the attachment has gone, or is going and so takes no finalizer."""
        name, uid = (attachment["metadata"][key] for key in ("name", "uid"))
        while not self._closed:
            with contextlib.suppress(*UNREACHABLE):
                try:
                    self._api.patch(
                        f"{ATTACHMENTS}/{name}{part}", change | {"metadata": {"uid": uid, **metadata}}
                    )
                    return True
                except ApiError as error:
                    if error.code in (404, 409, 422):
                        return False
            time.sleep(_RETRY_SECONDS)
        return False
