"""One real control plane serves every test. Each gets new nodes, a workload and an operator of its own."""

import pytest

from tests.harness.admin import Admin
from tests.harness.daemon_sets import Stack
from tests.harness.simulated import assert_never_forbidden, assert_running, shared_control_plane, three_nodes
from tools.common import tail
from tools.sandbox.history import History
from tools.sandbox.install import LocalOperator


@pytest.fixture(scope="session")
def control_plane(tmp_path_factory):
    with shared_control_plane(tmp_path_factory.mktemp("integration")) as cluster:
        yield cluster


@pytest.fixture
def cluster(control_plane):
    with three_nodes(control_plane):
        yield control_plane


@pytest.fixture
def operator(cluster, binaries):
    with LocalOperator(cluster, binaries) as operator:
        yield operator
        assert_running(operator)
    log = operator.log.read_text()
    operator.log.unlink()
    assert_never_forbidden(log)


@pytest.fixture
def admin(cluster, operator, binaries):
    with History(cluster.api) as history:
        yield Admin(cluster, history, binaries, patience=120, operator_log=lambda: tail(operator.log, 60))


@pytest.fixture
def stack(admin):
    """With the DaemonSet `driver` ready on every node."""
    with Stack(admin) as stack:
        stack.add("driver")
        yield stack
