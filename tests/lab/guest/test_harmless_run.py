"""What only a guest can show: a default run's calls to a real kernel, and a host whose clock is stepped."""
import time
from itertools import pairwise

import pytest

from rig import watching
from support.harm import NETLINK_QUERIES, harm_in, netlink_type, trace

pytestmark = pytest.mark.kernel("6.1")
STAT_SET = 5 << 10 | 16
HOUR = 3600 * 10**9


def test_a_default_run_only_asks_and_the_trace_shows_a_run_that_does_not(wire, stub, tmp_path):
    stub.load()
    run = "run", "--ring", tmp_path / "rings", "--duration", "500ms"
    calls = trace(tmp_path, *run)
    assert harm_in(calls) == []
    assert set(map(netlink_type, calls)) & NETLINK_QUERIES and any("SIOCETHTOOL" in call for call in calls)
    harm = harm_in(trace(tmp_path, *run, "--device", "stub0", "--enable-optional", "opt_a"))
    assert set(map(netlink_type, harm)) == {STAT_SET}


def step_clock(by):
    time.clock_settime_ns(time.CLOCK_REALTIME, time.time_ns() + by)


def test_timestamps_follow_a_clock_that_is_stepped_forward_and_never_run_backwards(stub, tmp_path):
    stub.load()
    stream = "stub0/1/netlink"
    with watching(tmp_path, "--device", "stub0", "--counters", "fixed_a") as reader:
        first = reader.sees(stream)
        step_clock(HOUR)
        try:
            reader.wait_for_frame(lambda frame: frame["time_ns"] > first["time_ns"] + HOUR, "the new time")
        finally:
            step_clock(-HOUR)
        reader.wait_for(lambda: "clock was set back" in reader.stderr, "a warning")
        stub.set(base=7)
        reader.sees(stream, lambda values: values["fixed_a"] == 1007)
        assert reader.stop() == 0
    assert all(before["time_ns"] < after["time_ns"] for before, after in pairwise(reader.frames()))
    assert not any(frame["flags"] for frame in reader.frames())
