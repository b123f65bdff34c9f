"""`record` on a sysfs tree whose counters the tests move. Captures are read by an independent decoder."""
import os
import pty
import re
import resource
import select
import signal
import socket
import subprocess
import time
from contextlib import contextmanager

import pytest

from support.capture_format import MISSING, RESET, SATURATED, Capture
from support.product import BUILD, PATIENCE, command, engine, rdmascope, running, wait_for
from support.sysfs_tree import SysfsTree, port

MS = 1_000_000
FIRST, SECOND = "mlx5_0/1/sysfs", "mlx5_1/1/sysfs"


class Host:
    def __init__(self, directory):
        self.directory, self.file = directory, directory / "out/run.rsc"
        self.file.parent.mkdir()
        tree = SysfsTree(directory / "sys")
        counters = {"port_rcv_data": 2**62 + 1, "port_xmit_wait": 2**32 - 1}, {"np_cnp_sent": 1000, "lifespan": 0}
        self.devices = [tree.add(name, port(*counters), pci=f"0000:0{i + 1}:00.0", driver="mlx5_core")
                        for i, name in enumerate(("mlx5_0", "mlx5_1"))]
        self.polling = "--sysfs-root", tree, "--source", "sysfs", "--period", "2ms"

    @contextmanager
    def recording(self, *args, source=None, **options):
        with running(self.directory, "record", *(source or self.polling), "-o", self.file, *args, **options) as process:
            process.wait_for(lambda: "recording" in process.stderr, "the recorder to start")
            yield process

    def record(self, *args, **options):
        return rdmascope("record", *self.polling, "-o", self.file, *args, **options)

    def wait_for_frame(self, matches, what, stream=FIRST):
        return wait_for(lambda: next(filter(matches, Capture(self.file).frames(stream)), None), what)

    def files(self):
        return sorted(self.file.parent.glob("run.0*.rsc"))


@pytest.fixture
def host(tmp_path):
    return Host(tmp_path)


def test_a_capture_holds_every_total_with_its_flags_the_host_and_the_clock(host):
    with host.recording("--pma-view") as recorder:
        host.wait_for_frame(lambda frame: True, "a first frame")
        host.devices[0].set("np_cnp_sent", "oops")
        host.devices[1].set("np_cnp_sent", 7)
        host.wait_for_frame(lambda frame: frame.flags.get("np_cnp_sent") == MISSING, "a failed read")
        reset = host.wait_for_frame(lambda frame: frame.flags.get("np_cnp_sent") == RESET, "a reset", SECOND)
        assert recorder.stop() == 0
    capture = Capture(host.file)
    assert capture.closed and reset.values["np_cnp_sent"] == 1007
    assert reset.values["port_rcv_data"] == 2**62 + 1 and reset.flags["port_xmit_wait"] == SATURATED
    assert reset.pma[0] is None and reset.pma[14] == 2**32 - 1
    assert {stream.host for stream in capture.streams} == {capture.clocks[0].host} == {socket.gethostname()}
    assert capture.clocks[0].synchronised == (capture.clocks[0].max_error_ns >= 0)
    assert f"wrote {len(capture.frames())} samples" in recorder.stderr and "\r" not in recorder.stderr


def test_a_file_is_overwritten_only_when_asked(host):
    host.file.write_text("precious")
    assert "--force" in host.record("--duration", "10ms", status=1).stderr
    host.record("--force", "--trigger", "no_such_thing > 0", status=2)
    assert host.file.read_text() == "precious"
    host.record("--duration", "10ms", "--force")
    assert Capture(host.file).closed


@pytest.mark.parametrize("intruder", ["record", "simulate"])
def test_not_even_force_overwrites_a_recording_that_is_under_way(host, intruder):
    args = {"record": (*host.polling, "--duration", "10ms"), "simulate": ("healthy",)}[intruder]
    with host.recording() as recorder:
        first = host.wait_for_frame(lambda frame: True, "a first frame")
        assert "is being written" in rdmascope(intruder, *args, "-o", host.file, "--force", status=1).stderr
        assert recorder.stop() == 0
    assert Capture(host.file).closed and Capture(host.file).frames(FIRST)[0] == first


def test_two_recorders_that_rotate_under_one_name_take_turns_with_its_numbers(host):
    with host.recording("--rotate-time", "10ms") as one, host.recording("--rotate-time", "10ms") as other:
        one.wait_for(lambda: len(host.files()) >= 40, "many files")
        assert (one.stop(), other.stop()) == (0, 0)
    assert all(Capture(path).closed for path in host.files())


@pytest.mark.parametrize("spoil", [os.unlink, lambda path: os.truncate(path, 0)], ids=["deleted", "truncated"])
def test_a_recording_goes_on_in_a_new_file_when_its_own_is_taken_away(host, spoil):
    with host.recording() as recorder:
        first = host.wait_for_frame(lambda frame: True, "a first frame")
        host.wait_for_frame(lambda frame: frame.time_ns > first.time_ns + 1100 * MS, "the file to grow")
        spoil(host.file)
        recorder.wait_for(lambda: "going on in" in recorder.stderr, "a warning")
        (host.file,) = host.files()
        host.wait_for_frame(lambda frame: True, "a frame in the new file")
        assert recorder.stop() == 0
    assert str(host.file) in recorder.stderr and Capture(host.file).closed


def test_a_directory_is_no_name_for_a_series_of_files(host):
    result = rdmascope("record", *host.polling, "-o", f"{host.file.parent}/", "--rotate-time", "1h", status=2)
    assert "is a directory" in result.stderr and not list(host.file.parent.iterdir())


def test_after_kill_9_what_was_written_opens_and_the_reader_says_that_the_end_is_gone(host):
    with host.recording("--period", "1h") as recorder:  # One frame, and nothing after it to push it out.
        frame = host.wait_for_frame(lambda frame: True, "an idle recorder to write its frame")
        recorder.stop(signal.SIGKILL)
    result = rdmascope("export", host.file)
    assert str(frame.time_ns) in result.stdout and "was not closed" in result.stderr


def test_a_full_disk_ends_the_recording_with_a_message_and_keeps_every_finished_block(host):
    host.record("--duration", "100ms")
    limit = 2 * host.file.stat().st_size
    with engine(host.directory, *host.polling) as source:  # The limit would apply to its own rings too.
        result = rdmascope("record", "--ring", source.ring, "-o", host.file, "--force", status=1,
                           preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)))
    assert f"cannot write {host.file}" in result.stderr
    frames = Capture(host.file).frames()
    assert frames and len(rdmascope("export", host.file).stdout.splitlines()) == 1 + len(frames)
    assert "No space left" in rdmascope("record", *host.polling, "-o", "/dev/full", status=1).stderr


def test_a_hanging_fsync_holds_back_no_frame(host):
    stall = host.directory / "stall"
    stall.touch()
    slow_disk = {**os.environ, "LD_PRELOAD": str(BUILD / "tests/support/libslow_disk.so"), "SLOW_DISK": str(stall)}
    with host.recording(env=slow_disk) as recorder:
        first = host.wait_for_frame(lambda frame: True, "a first frame")
        host.wait_for_frame(lambda frame: frame.time_ns > first.time_ns + 700 * MS, "frames while fsync hangs")
        stall.unlink()
        assert recorder.stop() == 0


def test_a_recording_follows_an_engine_that_restarts(host):
    with engine(host.directory, *host.polling) as first, host.recording(source=("--ring", first.ring)):
        host.wait_for_frame(lambda frame: True, "a first frame")
        first.stop(signal.SIGKILL)
        host.devices[0].set("np_cnp_sent", 5)
        with engine(host.directory, *host.polling):
            host.wait_for_frame(lambda frame: frame.values["np_cnp_sent"] == 5, "the second engine's frames")
    totals = [{frame.values["np_cnp_sent"] for frame in stream.frames}
              for stream in Capture(host.file).streams if stream.name == FIRST]
    assert totals == [{1000}, {5}]


def test_rotated_files_each_stand_alone_and_together_lack_no_frame(host):
    with host.recording("--rotate-time", "50ms") as recorder:
        recorder.wait_for(lambda: len(host.files()) >= 4, "four files")
        assert recorder.stop() == 0
    captures = [Capture(path) for path in host.files()]
    frames = [frame for capture in captures for frame in capture.frames(FIRST)]
    assert all(capture.closed and capture.clocks for capture in captures)
    assert all(after.seq == before.seq + 1 + after.lost for before, after in zip(frames, frames[1:]))


def test_the_cap_on_disk_use_deletes_only_its_own_oldest_files(host):
    earlier = host.file.with_name("run.000007.rsc")
    earlier.write_text("someone else's")
    with host.recording("--rotate-time", "10ms", "--max-disk", "32K") as recorder:
        recorder.wait_for(lambda: host.files()[-1].name >= "run.000060.rsc", "many files")
        assert recorder.stop() == 0
    kept, *own = host.files()
    assert kept.read_text() == "someone else's" and own[0].name > "run.000008.rsc"
    assert 24 * 1024 < sum(path.stat().st_size for path in own) <= 32 * 1024


def test_a_trigger_appends_all_ports_around_each_event_and_nothing_between(host):
    with host.recording("--trigger", "cnp_sent > 0 on mlx5_0", "--pre", "200ms", "--post", "100ms") as recorder:
        for number in (1, 2):
            time.sleep(0.4)  # Quiet time, which must not be written. Any longer does as well.
            host.devices[0].set("np_cnp_sent", 1000 + number)
            host.wait_for_frame(lambda frame: frame.values["np_cnp_sent"] == 1000 + number, "the event's frames")
        assert recorder.stop() == 0
    capture = Capture(host.file)
    assert [(event.trigger, event.stream) for event in capture.events] == 2 * [("cnp_sent > 0 on mlx5_0", FIRST)]
    for name in FIRST, SECOND:
        windows = [stream.frames for stream in capture.streams if stream.name == name]
        for event, frames in zip(capture.events, windows, strict=True):
            assert event.time_ns - 200 * MS <= frames[0].time_ns < event.time_ns
            assert frames[-1].time_ns <= event.time_ns + 100 * MS
    rdmascope("analyze", host.file)


def test_sigusr1_makes_an_event_unless_it_falls_into_the_hold_off(host):
    with host.recording("--pre", "1s", "--holdoff", "1h") as recorder:
        recorder.popen.send_signal(signal.SIGUSR1)
        host.wait_for_frame(lambda frame: True, "the event's frames")
        recorder.popen.send_signal(signal.SIGUSR1)
        recorder.wait_for(lambda: "hold-off" in recorder.stderr, "the second signal to be ignored")
        assert recorder.stop() == 0
    assert [event.trigger for event in Capture(host.file).events] == ["SIGUSR1"]


def test_a_flight_recorder_that_never_fires_says_so_and_leaves_a_valid_capture(host):
    assert "nothing triggered" in host.record("--trigger", "cnp_sent > 1/s", "--duration", "50ms").stderr
    assert Capture(host.file).closed and not Capture(host.file).frames()
    assert "has no samples" in rdmascope("analyze", host.file, status=1).stderr


def test_a_trigger_that_no_stream_can_fire_any_more_is_warned_of(host):
    with engine(host.directory, *host.polling) as first:
        with host.recording("--trigger", "cnp_sent > 0", source=("--ring", first.ring)) as recorder:
            first.stop()
            with engine(host.directory, *host.polling, "--counters", "rx_bytes"):
                recorder.wait_for(lambda: "no stream can fire 'cnp_sent > 0'" in recorder.stderr, "a warning")


@pytest.mark.parametrize("args, message", [
    (("--trigger", "cnp_snet > 5/s"), "Roles: cnp_sent, rx_bytes, xmit_wait. Counters: np_cnp_sent, port_rcv_data"),
    (("--trigger", "cnp_sent > 5/s on eth7"), "Ports: mlx5_0/1, mlx5_1/1"),
    (("--trigger", "cnp_sent > 50k"), "add /s"),
    (("--trigger", "cnp_sent"), "NAME > VALUE"),
    (("--holdoff", "1s"), "add --trigger"),
    (("--max-disk", "1M", "--rotate-size", "1M"), "at least twice"),
])
def test_wrong_usage_is_explained_and_creates_no_file(host, args, message):
    assert message in host.record(*args, status=2).stderr
    assert not list(host.file.parent.iterdir())


def test_progress_is_shown_on_a_terminal(host):
    ours, theirs = pty.openpty()
    recorder = subprocess.Popen(command("record", *host.polling, "-o", host.file), stderr=theirs)
    try:
        screen = b""
        while not re.search(rb"\r[^\n]*[1-9]\d* samples, [^\n]*B, \d+ lost", screen):
            assert select.select([ours], [], [], PATIENCE)[0], screen
            screen += os.read(ours, 4096)
    finally:
        recorder.terminate()
        recorder.wait(PATIENCE)
        os.close(ours)
        os.close(theirs)
