"""Carries connections to the first of the sandbox's API servers that takes them."""

import contextlib
import socket
import threading

Address = tuple[str, int]


def relay(listener: socket.socket, targets: list[Address]) -> None:
    """A socket stays in the network namespace that made it, so one from the machine is the only way in."""
    while True:
        client, _ = listener.accept()
        threading.Thread(target=_connect, args=(client, targets), daemon=True).start()


def _first_to_answer(targets: list[Address]) -> socket.socket:
    for target in targets:
        with contextlib.suppress(OSError):
            return socket.create_connection(target, timeout=2)
    raise ConnectionRefusedError


def _connect(client: socket.socket, targets: list[Address]) -> None:
    with client, contextlib.suppress(OSError), _first_to_answer(targets) as server:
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
