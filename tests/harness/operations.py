"""Operations, as an admin makes and follows them."""

import subprocess

OPERATIONS = "/apis/refit.dev/v1alpha1/operations"
TASKS = "/apis/refit.dev/v1alpha1/runtimetasks"


def operation(name, **spec):
    return {"apiVersion": "refit.dev/v1alpha1", "kind": "Operation", "metadata": {"name": name}, "spec": spec}


def custom(name, *commands, **group):
    """One group, of every node unless it says otherwise."""
    spec = {"nodeSelector": {}, "template": {"spec": {"commands": list(commands)}}, **group}
    return operation(name, custom={"workflow": [{"metadata": {"name": "only"}, "spec": spec}]})


def wait_for_end(admin, name):
    """Its phase, once that is Succeeded or Failed."""

    def final_phase():
        phase = admin.cluster.api.get(f"{OPERATIONS}/{name}").get("status", {}).get("phase")
        return phase if phase in ("Succeeded", "Failed") else None

    return admin.wait(f"the Operation {name} to end", final_phase)


def assert_succeeds(admin, name):
    assert wait_for_end(admin, name) == "Succeeded", admin.refit("operation", "logs", name)


def plugin(cluster, binaries, *arguments):
    """For a command that may fail."""
    command = [
        "env",
        "no_proxy=127.0.0.1",
        binaries / "kubectl-refit",
        "--kubeconfig",
        cluster.kubeconfig,
        *arguments,
    ]
    return subprocess.run(command, capture_output=True, text=True, check=False)
