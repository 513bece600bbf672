import os

import pytest


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """With SEISMATCH_NO_SKIPS, only the public decks, which the project does not hold, may be missing."""
    report = yield
    if report.skipped and os.environ.get("SEISMATCH_NO_SKIPS") and "public deck" not in str(report.longrepr):
        report.outcome, report.longrepr = "failed", f"it must not be skipped here: {report.longrepr}"
    return report
