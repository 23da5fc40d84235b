"""A CSI node plugin, run inside a real node. It gives pods empty folders, and logs each call that ends.

Its few messages have only short text fields, so they are encoded here and need no generated code.
"""

import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

LOG = Path("/run/disks.log")
# No disk is unmounted while this exists.
BUSY = Path("/run/disks-are-busy")

_SOCKET = "/var/lib/kubelet/plugins_registry/disks.sock"
_LENGTH_DELIMITED = 2


def _encode(*texts: str) -> bytes:
    """A message whose fields, from 1 up, are these texts of under 128 bytes."""
    return b"".join(
        bytes([number << 3 | _LENGTH_DELIMITED, len(text)]) + text.encode()
        for number, text in enumerate(texts, 1)
    )


def _decode(message: bytes) -> dict[int, bytes]:
    """The length-delimited fields, by number."""
    rest = iter(message)

    def varint(first: int) -> int:
        return first if first < 128 else first - 128 + (varint(next(rest)) << 7)

    fields = {}
    for byte in rest:
        key, value = varint(byte), varint(next(rest))
        if key & 7 == _LENGTH_DELIMITED:
            fields[key >> 3] = bytes(next(rest) for _ in range(value))
    return fields


def _log(verb: str, disk: bytes) -> bytes:
    with LOG.open("a") as log:
        print(time.time(), verb, disk.decode(), file=log)
    return b""


def _mount(request: dict[int, bytes]) -> bytes:
    Path(request[4].decode()).mkdir(parents=True, exist_ok=True)
    return _log("mount", request[1])


def _unmount(request: dict[int, bytes]) -> bytes:
    while BUSY.exists():
        time.sleep(0.1)
    if (folder := Path(request[2].decode())).exists():
        folder.rmdir()
    return _log("unmount", request[1])


def main(driver: str, node: str) -> None:
    import grpc  # type: ignore[import]

    services: dict[str, dict[str, Callable[[dict[int, bytes]], bytes]]] = {
        "pluginregistration.Registration": {
            "GetInfo": lambda _: _encode("CSIPlugin", driver, _SOCKET, "1.0.0"),
            "NotifyRegistrationStatus": lambda _: b"",
        },
        "csi.v1.Node": {
            "NodeGetInfo": lambda _: _encode(node),
            "NodeGetCapabilities": lambda _: b"",
            "NodePublishVolume": _mount,
            "NodeUnpublishVolume": _unmount,
        },
    }
    handlers = [
        grpc.method_handlers_generic_handler(
            service,
            {
                name: grpc.unary_unary_rpc_method_handler(
                    lambda request, _, answer=answer: answer(request), _decode
                )
                for name, answer in methods.items()
            },
        )
        for service, methods in services.items()
    ]
    server = grpc.server(ThreadPoolExecutor(8), handlers)
    server.add_insecure_port(f"unix://{_SOCKET}")
    server.start()
    server.wait_for_termination()


if __name__ == "__main__":
    main(*sys.argv[1:])
