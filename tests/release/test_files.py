"""What `make dist`, `make install` and `make push` give."""

import hashlib
import json
import sys
import urllib.request

import pytest

from tools.common import REPOSITORY, Server, ToolError, run, wait_for, write
from tools.dist import write_release
from tools.images import VERSION, pack_all
from tools.oci import Layout
from tools.sandbox.cluster import kubernetes_programs
from tools.sandbox.simulated.cluster import free_port


def test_the_checksums_cover_every_file(release):
    checked = run("sha256sum", "--check", "SHA256SUMS", cwd=release).splitlines()
    assert len(checked) == len(list(release.iterdir())) - 1 == 7


def test_the_krew_manifest_names_the_tarball_and_its_program(release, tmp_path):
    (tarball,) = release.glob("kubectl-refit*.tar.gz")
    manifest = (release / "krew-refit.yaml").read_text()
    assert f"https://example.test/files/{tarball.name}" in manifest
    assert hashlib.sha256(tarball.read_bytes()).hexdigest() in manifest

    run("tar", "--extract", "--file", tarball, "--directory", tmp_path)
    assert VERSION in run(tmp_path / manifest.rpartition("bin: ")[2].strip(), "version", "--client-only")


@pytest.mark.parametrize("name", ["refit", "skyhook", "nodewright"])
def test_kubectl_finds_and_completes_the_plugin_under_each_name(installed, name):
    kubectl = ["env", f"PATH={installed}", "KUBECONFIG=/dev/null", kubernetes_programs() / "kubectl"]
    assert VERSION in run(*kubectl, name, "version", "--client-only")
    assert run(*kubectl, "__complete", name, "rollo").split()[0] == "rollout"


def test_the_plugin_finds_its_agent_which_is_off_the_path(installed, tmp_path):
    run(installed / "kubectl-refit", "package", "init", tmp_path / "tuning")
    assert "Would test" in run(
        installed / "kubectl-refit", "package", "test", tmp_path / "tuning", "--root=x", "--dry-run"
    )
    assert not (installed / "refit-agent").exists()


def test_the_deb_names_its_libraries_and_the_licences_are_there(release):
    assert "libcurl4" in run("dpkg-deb", "--field", next(release.glob("*.deb")), "Depends")
    licences = run("tar", "--list", "--file", next(release.glob("refit-licences*"))).split()
    assert {"refit", "libcurl4", "libre2-dev", "libc6", "common-licenses/LGPL-2.1"} <= set(licences)


def test_a_folder_that_is_no_release_is_not_replaced(binaries, tmp_path):
    write(tmp_path / "mine", "precious")
    write(tmp_path / "SHA256SUMS", "")
    with pytest.raises(ToolError, match="something other than a release"):
        write_release(binaries, tmp_path, "")
    assert (tmp_path / "mine").exists()


def test_the_images_reach_a_real_registry(binaries, tmp_path):
    pack_all(Layout(tmp_path / "images"), binaries)
    address = f"127.0.0.1:{free_port()}"
    storage = {"filesystem": {"rootdirectory": str(tmp_path / "blobs")}}
    write(tmp_path / "registry.json", {"version": "0.1", "storage": storage, "http": {"addr": address}})
    command = [REPOSITORY / ".tools/servers/usr/bin/docker-registry", "serve", tmp_path / "registry.json"]
    with Server(command, tmp_path / "log"):
        wait_for("the registry", lambda: "listening on" in (tmp_path / "log").read_text())
        push = [sys.executable, "-m", "tools.push", tmp_path / "images"]
        run(*push, f"{address}/team", "--insecure", cwd=REPOSITORY)

        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        for image in ("refit-operator", "refit-agent"):
            assert json.load(direct.open(f"http://{address}/v2/team/{image}/tags/list"))["tags"] == [VERSION]
