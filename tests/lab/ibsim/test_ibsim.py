"""The MAD source on a fabric that ibsim simulates, held to perfquery. Each test has ports of its own."""
import json

import pytest

from lab.ibsim.fabric import LMC, simulated_fabric
from support import perfquery
from support.product import dump, rdmascope, running
from support.sysfs_tree import PMA_CASTS, PMA_ERRORS, PMA_TRAFFIC

pytestmark = pytest.mark.xdist_group("ibsim")


@pytest.fixture(scope="module")
def fabric(tmp_path_factory):
    with simulated_fabric(tmp_path_factory.mktemp("ibsim")) as started:
        yield started


@pytest.fixture(scope="module")
def quiet_port(fabric):
    """A switch port without a cable, so that no MAD moves its counters, each of which has a value of its own."""
    for value, name in enumerate(PMA_ERRORS, 1):
        fabric.set("Switch2", 35, f"PortCounters.{perfquery.FIELDS[name]}", value)
    for value, name in enumerate(PMA_TRAFFIC + PMA_CASTS, 1 << 40):
        # ibsim's console spells the multicast fields in its own way.
        field = perfquery.FIELDS[name].replace("Multicast", "MultiCast")
        fabric.set("Switch2", 35, f"PortCountersExtended.{field}", value)
    for name in PMA_TRAFFIC:
        fabric.set("Switch2", 35, f"PortCounters.{perfquery.FIELDS[name]}", 2**32 - 1)
    return fabric.lids["Switch2"], 35


def watching(fabric, lid, directory):
    return running(directory, "dump", "--format", "jsonl", "--lid", f"{lid}:1", "--period", "10ms", **fabric.client)


def listed_ports(fabric, *args):
    (device,) = json.loads(rdmascope("list", "--json", *args, **fabric.client).stdout)
    return device["ports"]


def test_values_equal_perfquerys_and_reading_resets_nothing(fabric, quiet_port):
    frames = dump("--lid", "%d:%d" % quiet_port, "--count", 3, "--period", "5ms", **fabric.client)
    narrow = perfquery.fields(fabric.run("perfquery", *quiet_port))
    wide = perfquery.fields(fabric.run("perfquery", "-x", *quiet_port))
    expected = {name: wide.get(field, narrow.get(field)) for name, field in perfquery.FIELDS.items()}
    assert len(set(expected.values())) == len(expected)
    assert [frame["values"] for frame in frames] == [expected] * 3
    assert (frames[0]["lid"], frames[0]["port"]) == quiet_port
    assert frames[0]["roles"]["tx_bytes"] == 4 * wide["PortXmitData"]


@pytest.mark.parametrize("flags", [[], ["-x"]])
def test_pma_prints_what_perfquery_prints(fabric, quiet_port, flags):
    ours = rdmascope("pma", *flags, "ibsim0/%d:%d" % quiet_port, **fabric.client).stdout
    theirs = fabric.run("perfquery", *flags, *quiet_port)
    assert perfquery.without_qp1(ours) == perfquery.without_qp1(theirs.replace("\n", " (simulated)\n", 1))


def test_the_local_port_is_read_without_naming_it_or_the_source(fabric):
    fabric.set("Hca1", 1, "PortCounters.PortRcvErrors", 4321)
    (frame,) = dump("--period", "10ms", "--count", 1, **fabric.client)
    assert (frame["stream"], frame["lid"]) == ("ibsim0/1/mad", fabric.lids["Hca1"])
    assert frame["values"]["port_rcv_errors"] == perfquery.fields(fabric.run("perfquery"))["PortRcvErrors"] == 4321


def test_a_counter_at_its_maximum_is_flagged(fabric):
    stuck = {"link_downed": 255, "port_xmit_wait": 2**32 - 1, "excessive_buffer_overrun_errors": 15}
    for name, value in {**stuck, "symbol_error": 255}.items():
        fabric.set("Hca2", 1, f"PortCounters.{perfquery.FIELDS[name]}", value)
    (frame,) = dump("--lid", f"{fabric.lids['Hca2']}:1", "--count", 1, **fabric.client)
    assert frame["flags"] == {name: ["saturated"] for name in stuck}


def test_a_reset_from_outside_is_flagged_and_the_total_goes_on(fabric, tmp_path):
    lid = fabric.lids["Hca3"]
    fabric.set("Hca3", 1, "PortCounters.SymbolErrorCounter", 500)
    with watching(fabric, lid, tmp_path) as ours:
        ours.wait_for_frame(lambda frame: frame["values"]["symbol_error"] == 500, "the first value")
        fabric.run("perfquery", "-R", lid, 1)
        reset = ours.wait_for_frame(lambda frame: "reset" in frame["flags"].get("symbol_error", []), "the reset")
        fabric.set("Hca3", 1, "PortCounters.SymbolErrorCounter", 3)
        ours.wait_for_frame(lambda frame: frame["values"]["symbol_error"] == 503, "the total to go on")
        assert ours.stop() == 0
    assert reset["values"]["symbol_error"] == 500


def test_every_lid_of_an_lmc_range_is_the_same_port(fabric):
    remote, local = fabric.lids["Hca4"], fabric.lids["Hca1"]
    lids = ",".join(f"{lid}:1" for lid in (remote + 1, remote + 3, local + 2))
    frames = dump("--lid", lids, "--count", 1, **fabric.client)
    assert sorted((frame["stream"], frame["lid"]) for frame in frames) == [
        ("ibsim0/1/mad", local), (f"ibsim0/{remote}:1/mad", remote)]


def test_list_shows_local_and_remote_addresses_and_rates(fabric):
    lid = fabric.lids["Hca4"]
    local, remote = listed_ports(fabric, "--lid", f"{lid + 1}:1")
    assert (local["lid"], local["sm_lid"], local["lmc"]) == (fabric.lids["Hca1"], fabric.lids["Hca1"], LMC)
    assert (remote["remote"], remote["node_desc"], remote["lid_range"]) == (True, "Hca4", [lid, lid + 3])
    assert remote["rate_bps"] == local["rate_bps"] > 0
    assert remote["state"] == "4: ACTIVE"


def test_a_sweep_of_two_switches_gives_each_port_its_own_values(fabric):
    for port in (3, 17, 32):
        fabric.set("Switch1", port, "PortCounters.PortRcvErrors", port)
    first, second = fabric.lids["Switch1"], fabric.lids["Switch2"]
    frames = dump("--lid", f"{first}:1-32", "--lid", f"{second}:1-32", "--count", 2, **fabric.client)
    assert len(frames) == 128
    for frame in frames:
        marked = frame["lid"] == first and frame["port"] in (3, 17, 32)
        assert frame["values"]["port_rcv_errors"] == (frame["port"] if marked else 0)


def test_an_absent_lid_or_port_is_named_and_the_others_are_read(fabric):
    lid = fabric.lids["Switch1"]
    result = rdmascope("dump", "--format", "jsonl", "--lid", f"999:1,{lid}:36-37", "--count", 1, **fabric.client)
    assert [json.loads(line)["port"] for line in result.stdout.splitlines()] == [36]
    assert "LID 999 does not answer" in result.stderr
    assert f"LID {lid} has no port 37; its ports are 0 to 36" in result.stderr


def test_a_port_that_falls_silent_is_missing_until_it_answers_again(fabric, tmp_path):
    lid = fabric.lids["Hca4"]
    with watching(fabric, lid, tmp_path) as ours:
        ours.wait_for(ours.frames, "a frame")
        fabric.console('Error "Hca4"[1] 100')
        ours.wait_for_frame(lambda frame: frame["values"]["symbol_error"] is None, "a missing value")
        seen = len(ours.frames())
        fabric.console('Error "Hca4"[1] 0')
        ours.wait_for_frame(lambda frame: frame["values"]["symbol_error"] == 0, "an answer", after=seen)
    assert not any("reset" in flags for frame in ours.frames() for flags in frame["flags"].values())
