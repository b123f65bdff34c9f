"""The lab does what the other tests take for granted."""
import json
import os
from pathlib import Path

import pytest

from rig import DEVICES, E1000E, ethtool_statistics, rdma_statistic, sh
from support.product import wait_for


@pytest.mark.kernel("6.1")
def test_soft_roce_traffic_crosses_the_emulated_wire(wire):
    before = ethtool_statistics(E1000E.netdev)["tx_packets"]
    wire.ping_pong(20)
    assert rdma_statistic("rxe0/1")["rdma_sends"] == 20
    wait_for(lambda: ethtool_statistics(E1000E.netdev)["tx_packets"] >= before + 40, "the NIC to count the frames")


@pytest.mark.kernel("6.12")
def test_the_stub_provider_is_seen_by_sysfs_and_by_iproute2(stub):
    stub.load(base=5)
    assert (DEVICES / "stub0/ports/1/counters/symbol_error").read_text() == f"{0x0405}\n"  # Bytes 4 and 5.
    assert rdma_statistic("stub0/1") == {"fixed_a": 1005, "fixed_b": 3005, "fixed_c": 5005}
    sh("rdma statistic qp set link stub0/1 auto pid on")
    stub.set(add_qp=7)
    (bound,) = json.loads(sh("rdma -j statistic qp show link stub0/1"))
    assert (bound["cntn"], bound["pid"], bound["fixed_b"]) == (7, os.getpid(), 3007)


@pytest.mark.iomem("strict")
def test_one_guest_has_the_strict_iomem_of_a_stock_debian():
    assert "iomem=strict" in Path("/proc/cmdline").read_text()
