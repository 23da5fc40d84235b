"""Copies the images of an OCI layout to a registry of your own, with skopeo and its credentials."""

import argparse
import re
from pathlib import Path

from tools.common import ToolError, run, run_main
from tools.oci import Layout

_OWN = "refit.local/"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python3 -m tools.push", description=__doc__)
    parser.add_argument("layout", type=Path, help="what `make images` wrote")
    parser.add_argument("registry", help="such as registry.example.com/team")
    parser.add_argument("--insecure", action="store_true", help="allow plain HTTP and unknown certificates")
    options = parser.parse_args()
    registry = options.registry.rstrip("/")
    # A name without a dot or a port would be taken for an account on Docker Hub.
    if not re.fullmatch(
        r"(localhost|[\w-]+(\.[\w-]+)+|[\w-]+(?=:))(:\d+)?(/[a-z0-9][a-z0-9._-]*)*", registry
    ):
        raise ToolError(
            f"{registry!r} names no registry; give one such as REGISTRY=registry.example.com/team"
        )

    flags = ["--dest-tls-verify=false"] if options.insecure else []
    for reference in Layout(options.layout).references():
        if reference.startswith(_OWN):
            target = f"{registry}/{reference.removeprefix(_OWN)}"
            run("skopeo", "copy", *flags, f"oci:.:{reference}", f"docker://{target}", cwd=options.layout)
            print(target)
    print(f"\nInstall the chart with --set image.repository={registry}/refit-operator", end=" ")
    print(f"--set agentImage.repository={registry}/refit-agent")


if __name__ == "__main__":
    run_main("push", main)
