"""The pollers and their supervision, through `run` and `dump`."""
import os
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest

from support.bar_tree import RESET_STATUS, Nic, x722_rdma
from support.product import BUILD, command, dump, engine, rdmascope, running, wait_for
from support.sysfs_tree import SysfsTree

CPUS = sorted(os.sched_getaffinity(0))


def threads(pid):
    """The thread ids of a process, by name."""
    found = {}
    for task in Path(f"/proc/{pid}/task").iterdir():
        try:
            found[(task / "comm").read_text().strip()] = int(task.name)
        except OSError:
            pass
    return found


def lcores(process):
    return {name: tid for name, tid in threads(process.popen.pid).items() if name.startswith("lcore-cpu")}


def latest(ring, *args):
    return dump("--ring", ring, "--count", 1, *args)[0]


def on_cpus(*cpus):
    return {"preexec_fn": lambda: os.sched_setaffinity(0, cpus)}


def test_deadlines_lie_on_a_grid_and_those_missed_are_counted_not_caught_up(tmp_path):
    period = 2_000_000
    with running(tmp_path, "dump", "--demo", "--device", "sim0", "--period", "2ms", "-c", "cnp_sent") as process:
        process.wait_for(lambda: len(process.frames()) > 20, "frames")
        process.popen.send_signal(signal.SIGSTOP)
        time.sleep(0.05)  # At least this long, which is all that the test needs.
        process.popen.send_signal(signal.SIGCONT)
        late = process.wait_for_frame(lambda frame: frame["missed"] >= 10, "missed deadlines")
        process.wait_for_frame(lambda frame: frame["seq"] > late["seq"] + 50, "more frames")
        frames = process.frames()
    deadline = frames[0]["time_ns"]
    for before, frame in zip(frames, frames[1:]):
        deadline += (1 + frame["missed"]) * period
        assert -20_000 < frame["time_ns"] - deadline < period + 20_000
        assert frame["time_ns"] - before["time_ns"] >= period // 2 - 1000


def test_timestamps_are_unix_time():
    before = time.time_ns()
    frames = dump("--demo", "--count", 3)
    assert all(before - 1e6 < frame["time_ns"] < time.time_ns() + 1e6 for frame in frames)


def test_it_works_on_one_cpu_and_stays_there(tmp_path):
    with engine(tmp_path, "--demo", **on_cpus(CPUS[0])) as process:
        assert len(dump("--ring", process.ring, "--count", 5)) == 20
        assert list(lcores(process)) == [f"lcore-cpu{CPUS[0]}"]
        assert all(os.sched_getaffinity(tid) == {CPUS[0]} for tid in threads(process.popen.pid).values())


@pytest.mark.skipif(len(CPUS) < 2, reason="needs two CPUs")
def test_ports_are_spread_over_the_named_cores_and_the_main_thread_is_not_pinned(tmp_path):
    with engine(tmp_path, "--demo", "--period", "1ms", "--cores", f"{CPUS[0]},{CPUS[1]}") as process:
        wait_for(lambda: len(lcores(process)) == 2, "two lcores")
        assert sorted(tuple(os.sched_getaffinity(tid)) for tid in lcores(process).values()) == [(CPUS[0],), (CPUS[1],)]
        assert os.sched_getaffinity(process.popen.pid) == set(CPUS)
        assert len({frame["device"] for frame in dump("--ring", process.ring, "--count", 2)}) == 4


def test_a_core_outside_the_cpuset_is_refused_with_those_inside():
    result = rdmascope("dump", "--demo", "--cores", CPUS[0] + 1, status=2, **on_cpus(CPUS[0]))
    assert f"choose from {CPUS[0]}" in result.stderr


def test_two_engines_run_side_by_side_but_not_in_one_directory(tmp_path):
    for name in "ab":
        (tmp_path / name).mkdir()
    with engine(tmp_path / "a", "--demo", "--period", "1ms") as first:
        with engine(tmp_path / "b", "--demo", "--period", "1ms") as second:
            assert "EAL" not in second.stderr
            assert latest(second.ring)["simulated"]
        refused = rdmascope("run", "--demo", "--ring", first.ring, status=1)
        assert str(first.popen.pid) in refused.stderr
        assert latest(first.ring)["simulated"]


@pytest.mark.parametrize("how, status", [(signal.SIGINT, 0), (signal.SIGTERM, 0), (signal.SIGKILL, 1)])
def test_a_reader_ends_with_the_engine_and_tells_a_clean_end_from_a_kill(tmp_path, how, status):
    with engine(tmp_path, "--demo", "--period", "1ms") as process:
        with running(tmp_path, "dump", "--ring", process.ring) as reader:
            reader.wait_for(reader.frames, "a frame")
            assert process.stop(how) == (0 if status == 0 else -how)
            assert reader.popen.wait(60) == status
            assert ("killed" in reader.stderr) == bool(status)


def test_it_needs_neither_root_nor_a_home(tmp_path):
    if os.geteuid() != 0:
        pytest.skip("the other tests already run without root")
    program = os.open(BUILD / "rdmascope", os.O_RDONLY)
    result = subprocess.run([f"/proc/self/fd/{program}", "dump", "--demo", "--count", "1"], pass_fds=[program], cwd="/",
                            user=65534, group=65534, extra_groups=[], env={}, capture_output=True, text=True,
                            timeout=60)
    os.close(program)
    assert (result.returncode, result.stderr, len(result.stdout.splitlines())) == (0, "", 4)


def test_a_closed_pipe_ends_dump_quietly():
    with subprocess.Popen(command("dump", "--demo"), stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.wait(60), process.stderr.read()) == (0, b"")


def test_a_full_disk_is_an_error():
    with open("/dev/full", "w") as full:
        result = subprocess.run(command("dump", "--demo"), stdout=full, stderr=subprocess.PIPE, text=True, timeout=60)
    assert result.returncode == 1 and "No space left" in result.stderr


@pytest.mark.parametrize("args, expected", [
    (["--demo", "--device", "sim9"], "sim0, sim1"),
    (["--demo", "--counters", "cnp_snt"], "cnp_sent"),
    (["--demo", "--counters", ""], "empty"),
    (["--demo", "--period", "10"], "us, ms, s"),
    (["--demo", "--period", "0us"], "100ns"),
    (["--demo", "--count", "0"], "at least 1"),
    (["--demo", "--format", "xml"], "jsonl, csv"),
    (["--source", "sysfz"], "sysfs"),
    (["--ring", "/nowhere", "--period", "1ms"], "cannot go with --ring"),
])
def test_a_mistyped_option_is_told_what_is_accepted(args, expected):
    result = rdmascope("dump", *args, status=2)
    assert expected in result.stderr and result.stdout == ""


def test_selection_only_filters_an_engines_rings(tmp_path):
    with engine(tmp_path, "--demo", "--period", "1ms") as process:
        (frame,) = dump("--ring", process.ring, "--count", 1, "--device", "sim1", "--counters", "cnp_sent")
        assert (frame["device"], list(frame["roles"])) == ("sim1", ["cnp_sent"])
        assert "sim3" in rdmascope("dump", "--ring", process.ring, "--device", "mlx5_0", status=2).stderr


@pytest.mark.parametrize("flag", ["--device", "--exclude"])
def test_a_port_can_be_picked_from_rings_and_is_never_silently_ignored_when_polling(tmp_path, flag):
    assert "give 'sim0'" in rdmascope("dump", "--demo", flag, "sim0/1", status=2).stderr
    with engine(tmp_path, "--demo", "--period", "1ms") as process:
        devices = {frame["device"] for frame in dump("--ring", process.ring, "--count", 1, flag, "sim0/1")}
    assert devices == ({"sim0"} if flag == "--device" else {"sim1", "sim2", "sim3"})


def test_without_a_device_it_points_to_the_demo_or_waits_for_one(tmp_path):
    tree = SysfsTree(tmp_path / "sys")
    assert "--demo" in rdmascope("dump", "--sysfs-root", tree, status=1).stderr
    with engine(tmp_path, "--sysfs-root", tree, "--wait-for-devices") as process:
        with running(tmp_path, "dump", "--ring", process.ring) as reader:
            tree.add_mlx5(values={"np_cnp_sent": 7})
            reader.wait_for_frame(lambda frame: frame["roles"].get("cnp_sent") == 7, "the new device")


def test_congestion_and_bytes_go_at_the_short_period_and_the_rest_at_a_long_one(tmp_path):
    tree = SysfsTree(tmp_path / "sys")
    tree.add_mlx5()
    with engine(tmp_path, "--sysfs-root", tree) as process:
        frames = {frame["stream"]: frame["values"] for frame in dump("--ring", process.ring, "--count", 1)}
        assert re.search(r"sysfs\.slow: \d+ counters every 1 s", process.stderr)
    fast, slow = frames["mlx5_0/1/sysfs"], frames["mlx5_0/1/sysfs.slow"]
    assert {"np_cnp_sent", "port_rcv_data"} <= set(fast) and "symbol_error" in slow and not set(fast) & set(slow)


def test_a_period_shorter_than_the_refresh_gets_a_warning_with_the_figure(tmp_path):
    tree = SysfsTree(tmp_path / "sys")
    tree.add_mlx5()
    result = rdmascope("dump", "--sysfs-root", tree, "--period", "1ms", "--count", 1)
    assert re.search(r"minimum useful period is 1\d ms", result.stderr)


def test_a_change_of_link_rate_makes_a_new_schema_and_totals_go_on(tmp_path):
    tree = SysfsTree(tmp_path / "sys")
    device = tree.add_mlx5(values={"symbol_error": 500})
    with running(tmp_path, "dump", "--sysfs-root", tree, "--format", "csv", "--counters", "symbol_error") as process:
        process.wait_for(lambda: ",500\n" in process.stdout, "a frame")
        device.set("symbol_error", 3)
        process.wait_for(lambda: ",503\n" in process.stdout, "the reset")
        (device.path / "ports/1/rate").write_text("400 Gb/sec (4X NDR)\n")
        process.wait_for(lambda: re.search(r",400000000000,.*\n", process.stdout), "the new rate")
        assert re.search(r",400000000000,.*,(\d+)\n", process.stdout)[1] == "503"


@pytest.mark.parametrize("harm", [os.unlink, lambda path: os.truncate(path, 0)], ids=["deleted", "truncated"])
def test_a_ring_that_is_destroyed_is_made_again_and_totals_go_on(tmp_path, harm):
    nic = Nic(tmp_path / "sys")
    nic["tcpRetransSegs"] = 2**32 - 1000
    with engine(tmp_path, "--sysfs-root", nic.root, "--counters", "tcpRetransSegs", "--period", "1ms") as process:
        with running(tmp_path, "dump", "--ring", process.ring) as reader:
            reader.wait_for(reader.frames, "a frame")
            nic["tcpRetransSegs"] = 5
            reader.wait_for_frame(lambda frame: frame["values"]["tcpRetransSegs"] == 2**32 + 5, "the wrap")
            harm(*process.ring.glob("*.ring"))
            process.wait_for(lambda: "making a new one" in process.stderr, "the engine to notice")
            nic["tcpRetransSegs"] = 6
            reader.wait_for_frame(lambda frame: frame["values"]["tcpRetransSegs"] == 2**32 + 6, "the new ring")


def test_the_next_source_serves_while_one_fails_and_hands_back_afterwards(tmp_path):
    nic = Nic(tmp_path / "sys")
    nic.write("infiniband/irdma0/ports/1/hw_counters/tcpRetransSegs", "77\n")
    with running(tmp_path, "dump", "--sysfs-root", nic.root, "-c", "tcpRetransSegs", "--period", "20ms") as process:
        assert process.wait_for(process.frames, "a frame")[0]["source"] == "bar"
        nic.store(RESET_STATUS, 0xFFFFFFFF)
        frame = process.wait_for_frame(lambda frame: frame["source"] == "sysfs", "sysfs to take over")
        assert frame["values"]["tcpRetransSegs"] == 77 and "all-ones" in process.stderr
        seen = len(process.frames())
        nic.store(RESET_STATUS, 0)
        process.wait_for_frame(lambda frame: frame["source"] == "bar" and not frame["flags"], "the BAR", after=seen)


def test_an_lcore_neither_allocates_locks_nor_calls_the_kernel_between_frames(tmp_path):
    nic = Nic(tmp_path / "sys")
    registers = x722_rdma(2)
    allocations, ring = tmp_path / "allocations", tmp_path / "rings"
    tracer = subprocess.Popen(
        ["strace", "-ff", "-o", tmp_path / "calls", "-E", f"LD_PRELOAD={BUILD}/tests/support/libcount_allocations.so",
         "-E", f"ALLOCATION_LOG={allocations}", *command("run", "--sysfs-root", nic.root, "--source", "bar", "--period",
                                                         "20us", "--pma-view", "--ring", ring)],
        stderr=subprocess.PIPE, text=True)
    pid = None
    try:
        assert any("publishing" in line for line in tracer.stderr)
        pid = int(Path(f"/proc/{tracer.pid}/task/{tracer.pid}/children").read_text())

        def total_reaches(expected):
            wait_for(lambda: latest(ring)["values"]["tcpRetransSegs"] == expected, f"a total of {expected}")

        total_reaches(0)
        (lcore,) = [tid for name, tid in threads(pid).items() if name.startswith("lcore-cpu")]
        calls = tmp_path / f"calls.{lcore}"
        before = calls.read_text(), allocations.read_text()
        assert "sched_setaffinity" in before[0] and "malloc" in before[1]

        # Through an implausible jump, a wrap, a failure and a reset, and past several calibrations of the clock.
        nic["tcpRetransSegs"] = 2**32 - 2
        total_reaches(2**32 - 2)
        nic["tcpRetransSegs"] = 1
        total_reaches(2**32 + 1)
        nic.store(registers["ip4InOctets"].offset, 2**64 - 1, 64)
        wait_for(lambda: latest(ring)["values"]["ip4InOctets"] is None, "a missing value")
        nic["ip4InOctets"] = 0
        nic.store(RESET_STATUS, 0x10)
        total_reaches(2**32 + 2)
        start = latest(ring)
        wait_for(lambda: latest(ring)["time_ns"] > start["time_ns"] + 500_000_000, "half a second of frames")
        assert (calls.read_text(), allocations.read_text()) == before
    finally:
        os.kill(pid or tracer.pid, signal.SIGTERM)
        tracer.communicate(timeout=60)
