"""The history of nodes and pods, read from etcd itself, since a fault leaves gaps in a watch."""

import base64
import contextlib
import http.client
import json

from tests.faults.judge import Change

# For the API server: objects that can be read here, and no compaction but a test's own.
API_SERVER_FLAGS = ("--storage-media-type=application/json", "--etcd-compaction-interval=0")

_KINDS = {"minions": "Node", "pods": "Pod"}
_EVERY_KEY = {"key": "AA==", "range_end": "AA=="}


class Ledger:
    """Begins at the present revision."""

    def __init__(self, etcd_port):
        self._port = etcd_port
        self._changes = []
        self._read = self.revision()

    def revision(self):
        with self._post("kv/range", {"key": "AA=="}) as answer:
            return int(json.load(answer)["header"]["revision"])

    def changes(self):
        """All of them, up to now."""
        now = self.revision()
        request = {**_EVERY_KEY, "start_revision": self._read + 1, "prev_kv": True}
        with self._post("watch", {"create_request": request}) as answer:
            while self._read < now:
                result = json.loads(answer.readline())["result"]
                assert "compact_revision" not in result, "the history has a gap"
                for event in result.get("events", []):
                    self._record(event)
        return self._changes

    def compact(self):
        """Makes etcd forget all versions but the present ones. Returns their revision."""
        self.changes()
        with self._post("kv/compaction", {"revision": self._read, "physical": True}):
            return self._read

    def _record(self, event):
        self._read = int(event["kv"]["mod_revision"])
        resource = base64.b64decode(event["kv"]["key"]).decode().removeprefix("/registry/").split("/")[0]
        if resource in _KINDS:
            deleted = event.get("type") == "DELETE"
            item = json.loads(base64.b64decode(event["prev_kv" if deleted else "kv"]["value"]))
            self._changes.append(Change(self._read, _KINDS[resource], item, deleted))

    @contextlib.contextmanager
    def _post(self, path, body):
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self._port, timeout=60)) as etcd:
            etcd.request("POST", f"/v3/{path}", json.dumps(body))
            answer = etcd.getresponse()
            if answer.status != 200:
                raise http.client.HTTPException(answer.read())
            yield answer
