"""A sandbox of real nodes, for a test's fixtures."""

import contextlib

import pytest

from tests.harness.admin import Admin
from tools.sandbox.history import History
from tools.sandbox.install import NAMESPACE, install_chart, start_workload, wait_for_operator
from tools.sandbox.real.cluster import RealCluster
from tools.sandbox.real.requirements import why_no_real_nodes

OPERATOR = "app.kubernetes.io/name=refit"


@contextlib.contextmanager
def real_cluster(parent, binaries, node_count=3, values=(), **options):
    """With the chart installed. Skips the test where real nodes cannot run."""
    if reason := why_no_real_nodes(parent):
        pytest.skip(reason)
    with RealCluster(parent / "sandbox", node_count, **options) as cluster:
        install_chart(cluster, binaries, *values)
        yield cluster


@contextlib.contextmanager
def admin_of(cluster, binaries, patience=420):
    """Its history begins once the operator and the workload are up."""

    def operator_log():
        return cluster.kubectl(
            "logs", "--namespace", NAMESPACE, "--selector", OPERATOR, "--tail=40", "--prefix"
        )

    wait_for_operator(cluster)
    start_workload(cluster)
    with History(cluster.api) as history:
        yield Admin(cluster, history, binaries, patience, operator_log=operator_log)


def clear_away_work(cluster):
    cluster.kubectl(
        "delete", "skyhooks,nodewrights,operations,triggers,maintenancepolicies", "--all", "--timeout=180s"
    )
    cluster.kubectl("uncordon", "--selector=kubernetes.io/hostname")
