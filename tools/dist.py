"""Writes the files of a release. It publishes nothing."""

import argparse
import hashlib
import os
import shutil
import tempfile
from pathlib import Path

from tools import licences
from tools.common import REPOSITORY, ToolError, run, run_main, write
from tools.images import VERSION, pack_agent, pack_operator
from tools.oci import Layout
from tools.sandbox.cluster import kubernetes_programs

_NUMBER = VERSION.removeprefix("v")
_SUMS = "SHA256SUMS"

_CONTROL = """\
Package: kubectl-refit
Version: {version}
Architecture: {architecture}
Maintainer: The Refit maintainers
Section: admin
Priority: optional
Depends: {depends}, tzdata
Recommends: bubblewrap
Description: kubectl plugin for Refit, node maintenance for Kubernetes fleets
 Plans, follows and explains maintenance, and tests packages without a cluster.
"""

_KREW = """\
apiVersion: krew.googlecontainertools.github.com/v1alpha2
kind: Plugin
metadata:
  name: refit
spec:
  version: {version}
  shortDescription: Plan and follow node maintenance
  description: Plans, follows and explains Refit's maintenance, and tests packages without a cluster.
  caveats: It needs the shared libraries of Debian 12 that share/doc/refit/DEPENDS names.
  platforms:
  - selector:
      matchLabels: {{os: linux, arch: {architecture}}}
    uri: "{uri}"
    sha256: "{digest}"
    bin: bin/kubectl-refit
"""


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _archive(folder: Path, file: Path) -> Path:
    members = sorted(each.name for each in folder.iterdir())
    run(
        "tar",
        "--create",
        "--auto-compress",
        "--sort=name",
        "--owner=root:0",
        "--group=root:0",
        "-f",
        file,
        "-C",
        folder,
        *members,
    )
    return file


def _needed_packages(program: Path, scratch: Path) -> str:
    write(scratch / "debian/control", "")  # dpkg-shlibdeps insists on one.
    return run("dpkg-shlibdeps", "-O", program, cwd=scratch).strip().removeprefix("shlibs:Depends=")


def _write_plugin(binaries: Path, scratch: Path, output: Path, url: str) -> None:
    architecture = run("dpkg", "--print-architecture").strip()
    depends = _needed_packages(binaries / "kubectl-refit", scratch)
    prefix = scratch / "deb/usr"
    run(REPOSITORY / "tools/install", binaries, prefix)
    licences.collect([binaries / "kubectl-refit"], prefix / licences.FOLDER)
    write(prefix / "share/doc/refit/DEPENDS", depends.replace(", ", "\n") + "\n")

    tarball = _archive(prefix, output / f"kubectl-refit_{_NUMBER}_linux_{architecture}.tar.gz")
    uri = f"{url.rstrip('/')}/{tarball.name}"
    write(
        output / "krew-refit.yaml",
        _KREW.format(version=VERSION, architecture=architecture, uri=uri, digest=_sha256(tarball)),
    )

    # Debian's zsh looks for a package's completions elsewhere than for local ones.
    (prefix / "share/zsh/site-functions").rename(prefix / "share/zsh/vendor-completions")
    write(
        scratch / "deb/DEBIAN/control",
        _CONTROL.format(version=_NUMBER, architecture=architecture, depends=depends),
    )
    run("dpkg-deb", "--root-owner-group", "--build", scratch / "deb", output)


def _is_released(file: Path) -> bool:
    patterns = (_SUMS, "krew-refit.yaml", "kubectl-refit_*", "refit-*.tgz", "refit-*_*.tar*")
    return file.is_file() and any(file.match(pattern) for pattern in patterns)


def write_release(binaries: Path, output: Path, url: str) -> None:
    if output.exists() and not all(_is_released(file) for file in output.iterdir()):
        raise ToolError(f"{output} holds something other than a release; empty it, or name another folder")
    shutil.rmtree(output, ignore_errors=True)
    output.mkdir(parents=True)
    with tempfile.TemporaryDirectory(prefix="refit-dist-") as name:
        scratch = Path(name)
        licences.collect(
            [binaries / "refit-operator", binaries / "kubectl-refit"], notices := scratch / "notices"
        )
        _archive(notices, output / f"refit-licences_{_NUMBER}.tar.gz")
        for image, pack in (("refit-operator", pack_operator), ("refit-agent", pack_agent)):
            pack(layout := Layout(scratch / image), binaries)
            layout.remove_unused_blobs()
            _archive(layout.folder, output / f"{image}_{_NUMBER}.oci.tar")
        run(kubernetes_programs() / "helm", "package", REPOSITORY / "deploy/chart", "--destination", output)
        _write_plugin(binaries, scratch, output, url)
    files = sorted(file for file in output.iterdir() if file.name != _SUMS)
    write(output / _SUMS, "".join(f"{_sha256(file)}  {file.name}\n" for file in files))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python3 -m tools.dist", description=__doc__)
    parser.add_argument("output", type=Path, help="the folder to fill; an earlier release in it is replaced")
    parser.add_argument("--bin", type=Path, required=True, help="the folder of Refit's programs")
    parser.add_argument(
        "--url", default="https://downloads.example.com/refit", help="where you will serve the files"
    )
    options = parser.parse_args()
    os.umask(0o022)
    write_release(options.bin.resolve(), options.output.resolve(), options.url)
    for file in sorted(options.output.iterdir()):
        print(file)


if __name__ == "__main__":
    run_main("dist", main)
