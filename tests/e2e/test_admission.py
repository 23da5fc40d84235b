import pytest

from tests.harness.manifests import SCRIPTS, as_nodewright, on_node3
from tools.common import ToolError
from tools.sandbox.install import NAMESPACE, wait_for_operator

SECRET = f"/api/v1/namespaces/{NAMESPACE}/secrets/webhook-cert"


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("version", "latest"),
        ("dependsOn", {"absent": "1.0.0"}),
        ("configInterrupts", {"x": {"type": "noop"}}),
    ],
)
def test_a_bad_skyhook_is_refused_with_the_name_of_its_field(admin, cluster, field, value):
    with pytest.raises(ToolError, match=rf"denied the request: spec\.packages\.subject: {field}"):
        admin.apply(on_node3("refused", SCRIPTS, **{field: value}))

    assert "refused" not in cluster.kubectl("get", "skyhooks")


def test_a_nodewright_is_checked_too_and_makes_its_skyhook_read_only(admin):
    with pytest.raises(ToolError, match="contains an inline tag"):
        admin.apply(as_nodewright(on_node3("renamed", f"{SCRIPTS}:1.0.0")))

    admin.apply(on_node3("renamed", SCRIPTS))
    admin.apply(as_nodewright(on_node3("renamed", SCRIPTS)))
    admin.wait_until_complete("renamed")

    with pytest.raises(ToolError, match="is read-only"):
        admin.apply(on_node3("renamed", SCRIPTS, env={"A": "b"}))


def test_deleting_the_certificates_secret_heals(admin, cluster):
    def restarts():
        pods = cluster.api.items(
            f"/api/v1/namespaces/{NAMESPACE}/pods?labelSelector=app.kubernetes.io/name=refit"
        )
        return {pod["metadata"]["uid"]: pod["status"]["containerStatuses"][0]["restartCount"] for pod in pods}

    def trusted():
        path = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations/refit-admission"
        return cluster.api.get(path)["webhooks"][0]["clientConfig"]["caBundle"]

    old_key, old_bundle, before = cluster.api.get(SECRET)["data"]["tls.key"], trusted(), restarts()

    cluster.api.delete(SECRET)
    admin.wait("a new Secret", lambda: cluster.api.get(SECRET)["data"]["tls.key"] != old_key)
    admin.wait("the API server to be told of it", lambda: trusted() != old_bundle)
    wait_for_operator(cluster)

    admin.apply(on_node3("admitted", SCRIPTS))
    assert before.items() <= restarts().items()
    admin.wait_until_complete("admitted")
