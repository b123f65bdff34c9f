"""The ways in which sysfs has broken other counter readers."""
import csv
import errno
import json
import os
import resource
import shutil
import subprocess
from contextlib import contextmanager

import pytest

from support.product import BUILD, command, dump, engine, rdmascope, running, wait_for
from support.sysfs_tree import PMA_TRAFFIC, SysfsTree, port, zeros


@pytest.fixture
def tree(tmp_path):
    return SysfsTree(tmp_path / "sys")


def first_frames(tree, *args, **options):
    return {frame["stream"]: frame for frame in dump("--sysfs-root", tree, "--count", 1, *args, **options)}


def first_frame(tree):
    (frame,) = first_frames(tree).values()
    return frame


class Watch:
    """A running `dump`, under support/failing_reads.c."""

    def __init__(self, process, log):
        self.process, self._log, self._seen = process, log, 0

    def next_frame(self, matches, what="a frame"):
        """Looks at the frames from the last one that this found on."""
        frame = self.process.wait_for_frame(matches, what, after=self._seen)
        self._seen = self.process.frames().index(frame)
        return frame

    def until(self, counter, total, device=None):
        return self.next_frame(lambda frame: device in (None, frame["device"]) and frame["values"][counter] == total,
                               f"{counter} to be {total}")

    def more_frames(self, count):
        wanted = len(self.process.frames()) + count
        self.process.wait_for(lambda: len(self.process.frames()) >= wanted, "more frames")

    def totals(self, counter, device=None):
        """Each total that was shown, in order."""
        values = [frame["values"][counter] for frame in self.process.frames() if device in (None, frame["device"])]
        return [value for value in dict.fromkeys(values) if value is not None]

    def flags(self, counter):
        return {flag for frame in self.process.frames() for flag in frame["flags"].get(counter, [])}

    def failed_reads(self):
        return len(self._log.read_text().splitlines())


def failing_reads(tree):
    log = tree.root.parent / "failures"
    log.touch()
    double = BUILD / "tests/support/libfailing_reads.so"
    return log, {**os.environ, "LD_PRELOAD": str(double), "FAILING_READS_LOG": str(log)}


@contextmanager
def watching(tree, *args):
    log, env = failing_reads(tree)
    with running(tree.root.parent, "dump", "--format", "jsonl", "--sysfs-root", tree, *args, env=env) as process:
        process.wait_for(process.frames, "the first frame")
        yield Watch(process, log)


@pytest.mark.parametrize("text", ["N/A (no PMA)", "", "-1", str(2**64)])
def test_text_for_a_number_is_missing_and_not_zero(tree, text):
    tree.add_mlx5(values={"port_rcv_data": text, "port_xmit_data": 5})
    frame = first_frame(tree)
    assert frame["values"]["port_rcv_data"] is None
    assert (frame["roles"]["rx_bytes"], frame["roles"]["tx_bytes"]) == (None, 20)
    assert frame["flags"] == {"port_rcv_data": ["missing"]}


@pytest.mark.parametrize("error", [errno.EINVAL, errno.EOPNOTSUPP, errno.EACCES, errno.ENODEV])
def test_a_failing_file_is_missing_alone_logged_once_and_retried_seldom(tree, error):
    tree.add_mlx5(values={"out_of_buffer": f"!{error}"})
    with watching(tree, "--period", "2ms") as watch:
        watch.more_frames(100)
    assert all(frame["flags"] == {"out_of_buffer": ["missing"]} for frame in watch.process.frames())
    assert len([line for line in watch.process.stderr.splitlines() if "out_of_buffer" in line]) == 1
    assert watch.failed_reads() < 30


def test_a_fifo_or_directory_among_the_counters_blocks_nothing(tree):
    device = tree.add("dev0", port(hw_counters={"good": 1, "folder": {}}))
    os.mkfifo(device.path / "ports/1/hw_counters/pipe")
    os.mkfifo(device.path / "fw_ver")
    assert first_frame(tree)["values"] == {"good": 1, "pipe": None}


def test_identity_files_are_optional(tree):
    tree.add("bare", port(hw_counters={"x": 1}, rate=None, state=None, link_layer=None), node_type=None)
    tree.add("odd", port(hw_counters={"x": 2}, rate="fast (4X)"))
    tree.add("unreadable", port(hw_counters={"x": 3}, rate=f"!{errno.EINVAL}"))
    _, env = failing_reads(tree)
    assert [frame["values"]["x"] for _, frame in sorted(first_frames(tree, env=env).items())] == [1, 2, 3]
    devices = json.loads(rdmascope("list", "--json", "--sysfs-root", tree, env=env).stdout)
    assert [device["ports"][0]["rate_bps"] for device in devices] == [None] * 3


def test_device_wide_and_numerous_and_oddly_named_counters_are_all_read(tree):
    names = [f"counter{i}" for i in range(700)] + ["RNR sent", 'a"b,c', "TxWait[VL0]", "zähler", "back\\slash"]
    values = {name: value for value, name in enumerate(names)}
    tree.add("hfi1_0", port(hw_counters=values), hw_counters={"keep_alive_rcvd": 9, "lifespan": 10})
    frames = first_frames(tree)
    assert frames["hfi1_0/1/sysfs"]["values"] == values
    assert (frames["hfi1_0/-/sysfs"]["port"], frames["hfi1_0/-/sysfs"]["values"]) == (None, {"keep_alive_rcvd": 9})
    text = rdmascope("dump", "--format", "csv", "--sysfs-root", tree, "--count", 1).stdout
    assert set(names) <= {cell for row in csv.reader(text.splitlines()) for cell in row}


def test_one_name_in_two_groups_is_two_counters(tree):
    tree.add("dev0", port({"link_downed": 1}, {"link_downed": 2}))
    assert first_frame(tree)["values"] == {"link_downed": 1, "hw_counters/link_downed": 2}


def test_pma_data_is_four_bytes_at_any_lane_count_and_efa_bytes_are_bytes(tree):
    tree.add("wide", port({"port_rcv_data": 1000}, rate="300 Gb/sec (12X EDR)"))
    tree.add("narrow", port({"port_rcv_data": 1000}, rate="25 Gb/sec (1X EDR)"))
    tree.add("rdmap0s6", port(hw_counters={"tx_bytes": 1000}), node_type="7: unspecified")
    assert {frame["device"]: frame["roles"] for frame in first_frames(tree).values()} == {
        "wide": {"rx_bytes": 4000}, "narrow": {"rx_bytes": 4000}, "rdmap0s6": {"tx_bytes": 1000}}


def test_totals_continue_across_a_rename(tree):
    device = tree.add_mlx5("mlx5_0", {"out_of_buffer": 2**32 - 1})
    with watching(tree) as watch:
        device.set("out_of_buffer", 4)
        watch.until("out_of_buffer", 2**32 + 4)
        device.rename("ibp202s0")
        watch.until("out_of_buffer", 2**32 + 4, "ibp202s0")
        device.set("out_of_buffer", 6)
        watch.until("out_of_buffer", 2**32 + 6, "ibp202s0")
    assert "reset" not in watch.flags("out_of_buffer")


def test_hidden_counters_are_explained_and_other_devices_are_read(tree):
    tree.add_mlx5()
    tree.add("bare", port())
    tree.add("portless", None)
    (tree.devices / "dangling").symlink_to("../../devices/nowhere")
    result = rdmascope("dump", "--format", "jsonl", "--sysfs-root", tree, "--count", 1)
    assert [json.loads(line)["device"] for line in result.stdout.splitlines()] == ["mlx5_0"]
    for name in ("bare", "portless", "dangling"):
        (line,) = [line for line in result.stderr.splitlines() if f"/{name}" in line]
        assert "hidden" in line and "mount" in line


def test_a_stuck_counter_is_flagged_from_the_first_frame_and_a_wider_one_is_not(tree):
    stuck = {"port_xmit_wait": 2**32 - 1, "port_xmit_discards": 65535, "link_downed": 255,
             "excessive_buffer_overrun_errors": 15}
    tree.add_mlx5(values={**stuck, "port_rcv_data": 2**32 - 1, "symbol_error": 255, "out_of_buffer": 2**32 - 1})
    assert first_frame(tree)["flags"] == {name: ["saturated"] for name in stuck}


def test_traffic_of_unknown_width_is_flagged_if_it_stops_at_32_bits_and_counted_if_it_passes(tree):
    stopping, passing = (tree.add(name, port({**zeros(PMA_TRAFFIC), "port_rcv_data": 2**32 - 9}))
                         for name in ("stopping", "passing"))
    with watching(tree) as watch:
        passing.set("port_rcv_data", 2**32 + 9)
        assert watch.until("port_rcv_data", 2**32 + 9, "passing")["flags"] == {}
        stopping.set("port_rcv_data", 2**32 - 1)
        assert watch.until("port_rcv_data", 2**32 - 1, "stopping")["flags"] == {"port_rcv_data": ["saturated"]}


def test_an_error_counter_that_outgrows_its_field_is_not_cut_short(tree):
    device = tree.add_mlx5(values={"link_downed": 250})
    with watching(tree) as watch:
        device.set("link_downed", 260)
        assert "saturated" not in watch.until("link_downed", 260)["flags"].get("link_downed", [])


def test_a_narrow_counter_in_a_wide_file_wraps_across_a_failed_read(tree):
    device = tree.add_mlx5(values={"out_of_buffer": 4294967290})
    with watching(tree) as watch:
        device.set("out_of_buffer", f"!{errno.EINVAL}")
        watch.until("out_of_buffer", None)
        device.set("out_of_buffer", 5)
        watch.until("out_of_buffer", 4294967290 + 11)
    assert "reset" not in watch.flags("out_of_buffer")


def test_a_failed_read_keeps_the_baseline_so_that_rates_span_it(tree):
    device = tree.add("dev0", port(hw_counters={"sent": 100}))
    with watching(tree) as watch:
        device.set("sent", f"!{errno.EIO}")
        watch.until("sent", None)
        device.set("sent", 300)
        watch.until("sent", 300)
    assert watch.totals("sent") == [100, 300] and watch.flags("sent") == {"missing"}


def test_large_values_are_exact(tree):
    tree.add_mlx5(values={"port_rcv_data": 2**63 + 1, "np_cnp_sent": 2**53 + 1})
    frame = first_frame(tree)
    assert (frame["values"]["np_cnp_sent"], frame["roles"]["rx_bytes"]) == (2**53 + 1, 4 * (2**63 + 1))
    text = rdmascope("dump", "--format", "csv", "--sysfs-root", tree, "--count", 1).stdout
    assert {str(2**63 + 1), str(2**53 + 1)} <= {cell for row in csv.reader(text.splitlines()) for cell in row}


def test_a_reset_by_someone_else_is_flagged_and_loses_no_total(tree):
    device = tree.add_mlx5(values={"symbol_error": 500})
    with watching(tree) as watch:
        device.set("symbol_error", 0)
        reset = watch.next_frame(lambda frame: frame["flags"].get("symbol_error") == ["reset"], "the reset")
        device.set("symbol_error", 3)
        watch.until("symbol_error", 503)
    assert reset["values"]["symbol_error"] == 500 and watch.totals("symbol_error") == [500, 503]


def test_a_bond_that_carries_more_than_its_rate_is_believed(tree):
    device = tree.add("mlx5_bond_0", port({"port_rcv_data": 2**40}, rate="200 Gb/sec (2X NDR)"))
    words = 372 * 10**9 // 8 // 4 // 5  # In a period.
    with watching(tree, "--period", "200ms") as watch:
        device.set("port_rcv_data", 2**40 + words)
        assert watch.until("port_rcv_data", 2**40 + words)["flags"] == {}


def test_only_what_is_selected_is_ever_opened(tree, tmp_path):
    tree.add_mlx5("mlx5_0")
    excluded = tree.add_mlx5("mlx5_1")
    trace = tmp_path / "trace"
    subprocess.run(["strace", "-f", "-y", "-e", "trace=open,openat", "-o", trace, *command(
        "dump", "--sysfs-root", tree, "--exclude", "mlx5_1", "--counters", "rx_bytes", "--count", 2)],
        check=True, capture_output=True, timeout=60)
    opened = [line for line in trace.read_text().splitlines() if str(tree) in line]
    for forbidden in ("mlx5_1", str(excluded.path), "O_RDWR", "O_WRONLY"):
        assert not [line for line in opened if forbidden in line]
    assert any("port_rcv_data" in line for line in opened) and not any("symbol_error" in line for line in opened)


def test_a_device_whose_every_read_fails_is_retried_with_back_off(tree):
    tree.add("good", port(hw_counters={"x": 1}))
    restricted = tree.add("restricted", port(hw_counters={"x": f"!{errno.EPERM}"}))
    with watching(tree, "--period", "2ms") as watch:
        watch.more_frames(200)
        assert watch.failed_reads() < 40
        restricted.set("x", 7)
        watch.until("x", 7, "restricted")


def test_a_read_that_never_returns_stalls_only_its_own_device(tree, tmp_path):
    tree.add_mlx5("good")
    stuck = tree.add_mlx5("stuck")
    log, env = failing_reads(tree)
    with engine(tmp_path, "--sysfs-root", tree, "--period", "10ms", env=env) as publisher:
        dump("--ring", publisher.ring, "--device", "stuck", "--count", 1)
        stuck.set("port_rcv_data", "!block")
        wait_for(log.read_text, "the read to block")
        assert len(dump("--ring", publisher.ring, "--device", "good", "--count", 10)) == 10
        wait_for(lambda: "stalled" in rdmascope("pma", "stuck/1", "--ring", publisher.ring).stderr, "the stall to show")
        assert publisher.stop() == 0


@pytest.mark.parametrize("limit", [128, 300])
def test_more_files_than_descriptors_are_all_read(tree, limit):
    for number in range(12):
        tree.add_mlx5(f"mlx5_{number}", {"np_cnp_sent": number})
    frames = first_frames(tree, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (limit, limit)))
    assert sorted(frame["values"]["np_cnp_sent"] for frame in frames.values()) == list(range(12))
    assert all(frame["flags"] == {} for frame in frames.values())


def test_a_device_that_returns_is_a_reset_and_leaks_no_descriptor(tree):
    tree.add_mlx5("steady", {"out_of_buffer": 1})
    device = tree.add_mlx5("mlx5_0", {"out_of_buffer": 1000})
    with watching(tree) as watch:
        def descriptors():
            return len(os.listdir(f"/proc/{watch.process.popen.pid}/fd"))

        watch.until("out_of_buffer", 1000, "mlx5_0")
        before = descriptors()
        for returns in (1, 2, 3):
            device.remove()
            device = tree.add_mlx5("mlx5_0", {"out_of_buffer": 5})
            assert "reset" in watch.until("out_of_buffer", 1000 + 5 * returns, "mlx5_0")["flags"]["out_of_buffer"]
        wait_for(lambda: descriptors() <= before, "the old descriptors to be closed")
    assert watch.totals("out_of_buffer", "mlx5_0") == [1000, 1005, 1010, 1015]
    assert all(frame["flags"] == {} for frame in watch.process.frames() if frame["device"] == "steady")


def test_a_plain_file_that_is_replaced_or_removed_is_followed(tree):
    device = tree.add("dev0", port(hw_counters={"x": 1, "y": 1}))
    path = device.file("x")
    with watching(tree) as watch:
        (tree.root / "new").write_text("2\n")
        shutil.move(tree.root / "new", path)
        watch.until("x", 2)
        path.unlink()
        assert watch.until("x", None)["values"]["y"] == 1
        path.write_text("3\n")
        watch.until("x", 3)
