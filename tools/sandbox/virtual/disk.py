"""A virtual machine's disks, and its boot loader."""

from pathlib import Path

from tools.common import STANDARD_PATH, run, write
from tools.sandbox.real.network import HUB_ADDRESS, Node
from tools.sandbox.virtual.debian import debian_root
from tools.sandbox.virtual.machine import BOOT_LOADER, KEY, ROOT_DISK, RUNTIME_DISK

# Guarding against the processor's faults only slows an emulated one.
_PARAMETERS = "console=ttyS0 quiet net.ifnames=0 mitigations=off"
_FILE_SYSTEMS = """\
/dev/vda / ext4 defaults 0 1
# The end of any container syncs the disk under its overlay, which would hide a sync that Refit forgot.
/dev/vdb /var/lib/containerd ext4 defaults 0 2
# containerd 1.6 can never stop a pod whose file here a power cut has torn.
tmpfs /var/lib/cni tmpfs defaults 0 0
"""
_ASSEMBLE = f"""\
mkdir root top work
mount -t overlay disk -o "$1" root
cp -r root/usr/lib/grub/i386-pc root/boot/grub
chroot root grub-mkimage --format=i386-pc --prefix='(hd0)/boot/grub' biosdisk ext2 normal >{BOOT_LOADER}
mke2fs -q -t ext4 -d root {ROOT_DISK} 16G
mke2fs -q -t ext4 {RUNTIME_DISK} 16G
"""


def _settings(node: Node) -> dict[str, str]:
    return {
        # The disk has no partitions. `update-grub` replaces this menu, as on any Debian.
        "boot/grub/grub.cfg": f"linux /vmlinuz root=/dev/vda {_PARAMETERS}\ninitrd /initrd.img\nboot\n",
        "etc/default/grub": f'GRUB_TIMEOUT=0\nGRUB_TERMINAL=console\nGRUB_CMDLINE_LINUX="{_PARAMETERS}"\n',
        "etc/fstab": _FILE_SYSTEMS,
        "etc/modules-load.d/sandbox.conf": "overlay\n",
        # What the kubelet and kubeadm insist on.
        "etc/sysctl.d/sandbox.conf": (
            "net.ipv4.ip_forward=1\nvm.overcommit_memory=1\nkernel.panic=10\nkernel.panic_on_oops=1\n"
        ),
        "etc/systemd/network/eth0.network": (
            f"[Match]\nName=eth0\n[Network]\nAddress={node.address}/24\nGateway={HUB_ADDRESS}\n"
        ),
        "etc/systemd/system/multi-user.target.d/network.conf": "[Unit]\nWants=systemd-networkd.service\n",
        "etc/ssh/sshd_config.d/sandbox.conf": "UsePAM no\n",
    }


def make_disks(folder: Path, node: Node, shared: Path) -> None:
    """Of Debian, the files in `shared` and those in the folder's `upper`, which it adds to."""
    own = folder / "upper"
    for path, content in _settings(node).items():
        write(own / path, content)
    run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / KEY)
    write(own / "root/.ssh/authorized_keys", (folder / f"{KEY}.pub").read_text(), 0o600)

    # The layers go by relative names, since an overlay's options cannot hold every path.
    (folder / "debian").symlink_to(debian_root())
    layers = f"lowerdir=upper:../{shared.name}:debian,upperdir=top,workdir=work"
    run("env", f"PATH={STANDARD_PATH}", "unshare", "--mount", "sh", "-ec", _ASSEMBLE, "-", layers, cwd=folder)
