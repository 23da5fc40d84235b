"""The flags, history and logs that the agent leaves on a host, where people and other agents look."""

import json

from tests.harness.manifests import SCRIPTS, on_node3
from tools.sandbox.install import NAMESPACE

STATE, LOGS = "/var/lib/skyhook", "/var/log/skyhook"


def shell(cluster, line):
    return cluster.on_node("node3", "sh", "-c", line)


def test_an_install_leaves_its_flags_its_history_and_its_steps_output(admin, cluster):
    files = {"config.sh": 'echo from the step; cat "$SKYHOOK_DIR/configmaps/note"', "note": "from the map\n"}

    admin.apply(on_node3("traces", SCRIPTS, configMap=files, interrupt={"type": "noop"}))
    admin.wait_until_complete("traces")

    assert "from the step\nfrom the map\n" in shell(cluster, f"cat {LOGS}/traces/scripts/1.0.0/*.log")
    assert "START" in shell(cluster, f"ls {STATE}/traces/flags").split()
    # The base64 of ['apply.sh']_[0]: the step's arguments and return codes.
    assert (
        "run.sh_WydhcHBseS5zaCddX1swXQ==" in shell(cluster, f"ls {STATE}/traces/flags/scripts/1.0.0").split()
    )
    assert (
        json.loads(shell(cluster, f"cat {STATE}/traces/history/scripts.json"))["current-version"] == "1.0.0"
    )
    assert shell(cluster, f"ls {STATE}/traces/interrupts/flags/traces-*_subject_1.0.0") == "no_op.complete\n"


def test_only_the_five_newest_logs_of_a_step_are_kept(admin, cluster):
    tally = "/var/log/attempts"
    failing = f"echo >>{tally}; count=$(wc -l <{tally}); echo attempt $count; exit 1"
    shell(cluster, f"touch {tally}")

    def attempts():
        return int(shell(cluster, f"wc -l <{tally}"))

    def logged():
        output = shell(cluster, f"cat {LOGS}/pruned/scripts/1.0.0/*.log")
        return [int(line.split()[1]) for line in output.splitlines() if line.startswith("attempt ")]

    admin.apply(on_node3("pruned", SCRIPTS, configMap={"apply.sh": failing}))
    while (so_far := attempts()) < 7:
        admin.wait("another attempt", lambda so_far=so_far: attempts() > so_far)
        # A new pod does not wait out the kubelet's back-off.
        cluster.kubectl(
            "delete", "pods", "--namespace", NAMESPACE, "--selector=skyhook.nvidia.com/name=pruned"
        )
    cluster.kubectl("delete", "skyhook", "pruned", "--cascade=foreground", "--timeout=180s")

    assert logged() == list(range(1, attempts() + 1))[-5:]
    assert len(shell(cluster, f"ls {LOGS}/pruned/scripts/1.0.0").split()) == 5


def test_with_logs_off_not_even_their_folder_is_made(admin, cluster):
    quiet = {"SKYHOOK_AGENT_WRITE_LOGS": "false"}

    admin.apply(on_node3("quiet", SCRIPTS, env=quiet, configMap={"apply.sh": "echo done | tee /etc/quiet"}))
    admin.wait_until_complete("quiet")

    assert shell(cluster, "cat /etc/quiet") == "done\n"
    assert not shell(cluster, f"find /var/log -path '{LOGS}/quiet*'")
