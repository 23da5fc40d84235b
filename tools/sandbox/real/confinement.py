"""How a command gets into a node, with no more power over the machine than the node has."""

from tools.common import STANDARD_PATH, ToolError
from tools.sandbox.real.cgroups import Cgroup

# No namespace contains these.
_DROPPED_CAPABILITIES = (
    "-sys_module,-sys_time,-sys_rawio,-sys_pacct,-syslog,"
    "-audit_control,-audit_read,-mac_admin,-wake_alarm,-block_suspend"
)
CONFINE = [
    *("setpriv", "--bounding-set", _DROPPED_CAPABILITIES),
    *("env", "-i", "container=refit-sandbox", f"PATH={STANDARD_PATH}"),
]


def init_of(sandbox: Cgroup, node: str) -> int:
    """The node's PID 1, by the number that it has on this machine."""
    pids = sandbox.child(f"{node}/init.scope").pids()
    if not pids:
        raise ToolError(f"the sandbox has no running node {node!r}")
    return int(pids[0])


def in_node(sandbox: Cgroup, node: str) -> list[str]:
    """Runs the words after it inside the node."""
    enter = ["nsenter", f"--target={init_of(sandbox, node)}", "--all"]
    return [*sandbox.child(node).command_prefix(), *enter, *CONFINE, "HOME=/root"]
