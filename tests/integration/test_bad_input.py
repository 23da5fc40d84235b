import json

import pytest

from tests.harness.manifests import REBOOT, package, skyhook
from tools.common import ToolError
from tools.sandbox.install import LocalOperator


def complaint_of_operator(cluster, binaries, **settings):
    operator = LocalOperator(cluster, binaries)
    operator.settings.update(settings)
    with operator:
        assert operator.process.wait(timeout=60) > 0
    complaint = operator.log.read_text()
    operator.log.unlink()
    return complaint


@pytest.mark.parametrize(
    ("setting", "value"),
    [
        ("AGENT_IMAGE", "no-tag"),
        ("COPY_DIR_ROOT", "relative/path"),
        ("LOG_LEVEL", "loud"),
        ("METRICS_PORT", "eighty"),
        ("RUNTIME_REQUIRED_TAINT", "no-effect"),
    ],
)
def test_a_bad_setting_is_named_and_stops_the_operator(control_plane, binaries, setting, value):
    assert setting in complaint_of_operator(control_plane, binaries, **{setting: value})


KUBECONFIG_FAULTS = {
    "current-context": lambda config: config.update({"current-context": "elsewhere"}),
    "server": lambda config: config["clusters"][0]["cluster"].pop("server"),
    "client-key-data": lambda config: config["users"][0]["user"].update(
        {"client-certificate-data": "AAAA", "client-key-data": "not base64!"}
    ),
}


@pytest.mark.parametrize("field", KUBECONFIG_FAULTS)
def test_a_bad_kubeconfig_is_named_with_its_field_by_both_programs(control_plane, binaries, tmp_path, field):
    config = json.loads(control_plane.kubeconfig.read_text())
    KUBECONFIG_FAULTS[field](config)
    path = tmp_path / "broken.kubeconfig"
    path.write_text(json.dumps(config))

    from_operator = complaint_of_operator(control_plane, binaries, KUBECONFIG=str(path))
    with pytest.raises(ToolError, match="status 1:") as failure:
        control_plane.client(binaries / "kubectl-refit", "node", "status", f"--kubeconfig={path}")
    from_plugin = str(failure.value).partition("\n")[2]

    for complaint in (from_operator, from_plugin):
        assert field in complaint
        assert path.name in complaint


SKYHOOK_FAULTS = {
    "version": {"packages": {"driver": package(version="latest", interrupt=REBOOT)}},
    "dependsOn": {"packages": {"driver": package(dependsOn={"absent": "1.0.0"}, interrupt=REBOOT)}},
    "interruptionBudget": {
        "packages": {"driver": package(interrupt=REBOOT)},
        "interruptionBudget": {"count": 1, "percent": 50},
    },
}


@pytest.mark.parametrize("field", SKYHOOK_FAULTS)
def test_a_bad_skyhook_names_its_field_and_touches_no_node(admin, field):
    admin.apply(skyhook("wrong", **SKYHOOK_FAULTS[field]))
    admin.apply(skyhook("right", {"tuning": package()}))

    def names_the_field():
        return any(field in condition["message"] for condition in admin.status("wrong").get("conditions", []))

    admin.wait(f"a condition that names {field}", names_the_field)
    admin.wait_until_complete("right")

    assert not admin.history.cordons
    assert not admin.status("wrong").get("nodeState")
