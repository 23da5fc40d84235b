"""What the two kinds of sandbox have in common."""

import abc
import contextlib
import os
import shutil
from pathlib import Path
from typing import Self

from tools.common import REPOSITORY, ToolError, run
from tools.sandbox.api import Api


def _programs(variable: str, name: str) -> Path:
    folder = Path(os.environ.get(variable) or REPOSITORY / ".tools" / name / "bin").resolve()
    if not (folder / "kube-apiserver").exists():
        raise ToolError(f"{folder} has no kube-apiserver; run `make setup`, or set {variable}")
    return folder


def kubernetes_programs() -> Path:
    """The folder of Kubernetes, etcd and Helm. Their versions are the cluster's."""
    return _programs("K8S_BIN", "kubernetes")


def old_kubernetes_programs() -> Path:
    """The folder of the Kubernetes that an upgrade starts from."""
    return _programs("OLD_K8S_BIN", "old_kubernetes")


class Cluster(abc.ABC):
    """A context manager. All of a cluster is in `folder`, which it makes and removes."""

    api: Api

    def __init__(self, folder: Path, programs: Path | None = None) -> None:
        self.folder = folder.resolve()
        self.programs = programs or kubernetes_programs()
        self.kubeconfig = self.folder / "kubeconfig"
        self._teardown = contextlib.ExitStack()

    def __enter__(self) -> Self:
        self.folder.mkdir(mode=0o700)
        self._teardown.callback(shutil.rmtree, self.folder)
        try:
            self._start()
        except BaseException:
            self._teardown.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._teardown.close()

    @abc.abstractmethod
    def _start(self) -> None:
        """Returns once the cluster is ready, having put all that must be undone on `_teardown`."""

    @abc.abstractmethod
    def reboots(self, node: str) -> int:
        """How often the node has rebooted, by its own account and not the API server's."""

    def kubectl(self, *arguments: object, stdin: str = "") -> str:
        return self.client(self.programs / "kubectl", *arguments, stdin=stdin)

    def helm(self, *arguments: object) -> str:
        return self.client(self.programs / "helm", *arguments)

    def client(self, *command: object, stdin: str = "") -> str:
        """Runs a program that takes its cluster from KUBECONFIG."""
        settings = [f"KUBECONFIG={self.kubeconfig}", f"KUBECACHEDIR={self.folder}/cache"]
        return run("env", *settings, "NO_PROXY=127.0.0.1", "no_proxy=127.0.0.1", *command, stdin=stdin)
