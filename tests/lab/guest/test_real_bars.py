"""The BAR source on the BARs of QEMU's e1000e and e1000, beside their real drivers."""
import socket
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from rig import E1000, E1000E, ethtool_statistics, rdma_statistic
from support.product import command, dump, engine, rdmascope, running, wait_for


def latest(reader):
    """The newest total of each counter that `reader` has printed, by stream."""
    totals = {}
    for frame in reader.frames():
        totals.setdefault(frame["stream"], {}).update(frame["values"])
    return totals


def send_frames(sender, receiver, count):
    local_experiment = b"\x88\xb5"
    frame = bytes.fromhex((receiver.mac + sender.mac).replace(":", "")) + local_experiment
    with socket.socket(socket.AF_PACKET, socket.SOCK_RAW) as raw:
        raw.bind((sender.netdev, 0))
        for _ in range(count):
            raw.send(frame.ljust(100, b"\0"))


class Tap:
    """Counts the frames that the kernel hands to a NIC or takes from it, without asking the NIC."""

    def __init__(self, nic):
        every_protocol, receive_buffer_force = 3, 33
        self._socket = socket.socket(socket.AF_PACKET, socket.SOCK_RAW | socket.SOCK_NONBLOCK)
        self._socket.setsockopt(socket.SOL_SOCKET, receive_buffer_force, 64 << 20)
        self._socket.bind((nic.netdev, every_protocol))
        self._sent = 0

    def sent(self):
        try:
            while True:
                self._sent += self._socket.recvfrom(1)[1][2] == socket.PACKET_OUTGOING
        except BlockingIOError:
            return self._sent


@contextmanager
def unbound(nic):
    """Yields a function that binds the driver again."""
    driver = Path("/sys/bus/pci/drivers", nic.driver)

    def bind():
        if not (driver / nic.pci_address).exists():
            (driver / "bind").write_text(nic.pci_address)

    (driver / "unbind").write_text(nic.pci_address)
    try:
        yield bind
    finally:
        bind()


@pytest.mark.iomem("relaxed")
def test_a_separate_reader_agrees_with_iproute2_and_the_bar_plus_its_driver_count_every_frame(wire, tmp_path):
    drained_before = ethtool_statistics(E1000E.netdev)["tx_packets"]
    tap = Tap(E1000E)
    polling = ["--device", "rxe0", "--source", "bar,sysfs", "--allow-clear-on-read", "--period", "100ms"]
    with (engine(tmp_path, *polling) as writer,
          running(tmp_path, "dump", "--format", "jsonl", "--ring", writer.ring) as reader):
        reader.wait_for(lambda: {"rxe0/1/bar", "rxe0/1/sysfs"} <= latest(reader).keys(), "both streams")
        wire.ping_pong(300)

        def from_sysfs():
            return {name: value for stream, values in latest(reader).items() if "/sysfs" in stream
                    for name, value in values.items()}

        reader.wait_for(lambda: from_sysfs() == rdma_statistic("rxe0/1"), "the totals of `rdma statistic`")
        assert from_sysfs()["rdma_sends"] == 300
        assert tap.sent() >= from_sysfs()["sent_pkts"] >= 600

        def by_both():
            drained = ethtool_statistics(E1000E.netdev)["tx_packets"] - drained_before
            return latest(reader)["rxe0/1/bar"]["tx_packets"] + drained

        reader.wait_for(lambda: by_both() == tap.sent(), "the two readers' counts to add up to the frames sent")
        assert latest(reader)["rxe0/1/bar"]["tx_packets"] > 0


@pytest.mark.iomem("relaxed")
def test_the_e1000s_bar_and_its_driver_together_count_every_frame(nics, tmp_path):
    before = ethtool_statistics(E1000.netdev)
    tap = Tap(E1000)
    polling = ["--device", E1000.pci_address, "--source", "bar", "--allow-clear-on-read", "--period", "50ms"]
    with running(tmp_path, "dump", "--format", "jsonl", *polling) as reader:
        reader.wait_for(reader.frames, "the first frame")

        def by_both(name):
            return reader.frames()[-1]["values"][name] + ethtool_statistics(E1000.netdev)[name] - before[name]

        # The driver drains every two seconds, so it cannot have them all.
        while reader.frames()[-1]["values"]["tx_packets"] == 0:
            send_frames(E1000, E1000E, 100)
        reader.wait_for(lambda: by_both("tx_packets") == tap.sent(), "the counts to add up to the frames sent")
        assert by_both("tx_bytes") >= 100 * tap.sent()


@pytest.mark.iomem("relaxed")
def test_without_the_flag_no_command_takes_a_count_from_the_driver(wire):
    before = ethtool_statistics(E1000E.netdev)["tx_packets"]
    tap = Tap(E1000E)
    for arguments in (["list"], ["doctor"], ["dump", "--count", 2, "--period", "50ms"]):
        with subprocess.Popen(command(*arguments, "--device", "rxe0"), stdout=subprocess.DEVNULL) as process:
            while process.poll() is None:
                send_frames(E1000E, E1000, 1)
                with suppress(subprocess.TimeoutExpired):
                    process.wait(0.02)
        assert process.returncode == 0
    wait_for(lambda: ethtool_statistics(E1000E.netdev)["tx_packets"] - before == tap.sent(), "the driver's count")


@pytest.mark.iomem("strict")
def test_a_mapping_that_strict_iomem_refuses_names_the_remedy_and_the_next_source_serves(wire):
    result = rdmascope("dump", "--format", "jsonl", "--count", 1, "--device", "rxe0", "--allow-clear-on-read")
    assert "iomem=relaxed" in result.stderr
    assert '"sent_pkts"' in result.stdout and '"source":"bar"' not in result.stdout


@pytest.mark.iomem("strict")
def test_a_user_who_is_not_root_is_told_so():
    nobody = 65534
    polling = ["--device", E1000.pci_address, "--source", "bar", "--allow-clear-on-read"]
    with open(command()[0], "rb") as program:  # The build may be in a folder that only root can enter.
        result = rdmascope("dump", "--count", 1, *polling, status=1, user=nobody, cwd="/",
                           executable=f"/proc/self/fd/{program.fileno()}", pass_fds=[program.fileno()])
    assert "permission denied; run as root" in result.stderr


@pytest.mark.iomem("strict")
def test_a_driver_that_binds_takes_the_bar_away_without_a_crash_or_a_spike(tmp_path):
    polling = ["--device", E1000.pci_address, "--source", "bar", "--period", "20ms", "--counters", "tx_packets"]
    with unbound(E1000) as bind:
        assert dump(*polling, "--count", 1)[0]["stream"] == f"{E1000.pci_address}/1/bar"  # No driver, so no flag.
        with running(tmp_path, "dump", "--format", "jsonl", *polling, "--allow-clear-on-read") as reader:
            reader.wait_for(reader.frames, "the first frame")
            bind()
            reader.wait_for(lambda: "SIGBUS" in reader.stderr, "the cause")
            reader.wait_for(lambda: "boot with iomem=relaxed" in reader.stderr, "a new mapping to be refused")
            assert {frame["values"]["tx_packets"] for frame in reader.frames()} <= {0, None}
            assert reader.stop() == 0
