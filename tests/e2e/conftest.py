"""One sandbox of three real nodes serves every test, with the chart installed and a workload running.

Hosts keep what a test did to them, so each test has a Skyhook of its own name.
"""

import pytest

from tests.harness.real import admin_of, clear_away_work, real_cluster


@pytest.fixture(scope="session")
def cluster(tmp_path_factory, binaries):
    with real_cluster(tmp_path_factory.mktemp("e2e"), binaries) as cluster:
        yield cluster


@pytest.fixture
def admin(cluster, binaries):
    with admin_of(cluster, binaries) as admin:
        yield admin
    clear_away_work(cluster)
