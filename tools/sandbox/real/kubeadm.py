"""kubeadm's configuration of each node."""

import json
from pathlib import Path

from tools.common import Json, write
from tools.sandbox.real.network import API_PORT, CONTROL_PLANE, Node
from tools.sandbox.real.system_images import etcd_version, kubernetes_version

CONFIG = "/etc/kubeadm.yaml"
_PATCHES = "/etc/kubeadm-patches"
_API_VERSION = "kubeadm.k8s.io/v1beta4"
# No taint, so that the control plane takes workloads and packages as the workers do.
_REGISTRATION = {"taints": [], "ignorePreflightErrors": ["SystemVerification", "NumCPU"]}


def _init_documents(token: str, programs: Path) -> list[Json]:
    return [
        {
            "apiVersion": _API_VERSION,
            "kind": "InitConfiguration",
            "nodeRegistration": _REGISTRATION,
            "bootstrapTokens": [{"token": token}],
            "skipPhases": ["addon/coredns"],
            "patches": {"directory": _PATCHES},
        },
        {
            "apiVersion": _API_VERSION,
            "kind": "ClusterConfiguration",
            "kubernetesVersion": kubernetes_version(programs),
            "apiServer": {"certSANs": ["127.0.0.1"]},
            "etcd": {"local": {"imageTag": etcd_version(programs)}},
        },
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


def _join_document(token: str) -> Json:
    discovery = {
        "token": token,
        "apiServerEndpoint": f"{CONTROL_PLANE.address}:{API_PORT}",
        "unsafeSkipCAVerification": True,
    }
    return {
        "apiVersion": _API_VERSION,
        "kind": "JoinConfiguration",
        "nodeRegistration": _REGISTRATION,
        "discovery": {"bootstrapToken": discovery},
    }


def configure(root: Path, node: Node, token: str, programs: Path) -> None:
    documents = _init_documents(token, programs) if node == CONTROL_PLANE else [_join_document(token)]
    write(root / CONFIG.lstrip("/"), "\n---\n".join(map(json.dumps, documents)))
    # etcd 3.4 has neither /livez nor /readyz.
    probes = {
        f"{kind}Probe": {"httpGet": {"path": "/health"}} for kind in ("liveness", "readiness", "startup")
    }
    write(root / _PATCHES.lstrip("/") / "etcd.json", {"spec": {"containers": [{"name": "etcd", **probes}]}})
