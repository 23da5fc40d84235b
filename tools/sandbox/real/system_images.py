"""The images that Kubernetes itself needs, made from local programs under their usual names."""

import shutil
from pathlib import Path

from tools.common import STANDARD_PATH, run
from tools.oci import Layout, Root

PAUSE_IMAGE = "registry.k8s.io/pause:3.10.1"
BUSYBOX_IMAGE = "docker.io/library/busybox:latest"


def kubernetes_version(programs: Path) -> str:
    return run(programs / "kubeadm", "version", "-o", "short").strip().split("-")[0].split("+")[0]


def etcd_version(programs: Path) -> str:
    return run(programs / "etcd", "--version").split()[2]


def _installed(program: str) -> Path:
    return Path(shutil.which(program, path=STANDARD_PATH) or program)


def _add_busybox(root: Root) -> None:
    busybox = _installed("busybox")
    root.add_program(busybox, "/bin/busybox")
    for applet in set(run(busybox, "--list").split()) - {"busybox"}:
        root.place(f"/bin/{applet}").symlink_to("busybox")
    root.place("/tmp").mkdir()


def pack_system_images(layout: Layout, programs: Path) -> None:
    with layout.build(BUSYBOX_IMAGE) as root:
        _add_busybox(root)
    with layout.build(PAUSE_IMAGE, ["sh", "-c", "trap 'exit 0' TERM INT; sleep 2147483647 & wait"]) as root:
        _add_busybox(root)
    layout.add_tag(PAUSE_IMAGE, "registry.k8s.io/pause:3.10")

    with layout.build(f"registry.k8s.io/etcd:{etcd_version(programs)}") as root:
        root.add_program(programs / "etcd", "/usr/local/bin/etcd")
    version = kubernetes_version(programs)
    for name in ("kube-apiserver", "kube-controller-manager", "kube-scheduler", "kube-proxy"):
        with layout.build(f"registry.k8s.io/{name}:{version}") as root:
            root.add_program(programs / name, f"/usr/local/bin/{name}")
            if name == "kube-proxy":
                root.add_program(_installed("nft"), "/usr/sbin/nft")
