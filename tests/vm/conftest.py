"""One sandbox serves every test: a control plane in namespaces, and a worker that is a virtual machine."""

import pytest

from tests.harness.real import admin_of, clear_away_work, real_cluster

# Emulation is slow, so the operator stays off the virtual machine.
VALUES = ("controllerManager.replicas=1", r"controllerManager.selectors.kubernetes\.io/hostname=node1")


@pytest.fixture(scope="session")
def cluster(tmp_path_factory, binaries):
    with real_cluster(tmp_path_factory.mktemp("vm"), binaries, 2, VALUES, virtual=1) as cluster:
        yield cluster


@pytest.fixture
def admin(cluster, binaries):
    with admin_of(cluster, binaries, patience=900) as admin:
        yield admin
    clear_away_work(cluster)
