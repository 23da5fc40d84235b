"""Running programs, writing files and waiting: what every tool does."""

import json
import os
import shlex
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, Self, TypeVar

REPOSITORY = Path(__file__).resolve().parent.parent
# The search path of nodes and images.
STANDARD_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

Json = dict[str, Any]
T = TypeVar("T")


class ToolError(Exception):
    """A failure that its message explains, so that no traceback is needed."""


def run(*command: object, stdin: str = "", cwd: Path | None = None) -> str:
    """Returns the command's output. A failure raises, with the end of all that it printed."""
    words = [str(word) for word in command]
    try:
        result = subprocess.run(words, input=stdin, cwd=cwd, capture_output=True, text=True, check=False)
    except FileNotFoundError as error:
        raise ToolError(f"{error.filename} was not found; `make setup` installs what is needed") from None
    if result.returncode:
        printed = (result.stdout + result.stderr)[-4000:]
        raise ToolError(f"{shlex.join(words)} ended with status {result.returncode}:\n{printed}")
    return result.stdout


def spawn(
    command: Iterable[object],
    log: Path,
    env: Mapping[str, str] | None = None,
    pass_fds: tuple[int, ...] = (),
) -> "subprocess.Popen[bytes]":
    """Starts a server that Ctrl-C does not reach, and that dies with the calling thread however that ends."""
    with log.open("ab") as output:
        return subprocess.Popen(
            ["setpriv", "--pdeathsig", "KILL", *map(str, command)],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            cwd=REPOSITORY,
            env=env,
            pass_fds=pass_fds,
            start_new_session=True,
        )


class Server:
    """A context manager for a spawned program, which can be killed and started again."""

    def __init__(self, command: Iterable[object], log: Path) -> None:
        self.command = list(command)
        self.log = log

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()

    def environment(self) -> Mapping[str, str]:
        return os.environ

    def start(self) -> None:
        self.process = spawn(self.command, self.log, self.environment())

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()


def write(path: Path, content: str | Json, mode: int = 0o644) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content))
    path.chmod(mode)


def tail(path: Path, lines: int = 30) -> str:
    return "\n".join(path.read_text(errors="replace").splitlines()[-lines:])


def wait_for(what: str, probe: Callable[[], T | None], seconds: float = 60, every: float = 0.1) -> T:
    """Returns the probe's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := probe()):
        if time.monotonic() > deadline:
            raise ToolError(f"waited {seconds:g} s in vain for {what}")
        time.sleep(every)
    return value


def run_main(name: str, main: Callable[[], None]) -> None:
    """Runs a tool so that a signal unwinds it, which tears down whatever it has started."""
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda received, _: sys.exit(128 + received))
    sys.stdout.reconfigure(line_buffering=True)  # type: ignore[attr-defined]
    try:
        main()
    except ToolError as error:
        sys.exit(f"{name}: {error}")
