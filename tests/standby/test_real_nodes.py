"""Standbys under real kubelets, with the chart's own pods and hooks."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.harness.admin import ALL_NODES
from tests.harness.manifests import node_hold
from tests.harness.real import OPERATOR, real_cluster
from tests.harness.standbys import leftovers
from tools.common import wait_for
from tools.sandbox.api import NODE_HOLDS, NODES
from tools.sandbox.disks.attacher import Attacher
from tools.sandbox.disks.node_plugin import BUSY, LOG
from tools.sandbox.disks.storage import DEFAULT_PODS, STANDBY_VOLUMES, STATEFUL_SETS, Storage
from tools.sandbox.history import is_ready
from tools.sandbox.install import CHART, NAMESPACE, install_chart


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, binaries):
    with real_cluster(tmp_path_factory.mktemp("standby"), binaries) as cluster:
        storage = Storage(cluster)
        storage.install_driver(most_attachments=3)
        for node in ALL_NODES:
            storage.add_to_node(node)
        with Attacher(cluster.api, seconds=0.5, most=3):
            yield cluster


@pytest.fixture
def storage(cluster, binaries):
    install_chart(cluster, binaries, "standbyVolumes.enabled=true")
    yield Storage(cluster)
    for path in (NODE_HOLDS, STANDBY_VOLUMES, STATEFUL_SETS):
        cluster.api.delete(path)


def times_of(cluster, node, call):
    lines = cluster.on_node(node, "sh", "-c", f"touch {LOG} && cat {LOG}").splitlines()
    return [float(line.split()[0]) for line in lines if line.endswith(f" {call}")]


def lists_in_use(cluster, node, disk):
    volumes = cluster.api.get(f"{NODES}/{node}")["status"].get("volumesInUse", [])
    return any(volume.endswith(f"^{disk}") for volume in volumes)


def test_the_new_node_never_mounts_a_disk_that_the_old_one_still_uses(storage, cluster):
    home = storage.add_database("db")
    storage.keep_standbys("db")
    (standby,) = storage.wait_for_standbys("db")
    cluster.on_node(home, "touch", BUSY)

    cluster.api.create(NODE_HOLDS, node_hold("repair", nodeName=home))
    wait_for("the eviction", lambda: not is_ready(cluster.api.get(f"{DEFAULT_PODS}/db-0")))
    cluster.kubectl("delete", "pod/db-0", "--force", "--ignore-not-found")  # As an impatient admin would.
    wait_for("the new node to want the disk", lambda: lists_in_use(cluster, standby, "db"))
    time.sleep(15)  # Long enough for a kubelet that was going to mount it.

    assert lists_in_use(cluster, home, "db")
    assert not times_of(cluster, standby, "mount db")

    cluster.on_node(home, "rm", BUSY)
    assert storage.wait_until_ready("db-0") == standby
    assert times_of(cluster, home, "unmount db")[-1] < times_of(cluster, standby, "mount db")[0]


@pytest.mark.parametrize(
    ("disk", "command"),
    [
        ("off", ["upgrade", "refit", CHART, "--set=standbyVolumes.enabled=false"]),
        ("gone", ["uninstall", "refit"]),
    ],
)
def test_helm_leaves_nothing_though_the_operator_is_killed_partway(storage, cluster, disk, command):
    home = storage.add_database(disk)
    storage.keep_standbys(disk, replicas=2)
    storage.wait_for_standbys(disk, 2)

    with ThreadPoolExecutor() as pool:
        helm = pool.submit(cluster.helm, *command, "--namespace", NAMESPACE)
        wait_for("the release to begin", lambda: helm.done() or not storage.steered_to(disk), 180)
        assert storage.made_by_refit(disk)
        cluster.kubectl("delete", "pods", "--namespace", NAMESPACE, "--selector", OPERATOR, "--force")
        helm.result()

    assert not leftovers(storage)
    assert storage.wait_until_ready(f"{disk}-0") == home
    assert not times_of(cluster, home, f"unmount {disk}")
