"""An operator under measurement: any program that takes its cluster from KUBECONFIG."""

import contextlib
import os
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from tools.common import T, ToolError, spawn, tail, wait_for
from tools.sandbox.cluster import Cluster
from tools.sandbox.install import NAMESPACE
from tools.sandbox.simulated.cluster import free_port


@dataclass(frozen=True)
class Contender:
    name: str
    command: Sequence[object]
    crds: Path
    agent_image: str = "example.test/agent:1.0.0"


@dataclass(frozen=True)
class Process:
    pid: int

    def cpu_seconds(self) -> float:
        fields = Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def peak_mib(self) -> float:
        status = Path(f"/proc/{self.pid}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) / 1024

    def is_resting(self) -> bool:
        before = self.cpu_seconds()
        time.sleep(2)
        return self.cpu_seconds() - before < 0.025


def in_turn(contenders: Sequence[T], runs: int) -> list[T]:
    """Every other round goes backwards, so that a machine that is getting slower favours none."""
    return [each for number in range(runs) for each in (contenders[::-1] if number % 2 else contenders)]


@contextlib.contextmanager
def running(contender: Contender, cluster: Cluster, kubeconfig: Path, **settings: str) -> Iterator[Process]:
    """Installs its CRDs, starts it, and yields once it has read the cluster and come to rest."""
    cluster.kubectl("apply", "--server-side", "--force-conflicts", "--filename", contender.crds)
    cluster.kubectl("wait", "--for=condition=Established", "crd", "--all")
    log = cluster.folder / "operator.log"
    log.write_text("")
    environment = {
        "PATH": os.environ["PATH"],
        "KUBECONFIG": str(kubeconfig),
        "NAMESPACE": NAMESPACE,
        "LOG_LEVEL": "info",
        "ENABLE_WEBHOOKS": "false",
        "AGENT_IMAGE": contender.agent_image,
        "METRICS_PORT": f"127.0.0.1:{free_port()}",
        "PROBE_PORT": f"127.0.0.1:{free_port()}",
    }
    child = spawn(contender.command, log, environment | settings)
    try:
        process = Process(child.pid)
        wait_for(f"{contender.name} to come to rest", process.is_resting, 600)
        if child.poll() is not None:
            raise ToolError(f"{contender.name} ended with status {child.returncode}")
        yield process
    except ToolError as error:
        raise ToolError(f"{error}\nThe log of {contender.name} ends:\n{tail(log)}") from None
    finally:
        child.kill()
        child.wait()
