"""The Debian systems that Refit is built with: this machine, and the one unpacked for the cross build."""

import dataclasses
import platform
import re
import subprocess
from pathlib import Path

from tools.common import REPOSITORY, ToolError, run


@dataclasses.dataclass(frozen=True)
class System:
    architecture: str  # As Debian, Kubernetes and registries spell it.
    processor: str  # As compilers and QEMU do.
    elf_machine: int
    root: Path = Path("/")

    def file(self, path: str | Path) -> Path:
        return self.root / Path(path).relative_to("/")

    def dpkg_query(self, *arguments: str) -> list[str]:
        """A command that reads this system's records."""
        return ["dpkg-query", f"--admindir={self.file('/var/lib/dpkg')}", *arguments]

    def libraries_of(self, program: Path) -> list[Path]:
        """By their paths in this system, with the loader."""
        return _loaded_by(program) if self is NATIVE else self._needed_by(program)

    def _needed_by(self, program: Path) -> list[Path]:
        # Not ldd, which would have to run the program's loader.
        found: dict[str, Path] = {}
        unread = [program]
        while unread:
            headers = run("env", "LC_ALL=C", "readelf", "--dynamic", "--program-headers", unread.pop())
            for name in re.findall(r"(?:program interpreter: |Shared library: \[)(\S+)\]", headers):
                if Path(name).name not in found:
                    found[Path(name).name] = library = self._find_library(name, program)
                    unread.append(self.file(library))
        return list(found.values())

    def _find_library(self, name: str, program: Path) -> Path:
        for folder in ("/lib", "/usr/lib"):
            if self.file(path := Path(folder, f"{self.processor}-linux-gnu", name)).exists():
                return path
        raise ToolError(f"{program} needs {name}, which {self.root} lacks; run `tools/setup cross`")


def _loaded_by(program: Path) -> list[Path]:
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


_AMD64, _ARM64 = System("amd64", "x86_64", 62), System("arm64", "aarch64", 183)
NATIVE, _OTHER = (_ARM64, _AMD64) if platform.machine() == _ARM64.processor else (_AMD64, _ARM64)
CROSS = dataclasses.replace(_OTHER, root=(REPOSITORY / ".tools/cross/root").resolve())


def system_of(binaries: Path) -> System:
    """The one that a folder of Refit's programs was built with."""
    if not (agent := binaries / "refit-agent").is_file():
        raise ToolError(f"{binaries} has no refit-agent; build it first")
    with agent.open("rb") as file:
        machine = int.from_bytes(file.read(20)[18:], "little")
    return CROSS if machine == CROSS.elf_machine else NATIVE
