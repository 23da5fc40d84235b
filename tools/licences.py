"""What a release holds of Debian's packages, with their licences and versions."""

import functools
import shutil
import subprocess
from collections.abc import Iterable
from pathlib import Path

from tools.common import REPOSITORY, ToolError, run, write
from tools.systems import System

FOLDER = "share/doc/refit/licences"

# A file of each package that is in a program or beside it, but that the program does not name as a library.
_IN_ALL = ("stdio.h", "c++/*/vector", "boost/json.hpp", "absl/time/time.h", "fmt/core.h")
_IN_STATIC = ("openssl/ssl.h", "re2/re2.h", "yaml.h")
_IN_PLUGIN = ("spdlog/logger.h", "CLI/CLI.hpp")
_IN_STATIC_PLUGIN = ("*/curl/curl.h", "nghttp2/nghttp2.h", "zlib.h", "jemalloc/jemalloc.h")
_ZONES, _AUTHORITIES = "../share/zoneinfo/tzdata.zi", "../share/ca-certificates/mozilla"
_UNNAMED = {
    "refit-agent": (*_IN_ALL, *_IN_STATIC),
    "refit-operator": (*_IN_ALL, "spdlog/logger.h", _ZONES, _AUTHORITIES),
    "kubectl-refit": (*_IN_ALL, *_IN_PLUGIN),
    "static/kubectl-refit": (*_IN_ALL, *_IN_STATIC, *_IN_PLUGIN, *_IN_STATIC_PLUGIN, _ZONES),
}


@functools.cache
def _packages_with(system: System, files: frozenset[Path]) -> set[str]:
    paths = [Path("/", file.resolve().relative_to(system.root)) for file in files]
    # Where /lib is a link to /usr/lib, dpkg may know a file by either name.
    names = {str(path): {str(path), str(path).removeprefix("/usr")} for path in paths}
    command = system.dpkg_query("--search", *(name for both in names.values() for name in both))
    answer = subprocess.run(command, capture_output=True, text=True, check=False).stdout
    owners = {line.rpartition(": ")[2]: line.rpartition(": ")[0] for line in answer.splitlines()}
    if unknown := [file for file, both in names.items() if not both & owners.keys()]:
        raise ToolError(f"no package has {', '.join(unknown)}, so the licence is unknown")
    return set(owners.values())


def packages_of_programs(system: System, programs: Iterable[str]) -> set[str]:
    """For programs of the system, such as /bin/sh."""
    files = [system.file(program) for program in programs]
    libraries = [system.file(library) for file in files for library in system.libraries_of(file)]
    return _packages_with(system, frozenset(files + libraries))


def packages_in(system: System, binaries: Path, *programs: str) -> set[str]:
    """For programs of Refit."""
    files: set[Path] = set()
    for program in programs:
        for pattern in _UNNAMED[program]:
            if not (found := list(system.file("/usr/include").glob(pattern))):
                raise ToolError(f"{system.file('/usr/include')} has no {pattern}; run `make setup`")
            files.update(found)
        if not program.startswith("static/"):
            files.update(map(system.file, system.libraries_of(binaries / program)))
    return _packages_with(system, frozenset(files))


def collect(system: System, packages: set[str], folder: Path) -> None:
    # The packages' statements refer to these for the full texts.
    shutil.copytree("/usr/share/common-licenses", folder / "common-licenses")
    shutil.copy(REPOSITORY / "LICENSE", folder / "refit")
    for package in packages:
        name = package.partition(":")[0]
        shutil.copy(system.file(f"/usr/share/doc/{name}/copyright"), folder / name)
    listing = "--showformat=${Package} is built from Debian's ${source:Package} ${source:Version}\\n"
    (folder / "SOURCES").write_text(run(*system.dpkg_query("--show", listing, *sorted(packages))))


def declare(system: System, packages: set[str], image_root: Path) -> None:
    """Adds the licences to an image, and dpkg's records where scanners look in an image that has no dpkg."""
    collect(system, packages, image_root / "usr" / FOLDER)
    for record in run(*system.dpkg_query("--status", *sorted(packages))).strip().split("\n\n"):
        name = record.split()[1]
        write(image_root / "var/lib/dpkg/status.d" / name, record + "\n")
        (documents := image_root / "usr/share/doc" / name).mkdir()
        (documents / "copyright").symlink_to(f"/usr/{FOLDER}/{name}")
    write(image_root / "etc/os-release", system.file("/usr/lib/os-release").read_text())
