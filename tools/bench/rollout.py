"""One rollout on a simulated fleet. Steps take no time, so only the operator and the API server count."""

import collections
import contextlib
import json
import time
from dataclasses import dataclass

from tools.bench.contender import Contender, running
from tools.bench.fleet import Fleet
from tools.common import Json, wait_for
from tools.sandbox.api import NODES, SKYHOOKS, Watch

NAME = "bench"
STATUS_LABEL = f"skyhook.nvidia.com/status_{NAME}"


def skyhook(name: str, packages: Json, **spec: object) -> Json:
    return {
        "apiVersion": "skyhook.nvidia.com/v1alpha1",
        "kind": "Skyhook",
        "metadata": {"name": name},
        "spec": {"packages": packages, **spec},
    }


def three_packages(budget: Json | None = None) -> Json:
    base: Json = {"image": "example.test/package", "version": "1.0.0"}
    later = {**base, "dependsOn": {"base": "1.0.0"}}
    packages = {
        "base": base,
        "tuning": {**later, "configMap": {"sysctl.conf": "vm.swappiness=1\n"}},
        "driver": {**later, "interrupt": {"type": "reboot"}},
    }
    return skyhook(NAME, packages, interruptionBudget=budget or {"percent": 10})


def layers(count: int) -> list[Json]:
    """So many Skyhooks of one package, which each node gets in turn."""
    packages = {"base": {"image": "example.test/package", "version": "1.0.0"}}
    return [
        skyhook(f"layer-{number:02}", packages, interruptionBudget={"percent": 10}, priority=number + 1)
        for number in range(count)
    ]


@dataclass
class Outcome:
    figures: dict[str, float]
    writes: dict[str, int]  # By verb and resource.
    completions: list[float]  # The second at which each node was complete, in order.


class Progress:
    def __init__(self) -> None:
        self.start = time.monotonic()
        self.completions: dict[str, float] = {}
        self.cordoned: set[str] = set()
        self.most_cordoned = 0

    def on_node(self, _: str, node: Json) -> None:
        name = node["metadata"]["name"]
        if node["spec"].get("unschedulable"):
            self.cordoned.add(name)
            self.most_cordoned = max(self.most_cordoned, len(self.cordoned))
        else:
            self.cordoned.discard(name)
            if node["metadata"]["labels"].get(STATUS_LABEL) == "complete":
                self.completions.setdefault(name, time.monotonic() - self.start)


def count_writes(records: list[Json]) -> dict[str, int]:
    """Of the API server's audit records. Refused writes count too."""

    def kind(record: Json) -> str:
        target = record["objectRef"]
        return f"{record['verb']} {target['resource']}/{target.get('subresource', '')}".rstrip("/")

    return dict(collections.Counter(map(kind, records)).most_common())


def roll_out(fleet: Fleet, limit: float) -> Progress:
    progress = Progress()

    def is_complete() -> bool:
        return (
            len(progress.completions) == len(fleet.nodes)
            and not progress.cordoned
            and fleet.api.get(f"{SKYHOOKS}/{NAME}").get("status", {}).get("status") == "complete"
        )

    with contextlib.closing(Watch(fleet.api, NODES, progress.on_node)):
        progress.start = time.monotonic()
        fleet.api.create(SKYHOOKS, three_packages())
        wait_for("the rollout to end; --limit gives it longer", is_complete, limit)
    return progress


def measure(contender: Contender, fleet: Fleet, limit: float) -> Outcome:
    earlier_writes = len(fleet.operator_writes())
    sizes = [0]

    def note_size(_: str, stored: Json) -> None:
        sizes.append(len(json.dumps(stored, separators=(",", ":"))))

    with (
        running(contender, fleet, fleet.operator_kubeconfig) as operator,
        contextlib.closing(Watch(fleet.api, SKYHOOKS, note_size)),
    ):
        progress = roll_out(fleet, limit)
        seconds = time.monotonic() - progress.start
        wait_for("the last writes", operator.is_resting, limit)
        writes = count_writes(fleet.operator_writes()[earlier_writes:])
        figures = {
            "Time (s)": seconds,
            "CPU (s)": operator.cpu_seconds(),
            "Peak memory (MiB)": operator.peak_mib(),
            "Writes a node": sum(writes.values()) / len(fleet.nodes),
            "Most nodes cordoned": progress.most_cordoned,
            "Largest Skyhook (kB)": max(sizes) / 1000,
        }
    return Outcome(figures, writes, sorted(progress.completions.values()))
