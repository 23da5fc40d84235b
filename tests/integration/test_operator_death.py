import signal

import pytest

from tests.harness.admin import ALL_NODES
from tests.harness.manifests import ONE_AT_A_TIME, REBOOT, package, skyhook
from tests.harness.simulated import kill_until


def kill_until_complete(admin, operator, name, seed):
    return kill_until(
        lambda: admin.history.skyhook_statuses.get(name) == "complete", admin.cluster, operator, seed
    )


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
