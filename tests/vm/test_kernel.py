"""Changes that need a kernel of the node's own."""

import pytest

from tests.harness.manifests import REBOOT
from tests.harness.virtual import VM, on_vm, shell


def test_a_kernel_parameter_is_in_force_after_one_reboot(admin, cluster):
    scripts = {
        "config.sh": "mkdir -p /etc/default/grub.d\n"
        "echo 'GRUB_CMDLINE_LINUX_DEFAULT=hugepages=8' >/etc/default/grub.d/pages.cfg && update-grub",
        "post_interrupt_check.sh": "grep -w hugepages=8 /proc/cmdline",
    }
    assert "hugepages=8" not in shell(cluster, "cat /proc/cmdline")

    admin.apply(on_vm("parameter", scripts, interrupt=REBOOT))
    admin.wait_until_complete("parameter")

    assert "hugepages=8" in shell(cluster, "cat /proc/cmdline").split()
    assert shell(cluster, "cat /proc/sys/vm/nr_hugepages") == "8\n"
    assert admin.reboots()[VM] == 1
    assert len(admin.history.boot_ids[VM]) == 2
    assert admin.history.cordons == {VM: 1}
    assert not admin.history.interrupted_undrained
    assert "erroring" not in admin.history.statuses


def test_a_module_is_loaded_and_a_sysctl_set_with_no_reboot(admin, cluster):
    scripts = {
        "apply.sh": "modprobe dummy numdummies=2",
        "config.sh": "echo vm.max_map_count=1048576 >/etc/sysctl.d/maps.conf",
    }
    state = "ls /sys/class/net | grep dummy || true; sysctl -n vm.max_map_count"
    assert shell(cluster, state).split() == ["65530"]

    admin.apply(on_vm("module", scripts, interrupt={"type": "restartAllServices"}))
    admin.wait_until_complete("module")

    assert shell(cluster, state).split() == ["dummy0", "dummy1", "1048576"]
    assert admin.reboots()[VM] == 0


@pytest.fixture
def state_on_tmpfs(cluster):
    folder = "/var/lib/skyhook"
    shell(cluster, f"mkdir -p {folder}; echo tmpfs {folder} tmpfs >>/etc/fstab; mount {folder}")
    yield folder
    shell(cluster, f"sed -i /skyhook/d /etc/fstab; umount --lazy {folder}")


def test_a_node_whose_state_is_on_tmpfs_reboots_once_and_finishes(admin, cluster, state_on_tmpfs):
    stages = ("apply", "config", "post_interrupt")
    scripts = {f"{stage}.sh": f"echo {stage} >>/var/log/stages" for stage in stages}
    shell(cluster, f"touch {state_on_tmpfs}/witness")

    admin.apply(on_vm("forgetful", scripts, interrupt=REBOOT))
    admin.wait_until_complete("forgetful")

    assert shell(cluster, f"ls {state_on_tmpfs}; stat -f -c %T {state_on_tmpfs}") == "forgetful\ntmpfs\n"
    assert tuple(shell(cluster, "cat /var/log/stages").split()) == stages
    assert admin.reboots()[VM] == 1
    assert "erroring" not in admin.history.statuses
