"""The emulated ConnectX does what the other tests take for granted. The kernel's drivers and tools are the judge."""
import ctypes
import fcntl
import os
import struct
import subprocess
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import pytest

from card import MPCNT, PFCC, PPCNT, harm_in
from rig import DEVICES, ethtool_statistics, rdma_statistic, sh
from support import product
from support.product import wait_for

SHOWN_BY_RDMA = """rp_cnp_ignored rp_cnp_handled np_ecn_marked_roce_packets np_cnp_sent rx_write_requests
    rx_read_requests out_of_buffer out_of_sequence duplicate_request rnr_nak_retry_err packet_seq_err
    implied_nak_seq_err local_ack_timeout_err""".split()
SHOWN_BY_ETHTOOL = [
    *(name.format(way) for way in ("rx", "tx") for name in """{}_vport_rdma_unicast_packets {}_vport_rdma_unicast_bytes
      {}_packets_phy {}_bytes_phy {}_pause_ctrl_phy {}_discards_phy {}_prio3_bytes {}_prio3_packets {}_prio3_pause
      {}_prio3_pause_duration {}_prio5_bytes {}_pci_signal_integrity""".split()),
    *"""rx_crc_errors_phy rx_prio3_pause_transition rx_prio3_discards link_down_events_phy rx_pcs_symbol_err_phy
     rx_corrected_bits_phy rx_err_lane_0_phy rx_err_lane_3_phy outbound_pci_buffer_overflow outbound_pci_stalled_rd
     outbound_pci_stalled_wr outbound_pci_stalled_rd_events outbound_pci_stalled_wr_events""".split()]
FWCTL_RPC = 0x9A01


def pick(values, names):
    return {name: values[name] for name in names}


def test_two_functions_share_one_card(card):
    assert [function.device for function in card.functions] == ["mlx5_0", "mlx5_1"]
    assert len({(DEVICES / function.device / "sys_image_guid").read_text() for function in card.functions}) == 1
    assert len({(DEVICES / function.device / "node_guid").read_text() for function in card.functions}) == 2
    for function in card.functions:
        assert function.is_active() and function.port_file("rate").startswith("400 Gb/sec")
    assert [command for command in card.commands() if command.name == "UNKNOWN" and command.uid == 0] == []


def test_the_kernel_decodes_each_counter_as_the_card_means_it(card):
    function = card.functions[1]
    card.move({})
    card.add({name: 1000 + place for place, name in enumerate(card.values())})
    truth = card.values(1)
    assert pick(function.rdma_statistic(), SHOWN_BY_RDMA) == pick(truth, SHOWN_BY_RDMA)
    assert pick(function.hw_counters(), SHOWN_BY_RDMA) == pick(truth, SHOWN_BY_RDMA)
    assert pick(function.ethtool(), SHOWN_BY_ETHTOOL) == pick(truth, SHOWN_BY_ETHTOOL)
    assert function.counters()["port_rcv_data"] == truth["rx_vport_rdma_unicast_bytes"] // 4
    assert function.fec() == {"active": "RS", "corrected_blocks": truth["rs_fec_corrected_blocks"],
                              "uncorrectable_blocks": truth["rs_fec_uncorrectable_blocks"],
                              "corrected_bits": truth["rx_corrected_bits_phy"]}


def test_frozen_counters_all_differ_and_stand_still(card):
    def everything():
        return [value for function in card.functions for value in (
            *function.rdma_statistic().values(), *pick(function.ethtool(), SHOWN_BY_ETHTOOL).values())]

    card.freeze()
    first = everything()
    assert len(set(first)) == len(first)
    assert everything() == first


def test_counters_move_at_their_rate(card):
    card.move({"np_cnp_sent": 10**6})
    with card.logged() as commands:
        counts = [card.functions[0].rdma_statistic()["np_cnp_sent"] for _ in range(2)]
    first, second = (command for command in commands if command.name == "QUERY_CONG_STATISTICS")
    assert second.start - first.end - 1e-5 <= (counts[1] - counts[0]) / 10**6 <= second.end - first.start + 1e-5


def test_pause_and_fec_settings_reach_the_kernel(card):
    first, second = card.functions
    card.set_pause([2, 5], function=0)
    assert (first.lossless_priorities(), second.lossless_priorities()) == ([2, 5], [3])
    assert {name for name in first.ethtool() if name.startswith("rx_") and name.endswith("_pause")} == {
        "rx_prio2_pause", "rx_prio5_pause"}
    card.set_pause(global_pause=True)
    card.add({"rx_prio0_pause": 7})
    assert first.ethtool()["rx_global_pause"] == card.values()["rx_prio0_pause"]
    card.set_fec("off")
    assert first.fec() == {"active": "Off"}


def test_the_link_goes_down_and_comes_back(card):
    first, second = card.functions
    flaps = first.ethtool()["link_down_events_phy"]
    card.set_link(False, function=0)
    wait_for(lambda: first.port_file("state") == "1: DOWN", "the port to go down")
    assert second.is_active()
    card.set_link(True)
    wait_for(first.is_active, "the port to come back")
    assert first.ethtool()["link_down_events_phy"] == flaps + 1


def test_the_log_tells_reads_from_writes(card):
    with card.logged() as commands:
        card.functions[1].ethtool()
    assert harm_in(commands) == []
    read = {(command.register, command.group, command.priority) for command in commands if command.function == 1}
    assert read >= {(PPCNT, 0x10, 7), (PPCNT, 0x12, 0), (PPCNT, 0x16, 0), (MPCNT, 0, None)}
    with card.logged() as commands:
        sh(f"ethtool -A {card.functions[0].netdev} rx on tx on")
    assert PFCC in {command.register for command in harm_in(commands)}
    assert "rx_global_pause" in card.functions[0].ethtool()


def test_a_refusal_reaches_the_kernel_and_can_spare_it(card):
    first, second = card.functions
    card.refuse(name="QUERY_Q_COUNTER", user=True)
    card.refuse(register="PPCNT", group=0x20, function=0, status=3, syndrome=0xC0FFEE)
    first.rdma_statistic()
    second.counters()
    with pytest.raises(OSError):
        first.port_file("counters/symbol_error")
    assert "syndrome (0xc0ffee)" in sh("dmesg")
    card.accept()
    first.counters()
    with pytest.raises(ValueError, match="QUERY_NOTHING"):
        card.refuse(name="QUERY_NOTHING")


def test_a_stalled_command_waits_for_its_release_and_others_pass(card):
    card.stall(name="QUERY_CONG_STATISTICS", function=0)
    with subprocess.Popen("rdma statistic show link mlx5_0/1".split(), stdout=subprocess.DEVNULL) as reader:
        try:
            wait_for(card.stalled, "the command to arrive")
            card.functions[1].hw_counters()
            assert reader.poll() is None
        finally:
            card.release()
        assert reader.wait(product.PATIENCE) == 0
    card.stall(0.3, times=1, name="QUERY_VPORT_COUNTER")
    with card.logged() as commands:
        card.functions[0].port_file("counters/port_rcv_data")
    assert max(command.start - command.posted for command in commands) >= 0.299


def test_one_firmware_serves_one_command_at_a_time(card):
    card.set_command_time(0.05)
    card.stall(name="QUERY_VPORT_COUNTER")
    with card.logged() as commands, ThreadPoolExecutor() as pool:
        reads = pool.map(lambda function: function.port_file("counters/port_rcv_data"), card.functions)
        wait_for(lambda: len(card.stalled()) == 2, "both commands to arrive")
        card.release()
        list(reads)
    assert {command.function for command in commands} == {0, 1}
    assert all(c.end - c.start >= 0.0499 for c in commands if c.name == "QUERY_VPORT_COUNTER")
    assert all(before.end <= after.start for before, after in pairwise(commands))


def test_a_function_and_the_modules_can_go_and_return(card):
    card.functions[1].unbind()
    assert os.listdir(DEVICES) == ["mlx5_0"]
    sh("modprobe -r -a mlx5_ib rdma_rxe ib_uverbs ib_core")
    assert not DEVICES.exists()
    card.restore()
    assert [function.device for function in card.functions] == ["mlx5_0", "mlx5_1"]


def test_the_driver_bonds_the_functions_and_adds_up_their_congestion(card):
    card.move({})
    card.add({"np_cnp_sent": 5}, function=1)
    with card.logged() as commands:
        card.bond()
    assert "CREATE_LAG" in {command.name for command in commands}
    assert os.listdir(DEVICES) == ["mlx5_bond_0"]
    assert card.functions[0].rdma_statistic()["np_cnp_sent"] == sum(card.values(n)["np_cnp_sent"] for n in (0, 1))


def test_a_vf_has_its_own_traffic_and_none_of_the_ports_counters(card):
    pf = card.functions[1]
    _, vf = pf.set_vfs(2)
    vf.bring_up()
    assert (vf.sysfs / "physfn").resolve() == pf.sysfs.resolve()
    assert len({(DEVICES / function.device / "sys_image_guid").read_text() for function in (pf, vf)}) == 1
    card.add({"rx_vport_rdma_unicast_bytes": 4000, "rx_bytes_phy": 4000}, function=vf.number)
    shown = vf.ethtool()
    assert shown["rx_vport_rdma_unicast_bytes"] == card.values(vf.number)["rx_vport_rdma_unicast_bytes"]
    assert shown["rx_bytes_phy"] == 0 < pf.ethtool()["rx_bytes_phy"]
    assert vf.port_file("rate").startswith("400 Gb/sec")
    card.set_link(False, function=1)
    wait_for(lambda: not vf.is_active(), "the VF to lose its PF's link")


def test_in_switchdev_mode_the_uplink_is_the_last_port_and_a_representor_shows_its_vf(card):
    pf = card.functions[0]
    pf.set_switchdev()
    (vf,) = pf.set_vfs(1)
    assert pf.port == 10 and f"netdev {pf.netdev}" in sh(f"rdma link show {pf.device}/10")
    assert (DEVICES / pf.device / "hw_counters/np_cnp_sent").exists()
    (representor,) = set(os.listdir(pf.sysfs / "net")) - {pf.netdev}
    card.add({"tx_vport_rdma_unicast_bytes": 4000, "out_of_buffer": 9}, function=vf.number)
    truth = card.values(vf.number)
    assert ethtool_statistics(representor)["vport_rx_bytes"] == truth["tx_vport_rdma_unicast_bytes"]
    if not os.uname().release.startswith("6.1."):  # It has no queue counters for representors.
        assert rdma_statistic(f"{pf.device}/2")["vport_out_of_buffer"] == truth["out_of_buffer"]


@pytest.mark.kernel("6.1", "newest")
def test_a_bond_in_switchdev_mode_has_the_second_pfs_ports_after_the_uplink(card):
    for pf in card.functions:
        pf.set_switchdev()
    card.bond()
    assert os.listdir(DEVICES) == ["mlx5_bond_0"]
    assert len(os.listdir(DEVICES / "mlx5_bond_0/ports")) == 19
    assert f"netdev {card.functions[0].netdev}" in sh("rdma link show mlx5_bond_0/10")
    (vf,) = card.functions[1].set_vfs(1)
    vf.bring_up()


def through_fwctl(function, mailbox):
    """The reply to a mailbox at scope 1."""
    request, reply = (ctypes.create_string_buffer(content, 272) for content in (mailbox, b""))
    with function.fwctl.open("r+b", buffering=0) as node:
        fcntl.ioctl(node, FWCTL_RPC, bytearray(struct.pack(
            "IIIIQQ", 32, 1, len(request), len(reply), ctypes.addressof(request), ctypes.addressof(reply))))
    return reply.raw


def pause_request(opcode=0x805, clear=0):
    """Reads PPCNT's group for priority 3."""
    return struct.pack(">H4xH2xH4x xBxB B2xB", opcode, 1, PPCNT, 1, 0x10, clear << 7, 3)


@pytest.mark.kernel("newest")
def test_the_kernels_fwctl_reaches_the_firmware_under_a_uid_of_its_own(card):
    function = card.functions[1]
    card.freeze()
    with card.logged() as commands:
        reply = through_fwctl(function, pause_request())
        through_fwctl(function, pause_request(clear=1))
    assert struct.unpack_from(">Q", reply, 104) == (function.ethtool()["rx_prio3_pause"],)
    reads = [command for command in commands if command.register == PPCNT]
    assert [(c.function, c.uid != 0, c.clears) for c in reads] == [(1, True, False), (1, True, True)]

    card.refuse(register="PPCNT", user=True, status=3, syndrome=0x77)
    assert struct.unpack_from(">B3xI", through_fwctl(function, pause_request())) == (3, 0x77)


@pytest.mark.kernel("newest")
def test_the_firmware_can_grant_user_registers_and_pretend_a_bond(card):
    def answers():
        function = card.functions[0]
        capabilities = through_fwctl(function, struct.pack(">H4xH", 0x100, 1))
        return (capabilities[42] & 0x20, through_fwctl(function, pause_request(0xB0C))[0],
                through_fwctl(function, struct.pack(">H", 0x842))[11])

    assert answers() == (0, 2, 0)
    card.grant_user_registers()
    card.set_lag_state(1)
    assert answers() == (0x20, 0, 1)
