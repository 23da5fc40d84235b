"""How long a drain keeps a StatefulSet's pod down, with and without a standby."""

import contextlib
import time
from collections.abc import Iterator
from pathlib import Path

from tools.common import Json, wait_for
from tools.sandbox.api import NODE_HOLDS, NODES, Watch
from tools.sandbox.cluster import Cluster
from tools.sandbox.disks.attacher import Attacher
from tools.sandbox.disks.storage import DEFAULT_PODS, STATEFUL_SETS, Storage
from tools.sandbox.install import CRDS, install_chart
from tools.sandbox.real.cluster import RealCluster
from tools.sandbox.release import Replica, install_without_pods
from tools.sandbox.simulated.cluster import SimulatedCluster

_ENABLED = "standbyVolumes.enabled=true"
_CALL_SECONDS = 4


@contextlib.contextmanager
def three_nodes(folder: Path, binaries: Path, real: bool) -> Iterator[tuple[Storage, Attacher]]:
    with contextlib.ExitStack() as stack:
        cluster: Cluster
        if real:
            cluster = stack.enter_context(RealCluster(folder, 3))
            install_chart(cluster, binaries, _ENABLED)
        else:
            cluster = stack.enter_context(SimulatedCluster(folder, 3, CRDS))
            install_without_pods(cluster, _ENABLED)
            stack.enter_context(Replica(cluster, binaries)).take_the_webhooks()
        storage = Storage(cluster)
        storage.install_driver(most_attachments=2)
        for node in cluster.api.items(NODES):
            storage.add_to_node(node["metadata"]["name"])
        yield storage, stack.enter_context(Attacher(cluster.api, _CALL_SECONDS, most=2))


def measure(storage: Storage, attacher: Attacher, disk: str, with_standby: bool) -> dict[str, float]:
    api = storage.api
    home = storage.add_database(disk)
    if with_standby:
        storage.keep_standbys(disk, when="BeforeDrain")
        storage.cluster.kubectl("wait", "--for=condition=Ready", f"standbyvolume/{disk}")
    evictions: list[float] = []

    def note(_: str, pod: Json) -> None:
        if "deletionTimestamp" in pod["metadata"]:
            evictions.append(time.monotonic())

    hold = {"apiVersion": "refit.dev/v1alpha1", "kind": "NodeHold", "metadata": {"name": disk}}
    with contextlib.closing(Watch(api, DEFAULT_PODS, note)):
        asked = time.monotonic()
        api.create(NODE_HOLDS, hold | {"spec": {"nodeName": home}})
        storage.wait_until_ready(f"{disk}-0", away_from=home)
        ready = time.monotonic()
    late = [call for call in attacher.calls if call[:2] == ("attach", disk) and call.began > evictions[0]]

    api.delete(f"{NODE_HOLDS}/{disk}")
    api.delete(f"{STATEFUL_SETS}/{disk}")
    wait_for("the pod to go", lambda: not api.items(DEFAULT_PODS))
    wait_for("the cordon to go", lambda: not api.get(f"{NODES}/{home}")["spec"].get("unschedulable"))
    return {
        "Eviction to Ready (s)": ready - evictions[0],
        "Attach calls after the eviction": len(late),
        "Hold to eviction (s)": evictions[0] - asked,
    }
