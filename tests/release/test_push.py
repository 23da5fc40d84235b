"""`make push`, to a real registry in a network of its own, from which nothing can reach Sigstore."""

import json
import sys

import pytest

from tools.common import REPOSITORY, Server, ToolError, run, wait_for, write
from tools.images import VERSION
from tools.push import COSIGN

ADDRESS = "127.0.0.1:5000"


@pytest.fixture
def beside_registry(tmp_path):
    """Runs a command in the registry's network, and gives all that it printed."""
    storage = {"filesystem": {"rootdirectory": str(tmp_path / "blobs")}}
    write(tmp_path / "registry.json", {"version": "0.1", "storage": storage, "http": {"addr": ADDRESS}})
    alone = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    serve = [REPOSITORY / ".tools/servers/usr/bin/docker-registry", "serve", tmp_path / "registry.json"]
    with Server([*alone, *serve], tmp_path / "log") as registry:
        wait_for("the registry", lambda: "listening on" in (tmp_path / "log").read_text())
        enter = ["nsenter", f"--target={registry.process.pid}", "--user", "--net", "--preserve-credentials"]
        env = ["env", f"HOME={tmp_path}", f"PYTHONPATH={REPOSITORY}", "COSIGN_PASSWORD=secret"]
        yield lambda *command: run(*enter, *env, "sh", "-c", '"$@" 2>&1', "sh", *command, cwd=tmp_path)


def push(images, *flags):
    return [sys.executable, "-m", "tools.push", images.folder, f"{ADDRESS}/team", "--insecure", *flags]


def inspect(image, *flags):
    return ["skopeo", "inspect", "--tls-verify=false", *flags, f"docker://{ADDRESS}/team/{image}"]


def test_each_image_arrives_for_both_architectures_with_their_sboms(beside_registry, images):
    beside_registry(*push(images))

    for image in (f"refit-operator:{VERSION}", f"refit-agent:{VERSION}", "examples/reboot:1.0.0"):
        manifests = json.loads(beside_registry(*inspect(image, "--raw")))["manifests"]
        described = {each.get("annotations", {}).get("vnd.docker.reference.digest") for each in manifests}
        for architecture in ("amd64", "arm64"):
            (chosen,) = (each for each in manifests if each["platform"]["architecture"] == architecture)
            assert chosen["digest"] in described
            settings = beside_registry(*inspect(image, "--config", f"--override-arch={architecture}"))
            assert json.loads(settings)["architecture"] == architecture


def test_only_the_signers_key_verifies_an_image(beside_registry, images):
    for name in ("mine", "other"):
        beside_registry(COSIGN, "generate-key-pair", f"--output-key-prefix={name}")
    beside_registry(COSIGN, "trusted-root", "create", "--out=nobody.json")

    printed = beside_registry(*push(images, "--key=mine.key"))

    assert "sigstore.dev" not in printed
    verify = [
        COSIGN,
        "verify",
        "--insecure-ignore-tlog",
        "--trusted-root=nobody.json",
        "--allow-http-registry",
    ]
    for reference in images.references():
        pushed = reference.replace("refit.local", f"{ADDRESS}/team")
        assert images.digest_of(reference) in beside_registry(*verify, "--key=mine.pub", pushed)
    for each in images.document(images.digest_of(reference))["manifests"]:
        beside_registry(*verify, "--key=mine.pub", f"{pushed.rpartition(':')[0]}@{each['digest']}")
    with pytest.raises(ToolError, match=r"no matching|failed to verify"):
        beside_registry(*verify, "--key=other.pub", pushed)


def test_nothing_is_pushed_with_a_key_that_cannot_sign(beside_registry, images, tmp_path):
    write(tmp_path / "broken.key", "not a key")

    with pytest.raises(ToolError, match="cosign public-key failed"):
        beside_registry(*push(images, "--key=broken.key"))

    assert not list(tmp_path.glob("blobs/**/repositories"))
