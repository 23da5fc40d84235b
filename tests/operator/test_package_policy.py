"""The chart's packagePolicy, as a real API server enforces it. No operator runs."""

import contextlib
import copy
import json

import pytest

from tests.harness.manifests import as_nodewright, package, skyhook
from tests.harness.operations import custom, operation
from tools.common import ToolError, wait_for, write
from tools.sandbox.install import CHART, CRDS, NAMESPACE
from tools.sandbox.simulated.cluster import SimulatedCluster

SHA, OTHER_SHA = (f"sha256:{digit * 64}" for digit in "ab")
OPEN, DRIVER = "example.test/open/tuning", "example.test/driver"
DRIVERS_ACCOUNT = "system:serviceaccount:gpu:drivers"
UNINSTALL = {"enabled": True, "apply": True}
DENY = [
    {"registries": [r"docker\.io"]},
    {"images": [".*/shellscript"]},
    {"images": [r"example\.test/open/.+"], "versions": [r"6\.6\.6"]},
]
ALLOW = {
    "open": {"anyone": True, "images": [r"example\.test/open/.+"], "agentImages": [r"example\.test/agent:1"]},
    "gpu-drivers": {
        "subjects": [
            {"kind": "ServiceAccount", "namespace": "gpu", "name": "drivers"},
            {"kind": "Group", "name": "admins"},
        ],
        "images": [r"example\.test/(driver|kubernetes)"],
        "versions": [r"v?1\.\d+\.\d+"],
    },
    "add-only": {
        "subjects": [{"kind": "User", "name": "ann"}],
        "registries": ["a.test"],
        "operations": ["Add"],
    },
    "pinned": {"anyone": True, "registries": [r"pinned\.test"], "shas": [SHA]},
    "any-digest": {"anyone": True, "registries": [r"digest\.test"], "requireDigest": True},
    "network": {"rbac": True, "registries": [r"network\.test"]},
}


@pytest.fixture(scope="module")
def control_plane(tmp_path_factory):
    with SimulatedCluster(tmp_path_factory.mktemp("policy") / "sandbox", 0, CRDS) as cluster:
        if int(cluster.api.get("/version")["minor"]) < 30:
            with pytest.raises(ToolError, match=r"Kubernetes 1\.30"):
                install(cluster)
            pytest.skip("packagePolicy needs Kubernetes 1.30")
        kinds = "skyhooks.skyhook.nvidia.com,nodewrights.nodewright.nvidia.com,operations.refit.dev"
        cluster.kubectl("create", "clusterrole", "writer", "--verb=*", f"--resource={kinds}")
        cluster.kubectl(
            "create", "clusterrolebinding", "writer", "--clusterrole=writer", "--group=system:authenticated"
        )
        yield cluster


def install(cluster, **policy):
    values = {
        "packagePolicy": {"enabled": True, **policy},
        "webhook": {"enable": False},
        "controllerManager": {"replicas": 0},
    }
    write(path := cluster.folder / "values.json", values)
    release = ["refit", CHART, "--namespace", NAMESPACE, "--create-namespace", "--take-ownership"]
    cluster.helm("upgrade", "--install", *release, "--values", path)


def refusal(cluster, verb, manifest, *flags):
    """What the server says against a dry run. Empty if nothing."""
    try:
        cluster.kubectl(verb, "--dry-run=server", "--filename=-", *flags, stdin=json.dumps(manifest))
    except ToolError as error:
        assert "packagePolicy" in str(error), "refused, but not by a rule of the policy"
        return str(error)
    return ""


def one(image, **fields):
    return skyhook("one", {"it": package(image, **fields)})


@pytest.fixture(scope="module")
def cluster(control_plane):
    install(control_plane, deny=DENY, allow=ALLOW)
    wait_for("the policy to be in force", lambda: refusal(control_plane, "create", one("other.test/a")))
    return control_plane


@contextlib.contextmanager
def stored(cluster, manifest):
    """As from before the policy: the operator's account is exempt."""
    operator = [f"--as=system:serviceaccount:{NAMESPACE}:refit-operator", "--filename=-"]
    cluster.kubectl("apply", *operator, stdin=json.dumps(manifest))
    yield
    cluster.kubectl("delete", *operator, stdin=json.dumps(manifest))


@pytest.mark.parametrize("kind", [dict, as_nodewright])
def test_a_refusal_names_the_user_the_package_and_the_remedy(cluster, kind):
    manifest = kind(skyhook("two", {"good": package(OPEN), "bad": package("other.test/a")}))
    assert (
        "no rule of packagePolicy.allow lets bob: Add spec.packages.bad (other.test/a:1.0.0). "
        "Choose another image, or have packagePolicy changed in the Helm release skyhook/refit"
    ) in refusal(cluster, "create", manifest, "--as=bob")
    assert not refusal(cluster, "create", kind(skyhook("none", {})), "--as=bob")


@pytest.mark.parametrize(
    ("image", "fields", "user", "verdict"),
    [
        (OPEN, {}, "bob", ""),
        ("EXAMPLE.test:443/open/tuning:old", {}, "bob", ""),
        ("example.test:4430/open/tuning", {}, "bob", "allow"),
        (f"other.test/{OPEN}", {}, "bob", "allow"),
        (f"{DRIVER}-too", {}, DRIVERS_ACCOUNT, "allow"),
        ("ubuntu", {}, "bob", "deny refuses: Add spec.packages.it (docker.io/library/ubuntu:1.0.0)"),
        ("team/tool", {}, "bob", "deny refuses: Add spec.packages.it (docker.io/team/tool:1.0.0)"),
        ("index.docker.io/team/tool", {}, "bob", "deny"),
        ("localhost/tool", {}, "bob", "allow"),
        ("example.test/open/shellscript", {}, "bob", "deny"),
        ("example.test/open/shellscript:1", {}, "bob", "deny"),
        (OPEN, {"version": "6.6.6"}, "bob", "deny"),
        (DRIVER, {}, "bob", "allow"),
        (DRIVER, {}, DRIVERS_ACCOUNT, ""),
        (DRIVER, {"version": "2.0.0"}, DRIVERS_ACCOUNT, "allow"),
        ("a.test/tool", {}, "ann", ""),
        ("pinned.test/a", {"containerSHA": SHA}, "bob", ""),
        ("pinned.test/a", {"containerSHA": OTHER_SHA}, "bob", "allow"),
        ("pinned.test/a", {}, "bob", "allow"),
        ("digest.test/a", {"containerSHA": OTHER_SHA}, "bob", ""),
        ("digest.test/a", {}, "bob", "allow"),
        (OPEN, {"agentImageOverride": "example.test/agent:1"}, "bob", ""),
        (OPEN, {"agentImageOverride": "example.test/agent:2"}, "bob", "allow"),
        (OPEN, {"agentImageOverride": "agent:1"}, "bob", "deny"),
        (DRIVER, {"agentImageOverride": "example.test/agent:1"}, DRIVERS_ACCOUNT, "allow"),
    ],
)
def test_a_new_package_is_judged_by_its_image_and_its_writer(cluster, image, fields, user, verdict):
    said = refusal(cluster, "create", one(image, **fields), f"--as={user}")
    assert f"packagePolicy.{verdict}" in said if verdict else not said


def test_a_rule_is_granted_by_a_group_or_by_rbac(cluster):
    assert not refusal(cluster, "create", one(DRIVER), "--as=bob", "--as-group=admins")
    assert refusal(cluster, "create", one("network.test/a"), "--as=bob")
    rule = {"apiGroups": ["packagepolicy.nodewright.nvidia.com"], "resources": ["packagerules"]}
    role = {
        "metadata": {"name": "network"},
        "rules": [rule | {"resourceNames": ["network"], "verbs": ["use"]}],
    }
    cluster.api.create("/apis/rbac.authorization.k8s.io/v1/clusterroles", role)
    cluster.kubectl("create", "clusterrolebinding", "network", "--clusterrole=network", "--user=bob")
    many = skyhook(
        "many", {f"p{letter}": package("network.test/a") for letter in "abcdefghijklmnopqrstuvwxyz"}
    )
    wait_for("the role to be in force", lambda: not refusal(cluster, "create", many, "--as=bob"))


def test_only_what_an_edit_changes_is_judged(cluster):
    old = as_nodewright(skyhook("old", {"driver": package(DRIVER), "legacy": package("ubuntu")}))

    def edit(user="bob", spec=None, **packages):
        new = copy.deepcopy(old)
        new["spec"] |= spec or {}
        for name, fields in packages.items():
            before = new["spec"]["packages"].pop(name, {})
            if fields is not None:
                new["spec"]["packages"][name] = before | fields
        return refusal(cluster, "apply", new, f"--as={user}")

    with stored(cluster, old):
        cluster.kubectl("annotate", "nodewright/old", "nodewright.nvidia.com/pause=true", "--as=bob")
        assert not edit(tuning=package(OPEN))
        assert not edit(driver={"name": "driver", "configMap": {}}, spec={"additionalTolerations": []})
        assert "Update spec.packages.driver" in edit(driver={"configMap": {"key": ""}})
        assert not edit(DRIVERS_ACCOUNT, driver={"version": "1.1.0"})
        assert "deny refuses: Update spec.packages.legacy" in edit(spec={"priority": 1})

        assert not edit(legacy=None)
        assert not edit(legacy={"uninstall": UNINSTALL})
        assert "Update spec.packages.legacy" in edit(legacy={"uninstall": UNINSTALL, "version": "2.0.0"})
        for removal in (None, {"uninstall": UNINSTALL}, {"image": OPEN}):
            assert "bob: Remove spec.packages.driver" in edit(driver=removal)
            assert not edit(DRIVERS_ACCOUNT, driver=removal)
        assert "bob: Remove spec.packages.driver" in refusal(cluster, "delete", old, "--as=bob")
        assert not refusal(cluster, "delete", old, f"--as={DRIVERS_ACCOUNT}")


def test_calling_off_an_uninstall_installs_the_package_and_a_rule_may_allow_only_adding(cluster):
    with stored(cluster, one("ubuntu", uninstall=UNINSTALL)):
        assert "Update" in refusal(cluster, "apply", one("ubuntu", uninstall={"enabled": True}))
    with stored(cluster, one("a.test/tool")):
        assert "ann: Update" in refusal(cluster, "apply", one("a.test/tool", version="2.0.0"), "--as=ann")
        assert "ann: Remove" in refusal(cluster, "delete", one("a.test/tool"), "--as=ann")


@pytest.mark.parametrize(
    ("image", "is_allowed"),
    [
        ("example.test/kubernetes:v1.34.3", True),
        ("example.test/kubernetes", False),
        (f"pinned.test/a:1@{SHA}", True),
        (f"pinned.test/a@{OTHER_SHA}", False),
        ("kubernetes:v1.34.3", False),
    ],
)
def test_an_operations_images_are_judged_wherever_it_names_them(cluster, image, is_allowed):
    work = {"kubernetesVersion": "v1.34.3", "binaries": {"image": image, "path": "/bin"}}
    kinds = ("preflight", "upgradeKubeadm", "upgradeKubeletAndKubectl")
    for manifest in (
        operation("up", upgrade=work),
        *(custom("up", {"pass": {}}, {kind: work}) for kind in kinds),
    ):
        said = refusal(cluster, "create", manifest, f"--as={DRIVERS_ACCOUNT}")
        assert not said if is_allowed else "Add binaries.image" in said


def test_an_operation_without_an_image_passes(cluster):
    assert not refusal(cluster, "create", custom("run", {"exec": {"command": ["true"]}}), "--as=bob")
    assert not refusal(cluster, "create", operation("renew", renewCertificates={}), "--as=bob")


def test_without_allow_rules_only_what_is_denied_is_refused_and_warn_refuses_nothing(cluster):
    install(cluster, deny=DENY)
    wait_for("the allow rules to go", lambda: not refusal(cluster, "create", one("other.test/a")))
    assert refusal(cluster, "create", one("ubuntu"))

    install(cluster, deny=DENY, mode="Warn")
    wait_for("the mode to change", lambda: not refusal(cluster, "create", one("ubuntu")))
    create = [
        cluster.programs / "kubectl",
        "create",
        "--dry-run=server",
        "--warnings-as-errors",
        "--filename=-",
    ]
    with pytest.raises(ToolError, match=r"Warning: .* packagePolicy.deny refuses"):
        cluster.client(*create, stdin=json.dumps(one("ubuntu")))
