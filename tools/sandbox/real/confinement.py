"""How a command gets into a node, with no more power over the machine than the node has."""

from tools.common import STANDARD_PATH, ToolError
from tools.sandbox.real.cgroups import Cgroup

NODE_PATH = f"/opt/kubernetes:{STANDARD_PATH}"

# No namespace contains these.
_DROPPED_CAPABILITIES = (
    "-sys_module,-sys_time,-sys_rawio,-sys_pacct,-syslog,"
    "-audit_control,-audit_read,-mac_admin,-wake_alarm,-block_suspend"
)
CONFINE = [
    *("setpriv", "--bounding-set", _DROPPED_CAPABILITIES),
    *("env", "-i", "container=refit-sandbox", f"PATH={NODE_PATH}"),
]


def in_node(sandbox: Cgroup, node: str) -> list[str]:
    """Runs the words after it inside the node."""
    group = sandbox.child(node)
    init = group.child("init.scope").pids()
    if not init:
        raise ToolError(f"the sandbox has no running node {node!r}")
    return [*group.command_prefix(), "nsenter", "--target", init[0], "--all", *CONFINE, "HOME=/root"]
