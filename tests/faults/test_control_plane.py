import re

import pytest

from tests.harness.simulated import assert_running, forget_broken_evictions
from tools.sandbox.api import SKYHOOKS


def start_again(admin, server):
    server.start()
    admin.wait("the API server to serve", lambda: admin.cluster.api.get(SKYHOOKS))


def test_the_operator_outlasts_api_servers_that_are_killed(admin, cluster, operators, rollout):
    operator = operators.start()
    rollout.begin()

    def complaints():
        return operator.log.read_text().count("Couldn't connect to server")

    for moment, count in ((rollout.await_cordon, 1), (rollout.await_reboot, 2)):
        moment(count)
        earlier = complaints()
        cluster.api_server.kill()
        admin.wait("the operator to miss the server", lambda earlier=earlier: complaints() > earlier)
        start_again(admin, cluster.api_server)
        forget_broken_evictions(cluster)

    rollout.assert_finishes_as_promised()
    assert_running(operator)


def test_the_operator_outlasts_an_etcd_that_is_killed(admin, cluster, ledger, operators, rollout):
    operator = operators.start()

    def failed_writes():
        return sum(write["responseStatus"]["code"] >= 500 for write in cluster.operator_writes())

    # The drain keeps trying, so some request is sure to meet the outage.
    with rollout.blocked_drain():
        earlier, stored = failed_writes(), ledger.revision()
        cluster.etcd.kill()
        admin.wait("a write of the operator's to fail", lambda: failed_writes() > earlier)
        start_again(admin, cluster.etcd)
        assert ledger.revision() >= stored

    rollout.await_reboot(1)
    cluster.etcd.kill()
    start_again(admin, cluster.etcd)
    forget_broken_evictions(cluster)

    rollout.assert_finishes_as_promised()
    assert_running(operator)


@pytest.fixture
def no_watch_cache(admin, cluster):
    """The API server's cache would serve a watch whatever etcd has forgotten."""

    def restart():
        cluster.api_server.kill()
        start_again(admin, cluster.api_server)

    cluster.api_server.command.append("--watch-cache=false")
    restart()
    yield
    cluster.api_server.command.pop()
    restart()


@pytest.mark.usefixtures("no_watch_cache")
def test_watches_that_a_compaction_expires_are_replaced_by_lists(
    admin, cluster, ledger, operators, relay, rollout
):
    def requests(verb, resource):
        since = cluster.operator_requests()[earlier:]
        return [
            each["requestURI"]
            for each in since
            if (each["verb"], each["objectRef"]["resource"]) == (verb, resource)
            and "fieldSelector=spec.nodeName" not in each["requestURI"]
        ]

    operator = operators.start(port=relay.port)
    rollout.begin()

    # The node's return, and the end of its reboot's pod, are in the history that is lost.
    rollout.await_reboot(1)
    with relay.cut():
        admin.wait("the node to be back", lambda: rollout.verdict().boots)
        compacted = ledger.compact()
        earlier = len(cluster.operator_requests())

    rollout.assert_finishes_as_promised()
    assert_running(operator)
    for resource in ("nodes", "pods"):
        assert int(re.search(r"resourceVersion=(\d+)", requests("watch", resource)[0])[1]) < compacted
        assert requests("list", resource)
