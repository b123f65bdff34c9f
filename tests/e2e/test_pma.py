"""`pma`: InfiniBand's PortCounters for any port."""
import ctypes
import struct

import pytest

from support import perfquery
from support.product import dump, engine, rdmascope, running, wait_for
from support.sysfs_tree import PMA_CASTS, PMA_ERRORS, PMA_TRAFFIC, SysfsTree, port

VALUES = {name: value for value, name in enumerate(PMA_ERRORS, 1)} | {
    name: value for value, name in enumerate(PMA_TRAFFIC + PMA_CASTS, 2**32 - 3)}


@pytest.fixture
def tree(tmp_path):
    return SysfsTree(tmp_path / "sys")


def pma(*args):
    return rdmascope("pma", *args).stdout


def libibmad_text(function, attribute):
    text = ctypes.create_string_buffer(4096)
    getattr(ctypes.CDLL("libibmad.so.5"), function)(text, len(text), attribute.ljust(192, b"\0"), 192)
    return text.value.decode()


def test_the_layout_is_libibmads(tree):
    tree.add_mlx5(values=VALUES)
    errors = [VALUES[name] for name in PMA_ERRORS]
    traffic = [min(VALUES[name], 2**32 - 1) for name in PMA_TRAFFIC]
    attribute = struct.pack(">xBxxHBBHHHHBBxBxxH5I", 1, *errors[:9], errors[9] << 4 | errors[10], errors[11], *traffic,
                            errors[12])
    head, body = pma("mlx5_0/1", "--sysfs-root", tree).split("\n", 1)
    assert head == "# Port counters: mlx5_0 port 1"
    expected = libibmad_text("mad_dump_perfcounters", attribute)
    assert perfquery.without_qp1(body) == perfquery.without_qp1(expected)
    assert list(perfquery.fields(body)) == list(perfquery.fields(expected))


def test_the_extended_layout_is_libibmads(tree):
    tree.add_mlx5(values=VALUES)
    attribute = struct.pack(">xB6x8Q", 1, *[VALUES[name] for name in PMA_TRAFFIC + PMA_CASTS])
    # Like perfquery, it leaves out the wide error counters of a port that has none.
    expected = libibmad_text("mad_dump_perfcounters_ext", attribute).partition("CounterSelect2")[0]
    assert pma("-x", "mlx5_0/1", "--sysfs-root", tree) == "# Port extended counters: mlx5_0 port 1\n" + expected


def test_a_port_without_a_pma_gets_its_fields_from_roles(tree):
    tree.add("rdma0", port(hw_counters={"ip4InOctets": 1002, "ip6InOctets": 3002, "ip4OutOctets": 2**40}),
             pci="0000:01:00.0", driver="ice", netdev="eth5")
    narrow = perfquery.fields(pma("eth5/1", "--sysfs-root", tree))
    assert (narrow["PortRcvData"], narrow["PortXmitData"], narrow["SymbolErrorCounter"]) == (1001, 2**32 - 1, None)
    assert perfquery.fields(pma("-x", "rdma0/1", "--sysfs-root", tree))["PortXmitData"] == 2**38


def test_the_wide_layout_warns_of_a_narrow_counter_that_is_stuck(tree):
    tree.add("qib0", port({"port_rcv_data": 2**32 - 1}))
    assert "port_rcv_data has only 32 bits" in rdmascope("pma", "-x", "qib0/1", "--sysfs-root", tree).stderr


def test_it_merges_a_running_engines_streams_and_counts_from_the_last_reset(tree, tmp_path):
    device = tree.add_mlx5(values={"symbol_error": 500, "port_rcv_data": 77})
    with engine(tmp_path, "--sysfs-root", tree, "--slow-period", "50ms") as publisher:
        assert len({frame["stream"] for frame in dump("--ring", publisher.ring, "--count", 1)}) == 2

        def shown():
            fields = perfquery.fields(pma("mlx5_0/1", "--ring", publisher.ring))
            return fields["SymbolErrorCounter"], fields["PortRcvData"]

        assert shown() == (500, 77)
        device.set("symbol_error", 3)
        wait_for(lambda: shown() == (3, 77), "the count since the reset")


def test_a_device_that_returns_with_more_than_its_total_shows_its_own_count(tree, tmp_path):
    device = tree.add_mlx5(values={"port_rcv_data": 77})
    with engine(tmp_path, "--sysfs-root", tree) as publisher:
        with running(tmp_path, "dump", "--format", "jsonl", "--ring", publisher.ring) as reader:
            reader.wait_for_frame(lambda frame: frame["values"].get("port_rcv_data") == 77, "the first count")
            device.remove()
            tree.add_mlx5(values={"port_rcv_data": 10**15})
            reader.wait_for_frame(lambda frame: "reset" in frame["flags"].get("port_rcv_data", []), "the return")
        assert perfquery.fields(pma("-x", "mlx5_0/1", "--ring", publisher.ring))["PortRcvData"] == 10**15


def test_a_wrong_port_lists_the_right_ones(tree):
    tree.add_mlx5()
    assert "mlx5_0/1" in rdmascope("pma", "mlx5_0/2", "--sysfs-root", tree, status=2).stderr
    assert "mlx5_0" in rdmascope("pma", "mlx5_1/1", "--sysfs-root", tree, status=2).stderr
    assert "DEV/PORT" in rdmascope("pma", "mlx5_0", "--sysfs-root", tree, status=2).stderr
