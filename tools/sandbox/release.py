"""The chart on simulated nodes, with local processes for its pods: same account, same settings."""

import contextlib
import http.client
import json
import os
from pathlib import Path

from tools.common import Server, ToolError, tail, wait_for
from tools.sandbox.api import UNREACHABLE
from tools.sandbox.install import CHART, NAMESPACE, wait_for_admission
from tools.sandbox.simulated.cluster import SimulatedCluster, free_port

DEPLOYMENT = f"/apis/apps/v1/namespaces/{NAMESPACE}/deployments/refit-operator"


def token_of(cluster: SimulatedCluster, account: str) -> str:
    return cluster.kubectl("create", "token", account, "--namespace", NAMESPACE, "--duration=24h").strip()


def install_without_pods(cluster: SimulatedCluster, *values: str) -> None:
    release = ["refit", CHART, "--namespace", NAMESPACE, "--create-namespace", "--take-ownership"]
    cluster.helm(
        "install", *release, *(f"--set={each}" for each in ("controllerManager.replicas=0", *values))
    )
    # Nothing routes a cluster IP here.
    cluster.api.patch(
        f"/api/v1/namespaces/{NAMESPACE}/services/refit-webhook",
        {"spec": {"type": "ExternalName", "externalName": "127.0.0.1"}},
    )
    cluster.write_kubeconfig(cluster.folder / "account.kubeconfig", token_of(cluster, "refit-operator"))


class Replica(Server):
    def __init__(self, cluster: SimulatedCluster, binaries: Path, **settings: str) -> None:
        self.cluster = cluster
        self.ports = {name: free_port() for name in ("METRICS_PORT", "PROBE_PORT", "WEBHOOK_PORT")}
        super().__init__(
            [binaries / "refit-operator"], cluster.folder / f"replica-{self.ports['PROBE_PORT']}.log"
        )
        (container,) = cluster.api.get(DEPLOYMENT)["spec"]["template"]["spec"]["containers"]
        self._settings = {
            **{variable["name"]: variable.get("value", "") for variable in container["env"]},
            **{name: f"127.0.0.1:{port}" for name, port in self.ports.items()},
            "PATH": os.environ["PATH"],
            "KUBECONFIG": str(cluster.folder / "account.kubeconfig"),
            **settings,
        }

    def environment(self) -> dict[str, str]:
        return self._settings

    def is_ready(self) -> bool:
        if self.process.poll() is not None:
            raise ToolError(f"the operator ended:\n{tail(self.log)}")
        probe = http.client.HTTPConnection("127.0.0.1", self.ports["PROBE_PORT"])
        with contextlib.closing(probe), contextlib.suppress(*UNREACHABLE):
            probe.request("GET", "/readyz")
            return probe.getresponse().status == 200
        return False

    def take_the_webhooks(self) -> None:
        wait_for("the replica to be ready", self.is_ready)
        for sort in ("mutating", "validating"):
            name = f"{sort}webhookconfiguration/refit-admission"
            hooks = json.loads(self.cluster.kubectl("get", name, "--output=json"))["webhooks"]
            config = {"service": {"port": self.ports["WEBHOOK_PORT"]}}
            patch = {"webhooks": [{"name": hook["name"], "clientConfig": config} for hook in hooks]}
            self.cluster.kubectl("patch", name, f"--patch={json.dumps(patch)}")
        wait_for_admission(self.cluster)
