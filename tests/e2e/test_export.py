"""`export`, and the CSV that `analyze` reads. What they must hold comes from an independent decoder of the capture."""
import csv
import gzip
import io
import json
import os
import subprocess
from collections import defaultdict
from decimal import Decimal

import pytest

from support.capture_format import Capture
from support.manual import listings
from support.product import PATIENCE, command, rdmascope
from support.sysfs_tree import SysfsTree, port

pytestmark = pytest.mark.xdist_group("export")


@pytest.fixture(scope="module")
def incast(tmp_path_factory):
    path = tmp_path_factory.mktemp("export") / "run.rsc"
    rdmascope("simulate", "incast", "-o", path, "--jitter", "20%", "--duration", "150ms")
    return path


def rows_of(*args, **options):
    return list(csv.DictReader(io.StringIO(rdmascope("export", *args, **options).stdout)))


def episodes(*args):
    return json.loads(rdmascope("analyze", "--json", *args).stdout)["episodes"]


def trace_of(*args):
    return json.loads(rdmascope("export", "--format", "trace", *args).stdout, parse_float=Decimal)


def test_csv_has_every_total_of_the_capture(incast):
    rows = rows_of(incast)
    for stream in Capture(incast).streams:
        own = [row for row in rows if row["host"] == stream.host]
        assert [(int(row["time_ns"]), {name: int(row[name]) for name in stream.counters}) for row in own] == [
            (frame.time_ns, frame.values) for frame in stream.frames]
    assert {row["simulated"] for row in rows} == {"true"}


def test_the_documented_recipe_loads_64_bit_totals_beside_empty_cells_into_pandas(tmp_path, monkeypatch):
    tree = SysfsTree(tmp_path / "sys")
    tree.add("a", port({"port_rcv_data": 2**64 - 2, "port_xmit_data": 2**53 + 1}))
    tree.add("b", port({"symbol_error": 3, "port_xmit_data": "oops"}))
    (tmp_path / "run.csv").write_text(rdmascope("dump", "--sysfs-root", tree, "--format", "csv", "--count", 1).stdout)
    monkeypatch.chdir(tmp_path)
    names = {}
    (listing,) = listings("formats.md#csv", "python")
    exec(listing, names)
    table = names["table"].set_index("device")
    assert (int(table.port_rcv_data["a"]), int(table.port_xmit_data["a"])) == (2**64 - 2, 2**53 + 1)
    assert table.port_rcv_data.isna()["b"] and table.port_xmit_data.isna()["b"] and table.symbol_error["b"] == 3


def test_a_flight_recording_and_its_csv_give_the_same_episodes(tmp_path):
    capture, table = tmp_path / "flight.rsc", tmp_path / "flight.csv.gz"
    rdmascope("record", "--demo", "--period", "200us", "-o", capture, "--duration", "700ms",
              "--trigger", "cnp_sent > 0", "--pre", "20ms", "--post", "20ms")
    rdmascope("export", capture, "-o", table)
    assert gzip.decompress(table.read_bytes()).count(b"period_ns=") == len(Capture(capture).streams)
    assert episodes(table) == episodes(capture)
    events = trace_of(capture)["traceEvents"]
    assert sum(event["ph"] == "i" for event in events) == len(Capture(capture).events) > 0


def test_another_samplers_columns_by_role_give_the_episodes_of_the_capture(incast, tmp_path):
    receiver = Capture(incast).streams[0]
    lines = ["Rack 7", "", "Time_ns;RX_bytes;ECN_marked_rx;CNP_sent"]
    lines += [f"{frame.time_ns};{4 * frame.values['port_rcv_data']};{frame.values['np_ecn_marked_roce_packets']};"
              f"{frame.values['np_cnp_sent']}" for frame in receiver.frames]
    (tmp_path / "rack7.csv").write_text("\r\n".join(lines) + "\r\n")
    found = episodes(tmp_path / "rack7.csv", "--line-rate", "100G")
    expected = [episode for episode in episodes(incast) if episode["host"] == receiver.host]
    assert [(each["device"], each["cause"]) for each in found] == [("rack7", "incast")] * len(expected) != []
    assert all(abs(a["start_ns"] - b["start_ns"]) < 300_000 for a, b in zip(found, expected))


def test_a_cut_off_gzip_yields_its_whole_rows_and_a_warning(incast, tmp_path):
    whole = rdmascope("export", incast).stdout
    zipped = gzip.compress(whole.encode(), 1)
    (tmp_path / "cut.gz").write_bytes(zipped[:len(zipped) // 2])
    result = rdmascope("export", tmp_path / "cut.gz")
    assert "cut short" in result.stderr and set(whole.splitlines()) > set(result.stdout.splitlines()) != set()


def test_a_part_can_be_chosen_by_counter_and_time(incast):
    first = min(frame.time_ns for frame in Capture(incast).frames())
    rows = rows_of(incast, "--counters", "cnp_sent", "--from", "10ms", "--to", first + 20_000_000)
    assert list(rows[0])[-2:] == ["schema", "np_cnp_sent"]
    assert sorted(int(row["time_ns"]) for row in rows) == sorted(
        frame.time_ns for frame in Capture(incast).frames() if 10_000_000 <= frame.time_ns - first <= 20_000_000)
    assert "sim0" in rdmascope("export", incast, "--device", "eth9", status=2).stderr


def test_a_line_rate_that_is_given_overrides_the_files_own(incast):
    assert {row["rate_bps"] for row in rows_of(incast, "--line-rate", "200G", "--to", "1ms")} == {"200000000000"}


def test_it_works_in_a_pipeline(incast):
    piped = subprocess.run(command("export", "-"), input=incast.read_bytes(), capture_output=True, timeout=PATIENCE)
    assert piped.stdout.decode() == rdmascope("export", incast).stdout


@pytest.mark.parametrize("step", [(), ("--step", "5ms")])
def test_a_traces_throughput_adds_up_to_the_bytes_of_the_capture(incast, step):
    trace = trace_of(incast, *step)
    names = {event["args"]["name"]: event["pid"] for event in trace["traceEvents"] if event["name"] == "process_name"}
    tracks = defaultdict(list)
    for event in trace["traceEvents"]:
        if event["ph"] == "C":
            tracks[event["pid"], event["name"]].append((event["ts"], *event["args"].values()))
    receiver = Capture(incast).streams[0]
    points = tracks[names[f"rdmascope {receiver.host} sim0/1 (simulated)"], "rx_bytes"]
    first, last = receiver.frames[0], receiver.frames[-1]
    assert trace["baseTimeNanoseconds"] + points[0][0] * 1000 == first.time_ns
    area = sum(rate * (end - start) * 125 for (start, rate), (end, _) in zip(points, points[1:]))
    assert float(area) == pytest.approx(4 * (last.values["port_rcv_data"] - first.values["port_rcv_data"]), rel=1e-5)
    assert (len(points) < 40) == bool(step)


def test_a_trace_has_a_slice_for_each_episode(incast):
    trace = trace_of(incast)
    slices = [(event["name"], trace["baseTimeNanoseconds"] + event["ts"] * 1000, event["dur"] * 1000)
              for event in trace["traceEvents"] if event.get("cat") == "rdmascope.episode"]
    assert slices == [(e["cause"], e["start_ns"], e["end_ns"] - e["start_ns"]) for e in episodes(incast)] != []


def test_a_reset_shows_in_a_trace_as_no_data_and_not_as_a_rate(tmp_path):
    totals = [10**9 + 1000 * i for i in range(5)] + [1000 * i for i in range(5)]
    (tmp_path / "a.csv").write_text("time_ns,rx_bytes\n" + "".join(f"{i}000000,{t}\n" for i, t in enumerate(totals)))
    events = trace_of(tmp_path / "a.csv")["traceEvents"]
    # The first increase after a reset has no rate either: it could be a bad reading undone.
    assert [(e["name"], e["ts"], e["dur"]) for e in events if e["ph"] == "X"] == [("no data: rx_bytes", 4000, 2000)]
    assert max(event["args"]["Gb/s"] for event in events if event["ph"] == "C") == Decimal("0.008")


def profiler_trace(base_ns, start_ns):
    """In PyTorch's layout, with its base time last, a pid that ours would take, and bytes that are not UTF-8."""
    start = Decimal(start_ns - base_ns) / 1000
    return (b'{\n "schemaVersion": 1, "deviceProperties": [{"id": 0, "traceEvents": []}],\n "traceEvents": [\n'
            b'  {"ph": "M", "name": "process_name", "pid": "Spans", "ts": 0, "args": {"name": "] \\" \xff"}},\n'
            + f'  {{"ph": "X", "name": "nccl:all_reduce", "pid": 4194369, "tid": 7, "ts": {start}, "dur": 9000.5}}\n'
              f' ],\n "baseTimeNanoseconds": {base_ns}\n}}'.encode())


@pytest.mark.parametrize("suffix, pack, unpack", [("json", bytes, bytes), ("json.gz", gzip.compress, gzip.decompress)])
def test_merging_keeps_every_byte_of_the_trace_and_uses_its_clock(incast, tmp_path, suffix, pack, unpack):
    episode = episodes(incast)[0]
    base = episode["start_ns"] - 7 * 10**15 - 123
    original = profiler_trace(base, episode["start_ns"])
    (tmp_path / f"torch.{suffix}").write_bytes(pack(original))
    result = rdmascope("export", incast, "--merge", tmp_path / f"torch.{suffix}", "-o", tmp_path / f"both.{suffix}")
    merged = unpack((tmp_path / f"both.{suffix}").read_bytes())
    head = os.path.commonprefix([original, merged])
    assert merged.endswith(original[len(head):]) and result.stderr == ""
    _, theirs, *ours = json.loads(merged.decode("latin-1"), parse_float=Decimal)["traceEvents"]
    assert theirs["pid"] not in {event["pid"] for event in ours}
    assert next(event["ts"] for event in ours if event["name"] == episode["cause"]) == theirs["ts"]


def test_merging_gives_an_empty_string_to_each_key_that_the_profiler_left_without_a_value(incast, tmp_path):
    (tmp_path / "torch.json").write_text('{"before": , "traceEvents": [{"args": {"a": , "b": 1, "c":\n}}], "after":}')
    result = rdmascope("export", incast, "--merge", tmp_path / "torch.json")
    merged = json.loads(result.stdout)
    assert merged["before"] == merged["after"] == ""
    assert merged["traceEvents"][0] == {"args": {"a": "", "b": 1, "c": ""}}
    assert any(event.get("ph") == "C" for event in merged["traceEvents"]) and "without a value" in result.stderr


def test_merging_warns_when_the_times_do_not_overlap(incast, tmp_path):
    last = max(frame.time_ns for frame in Capture(incast).frames())
    (tmp_path / "late.json").write_bytes(profiler_trace(0, last + 2 * 3600 * 10**9))
    result = rdmascope("export", incast, "--merge", tmp_path / "late.json", "-o", tmp_path / "both.json")
    assert "do not overlap: the counters end 2 h before its start" in result.stderr


@pytest.mark.parametrize("text, cause", [('{"traceEvents": [{"ts": 1}', "cut short"), ('{"a": 1}', "no traceEvents"),
                                         ("time_ns", "not JSON"), ('{"a":' + "[" * 10**5, "nested")],
                         ids=["cut", "other", "text", "deep"])
def test_a_bad_trace_is_refused_and_leaves_the_last_export_alone(incast, tmp_path, text, cause):
    (tmp_path / "bad.json").write_text(text)
    (tmp_path / "out.json").write_text("earlier")
    result = rdmascope("export", incast, "--merge", tmp_path / "bad.json", "-o", tmp_path / "out.json", status=1)
    assert cause in result.stderr
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"bad.json": text, "out.json": "earlier"}


def test_it_writes_no_csv_under_another_formats_name_unless_told_to(incast, tmp_path):
    out = tmp_path / "run.parquet"
    assert "not .parquet" in rdmascope("export", incast, "-o", out, status=2).stderr
    assert not out.exists()
    rdmascope("export", incast, "--format", "csv", "-o", out)
    assert out.read_text().startswith("time_ns,")


def test_it_never_overwrites_an_input_or_a_capture(incast, tmp_path):
    trace, link, other = tmp_path / "torch.json", tmp_path / "link.json", tmp_path / "other.rsc"
    trace.write_text("[]")
    link.symlink_to(trace)
    other.write_bytes(incast.read_bytes())
    assert "overwrite the input" in rdmascope("export", incast, "--merge", trace, "-o", link, status=2).stderr
    assert "overwrite the input" in rdmascope("export", other, "-o", other, status=2).stderr
    assert "is a capture" in rdmascope("export", incast, "-o", other, status=1).stderr
    damaged = tmp_path / "damaged.rsc"
    damaged.write_bytes(bytes(8) + incast.read_bytes()[8:])
    assert "is a capture" in rdmascope("export", incast, "-o", damaged, status=1).stderr
    assert trace.read_text() == "[]" and other.read_bytes() == incast.read_bytes()
    assert "No space left" in rdmascope("export", incast, "-o", "/dev/full", status=1).stderr
