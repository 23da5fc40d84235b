"""The page, when what it reads from goes away."""

import signal

import pytest

from tests.harness.simulated import shared_control_plane
from tools.common import wait_for
from tools.sandbox.api import NODES


@pytest.fixture
def cluster(tmp_path):
    """Not the shared one: controllers that have lost the API server can stay behind it for minutes."""
    with shared_control_plane(tmp_path) as cluster:
        cluster.add_first_nodes(3)
        yield cluster


def test_it_says_when_the_api_server_or_the_plugin_is_gone_and_recovers(admin, cluster, page):
    page.open(f"--kubeconfig={cluster.kubeconfig}")
    cluster.api_server.kill()
    page.shows("#connection", "The API server does not answer")
    page.look("3-disconnected")

    cluster.api_server.start()
    admin.wait("the API server", lambda: cluster.api.items(NODES))
    wait_for("the page to recover", lambda: page.all("#connection", "hidden") == [True], 120)

    page.process.send_signal(signal.SIGINT)
    assert page.process.wait(10) == 0
    page.shows("#connection", "Disconnected")
    assert len(page.all("#map .cell")) == 3
