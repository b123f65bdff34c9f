"""The flight recorder as an operator uses it: `trigger`, names, restarts and edges."""
import json
import os
import re
import shutil
import signal
import socket
import subprocess
from contextlib import contextmanager
from datetime import datetime, timezone

import pytest

from support.capture_format import Capture
from support.product import BUILD, PATIENCE, ROOT, engine, rdmascope, running
from support.prometheus import exporter
from support.sysfs_tree import SysfsTree, port

DEMO = "--demo", "--period", "2ms"
BRIEF = "--pre", "1s", "--post", "20ms"
HOST = socket.gethostname()


@pytest.fixture
def out(tmp_path):
    (tmp_path / "out").mkdir()
    return tmp_path / "out"


@pytest.fixture
def source(tmp_path):
    with engine(tmp_path, *DEMO, "--no-telemetry") as process:
        yield process


@contextmanager
def recorder(directory, *args):
    with running(directory, "record", *args) as process:
        process.wait_for(lambda: "recording" in process.stderr, "the recorder to start")
        yield process


def fire(ring, *args, **options):
    return rdmascope("trigger", "--ring", ring, *args, **options)


def reasons_in(path):
    return [event.reason for event in Capture(path).events]


def test_the_reason_and_time_reach_every_recorder_and_every_reader_as_text(tmp_path, source, out):
    reason = 'job 7 <b>"NCCL"</b> \x1b[2J café'
    with recorder(tmp_path, "--ring", source.ring, "-o", out / "flight.rsc", *BRIEF, "--holdoff", "1h"), \
            recorder(tmp_path, "--ring", source.ring, "-o", out / "all.rsc"):
        before = datetime.now().timestamp()
        assert set(fire(source.ring, "--reason", reason, "--wait").stdout.split()) == set(map(str, out.iterdir()))
        assert Capture(out / "flight.rsc").frames() and reasons_in(out / "all.rsc") == [reason]
        fire(source.ring, "--reason", "é" * 600)  # Within the hold-off, and too long.
    flight = out / "flight.rsc"
    assert reasons_in(flight) == [reason, "é" * 512]
    event = Capture(flight).events[0]
    assert before - 0.1 < event.time_ns / 1e9 < datetime.now().timestamp() + 0.1
    moment = datetime.fromtimestamp(event.time_ns // 10**9).strftime("%Y-%m-%d %H:%M:%S")
    for command in "info", "analyze":
        trigger = json.loads(rdmascope(command, flight, "--json").stdout)["triggers"][0]
        assert (trigger["reason"], trigger["time_ns"], trigger["host"]) == (reason, event.time_ns, HOST)
        text = rdmascope(command, flight).stdout
        assert re.search(rf'{moment}\S* \S+ on {HOST}: job 7 <b>"NCCL"', text) and "\x1b" not in text
    trace = json.loads(rdmascope("export", flight, "--format", "trace").stdout)
    assert reason in [one["name"] for one in trace["traceEvents"]]


def test_with_time_in_its_name_each_event_has_a_file_and_an_idle_recorder_has_none(tmp_path, source, out):
    args = "--ring", source.ring, "-o", out / "{host}-{time}.rsc", *BRIEF
    with recorder(tmp_path, *args):
        pass
    assert not list(out.iterdir())
    for reason in "one", "two", "three":
        with recorder(tmp_path, *args):
            path = out / fire(source.ring, "--wait", "--reason", reason).stdout.strip()
            capture = Capture(path)
        assert capture.closed and capture.frames() and reasons_in(path) == [reason]
        moment = datetime.fromtimestamp(capture.events[0].time_ns // 10**9, timezone.utc)
        assert path.name.startswith(f"{HOST}-{moment:%Y%m%dT%H%M%SZ}.")
    assert len(list(out.iterdir())) == 3


def test_a_name_that_could_not_be_written_at_an_event_is_refused_at_the_start(out):
    assert "No such file" in rdmascope("record", *DEMO, *BRIEF, "-o", out / "none/{time}.rsc", status=1).stderr
    assert "directory's name" in rdmascope("record", *DEMO, "-o", out / "{time}/x.rsc", status=2).stderr


def test_a_recorder_waits_for_its_engine_and_can_be_fired_after_that_is_killed_and_restarted(tmp_path, out):
    with running(tmp_path, "record", "--ring", tmp_path / "rings", "--wait-for-engine", "-o", out / "x.rsc") as waiting:
        waiting.wait_for(lambda: "waiting for an engine" in waiting.stderr, "it to wait")
        for reason in "first", "second":
            with engine(tmp_path, *DEMO, "--no-telemetry") as source:
                waiting.wait_for(lambda: "recording" in waiting.stderr, "the recorder to start")
                fire(source.ring, "--wait", "--reason", reason)
                source.stop(signal.SIGKILL)
            assert "no engine takes triggers" in fire(source.ring, status=1).stderr
    assert reasons_in(out / "x.rsc") == ["first", "second"]


def test_a_service_starts_though_the_device_of_its_trigger_has_not_come_yet(source):
    result = rdmascope("record", "--ring", source.ring, "--wait-for-engine", "-o", "/dev/null", "--duration", "10ms",
                       "--trigger", "tx_bytes stops for 1s on mlx5_7")
    assert re.search("warning: .*no port matches 'mlx5_7'", result.stderr)


def test_a_trigger_that_records_nothing_fails(tmp_path, source, out):
    assert "has no recorder" in fire(source.ring, status=1).stderr
    with recorder(tmp_path, "--ring", source.ring, "-o", out / "x.rsc", "--post", "1h") as doomed, \
            running(tmp_path, "trigger", "--ring", source.ring, "--wait") as trigger:
        trigger.wait_for(lambda: "writing" in trigger.stderr, "an answer")
        doomed.stop(signal.SIGKILL)
        assert trigger.popen.wait(PATIENCE) == 1 and "ended before" in trigger.stderr


def test_sigusr1_ends_neither_the_engine_nor_the_exporter(tmp_path, source):
    with exporter(tmp_path, "--ring", source.ring) as server:
        server.popen.send_signal(signal.SIGUSR1)
        source.popen.send_signal(signal.SIGUSR1)
        source.wait_for(lambda: "SIGUSR1 is for recorders" in source.stderr, "the engine to say so")
        assert (server.stop(), source.stop()) == (0, 0)


def test_the_cap_on_disk_use_holds_across_runs_and_spares_what_is_not_the_recorders(tmp_path, source, out):
    def numbers():
        return [int(path.name.split(".")[-2]) for path in out.glob("run-*Z.*.rsc")]

    rdmascope("record", "--ring", source.ring, "-o", out / "other.rsc", "--rotate-time", "1h", "--duration", "20ms")
    foreign = {(out / "other.000001.rsc").rename(out / "run-20200101T000000Z.000001.rsc"),
               shutil.copy(ROOT / "tests/golden/0.1/incast.rsc", out / "run-20200101T000000Z.000002.rsc")}
    for run in range(3):
        goal = max(numbers()) + 30
        with recorder(tmp_path, "--ring", source.ring, "-o", out / "run-{time}.rsc", "--max-disk", "64K",
                      "--rotate-time", "10ms") as process:
            process.wait_for(lambda: max(numbers()) >= goal, "many files")
        own = sorted(set(out.iterdir()) - foreign)
        assert 48 * 1024 < sum(path.stat().st_size for path in own) <= 64 * 1024
        foreign.add(own[0].rename(out / f"kept-{run}.rsc"))
    assert all(path.exists() for path in foreign)


def test_an_event_that_outgrows_the_cap_is_warned_of_and_only_files_that_exist_are_named(tmp_path, source, out):
    with recorder(tmp_path, "--ring", source.ring, "-o", out / "x.rsc", "--max-disk", "32K", "--post", "2s") as process:
        paths = fire(source.ring, "--wait").stdout.split()
        assert paths and all(map(os.path.exists, paths)) and "raise --max-disk" in process.stderr


def test_traffic_that_stops_fires_once_with_the_time_before_it_and_an_idle_port_never(tmp_path, out):
    tree = SysfsTree(tmp_path / "sys")
    busy, _ = (tree.add(name, port({"port_xmit_data": 0})) for name in ("mlx5_0", "mlx5_1"))
    with engine(tmp_path, "--sysfs-root", tree, "--period", "2ms", "--no-telemetry") as source, \
            recorder(tmp_path, "--ring", source.ring, "-o", out / "x.rsc", *BRIEF,
                     "--trigger", "tx_bytes stops for 400ms") as process:
        fire(source.ring, "--wait")  # By now it has frames.
        busy.set("port_xmit_data", 1000)
        process.wait_for(lambda: "stops" in process.stderr, "the edge")
        for _ in range(3):  # Each takes a few hundred milliseconds.
            fire(source.ring, "--wait")
    capture = Capture(out / "x.rsc")
    (edge,) = [event for event in capture.events if event.stream]
    last_sent = next(frame for frame in capture.frames(edge.stream) if frame.values["port_xmit_data"] == 1000)
    assert edge.stream.startswith("mlx5_0/") and edge.time_ns == last_sent.time_ns
    assert edge.from_ns == edge.time_ns - 10**9 and edge.to_ns >= edge.time_ns + 420_000_000


def test_it_says_what_a_long_pre_takes_long_before_the_history_is_full(source):
    def advice(pre):
        return rdmascope("record", "--ring", source.ring, "-o", "/dev/null", "--pre", pre, "--duration", "1s").stderr

    assert re.search(r"keeping the last 10 s takes about [\d.]+ KiB .* of the 256 MiB", advice("10s"))
    assert re.search(r"warning: keeping the last 24 h takes about [\d.]+ [MG]iB .* raise --history-size", advice("24h"))


def test_the_nccl_recipe_fires_a_recorder_that_polls_for_itself_and_leaves_the_job_as_it_was(tmp_path):
    """With its own /run and /dev/shm, so that a trigger without --ring can reach nothing else."""
    unshare = ["unshare", "--mount", "--pid", "--mount-proc", "--kill-child"]
    unshare += ["--map-root-user"] * (os.geteuid() != 0)
    if subprocess.run([*unshare, "true"], capture_output=True).returncode != 0:
        pytest.skip("namespaces are not allowed here")
    message = "Watchdog caught collective operation timeout: WorkNCCL(SeqNum=8, OpType=ALLREDUCE, Timeout(ms)=600000)"
    (tmp_path / "job").write_text(
        f"echo out; echo '[Rank 0] {message}' >&2; seq 30000 >&2; echo '{message}' >&2; exit 6")
    subprocess.run([*unshare, "bash", "-euc", """
        mount -t tmpfs none /run; mount -t tmpfs none /dev/shm
        rdmascope trigger 2>nobody || true
        rdmascope record --demo --period 2ms --pre 1s -o x.rsc 2>log &
        until grep -qs recording log; do sleep 0.02; done
        "$0" echo fine >quiet
        SLURM_JOB_ID=7 "$0" bash job >stdout 2>stderr || echo $? >status
        kill $!; wait; ls /dev/shm >left""", ROOT / "apps/examples/trigger-on-nccl-timeout.sh"],
                   cwd=tmp_path, env=os.environ | {"PATH": f"{BUILD}:{os.environ['PATH']}"}, check=True,
                   timeout=PATIENCE)
    read = {path.name: path.read_text() for path in tmp_path.iterdir() if not path.suffix}
    assert reasons_in(tmp_path / "x.rsc") == [f"job 7: NCCL: {message}"]
    assert (read["quiet"], read["stdout"], read["status"], read["left"]) == ("fine\n", "out\n", "6\n", "")
    assert re.sub(r"rdmascope: .*\n", "", read["stderr"]).splitlines() == \
           [f"[Rank 0] {message}", *map(str, range(1, 30001)), message]
    assert "found no engine and no recorder" in read["nobody"]
