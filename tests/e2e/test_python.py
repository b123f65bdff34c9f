"""The Python module, from the build tree, against the shipped engine and its captures."""
import csv
import errno
import importlib
import io
import os
import signal
import subprocess
import sys
import threading
from dataclasses import replace
from fractions import Fraction

import pytest

from support.consumers import AWKWARD, PYTHON_PATH, awkward_tree, record_awkward
from support.manual import listings
from support.product import PATIENCE, ROOT, dump, engine, rdmascope, wait_for

STREAM = "mlx5_0/1/sysfs"
pytestmark = pytest.mark.xdist_group("python")


@pytest.fixture(scope="module")
def scope():
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(PYTHON_PATH)
        return importlib.import_module("rdmascope")


@pytest.fixture(scope="module")
def simulated(tmp_path_factory):
    path = tmp_path_factory.mktemp("simulated") / "run.rsc"
    rdmascope("simulate", "incast", "-o", path)
    return path


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    return record_awkward(tmp_path_factory.mktemp("recorded"))


@pytest.fixture
def live(tmp_path):
    with engine(tmp_path, "--sysfs-root", awkward_tree(tmp_path), "--period", "10ms", "--pma-view") as running:
        yield running


def python(*args, cwd=None):
    return subprocess.run([sys.executable, *args], cwd=cwd, env={**os.environ, "PYTHONPATH": str(PYTHON_PATH)},
                          check=True, stdout=subprocess.PIPE, text=True, timeout=PATIENCE).stdout


def test_streams_describe_their_counters_and_roles(scope, live):
    mlx5, rxe = scope.streams(live.ring)
    assert (mlx5.name, mlx5.port, mlx5.lid, mlx5.link_layer) == (STREAM, 1, None, "ethernet")
    assert (mlx5.rate_bps, mlx5.period_ns, mlx5.simulated, mlx5.pma_view) == (100 * 10**9, 10**7, False, True)
    assert mlx5.metadata["fw_ver"] == "28.41.1000" and "0000:10:00.0" in mlx5.aliases
    assert mlx5.roles["rx_bytes"] == scope.Role("rx_bytes", "bytes", Fraction(4), (mlx5.index("port_rcv_data"),))
    downed = mlx5.counters[mlx5.index("link_downed")]
    assert (downed.bits, downed.behaviour, downed.priority) == (8, "saturates", None)
    assert [counter.name for counter in rxe.counters] == ["sent_pkts"]


def test_a_burst_holds_exactly_what_dump_prints(scope, live):
    with scope.Reader(STREAM, live.ring, oldest=True) as reader:
        printed = dump("--ring", live.ring, "--device", STREAM, "--count", 3)
        frames = reader.burst()
        assert reader.latest().headers["seq"][0] >= printed[-1]["seq"]
        assert reader.writer().pid == live.popen.pid
    for line in printed:
        row = list(frames.headers["seq"]).index(line["seq"])
        assert (frames.time_ns[row], frames.headers["read_ns"][row]) == (line["time_ns"], line["read_ns"])
        assert {name: frames.column(name).tolist()[row] for name in line["values"]} == line["values"]
    assert frames.column("np_cnp_sent").tolist()[0] == AWKWARD["np_cnp_sent"]
    assert frames.flags[0, frames.stream.index("link_downed")] == scope.Flag.SATURATED
    assert frames.pma_column("LinkDownedCounter")[0] == 255 and frames.pma_column("SymbolErrorCounter").mask[0]
    assert frames.to_dataframe()["out_of_buffer"].tolist() == [AWKWARD["out_of_buffer"]] * len(frames)


def test_mistakes_are_explained(scope, live, simulated, tmp_path):
    with pytest.raises(scope.Error, match=f"no stream 'mlx5_9'; it has {STREAM}, rxe0") as caught:
        scope.Reader("mlx5_9", live.ring)
    assert caught.value.errno == errno.ENOENT
    with scope.Reader(STREAM, live.ring) as reader, pytest.raises(KeyError, match="no counter 'nope'; it has .*link_"):
        reader.burst().column("nope")
    with pytest.raises(ValueError, match="closed"):
        reader.burst()
    with pytest.raises(scope.Error, match="absent.rsc"):
        scope.read_capture(tmp_path / "absent.rsc")
    with pytest.raises(KeyError, match="no stream matches 'eth9'; there are: sim0/1/sim"):
        scope.read_capture(simulated, devices="eth9")
    with pytest.raises(KeyError, match="no counter matches 'nope'"):
        scope.read_capture(simulated, counters=["rx_bytes", "nope"])
    for load in scope.read_capture, scope.load_capture:
        with pytest.raises(scope.Error, match="more than max_bytes"):
            load(simulated, max_bytes=100_000)


def test_devices_and_counters_are_chosen_as_on_the_command_line(scope, recorded):
    table = scope.read_capture(os.fsencode(recorded), devices="10:00.0", counters="cnp_sent, link_downed")
    assert set(table["device"]) == {"mlx5_0"} and set(table.columns[-2:]) == {"np_cnp_sent", "link_downed"}
    for arguments in ([],), (recorded, []), (recorded, None, ""):
        with pytest.raises(ValueError, match="is empty"):
            scope.read_capture(*arguments)


def test_a_reader_follows_a_restart_with_other_counters_and_ends_with_the_engine(scope, live, tmp_path):
    with scope.Reader(STREAM, live.ring) as reader:
        first = reader.burst(timeout=PATIENCE).stream
        live.stop(signal.SIGKILL)
        with pytest.raises(scope.Ended, match="killed"):
            wait_for(lambda: reader.burst() is None, "the end")
        assert reader.writer().state == "killed" and not reader.follow(0)

        with engine(tmp_path, "--sysfs-root", tmp_path / "sys", "--period", "10ms", "--counters", "np_cnp_sent"):
            bursts = reader.bursts(patience=0)
            frames = next(bursts)
        assert frames.stream is not first and frames.values.tolist()[0] == [AWKWARD["np_cnp_sent"]]
        received = len(frames) + sum(map(len, bursts))
        assert (reader.writer().state, reader.writer().published) == ("stopped", received)


def test_closing_a_reader_ends_another_threads_wait(scope, live):
    reader = scope.Reader(STREAM, live.ring)
    closer = threading.Timer(0.01, reader.close)
    closer.start()
    with pytest.raises(ValueError, match="closed"):
        reader.follow(PATIENCE)
    closer.join()


@pytest.mark.parametrize("fixture", ["recorded", "simulated"])
def test_a_dataframe_equals_the_exported_csv_cell_for_cell(scope, request, fixture):
    path = request.getfixturevalue(fixture)
    rows = list(csv.DictReader(io.StringIO(rdmascope("export", path, "--format", "csv").stdout)))
    rows.sort(key=lambda row: (row["host"], row["stream"], int(row["seq"])))
    table = scope.read_capture(path).sort_values(["host", "stream", "seq"])
    assert set(table.columns) - {"run"} == set(rows[0]) - {"schema"}
    for name in set(rows[0]) - {"schema", "flags", "simulated"}:
        cells = ["" if null else str(cell) for cell, null in zip(table[name].tolist(), table[name].isna())]
        assert cells == [row[name] for row in rows], name


def test_a_dataframe_has_exact_values_nulls_and_flags(scope, recorded):
    table = scope.read_capture([recorded, recorded], devices="mlx5*", counters=["cnp_*", "link_downed", "symbol_error"],
                               flags=True)
    assert str(table["np_cnp_sent"].dtype) == "UInt64" and set(table["np_cnp_sent"]) == {AWKWARD["np_cnp_sent"]}
    assert table["symbol_error"].isna().all() and "out_of_buffer" not in table
    assert set(table["link_downed.flags"]) == {scope.Flag.SATURATED}
    assert set(table["flags"]) == {scope.Flag.SATURATED | scope.Flag.MISSING}
    assert set(table["run"]) == {0, 1} and set(table["device"]) == {"mlx5_0"}


def test_a_csv_file_and_a_cut_capture_are_read_too(scope, simulated, tmp_path):
    whole = scope.read_capture(simulated)
    rdmascope("export", simulated, "--format", "csv", "-o", tmp_path / "run.csv")
    assert scope.read_capture(tmp_path / "run.csv").equals(whole)
    (tmp_path / "cut.rsc").write_bytes(simulated.read_bytes()[:simulated.stat().st_size * 3 // 4])
    with pytest.warns(scope.CaptureWarning, match="cut.rsc"):
        assert 0 < len(scope.read_capture(tmp_path / "cut.rsc")) < len(whole)


def test_python_does_no_work_for_each_frame(scope, simulated):
    scope.read_capture(simulated)  # Imports pandas.
    calls = []
    sys.setprofile(lambda _, event, __: calls.append(event) if event == "call" else None)
    try:
        rows = len(scope.read_capture(simulated))
    finally:
        sys.setprofile(None)
    assert len(calls) < rows / 2


def test_rates_are_scaled_exact_and_unknown_where_a_flag_says_so(scope, simulated):
    frames = scope.load_capture(simulated)[0][:9]
    column = frames.stream.index("port_rcv_data")
    frames.headers["time_ns"] = [2**60 + 1000 * i for i in range(9)]
    frames.values[:, column] = [2**64 - 100 + i for i in range(9)]
    frames.flags[:, column] = [0, 0, scope.Flag.MISSING, 0, 0, scope.Flag.RESET, 0, 0, 0]

    def rates(of, **options):
        return [None if rate != rate else rate for rate in of.rate("rx_bytes", **options).per_second]

    assert rates(frames) == [4e6, None, None, 4e6, None, 4e6, 4e6, 4e6]
    assert rates(frames, over_ns=4000) == [4e6, None]
    stale = tuple(replace(counter, refresh_ns=300) for counter in frames.stream.counters)
    assert rates(replace(frames, stream=replace(frames.stream, counters=stale))) == [4e6, None]


def test_a_roles_column_is_in_bytes_or_nanoseconds_whatever_the_hardware_counts(scope, tmp_path):
    (tmp_path / "nic.csv").write_text(f"time_ns,port_rcv_data,rx_prio3_pause_duration\n1000,{2**53 + 1},7\n2000,,7\n")
    (frames,) = scope.load_capture(tmp_path / "nic.csv")
    assert frames.role_column("rx_bytes").tolist() == [2**55 + 4, None]
    assert frames.role_column("pause_rx_duration").tolist() == [7000, 7000]


def test_an_interrupted_read_makes_no_false_peak(scope, simulated):
    frames = scope.load_capture(simulated)[0][:6]
    frames.headers["time_ns"] = [0, 1000, 2000, 90_000, 91_000, 92_000]
    frames.headers["read_ns"] = [50, 50, 87_000, 50, 50, 50]
    frames.values[:, frames.stream.index("port_rcv_data")] = [0, 1, 89, 90, 91, 92]
    rates = frames.rate("rx_bytes")
    assert rates.end_ns.tolist() == [1000, 90_000, 91_000, 92_000] and set(rates.per_second) == {4e6}


def test_the_manuals_listings_and_the_worked_example_run(simulated, live):
    from_capture, from_ring = listings("libraries.md", "python")
    assert "node4 sim0/1/sim" in python("-c", from_capture, cwd=simulated.parent)
    from_ring = from_ring.replace("streams(", f"streams('{live.ring}'").replace(".name)", f".name, '{live.ring}')")
    assert f"counters from {STREAM}>" in python("-c", from_ring)

    lines = python(ROOT / "apps/examples/burstiness.py", simulated).splitlines()
    assert len(lines) == 4 and all("(simulated)" in line for line in lines)
    assert 90 < max(float(line.split("peak ")[1].split()[0]) for line in lines) <= 101
