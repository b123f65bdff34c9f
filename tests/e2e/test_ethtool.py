"""The ethtool source on veths, in a network namespace of the test's own."""
import ctypes
import os
import subprocess

import pytest

from support.product import PATIENCE, dump, rdmascope, running

PACKETS = "rx_queue_0_xdp_packets"
SEND = """
import socket, sys
with socket.socket(socket.AF_PACKET, socket.SOCK_RAW) as raw:
    raw.bind(("far", 0))
    for _ in range(int(sys.argv[1])):
        raw.send(b"\\xff" * 6 + b"\\x02" * 6 + b"\\x88\\xb5" + bytes(50))
"""


class Namespace:
    """Its /sys is still the host's, as after a bare `unshare --net`."""

    def __init__(self, pid):
        self._pid = pid
        self.inside = {"preexec_fn": self._enter}

    def _enter(self):
        for kind in ("user", "net"):
            assert ctypes.CDLL(None).setns(os.open(f"/proc/{self._pid}/ns/{kind}", os.O_RDONLY), 0) == 0

    def run(self, *command):
        return subprocess.run(command, check=True, text=True, stdout=subprocess.PIPE, timeout=PATIENCE,
                              **self.inside).stdout

    def add_pair(self):
        # A veth counts only what it receives through NAPI, which GRO turns on for a peer without TSO.
        self.run("sh", "-ec", """PATH=$PATH:/usr/sbin
            ip link add near numrxqueues 2 numtxqueues 2 type veth peer name far numrxqueues 2 numtxqueues 2
            for end in near far; do
                ethtool -L $end rx 1 tx 1
                ethtool -K $end gro on tso off
                ip link set $end addrgenmode none up
            done""")

    def send(self, count):
        self.run("/usr/bin/python3", "-c", SEND, str(count))

    def statistics(self, netdev):
        rows = (line.split(":") for line in self.run("/usr/sbin/ethtool", "-S", netdev).splitlines()[1:])
        return {name.strip(): int(value) for name, value in rows}


@pytest.fixture
def network():
    with subprocess.Popen(["unshare", "--map-root-user", "--net", "sh", "-c", "echo && exec cat"],
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        if not holder.stdout.readline():
            pytest.skip("this machine does not allow user namespaces")
        namespace = Namespace(holder.pid)
        namespace.add_pair()
        yield namespace


def watch(network, directory, pattern):
    return running(directory, "dump", "--format", "jsonl", "--device", pattern, "--period", "20ms", **network.inside)


def test_a_veth_named_with_device_gives_what_ethtool_prints(network):
    network.send(25)
    (frame,) = dump("--device", "near", "--count", 1, **network.inside)
    assert (frame["stream"], frame["values"][PACKETS]) == ("near/1/ethtool", 25)
    assert frame["values"] == network.statistics("near")


def test_a_netdev_without_statistics_is_refused_with_the_reason(network):
    assert "no ethtool statistics" in rdmascope("dump", "--device", "lo", status=1, **network.inside).stderr


def test_values_stay_under_their_names_when_a_change_of_queues_moves_them(network, tmp_path):
    network.send(7)
    with watch(network, tmp_path, "near") as reader:
        reader.wait_for(reader.frames, "a frame")
        for channels in (("rx", "2"), ("tx", "2"), ("rx", "1")):
            network.run("/usr/sbin/ethtool", "-L", "near", *channels)
            expected = network.statistics("near")
            reader.wait_for_frame(lambda frame: frame["values"] == expected, "the new set", after=len(reader.frames()))
        for frame in reader.frames():
            counted = {name for name, value in frame["values"].items() if value}
            assert counted <= {"peer_ifindex", PACKETS, "rx_queue_0_xdp_bytes"}


def test_totals_continue_over_a_rename_and_a_new_netdev_of_the_name_is_a_reset(network, tmp_path):
    def sees(device, packets, flags=()):
        reader.wait_for_frame(lambda frame: (frame["device"], frame["values"][PACKETS]) == (device, packets) and
                              set(flags) <= set(frame["flags"].get(PACKETS, [])), f"{packets} packets on {device}")

    network.send(7)
    with watch(network, tmp_path, "near*") as reader:
        sees("near", 7)
        network.run("ip", "link", "delete", "near")
        network.add_pair()
        sees("near", 7, ["reset"])
        network.run("sh", "-ec", "ip link set near down; ip link set near name nearer; ip link set nearer up")
        network.send(2)
        sees("nearer", 9)


def test_a_live_netdev_is_not_read_for_a_copy_of_sysfs_that_has_its_name(network, tmp_path):
    tree = tmp_path / "class/infiniband/mlx5_0/ports/1"
    for path, text in (("hw_counters/np_cnp_sent", 1), ("gid_attrs/ndevs/0", "near")):
        (tree / path).parent.mkdir(parents=True)
        (tree / path).write_text(f"{text}\n")
    result = rdmascope("dump", "--sysfs-root", tmp_path, "--source", "ethtool", "--count", 1, status=1,
                       **network.inside)
    assert "near: it is not a live netdev" in result.stderr
