"""examples/driver-stack on real nodes."""

import pytest

from tests.harness.admin import ALL_NODES
from tests.harness.daemon_sets import DEVICE, Stack
from tools.images import EXAMPLES

EXAMPLE = EXAMPLES / "driver-stack"
RESTART = ["stop plugin", "gone plugin", "stop driver", "gone driver", "ready driver", "ready plugin"]


@pytest.fixture
def stack(admin, cluster):
    cluster.kubectl("label", "nodes", "--all", "--overwrite", "example.com/widget-plugin=enabled")
    cluster.kubectl("apply", "--filename", EXAMPLE)
    with Stack(admin, rollout="widgets", namespace="widgets") as stack:
        stack.wait_for_condition("Ready", "^True")
        yield stack
    cluster.kubectl("delete", "--filename", EXAMPLE, "--timeout=180s")


def test_an_upgrade_moves_only_the_devices_user_and_a_bad_image_stops_at_one_node(stack, admin, cluster):
    def kubectl(*arguments):
        return cluster.kubectl("--namespace=widgets", *arguments)

    def assert_loaded(version):
        stack.wait_for_condition("Ready", "^False")
        kubectl("wait", "--for=condition=Ready", "daemonsetrollout/widgets", "--timeout=300s")
        for pod in stack.pods("driver").values():
            assert kubectl("logs", pod["metadata"]["name"]).strip() == f"loaded {version}"
        assert not admin.cordoned_nodes()

    kubectl("create", "deployment", "trainer", "--image=registry.k8s.io/pause:3.10", "--replicas=0")
    kubectl("set", "resources", "deployment/trainer", f"--limits={DEVICE}=1")
    kubectl("scale", "deployment/trainer", "--replicas=1")
    kubectl("wait", "--for=jsonpath={.status.readyReplicas}=1", "deployment/trainer", "--timeout=120s")
    ((home, trainer),) = stack.uids("trainer").items()
    list_web = ("get", "pods", "--selector=app=web", "--output=jsonpath={..metadata.uid}")
    web = cluster.kubectl(*list_web)

    kubectl("set", "env", "daemonset/driver", "VERSION=2")
    assert_loaded(2)

    assert stack.story(home)[:8] == ["stop trainer", "gone trainer", *RESTART]
    assert trainer not in stack.uids("trainer").values()
    assert cluster.kubectl(*list_web) == web
    assert stack.restarts() == admin.history.cordons == dict.fromkeys(ALL_NODES, 1)

    kubectl("set", "image", "daemonset/driver", "driver=refit.local/no-such-driver:3")
    stack.wait_for_condition("Degraded", "^True RestartTimeout: .*(ImagePullBackOff|ErrImagePull)")
    stack.wait_for_condition("Progressing", "^False MaxFailures")
    assert sorted(stack.tags().values()) == ["3", "latest", "latest"]
    assert len(admin.cordoned_nodes()) == 1

    corrected = (EXAMPLE / "daemonsets.yaml").read_text().replace('value: "1"', 'value: "3"')
    cluster.kubectl("apply", "--filename=-", stdin=corrected)
    assert_loaded(3)
    assert admin.history.most_out == 1
