"""The rollout that each fault strikes: a reboot of three nodes, which the gate alone keeps apart."""

import contextlib

from tests.faults.judge import Verdict
from tests.harness.admin import ALL_NODES
from tests.harness.manifests import REBOOT, package, skyhook

NAME = "kernel"
ONCE_EACH = dict.fromkeys(ALL_NODES, 1)


class Rollout:
    def __init__(self, admin, ledger):
        self._admin = admin
        self._ledger = ledger
        self._start = None
        self._last_fault = None

    def begin(self):
        self._admin.cluster.kubelets.shutdown_seconds = 1
        self._admin.set_policy(maxUnavailable=1)
        self._start = self._ledger.revision()
        self._admin.apply(skyhook(NAME, {NAME: package(interrupt=REBOOT, env={"STEP_SECONDS": 0.3})}))

    @contextlib.contextmanager
    def blocked_drain(self):
        """Begins, and keeps the first drain waiting for the PodDisruptionBudget while this lasts."""
        self._admin.require_ready_pods(3)
        self.begin()
        self._admin.wait_for_condition(NAME, "DrainBlocked", "web")
        yield
        self._last_fault = self._ledger.revision()
        self._admin.require_ready_pods(2)

    def await_cordon(self, count):
        self._await(f"cordon {count}", lambda: len(self._admin.history.cordons) >= count)

    def await_reboot(self, count):
        self._await(f"reboot {count}", lambda: sum(self._admin.reboots().values()) >= count)

    def _await(self, moment, has_come):
        self._admin.wait(moment, has_come)
        self._last_fault = self._ledger.revision()

    def verdict(self):
        return Verdict(self._ledger.changes(), self._start)

    def assert_finishes_as_promised(self):
        self._admin.wait_until_complete(NAME)
        self._admin.wait("nothing to be left behind", lambda: not self.verdict().left_behind())

        verdict = self.verdict()
        assert self._last_fault < verdict.end, "the rollout was over before the fault"
        assert not verdict.broken
        assert verdict.cordons == verdict.interrupts == verdict.boots == self._admin.reboots() == ONCE_EACH
        assert verdict.evictions
        assert "erroring" not in self._admin.history.statuses
