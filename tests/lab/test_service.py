"""The .deb under dpkg and systemd, in the guest. service.sh does the steps."""
import json
import shlex

import pytest

from kernels import LAB
from machine import Guest
from support.capture_format import Capture
from support.package import pack, stage

pytestmark = pytest.mark.xdist_group("service")


@pytest.fixture(scope="module")
def guest(tmp_path_factory):
    guest = Guest("6.1", tmp_path_factory.mktemp("guest"))
    pack("deb", stage(tmp_path_factory.mktemp("staged")), guest.folder)
    guest.run(f"timeout -s KILL 1200 {shlex.quote(str(LAB / 'service.sh'))}")
    assert (guest.folder / "left").exists(), guest.read("stdout") + guest.read("stderr")[-6000:]
    return guest


def counters_read(guest, name):
    return {(frame["device"], frame["source"], counter) for frame in map(json.loads, guest.read(name).splitlines())
            for counter, value in frame["values"].items() if value is not None}


def sources_read(guest, name):
    return {(device, source) for device, source, _ in counters_read(guest, name)}


def test_installing_starts_nothing(guest):
    assert guest.read("after-install") == "inactive\n"


def test_the_service_reads_devices_that_appear_later_without_root_or_a_capability(guest):
    status = dict(line.split()[:2] for line in guest.read("privileges").splitlines())
    assert (status["Uid:"] != "0", int(status["CapEff:"], 16), status["Seccomp:"]) == (True, 0, "2")
    assert sources_read(guest, "plain.jsonl") >= {("rxe0", "netlink"), ("rxe0", "ethtool"), ("stub0", "sysfs")}
    assert "dpdk_telemetry" in guest.read("sockets")


def test_a_user_outside_the_group_cannot_read_its_rings(guest):
    assert "ermission denied" in guest.read("stranger")


def test_the_exporter_serves_its_rings_and_outlives_its_restarts(guest):
    assert 'rdmascope_port_info{device="rxe0"' in guest.read("metrics")
    assert guest.read("serve-restarts") == "0\n"


def test_the_recorder_is_fired_by_a_member_after_restarts_and_a_crash_and_analyze_shows_why(guest):
    reasons = ["before the restart", "after the restart", "job 7: NCCL timeout"]
    captures = [Capture(guest.folder / "captures" / path.removeprefix("/var/lib/rdmascope/"))
                for path in guest.read("fired").split()]
    assert [[event.reason for event in capture.events] for capture in captures] == [[reason] for reason in reasons]
    assert all(capture.closed and capture.frames() for capture in captures)
    assert len(list((guest.folder / "captures").iterdir())) == 3
    assert all(reason in guest.read("analysis") for reason in reasons)


def test_sigusr1_ends_no_service(guest):
    assert guest.read("signalled-restarts") == "0 0 0\n"


def test_a_link_that_goes_down_is_logged_and_the_exporter_stays_healthy(guest):
    events = [json.loads(line) for line in guest.read("stderr").splitlines() if line.startswith('{"time_ns"')]
    assert ("rxe0", "link_down", "critical") in {(one["device"], one["kind"], one["severity"]) for one in events}
    assert guest.read("health").startswith("ok\n")


def test_a_mistake_in_the_config_fails_the_start_and_names_its_line(guest):
    assert guest.read("mistake") == "2\n"
    assert "/etc/rdmascope/run.toml:1: unknown key 'perod'" in guest.read("stderr")


def test_the_drop_ins_allow_bars_and_optional_counters(guest):
    assert ("rxe0", "bar") in sources_read(guest, "privileged.jsonl")
    assert ("stub0", "netlink", "opt_a") in counters_read(guest, "privileged.jsonl")


def test_purging_stops_it_and_leaves_nothing_switched_on(guest):
    assert guest.read("left") == ""
    assert "opt_a" not in guest.read("modes")
