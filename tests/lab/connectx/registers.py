"""The registers behind ACCESS_REG and ACCESS_REGISTER_USER."""
from enum import IntEnum

from . import counters
from .fields import HEADER_BITS, Layout
from .port import FEC_MODES


class Register(IntEnum):
    QPTS = 0x4002
    QPDPM = 0x4013
    QCAM = 0x4019
    PMLP = 0x5002
    PMTU = 0x5003
    PTYS = 0x5004
    PAOS = 0x5006
    PFCC = 0x5007
    PPCNT = 0x5008
    PPLM = 0x5023
    PCAM = 0x507F
    MTCAP = 0x9009
    MTMP = 0x900A
    MPCNT = 0x9051
    MCAM = 0x907F


ACCESS = Layout(register_id=(80, 16))
WRITE = 0  # The op_mod of an access.
COUNTER_REQUEST = Layout(HEADER_BITS, grp=(26, 6), clr=(32, 1), prio_tc=(59, 5))
PMLP = Layout(HEADER_BITS, width=(24, 8))
PMTU = Layout(HEADER_BITS, max_mtu=(32, 16), admin_mtu=(64, 16), oper_mtu=(96, 16))
PTYS = Layout(HEADER_BITS, ext_eth_proto_capability=(64, 32), ext_eth_proto_admin=(160, 32),
              ext_eth_proto_oper=(256, 32))
PAOS = Layout(HEADER_BITS, admin_status=(20, 4), oper_status=(28, 4))
PFCC = Layout(HEADER_BITS, prio_mask_tx=(40, 8), pptx=(64, 1), pptx_mask_n=(66, 1), pfctx=(72, 8), pprx=(96, 1),
              pfcrx=(104, 8))
PPLM = Layout(HEADER_BITS, fec_mode_active=(104, 24), fec_override_cap_400g_8x=(192, 16))
PCAM = Layout(HEADER_BITS, pplm=(156, 1), ppcnt=(183, 1), fec_50G_per_lane_in_pplm=(424, 1),
              ptys_extended_ethernet=(434, 1), per_lane_error_counters=(442, 1), ppcnt_discard_group=(446, 1),
              ppcnt_statistical_group=(447, 1))
MCAM = Layout(HEADER_BITS, mtmp=(181, 1), pcie_outbound_stalled=(443, 1), tx_overflow_buffer_pkt=(444, 1),
              pcie_performance_group=(447, 1))
QCAM = Layout(HEADER_BITS, qpdpm=(172, 1), qpts=(189, 1))
QPTS = Layout(HEADER_BITS, trust_state=(61, 3))
QPDPM = [Layout(HEADER_BITS + 32 + 16 * dscp, e=(0, 1), prio=(12, 4)) for dscp in range(64)]
MTCAP = Layout(HEADER_BITS, sensor_count=(25, 7), sensor_map=(64, 64))
MTMP = Layout(HEADER_BITS, sensor_index=(20, 12), temperature=(48, 16), temp_threshold_hi=(112, 16))

PORT_UP, PORT_DOWN = 1, 2
LINK_400G_8X = 1 << 15
PER_PRIORITY_GROUP = 0x10
CHIP_TEMPERATURE, CHIP_LIMIT, MODULE_LIMIT = 61, 105, 80
COUNTER_GROUPS = {
    Register.PPCNT: {0x00: counters.IEEE_802_3, 0x01: counters.RFC_2863, 0x12: counters.PHYSICAL,
                     0x16: counters.PHYSICAL_STATISTICS},
    Register.MPCNT: {0x00: counters.PCIE},
}


def describe(mailbox, op_mod):
    """What the log says of an access."""
    register = ACCESS.register_id.get(mailbox)
    facts = {"register": register, "writes": op_mod == WRITE}
    if register in COUNTER_GROUPS:
        facts |= {"group": COUNTER_REQUEST.grp.get(mailbox), "clears": bool(COUNTER_REQUEST.clr.get(mailbox))}
    if register == Register.PPCNT:
        facts["priority"] = COUNTER_REQUEST.prio_tc.get(mailbox)
    return facts


def read_counters(function, command, reply):
    if function.pf:  # A VF may not see the port's counters, and reads zeros.
        return
    if command.group == PER_PRIORITY_GROUP and command.priority in counters.PRIORITIES:
        layout = counters.PER_PRIORITY[command.priority]
    else:
        layout = COUNTER_GROUPS[command.register].get(command.group, Layout())
    label = f"{command.register} {command.group} {command.priority}"
    function.counters.report(reply, layout, label, counters.COUNTER_SET)


def read_temperature(function, command, reply):
    """Sensor 0 is the chip's. The unit is an eighth of a degree."""
    is_chip = MTMP.sensor_index.get(command.mailbox) == 0
    degrees, limit = (CHIP_TEMPERATURE, CHIP_LIMIT) if is_chip else (function.port.module_temperature, MODULE_LIMIT)
    MTMP.fill(reply, temperature=int(8 * degrees), temp_threshold_hi=8 * limit)


def read_dscp_map(function, command, reply):
    for entry, priority in zip(QPDPM, function.port.dscp_priorities):
        entry.fill(reply, e=0, prio=priority)


def shows(layout, values):
    """A reader that fills `layout` with `values(port)`."""
    return lambda function, command, reply: layout.fill(reply, **values(function.port))


def features(layout, *of_a_vf):
    """A reader that sets every bit of `layout` for a PF."""
    return lambda function, command, reply: layout.fill(
        reply, **dict.fromkeys(of_a_vf if function.pf else vars(layout), 1))


READERS = {
    Register.PMLP: shows(PMLP, lambda port: dict(width=8)),
    Register.PMTU: shows(PMTU, lambda port: dict(max_mtu=10000, admin_mtu=port.mtu, oper_mtu=port.mtu)),
    Register.PTYS: shows(PTYS, lambda port: dict(
        ext_eth_proto_capability=LINK_400G_8X, ext_eth_proto_admin=LINK_400G_8X,
        ext_eth_proto_oper=LINK_400G_8X if port.up else 0)),
    Register.PAOS: shows(PAOS, lambda port: dict(
        admin_status=PORT_UP if port.enabled else PORT_DOWN, oper_status=PORT_UP if port.up else PORT_DOWN)),
    Register.PFCC: shows(PFCC, lambda port: dict(
        pptx=port.global_pause, pprx=port.global_pause, pfctx=port.pfc_mask, pfcrx=port.pfc_mask)),
    Register.PPLM: shows(PPLM, lambda port: dict(
        fec_mode_active=port.fec, fec_override_cap_400g_8x=sum(FEC_MODES.values()))),
    Register.PCAM: features(PCAM, "ptys_extended_ethernet"),
    Register.MCAM: features(MCAM),
    Register.QCAM: features(QCAM),
    Register.QPTS: shows(QPTS, lambda port: dict(trust_state=port.trust)),
    Register.QPDPM: read_dscp_map,
    Register.MTCAP: shows(MTCAP, lambda port: dict(sensor_count=1, sensor_map=1)),
    Register.MTMP: read_temperature,
    Register.PPCNT: read_counters,
    Register.MPCNT: read_counters,
}


def write_pause(function, mailbox):
    port, chosen = function.port, PFCC.prio_mask_tx.get(mailbox)
    port.pfc_mask = port.pfc_mask & ~chosen | PFCC.pfctx.get(mailbox) & chosen
    if not PFCC.pptx_mask_n.get(mailbox):
        port.global_pause = bool(PFCC.pptx.get(mailbox))


def write_dscp_map(function, mailbox):
    function.port.dscp_priorities = tuple(entry.prio.get(mailbox) if entry.e.get(mailbox) else priority
                                          for entry, priority in zip(QPDPM, function.port.dscp_priorities))


WRITERS = {
    Register.QPTS: lambda function, mailbox: function.change_port(trust=QPTS.trust_state.get(mailbox)),
    Register.QPDPM: write_dscp_map,
    Register.PMTU: lambda function, mailbox: function.change_port(mtu=PMTU.admin_mtu.get(mailbox)),
    Register.PAOS: lambda function, mailbox: function.change_port(enabled=PAOS.admin_status.get(mailbox) == PORT_UP),
    Register.PFCC: write_pause,
}


def access(function, command, reply):
    """A register that is in neither table reads as the request, which is zeros but for the index fields."""
    start, end = HEADER_BITS // 8, min(len(command.mailbox), len(reply))
    reply[start:end] = command.mailbox[start:end]
    if command.writes and command.register in WRITERS and not function.pf:
        WRITERS[command.register](function, command.mailbox)
    if command.register in READERS:
        READERS[command.register](function, command, reply)
