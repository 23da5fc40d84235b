import contextlib
import json
import os
import shutil
from pathlib import Path

import pytest

from tests.harness.manifests import ONE_AT_A_TIME, SCRIPTS, on_node3, package, skyhook
from tools.images import EXAMPLES, pack_package
from tools.sandbox.api import NODES, PODS, Watch

VISITS = f"{PODS}?labelSelector=refit.dev/visit"


def test_a_service_is_restarted_with_its_new_settings_and_the_node_is_not(admin, cluster):
    def journald_start():
        return cluster.on_node("node3", "systemctl", "show", "--property=InvocationID", "systemd-journald")

    before, settings = journald_start(), "[Journal]\nRateLimitBurst=12345\n"
    restart = {"type": "service", "services": ["systemd-journald"]}
    image = "refit.local/examples/service-settings"

    admin.apply(on_node3("journal", image, interrupt=restart, configMap={"journald.conf": settings}))
    admin.wait_until_complete("journal")

    assert cluster.on_node("node3", "cat", "/etc/systemd/journald.conf.d/50-refit-example.conf") == settings
    assert journald_start() != before
    assert admin.history.cordons == {"node3": 1}
    assert not any(admin.reboots().values())


@pytest.mark.skipif(
    "SKYHOOK_PACKAGES" not in os.environ,
    reason="SKYHOOK_PACKAGES names no checkout of NVIDIA/skyhook-packages",
)
def test_the_published_shellscript_package_installs_unchanged(admin, cluster):
    folder = Path(os.environ["SKYHOOK_PACKAGES"], "shellscript")
    version = json.loads((folder / "config.json").read_text())["package_version"]
    pack_package(cluster.images, folder, f"example.test/shellscript:{version}")
    stages = ["apply", "apply_check", "config", "config_check"]
    scripts = {f"{stage}.sh": f"echo {stage} >>/etc/shellscript-stages" for stage in stages}

    admin.apply(on_node3("published", "example.test/shellscript", version=version, configMap=scripts))
    admin.wait_until_complete("published")

    assert cluster.on_node("node3", "cat", "/etc/shellscript-stages").split() == stages


@pytest.mark.short
def test_a_failing_step_shows_its_name_code_and_output_and_a_correction_finishes_the_rollout(admin, cluster):
    admin.apply(on_node3("failing", SCRIPTS, configMap={"apply.sh": "echo the disk is full; exit 3"}))
    admin.wait_until_told("failing", "step apply.sh exited 3", "the disk is full")

    admin.apply(on_node3("failing", SCRIPTS, configMap={"apply.sh": "echo mended >/etc/correction"}))
    admin.wait_until_complete("failing")

    assert cluster.on_node("node3", "cat", "/etc/correction") == "mended\n"


def test_an_image_that_cannot_be_pulled_is_named(admin):
    admin.apply(on_node3("misspelt", "refit.local/examples/scirpts"))
    admin.wait_until_told("misspelt", "refit.local/examples/scirpts:1.0.0")

    admin.apply(on_node3("misspelt", SCRIPTS))
    admin.wait_until_complete("misspelt")

    assert "ImagePullFailed" not in [
        condition["type"] for condition in admin.status("misspelt")["conditions"]
    ]


def test_a_drain_names_the_disruption_budget_that_holds_it(admin):
    admin.require_ready_pods(3)

    admin.apply(
        skyhook(
            "held",
            {"subject": package(SCRIPTS, interrupt={"type": "noop"})},
            interruptionBudget=ONE_AT_A_TIME,
        )
    )
    admin.wait_until_told("held", r"default/web-\w+", r"(?i)disruption ?budget \W?(default/)?web\b")

    assert admin.history.fewest_ready == 3

    admin.require_ready_pods(2)
    admin.wait_until_complete("held")

    assert admin.history.fewest_ready == 2


def test_a_bad_config_json_names_its_field_and_runs_no_step(admin, cluster, tmp_path):
    folder = shutil.copytree(EXAMPLES / "scripts/package", tmp_path / "package")
    config = json.loads((folder / "config.json").read_text())
    config["modes"]["config"][0]["returncodes"] = "zero"
    (folder / "config.json").write_text(json.dumps(config))
    pack_package(cluster.images, folder, "example.test/malformed:1.0.0")

    admin.apply(on_node3("malformed", "example.test/malformed", configMap={"apply.sh": "touch /etc/it-ran"}))
    admin.wait_until_told("malformed", r"config\.json", "returncodes")

    assert "it-ran" not in cluster.on_node("node3", "ls", "/etc").split()


def test_under_a_policy_a_misspelt_image_cordons_nothing(admin, cluster):
    admin.set_policy()

    admin.apply(on_node3("pulled", "refit.local/examples/scirpts", interrupt={"type": "noop"}))
    admin.wait_for_condition("pulled", "ImagePullFailed", "refit.local/examples/scirpts:1.0.0")

    assert not admin.history.cordons
    assert admin.history.fewest_ready == 3

    admin.apply(on_node3("pulled", SCRIPTS, interrupt={"type": "noop"}))
    admin.wait_until_complete("pulled")

    assert admin.history.cordons == {"node3": 1}
    admin.wait("the pods to go", lambda: not cluster.api.items(VISITS))


def test_a_package_that_lacks_a_config_file_drains_nothing(admin, cluster, tmp_path):
    folder = shutil.copytree(EXAMPLES / "scripts/package", tmp_path / "package")
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | {"expected_config_files": ["limits.conf"]}))
    pack_package(cluster.images, folder, "example.test/needy:1.0.0")

    admin.apply(on_node3("needy", "example.test/needy", interrupt={"type": "noop"}))
    admin.wait_until_told("needy", "before the cordon", "lacks limits.conf")

    assert not admin.history.cordons


@pytest.mark.parametrize("size", [10, 10_000], ids=["in the pod", "in a ConfigMap"])
def test_a_package_reads_its_nodes_metadata(admin, cluster, size):
    name, notes = f"reader{size}", '"$(HOME)\n' + "x" * size
    cluster.api.patch(f"{NODES}/node3", {"metadata": {"annotations": {"notes": notes}}})
    script = f'cp -rL "$SKYHOOK_DIR/node-metadata" /etc/{name}'

    admin.apply(on_node3(name, SCRIPTS, configMap={"apply.sh": script}))
    admin.wait_until_complete(name)
    cluster.api.patch(f"{NODES}/node3", {"metadata": {"annotations": {"notes": None}}})

    def read(file):
        return json.loads(cluster.on_node("node3", "cat", f"/etc/{name}/{file}.json"))

    assert read("annotations")["notes"] == notes
    assert read("labels")["kubernetes.io/hostname"] == "node3"
    assert len(read("packages")["packages"]) == 1


def chain(name, scripts):
    """A package for each script, each after the one before."""
    packages, after = {}, {}
    for letter, script in zip("abcde", scripts, strict=False):
        packages[f"link-{letter}"] = package(SCRIPTS, dependsOn=after, configMap={"config.sh": script})
        after = {f"link-{letter}": "1.0.0"}
    return skyhook(name, packages, nodeSelectors={"matchLabels": {"kubernetes.io/hostname": "node3"}})


def test_five_chained_packages_run_in_order_in_one_pod(admin, cluster):
    owners = {}

    def note(_, pod):
        owners[pod["metadata"]["uid"]] = pod["metadata"].get("labels", {}).get("skyhook.nvidia.com/name")

    with contextlib.closing(Watch(cluster.api, PODS, note)):
        admin.apply(chain("five", [f"echo {number} >>/etc/five" for number in range(5)]))
        admin.wait_until_complete("five")

    assert cluster.on_node("node3", "cat", "/etc/five").split() == list("01234")
    assert list(owners.values()).count("five") == 1


def test_a_pause_in_mid_visit_lets_the_stage_finish_and_begins_no_other(admin, cluster):
    waits = "echo first >>/etc/halting; until [ -e /etc/go-on ]; do sleep 0.1; done"
    admin.apply(chain("halting", [waits, "echo second >>/etc/halting"]))
    admin.wait("the first script to run", lambda: "halting" in cluster.on_node("node3", "ls", "/etc").split())

    admin.refit("pause", "halting", "--confirm")
    admin.wait("the second package to leave", lambda: "not begun" in json.dumps(cluster.api.items(VISITS)))
    cluster.on_node("node3", "touch", "/etc/go-on")
    admin.wait("the pod to go", lambda: not cluster.api.items(VISITS))
    assert cluster.on_node("node3", "cat", "/etc/halting").split() == ["first"]

    admin.refit("resume", "halting", "--confirm")
    admin.wait_until_complete("halting")
    assert cluster.on_node("node3", "cat", "/etc/halting").split() == ["first", "second"]
