"""Runs layers of tests, and ends with one line that counts them all."""

import argparse
import collections
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from xml.etree import ElementTree

from tools.common import REPOSITORY, run, run_main

Counts = collections.Counter[str]

PYTEST_LAYERS = {
    "tools": ["tests/tools"],
    "authoring": ["tests/authoring"],
    "integration": ["tests/operator", "tests/integration", "tests/conformance"],
    "dashboard": ["tests/dashboard"],
    "faults": ["tests/faults"],
    "standby": ["tests/standby"],
    "release": ["tests/release"],
    "cross": ["tests/cross"],
    "e2e-short": ["tests/e2e", "-m", "short"],
    "e2e": ["tests/e2e"],
    "upgrade": ["tests/upgrade"],
    "vm": ["tests/vm"],
}


def describe(counts: Counts) -> str:
    skipped = f", {counts['skipped']} skipped" if counts["skipped"] else ""
    return f"{counts['passed']} passed, {counts['failed']} failed{skipped}"


def count(report: Path, status: int) -> tuple[Counts, set[str]]:
    """The outcomes in a JUnit report, and the reasons for skipping. A crash or an empty run is a failure."""
    counts, reasons = Counts(), set()
    for case in ElementTree.parse(report).iter("testcase") if report.exists() else ():
        if case.find("failure") is not None or case.find("error") is not None:
            counts["failed"] += 1
        elif (skipped := case.find("skipped")) is not None:
            counts["skipped"] += 1
            # GoogleTest puts the place before the reason, and a trace after it.
            reasons.add(re.sub(r"^\S+:\d+\n", "", skipped.get("message", "")).partition("\n")[0])
        else:
            counts["skipped" if case.get("status") == "notrun" else "passed"] += 1
    if (status or not counts) and not counts["failed"]:
        counts["failed"] = 1
    return counts, reasons


def commands_of(layer: str, build: Path) -> dict[str, tuple[list[str], str]]:
    """By name: each command of the layer, and the flag that names its report."""
    if layer != "unit":
        return {layer: ([sys.executable, "-m", "pytest", *PYTEST_LAYERS[layer]], "--junit-xml=")}
    tests = json.loads(run("ctest", "--test-dir", build, "--show-only=json-v1"))["tests"]
    # CTest gives no command for a program that was not built.
    return {test["name"]: (test.get("command", ["false"]), "--gtest_output=xml:") for test in tests}


def run_command(
    name: str, command: list[str], report_flag: str, env: dict[str, str], alone: bool
) -> tuple[Counts, str]:
    """Gives its counts and its row. One that runs beside others has its output kept together."""
    start = time.monotonic()
    if alone:
        print(f"\n== {name}", flush=True)
    with tempfile.TemporaryDirectory(prefix="refit-tests-") as scratch:
        report = Path(scratch, "report.xml")
        output, errors = (None, None) if alone else (subprocess.PIPE, subprocess.STDOUT)
        with subprocess.Popen(
            [*command, f"{report_flag}{report}"],
            cwd=REPOSITORY,
            env=env,
            stdout=output,
            stderr=errors,
            errors="replace",
        ) as process:
            text = process.communicate()[0]
        counts, reasons = count(report, process.returncode)
    if not alone:
        print(f"\n== {name}\n{text}", end="", flush=True)
    why = f" ({'; '.join(sorted(reasons))})" if reasons else ""
    return counts, f"  {name:20} {time.monotonic() - start:4.0f} s  {describe(counts)}{why}"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python3 -m tools.run_tests", description=__doc__)
    parser.add_argument("--build", type=Path, required=True, help="the CMake build folder")
    parser.add_argument("layers", nargs="+", choices=["unit", *PYTEST_LAYERS])
    options = parser.parse_args()
    build = options.build.resolve()
    # RapidCheck would pick a new seed for each run.
    env = {"RC_PARAMS": "seed=1", **os.environ, "REFIT_BIN": str(build / "bin")}

    total, rows = Counts(), []
    for layer in options.layers:
        commands = commands_of(layer, build)
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            runs = [
                pool.submit(run_command, name, *each, env, len(commands) == 1)
                for name, each in commands.items()
            ]
        for counts, row in (each.result() for each in runs):
            total += counts
            rows.append(row)
    print("", *rows, describe(total), sep="\n")
    sys.exit(1 if total["failed"] or not total else 0)


if __name__ == "__main__":
    run_main("tests", main)
