"""Host work is charged to its container. These hold under either version of cgroups."""

import json

from tests.harness.manifests import SCRIPTS, on_node, package, skyhook
from tests.harness.operations import assert_succeeds, custom, wait_for_end
from tools.sandbox.install import NAMESPACE

NODE = "node2"


def _take(mebibytes):
    return f"dd if=/dev/zero of=/dev/null bs={mebibytes}M count=1 iflag=fullblock"


def _package_that_takes(mebibytes, name, **fields):
    subject = package(SCRIPTS, configMap={"apply.sh": f"{_take(mebibytes)} && touch /etc/{name}"}, **fields)
    return skyhook(name, {"subject": subject}, nodeSelectors=on_node(NODE))


def _command_that_takes(mebibytes, name):
    command = {"exec": {"command": _take(mebibytes).split()}}
    return custom(name, command, nodeSelector=on_node(NODE), disruption="None")


class MemoryCases:
    def test_by_default_a_package_may_take_what_it_needs(self, admin, cluster):
        admin.apply(_package_that_takes(768, "hungry"))
        admin.wait("an end", lambda: admin.is_complete("hungry") or "erroring" in admin.history.statuses)

        assert "erroring" not in admin.history.statuses
        assert cluster.on_node(NODE, "ls", "/etc/hungry") == "/etc/hungry\n"

    def test_so_may_a_command(self, admin):
        admin.apply(_command_that_takes(2304, "hungry"))

        assert_succeeds(admin, "hungry")

    def test_a_limit_that_kills_a_step_is_named(self, admin):
        resources = {"cpuRequest": "100m", "cpuLimit": "1", "memoryRequest": "32Mi", "memoryLimit": "96Mi"}

        admin.apply(_package_that_takes(256, "limited", resources=resources))

        admin.wait_until_told("limited", "out of memory, with a limit of 96Mi", r"resources\.memoryLimit")

    def test_so_is_one_that_kills_a_command(self, admin, cluster):
        def limit_to(default):
            patch = json.dumps([{"op": "add", "path": "/spec/limits/0/default", "value": default}])
            where = ("limitrange/refit-package-limits", f"--namespace={NAMESPACE}")
            cluster.kubectl("patch", *where, "--type=json", f"--patch={patch}")

        limit_to({"memory": "256Mi"})
        try:
            admin.apply(_command_that_takes(384, "limited"))
            assert wait_for_end(admin, "limited") == "Failed"
        finally:
            limit_to({})

        assert "with a limit of 256Mi; raise the LimitRange" in admin.refit("operation", "status", "limited")
