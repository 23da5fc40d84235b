import itertools
import json
import shutil

from tests.harness.admin import ALL_NODES
from tests.harness.manifests import ONE_AT_A_TIME, REBOOT, on_node3, package, skyhook
from tools.images import EXAMPLES, pack_package

IMAGE = "example.test/changing"
DIARY = "/var/log/changing-stages"
RESTART = {"type": "service", "services": ["systemd-journald"]}
SCRIPTS = {
    f"{stage}.sh": f"echo $(date +%s%N) {stage} >>{DIARY}"
    for stage in ("apply", "upgrade", "config", "post_interrupt", "uninstall")
}


def publish(cluster, folder, version, image=IMAGE, idempotence=True):
    shutil.copytree(EXAMPLES / "scripts/package", folder)
    config = json.loads((folder / "config.json").read_text())
    for step in itertools.chain(*config["modes"].values()):
        step["idempotence"] = idempotence
    (folder / "config.json").write_text(json.dumps(config | {"package_version": version}))
    pack_package(cluster.images, folder, f"{image}:{version}")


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


class Versions:
    """A package on node3 whose steps run once. They keep a diary, and the version in a file."""

    def __init__(self, admin, folder, name, versions, **fields):
        self._admin, self._name, self._fields = admin, name, fields
        self._image, self._file, self._diary = f"example.test/{name}", f"/etc/{name}", f"/var/log/{name}"
        for version in versions:
            publish(admin.cluster, folder / version, version, self._image, idempotence=False)

    def _ask_for(self, version, upgrade_ends="true", **fields):
        work = {
            "apply": f"echo {version} >{self._file}",
            "apply_check": f"grep -qx {version} {self._file}",
            "upgrade": f"echo {version} >{self._file}; {upgrade_ends}",
            "post_interrupt": "true",
            "uninstall": f"rm {self._file}",
        }
        scripts = {f"{step}.sh": f"echo {step} >>{self._diary}; {body}" for step, body in work.items()}
        fields = self._fields | fields
        self._admin.apply(on_node3(self._name, self._image, version=version, configMap=scripts, **fields))

    def _on_host(self, command):
        return self._admin.cluster.on_node("node3", "sh", "-c", command).split()

    def reach(self, version, **fields):
        self._ask_for(version, **fields)
        self._admin.wait_until_complete(self._name)

    def fail_to_reach(self, version):
        self._ask_for(version, upgrade_ends="exit 3")
        self._admin.wait_for_condition(self._name, "PackageFailed", "upgrade.sh exited 3")

    def on_host(self):
        return self._on_host(f"test ! -e {self._file} || cat {self._file}")

    def last_steps(self, count):
        return self._on_host(f"tail -n {count} {self._diary}")


def test_going_back_from_a_failed_upgrade_installs_and_reboots_before_the_release(admin, tmp_path):
    versions = Versions(admin, tmp_path, "reverted", ["1.0.0", "2.0.0"], interrupt=REBOOT)
    versions.reach("1.0.0")
    versions.fail_to_reach("2.0.0")
    assert versions.on_host() == ["2.0.0"]

    versions.reach("1.0.0")

    assert versions.on_host() == ["1.0.0"]
    assert versions.last_steps(4) == ["upgrade", "apply", "apply_check", "post_interrupt"]
    assert admin.reboots()["node3"] == admin.history.cordons["node3"] == 2


def test_a_version_that_the_node_once_had_is_installed_after_an_uninstall(admin, tmp_path):
    versions = Versions(admin, tmp_path, "lowered", ["1.0.0", "2.0.0"], uninstall={"enabled": True})
    versions.reach("1.0.0")
    versions.fail_to_reach("2.0.0")
    versions.reach("2.0.0", uninstall={"enabled": True, "apply": True})
    assert versions.on_host() == []

    versions.reach("1.0.0", uninstall={"enabled": True, "apply": False})

    assert versions.on_host() == ["1.0.0"]


def test_steps_that_run_once_run_again_when_their_version_returns(admin, tmp_path):
    versions = Versions(admin, tmp_path, "returning", ["1.0.0", "3.0.0"], interrupt=RESTART)

    for version in ("1.0.0", "3.0.0", "1.0.0"):
        versions.reach(version)
        assert versions.on_host() == [version]

    assert versions.last_steps(3) == ["apply", "apply_check", "post_interrupt"]
