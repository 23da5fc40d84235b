"""The nodes' disks: overlays on a shared skeleton and on this machine's /usr, which is never written."""

import json
import os
import shutil
import uuid
from pathlib import Path

from tools.common import STANDARD_PATH, Json, run, write
from tools.sandbox.real.network import HUB_ADDRESS, REGISTRY_PORT, Node
from tools.sandbox.real.system_images import NODE_PROGRAMS, PAUSE_IMAGE

# A named pipe in each node's folder. The hub listens at it while the node is off.
POWER_BUTTON = "power-button"

CONTAINERD_CONFIG = f"""\
version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "{PAUSE_IMAGE}"
restrict_oom_score_adj = true
disable_apparmor = true
cni.bin_dir = "/usr/lib/cni"
[plugins."io.containerd.grpc.v1.cri".registry.mirrors."*"]
endpoint = ["http://{HUB_ADDRESS}:{REGISTRY_PORT}"]
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
runtime_type = "io.containerd.runc.v2"
options.SystemdCgroup = true
"""

CONTAINERD_UNIT = f"""\
[Service]
Type=notify
Delegate=yes
KillMode=process
Restart=always
RestartSec=1
Environment=PATH={STANDARD_PATH}
ExecStart=/usr/bin/containerd
"""

KUBELET_UNIT = f"""\
[Unit]
After=containerd.service
ConditionPathExists=/var/lib/kubelet/config.yaml
[Service]
Restart=always
RestartSec=1
Environment=PATH={STANDARD_PATH}
EnvironmentFile=/var/lib/kubelet/kubeadm-flags.env
ExecStart=/usr/bin/kubelet $KUBELET_KUBEADM_ARGS --config=/var/lib/kubelet/config.yaml \\
  --kubeconfig=/etc/kubernetes/kubelet.conf --bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf
"""


def _container_defaults() -> Json:
    spec: Json = json.loads(run("ctr", "oci", "spec"))
    del spec["process"]["rlimits"]  # The machine may not allow raising them.
    spec["hooks"] = {"createContainer": [{"path": "/etc/containerd/guard", "env": [f"PATH={STANDARD_PATH}"]}]}
    return spec


def make_kubernetes_layer(layer: Path, nodes: list[Node], programs: Path) -> None:
    """What every node has, be it a virtual machine or not."""
    (layer / "usr/bin").mkdir(parents=True)
    # Where Kubernetes' own packages put them. A node that replaces one changes only its own disk.
    for program in NODE_PROGRAMS:
        shutil.copy(programs / program, layer / "usr/bin")
    (layer / "etc/kubernetes/manifests").mkdir(
        parents=True
    )  # A kubelet that misses it logs that each second.
    settings = {
        "hosts": "127.0.0.1 localhost\n" + "".join(f"{node.address} {node.name}\n" for node in nodes),
        "resolv.conf": "nameserver 127.0.0.1\n",
        "containerd/config.toml": CONTAINERD_CONFIG,
        "systemd/system/multi-user.target.d/sandbox.conf": (
            "[Unit]\nWants=systemd-journal-flush.service containerd.service kubelet.service\n"
        ),
        "systemd/system/containerd.service": CONTAINERD_UNIT,
        "systemd/system/kubelet.service": KUBELET_UNIT,
    }
    for path, content in settings.items():
        write(layer / "etc" / path, content)


def make_base(base: Path) -> None:
    """The skeleton of the nodes that share this machine's kernel."""
    for folder in ("dev", "etc", "mnt", "opt", "proc", "root", "run", "sys", "tmp", "usr"):
        (base / folder).mkdir(parents=True)
    for folder in ("lib/containerd", "log/journal", "tmp"):
        (base / "var" / folder).mkdir(parents=True)
    for folder in ("bin", "sbin", "lib", "lib64"):
        (base / folder).symlink_to(f"usr/{folder}")
    (base / "var/run").symlink_to("/run")
    run("cp", "-a", "/etc/alternatives", "/etc/ld.so.cache", "/etc/os-release", base / "etc")
    write(base / "etc/containerd/guard", Path(__file__).with_name("guard.sh").read_text(), 0o755)
    settings: dict[str, str | Json] = {
        "passwd": "root:x:0:0::/root:/bin/bash\n",
        "group": "root:x:0:\n",
        "containerd/config.toml": CONTAINERD_CONFIG + 'base_runtime_spec = "/etc/containerd/spec.json"\n',
        "containerd/spec.json": _container_defaults(),
        "systemd/journald.conf": "[Journal]\nReadKMsg=no\nAudit=no\nSystemMaxUse=64M\n",
        "systemd/system.conf": "[Manager]\nDefaultTimeoutStopSec=10\nDefaultStartLimitIntervalSec=0\n",
    }
    for path, content in settings.items():
        write(base / "etc" / path, content)


def _make_usr_layer(layer: Path) -> None:
    # Hides this machine's local programs, and everything that systemd would start by itself.
    hidden = ["local", "lib/sysctl.d", "lib/systemd/system-generators", "lib/systemd/system-shutdown"]
    hidden += [str(path.relative_to("/usr")) for path in Path("/usr/lib/systemd/system").glob("*.wants")]
    for folder in hidden:
        (layer / folder).mkdir(parents=True)
        os.setxattr(layer / folder, "trusted.overlay.opaque", b"y")
    for folder in ("local/bin", "sbin"):
        (layer / folder).mkdir()
    # The machine's own may belong to another init system, or be missing.
    for program in ("halt", "poweroff", "reboot", "shutdown"):
        (layer / "sbin" / program).symlink_to("/usr/bin/systemctl")


def make_overlays(folder: Path) -> None:
    """What the node writes ends up in `upper` and `usr-upper`, and outlives its reboots."""
    for name in ("root", "work", "usr-work", "containerd"):
        (folder / name).mkdir(parents=True)
    _make_usr_layer(folder / "usr-upper")


def make_identity(root: Path, node: Node) -> None:
    addresses = {
        "type": "host-local",
        "dataDir": "/run/cni-ipam",
        "subnet": node.pod_subnet,
        "routes": [{"dst": "0.0.0.0/0"}],
    }
    etc = root / "etc"
    write(etc / "hostname", f"{node.name}\n")
    write(etc / "machine-id", f"{uuid.uuid4().hex}\n")
    write(
        etc / "cni/net.d/sandbox.conflist",
        {"cniVersion": "0.4.0", "name": "sandbox", "plugins": [{"type": "ptp", "ipam": addresses}]},
    )
