"""Under cgroup v2 the kernel kills the whole container that is over its limit, the agent included."""

from tests.harness.memory import NODE, MemoryCases


def test_the_node_has_cgroup_v2(cluster):
    assert cluster.on_node(NODE, "stat", "-f", "-c", "%T", "/sys/fs/cgroup") == "cgroup2fs\n"


class TestMemory(MemoryCases):
    pass
