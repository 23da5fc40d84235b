"""Plans and rolls out the example packages on a three-node sandbox, shows what changed, and tears it down."""

import argparse
import contextlib
import os
import subprocess
import tempfile
import textwrap
from pathlib import Path

from tools.common import ToolError, run_main, wait_for
from tools.images import EXAMPLES
from tools.sandbox.api import SKYHOOKS, UNREACHABLE, ApiError
from tools.sandbox.cluster import Cluster
from tools.sandbox.history import History
from tools.sandbox.install import sandbox_with_refit
from tools.sandbox.real.cluster import RealCluster

CHANGED_FILES = (
    "/etc/refit-example/greeting",
    "/etc/systemd/journald.conf.d/50-refit-example.conf",
    "/etc/systemd/system.conf.d/50-refit-example.conf",
)


def show(heading: str, text: str) -> None:
    print(f"\n{heading}\n{textwrap.indent(text.rstrip(), '  ')}")


def is_finished(cluster: Cluster, history: History) -> bool:
    with contextlib.suppress(ApiError, *UNREACHABLE):  # The control plane reboots too.
        statuses = {skyhook.get("status", {}).get("status") for skyhook in cluster.api.items(SKYHOOKS)}
        return statuses == {"complete"} and not history.cordoned
    return False


def roll_out(cluster: Cluster, plugin: Path) -> History:
    files = [f"--filename={path}" for path in sorted(EXAMPLES.glob("*/skyhook.yaml"))]
    print("\nThe change is the Skyhooks in examples/. Two of them interrupt nodes, with a budget of 1.")
    show("$ kubectl refit plan -f ...", cluster.client(plugin, "plan", *files))
    with History(cluster.api) as history:
        show("$ kubectl apply -f ...", cluster.kubectl("apply", *files))
        print("\n$ kubectl refit rollout status reboot")
        # Its output is not captured, so that on a terminal it draws its board.
        follow = [str(plugin), "rollout", "status", "reboot", "--timeout=15m"]
        env = {**os.environ, "KUBECONFIG": str(cluster.kubeconfig), "no_proxy": "127.0.0.1"}
        if subprocess.run(follow, env=env, check=False).returncode:
            raise ToolError(f"the rollout did not finish\n{cluster.kubectl('describe', 'skyhooks')}")
        try:
            wait_for("the rollout to finish", lambda: is_finished(cluster, history), 900, every=0.5)
        except ToolError as error:
            raise ToolError(f"{error}\n{cluster.kubectl('describe', 'skyhooks')}") from None
    return history


def show_hosts(cluster: RealCluster, history: History) -> None:
    nodes = sorted(history.boot_ids)
    for path in CHANGED_FILES:
        contents = {node: cluster.on_node(node, "cat", path) for node in nodes}
        for content in set(contents.values()):
            show(f"{path} on {', '.join(node for node in nodes if contents[node] == content)}:", content)
    show("Boot IDs:", "\n".join(f"{node}  {' -> '.join(history.boot_ids[node])}" for node in nodes))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python3 -m tools.demo", description=__doc__)
    parser.add_argument("--bin", type=Path, required=True, help="the folder of Refit's programs")
    parser.add_argument(
        "--simulated", action="store_true", help="simulate kubelets even where real ones can run"
    )
    options = parser.parse_args()

    with (
        tempfile.TemporaryDirectory(prefix="refit-demo-") as scratch,
        sandbox_with_refit(Path(scratch, "sandbox"), options.bin, 3, options.simulated) as cluster,
    ):
        plugin = options.bin.resolve() / "kubectl-refit"
        history = roll_out(cluster, plugin)
        show("$ kubectl get skyhooks", cluster.kubectl("get", "skyhooks"))
        show("$ kubectl refit inventory", cluster.client(plugin, "inventory"))
        if isinstance(cluster, RealCluster):
            show_hosts(cluster, history)
        else:
            print("\nSimulated nodes run no steps, so there are no files or boot IDs to show.")
        print(f"\nMost nodes cordoned at once: {history.most_cordoned}.")
        print(f"Fewest pods of web ready at once: {history.fewest_ready} of 3.")
        show("$ kubectl refit history", cluster.client(plugin, "history"))
        show("$ kubectl refit status", cluster.client(plugin, "status"))
        print("\nTearing down. `make sandbox` starts a cluster that stays up,")
        print("and `kubectl refit dashboard` there prints the address of a live page of it.")


if __name__ == "__main__":
    run_main("demo", main)
