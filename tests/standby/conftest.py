"""One real control plane, with the chart and the feature on. Each test gets new nodes and disks."""

import pytest

from tests.harness.admin import ALL_NODES
from tests.harness.simulated import assert_never_forbidden, assert_running, empty
from tools.common import wait_for
from tools.sandbox.api import ATTACHMENTS, NODE_HOLDS, STORAGE
from tools.sandbox.disks.attacher import Attacher
from tools.sandbox.disks.storage import CLAIMS, DEFAULT_PODS, STANDBY_VOLUMES, STATEFUL_SETS, VOLUMES, Storage
from tools.sandbox.install import CRDS
from tools.sandbox.release import Replica, install_without_pods
from tools.sandbox.simulated.cluster import SimulatedCluster


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with SimulatedCluster(tmp_path_factory.mktemp("standby") / "sandbox", 0, CRDS) as cluster:
        install_without_pods(cluster, "standbyVolumes.enabled=true")
        Storage(cluster).install_driver(most_attachments=3)
        yield cluster


@pytest.fixture
def attacher(cluster):
    with Attacher(cluster.api, seconds=0.5, most=3) as attacher:
        yield attacher


@pytest.fixture
def operator(cluster, binaries):
    with Replica(cluster, binaries, LEADER_ELECTION="false", LOG_ENCODER="console") as operator:
        operator.take_the_webhooks()
        yield operator
        print(operator.log.read_text())
        assert_running(operator)
    assert_never_forbidden(operator.log.read_text())


@pytest.fixture
def storage(cluster, attacher, operator):
    """Each node has two slots."""
    storage, api = Storage(cluster), cluster.api
    cluster.add_nodes(ALL_NODES)
    for node in ALL_NODES:
        storage.add_to_node(node, slots=2)
    yield storage
    print(
        cluster.kubectl("get", "standbyvolumes,volumeattachments,pods", "--output=wide"),
        *attacher.calls,
        sep="\n",
    )
    for path in (NODE_HOLDS, STANDBY_VOLUMES, STATEFUL_SETS, DEFAULT_PODS, ATTACHMENTS, CLAIMS, VOLUMES):
        api.delete(path)
    wait_for("the disks to go", lambda: not api.items(VOLUMES) and not api.items(ATTACHMENTS), 180)
    api.delete(f"{STORAGE}/csinodes")
    empty(cluster)
