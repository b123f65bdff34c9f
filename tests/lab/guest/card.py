"""The emulated ConnectX as a test in the guest sees it: its control, its firmware's log and the kernel's view of it."""
import functools
import json
import os
import time
from contextlib import contextmanager
from glob import glob
from pathlib import Path
from types import SimpleNamespace

from card_control import request
from rig import DEVICES, ethtool_statistics, rdma_statistic, sh
from support.product import wait_for

LOG = Path("/run/lab/firmware.log")
DRIVER = Path("/sys/bus/pci/drivers/mlx5_core")
PFS, VFS_PER_PF = 2, 8
UPLINK = VFS_PER_PF + 2  # It follows the ports of the PF and of its VFs.
PPCNT, MPCNT, PFCC = 0x5008, 0x9051, 0x5007
TAINTS = {7: "oops", 9: "warning", 19: "fwctl at a scope above 1"}


def numbers_in(folder):
    return {path.name: int(path.read_text()) for path in folder.iterdir() if path.name != "lifespan"}


class Function:
    """A PCI function of the card. Each reading of counters is the kernel's own decoding."""

    def __init__(self, number, pci_address):
        self.number, self.pci_address = number, pci_address
        self.sysfs = Path("/sys/bus/pci/devices", pci_address)

    def _child(self, kind):
        return next((os.path.basename(path) for path in glob(f"{self.sysfs}/{kind}/*")), None)

    @property
    def device(self):
        return self._child("infiniband")

    @property
    def netdev(self):
        """Its own, which is older than any representor."""
        netdevs = {int((path / "ifindex").read_text()): path.name for path in self.sysfs.glob("net/*")}
        return netdevs[min(netdevs)] if netdevs else None

    @property
    def port(self):
        """1, or in switchdev mode the uplink's."""
        return UPLINK if glob(f"{self.sysfs}/infiniband/*/ports/{UPLINK}") else 1

    @property
    def port_folder(self):
        return DEVICES / f"{self.device}/ports/{self.port}"

    @property
    def fwctl(self):
        return (name := self._child("fwctl")) and Path("/dev/fwctl", name)

    def port_file(self, name):
        return (self.port_folder / name).read_text().strip()

    def is_registered(self):
        """The kernel adds a device's ports one by one, and its verbs node after them."""
        return bool(self._child("infiniband_verbs"))

    def is_active(self):
        try:
            return self.port_file("state") == "4: ACTIVE" and self.is_registered()
        except OSError:  # The driver is replacing the device.
            return False

    def counters(self):
        return numbers_in(self.port_folder / "counters")

    def hw_counters(self):
        return numbers_in(self.port_folder / "hw_counters")

    def rdma_statistic(self):
        return rdma_statistic(f"{self.device}/{self.port}")

    def ethtool(self):
        return ethtool_statistics(self.netdev)

    def fec(self):
        """`active`, and the totals `corrected_blocks`, `uncorrectable_blocks` and `corrected_bits` if FEC is on."""
        (shown,) = json.loads(sh(f"ethtool --json -I --show-fec {self.netdev}"))
        totals = {name: row["total"] for name, row in shown.get("statistics", {}).items()}
        return {"active": shown["active"][0]} | totals

    def lossless_priorities(self):
        shown = json.loads(sh(f"dcb -j pfc show dev {self.netdev}"))
        return [priority for priority, on in enumerate(shown["prio_pfc"]) if on]

    def set_vfs(self, count):
        """Replaces this PF's VFs with so many new ones, up to 8, and returns them. Their links are down."""
        for value in (0, count):
            (self.sysfs / "sriov_numvfs").write_text(str(value))
        return [Function(PFS + VFS_PER_PF * self.number + vf, (self.sysfs / f"virtfn{vf}").resolve().name)
                for vf in range(count)]

    def set_switchdev(self, on=True):
        """Comes before `set_vfs`, whose VFs then have representors."""
        sh(f"devlink dev eswitch set pci/{self.pci_address} mode {'switchdev' if on else 'legacy'}")
        wait_for(lambda: self.port == (UPLINK if on else 1) and self.is_registered(), "the RDMA device to return")

    def unbind(self):
        (DRIVER / "unbind").write_text(self.pci_address)

    def bring_up(self):
        if not (self.sysfs / "driver").exists():
            (DRIVER / "bind").write_text(self.pci_address)
        if not self.is_active():
            sh(f"ip link set {self.netdev} up")
            wait_for(self.is_active, f"the link of {self.pci_address}")


class Card:
    """Any method that is not defined here is a request to the card: see connectx/control.py."""

    def __init__(self):
        self.functions = [Function(number, f"0000:00:06.{number}") for number in range(PFS)]

    def __getattr__(self, name):
        if name.startswith("_"):
            raise AttributeError(name)
        return functools.partial(request, name)

    def mark(self, label=""):
        """A place in the log, with the host's monotonic `time`."""
        return SimpleNamespace(**request("mark", label))

    def commands(self, since=None, until=None):
        """The log's records of the commands that ended between two marks."""
        start = since.offset if since else 0
        with LOG.open("rb") as log:
            log.seek(start)
            lines = log.read(until.offset - start if until else -1).split(b"\n")[:-1]
        return [SimpleNamespace(**record) for record in map(json.loads, lines) if "mark" not in record]

    @contextmanager
    def logged(self):
        """A list that, once the block has ended, has the commands that were served during it."""
        commands, start = [], self.mark()
        yield commands
        commands += self.commands(start, self.mark())

    def play(self, *scenarios, **options):
        """Starts a replay. Its `end_ns`, and each true episode's `start_ns` and `end_ns`, are on the guest's clock."""
        plan, now = request("play", *scenarios, **options), time.time_ns()
        episodes = [SimpleNamespace(function=episode["function"], cause=episode["cause"],
                                    start_ns=now + int(episode["start"] * 1e9), end_ns=now + int(episode["end"] * 1e9))
                    for episode in plan["episodes"]]
        return SimpleNamespace(start_ns=now, end_ns=now + int(plan["seconds"] * 1e9), episodes=episodes)

    def bond(self, mode="balance-xor"):
        """Joins the two netdevs in bond0, upon which the driver replaces their RDMA devices with mlx5_bond_0.

        Either the PFs have no VFs, or both are in switchdev mode. The latter makes no mlx5_bond_0 on Debian's 6.12.
        """
        sh(f"modprobe bonding max_bonds=0 && ip link add bond0 type bond mode {mode} miimon 100")
        for function in self.functions:
            sh(f"ip link set {function.netdev} down && ip link set {function.netdev} master bond0")
        sh("ip link set bond0 up")
        first = self.functions[0]
        wait_for(lambda: first.device == "mlx5_bond_0" and first.is_active(), "the bond")

    def unbond(self):
        if os.path.exists("/sys/class/net/bond0"):
            sh("ip link delete bond0")
            wait_for(lambda: all("bond" not in (f.device or "bond") and f.is_registered() for f in self.functions),
                     "the bond to end")

    def restore(self):
        request("reset")
        sh("modprobe -a mlx5_ib ib_uverbs && { modprobe -q mlx5_fwctl || true; }")
        for function in self.functions:
            function.set_vfs(0)
        self.unbond()
        for function in self.functions:
            if function.port > 1:
                function.set_switchdev(False)
            function.bring_up()
        if self.functions[0].device != "mlx5_0":  # Devices return from a bond in either order.
            for prefix in "card", "mlx5_":
                for function in self.functions:
                    sh(f"rdma dev set {function.device} name {prefix}{function.number}")

    @staticmethod
    def kernel_complaints():
        tainted = int(Path("/proc/sys/kernel/tainted").read_text())
        return {reason for bit, reason in TAINTS.items() if tainted >> bit & 1}


def harm_in(commands):
    """The commands that change a setting or clear a counter."""
    return [command for command in commands if command.writes or command.clears]
