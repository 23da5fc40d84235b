"""The Node objects of simulated kubelets."""

import time
import uuid

from tools.common import Json

CONTROL_PLANE_LABEL = "node-role.kubernetes.io/control-plane"
MANAGED_ATTACH = "volumes.kubernetes.io/controller-managed-attach-detach"


def timestamp() -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())


def condition(kind: str, holds: bool) -> Json:
    return {"type": kind, "status": str(holds), "lastTransitionTime": timestamp()}


def node_manifest(name: str, labels: dict[str, str], kubelet_version: str) -> Json:
    """A Ready node of ordinary weight: about 7 KB with its image list."""
    capacity = {"cpu": "16", "memory": "64Gi", "pods": "110", "ephemeral-storage": "500Gi"}
    pressures = [condition(kind, False) for kind in ("MemoryPressure", "DiskPressure", "PIDPressure")]
    images = [
        {
            "names": [f"example.test/team/image-{i}@sha256:{i:064x}", f"example.test/team/image-{i}:1.{i}"],
            "sizeBytes": 50_000_000 + i,
        }
        for i in range(30)
    ]
    return {
        "metadata": {
            "name": name,
            "labels": {"kubernetes.io/hostname": name, "kubernetes.io/os": "linux", **labels},
        },
        "status": {
            "capacity": capacity,
            "allocatable": capacity,
            "conditions": [*pressures, condition("Ready", True)],
            "nodeInfo": {
                "bootID": str(uuid.uuid4()),
                "kubeletVersion": kubelet_version,
                "operatingSystem": "linux",
            },
            "images": images,
        },
    }
