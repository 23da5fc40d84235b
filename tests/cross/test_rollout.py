"""The other architecture's operator, agent, examples and plugin, on real nodes that run them under QEMU."""

import pytest

from tests.harness.admin import ALL_NODES
from tests.harness.manifests import ONE_AT_A_TIME, REBOOT, package, skyhook
from tests.harness.real import admin_of, real_cluster
from tools.emulation import QEMU


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, binaries):
    with real_cluster(tmp_path_factory.mktemp("cross"), binaries) as cluster:
        yield cluster


@pytest.fixture
def admin(cluster, binaries):
    with admin_of(cluster, binaries / "static") as admin:
        yield admin


def test_a_package_reboots_three_nodes_one_at_a_time(admin, cluster):
    example = package("refit.local/examples/reboot", interrupt=REBOOT, configMap={"environment": "ARM=1\n"})
    admin.apply(skyhook("emulated", {"environment": example}, interruptionBudget=ONE_AT_A_TIME))

    admin.wait_until_complete("emulated")

    admin.assert_rebooted_one_at_a_time()
    for node in ALL_NODES:
        assert "ARM=1" in cluster.on_node(node, "systemctl", "show-environment").split()


def test_a_command_sees_the_operator_and_the_agent_under_qemu(admin):
    script = "for process in /proc/[0-9]*; do echo $(readlink $process/exe) $(cat $process/comm); done"

    processes = admin.refit("run", "--all", "-y", "--", "sh", "-c", script)

    assert f"{QEMU.name} refit-operator" in processes
    assert f"{QEMU.name} refit-agent" in processes
