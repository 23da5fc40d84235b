"""A small Kubernetes client. It shares nothing with Refit's, so the tests see the cluster independently."""

import contextlib
import http.client
import json
import socket
import ssl
import threading
from collections.abc import Callable

from tools.common import Json, ToolError

NODES = "/api/v1/nodes"
PODS = "/api/v1/pods"
SKYHOOKS = "/apis/skyhook.nvidia.com/v1alpha1/skyhooks"
NODEWRIGHTS = "/apis/nodewright.nvidia.com/v1alpha1/nodewrights"
POLICIES = "/apis/refit.dev/v1alpha1/maintenancepolicies"
NODE_HOLDS = "/apis/refit.dev/v1alpha1/nodeholds"
DAEMON_SET_ROLLOUTS = "/apis/refit.dev/v1alpha1/daemonsetrollouts"
TRIGGERS = "/apis/refit.dev/v1alpha1/triggers"
STORAGE = "/apis/storage.k8s.io/v1"
ATTACHMENTS = f"{STORAGE}/volumeattachments"

MERGE_PATCH = "application/merge-patch+json"
STRATEGIC_PATCH = "application/strategic-merge-patch+json"

# How a request fails while the API server is away, as when its node reboots.
UNREACHABLE = (OSError, http.client.HTTPException)


class ApiError(ToolError):
    def __init__(self, request: str, code: int, body: str) -> None:
        super().__init__(f"{request} gave {code}: {body[:600]}")
        self.code = code


class Api:
    """Talks to an API server on loopback. Any thread may use it."""

    def __init__(self, port: int, tls: ssl.SSLContext, token: str | None = None) -> None:
        self._port = port
        self._tls = tls
        self._headers = {"Authorization": f"Bearer {token}"} if token else {}
        self._per_thread = threading.local()

    def get(self, path: str) -> Json:
        return self.request("GET", path)

    def items(self, path: str) -> list[Json]:
        return list(self.get(path)["items"])

    def create(self, path: str, body: Json) -> Json:
        return self.request("POST", path, body)

    def patch(self, path: str, body: Json, content_type: str = MERGE_PATCH) -> Json:
        return self.request("PATCH", path, body, content_type)

    def delete(self, path: str, options: Json | None = None) -> Json:
        return self.request("DELETE", path, options)

    def request(
        self, method: str, path: str, body: Json | None = None, content_type: str = "application/json"
    ) -> Json:
        payload = None if body is None else json.dumps(body)
        headers = {**self._headers, "Content-Type": content_type}

        def exchange(connection: http.client.HTTPSConnection) -> tuple[int, bytes]:
            connection.request(method, path, payload, headers)
            response = connection.getresponse()
            return response.status, response.read()

        try:
            code, data = exchange(self._per_thread.connection)
        except (AttributeError, *UNREACHABLE):  # This thread has no connection yet, or it has gone stale.
            self._per_thread.connection = self._connect(timeout=30)
            code, data = exchange(self._per_thread.connection)
        if code >= 300:
            raise ApiError(f"{method} {path}", code, data.decode(errors="replace"))
        return dict(json.loads(data))

    def open_stream(self, path: str) -> http.client.HTTPSConnection:
        connection = self._connect(timeout=None)
        connection.request("GET", path, headers=self._headers)
        return connection

    def _connect(self, timeout: float | None) -> http.client.HTTPSConnection:
        return http.client.HTTPSConnection("127.0.0.1", self._port, context=self._tls, timeout=timeout)


class Watch:
    """Calls `handle(type, object)` for each object there is, and then from a thread for each change.

    It outlasts the API server. Where it cannot resume, it reports the difference that a new list shows.
    """

    def __init__(self, api: Api, path: str, handle: Callable[[str, Json], None]) -> None:
        self._api = api
        self._path = path
        self._handle = handle
        self._known: dict[str, Json] = {}
        self._closed = threading.Event()
        self._socket: socket.socket | None = None
        self._version: str | None = self._list()
        threading.Thread(target=self._follow, daemon=True).start()

    def close(self) -> None:
        self._closed.set()
        if self._socket:
            with contextlib.suppress(OSError):
                # SSLSocket's own would also drop TLS, and leave the reader with ciphertext.
                socket.socket.shutdown(self._socket, socket.SHUT_RDWR)

    def _deliver(self, kind: str, item: Json) -> None:
        if kind == "DELETED":
            self._known.pop(item["metadata"]["uid"], None)
        else:
            self._known[item["metadata"]["uid"]] = item
        if not self._closed.is_set():
            self._handle(kind, item)

    def _list(self) -> str:
        listing = self._api.get(self._path)
        for uid in self._known.keys() - {item["metadata"]["uid"] for item in listing["items"]}:
            self._deliver("DELETED", self._known[uid])
        for item in listing["items"]:
            self._deliver("ADDED", item)
        return str(listing["metadata"]["resourceVersion"])

    def _stream(self) -> None:
        path = f"{self._path}?watch=1&resourceVersion={self._version}"
        with contextlib.closing(self._api.open_stream(path)) as connection:
            self._socket = connection.sock
            response = connection.getresponse()
            for line in response if response.status == 200 else ():
                event = json.loads(line)
                if event["type"] == "ERROR":
                    self._version = None
                    return
                self._version = event["object"]["metadata"]["resourceVersion"]
                self._deliver(event["type"], event["object"])

    def _follow(self) -> None:
        while not self._closed.is_set():
            with contextlib.suppress(ApiError, json.JSONDecodeError, *UNREACHABLE):
                self._version = self._version or self._list()
                self._stream()
            self._closed.wait(0.1)
