"""`events` on the simulator, and on a sysfs tree whose faults the tests make."""
import json
import signal
import socket
import subprocess

from support.manual import names_in
from support.product import PATIENCE, command, dump, engine, rdmascope, running
from support.sysfs_tree import SysfsTree, port


def lines_of(*args):
    return [json.loads(line) for line in rdmascope("events", *args).stdout.splitlines()]


def test_it_gives_the_episodes_and_findings_that_analyze_finds_in_the_same_frames(tmp_path):
    with engine(tmp_path, "--demo", "--period", "500us", "--no-telemetry", "--duration", "400ms") as source:
        source.popen.wait(PATIENCE)
    rdmascope("record", "--ring", source.ring, "-o", tmp_path / "x.rsc")
    report = json.loads(rdmascope("analyze", tmp_path / "x.rsc", "--json").stdout)
    lines = lines_of("--ring", source.ring)
    episodes, findings = ([line for line in lines if line["type"] == kind] for kind in ("episode", "finding"))
    assert episodes and sorted((one["device"], one["start_ns"], one["end_ns"]) for one in episodes) == \
           sorted((one["device"], one["start_ns"], one["end_ns"]) for one in report["episodes"])
    assert {(one["device"], one["kind"]) for one in findings} == {(one["device"], one["kind"]) for one in episodes}
    assert lines_of("--ring", source.ring, "--only", "episodes") == episodes
    assert {line["type"] for line in lines_of("--ring", source.ring, "--only", "findings")} == {"finding"}
    assert all(list(line)[:5] == ["time_ns", "host", "device", "port", "kind"] and line["simulated"] for line in lines)
    assert set().union(*lines) <= names_in("formats.md#events")


def test_a_finding_is_given_once_as_it_begins_changes_and_ends_through_a_restart_of_the_engine(tmp_path):
    tree = SysfsTree(tmp_path / "sys")
    counters = {"port_rcv_data": 0, "symbol_error": 9, "link_downed": 0}
    faulty, _ = (tree.add(name, port(counters)) for name in ("mlx5_0", "mlx5_1"))
    polling = "--sysfs-root", tree, "--period", "10ms", "--slow-period", "10ms", "--no-telemetry"
    with engine(tmp_path, *polling) as first, \
            running(tmp_path, "events", "--ring", first.ring, "--only", "findings") as log:
        def wait(kind, state):
            return log.wait_for_frame(lambda line: (line["kind"], line["state"]) == (kind, state), f"{kind} {state}")

        log.wait_for(lambda: "watching" in log.stderr, "it to start")
        dump("--ring", first.ring, "--count", 2)  # By now it has a frame to compare with.
        faulty.set("symbol_error", 10)
        assert wait("link_errors", "began")["counts"] == {"symbol_error": {"total": 1}}
        (faulty.path / "ports/1/state").write_text("1: DOWN\n")
        faulty.set("link_downed", 1)  # Seen seconds before the state is, and yet no flap.
        faulty.set("symbol_error", 60000)
        assert wait("link_errors", "changed")["severity"] == wait("link_down", "began")["severity"] == "critical"
        assert len(log.frames()) == 3
        first.stop(signal.SIGKILL)
        (faulty.path / "ports/1/state").write_text("4: ACTIVE\n")
        with engine(tmp_path, *polling):
            wait("link_down", "ended")
        assert log.stop() == 0
    assert {(line["host"], line["device"], line["port"]) for line in log.frames()} == \
           {(socket.gethostname(), "mlx5_0", 1)}
    assert [line["kind"] for line in log.frames()][3:] in (["link_down", "link_flap"], ["link_flap", "link_down"])


def test_it_ends_quietly_when_its_reader_does():
    with subprocess.Popen(command("events", "--demo", "--period", "500us"), stdout=subprocess.PIPE) as process:
        assert json.loads(process.stdout.readline())["kind"]
        process.stdout.close()
        assert process.wait(PATIENCE) == 0


def test_each_rail_that_is_slower_than_the_others_has_a_line_and_no_other(tmp_path):
    tree = SysfsTree(tmp_path / "sys")
    for rail in range(6):
        rate = "50 Gb/sec (2X EDR)" if rail in (2, 4) else "100 Gb/sec (4X EDR)"
        tree.add(f"mlx5_{rail}", port({"port_rcv_data": 0}, rate=rate),
                 hca_type="MT4129", board_id="MT_1", pci=f"0000:0{rail + 1}:00.0", driver="mlx5_core")
    with running(tmp_path, "events", "--sysfs-root", tree, "--period", "10ms") as log:
        log.wait_for(lambda: len(log.frames()) > 1, "the findings")
    assert sorted((line["device"], line["kind"], line["state"]) for line in log.frames()) == \
           [("mlx5_2", "link_degraded", "began"), ("mlx5_4", "link_degraded", "began")]
