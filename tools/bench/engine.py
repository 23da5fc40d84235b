"""The engine alone, in a cluster far larger than this machine could run. tests/bench has the scene."""

import json
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

from tools.common import Json


def _figures(phases: dict[str, Json]) -> dict[str, float]:
    def microseconds_an_event(phase: str) -> float:
        return float(1e6 * phases[phase]["seconds"] / phases[phase]["events"])

    return {
        "Peak memory (MiB)": max(each["peak_kib"] for each in phases.values()) / 1024,
        "CPU to start (s)": phases["start"]["seconds"],
        "CPU an event, pods churning (µs)": microseconds_an_event("churn"),
        "CPU an event, in a rollout (µs)": microseconds_an_event("rollout"),
        "Bytes an event, in a rollout": phases["rollout"]["event_bytes"] / phases["rollout"]["events"],
        "Longest turn (ms)": 1000 * max(each["longest_turn"] for each in phases.values()),
    }


def measure(binaries: Path, sizes: Sequence[int], runs: int) -> Iterator[tuple[int, dict[str, float]]]:
    """Records each size once, and then plays the tapes in turn."""
    with ExitStack() as stack:
        tapes = {nodes: stack.enter_context(tempfile.TemporaryFile()) for nodes in sizes}
        for nodes, tape in tapes.items():
            subprocess.run([binaries / "bench-record", str(nodes)], stdout=tape, check=True)
        for nodes in list(sizes) * runs:
            tapes[nodes].seek(0)
            lines = subprocess.check_output([binaries / "bench-play"], stdin=tapes[nodes]).splitlines()
            yield nodes, _figures({each["phase"]: each for each in map(json.loads, lines)})
