from tests.faults.tokens import short_lived, writes_with
from tests.harness.simulated import assert_running
from tools.common import write


def test_connections_that_go_silent_are_given_up_for_new_ones(operators, relay, rollout):
    operator = operators.start(port=relay.port)
    rollout.begin()

    rollout.await_reboot(1)
    links = relay.silence()

    rollout.assert_finishes_as_promised()
    assert_running(operator)
    assert len(links) == 3  # For the busy watches, the other watches, and the rest.
    assert all(link.swallowed_bytes and link.closed_by_client for link in links)


def test_an_expired_token_stops_the_work_only_until_its_file_is_rotated(
    admin, cluster, operators, rollout, tmp_path
):
    fresh = operators.new_token()
    expiring = short_lived(cluster, fresh, seconds=30)
    write(tmp_path / "token", expiring)
    operator = operators.start(token_file=tmp_path / "token")

    with rollout.blocked_drain():
        admin.wait("the token to be refused", lambda: "Unauthorized" in operator.log.read_text())
    assert "token has expired" in cluster.api_server.log.read_text()
    assert not rollout.verdict().evictions
    write(tmp_path / "rotated", fresh)
    (tmp_path / "rotated").replace(tmp_path / "token")

    rollout.assert_finishes_as_promised()
    assert_running(operator)
    assert writes_with(cluster, expiring)
    assert writes_with(cluster, fresh)
