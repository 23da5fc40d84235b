import random
import signal

import pytest

from tests.harness.admin import ALL_NODES
from tests.harness.manifests import ONE_AT_A_TIME, REBOOT, package, skyhook
from tests.harness.simulated import forget_broken_evictions
from tools.common import wait_for


def count_of_writes(cluster):
    """Without events and status, which a new operator may write again without having moved anything on."""
    kinds = [write["objectRef"]["resource"] for write in cluster.operator_writes()]
    return sum(kind in ("nodes", "pods", "configmaps") for kind in kinds)


def kill_until_complete(admin, operator, name, seed):
    """Kills the operator after every few writes. Returns how often."""

    def is_complete():
        return admin.history.skyhook_statuses.get(name) == "complete"

    dice, kills = random.Random(seed), 0
    while True:
        enough = count_of_writes(admin.cluster) + dice.randint(1, 2)
        wait_for(
            "the operator's next write",
            lambda enough=enough: count_of_writes(admin.cluster) >= enough or is_complete(),
            seconds=120,
            every=0.002,
        )
        if is_complete():
            return kills
        operator.kill()
        forget_broken_evictions(admin.cluster)
        operator.start()
        kills += 1
        assert kills < 500, "the operator writes, but the rollout does not advance"


@pytest.mark.parametrize("seed", [1, 2])
def test_killing_the_operator_again_and_again_repeats_no_reboot_and_breaks_no_budget(admin, operator, seed):
    admin.apply(skyhook("kernel", {"kernel": package(interrupt=REBOOT)}, interruptionBudget=ONE_AT_A_TIME))

    kills = kill_until_complete(admin, operator, "kernel", seed)
    admin.wait_until_complete("kernel")

    assert kills >= 6
    admin.assert_rebooted_one_at_a_time()
    assert admin.history.interrupt_pods == dict.fromkeys(ALL_NODES, 1)


def test_the_admins_cordon_outlives_every_operator(admin, cluster, operator):
    cluster.kubectl("cordon", "node3")
    admin.apply(skyhook("kernel", {"kernel": package(interrupt=REBOOT)}, interruptionBudget=ONE_AT_A_TIME))

    kill_until_complete(admin, operator, "kernel", seed=3)
    admin.wait_until_complete("kernel", cordoned={"node3"})

    assert admin.reboots() == dict.fromkeys(ALL_NODES, 1)
    assert admin.history.cordons["node3"] == 1


def test_sigterm_ends_the_operator_cleanly(admin, operator):
    admin.apply(skyhook("slow", {"slow": package(env={"STEP_SECONDS": 600})}))
    admin.wait("the rollout to start", lambda: admin.status("slow").get("status") == "in_progress")

    operator.process.send_signal(signal.SIGTERM)

    assert operator.process.wait(timeout=60) == 0
    operator.start()
