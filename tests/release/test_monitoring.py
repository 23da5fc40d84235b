"""The chart's alerts and dashboard, under a real Prometheus that scrapes the operator."""

import contextlib
import json
import urllib.parse
import urllib.request
from pathlib import Path

import pytest

from tests.harness.admin import Admin
from tests.harness.manifests import ONE_AT_A_TIME, REBOOT, as_nodewright, on_node3, package, skyhook
from tools.common import REPOSITORY, Server, run, tail, wait_for, write
from tools.sandbox.api import UNREACHABLE
from tools.sandbox.history import History
from tools.sandbox.install import CHART, CRDS, start_workload
from tools.sandbox.release import Replica, install_without_pods
from tools.sandbox.simulated.cluster import SimulatedCluster, free_port

SERVERS = REPOSITORY / ".tools/servers/usr/bin"
RULES = CHART / "monitoring/alerts.yaml"


class Prometheus(Server):
    def __init__(self, folder, target_port):
        self._address = f"127.0.0.1:{free_port()}"
        job = {"job_name": "refit", "static_configs": [{"targets": [f"127.0.0.1:{target_port}"]}]}
        every_second = {"scrape_interval": "1s", "evaluation_interval": "1s"}
        write(
            folder / "config", {"global": every_second, "rule_files": [str(RULES)], "scrape_configs": [job]}
        )
        flags = [f"--config.file={folder}/config", f"--storage.tsdb.path={folder}/data"]
        super().__init__(
            [SERVERS / "prometheus", *flags, f"--web.listen-address={self._address}"], folder / "log"
        )

    def values(self, query):
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with contextlib.suppress(*UNREACHABLE):
            answer = direct.open(
                f"http://{self._address}/api/v1/query?{urllib.parse.urlencode({'query': query})}"
            )
            return [each for each in json.load(answer)["data"]["result"] if each["value"][1] != "NaN"]
        return []

    def wait_for(self, query):
        return wait_for(f"a value of {query}", lambda: self.values(query), every=0.5)


@pytest.fixture
def parts(tmp_path, binaries):
    with contextlib.ExitStack() as stack:
        cluster = stack.enter_context(SimulatedCluster(tmp_path / "sandbox", 3, CRDS))
        install_without_pods(cluster, "monitoring.dashboard=true")
        operator = stack.enter_context(Replica(cluster, binaries))
        operator.take_the_webhooks()
        start_workload(cluster)
        history = stack.enter_context(History(cluster.api))
        prometheus = stack.enter_context(Prometheus(tmp_path, operator.ports["METRICS_PORT"]))
        yield Admin(cluster, history, binaries, 120, lambda: tail(operator.log)), operator, prometheus


def test_the_alerts_fire_when_they_should_and_only_then():
    assert "SUCCESS" in run(
        SERVERS / "promtool", "test", "rules", Path(__file__).with_name("alerts_test.yaml")
    )


def test_every_alert_and_every_panel_follows_a_real_rollout(parts):
    admin, operator, prometheus = parts
    prometheus.wait_for("refit_leader == 1")
    admin.require_ready_pods(3)
    admin.apply(skyhook("kernel", {"kernel": package(interrupt=REBOOT)}, interruptionBudget=ONE_AT_A_TIME))
    prometheus.wait_for('ALERTS{alertname="RefitDrainStuck"}')
    prometheus.wait_for('ALERTS{alertname="RefitRolloutStalled",name="kernel"}')

    stored = admin.cluster.api.get("/api/v1/namespaces/skyhook/configmaps/refit-dashboard")["data"][
        "refit.json"
    ]
    queries = {target["expr"] for panel in json.loads(stored)["panels"] for target in panel["targets"]}
    # Those of drains and of time out of service have nothing to show until some have ended.
    later = {query for query in queries if "_bucket" in query}
    for query in queries - later:
        prometheus.wait_for(query)

    admin.require_ready_pods(2)
    admin.wait_until_complete("kernel")
    for query in later:
        prometheus.wait_for(query)
    prometheus.wait_for("absent(ALERTS)")

    bad = on_node3("bad", "example.test/package", env={"STEP_EXIT_CODE": 3})
    admin.apply(bad)
    admin.apply(as_nodewright(skyhook("fine", {"fine": package()}, priority=1)))
    prometheus.wait_for('ALERTS{alertname="RefitNodeFailed",name="bad"}')
    prometheus.wait_for('refit:rollout_nodes{name="fine",status="complete"} == 3')

    operator.kill()
    prometheus.wait_for('ALERTS{alertname="RefitNoLeader"}')
