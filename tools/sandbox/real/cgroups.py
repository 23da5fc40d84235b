"""The sandbox's control groups: a scope of systemd's under version 2, and one in each hierarchy under 1."""

import contextlib
import functools
import os
import secrets
import shlex
from dataclasses import dataclass
from pathlib import Path

from tools.common import wait_for

_ROOT = Path("/sys/fs/cgroup")
IS_VERSION_2 = (_ROOT / "cgroup.controllers").exists()
SYSTEMD_HIERARCHY = _ROOT if IS_VERSION_2 else _ROOT / "systemd"

# Any device but a disk of the machine's.
_SCOPE_PROPERTIES = ("Delegate=yes", "TasksMax=infinity", "DeviceAllow=char-* rwm", "DeviceAllow=block-* m")


@dataclass(frozen=True)
class Cgroup:
    """One group, as its folder in each hierarchy."""

    folders: tuple[Path, ...]

    @staticmethod
    def for_new_sandbox() -> "Cgroup":
        name, folders = f"refit-sandbox-{secrets.token_hex(4)}", []
        if IS_VERSION_2:  # There the caller's group, having processes, can share out no controller.
            return Cgroup((_ROOT / "system.slice" / f"{name}.scope",))
        for line in Path("/proc/self/cgroup").read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            hierarchy = _ROOT / (controllers.removeprefix("name=") or "unified")
            if hierarchy.is_dir():
                folders.append(hierarchy / path.lstrip("/") / name)
        return Cgroup(tuple(folders))

    @staticmethod
    def of_sandbox(sandbox: Path) -> "Cgroup | None":
        """The group that was saved there. A simulated sandbox has none."""
        record = sandbox / "cgroups"
        return Cgroup(tuple(map(Path, record.read_text().splitlines()))) if record.exists() else None

    def save(self, sandbox: Path) -> None:
        (sandbox / "cgroups").write_text("\n".join(map(str, self.folders)))

    def child(self, name: str) -> "Cgroup":
        return Cgroup(tuple(folder / name for folder in self.folders))

    def create(self) -> None:
        for folder in self.folders:
            folder.mkdir()
            for name in ("cpuset.cpus", "cpuset.mems"):
                if (folder / name).exists():
                    (folder / name).write_text((folder.parent / name).read_text())
            if (folder / "devices.deny").exists():
                (folder / "devices.deny").write_text("b *:* rw")  # No disk of the machine's.

    def founding_prefix(self) -> list[str]:
        """For a sandbox's first process. Version 1's group is made here, and version 2's by the words."""
        if not IS_VERSION_2:
            self.create()
            return self.command_prefix()
        (scope,) = self.folders
        properties = [f"--property={each}" for each in _SCOPE_PROPERTIES]
        share_out = "sed 's/[a-z_]*/+&/g' $0/cgroup.controllers >$0/cgroup.subtree_control; exec \"$@\""
        return [
            *("systemd-run", "--quiet", "--scope", "--slice=system", f"--unit={scope.name}", *properties),
            *self.visitor_prefix(),
            *("sh", "-ec", share_out, str(scope)),
        ]

    def remove(self) -> None:
        """Waits for the group's processes, which the caller has ended, to go."""
        for folder in self.folders:
            wait_for(f"{folder} to empty", functools.partial(_try_to_remove, folder))

    def pids(self) -> list[str]:
        folder = next(folder for folder in self.folders if folder.is_relative_to(SYSTEMD_HIERARCHY))
        try:
            return (folder / "cgroup.procs").read_text().split()
        except OSError:
            return []

    def command_prefix(self) -> list[str]:
        """Runs the words after it in this group."""
        moves = "".join(f"echo 0 >{shlex.quote(str(folder / 'cgroup.procs'))}; " for folder in self.folders)
        return ["sh", "-ec", moves + 'exec "$@"', "-"]

    def visitor_prefix(self) -> list[str]:
        """The same for a group that has children. Under version 2 only a leaf takes processes."""
        if not IS_VERSION_2:
            return self.command_prefix()
        leaf = self.child("visitors")
        return ["sh", "-ec", 'mkdir -p "$0"; exec "$@"', str(leaf.folders[0]), *leaf.command_prefix()]


def _try_to_remove(folder: Path) -> bool:
    with contextlib.suppress(OSError):
        for below, _, _ in os.walk(folder, topdown=False):
            os.rmdir(below)
    return not folder.exists()
