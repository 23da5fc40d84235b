"""What the chart renders, and what it refuses to."""

import pytest

from tools.common import REPOSITORY, ToolError, run
from tools.sandbox.cluster import kubernetes_programs

CHART = REPOSITORY / "deploy/chart"


def render(*values, namespace="skyhook"):
    """The manifests and the notes."""
    helm = [kubernetes_programs() / "helm", "install", "refit", CHART, "--dry-run=client"]
    return run(*helm, "--namespace", namespace, *(f"--set={value}" for value in values))


def test_every_crd_is_rendered_and_outlives_the_release():
    assert render().count("helm.sh/resource-policy: keep") == len(list(REPOSITORY.glob("deploy/crds/*.yaml")))


def test_settings_reach_the_operator_but_election_stays_on():
    env = "controllerManager.manager.env"
    text = render(f"{env}.reapplyOnReboot=true", f"{env}.leaderElection=false", f"{env}.metricsPort=:8443")
    for name in ("REAPPLY_ON_REBOOT", "LEADER_ELECTION", "METRICS_SECURE"):
        assert f'{{name: "{name}", value: "true"}}' in text


@pytest.mark.parametrize(
    ("value", "gone"),
    [
        ("webhook.enable=false", "WebhookConfiguration"),
        ("webhook.enable=false", "[secrets]"),
        ("limitRange=null", "kind: LimitRange"),
        ("limitRange=false", "kind: LimitRange"),
        ("controllerManager.replicas=1", "kind: PodDisruptionBudget"),
    ],
)
def test_a_part_that_is_turned_off_is_left_out(value, gone):
    assert gone in render()
    assert gone not in render(value)


@pytest.mark.parametrize(
    ("value", "named"),
    [
        ("controllerManager.podDisruptionBudget.minAvailable=2", "minAvailable"),
        ("controllerManager.podDisruptionBudget.minAvailable=60%", "minAvailable"),
        ("packagePolicy.enabled=true", "packagePolicy.enabled"),
        ("image.digest=latest", "digest"),
        ("controllerManager.manager.env.probePort=8081", "probePort"),
    ],
)
def test_a_bad_value_is_named(value, named):
    with pytest.raises(ToolError) as failure:
        render(value)
    assert named in str(failure.value).partition("\n")[2]


def test_the_default_namespace_is_refused():
    with pytest.raises(ToolError, match="needs one of its own"):
        render(namespace="default")


def test_ignored_values_are_listed():
    assert "ignored" not in render().partition("NOTES:")[2]
    assert "ignored: cleanup, webhook.removalTag." in render("cleanup.enabled=true", "webhook.removalTag=a")


@pytest.mark.parametrize("part", ["[volumeattachments]", "steer-pod", "--clean-up=standbys"])
def test_standby_volumes_are_off_unless_enabled(part):
    assert part not in render()
    assert part in render("standbyVolumes.enabled=true")


@pytest.mark.parametrize(
    ("value", "part"),
    [("dashboard", "grafana_dashboard"), ("prometheusOperator", "alert: RefitNoLeader")],
)
def test_monitoring_is_there_when_asked_for(value, part):
    template = [kubernetes_programs() / "helm", "template", "refit", CHART, "--namespace=skyhook"]
    assert part not in run(*template)
    assert part in run(*template, f"--set=monitoring.{value}=true")
