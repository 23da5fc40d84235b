"""Starts and ends a sandbox of real nodes."""

import base64
import contextlib
import os
import re
import signal
import socket
import ssl
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tools.common import ToolError, run, spawn, tail, wait_for, write
from tools.sandbox.api import Api
from tools.sandbox.cluster import Cluster, old_kubernetes_programs
from tools.sandbox.real import filesystem, network, system_images
from tools.sandbox.real.cgroups import Cgroup
from tools.sandbox.real.confinement import in_node, process_of
from tools.sandbox.real.kubeadm import Kubeadm
from tools.sandbox.real.registry import sandbox_images
from tools.sandbox.virtual import disk, machine


class RealCluster(Cluster):
    """The API server is on loopback; nothing else can be reached from outside.

    The first `control_planes` nodes are the control plane. An `old` cluster starts at the older Kubernetes.
    Its registry has all that an upgrade to `newest_version` needs, `binaries_image` included.
    The last `virtual` nodes are virtual machines.
    """

    def __init__(
        self, folder: Path, node_count: int, control_planes: int = 1, old: bool = False, virtual: int = 0
    ) -> None:
        super().__init__(folder)
        if not 1 <= node_count <= network.MAX_NODES:
            raise ToolError(f"a sandbox has 1 to {network.MAX_NODES} real nodes, not {node_count}")
        if not 1 <= control_planes <= node_count:
            raise ToolError(f"1 to {node_count} of the nodes can be the control plane, not {control_planes}")
        if not 0 <= virtual <= node_count:
            raise ToolError(f"0 to {node_count} of the nodes can be virtual machines, not {virtual}")
        self.newest_version = system_images.kubernetes_version(self.programs)
        self.binaries_image = system_images.binaries_image(self.programs)
        self._old = old
        self._first_programs = old_kubernetes_programs() if old else self.programs
        self._kubeadm = Kubeadm(
            system_images.kubernetes_version(self._first_programs),
            system_images.etcd_version(self.programs),
            control_planes,
        )
        self.images = sandbox_images(self.folder)
        self._nodes = network.first_nodes(node_count)
        self._virtual = self._nodes[node_count - virtual :]
        self._group = Cgroup.for_new_sandbox()

    def on_node(self, node: str, *command: object) -> str:
        """Runs a command as the node's root."""
        return run(*in_node(self._group, self.folder / node, command))

    def reboots(self, node: str) -> int:
        record = self.folder / node / "reboots"
        return len(record.read_text().splitlines()) if record.exists() else 0

    def cut_power(self, node: str) -> None:
        """Ends all the node's processes at once. Only a virtual machine loses what it has not synced."""
        os.kill(process_of(self._group, self.folder / node), signal.SIGKILL)

    def power_on(self, node: str) -> None:
        """Waits for the node to be off, and starts it."""
        (self.folder / node / filesystem.POWER_BUTTON).write_bytes(b"")

    def _start(self) -> None:
        self._make_disks()
        self._pack_images()
        port = self._start_hub()
        for node in self._nodes[: self._kubeadm.control_planes]:  # etcd takes one new member at a time.
            self._run_kubeadm(node)
        self._connect(port)
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(self._run_kubeadm, self._nodes[self._kubeadm.control_planes :]))
        self.kubectl("wait", "--for=condition=Ready", "node", "--all", "--timeout=180s")
        self.kubectl("rollout", "status", "--namespace=kube-system", "daemonset/kube-proxy", "--timeout=180s")

    def _make_disks(self) -> None:
        shared = self.folder / "kubernetes"
        filesystem.make_kubernetes_layer(shared, self._nodes, self._first_programs)
        filesystem.make_base(self.folder / "base")
        for node in self._nodes:
            folder = self.folder / node.name
            filesystem.make_identity(folder / "upper", node)
            self._kubeadm.configure(folder / "upper", node)
            if node in self._virtual:
                disk.make_disks(folder, node, shared)
                machine.describe(folder, node)
            else:
                filesystem.make_overlays(folder)

    def _pack_images(self) -> None:
        system_images.pack_system_images(self.images, self.programs)
        if self._old:
            system_images.pack_components(self.images, self._first_programs)
            system_images.pack_binaries(self.images, self.programs)

    def _start_hub(self) -> int:
        """Returns the port on loopback that leads to the API server."""
        self._group.save(self.folder)
        self._teardown.callback(self._group.remove)
        with socket.create_server(("127.0.0.1", 0)) as listener:
            namespaces = ["unshare", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]
            arguments = [self.folder, len(self._nodes), self._kubeadm.control_planes, listener.fileno()]
            hub = spawn(
                [
                    *self._group.founding_prefix(),
                    *namespaces,
                    sys.executable,
                    "-m",
                    f"{__package__}.hub",
                    *arguments,
                ],
                self.folder / "hub.log",
                env={"PATH": os.environ["PATH"]},
                pass_fds=(listener.fileno(),),
            )
            self._teardown.callback(hub.wait)
            self._teardown.callback(hub.kill)
            return int(listener.getsockname()[1])

    def wait_for_boot(self, node: str) -> None:
        def runs_containerd() -> bool:
            with contextlib.suppress(ToolError):
                return bool(self.on_node(node, "systemctl", "is-active", "containerd"))
            return False

        try:
            wait_for(f"{node} to boot", runs_containerd, 300, every=0.25)
        except ToolError as error:
            logs = [self.folder / "hub.log", *(self.folder / node).glob(machine.CONSOLE)]
            raise ToolError("\n".join([f"{error}:", *map(tail, logs)])) from None

    def _run_kubeadm(self, node: network.Node) -> None:
        self.wait_for_boot(node.name)
        self.on_node(node.name, *self._kubeadm.command(node))

    def _connect(self, port: int) -> None:
        kubeconfig = self.on_node(network.FOUNDER.name, "cat", "/etc/kubernetes/admin.conf")
        write(self.kubeconfig, re.sub(r"server: \S+", f"server: https://127.0.0.1:{port}", kubeconfig), 0o600)
        pem = {
            key: base64.b64decode(data).decode() for key, data in re.findall(r"(\S+)-data: (\S+)", kubeconfig)
        }
        write(self.folder / "admin.pem", pem["client-certificate"] + pem["client-key"], 0o600)
        tls = ssl.create_default_context(cadata=pem["certificate-authority"])
        tls.load_cert_chain(self.folder / "admin.pem")
        self.api = Api(port, tls)
