"""Measures Refit, in turn with a baseline and with any other operator of Skyhooks."""

import argparse
import collections
import dataclasses
import re
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from tools.bench import (
    commands,
    downtime,
    engine,
    growth,
    idle,
    plan,
    report,
    rollout,
    snapshots,
    standby,
    training,
)
from tools.bench.contender import Contender, in_turn
from tools.bench.fleet import Fleet, fleet_of
from tools.common import REPOSITORY, Json, ToolError, run_main
from tools.images import VERSION, pack_all
from tools.sandbox.install import CRDS, NAMESPACE
from tools.sandbox.real.cluster import RealCluster
from tools.sandbox.real.requirements import why_no_real_nodes

_REPLAY = Contender("replay", [sys.executable, "-m", "tools.bench.replay"], CRDS)


def _existing(text: str) -> Path:
    if not Path(text).exists():
        raise argparse.ArgumentTypeError(f"{text} does not exist")
    return Path(text).resolve()


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"{text} is not a number from 1 up")
    return int(text)


def _name(text: str) -> str:
    if not re.fullmatch(r"[\w. -]+", text) or text in ("Refit", _REPLAY.name):
        raise argparse.ArgumentTypeError(f"{text!r} is taken, or has more than letters, digits and '. -'")
    return text


def _refit(options: argparse.Namespace) -> Contender:
    return Contender("Refit", [options.bin / "refit-operator"], CRDS, f"refit.local/refit-agent:{VERSION}")


def _others(options: argparse.Namespace) -> list[Contender]:
    if bool(options.other) != bool(options.other_crds):
        raise ToolError("--other and --other-crds go together")
    return [Contender(options.other_name, [options.other], options.other_crds)] if options.other else []


def _rollout(options: argparse.Namespace) -> None:
    contenders = [_refit(options), *([] if options.no_replay else [_REPLAY]), *_others(options)]
    outcomes: dict[str, list[rollout.Outcome]] = collections.defaultdict(list)
    with fleet_of(options.nodes) as fleet:
        fleet.add_pods(options.pods)
        for contender in in_turn(contenders, options.runs):
            if contender in _others(options) and len(outcomes.get(contender.name, [])) == options.other_runs:
                continue
            if outcomes:
                fleet.start_afresh()
            outcome = rollout.measure(contender, fleet, options.limit)
            outcomes[contender.name].append(outcome)
            print(report.one_line(contender.name, outcome.figures), outcome.writes, sep="\n  ")
    print(report.table({name: [each.figures for each in runs] for name, runs in outcomes.items()}))
    if options.plot:
        report.plot(outcomes, options.plot)
        print(f"The plot is {options.plot}")


def _idle(options: argparse.Namespace) -> None:
    with fleet_of(options.nodes) as fleet:
        cpu, writes = idle.measure(_refit(options), fleet, options.seconds, options.limit)
    print(f"In {options.seconds} s of heartbeats: {cpu:.2f} s of CPU, and the writes {writes}")
    if any(not kind.endswith(" leases") for kind in writes):
        raise ToolError("an idle operator should write only its Lease")


def _engine(options: argparse.Namespace) -> None:
    runs = collections.defaultdict(list)
    for nodes, figures in engine.measure(options.bin, (options.nodes, options.nodes // 10), options.runs):
        runs[f"{nodes} nodes"].append(figures)
        print(report.one_line(f"{nodes} nodes", figures))
    print(report.table(runs))


def _plan(options: argparse.Namespace) -> None:
    runs = collections.defaultdict(list)
    with fleet_of(options.nodes) as fleet:
        fleet.add_pods(options.pods, options.evicted_pods)
        for _ in range(options.runs):
            for name, command in plan.commands(fleet, options.bin).items():
                runs[name].append(plan.measure(fleet, command))
                print(report.one_line(name, runs[name][-1]))
    print(report.table(runs))


def _snapshots(options: argparse.Namespace) -> None:
    plugins = {"Refit": options.bin / "kubectl-refit"}
    if options.other_plugin:
        plugins[options.other_name] = options.other_plugin
    for case in snapshots.CASES:
        for nodes in case.sizes if options.only in case.title else ():
            runs: dict[str, list[dict[str, float]]] = collections.defaultdict(list)
            with tempfile.TemporaryDirectory(prefix="refit-bench-") as scratch:
                arguments = snapshots.arguments(case, nodes, Path(scratch))
                for name in in_turn(list(plugins), options.runs):
                    if name == "Refit" or len(runs[name]) != options.other_runs:
                        runs[name].append(snapshots.measure([plugins[name], *arguments]))
                        print(report.one_line(name, runs[name][-1]))
            print(f"{case.title}, {nodes} nodes", report.table(runs), sep="\n", flush=True)


def _growth(options: argparse.Namespace) -> None:
    refit, limit, few = _refit(options), options.limit, options.nodes
    Measure = Callable[[Fleet, int], dict[str, float]]
    cases: dict[str, tuple[Measure, tuple[int, ...]]] = {
        "Skyhooks": (lambda fleet, size: growth.with_skyhooks(refit, fleet, size, limit), (30, 10, 1)),
        "nodes, one at a time": (
            lambda fleet, _: growth.one_node_at_a_time(refit, fleet, limit),
            (10 * few, few),
        ),
        "nodes, run --all": (
            lambda fleet, _: growth.run_on_all(refit, fleet, options.bin / "kubectl-refit"),
            (10 * few, few),
        ),
    }
    for title, (measure, sizes) in cases.items():
        if options.only not in title:
            continue
        runs = collections.defaultdict(list)
        for size in in_turn(sizes, options.runs):
            with fleet_of(size if title.startswith("nodes") else few) as fleet:
                runs[f"{size} {title}"].append(measure(fleet, size))
        print(report.table(runs), flush=True)


def _commands(options: argparse.Namespace) -> None:
    runs = collections.defaultdict(list)
    for size in in_turn((10 * options.nodes, options.nodes), options.runs):
        with fleet_of(size) as fleet:
            fleet.add_pods(options.pods)
            plugin = options.bin / "kubectl-refit"
            runs[f"{size} nodes"].append(commands.measure(_refit(options), fleet, plugin, options.limit))
    print(report.table(runs))


def _downtime(options: argparse.Namespace) -> None:
    runs = collections.defaultdict(list)
    others = _others(options)
    if bool(others) != bool(options.other_agent):
        raise ToolError("--other and --other-agent go together")
    with tempfile.TemporaryDirectory(prefix="refit-bench-") as scratch:
        if reason := why_no_real_nodes(Path(scratch)):
            raise ToolError(reason)
        with RealCluster(Path(scratch, "sandbox"), 2) as cluster:
            cluster.kubectl("create", "namespace", NAMESPACE)
            pack_all(cluster.images, options.bin)
            others = [
                dataclasses.replace(
                    each,
                    agent_image=cluster.images.add_image_of(
                        options.other_agent, "example.test/other-agent:1.0.0"
                    ),
                )
                for each in others
            ]
            for serial, contender in enumerate(in_turn([_refit(options), *others], options.runs)):
                runs[contender.name].append(downtime.measure(contender, cluster, serial, options.limit))
                print(report.one_line(contender.name, runs[contender.name][-1]))
    print(report.table(runs))


def _standby(options: argparse.Namespace) -> None:
    runs = collections.defaultdict(list)
    with tempfile.TemporaryDirectory(prefix="refit-bench-") as scratch:
        if options.real_nodes and (reason := why_no_real_nodes(Path(scratch))):
            raise ToolError(reason)
        with standby.three_nodes(Path(scratch, "sandbox"), options.bin, options.real_nodes) as parts:
            for serial, name in enumerate(in_turn(["With a standby", "Without"], options.runs)):
                runs[name].append(standby.measure(*parts, f"db{serial}", with_standby=name != "Without"))
                print(report.one_line(name, runs[name][-1]))
    print(report.table(runs))


def _training(options: argparse.Namespace) -> None:
    mixes = [mix for mix in training.MIXES if options.only in mix]
    if not mixes:
        raise ToolError(f"--only: the mixes are {', '.join(training.MIXES)}")
    training.measure(options.bin, mixes, options.seeds, options.plot)


_OPTIONS: dict[str, Json] = {
    "--bin": {"type": _existing, "default": str(REPOSITORY / "build/bin"), "help": "Refit's programs"},
    "--runs": {"type": _count, "default": 3, "help": "of each contender"},
    "--seeds": {"type": _count, "default": 5, "help": "for each mix of jobs"},
    "--limit": {"type": _count, "default": 1800, "help": "seconds after which a run is given up"},
    "--nodes": {"type": _count, "default": 100, "help": "simulated nodes"},
    "--pods": {"type": int, "default": 0, "help": "DaemonSets' pods on each node"},
    "--evicted-pods": {"type": int, "default": 0, "help": "ReplicaSets' pods on each node"},
    "--seconds": {"type": _count, "default": 60, "help": "how long to watch"},
    "--no-replay": {"action": "store_true", "help": "leave the baseline out"},
    "--real-nodes": {"action": "store_true", "help": "use real kubelets"},
    "--plot": {"type": Path, "help": "an SVG file to write"},
    "--other": {"type": _existing, "help": "another operator's program"},
    "--other-crds": {"type": _existing, "help": "a file or folder with its CustomResourceDefinitions"},
    "--other-name": {"type": _name, "default": "other", "help": "what to call it"},
    "--other-runs": {"type": _count, "help": "fewer runs for it, if it is slow"},
    "--only": {"default": "", "help": "only the cases with this in their title"},
    "--other-plugin": {"type": _existing, "help": "another build of kubectl-refit"},
    "--other-agent": {"type": _existing, "help": "an OCI image layout that holds its agent"},
}
_OTHER = "--other --other-crds --other-name"
_COMMANDS = (
    ("rollout", _rollout, rollout, f"--runs --limit --nodes --pods --no-replay --plot {_OTHER} --other-runs"),
    ("idle", _idle, idle, "--limit --nodes --seconds"),
    ("engine", _engine, engine, "--runs --nodes"),
    ("plan", _plan, plan, "--runs --nodes --pods --evicted-pods"),
    ("snapshots", _snapshots, snapshots, "--runs --only --other-plugin --other-name --other-runs"),
    ("growth", _growth, growth, "--runs --limit --nodes --only"),
    ("commands", _commands, commands, "--runs --limit --nodes --pods"),
    ("downtime", _downtime, downtime, f"--runs --limit {_OTHER} --other-agent"),
    ("standby", _standby, standby, "--runs --real-nodes"),
    ("training", _training, training, "--seeds --only --plot"),
)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python3 -m tools.bench", description=__doc__)
    benchmarks = parser.add_subparsers(required=True, metavar="BENCHMARK")
    for name, function, module, flags in _COMMANDS:
        command = benchmarks.add_parser(
            name, help=module.__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
        )
        command.set_defaults(run=function)
        for flag in ("--bin", *flags.split()):
            command.add_argument(flag, **_OPTIONS[flag])
    options = parser.parse_args()
    options.run(options)


if __name__ == "__main__":
    run_main("bench", main)
