"""The sandbox's addresses. They exist only inside its namespaces, which have no route out."""

from dataclasses import dataclass

HUB_ADDRESS = "10.200.0.1"
REGISTRY_PORT = 5000
API_PORT = 6443
MAX_NODES = 200


@dataclass(frozen=True)
class Node:
    number: int  # From 1.

    @property
    def name(self) -> str:
        return f"node{self.number}"

    @property
    def address(self) -> str:
        return f"10.200.0.{10 + self.number}"

    @property
    def hardware_address(self) -> str:
        """The same after a reboot, or the neighbours' ARP caches would go stale."""
        return f"02:00:00:00:00:{self.number:02x}"

    @property
    def pod_subnet(self) -> str:
        return f"10.244.{self.number}.0/24"


# The control-plane node that makes the cluster.
FOUNDER = Node(1)


def first_nodes(count: int) -> list[Node]:
    return [Node(number) for number in range(1, count + 1)]
