"""The tarballs' plugin, alone in a root with no libraries, /etc, /proc or /dev, against a real API server."""

import json
import shutil

import pytest

from tests.harness.manifests import REBOOT, maintenance_policy, package, skyhook
from tools.common import ToolError, run, write
from tools.emulation import QEMU
from tools.sandbox.install import CRDS
from tools.sandbox.simulated.cluster import SimulatedCluster
from tools.systems import CROSS, NATIVE


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with SimulatedCluster(tmp_path_factory.mktemp("static") / "sandbox", 2, CRDS) as cluster:
        yield cluster


@pytest.fixture(params=[NATIVE, CROSS], ids=lambda system: system.architecture)
def refit(request, release, tmp_path):
    """Runs it with `tmp_path` for its root."""
    (tarball,) = release.glob(f"kubectl-refit*{request.param.architecture}.tar.gz")
    run("tar", "--extract", "--file", tarball, "--directory", tmp_path, "bin/kubectl-refit")
    write(tmp_path / "kernel.json", skyhook("kernel", {"driver": package(interrupt=REBOOT)}))
    enter = ["bwrap", "--clearenv", "--bind", tmp_path, "/", "--setenv", "KUBECONFIG", "/kubeconfig"]
    if request.param is CROSS:
        enter += ["--ro-bind", QEMU, "/qemu", "/qemu"]
    return lambda *arguments: run(*enter, "/bin/kubectl-refit", *arguments)


def connect(cluster, root, authority, host="127.0.0.1", is_named=True):
    """Puts the cluster's authority at that path, and writes a kubeconfig that names it or none."""
    (root / authority).parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(cluster.folder / "certificates/apiserver.crt", root / authority)
    kubeconfig = json.loads(cluster.kubeconfig.read_text())
    trust = {"certificate-authority": f"/{authority}"} if is_named else {}
    kubeconfig["clusters"][0]["cluster"] = {"server": f"https://{host}:{cluster.port}", **trust}
    write(root / "kubeconfig", kubeconfig)


def test_it_plans_a_rollout_in_a_zone_of_which_the_root_has_no_file(refit, cluster, tmp_path):
    connect(cluster, tmp_path, "ca.crt")
    window = {"start": "09:00", "end": "09:01", "timeZone": "Asia/Kathmandu"}
    write(tmp_path / "policy.json", maintenance_policy("fleet", windows=[window]))

    plan = refit("plan", "-f", "/policy.json", "-f", "/kernel.json")

    assert " 03:15 " in plan
    assert "node2" in plan


def test_it_finds_a_name_whatever_modules_the_machine_asks_for(refit, cluster, tmp_path):
    connect(cluster, tmp_path, "ca.crt", host="kubernetes.default.svc")
    write(tmp_path / "etc/hosts", "127.0.0.1 kubernetes.default.svc\n")
    write(tmp_path / "etc/nsswitch.conf", "hosts: resolve [UNAVAIL=return] files\n")

    assert "node2" in refit("plan", "-f", "/kernel.json")


@pytest.mark.parametrize("bundle", ["ssl/certs/ca-certificates.crt", "pki/tls/certs/ca-bundle.crt"])
def test_it_trusts_the_authorities_of_debian_or_red_hat(refit, cluster, tmp_path, bundle):
    connect(cluster, tmp_path, f"etc/{bundle}", is_named=False)

    assert "node2" in refit("plan", "-f", "/kernel.json")


def test_it_refuses_a_server_that_nobody_vouches_for(refit, cluster, tmp_path):
    connect(cluster, tmp_path, "ca.crt", is_named=False)

    with pytest.raises(ToolError, match="certificate"):
        refit("node", "status")
