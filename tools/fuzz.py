"""Runs fuzz targets, each from its seeds and what earlier runs have found, and says how far each got."""

import argparse
import os
import re
import subprocess
import sys
from multiprocessing.pool import ThreadPool
from pathlib import Path

from tools.common import REPOSITORY, run_main, tail

SEEDS = REPOSITORY / "tests/fuzz/seeds"


def fuzz(program: Path, target: str, seconds: int, folder: Path) -> bool:
    """Prints one row, and with a finding the end of the log, which names the input's file."""
    corpus, log = folder / target, folder / f"{target}.log"
    corpus.mkdir(parents=True, exist_ok=True)
    flags = {
        "max_total_time": seconds,
        "max_len": 4096,
        "timeout": 30,
        "print_final_stats": 1,
        "artifact_prefix": f"{folder}/{target}-",
    }
    command: list[str | Path] = [
        program,
        *(f"-{flag}={value}" for flag, value in flags.items()),
        corpus,
        SEEDS / target,
    ]
    with log.open("wb") as output:
        process = subprocess.Popen(command, stderr=output, env={**os.environ, "REFIT_FUZZ_TARGET": target})
    _, process.returncode, usage = os.wait4(process.pid, 0)
    if process.returncode:
        print(f"{target:15} FAILED, see {log}\n{tail(log, 60)}", flush=True)
        return False
    runs = int(re.findall(r"number_of_executed_units: (\d+)", log.read_text(errors="replace"))[-1])
    print(
        f"{target:15} {runs:11,} runs {usage.ru_utime + usage.ru_stime:5.0f} s of CPU  no finding", flush=True
    )
    return True


def main() -> None:
    names = sorted(folder.name for folder in SEEDS.iterdir())
    parser = argparse.ArgumentParser(prog="python3 -m tools.fuzz", description=__doc__)
    parser.add_argument("--build", type=Path, required=True, help="a build folder with REFIT_SANITIZE on")
    parser.add_argument("--seconds", type=int, default=300, help="for each target")
    parser.add_argument("--jobs", type=int, default=1, help="targets at a time")
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=f"by default all: {', '.join(names)}")
    options = parser.parse_args()
    if unknown := set(options.targets) - set(names):
        parser.error(f"no target is called {min(unknown)}; choose from {', '.join(names)}")
    build = options.build.resolve()
    # Unlike an executor, this pool does not wait for its threads after Ctrl-C.
    with ThreadPool(options.jobs) as pool:
        passed = pool.map(
            lambda name: fuzz(build / "tests/fuzzer", name, options.seconds, build / "fuzz"),
            options.targets or names,
            chunksize=1,
        )
    sys.exit(0 if all(passed) else 1)


if __name__ == "__main__":
    run_main("fuzz", main)
