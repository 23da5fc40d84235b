"""The set-up script on a pretended machine: its package manager and its downloads are stand-ins."""

import shutil
import subprocess

import pytest

from tools.common import REPOSITORY, write

ORDINARY_PROGRAMS = (
    "bash",
    "chmod",
    "cut",
    "dirname",
    "env",
    "grep",
    "gzip",
    "mkdir",
    "rm",
    "sha256sum",
    "tar",
)

STAND_INS = {
    "dpkg": "echo amd64",
    "uname": "echo x86_64",
    "sudo": 'exec "$@"',
    "dpkg-query": 'grep -qxF "$4" "$MACHINE/missing" || printf installed',
    "apt-get": 'echo "$*" >>"$MACHINE/apt.log"; [ "$2" != download ] || : >servers.deb',
    "dpkg-deb": """
        mkdir -p "$3/usr/bin"
        for name in promtool docker-registry; do /bin/cp "$0" "$3/usr/bin/$name"; done
    """,
    # Every download is the same archive, and every list of checksums has its sum.
    "curl": """
        echo "$*" >>"$MACHINE/curl.log"
        if [ "$5" = --output ]; then /bin/cp "$MACHINE/release.tar.gz" "$6"; else /bin/cat "$MACHINE/sums"; fi
    """,
}


class Machine:
    def __init__(self, folder):
        self.folder = folder
        write(folder / "tools/setup", (REPOSITORY / "tools/setup").read_text(), 0o755)
        write(folder / "tools/unpack", '#!/bin/sh\necho "$*" >>"$MACHINE/unpack.log"\n', 0o755)
        write(folder / "missing", "")
        for name, script in STAND_INS.items():
            write(folder / "bin" / name, f"#!/bin/sh\n{script}\n", 0o755)
        for name in ORDINARY_PROGRAMS:
            (folder / "bin" / name).symlink_to(shutil.which(name))
        for name in ("etcd", "helm", "ruff"):
            write(folder / "release" / name, name, 0o755)
        bare = ("actionlint", "flux", "syft")  # Their archives have no folder.
        for name in bare:
            write(folder / name, name, 0o755)
        archive = folder / "release.tar.gz"
        subprocess.run(["tar", "-czf", archive, "-C", folder, "release", *bare], check=True)
        write(folder / "sums", subprocess.check_output(["sha256sum", archive], text=True))

    def set_up(self, *groups, **env):
        env = {"PATH": self.folder / "bin", "MACHINE": self.folder, **env}
        command = [self.folder / "tools/setup", *groups]
        return subprocess.run(command, env=env, capture_output=True, text=True, check=False)


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path)


def test_only_missing_packages_are_installed_and_none_may_be_removed(machine):
    write(machine.folder / "missing", "ccache\nlibre2-dev\n")

    result = machine.set_up("build")

    assert "installing with apt: ccache libre2-dev" in result.stderr
    install = (machine.folder / "apt.log").read_text().splitlines()[-1]
    assert install == "-qq install --yes --no-remove --no-install-recommends ccache libre2-dev"


@pytest.mark.parametrize(
    ("own", "other", "compiler"),
    [("amd64", "arm64", "g++-aarch64-linux-gnu"), ("arm64", "amd64", "g++-x86-64-linux-gnu")],
)
def test_of_the_other_architecture_only_the_compiler_is_installed(machine, own, other, compiler):
    write(machine.folder / "bin/dpkg", f"#!/bin/sh\necho {own}\n", 0o755)
    write(machine.folder / "missing", f"{compiler}\nqemu-user-static\nlibssl-dev\n")

    result = machine.set_up("cross", "emulation")

    assert result.stderr == f"setup: installing with apt: {compiler}\n"
    libraries, qemu = (line.split()[1:] for line in (machine.folder / "unpack.log").read_text().splitlines())
    assert libraries[0] == other and "libssl-dev" in libraries
    assert qemu == [own, "qemu-user-static"]


def test_releases_are_downloaded_once(machine):
    assert machine.set_up().returncode == 0
    downloads = (machine.folder / "curl.log").read_text()

    again = machine.set_up()

    assert (machine.folder / ".tools/kubernetes/bin/helm").read_text() == "helm"
    assert (machine.folder / ".tools/ruff/bin/ruff").read_text() == "ruff"
    assert (again.returncode, again.stderr) == (0, "")
    assert (machine.folder / "curl.log").read_text() == downloads


def test_a_download_with_another_checksum_is_refused_every_time(machine):
    write(machine.folder / "sums", "0" * 64)

    for _ in range(2):
        result = machine.set_up("sandbox")
        assert result.returncode == 1
        assert "does not match the checksum" in result.stderr


def test_a_failure_of_micromamba_comes_with_its_reason(machine):
    write(machine.folder / "bin/micromamba", "#!/bin/sh\necho no such certificate; exit 1\n", 0o755)

    result = machine.set_up("lint")

    assert result.returncode == 1
    assert "could not install ruff=" in result.stderr
    assert "no such certificate" in result.stderr


def test_an_incomplete_k8s_bin_is_named_with_what_it_lacks(machine):
    result = machine.set_up("sandbox", K8S_BIN=machine.folder / "release")

    assert result.returncode == 1
    assert "which has no kube-apiserver" in result.stderr
