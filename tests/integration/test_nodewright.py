"""NodeWrights, under Kubernetes' own Job controller."""

from tests.harness.admin import ALL_NODES
from tests.harness.manifests import ONE_AT_A_TIME, REBOOT, as_nodewright, on_node3, package, skyhook
from tests.harness.simulated import JOBS, kill_until
from tools.sandbox.api import NODES, SKYHOOKS
from tools.sandbox.install import NAMESPACE

IMAGE = "example.test/package"
KERNEL = skyhook("kernel", {"kernel": package(interrupt=REBOOT)}, interruptionBudget=ONE_AT_A_TIME)


def jobs(admin):
    return {
        job["metadata"]["labels"]["nodewright.nvidia.com/stage"]: job for job in admin.cluster.api.items(JOBS)
    }


def step_pods(admin):
    return admin.cluster.api.items(f"/api/v1/namespaces/{NAMESPACE}/pods")


def time_to_live(admin, stage):
    return admin.wait(
        "the Job to be recorded",
        lambda: jobs(admin).get(stage, {}).get("spec", {}).get("ttlSecondsAfterFinished"),
    )


def restart_with(operator, **settings):
    operator.kill()
    operator.settings.update(settings)
    operator.start()


def test_a_failed_job_has_its_attempts_and_then_holds_its_stage(admin, operator):
    restart_with(operator, JOB_BACKOFF_LIMIT="1")
    admin.apply(
        as_nodewright(on_node3("bad", IMAGE, env={"STEP_EXIT_CODE": 3, "STEP_MESSAGE": "no such disk"}))
    )

    assert time_to_live(admin, "apply") == 24 * 3600
    admin.wait_until_told("bad", "no such disk")
    failed = jobs(admin)["apply"]
    assert failed["status"]["failed"] == len(step_pods(admin)) == 2
    admin.wait("the node to error", lambda: admin.status("bad")["status"] == "erroring")

    restart_with(operator, JOB_BACKOFF_LIMIT="0")
    admin.apply(as_nodewright(skyhook("witness", {"other": package()}, priority=1)))
    admin.wait_until_complete("witness")
    assert (
        admin.cluster.api.get(f"{JOBS}/{failed['metadata']['name']}")["metadata"]["uid"]
        == failed["metadata"]["uid"]
    )

    admin.apply(as_nodewright(on_node3("bad", IMAGE)))
    admin.wait_until_complete("bad")


def test_a_stage_that_hangs_runs_out_of_time(admin, operator):
    restart_with(operator, JOB_BACKOFF_LIMIT="0")
    admin.apply(as_nodewright(on_node3("hangs", IMAGE, env={"STEP_SECONDS": 600}, stageTimeout="1s")))

    admin.wait_for_condition("hangs", "PackageFailed", "node3", "stageTimeout")
    admin.wait("the node to error", lambda: admin.status("hangs")["status"] == "erroring")


def test_a_pause_suspends_the_job_and_spends_no_attempt(admin, operator):
    restart_with(operator, JOB_BACKOFF_LIMIT="0")
    admin.apply(as_nodewright(on_node3("slow", IMAGE, env={"STEP_SECONDS": 600})))
    first = admin.wait("the step to start", lambda: step_pods(admin))[0]
    job = jobs(admin)["apply"]

    admin.refit("pause", "slow", "--confirm")
    admin.wait("the step to be stopped", lambda: not step_pods(admin))
    assert jobs(admin)["apply"]["spec"]["suspend"]

    admin.refit("resume", "slow", "--confirm")
    second = admin.wait("the step to start again", lambda: step_pods(admin))[0]
    assert second["metadata"]["uid"] != first["metadata"]["uid"]
    assert second["metadata"]["ownerReferences"][0]["uid"] == job["metadata"]["uid"]
    assert not jobs(admin)["apply"]["status"].get("failed")


def test_a_job_expires_and_its_stage_stays_done(admin, cluster, operator):
    restart_with(operator, JOB_TTL_SUCCEEDED="2m")
    admin.apply(as_nodewright(on_node3("done", IMAGE)))
    admin.wait_until_complete("done")
    assert time_to_live(admin, "apply") == 120

    for job in jobs(admin).values():  # In place of waiting that long.
        cluster.api.patch(f"{JOBS}/{job['metadata']['name']}", {"spec": {"ttlSecondsAfterFinished": 1}})
    admin.wait("the Jobs to expire", lambda: not jobs(admin) and not step_pods(admin))

    assert admin.is_complete("done")


def test_the_heir_of_a_finished_skyhook_runs_nothing(admin, cluster):
    admin.apply(KERNEL)
    admin.wait_until_complete("kernel")

    admin.apply(as_nodewright(KERNEL))
    admin.wait(
        "the Skyhook to be let go",
        lambda: not cluster.api.get(f"{SKYHOOKS}/kernel")["metadata"].get("finalizers"),
    )
    cluster.api.delete(f"{SKYHOOKS}/kernel")
    admin.wait(
        "the nodes' records to move", lambda: "skyhook.nvidia.com/" not in str(cluster.api.items(NODES))
    )
    admin.wait_until_complete("kernel")

    admin.assert_rebooted_one_at_a_time()
    assert not jobs(admin)


def test_a_takeover_in_mid_rollout_repeats_no_reboot_however_often_the_operator_dies(
    admin, cluster, operator
):
    admin.apply(KERNEL)
    admin.wait("the first interrupt", lambda: admin.history.interrupt_pods)

    admin.apply(as_nodewright(KERNEL))
    kills = kill_until(
        lambda: admin.history.skyhook_statuses["kernel"] == "complete", cluster, operator, seed=1
    )
    admin.wait_until_complete("kernel")

    assert kills >= 6
    admin.assert_rebooted_one_at_a_time()
    assert admin.history.interrupt_pods == dict.fromkeys(ALL_NODES, 1)
    assert "interrupt" in jobs(admin)


def test_a_tool_can_wait_for_the_nodes_to_be_bootstrapped(admin):
    admin.apply(as_nodewright(KERNEL))
    bootstrapped = r"--for=jsonpath={.metadata.labels.nodewright\.nvidia\.com/bootstrapped}=true"
    admin.cluster.kubectl("wait", "nodes", "--all", bootstrapped, "--timeout=120s")
    assert admin.reboots() == dict.fromkeys(ALL_NODES, 1)
    assert len(admin.cluster.api.items(f"{NODES}?labelSelector=nodewright.nvidia.com/status=complete")) == 3
