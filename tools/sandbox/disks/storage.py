"""The driver's objects, its disks, and pods that use them, all in the namespace default."""

import contextlib
import hashlib
from pathlib import Path

from tools.common import Json, wait_for
from tools.sandbox.api import ATTACHMENTS, NODES, STORAGE, ApiError
from tools.sandbox.cluster import Cluster
from tools.sandbox.disks import node_plugin
from tools.sandbox.history import is_ready
from tools.sandbox.real.cluster import RealCluster
from tools.sandbox.simulated.nodes import MANAGED_ATTACH

DRIVER = "disks.example.test"
VOLUMES = "/api/v1/persistentvolumes"
CLAIMS = "/api/v1/namespaces/default/persistentvolumeclaims"
DEFAULT_PODS = "/api/v1/namespaces/default/pods"
STATEFUL_SETS = "/apis/apps/v1/namespaces/default/statefulsets"
STANDBY_VOLUMES = "/apis/refit.dev/v1alpha1/namespaces/default/standbyvolumes"


def pod_spec(*disks: str, **fields: object) -> Json:
    """Kubernetes attaches only what a container uses. A disk whose name begins with "raw" is a Block one."""
    container = {
        "name": "main",
        "image": "registry.k8s.io/pause:3.10",
        "volumeMounts": [{"name": disk, "mountPath": f"/{disk}"} for disk in disks if not _is_raw(disk)],
        "volumeDevices": [{"name": disk, "devicePath": f"/{disk}"} for disk in disks if _is_raw(disk)],
    }
    volumes = [{"name": disk, "persistentVolumeClaim": {"claimName": disk}} for disk in disks]
    return {"containers": [container], "volumes": volumes, **fields}


def _is_raw(disk: str) -> bool:
    return disk.startswith("raw")


class Storage:
    """A disk's handle, PersistentVolume, claim, StatefulSet and StandbyVolume have one name."""

    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster
        self.api = cluster.api

    def install_driver(self, most_attachments: int) -> None:
        """The StorageClass `shared` has the admin's opt-in, and `plain` lacks it."""
        self.api.create(
            f"{STORAGE}/csidrivers", {"metadata": {"name": DRIVER}, "spec": {"fsGroupPolicy": "None"}}
        )
        for name, notes in {
            "shared": {"refit.dev/max-attachments": str(most_attachments)},
            "plain": {},
        }.items():
            metadata = {"name": name, "annotations": notes}
            self.api.create(f"{STORAGE}/storageclasses", {"metadata": metadata, "provisioner": DRIVER})
        self.cluster.kubectl("label", "--overwrite", "namespace/default", "refit.dev/standby=enabled")

    def add_to_node(self, node: str, slots: int = 8) -> None:
        if isinstance(self.cluster, RealCluster):
            source = Path(node_plugin.__file__).read_text()
            self.cluster.on_node(node, "sh", "-c", 'printf %s "$0" >/opt/disks.py', source)
            self.cluster.on_node(node, "systemd-run", "/usr/bin/python3", "/opt/disks.py", DRIVER, node)
            wait_for(
                "the plugin to register",
                lambda: bool(self.api.get(f"{STORAGE}/csinodes/{node}")["spec"]["drivers"]),
            )
            return
        drivers = [{"name": DRIVER, "nodeID": node, "allocatable": {"count": slots}}]
        self.api.create(f"{STORAGE}/csinodes", {"metadata": {"name": node}, "spec": {"drivers": drivers}})
        self.api.patch(f"{NODES}/{node}", {"metadata": {"annotations": {MANAGED_ATTACH: "true"}}})

    def add_disk(self, name: str, access: str = "ReadWriteOnce", storage_class: str = "shared") -> None:
        metadata, size = {"name": name, "labels": {"disk": name}}, {"storage": "1Gi"}
        mode = "Block" if _is_raw(name) else "Filesystem"
        both = {"accessModes": [access], "storageClassName": storage_class, "volumeMode": mode}
        volume = {"capacity": size, "csi": {"driver": DRIVER, "volumeHandle": name}}
        self.api.create(VOLUMES, {"metadata": metadata, "spec": both | volume})
        self._wait_for_phase(f"{VOLUMES}/{name}", "Available")
        claim = {"resources": {"requests": size}, "volumeName": name}
        self.api.create(CLAIMS, {"metadata": metadata, "spec": both | claim})
        self._wait_for_phase(f"{CLAIMS}/{name}", "Bound")

    def _wait_for_phase(self, path: str, phase: str) -> None:
        wait_for(f"{path} to be {phase}", lambda: bool(self.api.get(path)["status"]["phase"] == phase))

    def add_database(self, name: str, **options: str) -> str:
        """A disk, and a StatefulSet of one pod on it. Returns the pod's node."""
        self.add_disk(name, **options)
        template = {"metadata": {"labels": {"app": name}}, "spec": pod_spec(name)}
        spec = {"selector": {"matchLabels": {"app": name}}, "template": template}
        self.api.create(STATEFUL_SETS, {"metadata": {"name": name}, "spec": spec})
        return self.wait_until_ready(f"{name}-0")

    def keep_standbys(self, disk: str, **spec: object) -> None:
        manifest = {"apiVersion": "refit.dev/v1alpha1", "kind": "StandbyVolume", "metadata": {"name": disk}}
        spec = {"claimSelector": {"matchLabels": {"disk": disk}}, "when": "Always", **spec}
        self.api.create(STANDBY_VOLUMES, manifest | {"spec": spec})

    def wait_until_ready(self, pod: str, away_from: str = "") -> str:
        """Returns its node."""

        def node() -> str | None:
            with contextlib.suppress(ApiError):
                found = self.api.get(f"{DEFAULT_PODS}/{pod}")
                if is_ready(found) and found["spec"]["nodeName"] != away_from:
                    return str(found["spec"]["nodeName"])
            return None

        return wait_for(f"pod {pod} to be ready", node, 180, every=0.05)

    def wait_for_standbys(self, disk: str, count: int = 1) -> list[str]:
        """Returns their nodes, once pods are steered to them."""

        def nodes() -> list[str]:
            found = sorted(self.made_by_refit(disk).keys() & self.steered_to(disk))
            return found if len(found) == count else []

        return wait_for(f"{count} standbys of {disk}", nodes, 180)

    def made_by_refit(self, disk: str) -> dict[str, Json]:
        """The attachments, by node."""
        return {
            each["spec"]["nodeName"]: each
            for each in self.api.items(f"{ATTACHMENTS}?labelSelector=refit.dev/standby")
            if each["metadata"]["annotations"]["refit.dev/volume"] == disk
        }

    def steered_to(self, disk: str) -> set[str]:
        label = f"standby.refit.dev/{hashlib.sha256(disk.encode()).hexdigest()[:16]}"
        return {node["metadata"]["name"] for node in self.api.items(f"{NODES}?labelSelector={label}")}
