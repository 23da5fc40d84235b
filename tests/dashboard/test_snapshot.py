"""The page, on a snapshot of 5,000 nodes in the middle of a rollout."""

import json
import time

from tests.harness.manifests import maintenance_policy, package, skyhook, trigger
from tools.common import wait_for, write
from tools.sandbox.simulated.nodes import node_manifest

NODE_COUNT, RACK, DONE, BUDGET = 5000, 50, 1900, 100
ILL = {"type": "GpuHealthy", "status": "False"}


def ago(minutes):
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() - 60 * minutes))


def name_of(number):
    return f"gpu-{number:04}"


def in_turn(place):
    """The racks are taken out of order."""
    return place // RACK * 77 % (NODE_COUNT // RACK) * RACK + place % RACK


def node(place):
    number = in_turn(place)
    labels = {"rack": f"rack-{number // RACK}", "topology.kubernetes.io/zone": f"zone-{number // 1700}"}
    manifest = {"apiVersion": "v1", "kind": "Node", **node_manifest(name_of(number), labels, "v1.34.3")}
    del manifest["status"]["images"]
    notes = manifest["metadata"]["annotations"] = {}
    entry = {"name": "driver", "version": "2.0.0", "image": "example.test/package", "stage": "post-interrupt"}
    if place < DONE + BUDGET - 3:
        entry |= {"state": "complete"} if place < DONE else {"stage": "apply", "state": "in_progress"}
        notes["skyhook.nvidia.com/nodeState_driver"] = json.dumps({"driver|2.0.0": entry})
    if DONE <= place < DONE + BUDGET - 3:
        holder = {"kind": "Skyhook", "name": "driver", "uid": "driver", "mode": "Drain", "since": ago(4)}
        notes["refit.dev/hold"] = json.dumps({"version": 1, "since": ago(4), "holders": [holder]})
        trail = {"version": 1, "start": ago(4), "cordoned": ago(4), "work": [holder]}
        notes["refit.dev/trail"] = json.dumps(trail)
        manifest["spec"] = {"unschedulable": True}
    if number in (77, 310):
        manifest["status"]["conditions"][-1]["status"] = "False"
    if number == 123:
        record = {"version": 1, "triggerUID": "gpu", "phase": "Spent", "since": ago(50), "attempts": 1}
        notes["trigger.refit.dev/gpu"] = json.dumps(
            {**record, "note": "GpuHealthy is False even after its attempt"}
        )
        manifest["status"]["conditions"].append(ILL)
    return manifest


def page_of_history(number):
    def visit(index):
        start = 194 - 10 * (index // BUDGET) - index % 7 / 4
        times = {"start": ago(start), "cordoned": ago(start), "end": ago(start - 6 - index % 5 / 2)}
        work = [{"kind": "Skyhook", "name": "driver", "by": "admin"}]
        versions = {"driver/driver": {"before": "1.0.0", "after": "2.0.0"}}
        facts = {"outcome": "Succeeded", "reboots": 1, "secondsOutOfService": 360 + index % 5 * 30}
        return json.dumps(
            {"node": name_of(in_turn(index)), **times, **facts, "work": work, "versions": versions}
        )

    metadata = {
        "name": f"refit-history-{number:03}",
        "namespace": "skyhook",
        "labels": {"refit.dev/history": "1"},
    }
    visits = "".join(visit(index) + "\n" for index in range(100 * number, 100 * number + 100))
    return {
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": metadata,
        "data": {"page": str(number), "visits": visits},
    }


def snapshot():
    driver = skyhook("driver", {"driver": package(version="2.0.0", interrupt={"type": "reboot"})})
    driver["metadata"] |= {"uid": "driver", "finalizers": ["skyhook.nvidia.com/skyhook"]}
    repair = trigger("gpu", {"condition": ILL}, {"reboot": {}})
    repair["metadata"] |= {"uid": "gpu", "finalizers": ["refit.dev/trigger"]}
    policy = maintenance_policy(
        "fleet", maxUnavailable=BUDGET, blackouts=[{"from": ago(600), "until": ago(196)}]
    )
    items = [driver, repair, policy, *map(node, range(NODE_COUNT)), *map(page_of_history, range(DONE // 100))]
    return {"apiVersion": "v1", "kind": "List", "items": items}


def test_every_view_shows_five_thousand_nodes(page, tmp_path):
    write(tmp_path / "fleet.json", json.dumps(snapshot()))
    page.open(f"--snapshot={tmp_path / 'fleet.json'}")

    page.shows("#attention", "kubectl refit node return gpu-0123")
    assert len(page.all("#map .cell", "title")) == NODE_COUNT
    assert len(page.all("#map > .card", "title")) == NODE_COUNT // RACK
    page.look("5000-fleet")
    page.go(group="topology.kubernetes.io/zone", q="gpu-007", node="gpu-0076")
    wait_for("the search", lambda: len(page.all("#map .cell:not(.dim)", "title")) == 10)
    page.shows("#panel", "driver/driver: 1.0.0 → 2.0.0")
    page.look("5000-node")
    page.go(view="work")
    page.shows("#work", "1,900 of 5,000 nodes done")
    page.look("5000-work")
    page.go(view="timeline")
    page.shows("#visits", "The latest 50 of 1,997 visits")
    page.look("5000-timeline")
