"""Writes the files of a release. It publishes nothing."""

import argparse
import hashlib
import os
import shutil
import tempfile
from pathlib import Path

from tools import licences
from tools.common import REPOSITORY, ToolError, run, run_main, write
from tools.images import VERSION
from tools.multiplatform import sboms_of
from tools.oci import Layout
from tools.sandbox.cluster import kubernetes_programs
from tools.systems import NATIVE, system_of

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
  platforms:
"""

_KREW_PLATFORM = """\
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


def _write_deb(binaries: Path, scratch: Path, output: Path) -> None:
    """With the plugin that uses Debian's libraries, so that their security fixes apply to it."""
    prefix = scratch / "deb/usr"
    run(REPOSITORY / "tools/install", binaries, prefix)
    packages = licences.packages_in(NATIVE, binaries, "kubectl-refit", "refit-agent")
    licences.collect(NATIVE, packages, prefix / licences.FOLDER)
    # Debian's zsh looks for a package's completions elsewhere than for local ones.
    (prefix / "share/zsh/site-functions").rename(prefix / "share/zsh/vendor-completions")
    depends = _needed_packages(binaries / "kubectl-refit", scratch)
    write(
        scratch / "deb/DEBIAN/control",
        _CONTROL.format(version=_NUMBER, architecture=NATIVE.architecture, depends=depends),
    )
    run("dpkg-deb", "--root-owner-group", "--build", scratch / "deb", output)


def _write_tarballs(builds: list[Path], scratch: Path, output: Path, url: str) -> None:
    krew = _KREW.format(version=VERSION)
    for binaries in builds:
        system = system_of(binaries)
        prefix = scratch / system.architecture
        # Only this machine's plugin can be run for its completions.
        run(REPOSITORY / "tools/install", builds[0], prefix)
        shutil.copyfile(binaries / "static/kubectl-refit", prefix / "bin/kubectl-refit")
        shutil.copyfile(binaries / "refit-agent", prefix / "libexec/refit/refit-agent")
        packages = licences.packages_in(system, binaries, "static/kubectl-refit", "refit-agent")
        licences.collect(system, packages, prefix / licences.FOLDER)
        tarball = _archive(prefix, output / f"kubectl-refit_{_NUMBER}_linux_{system.architecture}.tar.gz")
        uri = f"{url.rstrip('/')}/{tarball.name}"
        krew += _KREW_PLATFORM.format(architecture=system.architecture, uri=uri, digest=_sha256(tarball))
    write(output / "krew-refit.yaml", krew)


def _write_images(images: Layout, scratch: Path, output: Path) -> None:
    for reference in images.references():
        name = reference.partition("/")[2].partition(":")[0].replace("examples/", "refit-example-")
        alone = Layout(shutil.copytree(images.folder, scratch / name))
        alone.keep_only([reference])
        _archive(alone.folder, output / f"{name}_{_NUMBER}.oci.tar")
        for architecture, sbom in sboms_of(images, reference).items():
            write(scratch / f"sboms/{name}_{architecture}.spdx.json", sbom)
    _archive(scratch / "sboms", output / f"refit-sboms_{_NUMBER}.tar.gz")


def _write_licences(builds: list[Path], scratch: Path, output: Path) -> None:
    for binaries in builds:
        system = system_of(binaries)
        packages = licences.packages_in(
            system, binaries, "refit-operator", "refit-agent", "static/kubectl-refit"
        )
        licences.collect(system, packages, scratch / "notices" / system.architecture)
    _archive(scratch / "notices", output / f"refit-licences_{_NUMBER}.tar.gz")


def _is_released(file: Path) -> bool:
    patterns = (_SUMS, "krew-refit.yaml", "kubectl-refit_*", "refit-*.tgz", "refit-*_*.tar*")
    return file.is_file() and any(file.match(pattern) for pattern in patterns)


def write_release(builds: list[Path], images: Layout, output: Path, url: str) -> None:
    """`builds` has a folder of Refit's programs for each architecture, this machine's first."""
    if output.exists() and not all(_is_released(file) for file in output.iterdir()):
        raise ToolError(f"{output} holds something other than a release; empty it, or name another folder")
    shutil.rmtree(output, ignore_errors=True)
    output.mkdir(parents=True)
    with tempfile.TemporaryDirectory(prefix="refit-dist-") as name:
        scratch = Path(name)
        _write_images(images, scratch, output)
        _write_tarballs(builds, scratch, output, url)
        _write_deb(builds[0], scratch, output)
        _write_licences(builds, scratch, output)
        run(kubernetes_programs() / "helm", "package", REPOSITORY / "deploy/chart", "--destination", output)
    files = sorted(file for file in output.iterdir() if file.name != _SUMS)
    write(output / _SUMS, "".join(f"{_sha256(file)}  {file.name}\n" for file in files))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python3 -m tools.dist", description=__doc__)
    parser.add_argument("output", type=Path, help="the folder to fill; an earlier release in it is replaced")
    parser.add_argument("--images", type=Path, required=True, help="what tools.multiplatform wrote")
    parser.add_argument(
        "--bin",
        type=Path,
        required=True,
        nargs="+",
        help="each architecture's programs, this machine's first",
    )
    parser.add_argument(
        "--url", default="https://downloads.example.com/refit", help="where you will serve the files"
    )
    options = parser.parse_args()
    os.umask(0o022)
    builds = [folder.resolve() for folder in options.bin]
    write_release(builds, Layout(options.images.resolve()), options.output.resolve(), options.url)
    for file in sorted(options.output.iterdir()):
        print(file)


if __name__ == "__main__":
    run_main("dist", main)
