"""The chart's alerts and dashboard, and health checks, under a real Prometheus that scrapes the operator."""

import contextlib
import http.server
import json
import threading
import time
import urllib.parse
import urllib.request
from pathlib import Path

import pytest

from tests.harness.admin import Admin
from tests.harness.manifests import ONE_AT_A_TIME, REBOOT, as_nodewright, on_node3, package, skyhook
from tools.common import REPOSITORY, Server, run, tail, wait_for, write
from tools.sandbox.api import POLICIES, UNREACHABLE
from tools.sandbox.history import History
from tools.sandbox.install import CHART, CRDS, start_workload
from tools.sandbox.release import Replica, install_without_pods
from tools.sandbox.simulated.cluster import SimulatedCluster, free_port

SERVERS = REPOSITORY / ".tools/servers/usr/bin"
RULES = CHART / "monitoring/alerts.yaml"


class Prometheus(Server):
    def __init__(self, folder, target_port):
        self.address = f"127.0.0.1:{free_port()}"
        job = {"job_name": "refit", "static_configs": [{"targets": [f"127.0.0.1:{target_port}"]}]}
        every_second = {"scrape_interval": "1s", "evaluation_interval": "1s"}
        write(
            folder / "config", {"global": every_second, "rule_files": [str(RULES)], "scrape_configs": [job]}
        )
        flags = [f"--config.file={folder}/config", f"--storage.tsdb.path={folder}/data"]
        super().__init__(
            [SERVERS / "prometheus", *flags, f"--web.listen-address={self.address}"], folder / "log"
        )

    def values(self, query):
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with contextlib.suppress(*UNREACHABLE):
            answer = direct.open(
                f"http://{self.address}/api/v1/query?{urllib.parse.urlencode({'query': query})}"
            )
            return [each for each in json.load(answer)["data"]["result"] if each["value"][1] != "NaN"]
        return []

    def wait_for(self, query):
        return wait_for(f"a value of {query}", lambda: self.values(query), every=0.5)


@pytest.fixture
def parts(tmp_path, binaries):
    with contextlib.ExitStack() as stack:
        cluster = stack.enter_context(SimulatedCluster(tmp_path / "sandbox", 3, CRDS))
        install_without_pods(
            cluster, "monitoring.dashboard=true", "healthCheckSecrets={reader},noticeSecrets={hook}"
        )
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


def wait_for_check(admin, state, text=""):
    def is_shown():
        (check,) = admin.cluster.api.get(f"{POLICIES}/fleet")["status"]["healthChecks"]
        return check["state"] == state and text in check.get("message", "")

    admin.wait(f"the check to be {state}, with {text!r}", is_shown)


def test_a_health_check_follows_a_prometheus_that_fires_stops_and_is_quiet(parts):
    admin, _, prometheus = parts
    check = {"name": "fleet", "url": f"http://{prometheus.address}", "interval": "1s"}
    prometheus.wait_for("up == 1")
    admin.set_policy(healthChecks=[{**check, "query": "up == 1"}])
    admin.apply(skyhook("kernel", {"kernel": package(interrupt=REBOOT)}, interruptionBudget=ONE_AT_A_TIME))
    cause = "health check fleet of MaintenancePolicy fleet returns up"
    admin.wait_for_condition("kernel", "WaitingForGate", cause)
    wait_for_check(admin, "Firing", "up")
    assert cause in admin.refit("why", "node2")
    assert "the plan takes it to be quiet" in admin.refit("plan")

    for query, error in {"up ==": "parse error", "1": "must give series"}.items():
        admin.set_policy(healthChecks=[{**check, "query": query}])
        wait_for_check(admin, "Failing", error)
    prometheus.kill()
    admin.set_policy(healthChecks=[{**check, "query": 'ALERTS{alertname="None"}'}])
    wait_for_check(admin, "Failing", "connect")
    assert not admin.cordoned_nodes() and not any(admin.reboots().values())

    prometheus.start()
    wait_for_check(admin, "Quiet")
    admin.wait_until_complete("kernel")


@pytest.fixture
def odd_server():
    """Gives its address, and the requests that it has had."""
    requests = []
    over = threading.Event()

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            requests.append((self.path, json.loads(self.rfile.read(int(self.headers["Content-Length"])))))
            over.wait()

        def do_GET(self):
            query = urllib.parse.parse_qs(urllib.parse.urlparse(self.path).query).get("query", ["followed"])[
                0
            ]
            requests.append((query, self.headers["Authorization"]))
            if query == "slow":
                over.wait()
            with contextlib.suppress(OSError):
                self.send_response(302 if query == "redirect" else 200)
                self.send_header("Location", "/elsewhere")
                self.end_headers()
                self.wfile.write(b" " * (2**21 if query == "huge" else 0))

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}", requests
        over.set()
        server.shutdown()


def test_a_server_that_misbehaves_closes_the_gate_and_the_token_goes_no_further(parts, odd_server):
    admin, operator, _ = parts
    url, requests = odd_server
    for name in ("reader", "unlisted"):
        secret = {"metadata": {"name": name}, "stringData": {"url": url, "token": "sesame\n"}}
        admin.cluster.api.create("/api/v1/namespaces/skyhook/secrets", secret)

    def ask(query, secret="reader"):
        admin.set_policy(healthChecks=[{"name": "odd", "url": url, "query": query, "secretName": secret}])

    ask("up", "unlisted")
    wait_for_check(admin, "Failing", "add it to the chart's healthCheckSecrets")
    for query, error in {
        "redirect": "no redirect",
        "huge": "larger than 1 MiB",
        "slow": "no reply within 10s",
    }.items():
        ask(query)
        wait_for_check(admin, "Failing", error)
    assert set(requests) == {(query, "Bearer sesame") for query in ("redirect", "huge", "slow")}
    assert "sesame" not in operator.log.read_text()


def test_a_notice_is_posted_and_a_receiver_that_hangs_delays_nothing(parts, odd_server):
    admin, operator, _ = parts
    url, requests = odd_server
    secret = {"metadata": {"name": "hook"}, "stringData": {"url": f"{url}/hooks/sesame\n"}}
    admin.cluster.api.create("/api/v1/namespaces/skyhook/secrets", secret)
    admin.set_policy(notices=[{"secretName": "hook"}])
    time.sleep(2)  # Work that is under way at its first look is no news.
    slow = package(interrupt=REBOOT, env={"STEP_SECONDS": 1})
    admin.apply(skyhook("kernel", {"kernel": slow}, interruptionBudget=ONE_AT_A_TIME))
    admin.wait_until_complete("kernel")
    ((path, body),) = requests
    assert path == "/hooks/sesame"
    assert [(each["event"], each["name"]) for each in body["notices"]] == [("Started", "kernel")]
    assert "sesame" not in operator.log.read_text()
