"""The licences of the libraries that a release holds, as Debian's packages state them."""

import shutil
import subprocess
from collections.abc import Iterable
from pathlib import Path

from tools.common import REPOSITORY, ToolError, run
from tools.oci import libraries_of

FOLDER = "share/doc/refit/licences"

# Linked into the static agent, or compiled into the programs from headers.
_COMPILED_IN = (
    "/usr/include/stdio.h",
    "/usr/include/boost/json.hpp",
    "/usr/include/CLI/CLI.hpp",
    "/usr/include/absl/time/time.h",
    "/usr/include/fmt/core.h",
    "/usr/include/openssl/ssl.h",
    "/usr/include/re2/re2.h",
    "/usr/include/yaml.h",
)
_DATA = ("/usr/share/zoneinfo/tzdata.zi", "/usr/share/ca-certificates/mozilla")


def _packages_with(files: set[Path]) -> list[str]:
    # Where /lib is a link to /usr/lib, dpkg may know a file by either name.
    names = {file: {str(file.resolve()), str(file.resolve()).removeprefix("/usr")} for file in files}
    command = ["dpkg-query", "--search", *(name for both in names.values() for name in both)]
    answer = subprocess.run(command, capture_output=True, text=True, check=False).stdout
    owners = {line.rpartition(": ")[2]: line.partition(":")[0] for line in answer.splitlines()}
    if unknown := [str(file) for file, both in names.items() if not both & owners.keys()]:
        raise ToolError(f"no package has {', '.join(unknown)}, so the licence is unknown")
    return sorted(set(owners.values()))


def collect(programs: Iterable[Path], folder: Path) -> None:
    files = {*map(Path, _COMPILED_IN + _DATA), *Path("/usr/include/c++").glob("*/vector")}
    packages = _packages_with(files.union(*map(libraries_of, programs)))
    # The packages' statements refer to these for the full texts.
    shutil.copytree("/usr/share/common-licenses", folder / "common-licenses")
    shutil.copy(REPOSITORY / "LICENSE", folder / "refit")
    for package in packages:
        shutil.copy(f"/usr/share/doc/{package}/copyright", folder / package)
    listing = "--showformat=${Package} is built from Debian's ${source:Package} ${source:Version}\\n"
    (folder / "SOURCES").write_text(run("dpkg-query", "--show", listing, *packages))
