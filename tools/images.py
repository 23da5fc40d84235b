"""Packs the operator, the agent and the example packages into an OCI image layout."""

import argparse
import re
from pathlib import Path

from tools import licences
from tools.common import REPOSITORY, ToolError, run_main
from tools.oci import Layout, Root

VERSION = "v" + re.findall(r"project\(refit VERSION (\S+)", (REPOSITORY / "CMakeLists.txt").read_text())[0]
EXAMPLES = REPOSITORY / "examples"


def pack_operator(layout: Layout, binaries: Path) -> str:
    reference, program = f"refit.local/refit-operator:{VERSION}", "/usr/local/bin/refit-operator"
    with layout.build(reference, [program], user="65532:65532") as root:
        root.add_program(binaries / "refit-operator", program)
        licences.collect([binaries / "refit-operator"], root.place(f"/usr/{licences.FOLDER}"))
        root.add_folder(Path("/usr/share/zoneinfo"), "/usr/share/zoneinfo")
        # The distribution's authorities, not this machine's bundle, which may hold private ones.
        authorities = sorted(Path("/usr/share/ca-certificates/mozilla").glob("*.crt"))
        root.place("/etc/ssl/certs/ca-certificates.crt").write_bytes(
            b"\n".join(path.read_bytes() for path in authorities)
        )
    return reference


def pack_agent(layout: Layout, binaries: Path) -> str:
    reference, program = f"refit.local/refit-agent:{VERSION}", "/usr/local/bin/refit-agent"
    with layout.build(reference, [program]) as root:
        root.add_program(binaries / "refit-agent", program)
        licences.collect([binaries / "refit-agent"], root.place(f"/usr/{licences.FOLDER}"))
    return reference


def add_copying_programs(root: Root) -> None:
    # Not Debian's BusyBox: its cp will not overwrite the links that a ConfigMap volume is made of.
    for program in ("/bin/sh", "/bin/mkdir", "/bin/cp"):
        root.add_program(Path(program), program)


def pack_package(layout: Layout, folder: Path, reference: str) -> str:
    """Packs a package folder unchanged, with the three programs that copy it to the host."""
    if not (folder / "config.json").is_file():
        raise ToolError(f"{folder} is not a package: it has no config.json")
    with layout.build(reference) as root:
        root.add_folder(folder, "/skyhook-package")
        add_copying_programs(root)
    return reference


def pack_all(layout: Layout, binaries: Path) -> list[str]:
    for program in ("refit-operator", "refit-agent"):
        if not (binaries / program).is_file():
            raise ToolError(f"{binaries} has no {program}; build it first")
    return [
        pack_operator(layout, binaries),
        pack_agent(layout, binaries),
        *(
            pack_package(layout, folder, f"refit.local/examples/{folder.parent.name}:1.0.0")
            for folder in sorted(EXAMPLES.glob("*/package"))
        ),
    ]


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
