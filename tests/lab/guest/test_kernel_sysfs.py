"""The sysfs source and discovery on a real kernel's files."""
import json
import re

import pytest

from rig import DEVICES, E1000E, rdma_statistic, sh, watching
from support.product import dump, rdmascope, running

SYSFS = "--source", "sysfs"
PORT = DEVICES / "stub0/ports/1"


def files(folder):
    return {path.name: int(path.read_text()) for path in folder.iterdir() if path.name != "lifespan"}


def listed(name):
    (device,) = json.loads(rdmascope("list", "--json", *SYSFS, "--device", name).stdout)
    return device


def test_soft_roce_is_found_by_its_nic_and_its_totals_equal_iproute2s(wire):
    wire.ping_pong(10)
    device = listed(E1000E.pci_address)
    (port,) = device["ports"]
    assert (device["device"], device["driver"], device["transport"]) == ("rxe0", "rxe", "RoCE")
    assert (port["netdev"], port["lid"], port["rate_bps"]) == (E1000E.netdev, None, 2_500_000_000)
    (frame,) = dump(*SYSFS, "--device", "rxe0", "--count", 1)
    assert frame["values"] == rdma_statistic("rxe0/1") and frame["values"]["rdma_sends"] == 10


@pytest.mark.parametrize("capmask, count, bits", [("0x200", 21, 64), ("0x400", 17, 64), ("0", 17, 32)])
@pytest.mark.kernel("6.12")
def test_each_layout_of_counters_is_read_and_saturates_at_its_own_widths(stub, capmask, count, bits):
    stub.load(capmask=capmask)
    frames = {frame["port"]: frame for frame in dump(*SYSFS, "--count", 1)}
    pma = files(PORT / "counters")
    assert len(pma) == count and frames[1]["values"] == pma | files(PORT / "hw_counters")
    assert frames[1]["roles"]["rx_bytes"] == 4 * pma["port_rcv_data"]
    assert frames[None]["values"] == {"device_wide": 1000}

    stub.set(pma_fill=0xff)
    pma = files(PORT / "counters")
    (frame,) = [frame for frame in dump(*SYSFS, "--count", 1) if frame["port"] == 1]
    assert frame["values"].items() >= pma.items() and pma["port_rcv_data"] == 2**bits - 1
    assert frame["flags"] == {name: ["saturated"] for name in pma}


def test_a_switch_has_port_0_and_its_lids(stub):
    stub.load(is_switch=1, ports=8)
    device = listed("stub0")
    assert (device["node_type"], device["transport"]) == (2, "InfiniBand")
    assert [(port["port"], port["lid_range"], port["sm_lid"], port["rate_bps"]) for port in device["ports"]] == [
        (0, [12, 15], 4, 200 * 10**9)]
    values = {frame["port"]: frame["values"] for frame in dump("--count", 1)}
    assert values == {0: files(DEVICES / "stub0/ports/0/counters"), None: {"device_wide": 1000}}


def test_list_shows_infiniband_attributes_and_pma_prints_the_kernels_fields(stub):
    stub.load()
    (device,) = json.loads(rdmascope("list", "--json").stdout)
    (port,) = device["ports"]
    assert (device["node_type"], port["rate_bps"], port["sources"]) == (1, 200 * 10**9, ["netlink", "sysfs"])
    assert (port["lid"], port["sm_lid"], port["lmc"], port["lid_range"]) == (12, 4, 2, [12, 15])
    assert [counter["name"] for counter in device["counters"]] == ["device_wide"]
    fields = dict(re.findall(r"^(\w+):\.+(\S+)$", rdmascope("pma", "stub0/1").stdout, re.MULTILINE))
    pma = files(PORT / "counters")
    assert int(fields["SymbolErrorCounter"]) == pma["symbol_error"]
    assert int(fields["PortXmitWait"]) == pma["port_xmit_wait"]
    assert int(fields["PortRcvData"]) == 2**32 - 1 < pma["port_rcv_data"]


def test_failing_reads_are_missing_and_never_zero(stub, tmp_path):
    stub.load()
    with watching(tmp_path, *SYSFS, "--counters", "symbol_error,fixed_a") as reader:
        good = reader.sees("stub0/1/sysfs")["values"]
        stub.set(fail=95)
        reader.sees("stub0/1/sysfs", lambda values: set(values.values()) == {None})
        stub.set(fail=0)
        reader.sees("stub0/1/sysfs", good.__eq__)
        assert all(value in (good[name], None) for frame in reader.frames() for name, value in frame["values"].items())


@pytest.mark.kernel("6.12")
def test_a_device_is_followed_through_failing_reads_a_rename_and_a_reload(stub, tmp_path):
    stub.load(base=500)
    with running(tmp_path, "dump", "--format", "jsonl", *SYSFS, "--counters", "fixed_a", "--period", "50ms") as ours:
        def next_total(device, total):
            return ours.wait_for_frame(lambda frame: (frame["device"], frame["port"], frame["values"]["fixed_a"]) ==
                                       (device, 1, total), f"{total} from {device}", after=len(ours.frames()))

        next_total("stub0", 1500)
        stub.set(fail=95)
        next_total("stub0", None)
        stub.set(base=510, fail=0)
        next_total("stub0", 1510)
        sh("rdma dev set stub0 name renamed")
        next_total("renamed", 1510)
        sh("rdma dev set renamed name stub0")
        next_total("stub0", 1510)
        assert not any("reset" in frame["flags"].get("fixed_a", []) for frame in ours.frames())
        stub.unload()
        stub.load(base=0)
        next_total("stub0", 2510)
        assert any("reset" in frame["flags"].get("fixed_a", []) for frame in ours.frames())
