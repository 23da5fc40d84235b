"""Packs the operator, the agent and the example packages into an OCI image layout."""

import argparse
import functools
import re
from collections.abc import Callable
from pathlib import Path

from tools import licences
from tools.common import REPOSITORY, ToolError, run_main
from tools.oci import Layout, Root
from tools.systems import NATIVE, System, system_of

VERSION = "v" + re.findall(r"project\(refit VERSION (\S+)", (REPOSITORY / "CMakeLists.txt").read_text())[0]
EXAMPLES = REPOSITORY / "examples"
# Not Debian's BusyBox: its cp will not overwrite the links that a ConfigMap volume is made of.
_COPYING_PROGRAMS = ("/bin/sh", "/bin/mkdir", "/bin/cp")


def pack_operator(layout: Layout, binaries: Path) -> str:
    reference, program = f"refit.local/refit-operator:{VERSION}", "/usr/local/bin/refit-operator"
    system = system_of(binaries)
    with layout.build(reference, [program], user="65532:65532", system=system) as root:
        root.add_program(binaries / "refit-operator", program)
        licences.declare(system, licences.packages_in(system, binaries, "refit-operator"), root.path)
        root.add_folder(system.file("/usr/share/zoneinfo"), "/usr/share/zoneinfo")
        # The distribution's authorities, not this machine's bundle, which may hold private ones.
        authorities = sorted(system.file("/usr/share/ca-certificates/mozilla").glob("*.crt"))
        root.place("/etc/ssl/certs/ca-certificates.crt").write_bytes(
            b"\n".join(path.read_bytes() for path in authorities)
        )
    return reference


def pack_agent(layout: Layout, binaries: Path) -> str:
    reference, program = f"refit.local/refit-agent:{VERSION}", "/usr/local/bin/refit-agent"
    system = system_of(binaries)
    with layout.build(reference, [program], system=system) as root:
        root.add_program(binaries / "refit-agent", program)
        licences.declare(system, licences.packages_in(system, binaries, "refit-agent"), root.path)
    return reference


def add_copying_programs(root: Root) -> None:
    for program in _COPYING_PROGRAMS:
        root.add_program(root.system.file(program), program)


def pack_package(layout: Layout, folder: Path, reference: str, system: System = NATIVE) -> str:
    """Packs a package folder unchanged, with the three programs that copy it to the host."""
    if not (folder / "config.json").is_file():
        raise ToolError(f"{folder} is not a package: it has no config.json")
    with layout.build(reference, system=system) as root:
        root.add_folder(folder, "/skyhook-package")
        add_copying_programs(root)
        licences.declare(system, licences.packages_of_programs(system, _COPYING_PROGRAMS), root.path)
    return reference


def packers(binaries: Path) -> list[Callable[[Layout], str]]:
    """One for each image, for the architecture of those programs."""
    if not (binaries / "refit-operator").is_file():
        raise ToolError(f"{binaries} has no refit-operator; build it first")
    system = system_of(binaries)
    examples = {f"refit.local/examples/{each.parent.name}:1.0.0": each for each in EXAMPLES.glob("*/package")}
    return [
        functools.partial(pack_operator, binaries=binaries),
        functools.partial(pack_agent, binaries=binaries),
        *(
            functools.partial(pack_package, folder=folder, reference=reference, system=system)
            for reference, folder in sorted(examples.items())
        ),
    ]


def pack_all(layout: Layout, binaries: Path) -> list[str]:
    return [pack(layout) for pack in packers(binaries)]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python3 -m tools.images", description=__doc__)
    parser.add_argument("layout", type=Path, help="the layout's folder; made if missing")
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--bin", type=Path, help="the folder of Refit's programs")
    source.add_argument("--package", nargs=2, metavar=("FOLDER", "IMAGE"), help="pack only this package")
    options = parser.parse_args()

    layout = Layout(options.layout.resolve())
    if options.package:
        references = [pack_package(layout, Path(options.package[0]), options.package[1])]
    else:
        references = pack_all(layout, options.bin)
    layout.remove_unused_blobs()
    for reference in references:
        print(f"oci:{options.layout}:{reference}")


if __name__ == "__main__":
    run_main("images", main)
