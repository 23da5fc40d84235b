"""PID 1 of the whole sandbox: its switch, router, load balancer and registry, and the nodes' power supply.

When the hub dies, the kernel ends every process of every node.
"""

import contextlib
import os
import signal
import socket
import subprocess
import sys
import threading
from pathlib import Path

from tools.common import STANDARD_PATH, ToolError, run, wait_for
from tools.sandbox.real import network
from tools.sandbox.real.cgroups import Cgroup
from tools.sandbox.real.confinement import CONFINE
from tools.sandbox.real.filesystem import POWER_BUTTON
from tools.sandbox.real.registry import sandbox_images, serve_registry
from tools.sandbox.real.relay import relay
from tools.sandbox.virtual import machine


def _run_in_namespaces(node: network.Node, folder: Path, group: Cgroup) -> bool:
    """Returns when the node is down: whether it has asked to start again."""
    namespaces = ["unshare", "--net", "--mount", "--uts", "--ipc", "--pid", "--fork", "--kill-child"]
    script = str(Path(__file__).with_name("boot.sh"))
    process = subprocess.Popen(
        [*namespaces, *group.command_prefix(), "unshare", "--cgroup", "bash", script, *CONFINE],
        cwd=folder,
        env={"PATH": STANDARD_PATH, "ADDRESS": node.address, "GATEWAY": network.HUB_ADDRESS},
    )
    wait_for(
        "a network namespace", lambda: not os.path.samefile(f"/proc/{process.pid}/ns/net", "/proc/1/ns/net")
    )
    far_end = ["peer", "name", "eth0", "address", node.hardware_address, "netns", process.pid]
    run("ip", "link", "add", node.name, "up", "master", "hub", "type", "veth", *far_end)
    status = process.wait()
    with contextlib.suppress(ToolError):  # The link may have gone with the node's namespace.
        run("ip", "link", "delete", node.name)
    print(f"{node.name} is down: its init ended with status {status}", flush=True)
    # In a PID namespace, the kernel turns reboot(2) into the death of PID 1 by SIGHUP.
    return status == -signal.SIGHUP


def _supervise(node: network.Node, folder: Path, group: Cgroup) -> None:
    os.mkfifo(folder / POWER_BUTTON)
    run_node = machine.run_machine if machine.is_virtual(folder) else _run_in_namespaces
    while True:
        group.remove()
        group.create()
        if run_node(node, folder, group):
            with (folder / "reboots").open("a") as record:
                record.write("reboot\n")
        else:
            (folder / POWER_BUTTON).read_bytes()


def main(folder: str, node_count: str, control_planes: str, api_listener: str) -> None:
    sandbox = Path(folder)
    group = Cgroup.of_sandbox(sandbox)
    if os.getpid() != 1 or not group:
        sys.exit("the hub is for the sandbox alone")
    os.environ["PATH"] = STANDARD_PATH
    run("ip", "link", "set", "lo", "up")
    run("ip", "link", "add", "hub", "address", "02:00:00:00:00:00", "up", "type", "bridge")
    run("ip", "address", "add", f"{network.HUB_ADDRESS}/24", "dev", "hub")
    Path("/proc/sys/net/ipv4/ip_forward").write_text("1")
    for node in network.first_nodes(int(node_count)):
        run("ip", "route", "add", node.pod_subnet, "via", node.address)
        arguments = (node, sandbox / node.name, group.child(node.name))
        threading.Thread(target=_supervise, args=arguments, daemon=True).start()
    api_servers = [(node.address, network.API_PORT) for node in network.first_nodes(int(control_planes))]
    from_machine = socket.socket(fileno=int(api_listener))
    from_nodes = socket.create_server((network.HUB_ADDRESS, network.API_PORT))
    for listener in (from_machine, from_nodes):
        threading.Thread(target=relay, args=(listener, api_servers), daemon=True).start()
    serve_registry(sandbox_images(sandbox), (network.HUB_ADDRESS, network.REGISTRY_PORT))


if __name__ == "__main__":
    main(*sys.argv[1:])
