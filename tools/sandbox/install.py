"""Puts Refit and a workload into a sandbox of either kind."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from tools.common import REPOSITORY, Server, ToolError, wait_for
from tools.images import pack_all
from tools.sandbox.cluster import Cluster
from tools.sandbox.real.cluster import RealCluster
from tools.sandbox.real.requirements import why_no_real_nodes
from tools.sandbox.simulated.cluster import SimulatedCluster, free_port

NAMESPACE = "skyhook"
CHART = REPOSITORY / "deploy/chart"
CRDS = REPOSITORY / "deploy/crds"
WORKLOAD = Path(__file__).with_name("workload.yaml")
_EMPTY_SKYHOOK = "apiVersion: skyhook.nvidia.com/v1alpha1\nkind: Skyhook\nmetadata: {name: probe}\nspec: {}"


def install_chart(cluster: RealCluster, binaries: Path, *values: str) -> None:
    pack_all(cluster.images, binaries)
    release = ["refit", CHART, "--namespace", NAMESPACE, "--create-namespace"]
    cluster.helm("upgrade", "--install", *release, *(f"--set={each}" for each in values))
    wait_for_operator(cluster)


def wait_for_admission(cluster: Cluster) -> None:
    def admits() -> bool:
        with contextlib.suppress(ToolError):
            return bool(cluster.kubectl("create", "--dry-run=server", "--filename=-", stdin=_EMPTY_SKYHOOK))
        return False

    wait_for("a Skyhook to be admitted", admits, every=0.5)


def wait_for_operator(cluster: RealCluster) -> None:
    try:
        cluster.kubectl("rollout", "status", "deployment", "--namespace", NAMESPACE, "--timeout=180s")
        wait_for_admission(
            cluster
        )  # The webhooks' Service gets its endpoints a moment after the pods are ready.
    except ToolError as error:
        raise ToolError(f"{error}\n{cluster.kubectl('describe', 'pods', '--namespace', NAMESPACE)}") from None


def start_workload(cluster: Cluster) -> None:
    cluster.kubectl("apply", "--filename", WORKLOAD)
    cluster.kubectl("wait", "--for=jsonpath={.status.currentHealthy}=3", "pdb/web", "--timeout=120s")


def _operator_kubeconfig(cluster: SimulatedCluster) -> Path:
    """For the chart's service account, so that a right which the chart leaves out is missed here too."""
    path = cluster.folder / "operator.kubeconfig"
    if not path.exists():
        namespace = f"--namespace={NAMESPACE}"
        rights = cluster.helm(
            "template", "refit", CHART, namespace, "--show-only=templates/operator-rbac.yaml"
        )
        cluster.kubectl("apply", "--filename=-", stdin=rights)
        token = cluster.kubectl("create", "token", "refit-operator", namespace, "--duration=8760h")
        cluster.write_kubeconfig(path, token.strip())
    return path


class LocalOperator(Server):
    """refit-operator as a process of this machine."""

    def __init__(self, cluster: SimulatedCluster, binaries: Path, name: str = "operator") -> None:
        super().__init__([binaries.resolve() / "refit-operator"], cluster.folder / f"{name}.log")
        self.settings = {
            "KUBECONFIG": str(_operator_kubeconfig(cluster)),
            "NAMESPACE": NAMESPACE,
            "ENABLE_WEBHOOKS": "false",
            "LOG_ENCODER": "console",
            "METRICS_PORT": f"127.0.0.1:{free_port()}",
            "PROBE_PORT": f"127.0.0.1:{free_port()}",
        }

    def environment(self) -> dict[str, str]:
        # None of the caller's variables, since the operator's settings have names as common as NAMESPACE.
        return {"PATH": os.environ["PATH"], **self.settings}


@contextlib.contextmanager
def sandbox_with_refit(
    folder: Path,
    binaries: Path,
    node_count: int,
    simulated: bool,
    control_planes: int = 1,
    old: bool = False,
    virtual: int = 0,
) -> Iterator[Cluster]:
    """Real nodes where the machine allows, and otherwise simulated ones. Prints which, and why."""
    if not (binaries / "refit-operator").is_file():
        raise ToolError(f"{binaries} has no refit-operator; build it first")
    reason = "--simulated was given" if simulated else why_no_real_nodes(folder.parent)
    if reason and (old or virtual or control_planes != 1):
        raise ToolError(f"--old, --virtual and --control-planes are only for real nodes, but {reason}")
    with contextlib.ExitStack() as stack:
        cluster: Cluster
        if reason:
            print(f"Starting a real control plane with {node_count} simulated kubelets: {reason}.")
            cluster = simulation = stack.enter_context(SimulatedCluster(folder, node_count, CRDS))
            print("Starting the operator as a local process.")
            cluster.kubectl("create", "namespace", NAMESPACE)
            stack.enter_context(LocalOperator(simulation, binaries))
        else:
            place = f"{virtual} of them in virtual machines" if virtual else "in namespaces"
            print(f"Starting {node_count} real nodes: systemd, containerd and the kubelet, {place}.")
            cluster = real = stack.enter_context(
                RealCluster(folder, node_count, control_planes, old, virtual)
            )
            print("Installing Refit with its chart.")
            install_chart(real, binaries)
        print("Starting the Deployment web: 3 pods, under a PodDisruptionBudget that needs 2.")
        start_workload(cluster)
        yield cluster
