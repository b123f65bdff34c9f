"""The counters: where each lies in its reply, and what value it has at a given time."""
import time
import zlib
from collections import Counter

from .fields import HEADER_BITS, Layout

COUNTER_SET = HEADER_BITS + 64  # Where PPCNT and MPCNT put a group's counters.
PRIORITIES = range(8)

# Names are those that the kernel's tools print, or mlx5_ifc.h's for what they do not show.
CONGESTION = Layout(
    HEADER_BITS, rp_cur_flows=(0, 32), rp_cnp_ignored=(64, 64), rp_cnp_handled=(128, 64), time_stamp=(448, 64),
    np_ecn_marked_roce_packets=(544, 64), np_cnp_sent=(608, 64))
VPORT = Layout(
    HEADER_BITS, rx_vport_rdma_unicast_packets=(256, 64), rx_vport_rdma_unicast_bytes=(320, 64),
    tx_vport_rdma_unicast_packets=(384, 64), tx_vport_rdma_unicast_bytes=(448, 64))
QUEUES = Layout(
    HEADER_BITS, rx_write_requests=(0, 32), rx_read_requests=(64, 32), out_of_buffer=(256, 32),
    out_of_sequence=(320, 32), duplicate_request=(384, 32), rnr_nak_retry_err=(448, 32), packet_seq_err=(512, 32),
    implied_nak_seq_err=(576, 32), local_ack_timeout_err=(640, 32))
FLOW = Layout(HEADER_BITS, flow_packets=(0, 64), flow_bytes=(64, 64))
IEEE_802_3 = Layout(
    COUNTER_SET, tx_packets_phy=(0, 64), rx_packets_phy=(64, 64), rx_crc_errors_phy=(128, 64), tx_bytes_phy=(256, 64),
    rx_bytes_phy=(320, 64), rx_pause_ctrl_phy=(1088, 64), tx_pause_ctrl_phy=(1152, 64))
RFC_2863 = Layout(COUNTER_SET, rx_discards_phy=(128, 64), tx_discards_phy=(448, 64))
PER_PRIORITY = [Layout(COUNTER_SET, **{name.format(priority): (bit, 64) for name, bit in {
    "rx_prio{}_bytes": 0, "rx_prio{}_packets": 256, "tx_prio{}_bytes": 320, "tx_prio{}_packets": 576,
    "rx_prio{}_pause": 640, "rx_prio{}_pause_duration": 704, "tx_prio{}_pause": 768, "tx_prio{}_pause_duration": 832,
    "rx_prio{}_pause_transition": 896, "rx_prio{}_discards": 960}.items()}) for priority in PRIORITIES]
PHYSICAL = Layout(
    COUNTER_SET, time_since_last_clear=(0, 64), rs_fec_corrected_blocks=(960, 64),
    rs_fec_uncorrectable_blocks=(1024, 64), rs_fec_no_errors_blocks=(1088, 64), link_down_events_phy=(1536, 32))
PHYSICAL_STATISTICS = Layout(
    COUNTER_SET, time_since_last_clear=(0, 64), phy_received_bits=(64, 64), rx_pcs_symbol_err_phy=(128, 64),
    rx_corrected_bits_phy=(192, 64), **{f"rx_err_lane_{lane}_phy": (256 + 64 * lane, 64) for lane in range(4)})
PCIE = Layout(
    COUNTER_SET, rx_pci_signal_integrity=(64, 32), tx_pci_signal_integrity=(96, 32),
    outbound_pci_buffer_overflow=(320, 64), outbound_pci_stalled_rd=(384, 32), outbound_pci_stalled_wr=(416, 32),
    outbound_pci_stalled_rd_events=(448, 32), outbound_pci_stalled_wr_events=(480, 32))
NAMES = {name for layout in (CONGESTION, VPORT, QUEUES, FLOW, IEEE_802_3, RFC_2863, *PER_PRIORITY, PHYSICAL,
                             PHYSICAL_STATISTICS, PCIE) for name in vars(layout)}


def traffic(direction, unit):
    """The counters that one packet or byte of RoCE on priority 3 adds to."""
    return f"{direction}_vport_rdma_unicast_{unit}", f"{direction}_prio3_{unit}", f"{direction}_{unit}_phy"


# Rates are per second.
CLOCKS = {"time_stamp": 1e6, "time_since_last_clear": 1e3, "phy_received_bits": 425e9}
BUSY_PORT = {
    **dict.fromkeys(traffic("rx", "bytes"), 20e9), **dict.fromkeys(traffic("rx", "packets"), 5e6),
    **dict.fromkeys(traffic("tx", "bytes"), 8e9), **dict.fromkeys(traffic("tx", "packets"), 2e6),
    "rx_write_requests": 80e3, "np_ecn_marked_roce_packets": 4000, "np_cnp_sent": 300, "rp_cnp_handled": 200,
    "rx_prio3_pause": 60, "rx_pause_ctrl_phy": 60, "rx_prio3_pause_duration": 1500, "rx_prio3_pause_transition": 30,
    "tx_prio3_pause": 20, "tx_pause_ctrl_phy": 20, "tx_prio3_pause_duration": 500, "rx_corrected_bits_phy": 900,
    "rs_fec_corrected_blocks": 800, "rs_fec_no_errors_blocks": 78e6, "flow_packets": 100, "flow_bytes": 7400,
}


def steady(rates):
    return lambda name, seconds: rates.get(name, 0) * seconds


class Counters:
    """One function's counters. `motion(name, seconds)` says how much one has grown since the motion began."""

    def __init__(self, seed):
        self._seed = seed
        self._created = self._since = time.monotonic()
        self._totals, self._motion = Counter(), steady({})
        self.frozen = False

    def _value(self, name, now):
        clock = CLOCKS.get(name, 0) * (now - self._created)
        return int(self._totals[name] + self._motion(name, now - self._since) + clock)

    def follow(self, motion):
        """Counters go on from their present values."""
        now = time.monotonic()
        self._totals.update({name: self._motion(name, now - self._since) for name in NAMES})
        self._motion, self._since, self.frozen = motion, now, False

    def add(self, amounts):
        self._totals.update(amounts)

    def zero_gauges(self):
        for name in ("rp_cur_flows", "outbound_pci_stalled_rd", "outbound_pci_stalled_wr"):
            self._totals[name] = 0

    def values(self):
        now = time.monotonic()
        return {name: self._value(name, now) for name in NAMES}

    def report(self, reply, layout, label, start=HEADER_BITS):
        """Fills a reply. A frozen one is a pattern that depends on `label` and on no layout of ours."""
        if self.frozen:
            self.write_pattern(reply, label, start)
        else:
            now = time.monotonic()
            layout.fill(reply, **{name: self._value(name, now) for name in vars(layout)})

    def write_pattern(self, reply, label, start=HEADER_BITS):
        for offset in range(start // 8, len(reply) - 3, 4):
            # The top bits stay clear, so that the kernel's sums of several fields do not overflow.
            word = zlib.crc32(f"{self._seed} {label} {offset}".encode()) >> 3
            reply[offset:offset + 4] = word.to_bytes(4, "big")
