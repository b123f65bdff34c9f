"""The sysfs source on the files that the real RDMA core makes for the stub provider."""
import json
import re

import pytest

from rig import DEVICES, watching
from support.product import dump, rdmascope

SYSFS = ("--source", "sysfs")
PORT = DEVICES / "stub0/ports/1"


def files(folder):
    return {path.name: int(path.read_text()) for path in folder.iterdir() if path.name != "lifespan"}


@pytest.mark.parametrize("capmask, count, traffic_bits", [(0x200, 21, 64), (0x400, 17, 64), (0, 17, 32)])
def test_each_layout_of_counters_is_read_and_saturates_at_its_own_widths(stub, tmp_path, capmask, count, traffic_bits):
    stub.load(capmask=capmask)
    pma = files(PORT / "counters")
    assert len(pma) == count
    with watching(tmp_path, *SYSFS) as reader:
        frame = reader.sees("stub0/1/sysfs")
        assert frame["values"] == pma | files(PORT / "hw_counters")
        assert frame["roles"]["rx_bytes"] == 4 * pma["port_rcv_data"]
        assert reader.sees("stub0/-/sysfs")["values"] == {"device_wide": 1000}
        stub.set(pma_fill=255)
        assert files(PORT / "counters")["port_rcv_data"] == 2**traffic_bits - 1
        reader.wait_for_frame(lambda frame: all("saturated" in frame["flags"].get(name, []) for name in pma),
                              "every counter to be flagged")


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


def test_a_switch_has_port_0_only(stub):
    stub.load(is_switch=1, ports=8)
    (device,) = json.loads(rdmascope("list", "--json").stdout)
    assert (device["node_type"], [port["port"] for port in device["ports"]]) == (2, [0])
    values = {frame["port"]: frame["values"] for frame in dump("--count", 1)}
    assert values == {0: files(DEVICES / "stub0/ports/0/counters"), None: {"device_wide": 1000}}


def test_failing_reads_are_missing_and_never_zero(stub, tmp_path):
    stub.load()
    with watching(tmp_path, *SYSFS, "--counters", "symbol_error,fixed_a") as reader:
        good = reader.sees("stub0/1/sysfs")["values"]
        stub.set(fail=95)
        reader.sees("stub0/1/sysfs", lambda values: set(values.values()) == {None})
        stub.set(fail=0)
        reader.sees("stub0/1/sysfs", good.__eq__)
        assert all(value in (good[name], None) for frame in reader.frames() for name, value in frame["values"].items())
