"""The plugin beside kubectl: both must reach a cluster by the same proxy, and with the same OIDC login."""

import base64
import contextlib
import http.server
import json
import select
import socket
import subprocess
import threading

import pytest

from tests.harness.issuer import CLIENT_ID, CLIENT_SECRET, Issuer
from tests.harness.simulated import shared_control_plane
from tools.common import wait_for, write


class Tunnel(http.server.BaseHTTPRequestHandler):
    """Leads to the API server, whatever is asked for, and notes who asked."""

    def do_CONNECT(self):
        self.server.users.add(base64.b64decode(self.headers["Proxy-Authorization"].split()[1]).decode())
        self.send_response(200)
        self.end_headers()
        with socket.create_connection(self.server.target) as server, contextlib.suppress(ConnectionError):
            peers = {server: self.connection, self.connection: server}
            while data := (ready := select.select(peers, [], [])[0][0]).recv(65536):
                peers[ready].sendall(data)

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def issuer(tmp_path_factory):
    with Issuer(tmp_path_factory.mktemp("issuer")) as issuer:
        yield issuer
        issuer.shutdown()


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, issuer):
    flags = {
        "issuer-url": issuer.url,
        "client-id": CLIENT_ID,
        "ca-file": issuer.certificate,
        "username-prefix": "-",
    }
    parent = tmp_path_factory.mktemp("connecting")
    with shared_control_plane(
        parent, *(f"--oidc-{name}={value}" for name, value in flags.items())
    ) as cluster:
        cluster.kubectl("create", "clusterrolebinding", "ann", "--clusterrole=cluster-admin", "--user=ann")
        yield cluster


@pytest.fixture
def proxy(cluster):
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Tunnel) as proxy:
        proxy.target, proxy.users = ("127.0.0.1", cluster.port), set()
        threading.Thread(target=proxy.serve_forever, args=[0.02]).start()
        yield proxy
        proxy.shutdown()


@pytest.fixture
def ask(cluster, binaries):
    """Makes a request with "kubectl" or the "plugin", under these variables alone."""
    commands = {
        "kubectl": [cluster.programs / "kubectl", "get", "--raw=/api/v1/nodes"],
        "plugin": [binaries / "kubectl-refit", "node", "status"],
    }

    def ask(client, kubeconfig, *flags, **variables):
        command = [*commands[client], f"--kubeconfig={kubeconfig}", *flags]
        return subprocess.run(command, env=variables, capture_output=True, text=True, check=False)

    return ask


# Go never takes a proxy to "localhost", but does to "LOCALHOST". So both routes can be tried on loopback.
@pytest.mark.parametrize(
    ("host", "variables", "user"),
    [
        ("LOCALHOST", "HTTPS_PROXY=http://upper:a@{proxy} https_proxy=http://lower:a@{proxy}", "upper:a"),
        ("LOCALHOST", "https_proxy=ann@corp:p@ss@{proxy}", "ann@corp:p@ss"),
        ("LOCALHOST", "ALL_PROXY=http://a:a@{proxy} http_proxy=http://a:a@{proxy}", None),
        ("127.0.0.1", "HTTPS_PROXY=http://a:a@{proxy}", None),
        ("LOCALHOST", "HTTPS_PROXY=http://a:a@{proxy} NO_PROXY=localhost:{port}", None),
        ("LOCALHOST", "HTTPS_PROXY=http://a:a@{proxy} NO_PROXY=localhost:1 no_proxy=localhost", "a:a"),
        ("LOCALHOST", "HTTPS_PROXY=http://a:a@{proxy} NO_PROXY=.localhost", "a:a"),
        ("LOCALHOST", "HTTPS_PROXY=http://a:a@{proxy} NO_PROXY=other.test,*", None),
    ],
)
@pytest.mark.parametrize("client", ["kubectl", "plugin"])
def test_both_take_the_same_route(cluster, proxy, ask, client, host, variables, user):
    words = variables.format(proxy=f"127.0.0.1:{proxy.server_port}", port=cluster.port).split()
    flags = [f"--server=https://{host}:{cluster.port}", "--tls-server-name=kubernetes.default"]
    flags += [f"--certificate-authority={cluster.folder}/certificates/apiserver.crt"]
    answer = ask(client, cluster.kubeconfig, *flags, **dict(word.split("=") for word in words))
    assert answer.returncode == 0, answer.stderr
    assert proxy.users == ({user} if user else set())


@pytest.fixture
def login(cluster, issuer, ask, tmp_path):
    """A kubeconfig whose ID token is good."""
    config = {
        "idp-issuer-url": issuer.url,
        "idp-certificate-authority": str(issuer.certificate),
        "client-id": CLIENT_ID,
        "client-secret": CLIENT_SECRET,
        "id-token": issuer.id_token(3600),
        "refresh-token": issuer.refresh_token,
    }
    kubeconfig = json.loads(cluster.kubeconfig.read_text())
    kubeconfig["users"][0]["user"] = {"auth-provider": {"name": "oidc", "config": config}}
    write(path := tmp_path / "kubeconfig", kubeconfig, 0o600)
    wait_for("the API server to know the issuer", lambda: ask("kubectl", path).returncode == 0, every=1)
    issuer.refreshes = 0
    return path


def amend(cluster, login, setting):
    cluster.kubectl(
        "config", "set-credentials", "sandbox", f"--kubeconfig={login}", f"--auth-provider-arg={setting}"
    )


@pytest.mark.parametrize("wants_header", [True, False])
def test_each_carries_on_with_the_tokens_that_the_other_has_refreshed(
    cluster, issuer, login, ask, wants_header
):
    issuer.wants_header = wants_header
    assert (ask("plugin", login).returncode, issuer.refreshes) == (0, 0)
    for count, first in enumerate(["plugin", "kubectl", "plugin"], 1):
        amend(cluster, login, f"id-token={issuer.id_token(-60)}")
        for client in (first, "kubectl", "plugin"):
            answer = ask(client, login)
            assert (answer.returncode, issuer.refreshes) == (0, count), answer.stderr
    assert login.stat().st_mode & 0o777 == 0o600
    assert [path.name for path in login.parent.iterdir()] == ["kubeconfig"]


@pytest.mark.parametrize(
    ("setting", "said"),
    [
        ("refresh-token=spent", "refresh-token was not exchanged (status 400 invalid_grant"),
        ("refresh-token-", "there is no refresh-token; log in again"),
        ("idp-certificate-authority-", "idp-issuer-url"),
    ],
)
def test_a_login_that_cannot_be_renewed_is_named_and_left_as_it_is(
    cluster, issuer, login, ask, setting, said
):
    issuer.wants_header = True
    amend(cluster, login, f"id-token={issuer.id_token(-60)}")
    amend(cluster, login, setting)
    before = login.read_text()
    answer = ask("plugin", login)
    assert answer.returncode != 0
    assert f'{login}: user "sandbox": auth-provider: ' in answer.stderr
    assert said in answer.stderr
    assert CLIENT_SECRET not in answer.stderr
    assert login.read_text() == before


def test_no_refresh_token_is_spent_while_the_kubeconfig_is_locked(cluster, issuer, login, ask):
    amend(cluster, login, f"id-token={issuer.id_token(-60)}")
    (lock := login.with_name("kubeconfig.lock")).touch()
    answer = ask("plugin", login)
    assert (answer.returncode != 0, issuer.refreshes) == (True, 0)
    assert f"cannot create {lock}" in answer.stderr
    lock.unlink()
    assert (ask("plugin", login).returncode, issuer.refreshes) == (0, 1)
