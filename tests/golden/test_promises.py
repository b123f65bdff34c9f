"""What earlier releases wrote can still be read, and what they offered is still there. Additions pass."""
import csv
import re
import subprocess

import pytest

from golden.interface import FIRST, KINDS, SECOND, output
from golden.stand_ins import rings
from support.product import ROOT, dump, engine, rdmascope

HEADER = ROOT / "engine/ring/client/rdmascope.h"
each_release = pytest.mark.parametrize("release", sorted(FIRST.parent.glob("[0-9]*")), ids=lambda path: path.name)


def part(record, expected):
    return {key: record[key] for key in expected}


def test_the_first_capture_is_read_exactly():
    rows = list(csv.DictReader(rdmascope("export", FIRST / "incast.rsc").stdout.splitlines()))
    last = {"time_ns": "1735701120199970140", "stream": "sim0/1/sim", "host": "node4", "seq": "199", "read_ns": "400",
            "rate_bps": "100000000000", "simulated": "true", "port_xmit_data": "597277456", "np_cnp_sent": "606958"}
    assert (len(rows), part(rows[-1], last)) == (800, last)
    assert sum(int(row[name]) for row in rows for name in ("port_rcv_data", "np_cnp_sent")) == 236917603223


def test_the_first_capture_still_shows_its_incast():
    episodes = output("analyze", FIRST / "incast.rsc", "--json")["episodes"]
    assert {(episode["host"], episode["cause"]) for episode in episodes} == {
        ("node1", "incast"), ("node2", "sender_throttled"), ("node3", "sender_throttled")}


def test_the_first_ring_is_read_exactly(tmp_path):
    frames = dump("--ring", rings(FIRST, tmp_path))
    assert [frame["seq"] for frame in frames] == list(range(10, 25))
    first = {"stream": "sim0/1/sim", "simulated": True, "time_ns": 1798205078392194491, "read_ns": 10159, "flags": {},
             "values": {"cnpIgnored": 0, "cnpSent": 16776897, "cnpHandled": 0, "ip4InOctets": 561588430,
                        "ip6InOctets": 0}}
    assert part(frames[0], first) == first
    assert (frames[0]["pma"]["PortRcvData"], frames[0]["pma"]["PortXmitData"]) == (140397107, None)
    assert sum(frame["roles"]["rx_bytes"] + frame["missed"] for frame in frames) == 14706435245


def test_the_first_config_means_the_same(tmp_path):
    frames = dump("--config", FIRST / "config.toml")
    assert {frame["device"]: set(frame["roles"]) for frame in frames} == {
        "sim0": {"cnp_sent", "rx_bytes"}, "sim1": {"cnp_handled"}}
    assert len(frames) == 2 and "pma" in frames[0]
    with engine(tmp_path, "--config", FIRST / "config.toml") as process:
        assert re.findall(r"(sim\d)/1/sim: .* every (\d) ms", process.stderr) == [("sim0", "5"), ("sim1", "2")]


def test_the_second_releases_captures_keep_their_totals_triggers_owners_and_settings():
    rows = list(csv.DictReader(rdmascope("export", SECOND / "flight.rsc").stdout.splitlines()))
    assert (len(rows), sum(int(row["ip4InOctets"]) for row in rows if row["stream"] == "sim0/1/sim")) == \
           (656, 8438983180830)
    report = output("analyze", SECOND / "flight.rsc", "--json")
    assert [(one["time_ns"], one["host"], one["reason"]) for one in report["triggers"]] == \
           [(1798557853601221179, "node1", "job 4711: NCCL timeout")]
    assert {(share["job"], share["pid"]) for share in report["episodes"][0]["owners"]["shares"]} == \
           {("81234", None), (None, 5230)}
    ports = {port["device"]: port for port in output("info", SECOND / "rails.rsc", "--json")["ports"]}
    assert (ports["mlx5_0"]["settings"]["fw_ver"], ports["mlx5_3"]["settings"]["function"]) == ("28.41.1000", "virtual")
    assert [(one["setting"], one["before"], one["after"]) for one in ports["mlx5_2"]["setting_changes"]] == \
           [("mtu", "9000", "1500")]


def test_the_second_ring_is_read_exactly(tmp_path):
    frames = dump("--ring", rings(SECOND, tmp_path))
    assert [frame["seq"] for frame in frames] == list(range(28, 112))
    assert (frames[-1]["time_ns"], frames[-1]["roles"]["rx_bytes"]) == (1798557855017152331, 2677835500)


def test_the_second_config_means_the_same():
    config = "--config", SECOND / "config.toml", "--json"
    parameters = output("analyze", FIRST / "incast.rsc", *config)["parameters"]
    assert (parameters["full_load"], parameters["merge_gap"], parameters["min_events"]) == (0.9, 2_000_000, 20)
    assert output("check", *config, status=3)["ports_up"] == 1


def abi_errors(release, header_folder):
    return subprocess.run(["cc", "-fsyntax-only", "-I", header_folder, release / "abi.h"], capture_output=True,
                          text=True).stderr


@each_release
def test_layouts_constants_and_prototypes_are_unchanged(release):
    assert abi_errors(release, HEADER.parent) == ""


@each_release
def test_a_program_that_uses_all_of_the_cpp_header_still_compiles(release):
    subprocess.run(["c++", "-std=c++17", "-fsyntax-only", "-I", HEADER.parent, release / "api.hpp"], check=True)


@pytest.mark.parametrize("old, new, breaks", [
    ("} rdmascope_stream;", "int added; } rdmascope_stream;", False),
    ("RDMASCOPE_UNIT_FLOWS", "RDMASCOPE_UNIT_FLOWS, RDMASCOPE_UNIT_ADDED", False),
    ("} rdmascope_frame;", "int added; } rdmascope_frame;", True),
    ("uint64_t seq;", "int64_t seq;", True),
    ("const char* host;", "int added; const char* host;", True),
    ("RDMASCOPE_STALLED,", "RDMASCOPE_ADDED, RDMASCOPE_STALLED,", True),
    ("int64_t timeout_ns", "int timeout_ns", True),
])
def test_that_check_tells_a_break_from_an_addition(tmp_path, old, new, breaks):
    assert old in HEADER.read_text()
    (tmp_path / HEADER.name).write_text(HEADER.read_text().replace(old, new))
    assert ("static assertion failed" in abi_errors(FIRST, tmp_path)) == breaks


@each_release
@pytest.mark.parametrize("kind", KINDS)
def test_no_name_has_gone(release, kind, tmp_path):
    promised = set(re.findall(rf"^{kind} (.*)", (release / "names.txt").read_text(), re.MULTILINE))
    assert promised and sorted(promised - set(KINDS[kind](tmp_path))) == []
