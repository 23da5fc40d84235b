"""Plants faults in a copy of the source, one at a time, and demands that the simulation catches each."""

import argparse
import re
import shutil
import subprocess
import tomllib
from pathlib import Path
from typing import NamedTuple

from tools.common import REPOSITORY, ToolError, run, run_main

# All that CMake reads.
COPIED = ("CMakeLists.txt", "cmake", "deploy", "src", "tests")
SEEDS_FOR_A_JOB = 10
BREACH = re.compile(r"^seed (\d+) breaks promise (\d+): (.*?): ", re.MULTILINE)
# The simulation files it under a promise, but it shows nothing of the checker.
CRASH = "the process crashed"

# Contents, by path from the repository's root.
Tree = dict[Path, bytes]


class Fault(NamedTuple):
    promise: int
    old: str
    new: str


class Breach(NamedTuple):
    seed: int
    promise: int
    rule: str


def read_faults() -> dict[str, Fault]:
    table = tomllib.loads(Path(__file__).with_suffix(".toml").read_text())
    return {name: Fault(**fields) for name, fields in table.items()}


def read_tree(root: Path) -> Tree:
    paths = (path for name in COPIED for path in (root / name, *(root / name).rglob("*")))
    return {path.relative_to(root): path.read_bytes() for path in paths if path.is_file()}


def write_tree(root: Path, tree: Tree) -> None:
    """Touches only the files that differ, so that the rest are not compiled again."""
    present = read_tree(root)
    for path in present.keys() - tree.keys():
        (root / path).unlink()
    for path, content in tree.items() - present.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_bytes(content)


def plant(fault: Fault, tree: Tree) -> Tree:
    old = fault.old.encode()
    places = [path for path in tree if path.parts[0] == "src" for _ in range(tree[path].count(old))]
    if len(places) != 1:
        raise ToolError(f"{fault.old!r} must stand once under src/, and stands {len(places)} times")
    return tree | {places[0]: tree[places[0]].replace(old, fault.new.encode())}


def build(copy: Path, tree: Tree, jobs: int) -> Path:
    write_tree(copy, tree)
    # Laid out and configured as the Makefile's build is, so that ccache can serve both.
    folder = copy / "build"
    if not (folder / "build.ninja").exists():
        flags = ("-DCMAKE_CXX_COMPILER_LAUNCHER=ccache", "-DCMAKE_BUILD_TYPE=Release")
        run("cmake", "-S", copy, "-B", folder, "-G", "Ninja", *flags)
    run("cmake", "--build", folder, "--parallel", jobs, "--target", "simulate")
    return folder / "tests/simulate"


def simulate(program: Path, seeds: range, jobs: int) -> list[Breach]:
    command = [str(program), f"--first-seed={seeds.start}", f"--seeds={len(seeds)}", f"--jobs={jobs}"]
    result = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    found = [Breach(int(seed), int(promise), rule) for seed, promise, rule in BREACH.findall(result.stdout)]
    if result.returncode and not found:
        raise ToolError(f"{program} ended with status {result.returncode}:\n{result.stderr[-4000:]}")
    return sorted(found)


def catch(fault: Fault, mutant: Path, healthy: Path, seeds: range, jobs: int) -> Breach:
    """Returns the first breach of the fault's promise."""
    others: list[Breach] = []
    size = SEEDS_FOR_A_JOB * jobs
    for start in range(0, len(seeds), size):
        for breach in simulate(mutant, seeds[start : start + size], jobs):
            if breach.promise != fault.promise or breach.rule == CRASH:
                others.append(breach)
            elif simulate(healthy, range(breach.seed, breach.seed + 1), 1):
                raise ToolError(f"seed {breach.seed} fails without the fault too")
            else:
                return breach
    if others:
        seed, promise, rule = others[0]
        raise ToolError(f"caught only for other reasons, first by seed {seed} as promise {promise}: {rule}")
    raise ToolError(f"it survived {len(seeds)} seeds")


def main() -> None:
    faults = read_faults()
    parser = argparse.ArgumentParser(prog="python3 -m tools.mutants", description=__doc__)
    parser.add_argument("--build", type=Path, required=True, help="the copy is kept in mutants/ below it")
    parser.add_argument("--seeds", type=int, default=1000, help="the most for each fault")
    parser.add_argument("--jobs", type=int, default=1, help="compilers, or seeds, at a time")
    parser.add_argument("names", nargs="*", metavar="NAME", help="by default all in tools/mutants.toml")
    options = parser.parse_args()
    if unknown := set(options.names) - faults.keys():
        parser.error(f"no fault is called {min(unknown)}; choose from {', '.join(faults)}")
    if min(options.seeds, options.jobs) < 1:
        parser.error("--seeds and --jobs must be at least 1")

    names = options.names or list(faults)
    copy = options.build.resolve() / "mutants"
    tree = read_tree(REPOSITORY)
    print(f"Building the simulation without a fault in {copy}")
    healthy = Path(shutil.copy(build(copy, tree, options.jobs), copy / "healthy"))
    missed = []
    for name in names:
        fault = faults[name]
        print(f"{name:32} promise {fault.promise:<3}", end="", flush=True)
        try:
            mutant = build(copy, plant(fault, tree), options.jobs)
            breach = catch(fault, mutant, healthy, range(1, options.seeds + 1), options.jobs)
            print(f"seed {breach.seed:<4} {breach.rule}")
        except ToolError as error:
            print(f"FAILED: {error}")
            missed.append(name)
    if missed:
        raise ToolError(f"{len(missed)} of {len(names)} not caught: {', '.join(missed)}")
    print(f"{len(names)} of {len(names)} caught")


if __name__ == "__main__":
    run_main("mutants", main)
