"""The sandbox's control groups: one below the caller's own in every version 1 hierarchy."""

import contextlib
import functools
import os
import secrets
import shlex
from dataclasses import dataclass
from pathlib import Path

from tools.common import wait_for

SYSTEMD_HIERARCHY = Path("/sys/fs/cgroup/systemd")


@dataclass(frozen=True)
class Cgroup:
    """One group, as its folder in each hierarchy."""

    folders: tuple[Path, ...]

    @staticmethod
    def below_caller() -> "Cgroup":
        name, folders = f"refit-sandbox-{secrets.token_hex(4)}", []
        for line in Path("/proc/self/cgroup").read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            hierarchy = Path("/sys/fs/cgroup", controllers.removeprefix("name=") or "unified")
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


def _try_to_remove(folder: Path) -> bool:
    with contextlib.suppress(OSError):
        for below, _, _ in os.walk(folder, topdown=False):
            os.rmdir(below)
    return not folder.exists()
