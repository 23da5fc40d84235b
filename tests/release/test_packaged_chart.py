"""The packaged chart, images and plugin on real nodes: one release's life, in order."""

import pytest

from tests.harness.admin import ALL_NODES
from tests.harness.manifests import ONE_AT_A_TIME, REBOOT, package, skyhook
from tests.harness.real import admin_of
from tests.harness.simulated import assert_never_forbidden
from tools.common import run
from tools.images import EXAMPLES, VERSION, pack_package
from tools.sandbox.install import NAMESPACE, wait_for_operator
from tools.sandbox.real.cluster import RealCluster
from tools.sandbox.real.requirements import why_no_real_nodes


def install(cluster, release, *values):
    chart = next(release.glob("refit-*.tgz"))
    cluster.helm(
        "upgrade", "--install", "refit", chart, "--namespace", NAMESPACE, "--create-namespace", *values
    )
    wait_for_operator(cluster)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, release):
    parent = tmp_path_factory.mktemp("packaged")
    if reason := why_no_real_nodes(parent):
        pytest.skip(reason)
    with RealCluster(parent / "sandbox", 3) as cluster:
        for name in ("refit-operator", "refit-agent"):
            (layout := parent / name).mkdir()
            run("tar", "--extract", "--file", next(release.glob(f"{name}_*.oci.tar")), "--directory", layout)
            cluster.images.add_image_of(layout, f"refit.local/{name}:{VERSION}")
        install(cluster, release)
        yield cluster


@pytest.fixture
def admin(cluster, installed):
    with admin_of(cluster, installed) as admin:
        yield admin


def test_a_new_package_is_planned_rolled_out_and_followed(admin, cluster, tmp_path):
    admin.refit("package", "init", folder := tmp_path / "tuning")
    pack_package(cluster.images, folder, "example.test/tuning:1.0.0")

    assert "tuning/tuning:1.0.0 apply, config" in admin.refit("plan", "-f", folder / "skyhook.yaml")
    cluster.kubectl("apply", "--filename", folder / "skyhook.yaml")
    assert admin.refit("rollout", "status", "tuning", "--timeout=5m").endswith("is complete\n")

    for node in ALL_NODES:
        assert "hello from the cluster" in cluster.on_node(node, "cat", "/etc/tuning/settings.conf")


def test_a_new_install_carries_on_from_an_uninstall_in_mid_rollout(admin, cluster, release):
    image = "example.test/reboot"
    pack_package(cluster.images, EXAMPLES / "reboot/package", f"{image}:1.0.0")
    example = package(image, interrupt=REBOOT, configMap={"environment": "TEST=carried\n"})
    admin.apply(skyhook("carried", {"environment": example}, interruptionBudget=ONE_AT_A_TIME))
    admin.wait("a cordon", lambda: admin.history.cordoned)

    cluster.helm("uninstall", "refit", "--namespace", NAMESPACE, "--wait")
    assert admin.cordoned_nodes()
    assert not admin.is_complete("carried")
    as_on_openshift = "controllerManager.manager.containerSecurityContext"
    install(cluster, release, f"--set={as_on_openshift}.runAsUser=1000680000,{as_on_openshift}.runAsGroup=0")

    admin.wait_until_complete("carried")
    admin.assert_rebooted_one_at_a_time()


def test_a_purge_uninstalls_the_packages_and_takes_the_definitions(admin, cluster, release):
    assert "settings.conf" in cluster.on_node("node2", "ls", "/etc/tuning")
    logs = cluster.kubectl(
        "logs", "--namespace", NAMESPACE, "--selector=app.kubernetes.io/name=refit", "--tail=-1"
    )
    assert_never_forbidden(logs)
    install(cluster, release, "--set=uninstall.purge=true")
    admin.history.__exit__()  # Its watches would outlive the kinds.

    cluster.helm("uninstall", "refit", "--namespace", NAMESPACE, "--wait")

    assert not cluster.kubectl("get", "customresourcedefinitions", "--output=name")
    nodes = cluster.kubectl("get", "nodes", "--output=json")
    assert "_tuning" not in nodes
    assert "nodeState_carried" in nodes, "a package that has no uninstall stays installed, and on record"
    for node in ALL_NODES:
        assert "tuning" not in cluster.on_node(node, "ls", "/etc").split()
