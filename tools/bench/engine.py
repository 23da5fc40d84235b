"""The engine alone, in a cluster far larger than this machine could run. tests/bench has the scene."""

import json
import statistics
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import IO

from tools.common import Json


def _play(binaries: Path, tape: IO[bytes]) -> list[Json]:
    """What each phase cost."""
    tape.seek(0)
    return [
        json.loads(line)
        for line in subprocess.check_output([binaries / "bench-play"], stdin=tape).splitlines()
    ]


def _figures(phases: list[Json]) -> dict[str, float]:
    def mean(name: str, field: str) -> float:
        return statistics.fmean(each[field] for each in phases if each["phase"] == name)

    return {
        "Peak memory (MiB)": max(each["peak_kib"] for each in phases) / 1024,
        "CPU to start (s)": mean("start", "seconds"),
        "CPU an event, pods churning (µs)": 1e6 * mean("churn", "seconds") / mean("churn", "events"),
        "CPU an event, in a rollout (µs)": 1e6 * mean("rollout", "seconds") / mean("rollout", "events"),
        "Bytes an event, in a rollout": mean("rollout", "event_bytes") / mean("rollout", "events"),
        "Longest turn (ms)": 1000 * max(each["longest_turn"] for each in phases),
    }


def measure(binaries: Path, sizes: Sequence[int], runs: int) -> Iterator[tuple[int, dict[str, float]]]:
    """Records each size once, and then plays the tapes in turn."""
    with ExitStack() as stack:
        tapes = {nodes: stack.enter_context(tempfile.TemporaryFile()) for nodes in sizes}
        for nodes, tape in tapes.items():
            subprocess.run([binaries / "bench-record", str(nodes)], stdout=tape, check=True)
        for nodes in list(sizes) * runs:
            # A machine's speed varies by the second, so every run is given about as many events.
            plays = [_play(binaries, tapes[nodes]) for _ in range(max(sizes) // nodes)]
            yield nodes, _figures([phase for play in plays for phase in play])
