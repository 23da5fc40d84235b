"""How costs grow on a real API server: with the Skyhooks, and with the fleet."""

import re
import time
import urllib.request
from pathlib import Path

from tools.bench import plan
from tools.bench.contender import Contender, running
from tools.bench.fleet import Fleet
from tools.bench.rollout import layers, three_packages
from tools.common import Json, wait_for
from tools.sandbox.api import SKYHOOKS

Figures = dict[str, float]


def _bytes_put_in_etcd(fleet: Fleet) -> float:
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(f"http://127.0.0.1:{fleet.etcd_port}/metrics") as answer:
        text = answer.read().decode()
    return float(re.findall(r"^etcd_debugging_mvcc_total_put_size_in_bytes (.*)$", text, re.MULTILINE)[0])


def _roll_out(contender: Contender, fleet: Fleet, skyhooks: list[Json], limit: float) -> Figures:
    def is_complete() -> bool:
        last = fleet.api.get(f"{SKYHOOKS}/{skyhooks[-1]['metadata']['name']}")
        return bool(last.get("status", {}).get("status") == "complete")

    with running(contender, fleet, fleet.operator_kubeconfig) as operator:
        start, cpu, stored = time.monotonic(), operator.cpu_seconds(), _bytes_put_in_etcd(fleet)
        for skyhook in skyhooks:
            fleet.api.create(SKYHOOKS, skyhook)
        wait_for("the rollout to end; --limit gives it longer", is_complete, limit, every=0.5)
        units = len(fleet.nodes) * len(skyhooks)
        return {
            "Time (s)": time.monotonic() - start,
            "CPU for each node and Skyhook (ms)": 1000 * (operator.cpu_seconds() - cpu) / units,
            "Put in etcd for each (kB)": (_bytes_put_in_etcd(fleet) - stored) / 1000 / units,
        }


def with_skyhooks(contender: Contender, fleet: Fleet, count: int, limit: float) -> Figures:
    return _roll_out(contender, fleet, layers(count), limit)


def one_node_at_a_time(contender: Contender, fleet: Fleet, limit: float) -> Figures:
    return _roll_out(contender, fleet, [three_packages(budget={"count": 1})], limit)


def run_on_all(contender: Contender, fleet: Fleet, plugin: Path) -> Figures:
    with running(contender, fleet, fleet.operator_kubeconfig):
        figures = plan.measure(fleet, [plugin, "run", "--all", "--confirm", "--", "true"])
    return {**figures, "The plugin's CPU a node (ms)": 1000 * figures["CPU (s)"] / len(fleet.nodes)}
