"""Builds OCI images from a system's files with umoci, which needs neither a daemon nor root."""

import contextlib
import hashlib
import json
import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from tools.common import STANDARD_PATH, Json, ToolError, run, write
from tools.systems import NATIVE, System

FULL_REFERENCE = re.compile(
    r"(localhost|[\w-]+(\.[\w-]+)+)(:\d+)?(/[a-z0-9][a-z0-9._-]*)+:\w[\w.-]*", re.ASCII
)
MANIFEST = "application/vnd.oci.image.manifest.v1+json"
INDEX = "application/vnd.oci.image.index.v1+json"
_TAG = "org.opencontainers.image.ref.name"


class Root:
    """The file system of an image in the making."""

    def __init__(self, path: Path, system: System = NATIVE) -> None:
        self.path = path
        self.system = system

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
        for library in self.system.libraries_of(program):
            self.add_file(self.system.file(library), str(library))


class Layout:
    """An OCI image layout: one folder of any number of images, each tagged with its full reference."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    @contextlib.contextmanager
    def build(
        self, reference: str, entrypoint: Iterable[str] = (), user: str = "0:0", system: System = NATIVE
    ) -> Iterator[Root]:
        """Yields an empty root, and packs what the caller has put there as an image of one layer."""
        if not FULL_REFERENCE.fullmatch(reference):
            raise ToolError(f"{reference!r} is not a full image reference, such as example.test/tuning:1.0.0")
        self._create()
        # The caller's umask must not decide what a user in the image can read.
        umask = os.umask(0o022)
        try:
            with tempfile.TemporaryDirectory(prefix="refit-image-") as scratch:
                root = Root(Path(scratch, "root"), system)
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
        settings += [f"--architecture={system.architecture}"]
        self._umoci("config", "--image", ".:draft", "--tag", reference, *settings)
        self._umoci("remove", "--image", ".:draft")

    def add_image_of(self, source: Path, reference: str) -> str:
        """Copies the first image of another layout."""
        self.set_tag(reference, self.add_blobs_of(source))
        return reference

    def add_blobs_of(self, source: Path) -> Json:
        """Returns the descriptor of that layout's first image."""
        if not (source / "index.json").is_file():
            raise ToolError(f"{source} is not an OCI image layout: it has no index.json")
        self._create()
        shutil.copytree(source / "blobs", self.folder / "blobs", dirs_exist_ok=True)
        image = Layout(source)._tagged()[0]
        return {key: image[key] for key in ("mediaType", "digest", "size")}

    def add_blob(self, media_type: str, document: Json) -> Json:
        """Returns its descriptor."""
        text = json.dumps(document)
        digest = f"sha256:{hashlib.sha256(text.encode()).hexdigest()}"
        write(self.blob(digest), text)
        return {"mediaType": media_type, "digest": digest, "size": len(text)}

    def set_tag(self, reference: str, descriptor: Json) -> None:
        others = [each for each in self._tagged() if each["annotations"][_TAG] != reference]
        self._write_tags([*others, {**descriptor, "annotations": {_TAG: reference}}])

    def keep_only(self, references: list[str]) -> None:
        self._write_tags([each for each in self._tagged() if each["annotations"][_TAG] in references])
        self.remove_unused_blobs()

    def add_tag(self, reference: str, new_reference: str) -> None:
        self._umoci("tag", "--image", f".:{reference}", new_reference)

    def remove_unused_blobs(self) -> None:
        self._umoci("gc", "--layout", ".")

    def references(self) -> list[str]:
        return sorted(run("umoci", "list", "--layout", ".", cwd=self.folder).split())

    def digest_of(self, reference: str) -> str | None:
        for manifest in self._tagged():
            if manifest["annotations"][_TAG] == reference:
                return str(manifest["digest"])
        return None

    def blob(self, digest: str) -> Path:
        return self.folder / "blobs" / digest.replace(":", "/")

    def document(self, digest: str) -> Json:
        content: Json = json.loads(self.blob(digest).read_text())
        return content

    def _create(self) -> None:
        if not self.folder.exists():
            self.folder.parent.mkdir(parents=True, exist_ok=True)
            run("umoci", "init", "--layout", self.folder.name, cwd=self.folder.parent)

    def _tagged(self) -> list[Json]:
        return json.loads((self.folder / "index.json").read_text())["manifests"] or []

    def _write_tags(self, descriptors: list[Json]) -> None:
        write(self.folder / "index.json", {"schemaVersion": 2, "manifests": descriptors})

    def _umoci(self, *arguments: object) -> None:
        # umoci ends an image's path at the first colon, so the layout is always ".".
        run("umoci", *arguments, cwd=self.folder)
