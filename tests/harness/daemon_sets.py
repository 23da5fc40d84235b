"""DaemonSets and a rollout of them, as an admin makes and follows them."""

import collections
import json
import re

from tests.harness.admin import ALL_NODES
from tests.harness.manifests import daemon_set_rollout
from tools.sandbox.api import DAEMON_SET_ROLLOUTS, NODES, Watch
from tools.sandbox.history import is_ready

DEVICE = "example.com/widget"
DEVICE_USERS = {"resources": ["example.com/wid*"]}
WANTS_DEVICE = {"resources": {"limits": {DEVICE: 1}}}
AT_REST = (None, "upgrade-required", "upgrade-done", "upgrade-failed")


def component(name, **fields):
    return {"name": name, "namespace": "default", "daemonSet": name, **fields}


def container(name="app", image="example.test/app:1", **fields):
    return {"name": name, "image": image, **fields}


def app(name):
    return {"matchLabels": {"app": name}}


class Stack:
    """A context manager. It keeps what happened to the namespace's pods, and to the rollout's nodes."""

    def __init__(self, admin, rollout="accel", namespace="default"):
        self.admin = admin
        self.api = admin.cluster.api
        self.pods_path = f"/api/v1/namespaces/{namespace}/pods"
        self._sets_path = f"/apis/apps/v1/namespaces/{namespace}/daemonsets"
        self._rollout = rollout
        self._key = f"rollout.refit.dev/{rollout}"
        # By node, in order: "ready APP", "stop APP" and "gone APP".
        self._stories = collections.defaultdict(list)
        self._told = set()
        self.states = collections.defaultdict(list)
        self.most_under_way = 0
        self._watches = [Watch(self.api, self.pods_path, self._on_pod), Watch(self.api, NODES, self._on_node)]
        for node in ALL_NODES:
            self.offer(node, 4)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for watch in self._watches:
            watch.close()

    def offer(self, node, count, resource=DEVICE):
        amount = {resource: str(count)}
        self.api.patch(f"{NODES}/{node}/status", {"status": {"capacity": amount, "allocatable": amount}})

    def create(self, name, strategy="OnDelete", labels=None, **pod_spec):
        labels = labels or {"app": name}
        template = {"metadata": {"labels": labels}, "spec": {"containers": [container()], **pod_spec}}
        spec = {
            "selector": {"matchLabels": labels},
            "updateStrategy": {"type": strategy},
            "template": template,
        }
        self.api.create(self._sets_path, {"metadata": {"name": name, "labels": labels}, "spec": spec})

    def add(self, name, **options):
        self.create(name, **options)
        self.wait_until_available(name)

    def wait_until_available(self, name, count=None):
        def is_available():
            status = self.api.get(f"{self._sets_path}/{name}")["status"]
            wanted = count or status["desiredNumberScheduled"]
            return status.get("observedGeneration") and status.get("numberAvailable", 0) == wanted

        self.admin.wait(f"the pods of {name}", is_available)

    def publish(self, name, tag):
        containers = [container(image=f"example.test/app:{tag}")]
        self.api.patch(
            f"{self._sets_path}/{name}", {"spec": {"template": {"spec": {"containers": containers}}}}
        )

    def add_pod(self, name, node, labels=None, **spec):
        """Without a controller."""
        metadata = {"name": name, "labels": labels or {"app": name}}
        spec = {"nodeName": node, "containers": [container()], **spec}
        self.api.create(self.pods_path, {"metadata": metadata, "spec": spec})

    def add_user(self, name, node, **spec):
        self.add_pod(name, node, **(spec or {"containers": [container(**WANTS_DEVICE)]}))
        self.admin.wait(f"{name} to be ready", lambda: f"ready {name}" in self._stories[node])

    def guard(self, name):
        """With a PodDisruptionBudget that allows nothing."""
        path = "/apis/policy/v1/namespaces/default/poddisruptionbudgets"
        self.api.create(
            path, {"metadata": {"name": name}, "spec": {"minAvailable": 1, "selector": app(name)}}
        )

    def set_pod_status(self, name, **status):
        self.api.patch(f"{self.pods_path}/{name}/status", {"status": status})

    def roll(self, *components, **spec):
        """Creates or changes the rollout. Its components default to the driver, and only device users go."""
        spec = {"components": components or [component("driver")], "podDeletion": DEVICE_USERS, **spec}
        self.admin.apply(daemon_set_rollout(self._rollout, **spec))

    def status(self):
        """Empty until it is about the present spec."""
        rollout = self.api.get(f"{DAEMON_SET_ROLLOUTS}/{self._rollout}")
        status = rollout.get("status", {})
        return status if status.get("observedGeneration") == rollout["metadata"]["generation"] else {}

    def wait_for_condition(self, kind, pattern):
        """The pattern is sought in "STATUS REASON: MESSAGE"."""

        def is_shown():
            found = [each for each in self.status().get("conditions", []) if each["type"] == kind]
            return found and re.search(pattern, "{status} {reason}: {message}".format(**found[0]))

        self.admin.wait(f"{pattern} in the condition {kind}", is_shown)

    def wait_for_state(self, node, state):
        self.admin.wait(f"{node} to be {state}", lambda: self.states[node][-1:] == [state])

    def wait_for_trouble(self, node, reason):
        """Returns its message."""

        def message():
            troubled = self.status().get("troubledNodes", [])
            return [each["message"] for each in troubled if (each["name"], each["reason"]) == (node, reason)]

        return self.admin.wait(f"{reason} on {node}", message)[0]

    def wait_until_upgraded(self, tag, name="driver", cordoned=frozenset()):
        self.admin.wait(f"every pod of {name} at {tag}", lambda: set(self.tags(name).values()) == {tag})
        self.wait_for_condition("Ready", "^True")
        self.admin.wait_until_complete(cordoned=cordoned)

    def pods(self, name):
        """By node."""
        pods = self.api.items(f"{self.pods_path}?labelSelector=app={name}")
        return {pod["spec"].get("nodeName"): pod for pod in pods}

    def tags(self, name="driver"):
        images = {node: pod["spec"]["containers"][0]["image"] for node, pod in self.pods(name).items()}
        return {node: image.rpartition(":")[2] for node, image in images.items()}

    def uids(self, name):
        return {node: pod["metadata"]["uid"] for node, pod in self.pods(name).items()}

    def record(self, node):
        return json.loads(self.api.get(f"{NODES}/{node}")["metadata"]["annotations"][self._key])

    def story(self, node):
        """From the first time that anything stopped there."""
        story = self._stories[node]
        stops = [index for index, line in enumerate(story) if line.startswith("stop")]
        return story[stops[0] :] if stops else []

    def restarts(self, name="driver"):
        return {
            node: count for node in list(self._stories) if (count := self.story(node).count(f"stop {name}"))
        }

    def _on_pod(self, kind, pod):
        metadata = pod["metadata"]
        stops = kind == "DELETED" or "deletionTimestamp" in metadata
        # A kubelet reports that the containers have ended a moment before it removes the pod.
        is_gone = kind == "DELETED" or (stops and pod["status"]["phase"] in ("Succeeded", "Failed"))
        facts = {"ready": is_ready(pod), "stop": stops, "gone": is_gone}
        for word, holds in facts.items():
            if holds and "nodeName" in pod["spec"] and (metadata["uid"], word) not in self._told:
                self._told.add((metadata["uid"], word))
                self._stories[pod["spec"]["nodeName"]].append(f"{word} {metadata['labels'].get('app')}")

    def _on_node(self, _, node):
        states, state = self.states[node["metadata"]["name"]], node["metadata"]["labels"].get(self._key)
        if states[-1:] != [state]:
            states.append(state)
        under_way = sum(each[-1] not in AT_REST for each in list(self.states.values()) if each)
        self.most_under_way = max(self.most_under_way, under_way)
