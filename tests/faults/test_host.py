"""A host that is short of space or descriptors, consumers that stop reading, reads that hang, and very many ports."""
import fcntl
import json
import os
import resource
import select
import signal
import struct
import subprocess
import time
from contextlib import ExitStack, contextmanager
from itertools import pairwise
from pathlib import Path

import pytest

from support.bar_tree import RESET_STATUS, Nic
from support.capture_format import Capture
from support.product import BUILD, PATIENCE, command, dump, engine, rdmascope, running, wait_for
from support.sysfs_tree import SysfsTree, port

STOPPED_OFFSET = 256
WRAP = 2**32


@pytest.fixture
def tree(tmp_path):
    return SysfsTree(tmp_path / "sys")


@pytest.fixture
def blocking(tmp_path):
    """Options under which a counter that holds "!block" does not return, and a function that waits for that."""
    log = tmp_path / "failed-reads"
    log.touch()
    env = os.environ | {"LD_PRELOAD": str(BUILD / "tests/support/libfailing_reads.so"), "FAILING_READS_LOG": str(log)}
    return {"env": env}, lambda: wait_for(log.read_text, "a read to block")


class SmallDisk:
    """A mount namespace with a tmpfs of its own on /dev/shm. `enter` runs a program inside it."""

    def __init__(self, pid):
        self.path = Path(f"/proc/{pid}/root/dev/shm")
        self.enter = ["nsenter", "--target", str(pid), "--mount"]

    def fill(self):
        with pytest.raises(OSError, match="No space"), (self.path / "ballast").open("ab", buffering=0) as ballast:
            while ballast.write(bytes(4096)):
                pass

    def free(self):
        (self.path / "ballast").unlink()

    def run(self, *args):
        return subprocess.run([*self.enter, *command(*args)], capture_output=True, text=True, timeout=PATIENCE)


@pytest.fixture
def small_shm(tmp_path):
    if tmp_path.is_relative_to("/dev/shm"):
        pytest.skip("the test's own files are in /dev/shm, where the mount would hide them")
    script = "mount -t tmpfs -o size=2M,mode=1777 small /dev/shm && echo mounted && exec cat"
    with subprocess.Popen(["unshare", "--mount", "sh", "-c", script], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as holder:
        if not holder.stdout.readline():
            pytest.skip("this user may not mount a tmpfs in a namespace")
        yield SmallDisk(holder.pid)


def marked_stopped(directory):
    return {path.name: struct.unpack_from("<Q", path.read_bytes(), STOPPED_OFFSET) == (1,)
            for path in directory.glob("*.ring")}


def shows(reader, device, counter, total):
    return reader.wait_for_frame(lambda frame: (frame["device"], frame["values"].get(counter)) == (device, total),
                                 f"{counter} of {device} to be {total}", after=len(reader.frames()))


def totals(reader, device, counter):
    values = [frame["values"].get(counter) for frame in reader.frames() if frame["device"] == device]
    return [value for value in dict.fromkeys(values) if value is not None]


def test_a_full_dev_shm_is_explained_and_leaves_nothing_behind(small_shm):
    small_shm.fill()
    result = small_shm.run("dump", "--demo", "--count", 1)
    assert result.returncode == 1 and "No space left" in result.stderr and "--shm-size" in result.stderr
    assert os.listdir(small_shm.path) == ["ballast"]


def test_when_dev_shm_fills_up_streams_go_on_and_a_new_device_waits_for_room(tree, tmp_path, small_shm):
    first = tree.add_mlx5("first")
    polling = "--sysfs-root", tree, "--counters", "np_cnp_sent"
    with running(tmp_path, "dump", *polling, wrapper=small_shm.enter) as reader:
        shows(reader, "first", "np_cnp_sent", 0)
        small_shm.fill()
        tree.add_mlx5("second", {"np_cnp_sent": 2})
        reader.wait_for(lambda: "No space left" in reader.stderr, "a complaint")
        first.set("np_cnp_sent", 1)
        shows(reader, "first", "np_cnp_sent", 1)
        small_shm.free()
        shows(reader, "second", "np_cnp_sent", 2)


def test_a_disk_that_fills_up_ends_the_recorder_and_harms_neither_its_blocks_nor_the_engine(tmp_path, small_shm):
    capture = small_shm.path / "run.rsc"
    with engine(tmp_path, "--demo", "--period", "1ms") as publisher:
        with running(tmp_path, "record", "--ring", publisher.ring, "-o", capture) as recorder:
            written = recorder.wait_for(lambda: capture.exists() and len(Capture(capture).frames()), "a block")
            small_shm.fill()
            assert recorder.popen.wait(PATIENCE) == 1 and "No space left" in recorder.stderr
        assert len(dump("--ring", publisher.ring, "--count", 1)) == 4
    assert len(rdmascope("export", capture, "--format", "csv", "-o", "-").stdout.splitlines()) > written


def blames_descriptors(log):
    """The words depend on whether they ran out during a probe or during a read."""
    return "Too many open files" in log or "no descriptor left" in log


@pytest.mark.parametrize("limit", [4, 5, 6, 8, 10, 12, 16, 20, 28])
def test_too_few_descriptors_give_right_values_or_name_the_cause(tree, limit):
    for number in range(3):
        tree.add_mlx5(f"mlx5_{number}", {"np_cnp_sent": number})
    result = subprocess.run(command("dump", "--sysfs-root", tree, "--count", 2), capture_output=True, text=True,
                            timeout=PATIENCE,
                            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (limit, limit)))
    frames = [json.loads(line) for line in result.stdout.splitlines()]
    assert result.returncode == (0 if frames else 1), result.stderr
    values = {(frame["device"], frame["values"].get("np_cnp_sent")) for frame in frames}
    assert all(value in (None, int(device[-1])) for device, value in values)
    assert values == {(f"mlx5_{number}", number) for number in range(3)} or blames_descriptors(result.stderr)


def test_running_out_of_descriptors_for_a_while_is_no_reset(tree, tmp_path):
    device = tree.add_mlx5(values={"np_cnp_sent": 500})
    with engine(tmp_path, "--sysfs-root", tree, "--counters", "np_cnp_sent") as publisher:
        with running(tmp_path, "dump", "--ring", publisher.ring) as reader:
            pid = publisher.popen.pid
            limits = resource.prlimit(pid, resource.RLIMIT_NOFILE)
            resource.prlimit(pid, resource.RLIMIT_NOFILE, (3, limits[1]))
            publisher.wait_for(lambda: blames_descriptors(publisher.stderr), "a complaint")
            device.set("np_cnp_sent", 501)
            shows(reader, "mlx5_0", "np_cnp_sent", 501)
            resource.prlimit(pid, resource.RLIMIT_NOFILE, limits)
            tree.add_mlx5("later")
            shows(reader, "later", "np_cnp_sent", 0)
            shows(reader, "mlx5_0", "np_cnp_sent", 501)
    assert not any(frame["flags"] for frame in reader.frames())


def test_a_ring_directory_that_is_deleted_again_and_again_comes_back_each_time(tree, tmp_path):
    device = tree.add_mlx5(values={"symbol_error": 500})
    with engine(tmp_path, "--sysfs-root", tree, "--counters", "symbol_error") as publisher:
        assert dump("--ring", publisher.ring, "--count", 1)[0]["values"]["symbol_error"] == 500
        device.set("symbol_error", 3)
        wait_for(lambda: dump("--ring", publisher.ring, "--count", 1)[0]["values"]["symbol_error"] == 503, "the reset")
        for number in range(3):
            publisher.ring.rename(tmp_path / f"deleted{number}")
            wait_for(lambda: list(publisher.ring.glob("*.ring")), "a new ring")
            assert dump("--ring", publisher.ring, "--count", 1)[0]["values"]["symbol_error"] == 503


def test_a_reader_does_not_take_a_deleted_directory_for_the_engines_end(tree, tmp_path):
    device = tree.add_mlx5()
    with (engine(tmp_path, "--sysfs-root", tree, "--counters", "symbol_error") as publisher,
          running(tmp_path, "dump", "--ring", publisher.ring) as reader):
        shows(reader, "mlx5_0", "symbol_error", 0)
        publisher.popen.send_signal(signal.SIGSTOP)
        publisher.ring.rename(tmp_path / "deleted")
        time.sleep(0.5)  # Time for the reader to go wrong.
        publisher.popen.send_signal(signal.SIGCONT)
        wait_for(lambda: list(publisher.ring.glob("*.ring")), "a new ring")
        device.set("symbol_error", 1)
        shows(reader, "mlx5_0", "symbol_error", 1)


@contextmanager
def blocked_on_a_pipe(*args):
    """A command whose consumer has stopped reading."""
    with subprocess.Popen(command(*args), stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            fcntl.fcntl(process.stdout, fcntl.F_SETPIPE_SZ, 4096)
            assert select.select([process.stdout], [], [], PATIENCE)[0]
            threads = Path(f"/proc/{process.pid}/task")
            wait_for(lambda: any("pipe_write" in (task / "wchan").read_text() for task in threads.iterdir()
                                 if task.exists()), "it to block")
            yield process
        finally:
            process.kill()


def test_a_consumer_that_has_stopped_reading_does_not_keep_dump_from_ending():
    with blocked_on_a_pipe("dump", "--demo", "--period", "1ms") as process:
        process.terminate()
        assert process.wait(PATIENCE) == 0


def test_a_signal_in_the_middle_of_a_write_splices_no_line():
    with blocked_on_a_pipe("dump", "--demo", "--period", "1ms") as process:
        process.terminate()
        lines = process.stdout.read().split(b"\n")[:-1]
    last = {}
    for frame in map(json.loads, lines):
        assert frame["seq"] == last.get(frame["stream"], -1) + 1 + frame["lost"]
        last[frame["stream"]] = frame["seq"]
    assert last


def test_a_recorder_waits_for_its_pipe_unless_the_signal_is_repeated():
    with blocked_on_a_pipe("record", "--demo", "--period", "1ms", "-o", "-") as process:
        wait_for(lambda: process.terminate() or process.poll() is not None, "a later signal to end it")
        assert process.returncode == -signal.SIGTERM


def test_a_closed_pipe_ends_a_recording_with_a_message():
    with blocked_on_a_pipe("record", "--demo", "--period", "1ms", "-o", "-") as process:
        process.stdout.close()
        assert process.wait(PATIENCE) == 1 and b"Broken pipe" in process.stderr.read()


def test_an_engine_outlives_the_reader_of_its_messages(tree, tmp_path):
    tree.add_mlx5()
    ring = tmp_path / "rings"
    with subprocess.Popen(command("run", "--sysfs-root", tree, "--ring", ring), stderr=subprocess.PIPE) as process:
        try:
            process.stderr.close()
            wait_for(lambda: list(ring.glob("*.ring")), "a ring")
            tree.add_mlx5("later")
            wait_for(lambda: list(ring.glob("later*.ring")), "the new device")
        finally:
            process.terminate()
    assert process.returncode == 0


def seconds_to_stop(process):
    start = time.monotonic()
    assert process.stop() == 0, process.stderr
    return time.monotonic() - start


@pytest.fixture
def stuck_device(tree, tmp_path, blocking):
    """The device "stuck", beside "good": options for a command, and a function that hangs its reads."""
    options, await_block = blocking
    tree.add_mlx5("good")
    stuck = tree.add_mlx5("stuck")

    def hang():
        stuck.set("np_cnp_sent", "!block")
        await_block()

    return options, hang


@pytest.mark.parametrize("mid_change", [False, True], ids=["at rest", "while its stream is being replaced"])
def test_with_a_read_that_never_returns_sigterm_marks_every_ring_stopped_within_two_seconds(
        tree, tmp_path, stuck_device, mid_change):
    options, hang = stuck_device
    with engine(tmp_path, "--sysfs-root", tree, "--counters", "np_cnp_sent", **options) as publisher:
        hang()
        if mid_change:
            (tree.devices / "stuck").rename(tmp_path / "away")
            publisher.wait_for(lambda: "stuck has gone" in publisher.stderr, "the change")
        assert seconds_to_stop(publisher) < 2
    stopped = marked_stopped(publisher.ring)
    assert all(stopped.values()) and len(stopped) >= 2 - mid_change


def test_with_a_read_that_never_returns_sigterm_closes_the_capture_within_two_seconds(tree, tmp_path, stuck_device):
    options, hang = stuck_device
    path = tmp_path / "run.rsc"
    with running(tmp_path, "record", "--sysfs-root", tree, "-o", path, **options) as recorder:
        recorder.wait_for(lambda: "recording" in recorder.stderr, "the recorder to start")
        hang()
        assert seconds_to_stop(recorder) < 2
    capture = Capture(path)
    assert capture.closed and capture.frames("good/1/sysfs")


def test_totals_survive_a_read_that_hangs_while_its_stream_is_replaced(tree, tmp_path, blocking):
    options, await_block = blocking
    device = tree.add_mlx5("before", {"out_of_buffer": WRAP - 10})
    with (engine(tmp_path, "--sysfs-root", tree, "--counters", "out_of_buffer", **options) as publisher,
          running(tmp_path, "dump", "--ring", publisher.ring) as reader):
        shows(reader, "before", "out_of_buffer", WRAP - 10)
        device.set("out_of_buffer", 5)
        shows(reader, "before", "out_of_buffer", WRAP + 5)
        device.set("out_of_buffer", "!block")
        await_block()
        (ring,) = publisher.ring.glob("*.ring")
        device.rename("after")
        wait_for(lambda: not ring.exists(), "the engine to give up on the read")
        device.set("out_of_buffer", 7)
        assert reader.wait_for_frame(lambda frame: frame["device"] == "after", "the new stream")["values"] == {
            "out_of_buffer": WRAP + 7}


def test_a_device_that_returns_under_the_kernels_name_before_it_gets_udevs_keeps_its_totals(tree, tmp_path):
    address = "0000:3b:00.0"
    device = tree.add_mlx5("rocep59s0", {"np_cnp_sent": 1000}, pci=address)
    with running(tmp_path, "dump", "--sysfs-root", tree, "--counters", "np_cnp_sent") as reader:
        shows(reader, "rocep59s0", "np_cnp_sent", 1000)
        device.remove()
        reader.wait_for(lambda: "has gone" in reader.stderr, "the removal")
        device = tree.add_mlx5("mlx5_0", {"np_cnp_sent": 5}, pci=address)
        shows(reader, "mlx5_0", "np_cnp_sent", 1005)
        device.rename("rocep59s0")
        shows(reader, "rocep59s0", "np_cnp_sent", 1005)
    assert totals(reader, "rocep59s0", "np_cnp_sent") == [1000, 1005]


def test_a_name_that_passes_to_another_device_is_flagged_and_no_frame_is_called_lost(tree, tmp_path):
    first, second = tree.add_mlx5("a", {"np_cnp_sent": 1000}), tree.add_mlx5("b", {"np_cnp_sent": 5})
    with running(tmp_path, "dump", "--sysfs-root", tree, "--counters", "np_cnp_sent", "--period", "20ms") as reader:
        reader.wait_for_frame(lambda frame: frame["device"] == "a" and frame["seq"] >= 30, "a head start")
        for total in (5, 1000):
            first.rename("aside")
            second.rename("a")
            first.rename("b")
            first, second = second, first
            shows(reader, "a", "np_cnp_sent", total)
    frames = [frame for frame in reader.frames() if frame["device"] == "a"]
    changes = [after["flags"] for before, after in pairwise(frames) if before["values"] != after["values"]]
    assert changes == [{"np_cnp_sent": ["uncertain"]}] * 2
    assert not any(frame["lost"] for frame in frames)


def test_counts_that_may_have_outlived_their_device_are_uncertain(tree, tmp_path):
    tree.add_mlx5(values={"link_downed": 3, "symbol_error": 9})
    with running(tmp_path, "dump", "--sysfs-root", tree, "--counters", "link_downed,symbol_error") as reader:
        shows(reader, "mlx5_0", "link_downed", 3)
        (tree.devices / "mlx5_0").unlink()
        reader.wait_for(lambda: "has gone" in reader.stderr, "the removal")
        tree.add_mlx5(values={"link_downed": 3, "symbol_error": 1})
        frame = reader.wait_for_frame(lambda frame: frame["values"]["symbol_error"] == 10, "its return")
    assert frame["flags"] == {"link_downed": ["reset", "uncertain"], "symbol_error": ["reset"]}


def test_an_engine_that_is_stopped_for_longer_than_a_wrap_says_so(tmp_path):
    nic = Nic(tmp_path / "sys")
    nic["ip4OutNoRoutes"] = 2**24 - 5
    with running(tmp_path, "dump", "--sysfs-root", nic.root, "--counters", "ip4OutNoRoutes,ip4InOctets",
                 "--period", "10ms") as reader:
        shows(reader, "irdma0", "ip4OutNoRoutes", 2**24 - 5)
        reader.popen.send_signal(signal.SIGSTOP)
        os.waitpid(reader.popen.pid, os.WUNTRACED)
        nic["ip4OutNoRoutes"], nic["ip4InOctets"] = 9, 10**9
        time.sleep(0.2)  # 24 bits of packets last 113 ms at 100 Gb/s.
        reader.popen.send_signal(signal.SIGCONT)
        shows(reader, "irdma0", "ip4OutNoRoutes", 2**24 + 9)
    assert totals(reader, "irdma0", "ip4InOctets") == [0, 10**9]
    assert any(frame["flags"].get("ip4OutNoRoutes") == ["uncertain"] for frame in reader.frames())


def test_a_first_read_that_is_late_is_used_without_another_survey(tree, tmp_path, blocking):
    options, _ = blocking
    log = tmp_path / "failed-reads"
    device = tree.add("slow", port(hw_counters={"x": "!block", "lifespan": "!5"}))  # Each survey fails on that once.
    with running(tmp_path, "dump", "--sysfs-root", tree, "--source", "sysfs", **options) as reader:
        reader.wait_for(lambda: "slow: sysfs: no answer for 10 s" in reader.stderr, "the silence to be reported")
        wait_for(lambda: log.read_text().count("\n") >= 2, "the read to block")
        device.set("x", 7)
        shows(reader, "slow", "x", 7)
    assert log.read_text().count("\n") == 2


def test_when_nothing_can_be_read_the_cause_comes_before_the_sources_that_never_apply(tree):
    tree.add("dev0", port())
    stderr = rdmascope("dump", "--sysfs-root", tree, status=1).stderr
    assert "no counter can be read. dev0: sysfs: " in stderr


def test_a_reset_while_another_source_stands_in_is_not_taken_for_a_wrap(tmp_path):
    nic = Nic(tmp_path / "sys")
    nic.write("infiniband/irdma0/ports/1/hw_counters/tcpRetransSegs", "0\n")
    nic["tcpRetransSegs"] = WRAP - 1000
    polling = "--sysfs-root", nic.root, "--counters", "tcpRetransSegs", "--period", "20ms"
    with running(tmp_path, "dump", *polling) as reader:
        shows(reader, "irdma0", "tcpRetransSegs", WRAP - 1000)
        nic.store(RESET_STATUS, 0xFFFFFFFF)
        shows(reader, "irdma0", "tcpRetransSegs", 0)
        seen = len(reader.frames())
        nic["tcpRetransSegs"] = 5
        nic.store(RESET_STATUS, 0x10)
        frame = reader.wait_for_frame(lambda frame: frame["source"] == "bar", "the BAR", after=seen)
    assert (frame["values"], frame["flags"]) == ({"tcpRetransSegs": WRAP - 995}, {"tcpRetransSegs": ["reset"]})


def test_128_ports_with_a_thousand_counters_each(tree, tmp_path):
    # Counter i is one file with 128 names, which is quick to make. Each port has one more, that is its own.
    shared = tree.add("template", port(hw_counters={f"c{i}": i for i in range(999)}))
    (tree.devices / "template").unlink()
    for number in range(128):
        counters = tree.add(f"dev{number}", port(hw_counters={"own": number})).path / "ports/1/hw_counters"
        for source in (shared.path / "ports/1/hw_counters").iterdir():
            os.link(source, counters / source.name)
    with engine(tmp_path, "--sysfs-root", tree, "--period", "5s") as publisher:
        wait_for(lambda: len(list(publisher.ring.glob("*.ring"))) == 128, "every port")
        frames = dump("--ring", publisher.ring, "--count", 1)
        assert publisher.stop() == 0
    assert list(marked_stopped(publisher.ring).values()) == [True] * 128
    expected = {f"c{i}": i for i in range(999)}
    assert {frame["device"]: frame["values"] for frame in frames} == {
        f"dev{number}": expected | {"own": number} for number in range(128)}


def test_256_devices_beside_six_busy_loops_all_start_unblamed_and_stop_within_two_seconds(tree, tmp_path):
    for number in range(256):
        tree.add_mlx5(f"mlx5_{number}", pci=f"0000:{number:02x}:00.0")
    with ExitStack() as stack:
        for _ in range(6):
            stack.callback(stack.enter_context(subprocess.Popen(["sh", "-c", "while :; do :; done"])).kill)
        with engine(tmp_path, "--sysfs-root", tree) as publisher:
            assert "publishing 512 streams" in publisher.stderr
            assert seconds_to_stop(publisher) < 2
    assert list(marked_stopped(publisher.ring).values()) == [True] * 512
    assert "warning" not in publisher.stderr and "firmware" not in publisher.stderr
