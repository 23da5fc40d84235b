"""How a command gets into a node, with no more power over the machine than the node has."""

from collections.abc import Iterable
from pathlib import Path

from tools.common import STANDARD_PATH, ToolError
from tools.sandbox.real.cgroups import Cgroup
from tools.sandbox.virtual import machine

# No namespace contains these.
_DROPPED_CAPABILITIES = (
    "-sys_module,-sys_time,-sys_rawio,-sys_pacct,-syslog,"
    "-audit_control,-audit_read,-mac_admin,-wake_alarm,-block_suspend"
)
CONFINE = [
    *("setpriv", "--bounding-set", _DROPPED_CAPABILITIES),
    *("env", "-i", "container=refit-sandbox", f"PATH={STANDARD_PATH}"),
]


def process_of(sandbox: Cgroup, folder: Path) -> int:
    """The node's PID 1, or its emulator, by the number that it has on this machine."""
    node = sandbox.child(folder.name)
    pids = (node if machine.is_virtual(folder) else node.child("init.scope")).pids()
    if not pids:
        raise ToolError(f"the sandbox has no running node {folder.name!r}")
    return int(pids[0])


def in_node(sandbox: Cgroup, folder: Path, command: Iterable[object], terminal: bool = False) -> list[str]:
    """The words that run `command` inside the node of that folder."""
    words = [str(word) for word in command]
    enter = ["nsenter", f"--target={process_of(sandbox, folder)}"]
    if machine.is_virtual(folder):
        return [*enter, "--net", *machine.log_in(folder, words, terminal)]
    return [*sandbox.child(folder.name).visitor_prefix(), *enter, "--all", *CONFINE, "HOME=/root", *words]
