import os
from pathlib import Path

import pytest

from tools.common import REPOSITORY

pytest.register_assert_rewrite("tests.harness", "tests.faults")


@pytest.fixture(scope="session")
def binaries():
    return Path(os.environ.get("REFIT_BIN", REPOSITORY / "build/quick/bin")).resolve()


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    """Adds the state of the cluster to a failure, while the cluster is still there."""
    report = (yield).get_result()
    if report.when == "call" and report.failed and "admin" in item.funcargs:
        report.sections.extend(item.funcargs["admin"].diagnosis())
