"""The chart on a real API server, with local processes for its pods: same account, same settings."""

import contextlib
import http.client
import json
import os
import ssl

import pytest

from tests.harness.manifests import package, skyhook
from tools.common import REPOSITORY, ToolError, spawn, wait_for, write
from tools.sandbox.api import SKYHOOKS, UNREACHABLE, ApiError
from tools.sandbox.install import CRDS, NAMESPACE
from tools.sandbox.simulated.cluster import SimulatedCluster, free_port

DEPLOYMENT = f"/apis/apps/v1/namespaces/{NAMESPACE}/deployments/refit-operator"
LEASE = f"/apis/coordination.k8s.io/v1/namespaces/{NAMESPACE}/leases/3c22c1ae.nvidia.com"
SECRET = f"/api/v1/namespaces/{NAMESPACE}/secrets/webhook-cert"
POLICIES = "/apis/skyhook.nvidia.com/v1alpha1/deploymentpolicies"


def token_of(cluster, account):
    return cluster.kubectl("create", "token", account, "--namespace", NAMESPACE).strip()


class Replica:
    def __init__(self, cluster, binaries):
        self.cluster = cluster
        self.ports = {name: free_port() for name in ("METRICS_PORT", "PROBE_PORT", "WEBHOOK_PORT")}
        self.log = cluster.folder / f"replica-{self.ports['PROBE_PORT']}.log"
        (container,) = cluster.api.get(DEPLOYMENT)["spec"]["template"]["spec"]["containers"]
        settings = {variable["name"]: variable.get("value", "") for variable in container["env"]}
        settings |= {name: f"127.0.0.1:{port}" for name, port in self.ports.items()}
        settings |= {"PATH": os.environ["PATH"], "KUBECONFIG": str(cluster.folder / "account.kubeconfig")}
        self.process = spawn([binaries / "refit-operator"], self.log, settings)

    def is_ready(self):
        assert self.process.poll() is None, self.log.read_text()
        with contextlib.suppress(*UNREACHABLE):
            return (
                self._get(http.client.HTTPConnection("127.0.0.1", self.ports["PROBE_PORT"]), "/readyz")[0]
                == 200
            )

    def scrape(self, token):
        self_signed = ssl._create_unverified_context()
        connection = http.client.HTTPSConnection("127.0.0.1", self.ports["METRICS_PORT"], context=self_signed)
        return self._get(connection, "/metrics", {"Authorization": f"Bearer {token}"} if token else {})

    def leads(self):
        return "\nrefit_leader 1\n" in self.scrape(token_of(self.cluster, "scraper"))[1]

    def take_the_webhooks(self):
        patch = [
            {
                "op": "add",
                "path": f"/webhooks/{entry}/clientConfig/service/port",
                "value": self.ports["WEBHOOK_PORT"],
            }
            for entry in (0, 1)
        ]
        for sort in ("mutating", "validating"):
            name = f"{sort}webhookconfiguration/refit-admission"
            self.cluster.kubectl("patch", name, "--type=json", f"--patch={json.dumps(patch)}")
        wait_for_admission(self.cluster)

    @staticmethod
    def _get(connection, path, headers=None):
        with contextlib.closing(connection):
            connection.request("GET", path, headers=headers or {})
            response = connection.getresponse()
            return response.status, response.read().decode()


def wait_for_admission(cluster):
    def admits():
        with contextlib.suppress(ApiError):
            return cluster.api.create(f"{SKYHOOKS}?dryRun=All", skyhook("probe", {}))

    wait_for("a Skyhook to be admitted", admits)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with pytest.MonkeyPatch.context() as environment:
        environment.setenv("NO_PROXY", "*")  # The API server would call the webhooks through a proxy.
        with SimulatedCluster(tmp_path_factory.mktemp("installed") / "sandbox", 0, CRDS) as cluster:
            values = (
                "controllerManager.replicas=0,metrics.secure=true,metrics.addServiceAccountBinding=true,"
                f"metrics.serviceAccountName=scraper,metrics.serviceAccountNamespace={NAMESPACE}"
            )
            release = ["refit", REPOSITORY / "deploy/chart", "--namespace", NAMESPACE, "--create-namespace"]
            cluster.helm("install", *release, "--take-ownership", f"--set={values}")
            cluster.kubectl("create", "serviceaccount", "scraper", "--namespace", NAMESPACE)
            # Nothing routes a cluster IP here.
            cluster.api.patch(
                f"/api/v1/namespaces/{NAMESPACE}/services/refit-webhook",
                {"spec": {"type": "ExternalName", "externalName": "127.0.0.1"}},
            )
            kubeconfig = json.loads(cluster.kubeconfig.read_text())
            kubeconfig["users"][0]["user"] = {"token": token_of(cluster, "refit-operator")}
            write(cluster.folder / "account.kubeconfig", kubeconfig, 0o600)
            yield cluster


@pytest.fixture
def replicas(cluster, binaries):
    """The leader, and a follower that serves the webhooks."""
    with contextlib.ExitStack() as stack:
        both = []
        for _ in range(2):
            both.append(Replica(cluster, binaries))
            stack.callback(both[-1].process.wait)
            stack.callback(both[-1].process.kill)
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
        wait_for("the replica to be ready", replica.is_ready)
        replica.take_the_webhooks()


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
