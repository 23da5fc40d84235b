"""`plan`, `status` and `inventory`, against merely fetching what they have to read."""

import json
import resource
import time
from collections.abc import Sequence
from pathlib import Path

from tools.bench.fleet import Fleet
from tools.bench.rollout import three_packages
from tools.common import write


def fetch_all(fleet: Fleet) -> Sequence[object]:
    return [fleet.programs / "kubectl", "get", "nodes,pods", "--all-namespaces", "--output=json"]


def commands(fleet: Fleet, binaries: Path) -> dict[str, Sequence[object]]:
    manifest = fleet.folder / "skyhook.json"
    write(manifest, json.dumps(three_packages()))
    return {
        "plan": [binaries / "kubectl-refit", "plan", "--filename", manifest],
        "status": [binaries / "kubectl-refit", "status"],
        "inventory": [binaries / "kubectl-refit", "inventory"],
        "kubectl get": fetch_all(fleet),
    }


def measure(fleet: Fleet, command: Sequence[object]) -> dict[str, float]:
    """A plan that does not get to the end of the rollout has a status other than 0, which raises."""

    def cpu_of_children() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    start, earlier_cpu = time.monotonic(), cpu_of_children()
    fleet.client(*command)
    return {"Time (s)": time.monotonic() - start, "CPU (s)": cpu_of_children() - earlier_cpu}
