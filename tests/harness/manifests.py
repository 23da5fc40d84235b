"""Skyhooks for the tests against a cluster."""

REBOOT = {"type": "reboot"}
ONE_AT_A_TIME = {"count": 1}


def package(image="example.test/package", version="1.0.0", env=None, **fields):
    variables = [{"name": name, "value": str(value)} for name, value in (env or {}).items()]
    return {"image": image, "version": version, "env": variables, **fields}


def skyhook(name, packages, **spec):
    return {
        "apiVersion": "skyhook.nvidia.com/v1alpha1",
        "kind": "Skyhook",
        "metadata": {"name": name},
        "spec": {"packages": packages, **spec},
    }


def on_node(name):
    return {"matchLabels": {"kubernetes.io/hostname": name}}
