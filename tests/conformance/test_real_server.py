"""The tests that hold the simulated API server to Kubernetes' rules, run against the real one."""

import os
import subprocess

from tests.harness.simulated import shared_control_plane


def test_a_real_server_passes_what_the_simulated_one_does(tmp_path, binaries):
    with shared_control_plane(tmp_path) as cluster:
        cluster.kubelets.close()  # They would answer for any node, even one that does not exist.
        tests = subprocess.run(
            [binaries.parent / "tests/conformance_tests"],
            env={**os.environ, "CONFORMANCE_KUBECONFIG": str(cluster.kubeconfig), "no_proxy": "127.0.0.1"},
            stdout=subprocess.PIPE,
            text=True,
            check=False,
        )
        assert tests.returncode == 0, tests.stdout
        assert cluster.api.items("/api/v1/namespaces/default/configmaps?labelSelector=conformance")
