"""What `make dist` and `make install` give."""

import hashlib
import json
import re

import pytest

from tools.common import ToolError, run, write
from tools.dist import write_release
from tools.images import EXAMPLES, VERSION
from tools.sandbox.cluster import kubernetes_programs
from tools.systems import CROSS, NATIVE

each_system = pytest.mark.parametrize("system", [NATIVE, CROSS], ids=lambda system: system.architecture)


def test_the_checksums_cover_every_file(release):
    checked = run("sha256sum", "--check", "SHA256SUMS", cwd=release).splitlines()
    assert len(checked) == len(list(release.iterdir())) - 1 == 9 + len(list(EXAMPLES.glob("*/package")))


@each_system
def test_the_krew_manifest_names_each_tarball_and_its_program(release, system, tmp_path):
    (tarball,) = release.glob(f"kubectl-refit*{system.architecture}.tar.gz")
    entry = rf'arch: {system.architecture}}}\s+uri: "(.*)"\s+sha256: "(.*)"\s+bin: (.*)'
    uri, digest, plugin = re.search(entry, (release / "krew-refit.yaml").read_text()).groups()
    assert uri == f"https://example.test/files/{tarball.name}"
    assert digest == hashlib.sha256(tarball.read_bytes()).hexdigest()

    run("tar", "--extract", "--file", tarball, "--directory", tmp_path)
    for program in (plugin, "libexec/refit/refit-agent"):
        assert (tmp_path / program).read_bytes()[18] == system.elf_machine


@each_system
@pytest.mark.parametrize(
    ("image", "package"),
    [("operator", "libcurl4"), ("agent", "libssl-dev"), ("example-reboot", "coreutils")],
)
def test_an_sbom_gives_the_version_of_what_is_in_its_image(release, system, image, package):
    member = f"refit-{image}_{system.architecture}.spdx.json"
    sbom = json.loads(run("tar", "--extract", "--to-stdout", "--file", next(release.glob("*sboms*")), member))

    (entry,) = (each for each in sbom["packages"] if each["name"] == package)
    assert entry["versionInfo"] == run(*system.dpkg_query("--show", "--showformat=${Version}", package))
    assert entry["licenseDeclared"] != "NOASSERTION"
    assert f"arch={system.architecture}&distro=debian-12" in json.dumps(entry["externalRefs"])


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
    for name in ("refit", "libcurl4", "libre2-dev", "libnghttp2-dev", "libc6", "common-licenses/LGPL-2.1"):
        assert {f"amd64/{name}", f"arm64/{name}"} <= set(licences)


def test_a_folder_that_is_no_release_is_not_replaced(binaries, images, tmp_path):
    write(tmp_path / "mine", "precious")
    write(tmp_path / "SHA256SUMS", "")
    with pytest.raises(ToolError, match="something other than a release"):
        write_release([binaries], images, tmp_path, "")
    assert (tmp_path / "mine").exists()
