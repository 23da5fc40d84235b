"""Whether this machine can run real nodes."""

import os
import shutil
import tempfile
from pathlib import Path

from tools.common import STANDARD_PATH, ToolError, run
from tools.sandbox.real.cgroups import IS_VERSION_2, SYSTEMD_HIERARCHY

_PROGRAMS = (
    "/usr/lib/systemd/systemd",
    "/usr/bin/containerd",
    "/usr/lib/cni/ptp",
    "ctr",
    "runc",
    "busybox",
    "ip",
    "nft",
)
_OVERLAY = "mkdir upper work root && mount -t overlay probe -o lowerdir=/usr,upperdir=upper,workdir=work root"


def why_no_real_nodes(parent: Path) -> str | None:
    """The reason that a sandbox inside the folder `parent` cannot have real nodes, if there is one."""
    if os.geteuid() != 0:
        return "real nodes need root"
    if not SYSTEMD_HIERARCHY.is_dir():
        return "real nodes need control groups, which this machine does not mount"
    if IS_VERSION_2 and not Path("/run/systemd/system").is_dir():
        return "under cgroup v2 real nodes need systemd as the machine's init"
    if not os.access(SYSTEMD_HIERARCHY, os.W_OK):
        return "real nodes need control groups of their own, and this machine's are read-only"
    if missing := [program for program in _PROGRAMS if not shutil.which(program, path=STANDARD_PATH)]:
        return f"real nodes need {', '.join(missing)}, which `make setup` installs where it can"
    with tempfile.TemporaryDirectory(dir=parent) as scratch:
        try:
            run("unshare", "--net", "--mount", "--pid", "--fork", "sh", "-c", _OVERLAY, cwd=Path(scratch))
        except ToolError as error:
            complaint = " ".join(str(error).splitlines()[1:2])
            return f"real nodes need namespaces, and an overlay in {parent} ({complaint})"
    return None
