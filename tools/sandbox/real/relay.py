"""Carries connections to the first of the sandbox's API servers that is ready."""

import contextlib
import http.client
import socket
import ssl
import threading

from tools.sandbox.api import UNREACHABLE

Address = tuple[str, int]


def relay(listener: socket.socket, targets: list[Address]) -> None:
    """A socket stays in the network namespace that made it, so one from the machine is the only way in."""
    while True:
        client, _ = listener.accept()
        threading.Thread(target=_connect, args=(client, targets), daemon=True).start()


def _is_ready(target: Address) -> bool:
    # As with a kubelet's probe, nothing is sent that needs the server to be known.
    tls = ssl._create_unverified_context()
    probe = http.client.HTTPSConnection(*target, context=tls, timeout=2)
    with contextlib.closing(probe), contextlib.suppress(*UNREACHABLE):
        probe.request("GET", "/readyz")
        return probe.getresponse().status == 200
    return False


def _choose(targets: list[Address]) -> Address:
    return next(filter(_is_ready, targets), targets[0]) if len(targets) > 1 else targets[0]


def _connect(client: socket.socket, targets: list[Address]) -> None:
    with (
        client,
        contextlib.suppress(OSError),
        socket.create_connection(_choose(targets), timeout=2) as server,
    ):
        server.settimeout(None)
        for end in (client, server):
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        # A node that reboots may not close its connections. Probing finds that out, and ends a silent watch.
        server.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        for option in (socket.TCP_KEEPIDLE, socket.TCP_KEEPINTVL):
            server.setsockopt(socket.IPPROTO_TCP, option, 2)
        upstream = threading.Thread(target=_copy, args=(client, server), daemon=True)
        upstream.start()
        _copy(server, client)
        upstream.join()


def _copy(source: socket.socket, sink: socket.socket) -> None:
    with contextlib.suppress(OSError):
        while data := source.recv(1 << 16):
            sink.sendall(data)
    with contextlib.suppress(OSError):
        sink.shutdown(socket.SHUT_RDWR)
