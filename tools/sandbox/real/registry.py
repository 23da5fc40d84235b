"""Serves an image layout as a pull-only mirror of every registry, so that nodes really pull."""

import http.server
import re
import shutil
import urllib.parse
from pathlib import Path

from tools.oci import MANIFEST, Layout

# containerd names the registry that it really wants in `ns`.
_REQUEST = re.compile(r"/v2/(?P<repository>.+)/(?P<kind>manifests|blobs)/(?P<name>[\w:.-]+)\?ns=(?P<host>.+)")
_DIGEST = re.compile(r"sha256:[0-9a-f]{64}")


def sandbox_images(sandbox: Path) -> Layout:
    """Whatever is built into this layout can be pulled at once."""
    return Layout(sandbox / "images")


def serve_registry(layout: Layout, address: tuple[str, int]) -> None:
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            request = _REQUEST.fullmatch(self.path)
            digest = _resolve(layout, request) if request else None
            if not request or not digest or not layout.blob(digest).is_file():
                self.send_error(404)
                return
            self.send_response(200)
            self.send_header("Content-Length", str(layout.blob(digest).stat().st_size))
            self.send_header("Docker-Content-Digest", digest)
            if request["kind"] == "manifests":
                self.send_header("Content-Type", layout.document(digest).get("mediaType", MANIFEST))
            self.end_headers()
            if self.command == "GET":
                with layout.blob(digest).open("rb") as blob:
                    shutil.copyfileobj(blob, self.wfile)

        do_HEAD = do_GET

        def log_request(self, *_: object) -> None:
            """Errors are logged all the same."""

    http.server.ThreadingHTTPServer(address, Handler).serve_forever()


def _resolve(layout: Layout, request: re.Match[str]) -> str | None:
    if _DIGEST.fullmatch(request["name"]):
        return request["name"]
    return layout.digest_of(
        f"{urllib.parse.unquote(request['host'])}/{request['repository']}:{request['name']}"
    )
