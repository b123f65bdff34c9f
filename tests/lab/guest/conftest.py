"""Fixtures of the tests that run inside the guest, and their reports to the host.

To write a guest test, use the fixtures below, the helpers of rig.py, and support.product as on the host. A test that
uses `card` runs in the guests with a ConnectX, and any other on Linux 6.1 and 6.12. Emulation is slow, so narrow that
with the marks of pytest.ini where the kernel's version does not matter. All tests share one boot, so each must undo
what it changes. On the host, ../test_guest.py reports each test as GUEST:FILE::TEST, and `-k` there selects some.
"""
import json
import os
import signal
from pathlib import Path

import pytest

from card import Card
from rig import Stub, Wire, bring_up_nics, sh
from support import product

product.PATIENCE = 240
TEST_TIMEOUT = 900  # Seconds.


def pytest_addoption(parser):
    parser.addoption("--list-to", type=Path, help="write each test's name and needs to this file")
    parser.addoption("--report-to", type=Path, help="append the outcome of each phase of each test to this file")


def needs(item):
    """For each property of a guest that matters to a test, the values that will do."""
    marks = {name: mark.args for name in ("kernel", "iomem") if (mark := item.get_closest_marker(name))}
    return marks | {"connectx": ["card" in item.fixturenames]}


def pytest_collection_finish(session):
    if path := session.config.getoption("--list-to"):
        path.write_text(json.dumps({item.nodeid: {"needs": needs(item), "long": bool(item.get_closest_marker("long"))}
                                    for item in session.items}))


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup():
    if "RDMASCOPE_IN_GUEST" not in os.environ:
        pytest.exit("these tests load modules and change NICs, so they run only in the guest: see doc/internals.md", 2)
    signal.signal(signal.SIGALRM, lambda *_: pytest.fail(f"it ran for over {TEST_TIMEOUT} s"))
    signal.alarm(TEST_TIMEOUT)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    report = (yield).get_result()
    if path := item.config.getoption("--report-to"):
        text = report.longreprtext + "".join(f"\n--- {title} ---\n{body}" for title, body in report.sections)
        line = {"name": item.nodeid, "phase": report.when, "outcome": report.outcome, "seconds": report.duration,
                "text": text}
        with path.open("a") as reports:
            print(json.dumps(line), file=reports)


@pytest.fixture
def nics():
    """The e1000e and the e1000, up, with addresses, on one hub. A test that unbinds a driver binds it again."""
    return bring_up_nics()


@pytest.fixture
def wire(nics):
    """New Soft-RoCE links, rxe0 on the e1000e and rxe1 on the e1000, whose traffic crosses the hub."""
    links = Wire(nics)
    yield links
    links.remove()


@pytest.fixture
def stub():
    """The stub provider, not yet loaded: `stub.load(...)` makes the device stub0."""
    provider = Stub()
    yield provider
    provider.unload()


@pytest.fixture
def card():
    """The emulated ConnectX. A test that uses it runs in the guests that have one, and need not undo its settings."""
    connectx = Card()
    complaints = connectx.kernel_complaints()
    yield connectx
    connectx.restore()
    assert connectx.kernel_complaints() == complaints, sh("dmesg | tail -n 80")
