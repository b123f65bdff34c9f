"""The sysfs source and discovery on a real kernel's files."""
import json

import pytest

from rig import DEVICES, E1000E, rdma_statistic, sh
from support.product import dump, rdmascope, running

SYSFS = "--source", "sysfs"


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


@pytest.mark.kernel("6.12")
@pytest.mark.parametrize("capmask, bits", [("0x200", 64), ("0x400", 64), ("0", 32)])
def test_each_layout_of_counters_saturates_at_its_own_widths(stub, capmask, bits):
    stub.load(capmask=capmask, pma_fill=0xff)
    files = {path.name: int(path.read_text()) for path in (DEVICES / "stub0/ports/1/counters").iterdir()}
    (frame,) = [frame for frame in dump(*SYSFS, "--count", 1) if frame["port"] == 1]
    assert frame["values"].items() >= files.items() and files["port_rcv_data"] == 2**bits - 1
    assert frame["flags"] == {name: ["saturated"] for name in files}


@pytest.mark.kernel("6.12")
def test_a_switch_has_port_0_and_its_lids(stub):
    stub.load(is_switch=1)
    device = listed("stub0")
    assert (device["node_type"], device["transport"]) == (2, "InfiniBand")
    assert [(port["port"], port["lid_range"], port["sm_lid"], port["rate_bps"]) for port in device["ports"]] == [
        (0, [12, 15], 4, 200 * 10**9)]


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
