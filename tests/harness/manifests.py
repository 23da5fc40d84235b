"""Objects for the tests against a cluster."""

SCRIPTS = "refit.local/examples/scripts"
REBOOT = {"type": "reboot"}
ONE_AT_A_TIME = {"count": 1}


def package(image="example.test/package", version="1.0.0", env=None, **fields):
    variables = [{"name": name, "value": str(value)} for name, value in (env or {}).items()]
    return {"image": image, "version": version, "env": variables, **fields}


def _manifest(group, kind, name, spec):
    return {"apiVersion": f"{group}/v1alpha1", "kind": kind, "metadata": {"name": name}, "spec": spec}


def skyhook(name, packages, **spec):
    return _manifest("skyhook.nvidia.com", "Skyhook", name, {"packages": packages, **spec})


def as_nodewright(manifest):
    return _manifest("nodewright.nvidia.com", "NodeWright", manifest["metadata"]["name"], manifest["spec"])


def maintenance_policy(name, **spec):
    return _manifest("refit.dev", "MaintenancePolicy", name, spec)


def node_hold(name, **spec):
    return _manifest("refit.dev", "NodeHold", name, spec)


def daemon_set_rollout(name, **spec):
    return _manifest("refit.dev", "DaemonSetRollout", name, spec)


def trigger(name, when, *attempts, **spec):
    attempts = [{"commands": [command]} for command in attempts]
    return _manifest("refit.dev", "Trigger", name, {"when": when, "attempts": attempts, **spec})


def on_node(name):
    return {"matchLabels": {"kubernetes.io/hostname": name}}


def on_node3(name, image, **fields):
    """A Skyhook of one package, `subject`."""
    return skyhook(name, {"subject": package(image, **fields)}, nodeSelectors=on_node("node3"))
