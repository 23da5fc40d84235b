"""The images that Kubernetes itself needs, made from local programs under their usual names."""

import shutil
from pathlib import Path

from tools.common import STANDARD_PATH, run, write
from tools.images import add_copying_programs
from tools.oci import Layout, Root

PAUSE_IMAGE = "registry.k8s.io/pause:3.10.1"
BUSYBOX_IMAGE = "docker.io/library/busybox:latest"
NODE_PROGRAMS = ("kubeadm", "kubectl", "kubelet")

# Before an upgrade, kubeadm checks the cluster with a Job that runs `pause -v`.
_PAUSE = """\
#!/bin/sh
[ "$1" = -v ] && exit
trap 'exit 0' TERM INT
sleep 2147483647 &
wait
"""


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
    with layout.build(PAUSE_IMAGE, ["/pause"]) as root:
        _add_busybox(root)
        write(root.place("/pause"), _PAUSE, 0o755)
    layout.add_tag(PAUSE_IMAGE, "registry.k8s.io/pause:3.10")

    with layout.build(f"registry.k8s.io/etcd:{etcd_version(programs)}") as root:
        root.add_program(programs / "etcd", "/usr/local/bin/etcd")
    pack_components(layout, programs)


def pack_components(layout: Layout, programs: Path) -> None:
    version = kubernetes_version(programs)
    for name in ("kube-apiserver", "kube-controller-manager", "kube-scheduler", "kube-proxy"):
        with layout.build(f"registry.k8s.io/{name}:{version}") as root:
            root.add_program(programs / name, f"/usr/local/bin/{name}")
            if name == "kube-proxy":
                root.add_program(_installed("nft"), "/usr/sbin/nft")
                # Without it nft lists "6" for "tcp", and a restarted kube-proxy deletes its own rules.
                root.add_file(Path("/etc/protocols"), "/etc/protocols")


def binaries_image(programs: Path) -> str:
    return f"refit.local/kubernetes-binaries:{kubernetes_version(programs)}"


def pack_binaries(layout: Layout, programs: Path) -> None:
    """What an upgrade installs on each node, in /bin."""
    with layout.build(binaries_image(programs)) as root:
        add_copying_programs(root)
        for program in NODE_PROGRAMS:
            root.add_program(programs / program, f"/bin/{program}")
