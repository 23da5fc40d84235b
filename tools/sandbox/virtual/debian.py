"""The Debian that virtual machines start from. It is made once, and kept in .tools."""

import fcntl
import shutil
from pathlib import Path

from tools.common import REPOSITORY, STANDARD_PATH, ToolError, run, write

_SUITE = "bookworm"
_PACKAGES = (
    "linux-image-cloud-amd64,initramfs-tools,zstd,grub2-common,grub-pc-bin,systemd-sysv,udev,dbus,kmod,procps,"
    "openssh-server,iproute2,nftables,containerd,runc,containernetworking-plugins"
)


def _mirror() -> str:
    """The one that this machine's apt uses."""
    sources = run("apt-get", "indextargets", "--format=$(REPO_URI)", "Label: Debian", "Component: main")
    if not sources:
        raise ToolError("apt knows no mirror of Debian; add one to its sources, and run `apt-get update`")
    return sources.split()[0]


def _bootstrap(root: Path) -> None:
    # In namespaces, so that no mount or process of a package's scripts outlives it.
    apart = ["unshare", "--mount", "--net", "--pid", "--fork", "--kill-child", "env", f"PATH={STANDARD_PATH}"]
    first_stage = ["debootstrap", "--foreign", "--variant=minbase", f"--include={_PACKAGES}"]
    run("env", f"PATH={STANDARD_PATH}", *first_stage, _SUITE, root, _mirror())
    # Otherwise the initramfs holds every driver, and takes long to load.
    write(root / "etc/initramfs-tools/conf.d/sandbox", "MODULES=list\n")
    write(root / "usr/share/initramfs-tools/modules.d/sandbox", "virtio_pci\nvirtio_blk\n")
    run(*apart, "chroot", root, "/debootstrap/debootstrap", "--second-stage")
    run(*apart, "chroot", root, "apt-get", "clean")


def debian_root() -> Path:
    folder = (REPOSITORY / ".tools/debian").resolve()
    root, pins, wanted = folder / "root", folder / "pins", f"{_SUITE} {_PACKAGES}"
    folder.mkdir(
        mode=0o700, parents=True, exist_ok=True
    )  # It holds set-user-ID programs that get no updates.
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not pins.exists() or pins.read_text() != wanted:
            print(f"Installing Debian into {root}, for the virtual machines.")
            pins.unlink(missing_ok=True)
            shutil.rmtree(root, ignore_errors=True)
            _bootstrap(root)
            pins.write_text(wanted)  # Last, so that an interrupted installation starts again.
    return root
