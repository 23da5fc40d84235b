"""Copies the images of an OCI layout to your own registry with skopeo, and can sign them with cosign."""

import argparse
import re
import subprocess
from pathlib import Path

from tools.common import REPOSITORY, ToolError, run, run_main
from tools.oci import Layout

COSIGN = REPOSITORY / ".tools/supply_chain/bin/cosign"
_OWN = "refit.local/"


def _cosign(*arguments: str) -> None:
    # Not `run`: it may ask for the key's password.
    if not COSIGN.exists():
        raise ToolError(f"there is no {COSIGN}; run `tools/setup dist`")
    if subprocess.run([COSIGN, *arguments], stdout=subprocess.DEVNULL, check=False).returncode:
        raise ToolError(f"cosign {arguments[0]} failed, as it says above")


def _sign(images: list[str], key: str, insecure: bool) -> None:
    # By default cosign would publish the images' names and digests in Sigstore's transparency log.
    private = ["--use-signing-config=false", "--tlog-upload=false"]
    lenient = ["--allow-http-registry", "--allow-insecure-registry"] if insecure else []
    _cosign("sign", f"--key={key}", "--recursive", *private, *lenient, *images)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python3 -m tools.push", description=__doc__)
    parser.add_argument("layout", type=Path, help="what `make release-images` or `make images` wrote")
    parser.add_argument("registry", help="such as registry.example.com/team")
    parser.add_argument("--insecure", action="store_true", help="allow plain HTTP and unknown certificates")
    parser.add_argument("--key", help="sign with this key of cosign's: a file, or the URI of one in a KMS")
    options = parser.parse_args()
    registry = options.registry.rstrip("/")
    # A name without a dot or a port would be taken for an account on Docker Hub.
    if not re.fullmatch(
        r"(localhost|[\w-]+(\.[\w-]+)+|[\w-]+(?=:))(:\d+)?(/[a-z0-9][a-z0-9._-]*)*", registry
    ):
        raise ToolError(
            f"{registry!r} names no registry; give one such as REGISTRY=registry.example.com/team"
        )

    if options.key:
        # A key that cannot sign must not leave unsigned images.
        _cosign("public-key", f"--key={options.key}")

    flags = ["--all", "--preserve-digests", *(["--dest-tls-verify=false"] if options.insecure else [])]
    layout, pushed = Layout(options.layout), []
    for reference in layout.references():
        if reference.startswith(_OWN):
            target = f"{registry}/{reference.removeprefix(_OWN)}"
            run("skopeo", "copy", *flags, f"oci:.:{reference}", f"docker://{target}", cwd=options.layout)
            # By the digest of what was built, since someone else may move the tag.
            pushed.append(f"{target}@{layout.digest_of(reference)}")
            print(pushed[-1])
    if options.key:
        _sign(pushed, options.key, options.insecure)
    print(f"\nInstall the chart with --set image.repository={registry}/refit-operator", end=" ")
    print(f"--set agentImage.repository={registry}/refit-agent")


if __name__ == "__main__":
    run_main("push", main)
