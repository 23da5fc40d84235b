import signal

import pytest

from tests.faults.tokens import writes_with
from tests.harness.simulated import assert_running, forget_broken_evictions


def test_an_operator_that_is_killed_at_every_cordon_and_reboot_is_carried_on_by_the_next(
    cluster, operators, rollout
):
    operator = operators.start()
    rollout.begin()

    for count in (1, 2, 3):
        for moment in (rollout.await_cordon, rollout.await_reboot):
            moment(count)
            operator.kill()
            assert operator.process.returncode == -signal.SIGKILL
            forget_broken_evictions(cluster)
            operator.start()

    rollout.assert_finishes_as_promised()


@pytest.fixture
def replicas(admin, operators):
    """The leader and the follower."""
    leader = operators.start(LEADER_ELECTION="true")
    admin.wait("the first replica to lead", lambda: "leading" in leader.log.read_text())
    follower = operators.start(LEADER_ELECTION="true")
    admin.wait("the second to follow", lambda: "holds the Lease" in follower.log.read_text())
    return leader, follower


def test_the_follower_finishes_what_a_killed_leader_began(cluster, replicas, rollout):
    leader, follower = replicas
    rollout.begin()

    rollout.await_reboot(1)
    leader.kill()
    assert writes_with(cluster, leader.token)
    assert not writes_with(cluster, follower.token)

    rollout.assert_finishes_as_promised()
    assert writes_with(cluster, follower.token)


def test_a_frozen_leader_that_wakes_after_it_was_replaced_writes_nothing_and_exits(
    admin, cluster, replicas, rollout
):
    leader, follower = replicas
    # It sleeps with an eviction to try again, and wakes to a backlog of events that all call for writes.
    with rollout.blocked_drain():
        leader.process.send_signal(signal.SIGSTOP)
        admin.wait("the follower to lead", lambda: "leading" in follower.log.read_text())
    rollout.await_cordon(2)
    earlier = writes_with(cluster, leader.token)
    assert earlier
    assert_running(leader)

    leader.process.send_signal(signal.SIGCONT)

    assert leader.process.wait(timeout=60) == 1
    assert "lost the Lease" in leader.log.read_text()
    rollout.assert_finishes_as_promised()
    assert writes_with(cluster, leader.token) == earlier
