"""A cluster to play in, with Refit installed."""

import argparse
import os
import shlex
from pathlib import Path

from tools.common import REPOSITORY, ToolError, run_main
from tools.images import pack_package
from tools.sandbox import keeper
from tools.sandbox.cluster import kubernetes_programs
from tools.sandbox.install import sandbox_with_refit
from tools.sandbox.real.cgroups import Cgroup
from tools.sandbox.real.confinement import in_node
from tools.sandbox.real.registry import sandbox_images

_COMMAND = "python3 -m tools.sandbox"


def _real_sandbox(folder: Path) -> Cgroup:
    if group := Cgroup.of_sandbox(folder):
        return group
    raise ToolError(f"{folder} holds no sandbox with real nodes; `make sandbox` starts one where it can")


def up(options: argparse.Namespace) -> None:
    folder: Path = options.folder
    if folder.exists():
        raise ToolError(f"{folder} exists; `make sandbox-down` ends the sandbox there")
    shape = (options.nodes, options.simulated, options.control_planes, options.old, options.virtual)
    keeper.keep(sandbox_with_refit(folder, options.bin, *shape))
    search_path = shlex.quote(f"{options.bin.resolve()}:{kubernetes_programs()}")
    print(f"""
The sandbox is up. Try:

  export KUBECONFIG={shlex.quote(str(folder / "kubeconfig"))} PATH={search_path}:$PATH
  kubectl apply -f examples/reboot/skyhook.yaml
  kubectl refit status
  kubectl refit dashboard""")
    if Cgroup.of_sandbox(folder):
        print(f"  {_COMMAND} node node2 journalctl --list-boots")
    print("\n`make sandbox-down` ends it.")


def down(options: argparse.Namespace) -> None:
    if not options.folder.exists():
        print("No sandbox is up.")
        return
    keeper.end(options.folder)
    print("The sandbox has ended.")


def node(options: argparse.Namespace) -> None:
    group, folder = _real_sandbox(options.folder), options.folder / options.name
    command = in_node(group, folder, options.command or ["bash"], terminal=not options.command)
    os.execvp(command[0], command)


def publish(options: argparse.Namespace) -> None:
    _real_sandbox(options.folder)
    pack_package(sandbox_images(options.folder), options.package, options.image)
    print(f"The nodes can pull {options.image}.")


def main() -> None:
    parser = argparse.ArgumentParser(prog=_COMMAND, description=__doc__)
    parser.add_argument(
        "--folder", type=Path, default=REPOSITORY / ".sandbox", help="where the sandbox lives"
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    command = commands.add_parser("up", help="start the sandbox and leave it running")
    command.add_argument("--bin", type=Path, required=True, help="the folder of Refit's programs")
    command.add_argument("--nodes", type=int, default=3, help="how many (default: 3)")
    command.add_argument(
        "--control-planes", type=int, default=1, help="how many of them are the control plane (default: 1)"
    )
    command.add_argument(
        "--virtual", type=int, default=0, help="how many of them, the last, are virtual machines (default: 0)"
    )
    command.add_argument(
        "--old", action="store_true", help="start at the older Kubernetes, to try an upgrade"
    )
    command.add_argument(
        "--simulated", action="store_true", help="simulate kubelets even where real ones can run"
    )
    command.set_defaults(action=up)

    commands.add_parser("down", help="end the sandbox and delete its folder").set_defaults(action=down)

    command = commands.add_parser("node", help="run a command, or a shell, inside a real node")
    command.add_argument("name")
    command.add_argument("command", nargs=argparse.REMAINDER)
    command.set_defaults(action=node)

    command = commands.add_parser(
        "publish", help="pack a package's folder as an image that real nodes can pull"
    )
    command.add_argument("package", type=Path, help="the folder that holds config.json")
    command.add_argument("image", help="a full reference, such as example.test/tuning:1.0.0")
    command.set_defaults(action=publish)

    options = parser.parse_args()
    options.folder = options.folder.resolve()
    options.action(options)


if __name__ == "__main__":
    run_main("sandbox", main)
