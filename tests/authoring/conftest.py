import shutil
import subprocess
from pathlib import Path

import pytest

from tools.oci import Root


@pytest.fixture
def refit(binaries, tmp_path):
    """Runs the plugin in the test's folder, with no kubeconfig and a temporary folder of its own."""
    (tmp_path / "tmp").mkdir()

    def run(*arguments):
        env = {"PATH": "/usr/bin:/bin", "TMPDIR": str(tmp_path / "tmp"), "SECRET_OF_THE_AUTHOR": "1"}
        command = [binaries / "kubectl-refit", "package", *arguments]
        return subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True, check=False)

    return run


@pytest.fixture
def package(refit, tmp_path):
    assert refit("init", "tuning").returncode == 0
    return tmp_path / "tuning"


@pytest.fixture(scope="session")
def root(tmp_path_factory):
    """A root file system of a few of this machine's programs."""
    probe = subprocess.run(
        ["bwrap", "--unshare-all", "--unshare-user", "--ro-bind", "/", "/", "true"], check=False
    )
    if probe.returncode:
        pytest.skip("bubblewrap cannot make namespaces here")
    files = Root(tmp_path_factory.mktemp("root"))
    for program in ("sh", "bash", "mkdir", "cp", "cmp", "rm", "rmdir", "cat", "chmod", "grep", "ls"):
        files.add_program(Path(shutil.which(program)), f"/bin/{program}")
    files.place("/etc/hosts").write_text("127.0.0.1 localhost\n")
    files.place("/etc/issue").write_text("Test\n")
    return files.path
