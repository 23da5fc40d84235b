"""The plugin's other commands, on a small fleet and on a large one, in the middle of a rollout."""

from pathlib import Path

from tools.bench import plan
from tools.bench.contender import Contender, running
from tools.bench.fleet import Fleet
from tools.bench.rollout import NAME, layers, three_packages
from tools.common import Json, wait_for
from tools.sandbox.api import SKYHOOKS

_INSTALLED = layers(1)[0]


def _lines(node: str) -> list[str]:
    done = _INSTALLED["metadata"]["name"]
    return [
        "status",
        "inventory",
        "history",
        f"why {node}",
        f"rollout status {done}",
        "node status",
        f"node list --skyhook {NAME}",
        f"package status base --skyhook {done}",
        f"pause {NAME} --confirm",
        f"resume {NAME} --confirm",
        "node ignore .*",
        "node unignore .*",
        f"package rerun base --skyhook {done} --node .* --confirm",
        f"reset {done} --confirm",
    ]


def _prepare(contender: Contender, fleet: Fleet, limit: float) -> None:
    def status(skyhook: Json) -> str:
        return str(fleet.api.get(f"{SKYHOOKS}/{skyhook['metadata']['name']}").get("status", {}).get("status"))

    with running(contender, fleet, fleet.operator_kubeconfig):
        fleet.api.create(SKYHOOKS, _INSTALLED)
        wait_for("the first Skyhook", lambda: status(_INSTALLED) == "complete", limit, every=0.5)
        fleet.api.create(SKYHOOKS, three_packages())
        wait_for("the second to begin", lambda: status(three_packages()) == "in_progress", limit)


def measure(contender: Contender, fleet: Fleet, plugin: Path, limit: float) -> dict[str, float]:
    """The operator is stopped first, so that it does not compete with them."""
    _prepare(contender, fleet, limit)
    figures = {"kubectl get: Time (ms)": 1000 * plan.measure(fleet, plan.fetch_all(fleet))["Time (s)"]}
    for line in _lines(fleet.nodes[-1]):
        name = " ".join(word for word in line.split()[:2] if word.isalpha() and word != NAME)
        for title, seconds in plan.measure(fleet, [plugin, *line.split()]).items():
            figures[f"{name}: {title.replace('(s)', '(ms)')}"] = 1000 * seconds
    return figures
