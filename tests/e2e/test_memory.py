"""Under cgroup v1 the kernel kills one process of a container that is over its limit, and the agent lives."""

from tests.harness.memory import MemoryCases


class TestMemory(MemoryCases):
    pass
