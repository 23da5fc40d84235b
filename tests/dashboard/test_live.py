"""The page, on a real API server with the operator at work."""

import http.client
import json
import urllib.parse

from selenium.webdriver import Keys

from tests.harness.manifests import node_hold, on_node3, package, skyhook
from tools.common import wait_for, write

HOSTILE = '<img src=x onerror="document.title=1"></script>&amp;' + "W" * 200
KERNEL = skyhook("kernel", {"kernel": package(interrupt={"type": "reboot"})})


def test_it_follows_a_rollout_from_start_to_end_through_a_blocker(admin, page):
    admin.set_policy(maxUnavailable=1)
    page.open(f"--kubeconfig={admin.cluster.kubeconfig}")
    page.shows("#legend", "Nothing to do 3")
    page.go(view="work")
    page.shows("#work", "No work is in progress")
    page.go(view="timeline")
    page.shows("#visits", "No node was worked on")
    page.look("3-empty")

    admin.require_ready_pods(3)
    admin.apply(KERNEL)
    page.go(view="work")
    page.shows("#work", "relax the PodDisruptionBudget")
    page.look("3-work")
    (held,) = admin.cordoned_nodes()
    page.go(view="fleet")
    page.shows(f"[data-node={held}]", "Blocked, Skyhook/kernel: PodDisruptionBudget", "ariaLabel")
    assert page.all(f"[data-node={held}]", "textContent") == ["!"]
    page.look("3-fleet")

    admin.require_ready_pods(2)
    page.shows("#legend", "Nothing to do 3")
    admin.wait_until_complete("kernel")
    page.go(view="timeline")
    wait_for("three visits", lambda: "".join(page.all("#visits")).count("Succeeded") == 3)
    assert len(page.all("#chart rect.visit")) == 3
    page.look("3-timeline")
    page.go(view="fleet", node=held)
    page.shows("#panel", "kernel/kernel: none → 1.0.0")
    page.shows("#panel", "Evicted default/web-")
    page.look("3-node")


def test_the_keyboard_reaches_a_node_and_the_link_has_no_token(admin, page):
    page.open(f"--kubeconfig={admin.cluster.kubeconfig}")
    page.press("/", "node2")
    wait_for(
        "the search", lambda: page.all(".cell.dim", "title") == [f"node{n}: Nothing to do" for n in (1, 3)]
    )
    page.press(Keys.TAB * 3, Keys.ARROW_RIGHT, Keys.ENTER)
    page.shows("#panel", "Node node2 is Ready")
    link = page.browser.current_url
    assert link == f"{page.origin}#q=node2&node=node2"

    page.press(Keys.ESCAPE)
    wait_for("the focus to return", lambda: page.all(":focus", "title") == ["node2: Nothing to do"])
    page.browser.get("about:blank")
    page.browser.get(link)
    page.shows("#panel", "Node node2 is Ready")


def test_text_from_the_cluster_is_never_markup(admin, page):
    admin.apply(node_hold("repair", nodeName="node2", reason=HOSTILE, mode="Cordon"))
    admin.apply(on_node3("bad", "example.test/package", env={"STEP_EXIT_CODE": 3, "STEP_MESSAGE": HOSTILE}))
    page.open(f"--kubeconfig={admin.cluster.kubeconfig}")

    page.shows("#attention", HOSTILE)
    for view in ("fleet", "work", "timeline"):
        page.go(view=view, node="node2")
        page.shows("#panel", HOSTILE)
        page.look(f"3-hostile-{view}")
    page.go(node=HOSTILE, group=HOSTILE, range=HOSTILE, q=HOSTILE)
    page.shows("#panel", "The cluster has no node of this name")

    assert page.browser.title == "Refit"
    assert len(page.all("img")) == 1


def test_only_its_own_host_and_token_read_it_and_nothing_writes(admin, page):
    page.serve(f"--kubeconfig={admin.cluster.kubeconfig}")
    port = urllib.parse.urlsplit(page.origin).port

    def ask(path, method="GET", token=page.token, host=f"localhost:{port}"):
        connection = http.client.HTTPConnection("127.0.0.1", port)
        connection.request(method, path, headers={"Host": host, "Authorization": f"Bearer {token}"})
        answer = connection.getresponse()
        return answer.status, answer.read()

    assert json.loads(ask("/api/why/node2")[1]) == json.loads(admin.refit("why", "node2", "-o", "json"))
    assert ask("/api/status", token="0" * len(page.token))[0] == 401
    assert ask("/api/status", host=f"localhost.example.com:{port}")[0] == 421
    assert ask("/", host="example.com")[0] == 421
    assert ask("/api/status", method="POST")[0] == 405
    assert ask("/../../etc/passwd")[0] == 404
    page.browser.get(page.origin)
    page.shows("#connection", "Open the address that kubectl refit dashboard has printed")


def test_a_plan_is_one_file_with_the_same_timeline(admin, page, tmp_path):
    admin.set_policy(maxUnavailable=1)
    write(tmp_path / "change.json", json.dumps(KERNEL))
    admin.refit("plan", "-f", tmp_path / "change.json", "--html", tmp_path / "plan.html")

    page.browser.get((tmp_path / "plan.html").as_uri())

    page.shows("#report", "all of it can finish")
    assert len(page.all("#chart rect.visit")) == 3
    assert page.browser.execute_script("return performance.getEntriesByType('resource').length") == 0
    page.look("3-plan")
