"""What the chart renders, and what it refuses to."""

import re

import pytest

from tools.common import REPOSITORY, ToolError, run
from tools.sandbox.cluster import kubernetes_programs

CHART = REPOSITORY / "deploy/chart"


def render(*values, namespace="skyhook"):
    """The manifests and the notes."""
    helm = [kubernetes_programs() / "helm", "install", "refit", CHART, "--dry-run=client"]
    return run(*helm, "--namespace", namespace, *(f"--set={value}" for value in values))


def template(*flags):
    return run(kubernetes_programs() / "helm", "template", "refit", CHART, "--namespace=skyhook", *flags)


def test_the_chart_has_no_link_since_flux_drops_those():
    assert not [path for path in CHART.rglob("*") if path.is_symlink()]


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
        ("packagePolicy.allow.ours.imgaes={a}", "imgaes"),
        ("packagePolicy.deny[0].images={(}", "deny/0/images"),
        ("packagePolicy.enabled=true,packagePolicy.allow.ours.anyone=true", "allow.ours covers nothing"),
        ("packagePolicy.enabled=true,packagePolicy.allow.ours.images={a}", "allow.ours must say who"),
        ("priorityClassName=Not_A_Name", "priorityClassName"),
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
    assert part not in template()
    assert part in template(f"--set=monitoring.{value}=true")


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--kube-version=1.28.15"], "requires kubeVersion"),
        (
            ["--kube-version=1.29.4", "--set=packagePolicy.enabled=true"],
            "Kubernetes 1.30, and this is v1.29.4",
        ),
    ],
)
def test_a_kubernetes_that_is_too_old_is_refused(flags, said):
    with pytest.raises(ToolError, match=said):
        template(*flags)


def test_a_priority_class_of_ones_own_takes_the_place_of_the_charts():
    text = template("--set=priorityClassName=ours")
    assert "kind: PriorityClass" not in text
    assert 'priorityClassName: "ours"' in text
    assert '{name: "STEP_PRIORITY_CLASS", value: "ours"}' in text


def test_on_openshift_no_pod_names_its_user_and_only_step_pods_may_be_privileged():
    openshift = "--api-versions=security.openshift.io/v1"
    assert not re.findall("runAsUser|runAsGroup|fsGroup", template(openshift, "--set=uninstall.purge=true"))
    assert "securitycontextconstraints" not in template()
    grant = template(openshift, "--show-only=templates/openshift-rbac.yaml")
    assert re.findall("kind: ServiceAccount.*", grant) == [
        'kind: ServiceAccount, namespace: "skyhook", name: "default"}'
    ]
