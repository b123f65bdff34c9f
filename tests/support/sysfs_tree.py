"""Builds a tree of plain files that stands for /sys, laid out as the kernel lays it out."""
import os
import shutil
from pathlib import Path

PMA_ERRORS = """symbol_error link_error_recovery link_downed port_rcv_errors port_rcv_remote_physical_errors
    port_rcv_switch_relay_errors port_xmit_discards port_xmit_constraint_errors port_rcv_constraint_errors
    local_link_integrity_errors excessive_buffer_overrun_errors VL15_dropped port_xmit_wait""".split()
PMA_TRAFFIC = ["port_xmit_data", "port_rcv_data", "port_xmit_packets", "port_rcv_packets"]
PMA_CASTS = ["unicast_xmit_packets", "unicast_rcv_packets", "multicast_xmit_packets", "multicast_rcv_packets"]
MLX5_HW_COUNTERS = """np_ecn_marked_roce_packets np_cnp_sent rp_cnp_handled rp_cnp_ignored out_of_buffer
    out_of_sequence duplicate_request rnr_nak_retry_err packet_seq_err implied_nak_seq_err local_ack_timeout_err
    rx_write_requests rx_read_requests rx_atomic_requests roce_adp_retrans req_cqe_error resp_cqe_error""".split()


def zeros(*name_lists):
    return {name: 0 for names in name_lists for name in names}


def write_files(directory, files):
    """One file for each entry that is not None. A dict is a directory."""
    directory.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        if isinstance(content, dict):
            write_files(directory / name, content)
        elif content is not None:
            (directory / name).write_text(f"{content}\n")


def link(path, target):
    path.parent.mkdir(parents=True, exist_ok=True)
    target.mkdir(parents=True, exist_ok=True)
    if not path.is_symlink():
        path.symlink_to(Path(os.path.relpath(target.parent.resolve(), path.parent.resolve())) / target.name)


def port(counters=None, hw_counters=None, **files):
    """The files of an active 100 Gb/s Ethernet port. Keywords add or replace files, and None leaves one out."""
    return {"link_layer": "Ethernet", "rate": "100 Gb/sec (4X EDR)", "state": "4: ACTIVE", "phys_state": "5: LinkUp",
            "lid": "0x0", "sm_lid": "0x0", "lid_mask_count": 0, "counters": counters, "hw_counters": hw_counters,
            **files}


def mlx5_port(values=(), **files):
    """A port with all of mlx5's usual counters: zero, but for `values`."""
    groups = zeros(PMA_ERRORS, PMA_TRAFFIC, PMA_CASTS), {**zeros(MLX5_HW_COUNTERS), "lifespan": 10}
    for name, value in dict(values).items():
        groups[name not in groups[0]][name] = value
    return port(*groups, **files)


class Device:
    def __init__(self, tree, name, path):
        self.tree, self.name, self.path = tree, name, path

    def file(self, counter, port=1):
        (found,) = [path for path in (self.path / "ports" / str(port)).glob("*counters*/*") if path.name == counter]
        return found

    def set(self, counter, value, port=1):
        """Changes a counter in one write, as the kernel seems to: a reader never finds the file empty."""
        with self.file(counter, port).open("r+b", buffering=0) as file:
            file.write(f"{value}\n".encode().ljust(os.fstat(file.fileno()).st_size))

    def change(self, files):
        """Replaces files, by their paths from the device's directory. No reader finds one empty."""
        for name, content in files.items():
            path = self.path / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.with_name(".new").write_text(f"{content}\n")
            path.with_name(".new").replace(path)

    def rename(self, name):
        (self.tree.devices / self.name).rename(self.tree.devices / name)
        self.name = name

    def remove(self):
        (self.tree.devices / self.name).unlink()
        shutil.rmtree(self.path)


class SysfsTree:
    """Pass it to --sysfs-root. A device appears at once and whole, so one may be added while an engine runs."""

    def __init__(self, root):
        self.root = Path(root)
        self.devices = self.root / "class/infiniband"
        self.devices.mkdir(parents=True, exist_ok=True)
        self._added = 0

    def __str__(self):
        return str(self.root)

    def add_function(self, pci, driver=None, netdev=None, numa_node=-1):
        """A PCI function, and its directory."""
        path = self.root / "devices/pci0000:00" / pci
        write_files(path, {"numa_node": numa_node})
        link(self.root / "bus/pci/devices" / pci, path)
        if driver:
            link(path / "driver", self.root / "bus/pci/drivers" / driver)
        if netdev:
            write_files(path / "net" / netdev, {"dev_port": 0})
            link(path / "net" / netdev / "device", path)
            link(self.root / "class/net" / netdev, path / "net" / netdev)
        return path

    def add(self, name, ports, pci=None, driver=None, netdev=None, numa_node=-1, **files):
        """An RDMA device. `ports` is the result of port(), or a dict of them by number. Keywords are its own files."""
        self._added += 1
        parent = self.add_function(pci, driver, netdev, numa_node) if pci else self.root / "devices/virtual"
        path = parent / "infiniband" / f"device{self._added}"
        if ports is not None:
            ports = {"1": ports} if "link_layer" in ports else {str(number): each for number, each in ports.items()}
        # No NIC has such a GUID, so none of this host's can be taken for it.
        write_files(path, {"node_type": "1: CA", "node_guid": f"0200:0000:0000:{self._added:04x}", "ports": ports,
                           **files})
        if pci:
            link(path / "device", parent)
        link(self.devices / name, path)
        return Device(self, name, path)

    def add_mlx5(self, name="mlx5_0", values=(), **options):
        """A ConnectX with one RoCE port."""
        defaults = {"pci": f"0000:{0x10 + self._added:02x}:00.0", "driver": "mlx5_core", "hca_type": "MT4129",
                    "fw_ver": "28.41.1000", "board_id": "MT_0000000838"}
        return self.add(name, mlx5_port(values), **{**defaults, **options})

    def add_rail(self, number, values=(), **options):
        """A healthy ConnectX-7 at 400 Gb/s that has carried traffic, with its netdev, PCIe link and sensors."""
        netdev = f"eth{number}"
        device = self.add_mlx5(f"mlx5_{number}", {"port_rcv_data": 10**12, **dict(values)}, netdev=netdev, **options)
        sensors = {"temp1_label": "asic", "temp1_input": 61000, "temp1_crit": 105000,
                   "temp2_label": "Module0", "temp2_input": 48000, "temp2_crit": 80000}
        link_files = {"speed": "32.0 GT/s PCIe", "width": 16}
        write_files(device.path / "device", {
            **{f"{which}_link_{name}": value for which in ("current", "max") for name, value in link_files.items()},
            "net": {netdev: {"mtu": 9000}}, "hwmon": {f"hwmon{number}": sensors}})
        device.change({"ports/1/rate": "400 Gb/sec (4X NDR)"})
        return device

    def add_virtual_function(self, name, physical, pci):
        """A ConnectX VF of the device `physical`."""
        device = self.add_mlx5(name, pci=pci)
        function, parent = (each.path.parents[1] for each in (device, physical))
        link(function / "physfn", parent)
        link(parent / f"virtfn{len(list(parent.glob('virtfn*')))}", function)
        return device

    def add_subfunction(self, name, physical):
        """A ConnectX subfunction, which is a folder inside the function of `physical`."""
        device = self.add(name, mlx5_port(), hca_type="MT4129")
        folder = physical.path.parents[1] / f"mlx5_core.sf.{self._added}"
        write_files(folder, {"sfnum": self._added})
        link(device.path / "device", folder)
        return device
