"""What each vendor's counters mean, on sysfs trees that have the names of Linux 7.3 and of the vendors' own drivers."""
import pytest

from support import perfquery
from support.product import dump, rdmascope, running
from support.sysfs_tree import PMA_ERRORS, PMA_TRAFFIC, SysfsTree, link, port, zeros

PCI = "0000:41:00.2"
BNXT_EXTENDED = """rx_roce_only_bytes tx_roce_only_bytes rx_roce_only_pkts tx_roce_only_pkts np_cnp_pkts rp_cnp_handled
    np_ecn_marked_roce_packets out_of_buffer""".split()


@pytest.fixture
def tree(tmp_path):
    return SysfsTree(tmp_path / "sys")


def add(tree, driver, hw_counters, counters=None, **files):
    return tree.add("nic0", port(counters, hw_counters), pci=PCI, driver=driver, **files)


def merged(tree, key, port_number=1):
    frames = dump("--sysfs-root", tree, "--counters", "*", "--count", 1)
    return {name: value for frame in frames if frame["port"] == port_number for name, value in frame[key].items()}


def watch(tmp_path, tree, *options):
    return running(tmp_path, "dump", "--format", "jsonl", "--sysfs-root", tree, "--period", "10ms", *options)


@pytest.mark.parametrize("driver, files, roles", [
    ("mana", {"rx_bytes": 1, "tx_packets": 2, "received_cnps": 3, "requester_timeout": 4, "requester_oos_nak": 5,
              "responder_oos": 6, "responder_rnr_nak": 7, "responder_dup_request": 8, "dup_rx_requests": 8},
     {"rx_bytes": 1, "tx_packets": 2, "cnp_handled": 3, "ack_timeout": 4, "seq_nak_rx": 5, "out_of_sequence": 6,
      "out_of_buffer": 7, "duplicate_request": 8}),
    ("ionic", {"tx_rdma_ucast_bytes": 100, "tx_rdma_mcast_bytes": 20, "tx_rdma_ccl_cts_bytes": 3,
               "resp_rx_outouf_seq": 4, "resp_tx_pkt_seq_err": 2, "rx_rdma_mtu_discard_pkts": 5},
     {"tx_bytes": 120, "out_of_sequence": 4, "rx_discard": 5}),
    ("erdma", {"hw_bps_limit_drop_cnt": 10, "hw_pps_limit_drop_cnt": 1, "hw_rx_disable_drop_cnt": 2},
     {"tx_rate_limit_drop": 11, "rx_discard": 2}),
    ("bnxt_en", {"rx_icrc_encapsulated": 1, "roce_slow_restart_cnps": 2, "tx_cnp_pkts": 3, "np_cnp_sent": 3},
     {"icrc_error": 1, "slow_restart_cnp": 2, "cnp_sent": 3}),
    ("hfi1", {"TxWords": 10, "RcResend": 1, "SeqNak": 2, "RcSeqNak": 3, "SwLinkDown,32": 4},
     {"tx_bytes": 40, "retransmit": 1, "seq_nak_rx": 2, "out_of_sequence": 3, "link_down": 4}),
    ("hns3", {"rx_pkt": 9, "rx_rc_pkt": 8, "rx_err_pkt": 1}, {"rx_packets": 9, "rx_discard": 1}),
    ("cxgb4", {"ip4RetransSegs": 1, "ip6RetransSegs": 2}, {"retransmit": 3}),
    ("mlx5_core", {"vport_local_ack_timeout_err": 1, "vport_rnr_nak_retry_err": 2},
     {"ack_timeout": 1, "rnr_nak_rx": 2}),
])
def test_each_drivers_counters_have_their_roles(tree, driver, files, roles):
    add(tree, driver, files)
    assert merged(tree, "roles") == roles


def test_manas_marks_are_counted_for_the_device(tree):
    tree.add("nic0", port(hw_counters={"rx_bytes": 1}), pci=PCI, driver="mana",
             hw_counters={"received_ecns": 2, "sent_cnps": 3})
    assert merged(tree, "roles", None) == {"ecn_marked_rx": 2, "cnp_sent": 3}


@pytest.mark.parametrize("driver, name", [
    ("bnxt_en", "db_fifo_register"), ("mana", "current_rate"), ("hfi1", "DRIVER_CtxtsOpen")])
def test_a_level_that_falls_is_shown_as_it_is(tree, tmp_path, driver, name):
    device = add(tree, driver, {name: 900})
    with watch(tmp_path, tree) as reader:
        for level in (900, 300, 900):
            seen = len(reader.frames())
            device.set(name, level)
            reader.wait_for_frame(lambda frame: frame["values"][name] == level, f"the level {level}", after=seen)
        assert not any(frame["flags"] for frame in reader.frames())


def test_extended_counters_that_a_busy_bnxt_re_never_filled_hide_nothing_and_show_no_zero(tree):
    add(tree, "bnxt_en", {**zeros(BNXT_EXTENDED), "rx_bytes": 8000, "tx_bytes": 400, "packet_seq_err": 0})
    assert merged(tree, "roles") == {"rx_bytes": 8000, "tx_bytes": 400, "seq_nak_rx": 0}
    assert perfquery.fields(rdmascope("pma", "-x", "--sysfs-root", tree, "nic0/1").stdout)["PortRcvData"] == 2000
    assert "never filled" in rdmascope("doctor", "--sysfs-root", tree, "--duration", "10ms").stdout


def test_extended_counters_that_are_filled_come_first(tree):
    add(tree, "bnxt_en", {**zeros(BNXT_EXTENDED), "rx_roce_only_bytes": 8100, "rx_bytes": 8000})
    roles = merged(tree, "roles")
    assert (roles["rx_bytes"], roles["cnp_sent"]) == (8100, 0)


@pytest.mark.parametrize("virtual", [False, True])
def test_an_idle_bnxt_re_relies_on_the_extended_counters_only_once_they_move(tree, tmp_path, virtual):
    device = add(tree, "bnxt_en", zeros(BNXT_EXTENDED, ["rx_bytes"]))
    if virtual:
        link(device.path / "device/physfn", tree.add_function("0000:41:00.0"))
    with watch(tmp_path, tree, "--counters", "*") as reader:
        assert ("cnp_sent" in reader.wait_for(reader.frames, "a frame")[0]["roles"]) != virtual
        device.set("rx_bytes", 5)
        reader.wait_for_frame(lambda frame: frame["roles"]["rx_bytes"] == 5, "the counter that is always filled")
        device.set("rx_roce_only_bytes", 7)
        frame = reader.wait_for_frame(lambda frame: frame["roles"]["rx_bytes"] == 7, "the extended counter")
        assert frame["roles"]["cnp_sent"] == 0


def test_an_ionic_counter_that_its_driver_cannot_decode_is_left_out(tree):
    add(tree, "ionic", {"rx_rdma_cnp_pkts": 2**64 - 1, "tx_rdma_cnp_pkts": 3})
    assert merged(tree, "values") == {"tx_rdma_cnp_pkts": 3}


def test_an_ionic_counter_that_wraps_at_a_narrow_width_is_flagged_and_never_leaps(tree, tmp_path):
    device = add(tree, "ionic", {"resp_rx_outof_buf": 65530})
    with watch(tmp_path, tree) as reader:
        reader.wait_for(reader.frames, "a frame")
        device.set("resp_rx_outof_buf", 4)
        frame = reader.wait_for_frame(lambda frame: frame["flags"], "the wrap")
        assert (frame["values"], frame["flags"]) == ({"resp_rx_outof_buf": 65534}, {"resp_rx_outof_buf": ["reset"]})


def test_pma_fields_that_a_driver_never_fills_have_no_role(tree):
    add(tree, "bnxt_en", None, {**zeros(PMA_ERRORS, PMA_TRAFFIC), "port_rcv_errors": 2})
    assert merged(tree, "roles") == {**zeros(["rx_bytes", "tx_bytes", "rx_packets", "tx_packets", "tx_discard"]),
                                     "rx_error": 2}


def test_omni_path_counts_data_in_flits_of_eight_bytes(tree):
    add(tree, "hfi1", None, {"port_rcv_data": 1000})
    assert merged(tree, "roles") == {"rx_bytes": 8000}


def test_pma_takes_a_field_whose_file_cannot_be_read_from_its_role(tree):
    add(tree, "bnxt_en", {"rx_bytes": 4000, "tx_bytes": 80, "rx_roce_errors": 3},
        {"port_rcv_data": "N/A (no PMA)", "port_rcv_errors": "", "port_xmit_data": 21, "port_rcv_packets": "N/A"})
    text = rdmascope("pma", "--sysfs-root", tree, "nic0/1").stdout
    fields = perfquery.fields(text)
    assert [fields[name] for name in ("PortRcvData", "PortRcvErrors", "PortXmitData")] == [1000, 3, 21]
    assert "PortRcvPkts:.....................N/A" in text


def test_the_pma_view_does_not_jump_to_another_counter_when_a_read_fails(tree, tmp_path):
    device = add(tree, "ice", {"ip4InOctets": 4000}, {"port_rcv_data": 7})
    with watch(tmp_path, tree, "--pma-view") as reader:
        reader.wait_for(reader.frames, "a frame")
        device.set("port_rcv_data", "x")
        reader.wait_for_frame(lambda frame: frame["flags"], "a failed read")
        assert {frame["pma"]["PortRcvData"] for frame in reader.frames()} == {7, None}


def test_bnxt_re_is_read_slowly_unless_a_period_is_given(tree):
    def period(*options):
        row = rdmascope("dump", "--format", "csv", "--sysfs-root", tree, "--count", 1, *options).stdout
        return int(row.partition("period_ns=")[2].split()[0])

    add(tree, "bnxt_en", {"rp_cnp_handled": 1})
    assert (period(), period("--period", "20ms")) == (100_000_000, 20_000_000)
