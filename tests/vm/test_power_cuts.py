"""The machine loses all that it has not synced. Whatever Refit counts as done must still be so."""

import pytest

from tests.harness.manifests import on_node
from tests.harness.operations import custom, wait_for_end
from tests.harness.virtual import VM, on_vm, shell

# The first time, it lasts until the power is cut, which empties /run.
HANG = "touch /run/hanging; while [ -e /run/first-boot ]; do sleep 1; done"


@pytest.fixture(autouse=True)
def writes_stay_in_memory(cluster):
    """Until somebody syncs them, where the kernel would write them out after 30 s."""
    shell(cluster, "rm -f /run/hanging; touch /run/first-boot; sync; sysctl vm.dirty_writeback_centisecs=0")


def cut_power_once_hanging(cluster):
    shell(cluster, "timeout 900 sh -c 'until [ -e /run/hanging ]; do sleep 1; done'")
    cluster.cut_power(VM)
    cluster.power_on(VM)
    cluster.wait_for_boot(VM)


def test_a_stage_that_was_done_keeps_its_writes_and_the_one_that_was_cut_runs_again(admin, cluster):
    scripts = {"apply.sh": "echo applied >>/etc/done", "config.sh": f"echo configured >>/etc/cut; {HANG}"}

    admin.apply(on_vm("cut", scripts))
    cut_power_once_hanging(cluster)
    admin.wait_until_complete("cut")

    # Each ran once, as far as the disk knows: the first run of config.sh is lost.
    assert shell(cluster, "cat /etc/done /etc/cut") == "applied\nconfigured\n"


def test_a_command_that_succeeded_keeps_its_writes(admin, cluster):
    commands = [{"exec": {"command": ["sh", "-c", line]}} for line in ("echo ran >>/etc/command", HANG)]

    admin.apply(custom("cut", *commands, nodeSelector=on_node(VM), disruption="None"))
    cut_power_once_hanging(cluster)

    assert wait_for_end(admin, "cut") == "Failed"
    assert shell(cluster, "cat /etc/command") == "ran\n"
