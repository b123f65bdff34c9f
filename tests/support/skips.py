"""With --strict-skips, a test that is skipped for a reason that is not listed here fails."""
import os
import re
import shutil

import pytest

# What a new machine may lack, and whether this one does.
EXPECTED = {
    r"the public sysfs captures are not in": True,  # They are others' files, and no part of the repository.
    r"the newest kernel cannot be had": True,  # Not every Debian mirror has backports.
    r"no micromamba": not shutil.which("micromamba"),
    r"needs root|only root can|already run without root|namespaces|may not mount": os.geteuid() != 0,
    r"^(Skipped: )?under a sanitizer": True,
}


def pytest_addoption(parser):
    parser.addoption("--strict-skips", action="store_true", help=__doc__)


def fail_if_unexpected(report, config):
    if not report.skipped or not config.getoption("strict_skips"):
        return
    reason = report.longrepr[2] if isinstance(report.longrepr, tuple) else "it is marked xfail"
    if not any(lacks and re.search(pattern, reason) for pattern, lacks in EXPECTED.items()):
        report.outcome = "failed"
        report.longrepr = f"{reason}\nThis skip is not expected. Mend its cause, or list it in tests/support/skips.py."
        vars(report).pop("wasxfail", None)


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_makereport(item):
    fail_if_unexpected((yield).get_result(), item.config)


@pytest.hookimpl(hookwrapper=True)
def pytest_make_collect_report(collector):
    fail_if_unexpected((yield).get_result(), collector.config)
