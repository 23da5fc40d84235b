"""The chart on a real API server, with local processes for its pods."""

import contextlib
import http.client
import json
import ssl

import pytest

from tests.harness.manifests import node_hold, package, skyhook
from tools.common import ToolError, wait_for
from tools.sandbox.api import SKYHOOKS, ApiError
from tools.sandbox.install import CHART, CRDS, NAMESPACE
from tools.sandbox.release import DEPLOYMENT, Replica, install_without_pods, token_of
from tools.sandbox.simulated.cluster import SimulatedCluster

LEASE = f"/apis/coordination.k8s.io/v1/namespaces/{NAMESPACE}/leases/3c22c1ae.nvidia.com"
SECRET = f"/api/v1/namespaces/{NAMESPACE}/secrets/webhook-cert"
POLICIES = "/apis/skyhook.nvidia.com/v1alpha1/deploymentpolicies"


class ScrapedReplica(Replica):
    def scrape(self, token):
        self_signed = ssl._create_unverified_context()
        connection = http.client.HTTPSConnection("127.0.0.1", self.ports["METRICS_PORT"], context=self_signed)
        with contextlib.closing(connection):
            connection.request(
                "GET", "/metrics", headers={"Authorization": f"Bearer {token}"} if token else {}
            )
            response = connection.getresponse()
            return response.status, response.read().decode()

    def leads(self):
        return "\nrefit_leader 1\n" in self.scrape(token_of(self.cluster, "scraper"))[1]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with SimulatedCluster(tmp_path_factory.mktemp("installed") / "sandbox", 0, CRDS) as cluster:
        install_without_pods(
            cluster,
            "metrics.secure=true,metrics.addServiceAccountBinding=true",
            f"metrics.serviceAccountName=scraper,metrics.serviceAccountNamespace={NAMESPACE}",
        )
        cluster.kubectl("create", "serviceaccount", "scraper", "--namespace", NAMESPACE)
        yield cluster


@pytest.fixture
def replicas(cluster, binaries):
    """The leader, and a follower that serves the webhooks."""
    with contextlib.ExitStack() as stack:
        both = []
        for _ in range(2):
            both.append(stack.enter_context(ScrapedReplica(cluster, binaries)))
            wait_for("the replica to be ready", both[-1].is_ready)
            wait_for("the first replica to lead", both[0].leads)
        both[1].take_the_webhooks()
        yield both
    with contextlib.suppress(ApiError):
        cluster.api.delete(LEASE)
    assert not any("forbidden" in replica.log.read_text() for replica in both)


def test_a_follower_normalises_and_refuses_skyhooks(cluster, replicas):
    assert not replicas[1].leads()
    tagged = skyhook("good", {"tuning": package() | {"image": "registry:5000/tuning:old"}})
    stored = cluster.api.create(f"{SKYHOOKS}?dryRun=All", tagged)
    assert stored["spec"]["packages"]["tuning"]["image"] == "registry:5000/tuning"

    refusal = r'admission webhook "validate-skyhook.nvidia.com" denied the request: spec.packages.tuning'
    with pytest.raises(ToolError, match=refusal):
        cluster.kubectl(
            "apply", "--filename=-", stdin=json.dumps(skyhook("bad", {"tuning": package(version="x")}))
        )


def test_a_policy_must_come_before_its_skyhook_and_go_after_it(cluster, replicas):
    user = skyhook("user", {}, deploymentPolicy="slow")
    with pytest.raises(ApiError, match="not found"):
        cluster.api.create(SKYHOOKS, user)
    spec = {"default": {"budget": {"count": 1}, "strategy": {"linear": {}}}}
    policy = user | {"kind": "DeploymentPolicy", "metadata": {"name": "slow"}, "spec": spec}
    assert cluster.api.create(POLICIES, policy)["spec"]["default"]["strategy"]["linear"]["delta"] == 1
    cluster.api.create(SKYHOOKS, user)

    with pytest.raises(ApiError, match="still referenced by 1"):
        cluster.api.delete(POLICIES)
    cluster.kubectl("delete", "skyhook", "user", "--timeout=60s")
    cluster.api.delete(POLICIES)


def test_the_author_of_a_spec_is_the_authenticated_user_and_cannot_be_forged(cluster, replicas):
    def author_after(user, *command, stdin=None):
        stored = cluster.kubectl(
            *command, f"--as={user}", "--as-group=system:masters", "-o=json", stdin=stdin
        )
        return json.loads(stored)["metadata"]["annotations"]["refit.dev/changed-by"]

    hold = node_hold("stamped", nodeName="absent", reason="fan")
    hold["metadata"]["annotations"] = {"refit.dev/changed-by": "someone-else"}
    assert author_after("first", "create", "--filename=-", stdin=json.dumps(hold)) == "first"
    name = "nodehold/stamped"
    assert author_after("second", "annotate", name, "--overwrite", "refit.dev/changed-by=third") == "first"
    assert (
        author_after("second", "patch", name, "--type=merge", '--patch={"spec": {"reason": "new"}}')
        == "second"
    )
    cluster.kubectl("delete", name, "--timeout=60s")


def test_deleting_the_secret_heals(cluster, replicas):
    old = cluster.api.get(SECRET)
    cluster.api.delete(SECRET)

    def replaced():
        with contextlib.suppress(ApiError):
            return cluster.api.get(SECRET)

    new = wait_for("a new Secret", replaced)
    assert new["data"]["tls.key"] != old["data"]["tls.key"]
    assert new["metadata"]["ownerReferences"][0]["uid"] == cluster.api.get(DEPLOYMENT)["metadata"]["uid"]
    for replica in replicas:
        replica.take_the_webhooks()


def test_a_secret_without_an_owner_gets_one(cluster, replicas):
    cluster.api.patch(SECRET, {"metadata": {"ownerReferences": None}})
    wait_for("an owner", lambda: cluster.api.get(SECRET)["metadata"].get("ownerReferences"))


def test_the_operators_pod_is_restricted_outranks_workloads_and_has_upstreams_labels(cluster):
    cluster.kubectl("create", "namespace", "strict")
    cluster.kubectl("label", "namespace", "strict", "pod-security.kubernetes.io/enforce=restricted")
    pod = cluster.api.get(DEPLOYMENT)["spec"]["template"]
    pod["metadata"]["name"] = "operator"
    stored = cluster.api.create("/api/v1/namespaces/strict/pods", pod)
    assert (stored["spec"]["priority"], stored["spec"]["preemptionPolicy"]) == (1_000_000_000, "Never")
    upstreams = "--selector=app.kubernetes.io/component=manager,control-plane=controller-manager"
    assert (
        cluster.kubectl("get", "pods", "--namespace=strict", upstreams, "--output=name") == "pod/operator\n"
    )


def test_step_pods_outrank_workloads(cluster, replicas):
    cluster.add_nodes(["worker"])
    cluster.api.create(SKYHOOKS, skyhook("slow", {"tuning": package(env={"STEP_SECONDS": 5})}))
    pods = wait_for("a step pod", lambda: cluster.api.items(f"/api/v1/namespaces/{NAMESPACE}/pods"))
    assert pods[0]["spec"]["priority"] == 1_000_000_000
    cluster.kubectl("delete", "skyhook/slow", "node/worker", "--timeout=120s")


def test_a_deployment_with_another_selector_stops_an_upgrade_before_it_begins(cluster):
    cluster.kubectl(
        "create", "deployment", "old-refit-operator", "--image=a", "--replicas=0", "-n", NAMESPACE
    )
    with pytest.raises(ToolError, match="delete deployment old-refit-operator --cascade=orphan"):
        cluster.helm("upgrade", "--install", "old", CHART, "--namespace", NAMESPACE)


def test_secure_metrics_need_an_account_with_the_role(cluster, replicas):
    tokens = (None, "made-up", token_of(cluster, "refit-operator"), token_of(cluster, "scraper"))
    assert [replicas[1].scrape(token)[0] for token in tokens] == [401, 401, 403, 200]


def test_a_stopped_leader_frees_the_lease_for_the_follower(cluster, replicas):
    leader, follower = replicas
    holder = cluster.api.get(LEASE)["spec"]["holderIdentity"]
    leader.process.terminate()
    assert leader.process.wait(timeout=60) == 0
    assert cluster.api.get(LEASE)["spec"].get("holderIdentity") != holder
    wait_for("the follower to lead", follower.leads)


def test_a_leader_that_loses_the_lease_exits(cluster, replicas):
    cluster.api.patch(LEASE, {"spec": {"holderIdentity": "another"}})
    assert replicas[0].process.wait(timeout=60) == 1
    assert "another holds it now" in replicas[0].log.read_text()


def test_with_standby_volumes_off_attachments_are_neither_watched_nor_writable(cluster, replicas):
    def has_read(resource):
        return any(each["objectRef"]["resource"] == resource for each in cluster.operator_requests())

    def may(verb, resource):
        review = {"user": f"system:serviceaccount:{NAMESPACE}:refit-operator"}
        review["resourceAttributes"] = {"verb": verb, "group": "storage.k8s.io", "resource": resource}
        path = "/apis/authorization.k8s.io/v1/subjectaccessreviews"
        return cluster.api.create(path, {"spec": review})["status"]["allowed"]

    wait_for("the leader to read the cluster", lambda: has_read("nodes"))
    for replica in replicas:
        replica.kill()  # A watch is audited when it ends.
    assert not has_read("volumeattachments")
    assert may("watch", "csinodes")
    assert not any(
        may(verb, "volumeattachments") for verb in ("watch", "create", "update", "patch", "delete")
    )
