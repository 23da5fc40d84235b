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


def test_a_node_keeps_the_current_copy_of_a_package_the_one_before_and_any_in_use(admin, cluster):
    def roll_out(setting):
        admin.apply(on_node3("copies", SCRIPTS, configMap={"setting": setting}))
        admin.wait_until_complete("copies")

    def copies():
        return shell(cluster, f"cat {STATE}/copies/subject-*/configmaps/setting").split()

    roll_out("first\n")
    first = shell(cluster, f"ls -d {STATE}/copies/subject-*").strip()
    # As an earlier release left them, for an earlier Skyhook of this name.
    for generation in (1, 2, 3):
        old = f"{STATE}/copies/subject-0.9.0-0a1b2c3d-0000-4000-8000-000000000001-{generation}"
        shell(cluster, f"cp -a {first} {old} && echo old >{old}/configmaps/setting")
    unit = f"[Service]\\nWorkingDirectory={first}\\nExecStart=/usr/bin/sleep infinity\\n"
    shell(cluster, f"printf '{unit}' >/run/systemd/system/user-of-copy.service")
    shell(cluster, "systemctl daemon-reload && systemctl start user-of-copy")

    for setting in ("second\n", "third\n", "fourth\n"):
        roll_out(setting)
    assert sorted(copies()) == ["first", "fourth", "third"]

    shell(cluster, "systemctl stop user-of-copy")
    roll_out("fifth\n")
    assert sorted(copies()) == ["fifth", "fourth"]
    assert len(shell(cluster, f"ls -d {STATE}/copies/subject-*").split()) == 2


def test_with_logs_off_not_even_their_folder_is_made(admin, cluster):
    quiet = {"SKYHOOK_AGENT_WRITE_LOGS": "false"}

    admin.apply(on_node3("quiet", SCRIPTS, env=quiet, configMap={"apply.sh": "echo done | tee /etc/quiet"}))
    admin.wait_until_complete("quiet")

    assert shell(cluster, "cat /etc/quiet") == "done\n"
    assert not shell(cluster, f"find /var/log -path '{LOGS}/quiet*'")
