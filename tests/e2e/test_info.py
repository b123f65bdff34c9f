"""`info`, held against an independent decoder."""
import json

from support.capture_format import Capture
from support.product import ROOT, rdmascope


def info(*args, **options):
    return json.loads(rdmascope("info", "--json", *args, **options).stdout)


def test_a_directory_is_summed_up_by_host_port_and_file(tmp_path):
    rdmascope("simulate", "incast", "--per-host", "--duration", "2ms", "-o", tmp_path / "job.rsc")
    captures = {str(path): Capture(path) for path in tmp_path.glob("*.rsc")}
    streams = [stream for capture in captures.values() for stream in capture.streams]
    times = [frame.time_ns for stream in streams for frame in stream.frames]
    found = info(tmp_path)
    assert (found["start_ns"], found["end_ns"], found["frames"]) == (min(times), max(times), len(times))
    assert found["simulated"] and found["triggers"] == []
    assert [host["host"] for host in found["hosts"]] == sorted({stream.host for stream in streams})
    assert {(port["host"], stream["stream"], stream["counters"], stream["frames"])
            for port in found["ports"] for stream in port["streams"]} == \
           {(stream.host, stream.name, len(stream.counters), len(stream.frames)) for stream in streams}
    assert {file["path"]: file["frames"] for file in found["files"]} == \
           {path: len(capture.frames()) for path, capture in captures.items()}
    assert rdmascope("info", tmp_path).stdout.startswith(f"SIMULATED DATA. {len(captures)} hosts, ")


def test_a_capture_of_the_first_release_opens():
    for path in (ROOT / "tests/golden/0.1").glob("*.rsc"):
        found, capture = info(path), Capture(path)
        assert found["frames"] == len(capture.frames()) > 0
        assert [trigger["trigger"] for trigger in found["triggers"]] == [event.trigger for event in capture.events]


def test_a_bad_file_fails_alone_and_is_only_named_among_others(tmp_path):
    good, cut, empty = (tmp_path / f"{name}.rsc" for name in ("good", "cut", "empty"))
    rdmascope("simulate", "healthy", "--duration", "2ms", "-o", good)
    cut.write_bytes(good.read_bytes()[:-30])
    empty.touch()
    assert "is empty" in rdmascope("info", empty, status=1).stderr
    files = info(good, cut, empty)["files"]
    assert [file["complete"] for file in files] == [True, False, False]
    assert "not closed" in files[1]["warnings"][0] and "is empty" in files[2]["warnings"][0]


def test_names_from_a_file_cannot_steer_the_terminal():
    text = rdmascope("info", "-", input="time_ns,host,rx_bytes\n1700000000000000000,a\x1b[2J,0\n"
                                        "1700000000001000000,a\x1b[2J,5\n").stdout
    assert "a\\x1b[2J" in text.replace("x1B", "x1b") and "\x1b" not in text
