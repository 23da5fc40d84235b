"""The node of a sandbox that is a virtual machine."""

from tests.harness.manifests import SCRIPTS, on_node, package, skyhook

VM = "node2"


def on_vm(name, scripts, **fields):
    """A Skyhook of one package, `subject`, which runs `scripts`."""
    subject = package(SCRIPTS, configMap=scripts, **fields)
    return skyhook(name, {"subject": subject}, nodeSelectors=on_node(VM))


def shell(cluster, line):
    return cluster.on_node(VM, "sh", "-ec", line)
