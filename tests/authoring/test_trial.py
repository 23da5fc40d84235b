"""`package test`, with the real agent in a real sandbox."""

import json
import shutil
import subprocess

import pytest

from tools.images import EXAMPLES
from tools.oci import Root


def also(package, mode, commands):
    """Has the mode's step run these first."""
    script = package / "skyhook_dir/steps.sh"
    addition = f'if [ "$1" = {mode} ]; then {commands}; fi\ncase'
    script.write_text(script.read_text().replace("\ncase", f"\n{addition}", 1))


def report(refit, root, *more, package="tuning"):
    result = refit("test", package, "--root", root, "-o", "json", *more)
    assert result.stdout, result.stderr
    return json.loads(result.stdout)


def changes(items):
    return [f"{each['change']} {each['path']}" for each in items]


def test_a_new_package_passes_and_touches_only_the_copy(refit, package, root, tmp_path):
    before = sorted(root.rglob("*"))

    result = refit("test", "tuning", "--root", root, "--strict")

    assert result.stdout.splitlines() == [
        "install, apply: ok, 1 change",
        "  added     /etc/tuning/",
        "install, config: ok, 1 change",
        "  added     /etc/tuning/settings.conf",
        "second install, apply: ok, 0 changes",
        "second install, config: ok, 0 changes",
        "upgrade, upgrade: ok, 0 changes",
        "upgrade, config: ok, 0 changes",
        "uninstall, uninstall: ok, 2 changes",
        "  removed   /etc/tuning/",
        "  removed   /etc/tuning/settings.conf",
        "",
        "The second install changed nothing.",
        "Uninstall left nothing behind.",
    ]
    assert result.returncode == 0
    assert sorted(root.rglob("*")) == before
    assert not list((tmp_path / "tmp").iterdir())


def test_what_a_repeat_changes_and_an_uninstall_leaves_is_shown(refit, package, root):
    also(package, "apply", "echo more >>/etc/hosts; rm -f /etc/issue; chmod 700 /bin/ls")

    shown = report(refit, root)

    assert shown["secondInstallChangedFiles"]
    assert changes(shown["stages"][2]["changes"]) == ["modified /etc/hosts"]
    assert changes(shown["leftBehind"]) == ["modified /bin/ls", "modified /etc/hosts", "removed /etc/issue"]
    assert refit("test", "tuning", "--root", root).returncode == 0
    assert refit("test", "tuning", "--root", root, "--strict").returncode == 2


def test_a_failure_ends_the_test_and_shows_the_steps_words(refit, package, root):
    also(package, "upgrade-check", r'printf "from $PREVIOUS_VERSION to $CURRENT_VERSION \033[2J\n"; exit 3')

    result = refit("test", "tuning", "--root", root)

    assert result.returncode == 1
    assert "upgrade, upgrade: upgrade-check FAILED" in result.stdout
    assert r"  | from 1.0.0 to 2.0.0 \x1b[2J" in result.stdout
    assert "uninstall" not in result.stdout


def test_config_variables_and_a_next_version_reach_the_steps(refit, package, root, tmp_path):
    (tmp_path / "mine.conf").write_text("speed = 11\n")
    shutil.copytree(package, successor := tmp_path / "next")
    config = successor / "config.json"
    config.write_text(config.read_text().replace("1.0.0", "1.1.0"))
    also(successor, "upgrade", 'cat /etc/tuning/settings.conf; echo "$WORDS $CURRENT_VERSION"')

    shown = report(refit, root, "--config=settings.conf=mine.conf", "--env=WORDS=$(a) b", "--upgrade-to=next")

    assert "speed = 11\n$(a) b 1.1.0\n" in shown["stages"][4]["output"]


def test_a_step_sees_nothing_of_the_authors_machine(refit, package, root, tmp_path):
    checks = [
        f"[ ! -e {tmp_path} ]",
        f"[ ! -e /proc/1/root{tmp_path} ]",
        '[ -z "${SECRET_OF_THE_AUTHOR:-}" ]',
        "[ ! -w /proc/sys/kernel/hostname ]",
        "[ $$ -lt 10 ]",
        '[ "$(grep -c "^ *lo:" /proc/net/dev)" = 1 ]',
        "[ ! -s /proc/net/route ] || ! grep -qv ^Iface /proc/net/route",
    ]
    also(package, "apply", "set -x; " + "; ".join(f"{{ {check}; }} || exit 1" for check in checks))

    shown = report(refit, root)

    assert shown["succeeded"], shown["stages"][0]["output"]


def test_links_in_the_root_and_the_package_lead_to_nothing_of_the_authors(refit, package, root, tmp_path):
    (victim := tmp_path / "victim").mkdir()
    shutil.copytree(root, linked := tmp_path / "linked")
    for link in (linked / "proc", linked / "dev", package / "configmaps", package / "node-metadata"):
        link.symlink_to(victim)

    assert report(refit, linked, "--config=settings.conf=tuning/skyhook_dir/settings.conf")["succeeded"]
    (linked / "var").symlink_to(victim)
    assert not report(refit, linked)["succeeded"]

    assert not list(victim.iterdir())


def test_the_resolver_that_comes_with_the_network_is_no_change_of_the_packages(refit, package, root):
    also(package, "apply", "[ -e /etc/resolv.conf ] || exit 1")

    assert report(refit, root, "--network")["leftBehind"] == []


def test_an_example_passes(refit, root, tmp_path):
    (tmp_path / "apply.sh").write_text("mkdir -p /etc/example\n")

    shown = report(refit, root, "--config=apply.sh=apply.sh", package=EXAMPLES / "scripts/package")

    assert changes(shown["leftBehind"]) == ["added /etc/example/"]


def test_a_package_with_faults_and_a_missing_root_are_refused(refit, package, root):
    assert "--root absent is not a directory" in refit("test", "tuning", "--root", "absent").stderr
    (package / "skyhook_dir/steps.sh").unlink()
    assert "so nothing was run" in refit("test", "tuning", "--root", root).stderr


@pytest.mark.parametrize("given", ["/", "/bin/..", "/link"])
def test_the_machines_own_root_is_refused(root, package, binaries, tmp_path, given):
    """The machine here is itself a read-only, throw-away root."""
    machine = Root(shutil.copytree(root, tmp_path / "machine"))
    for program in ("kubectl-refit", "refit-agent"):
        machine.add_program(binaries / program, f"/bin/{program}")
    machine.add_folder(package, "/tuning")
    machine.place("/link").symlink_to("/")

    jail = ["bwrap", "--unshare-all", "--clearenv", "--ro-bind", machine.path, "/", "--chdir", "/"]
    trial = ["/bin/kubectl-refit", "package", "test", "tuning", "--agent=/bin/refit-agent", "--root", given]
    result = subprocess.run([*jail, *trial], capture_output=True, text=True, check=False)

    assert result.returncode == 1
    assert "--root is this machine's own" in result.stderr
