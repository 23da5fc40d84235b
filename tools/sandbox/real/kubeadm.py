"""kubeadm's configuration of each node."""

import json
import secrets
from dataclasses import dataclass, field
from pathlib import Path

from tools.common import Json, write
from tools.sandbox.real.network import API_PORT, FOUNDER, HUB_ADDRESS, Node

# An upgrade needs these two as well: kubeadm remembers neither.
PATCHES = "/etc/kubeadm-patches"
IGNORED_PREFLIGHT_ERRORS = ["SystemVerification", "NumCPU"]

_CONFIG = "/etc/kubeadm.yaml"
_API_VERSION = "kubeadm.k8s.io/v1beta4"
_EVERY_NODE: Json = {
    "apiVersion": _API_VERSION,
    # No taint, so that the control plane takes workloads and packages as the workers do.
    "nodeRegistration": {"taints": [], "ignorePreflightErrors": IGNORED_PREFLIGHT_ERRORS},
    "patches": {"directory": PATCHES},
}
_COMPONENT_CONFIGS: list[Json] = [
    {
        "apiVersion": "kubelet.config.k8s.io/v1beta1",
        "kind": "KubeletConfiguration",
        "protectKernelDefaults": True,
        "failSwapOn": False,
        "failCgroupV1": False,
        # How full the machine's disk is says nothing about a node.
        "imageGCHighThresholdPercent": 100,
        "evictionHard": {"nodefs.available": "0%"},
    },
    {
        "apiVersion": "kubeproxy.config.k8s.io/v1alpha1",
        "kind": "KubeProxyConfiguration",
        "mode": "nftables",
        "conntrack": {"maxPerCore": 0},
    },
]


@dataclass(frozen=True)
class Kubeadm:
    """The first `control_planes` nodes are the control plane. The hub balances between several."""

    kubernetes_version: str
    etcd_version: str
    control_planes: int
    _token: str = field(default_factory=lambda: f"{secrets.token_hex(3)}.{secrets.token_hex(8)}")
    _certificate_key: str = field(default_factory=lambda: secrets.token_hex(32))

    def configure(self, root: Path, node: Node) -> None:
        documents = self._init_documents() if node == FOUNDER else [self._join_document(node)]
        write(root / _CONFIG.lstrip("/"), "\n---\n".join(map(json.dumps, documents)))
        # etcd 3.4 has neither /livez nor /readyz.
        probes: Json = {
            f"{kind}Probe": {"httpGet": {"path": "/health"}} for kind in ("liveness", "readiness", "startup")
        }
        patch = {"spec": {"containers": [{"name": "etcd"} | probes]}}
        write(root / PATCHES.lstrip("/") / "etcd.json", patch)

    @staticmethod
    def command(node: Node) -> list[str]:
        return [
            "kubeadm",
            *(["init", "--upload-certs"] if node == FOUNDER else ["join"]),
            f"--config={_CONFIG}",
        ]

    def _endpoint(self) -> str:
        return f"{HUB_ADDRESS if self.control_planes > 1 else FOUNDER.address}:{API_PORT}"

    def _init_documents(self) -> list[Json]:
        init = {
            **_EVERY_NODE,
            "kind": "InitConfiguration",
            "bootstrapTokens": [{"token": self._token}],
            "certificateKey": self._certificate_key,
            "skipPhases": ["addon/coredns"],
        }
        cluster = {
            "apiVersion": _API_VERSION,
            "kind": "ClusterConfiguration",
            "kubernetesVersion": self.kubernetes_version,
            "controlPlaneEndpoint": self._endpoint(),
            "apiServer": {"certSANs": ["127.0.0.1"]},
            "etcd": {"local": {"imageTag": self.etcd_version}},
        }
        return [init, cluster, *_COMPONENT_CONFIGS]

    def _join_document(self, node: Node) -> Json:
        discovery = {
            "token": self._token,
            "apiServerEndpoint": self._endpoint(),
            "unsafeSkipCAVerification": True,
        }
        join: Json = {**_EVERY_NODE, "kind": "JoinConfiguration", "discovery": {"bootstrapToken": discovery}}
        if node.number <= self.control_planes:
            join["controlPlane"] = {"certificateKey": self._certificate_key}
        return join
