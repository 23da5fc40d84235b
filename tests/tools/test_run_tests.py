import pytest

from tools.run_tests import count, describe

PASSED = '<testcase name="a"/>'
FAILED = '<testcase name="b"><failure/></testcase>'
BROKEN_FIXTURE = '<testcase name="c"><error/></testcase>'
SKIPPED = '<testcase name="d"><skipped message="real nodes need root"/></testcase>'
DISABLED = '<testcase name="e" status="notrun"/>'


@pytest.mark.parametrize(
    ("cases", "status", "line"),
    [
        pytest.param([PASSED, PASSED], 0, "2 passed, 0 failed", id="success"),
        pytest.param([PASSED, FAILED, BROKEN_FIXTURE], 1, "1 passed, 2 failed", id="failures"),
        pytest.param([SKIPPED, DISABLED], 0, "0 passed, 0 failed, 2 skipped", id="skips"),
        pytest.param([PASSED], -11, "1 passed, 1 failed", id="a crash after the report"),
        pytest.param(None, -6, "0 passed, 1 failed", id="a crash before it"),
        pytest.param([], 0, "0 passed, 1 failed", id="no tests"),
    ],
)
def test_a_run_is_counted_by_its_report_and_its_exit_status(tmp_path, cases, status, line):
    report = tmp_path / "report.xml"
    if cases is not None:
        report.write_text(f"<testsuites><testsuite>{''.join(cases)}</testsuite></testsuites>")

    assert describe(count(report, status)[0]) == line
