"""Runs a virtual machine under QEMU, in the hub's network, and logs in to it."""

import json
import os
import shlex
import subprocess
from pathlib import Path

from tools.common import STANDARD_PATH, ToolError, run, write
from tools.sandbox.real.cgroups import Cgroup
from tools.sandbox.real.network import Node

# In the node's folder.
BOOT_LOADER = "grub.img"
CONSOLE = "console.log"
ROOT_DISK = "root.img"
RUNTIME_DISK = "containerd.img"
KEY = "ssh-key"
_DESCRIPTION = "machine.json"


def describe(folder: Path, node: Node) -> None:
    """Stores how to start it, for the hub."""
    accelerator = os.environ.get("ACCEL") or "tcg"
    known = run("qemu-system-x86_64", "-accel", "help").splitlines()[1:]
    if accelerator not in known:
        raise ToolError(f"ACCEL is {accelerator!r}, which QEMU does not have; use one of {', '.join(known)}")
    command = [
        *("qemu-system-x86_64", "-nodefaults", "-display", "none", "-accel", accelerator),
        *("-smp", "1", "-m", "4G", "-device", "virtio-rng-pci", "-kernel", BOOT_LOADER),
        # A write that has left the guest is kept, since it is never this machine that loses power.
        *("-drive", f"file={ROOT_DISK},format=raw,if=virtio,cache=unsafe"),
        *("-drive", f"file={RUNTIME_DISK},format=raw,if=virtio,cache=unsafe"),
        *("-netdev", f"tap,id=hub,ifname={node.name},script=no,downscript=no"),
        *("-device", f"virtio-net-pci,netdev=hub,mac={node.hardware_address},romfile="),
        *("-chardev", f"file,id=console,path={CONSOLE},append=on", "-serial", "chardev:console"),
        *("-no-reboot", "-qmp", "stdio"),
    ]
    write(folder / _DESCRIPTION, {"command": command, "address": node.address})


def is_virtual(folder: Path) -> bool:
    return (folder / _DESCRIPTION).exists()


def run_machine(node: Node, folder: Path, group: Cgroup) -> bool:
    """Returns when the machine is down: whether it has asked to start again."""
    run("ip", "tuntap", "add", node.name, "mode", "tap")
    run("ip", "link", "set", node.name, "up", "master", "hub")
    command = [*group.command_prefix(), *json.loads((folder / _DESCRIPTION).read_text())["command"]]
    with subprocess.Popen(command, cwd=folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as qemu:
        assert qemu.stdin and qemu.stdout
        # QEMU tells of events from this greeting on, for as long as its input is open.
        os.write(qemu.stdin.fileno(), b'{"execute": "qmp_capabilities"}\n')
        events = qemu.stdout.read()
    run("ip", "link", "delete", node.name)
    print(f"{node.name} is down: QEMU ended with status {qemu.returncode}", flush=True)
    return b'"guest-reset"' in events


def log_in(folder: Path, command: list[str], terminal: bool) -> list[str]:
    """The words that run `command` in the machine, from the hub's network. Nothing else has its address."""
    options = {
        "BatchMode": "yes",
        "ConnectTimeout": "30",
        "IdentitiesOnly": "yes",
        "KexAlgorithms": "curve25519-sha256",  # The default takes seconds under emulation.
        "LogLevel": "ERROR",
        "RequestTTY": "yes" if terminal else "no",
        "ServerAliveInterval": "20",
        "StrictHostKeyChecking": "no",
        "UserKnownHostsFile": "/dev/null",
    }
    address = json.loads((folder / _DESCRIPTION).read_text())["address"]
    return [
        *(
            "ssh",
            "-F",
            "none",
            "-i",
            str(folder / KEY),
            *(f"-o{key}={value}" for key, value in options.items()),
        ),
        *(f"root@{address}", shlex.join(["env", f"PATH={STANDARD_PATH}", *command])),
    ]
