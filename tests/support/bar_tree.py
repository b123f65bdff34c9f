"""Sysfs trees with Intel NICs whose BARs are files.

The register maps here are stated apart from the driver's, and in another way: as the order in which the hardware lays
its arrays out, one after the other.
"""
import ctypes
import mmap
import os
import shutil
from collections import namedtuple
from pathlib import Path

X722, X710, EMULATED_X710, E810, E830, E1000, E1000E = 0x37D2, 0x1572, 0x1574, 0x1592, 0x12D1, 0x100E, 0x10D3
RESET_STATUS = 0xB8188
BAR_SIZE = 8 << 20

Register = namedtuple("Register", "offset bits")


def _in_a_row(start, copies, index, arrays, stride=None):
    """Arrays of `copies` registers that follow one another. An array is NAME:BITS, and the name - skips one."""
    registers = {}
    for array in arrays.split():
        name, bits = array.split(":")
        step = stride or (8 if int(bits) > 32 else 4)
        for priority in range(8) if "#" in name else [0]:
            if not name.startswith("-"):
                registers[name.replace("#", str(priority))] = Register(start + index * step, int(bits))
            start += copies * step
    return registers


def _rdma(start, copies, index, head, middle, tail):
    receive = ("ip@InOctets:48 ip@InPkts:48 ip@InDiscards:32 ip@InTruncatedPkts:32 ip@InReasmRqd:48 "
               "ip@InMcastOctets:48 ip@InMcastPkts:48 ")
    send = "ip@OutOctets:48 ip@OutPkts:48 ip@OutSegRqd:48 ip@OutMcastOctets:48 ip@OutMcastPkts:48 "
    arrays = head + "".join(way.replace("@", ip) for way in (receive, send) for ip in "46")
    arrays += "ip4OutNoRoutes:24 ip6OutNoRoutes:24 tcpInSegs:48 tcpInOptErrors:24 tcpInProtoErrors:24 tcpOutSegs:48 "
    arrays += middle + (" RxUDP:48 TxUDP:48 iwInRdmaWrites:48 iwInRdmaReads:48 iwInRdmaSends:48 iwOutRdmaWrites:48 "
                        "iwOutRdmaReads:48 iwOutRdmaSends:48 iwRdmaBnd:48 iwRdmaInv:48 ") + tail
    return _in_a_row(start, copies, index, arrays)


def x722_rdma(index):
    return _rdma(0x10000, 64, index, "rxVlanErrors:24 -:32 ", "tcpRetransSegs:32 -:32", "")


def ice_rdma(index):
    return _rdma(0x540000, 256, index, "rxVlanErrors:24 ", "", "tcpRetransSegs:32")


def e830_congestion(index):
    return _in_a_row(0x552800, 256, index, "cnpIgnored:24 cnpHandled:32 RxECNMrkd:56 cnpSent:24")


def _sizes(way, bits):
    return " ".join(f"{way}_size_{size}:{bits}" for size in (64, 127, 255, 511, 1023, 1522, "big"))


def i40e_port(port):
    registers = _in_a_row(0x300000, 4, port, stride=8, arrays=f"""
        rx_bytes:48 mac_local_faults:32 mac_remote_faults:32 -:32 rx_crc_errors:32 rx_length_errors:32 -:32
        illegal_bytes:32 rx_undersize:32 rx_oversize:32 link_xon_rx:32 link_xoff_rx:32 rx_priority_#_xon_rx:32
        rx_priority_#_xoff_rx:32 rx_priority_#_xon_2_xoff:32 {_sizes("rx", 48)} rx_fragments:32 rx_jabber:32
        rx_unicast:48 rx_multicast:48 rx_broadcast:48 rx_discards:32 -:32 -:32 -:32 tx_bytes:48 {_sizes("tx", 48)}
        tx_priority_#_xon_tx:32 tx_priority_#_xoff_tx:32 link_xon_tx:32 link_xoff_tx:32 tx_unicast:48 tx_multicast:48
        tx_broadcast:48 tx_dropped_link_down:32""")
    return {"port." + name: register for name, register in registers.items()}


def ice_port(port):
    registers = _in_a_row(0x380000, 8, port, stride=8, arrays=f"""
        rx_bytes:40 mac_local_faults:32 mac_remote_faults:32 -:32 rx_crc_errors:32 -:32 -:32 illegal_bytes:32
        rx_undersize:32 rx_oversize:32 link_xon_rx:32 link_xoff_rx:32 rx_priority_#_xon:32 rx_priority_#_xoff:32
        GLPRT_RXON2OFFCNT_P#:32 {_sizes("rx", 40)} rx_fragments:32 rx_jabber:32 tx_bytes:40 {_sizes("tx", 40)}
        tx_priority_#_xon:32 tx_priority_#_xoff:32 link_xon_tx:32 link_xoff_tx:32 tx_unicast:40 tx_multicast:40
        tx_broadcast:40 tx_dropped_link_down:32 -:32 rx_unicast:40 rx_multicast:40 rx_broadcast:40""")
    registers["rx_dropped"] = Register(0xAC260, 32)
    return {name if name.isupper() else name + ".nic": register for name, register in registers.items()}


def e1000():
    return _in_a_row(0x4000, 1, 0, """
        rx_crc_errors:32 rx_align_errors:32 SYMERRS:32 rx_errors:32 rx_missed_errors:32 tx_single_coll_ok:32
        tx_aborted_errors:32 tx_multi_coll_ok:32 tx_window_errors:32 -:32 collisions:32 -:32 tx_deferred_ok:32
        tx_carrier_errors:32 SEC:32 CEXTERR:32 RLEC:32 -:32 rx_flow_control_xon:32 tx_flow_control_xon:32
        rx_flow_control_xoff:32 tx_flow_control_xoff:32 FCRUC:32 PRC64:32 PRC127:32 PRC255:32 PRC511:32 PRC1023:32
        PRC1522:32 rx_packets:32 rx_broadcast:32 rx_multicast:32 tx_packets:32 -:32 rx_bytes:64 tx_bytes:64 -:64
        rx_no_buffer_count:32 rx_short_length_errors:32 RFC:32 rx_long_length_errors:32 RJC:32 rx_smbus:32
        dropped_smbus:32 tx_smbus:32 TOR:64 TOT:64 TPR:32 TPT:32 PTC64:32 PTC127:32 PTC255:32 PTC511:32 PTC1023:32
        PTC1522:32 tx_multicast:32 tx_broadcast:32 tx_tcp_seg_good:32 tx_tcp_seg_failed:32""")


def e1000e():
    absent = ("SYMERRS", "SEC", "RLEC", "FCRUC", "PRC", "PTC", "RFC", "RJC")
    return {name.replace("rx_errors", "RXERRC"): at for name, at in e1000().items() if not name.startswith(absent)}


class Nic:
    """A PCI function under `root`, which stands for /sys. `nic[name] = value` stores a counter in one piece."""

    def __init__(self, root, device_id=X722, *, address="0000:3d:00.2", function=2, port=None, rdma="irdma0",
                 netdev=None, driver=None):
        self.root, self.address, self.rdma = Path(root), address, rdma
        self.folder = self.root / "devices/pci0000:00" / address
        self.write("vendor", "0x8086\n")
        self.write("device", f"{device_id:#06x}\n")
        with (self.folder / "resource0").open("w+b") as file:
            file.truncate(BAR_SIZE)
            self._bar = mmap.mmap(file.fileno(), BAR_SIZE)

        self.registers = {E1000: e1000(), E1000E: e1000e()}.get(device_id, {})
        if device_id in (X722, X710, EMULATED_X710):
            port = 1 if port is None else port
            self.store(0x9C000, 0x3D00 | function)
            self.store(0x1C0480, port)
            self.registers = i40e_port(port) | (x722_rdma(function) if device_id == X722 else {})
        if device_id in (E810, E830):
            port = function if port is None else port
            self.store(0x9E880, 0x3D00 | function)
            self.store(0x1D2400, port)
            self.registers = ice_port(port) | ice_rdma(function)
        if device_id == E830:
            self.registers |= e830_congestion(function)

        self._links = []
        if driver:
            self.bind(driver)
        if netdev:
            self.write(f"net/{netdev}/speed", "10000\n")
            self._add_to_class("net", netdev)
        if rdma:
            self.write(f"infiniband/{rdma}/node_type", "4: RNIC\n" if device_id == X722 else "1: CA\n")
            self.write(f"infiniband/{rdma}/ports/1/link_layer", "Ethernet\n")
            self.write(f"infiniband/{rdma}/ports/1/rate", "100 Gb/sec (4X EDR)\n")
            self._add_to_class("infiniband", rdma)
        self._link(f"bus/pci/devices/{address}", self.folder)

    def _link(self, name, target):
        link = self.root / name
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(os.path.relpath(target, link.parent))
        self._links.append(link)

    def _add_to_class(self, kind, name):
        (self.folder / kind / name / "device").symlink_to(f"../../../{self.address}")
        self._link(f"class/{kind}/{name}", self.folder / kind / name)

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)

    def bind(self, driver):
        (self.root / "bus/pci/drivers" / driver).mkdir(parents=True, exist_ok=True)
        (self.folder / "driver").symlink_to(f"../../../bus/pci/drivers/{driver}")

    def store(self, offset, value, bits=32):
        (ctypes.c_uint64 if bits > 32 else ctypes.c_uint32).from_buffer(self._bar, offset).value = value

    def __setitem__(self, name, value):
        self.store(self.registers[name].offset, value, self.registers[name].bits)

    def resize_bar(self, size):
        """Loads past the new end raise SIGBUS, as from a BAR that the kernel has revoked."""
        os.truncate(self.folder / "resource0", size)

    def remove(self):
        for link in self._links:
            link.unlink()
        shutil.rmtree(self.folder)
