"""What the guest has to test with: two NICs on a hub, Soft-RoCE across it, and the stub provider."""
import functools
import json
import os
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from support import product
from support.product import wait_for

DEVICES = Path("/sys/class/infiniband")


def sh(command, **options):
    """The output of a shell command, which must succeed."""
    result = subprocess.run(command, shell=True, capture_output=True, text=True, timeout=product.PATIENCE, **options)
    assert result.returncode == 0, f"{command}: {result.stdout}{result.stderr}"
    return result.stdout


def rdma_statistic(port):
    """The counters of a port such as "rxe0/1", as iproute2 reads them."""
    (counters,) = json.loads(sh(f"rdma -j statistic show link {port}"))
    return {name: value for name, value in counters.items() if name not in ("ifname", "ifindex", "port")}


def ethtool_statistics(netdev):
    """What `ethtool -S` prints."""
    rows = (line.rpartition(":") for line in sh(f"ethtool -S {netdev}").splitlines()[1:])
    return {name.strip(): int(value) for name, _, value in rows}


@dataclass(frozen=True)
class Nic:
    driver: str
    pci_address: str
    mac: str
    ip: str

    @property
    def netdev(self):
        return os.listdir(f"/sys/bus/pci/devices/{self.pci_address}/net")[0]

    def is_up(self):
        return Path(f"/sys/class/net/{self.netdev}/operstate").read_text() == "up\n"


E1000E = Nic("e1000e", "0000:00:03.0", "52:54:00:00:00:01", "192.0.2.1")
E1000 = Nic("e1000", "0000:00:04.0", "52:54:00:00:00:02", "192.0.2.2")


@functools.cache
def prefer_the_wire():
    """The kernel would hand RoCE packets between its own addresses over in memory."""
    for setting in ("accept_local", "arp_ignore"):
        Path("/proc/sys/net/ipv4/conf/all", setting).write_text("1")
    sh("ip -batch -", input=f"""rule add pref 100 lookup local
        rule del pref 0
        rule add pref 10 iif lo ipproto udp to {E1000.ip} lookup 10
        rule add pref 11 iif lo ipproto udp to {E1000E.ip} lookup 11\n""")


def bring_up_nics():
    prefer_the_wire()
    sh("ip -batch -", input="".join(
        f"""address replace {nic.ip}/24 dev {nic.netdev}
        link set {nic.netdev} up
        route replace {peer.ip} dev {nic.netdev} table {table}
        neighbour replace {peer.ip} lladdr {peer.mac} dev {nic.netdev}\n"""
        for nic, peer, table in ((E1000E, E1000, 10), (E1000, E1000E, 11))))
    wait_for(lambda: E1000E.is_up() and E1000.is_up(), "the NICs' links")
    return E1000E, E1000


class Wire:
    def __init__(self, nics):
        self.nics = nics
        self.add(0)
        self.add(1)

    def add(self, end):
        sh(f"rdma link add rxe{end} type rxe netdev {self.nics[end].netdev}")

    def remove(self):
        for device in list(DEVICES.iterdir()):
            if (device / "parent").exists():  # Only Soft-RoCE has it, and a test may have renamed the link.
                sh(f"rdma link delete {device.name}")

    def ping_pong(self, rounds, client="rxe0", server="rxe1"):
        """Round trips of 512 bytes. Each adds 1 to rdma_sends at both ends."""
        options = f"-g 1 -s 512 -n {rounds}"
        with subprocess.Popen(f"ibv_rc_pingpong -d {server} {options}".split(), stdout=subprocess.DEVNULL) as far_end:
            try:
                listening = f":{18515:04X} 00000000:0000 0A"
                wait_for(lambda: listening in Path("/proc/net/tcp").read_text(), "the ping-pong server")
                sh(f"ibv_rc_pingpong -d {client} {options} 127.0.0.1")
                assert far_end.wait(product.PATIENCE) == 0
            finally:
                far_end.kill()


class Stub:
    """See ibstub.c for its parameters."""

    PARAMETERS = Path("/sys/module/ibstub/parameters")

    def load(self, **parameters):
        sh("insmod /run/lab/ibstub.ko " + " ".join(f"{name}={value}" for name, value in parameters.items()))

    def unload(self):
        if self.PARAMETERS.exists():
            self.set(block=0)
            sh("rmmod ibstub")

    def set(self, **parameters):
        for name, value in parameters.items():
            (self.PARAMETERS / name).write_text(str(value))

    def get(self, name):
        return int((self.PARAMETERS / name).read_text())

    def bind_qp(self, number, port="stub0/1"):
        """Makes a QP that this process owns, and binds it to a new counter set, numbered `number` modulo 100."""
        self.set(add_qp=number)
        sh(f"rdma statistic qp bind link {port} lqpn {number}")


@contextmanager
def watching(directory, *args):
    """A running `dump`, whose `sees` waits until the newest frame of a stream satisfies a condition."""
    with product.running(directory, "dump", "--format", "jsonl", "--period", "100ms", *args) as process:

        def sees(stream, holds=lambda values: True):
            seen = len(process.frames())

            def newest():
                nonlocal seen
                frames = process.frames()
                fresh, seen = [frame for frame in frames[seen:] if frame["stream"] == stream], len(frames)
                return fresh and holds(fresh[-1]["values"]) and fresh[-1]

            return process.wait_for(newest, f"a certain frame of {stream}")

        process.sees = sees
        yield process
