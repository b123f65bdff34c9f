"""Runs the tests of guest/ under QEMU, in one boot for each kind of guest, and reports each as a test of its own."""
import functools
import json
import os
import shlex
import subprocess
import tempfile
from pathlib import Path

import pytest

from kernels import LAB
from machine import IOMEM, Guest
from support.cache import LabError, Unavailable

GUEST_TESTS = LAB / "guest"
PYTEST = ["env", "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1", "/usr/bin/python3", "-m", "pytest", "-q"]
# The ConnectX has guests of its own: its devices would be in every other test's way, and QEMU is slower with it.
GUESTS = {"6.1": ("6.1", ""), "6.12": ("6.12", ""), **{f"connectx-{series}": (series, "dual") for series in IOMEM}}
LONG_GUESTS = {"connectx-6.1"}  # Each boot takes minutes, and the other two guests run nearly the same tests.


def suits(guest, needs):
    series, shape = GUESTS[guest]
    has = {"kernel": series, "iomem": IOMEM[series], "connectx": bool(shape)}
    return all(has[name] in values for name, values in needs.items())


def cases():
    """Lists the guest's tests here, where that is quick. None of their fixtures runs."""
    with tempfile.NamedTemporaryFile("r") as listing:
        result = subprocess.run([*PYTEST, "--collect-only", f"--list-to={listing.name}"], cwd=GUEST_TESTS, text=True,
                                capture_output=True, env=os.environ | {"PYTEST_ADDOPTS": ""})
        assert result.returncode == 0, result.stdout + result.stderr
        tests = json.load(listing)
    for name, test in tests.items():
        assert any(suits(guest, test["needs"]) for guest in GUESTS), f"no guest has what {name} needs: {test}"
    for guest in GUESTS:
        for name, test in tests.items():
            if suits(guest, test["needs"]):
                is_long = test["long"] or guest in LONG_GUESTS
                marks = [pytest.mark.xdist_group(f"guest-{guest}"), *[pytest.mark.long] * is_long]
                yield pytest.param(guest, name, id=f"{guest}:{name}", marks=marks)


@pytest.fixture(scope="module")
def boot(request, tmp_path_factory):
    """Gives a guest's results by test, and what to say of a test that has none. Only the selected tests run."""
    selected = [item.callspec.params for item in request.session.items if item.path == Path(__file__)]

    @functools.cache
    def results(kind):
        series, shape = GUESTS[kind]
        guest = Guest(series, tmp_path_factory.mktemp(f"guest-{kind}-"), connectx=shape)
        names = [case["name"] for case in selected if case["guest"] == kind]
        command = [*PYTEST, "--basetemp=/run/pytest", "--report-to=/run/lab/reports", *names]
        try:
            guest.run(f"cd {shlex.quote(str(GUEST_TESTS))} && {shlex.join(command)}")
            trouble = ""
        except Unavailable as error:
            return None, f"the {series} kernel cannot be had: {error}"
        except LabError as error:
            trouble = str(error)
        reports = [json.loads(line) for line in guest.read("reports").split("\n")[:-1]]
        return reports, trouble + guest.read("stdout")[-4000:] + guest.read("stderr")[-4000:]

    return results


@pytest.mark.parametrize("guest, name", list(cases()))
def test_in_guest(boot, guest, name):
    reports, trouble = boot(guest)
    if reports is None:
        pytest.skip(trouble)
    phases = {report["phase"]: report for report in reports if report["name"] == name}
    if failures := [report["text"] for report in phases.values() if report["outcome"] == "failed"]:
        pytest.fail("\n".join(failures), pytrace=False)
    if "teardown" not in phases:
        pytest.fail(f"the guest did not finish this test:\n{trouble}", pytrace=False)
    for report in phases.values():
        if report["outcome"] == "skipped":
            pytest.skip(report["text"])
