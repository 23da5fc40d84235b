"""Keeps a sandbox up in a background process, which locks its own PID file for as long as it lives."""

import contextlib
import fcntl
import os
import shutil
import signal
from pathlib import Path

from tools.common import ToolError, wait_for
from tools.sandbox.cluster import Cluster
from tools.sandbox.real.cgroups import Cgroup

_PID_FILE = "keeper.pid"


def keep(sandbox: contextlib.AbstractContextManager[Cluster]) -> None:
    """Returns once the sandbox is up. If it fails to start, the process exits as the keeper did."""
    ready_to_read, ready_to_write = os.pipe()
    if keeper := os.fork():
        os.close(ready_to_write)
        try:
            if os.read(ready_to_read, 1):
                return
        except SystemExit:
            os.kill(keeper, signal.SIGTERM)
        raise SystemExit(os.waitstatus_to_exitcode(os.waitpid(keeper, 0)[1]))

    os.setsid()
    with sandbox as cluster:
        # Never closed, so that the lock outlasts the teardown.
        lock = os.open(cluster.folder / _PID_FILE, os.O_WRONLY | os.O_CREAT)
        fcntl.flock(lock, fcntl.LOCK_EX)
        os.write(lock, str(os.getpid()).encode())
        log = os.open(cluster.folder / "keeper.log", os.O_RDWR | os.O_CREAT)
        for stream in (0, 1, 2):
            os.dup2(log, stream)
        os.write(ready_to_write, b".")
        while True:
            signal.pause()


def _try_lock(file: int) -> bool:
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def end(folder: Path) -> None:
    """Ends the sandbox, or clears away what a killed keeper has left."""
    if not (folder / _PID_FILE).exists():
        raise ToolError(
            f"{folder} is not a sandbox that finished starting; if it is no longer starting, delete it"
        )
    with (folder / _PID_FILE).open() as file:
        if not _try_lock(file.fileno()):
            os.kill(int(file.read()), signal.SIGTERM)
            wait_for("the sandbox to end", lambda: _try_lock(file.fileno()), 120)
    if group := Cgroup.of_sandbox(folder):
        group.remove()
    if folder.exists():
        shutil.rmtree(folder)
