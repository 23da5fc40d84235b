import itertools
import json
import shutil

from tests.harness.admin import ALL_NODES
from tests.harness.manifests import ONE_AT_A_TIME, package, skyhook
from tools.images import EXAMPLES, pack_package

IMAGE = "example.test/changing"
DIARY = "/var/log/changing-stages"
RESTART = {"type": "service", "services": ["systemd-journald"]}
SCRIPTS = {
    f"{stage}.sh": f"echo $(date +%s%N) {stage} >>{DIARY}"
    for stage in ("apply", "upgrade", "config", "post_interrupt", "uninstall")
}


def publish(cluster, folder, version):
    shutil.copytree(EXAMPLES / "scripts/package", folder)
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | {"package_version": version}))
    pack_package(cluster.images, folder, f"{IMAGE}:{version}")


def changing(version, setting, uninstall=False):
    subject = package(
        IMAGE,
        version,
        interrupt=RESTART,
        configMap=SCRIPTS | {"setting": setting},
        configInterrupts={"setting": RESTART},
        uninstall={"enabled": True, "apply": uninstall},
    )
    return skyhook("changing", {"subject": subject}, interruptionBudget=ONE_AT_A_TIME)


def take_turns(cluster):
    """The stages of each unbroken turn of one node since the last call. The hosts share a clock."""
    lines = sorted(
        (*line.split(), node)
        for node in ALL_NODES
        for line in cluster.on_node(node, "sh", "-c", f"cat {DIARY} && rm {DIARY}").splitlines()
    )
    return [[stage for _, stage, _ in turn] for _, turn in itertools.groupby(lines, lambda line: line[2])]


def test_an_upgrade_a_config_change_and_an_uninstall_each_keep_to_a_budget_of_one(admin, cluster, tmp_path):
    for version in ("1.0.0", "1.1.0"):
        publish(cluster, tmp_path / version, version)
    changes = [
        (changing("1.0.0", "old"), ["apply", "config", "post_interrupt"]),
        (changing("1.1.0", "old"), ["upgrade", "config", "post_interrupt"]),
        (changing("1.1.0", "new"), ["config", "post_interrupt"]),
        (changing("1.1.0", "new", uninstall=True), ["uninstall"]),
    ]

    for count, (manifest, stages) in enumerate(changes, 1):
        admin.apply(manifest)
        admin.wait_until_complete("changing")

        assert take_turns(cluster) == [stages] * 3
        assert admin.history.cordons == admin.history.interrupt_pods == dict.fromkeys(ALL_NODES, count)
        assert admin.history.most_cordoned == 1
        assert not admin.history.interrupted_undrained
        assert admin.history.fewest_ready >= 2
