"""Runs a command during which the other architecture's programs start under QEMU. Needs root."""

import argparse
import contextlib
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from tools.common import REPOSITORY, ToolError, run, run_main
from tools.systems import CROSS

_UNPACKED = REPOSITORY / ".tools/cross/qemu"
QEMU = _UNPACKED / f"usr/bin/qemu-{CROSS.processor}-static"


@contextlib.contextmanager
def emulation() -> Iterator[None]:
    """The kernel has one list of such handlers, so until this ends it holds for the whole machine."""
    debians = (_UNPACKED / f"usr/lib/binfmt.d/qemu-{CROSS.processor}.conf").read_text().strip()
    name = f"refit-{os.getpid()}"
    # F opens QEMU now, so that a container or a node needs no copy of it.
    rule = ":".join(["", name, *debians.split(":")[2:6], str(QEMU.resolve()), "PF"])
    with tempfile.TemporaryDirectory(prefix="refit-binfmt-") as handlers, contextlib.ExitStack() as undo:
        run("mount", "-t", "binfmt_misc", "binfmt_misc", handlers)
        undo.callback(run, "umount", "--lazy", handlers)
        Path(handlers, "register").write_text(rule)
        undo.callback(Path(handlers, name).write_text, "-1")
        yield


def main() -> None:
    parser = argparse.ArgumentParser(prog="python3 -m tools.emulation", description=__doc__)
    parser.add_argument("command", nargs=argparse.REMAINDER)
    command = parser.parse_args().command
    if not command:
        parser.error("give a command")
    if os.geteuid() != 0:
        raise ToolError("only root can have the kernel start programs under QEMU")
    if not QEMU.exists():
        raise ToolError(f"there is no {QEMU}; run `tools/setup emulation`")
    with (
        emulation(),
        subprocess.Popen(command, env={**os.environ, "QEMU_LD_PREFIX": str(CROSS.root)}) as process,
    ):
        try:
            sys.exit(process.wait())
        finally:
            process.terminate()


if __name__ == "__main__":
    run_main("emulation", main)
