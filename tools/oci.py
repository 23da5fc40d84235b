"""Builds OCI images from this machine's files with umoci, which needs neither a daemon nor root."""

import contextlib
import json
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from tools.common import STANDARD_PATH, ToolError, run, write

FULL_REFERENCE = re.compile(
    r"(localhost|[\w-]+(\.[\w-]+)+)(:\d+)?(/[a-z0-9][a-z0-9._-]*)+:\w[\w.-]*", re.ASCII
)


def libraries_of(program: Path) -> list[Path]:
    # ldd fails on a static program. Of Go's position-independent ones it says the same but succeeds:
    # they still need the loader, which any dynamic program names.
    listing = subprocess.run(["ldd", program], capture_output=True, text=True, check=False)
    if listing.returncode:
        return []
    if "not found" in listing.stdout:
        raise ToolError(f"{program} needs a library that is not installed:\n{listing.stdout}")
    found = re.findall(r"(/\S+) \(0x", listing.stdout)
    return [
        Path(each) for each in found or re.findall(r"^\s*(/\S+) \(0x", run("ldd", "/bin/sh"), re.MULTILINE)
    ]


class Root:
    """The file system of an image in the making."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def place(self, destination: str) -> Path:
        """Where `destination` of the image is on disk, with its parent folders made."""
        path = self.path / destination.lstrip("/")
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def add_file(self, source: Path, destination: str) -> None:
        shutil.copy(source, self.place(destination))

    def add_folder(self, source: Path, destination: str) -> None:
        shutil.copytree(source, self.place(destination), symlinks=True)

    def add_program(self, program: Path, destination: str) -> None:
        """Adds a program and the shared libraries that it loads."""
        self.add_file(program, destination)
        self.place(destination).chmod(0o755)
        for library in libraries_of(program):
            self.add_file(library, str(library))


class Layout:
    """An OCI image layout: one folder of any number of images, each tagged with its full reference."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    @contextlib.contextmanager
    def build(self, reference: str, entrypoint: Iterable[str] = (), user: str = "0:0") -> Iterator[Root]:
        """Yields an empty root, and packs what the caller has put there as an image of one layer."""
        if not FULL_REFERENCE.fullmatch(reference):
            raise ToolError(f"{reference!r} is not a full image reference, such as example.test/tuning:1.0.0")
        if not self.folder.exists():
            self.folder.parent.mkdir(parents=True, exist_ok=True)
            run("umoci", "init", "--layout", self.folder.name, cwd=self.folder.parent)
        # The caller's umask must not decide what a user in the image can read.
        umask = os.umask(0o022)
        try:
            with tempfile.TemporaryDirectory(prefix="refit-image-") as scratch:
                root = Root(Path(scratch, "root"))
                root.path.mkdir()
                yield root
                # Drafted under another tag, so that a registry serving this layout shows no half-made image.
                self._umoci("new", "--image", ".:draft")
                # Not `umoci insert`, whose archive lacks its last padding in version 0.4.
                layer = Path(scratch, "layer.tar")
                run("tar", "--create", "--owner=root:0", "--group=root:0", "-f", layer, "-C", root.path, ".")
                self._umoci("raw", "add-layer", "--image", ".:draft", layer)
        finally:
            os.umask(umask)
        settings = [f"--config.entrypoint={word}" for word in entrypoint]
        settings += [f"--config.user={user}", f"--config.env=PATH={STANDARD_PATH}"]
        self._umoci("config", "--image", ".:draft", "--tag", reference, *settings)
        self._umoci("remove", "--image", ".:draft")

    def add_image_of(self, source: Path, reference: str) -> str:
        """Copies the first image of another layout."""
        if not (source / "index.json").is_file():
            raise ToolError(f"{source} is not an OCI image layout: it has no index.json")
        shutil.copytree(source / "blobs", self.folder / "blobs", dirs_exist_ok=True)
        image = json.loads((source / "index.json").read_text())["manifests"][0]
        index = json.loads((self.folder / "index.json").read_text())
        index["manifests"].append({**image, "annotations": {"org.opencontainers.image.ref.name": reference}})
        write(self.folder / "index.json", index)
        return reference

    def add_tag(self, reference: str, new_reference: str) -> None:
        self._umoci("tag", "--image", f".:{reference}", new_reference)

    def remove_unused_blobs(self) -> None:
        self._umoci("gc", "--layout", ".")

    def references(self) -> list[str]:
        return sorted(run("umoci", "list", "--layout", ".", cwd=self.folder).split())

    def digest_of(self, reference: str) -> str | None:
        for manifest in json.loads((self.folder / "index.json").read_text())["manifests"]:
            if manifest["annotations"]["org.opencontainers.image.ref.name"] == reference:
                return str(manifest["digest"])
        return None

    def blob(self, digest: str) -> Path:
        return self.folder / "blobs" / digest.replace(":", "/")

    def _umoci(self, *arguments: object) -> None:
        # umoci ends an image's path at the first colon, so the layout is always ".".
        run("umoci", *arguments, cwd=self.folder)
