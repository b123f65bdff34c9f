"""The shipped binary against support/umad_double.c, whose nodes answer late, twice or never."""
import json
import os

import pytest

from support import perfquery
from support.product import BUILD, dump, rdmascope, running
from support.sysfs_tree import PMA_CASTS, PMA_TRAFFIC, SysfsTree, mlx5_port

PROMPT, DUPLICATES, LATE, SILENT_PORTS, NARROW, ALL_WIDE, WRONG_PORT, PROTECTED, NOBODY, DRIVER = range(2, 12)
OVERSIZED, TRUNCATED, IMPOSTOR, NO_EXTENDED, XDR, NDR = range(12, 18)
SUBNET, PERFORMANCE, GET, PORT_COUNTERS, EXTENDED = 1, 4, 1, 0x12, 0x1d
# In the order of the attributes, in which the double numbers them.
ERRORS = list(perfquery.FIELDS)[:11]


class Double:
    def __init__(self, directory):
        self._log = directory / "umad.log"
        self._log.touch()
        self.removed = directory / "removed"
        self.env = {**os.environ, "LD_PRELOAD": str(BUILD / "tests/support/libumad_double.so"),
                    "UMAD_DOUBLE_LOG": str(self._log), "UMAD_DOUBLE_REMOVED": str(self.removed)}

    def calls(self, name):
        return [line.split()[1:] for line in self._log.read_text().splitlines() if line.startswith(name)]

    def sent(self):
        """(LID, class, method, attribute) of each MAD."""
        return [tuple(map(int, call)) for call in self.calls("send")]


@pytest.fixture
def double(tmp_path):
    return Double(tmp_path)


def symbol_errors(frames):
    return [frame["values"]["symbol_error"] for frame in frames]


def test_a_node_without_extended_counters_is_read_from_port_counters_alone(double):
    (frame,) = dump("--lid", f"{NARROW}:1", "--count", 1, env=double.env)
    order = ERRORS[:9] + ["CounterSelect2"] + ERRORS[9:] + ["VL15_dropped"] + PMA_TRAFFIC
    expected = {name: number for number, name in enumerate(order) if name != "CounterSelect2"}
    assert frame["values"] == {**expected, "symbol_error": 1, "QP1_dropped": 99}
    assert EXTENDED not in {attribute for *_, attribute in double.sent()}


def test_a_node_with_wide_error_counters_is_read_from_the_extended_attribute_alone(double):
    (frame,) = dump("--lid", f"{ALL_WIDE}:1", "--count", 1, env=double.env)
    errors = ERRORS + ["VL15_dropped", "port_xmit_wait", "QP1_dropped"]
    assert frame["values"] == {**{name: value for value, name in enumerate(PMA_TRAFFIC + PMA_CASTS, 1 << 40)},
                               **{name: value for value, name in enumerate(errors, 1 << 50)}}
    assert (ALL_WIDE, PERFORMANCE, GET, PORT_COUNTERS) not in double.sent()
    printed = perfquery.fields(rdmascope("pma", "-x", f"double_ib0/{ALL_WIDE}:1", env=double.env).stdout)
    assert [printed[perfquery.FIELDS[name]] for name in errors[:-1]] == [frame["values"][name] for name in errors[:-1]]


def test_only_the_attribute_that_holds_the_chosen_counters_is_asked_for(double):
    dump("--lid", f"{PROMPT}:1", "--counters", "rx_bytes", "--count", 1, env=double.env)
    assert (PROMPT, PERFORMANCE, GET, PORT_COUNTERS) not in double.sent()


@pytest.mark.parametrize("lid, gigabits", [(PROMPT, 40), (NDR, 400), (XDR, 800)])
def test_another_nodes_rate_comes_from_the_newest_speed_field_that_it_has(double, lid, gigabits):
    row = rdmascope("dump", "--format", "csv", "--lid", f"{lid}:1", "--count", 1, env=double.env).stdout
    assert f",{gigabits}000000000," in row


def test_a_duplicate_reply_is_discarded(double):
    assert symbol_errors(dump("--lid", f"{DUPLICATES}:7", "--period", "1ms", "--count", 20, env=double.env)) == [7] * 20


def test_a_late_reply_is_not_taken_for_the_next(double):
    frames = dump("--lid", f"{LATE}:7", "--period", "1ms", "--count", 20, env=double.env)
    assert set(symbol_errors(frames)) == {7, None}
    assert all(frame["values"]["port_xmit_data"] == 1 << 40 for frame in frames)


@pytest.mark.parametrize("lid", [WRONG_PORT, OVERSIZED, TRUNCATED])
def test_a_reply_about_another_port_or_of_another_size_is_never_shown_and_blocks_no_other(double, tmp_path, lid):
    with running(tmp_path, "dump", "--format", "jsonl", "--lid", f"{lid}:1,{PROMPT}:1", env=double.env) as ours:
        ours.wait_for(lambda: "does not fit the query" in ours.stderr, "the complaint")
        ours.wait_for_frame(lambda frame: frame["values"]["symbol_error"] == 1, "a value", after=len(ours.frames()))
    assert set(symbol_errors(frame for frame in ours.frames() if frame["lid"] == lid)) <= {None}


def test_a_node_that_claims_anothers_lid_is_read_under_its_own(double):
    assert [frame["lid"] for frame in dump("--lid", f"{IMPOSTOR}:1", "--count", 1, env=double.env)] == [IMPOSTOR]
    assert {lid for lid, *_ in double.sent()} == {IMPOSTOR}


def test_a_node_that_refuses_one_attribute_says_why_and_gives_the_other(double, tmp_path):
    with running(tmp_path, "dump", "--format", "jsonl", "--lid", f"{NO_EXTENDED}:1", env=double.env) as ours:
        ours.wait_for(lambda: "refuses the query" in ours.stderr and ours.frames(), "the complaint")
    assert "it does not have this attribute (MAD status 0xc)" in ours.stderr
    assert ours.frames()[0]["values"].items() >= {"symbol_error": 1, "port_xmit_data": None}.items()


def test_a_reply_from_a_driver_that_leaves_port_select_empty_is_believed(double):
    assert symbol_errors(dump("--lid", f"{DRIVER}:1", "--count", 1, env=double.env)) == [1]


def test_a_port_that_never_answers_holds_up_no_other(double, tmp_path):
    with running(tmp_path, "dump", "--format", "jsonl", "--lid", f"{SILENT_PORTS}:1-2", "--period", "5ms",
                 env=double.env) as ours:
        silent = ours.wait_for_frame(lambda frame: frame["port"] == 2, "the silent port's frame")
        ours.wait_for_frame(lambda frame: frame["port"] == 1 and 0 < frame["time_ns"] - silent["time_ns"] <
                            silent["read_ns"] - frame["read_ns"], "a frame from within the silent port's read")
        ours.wait_for(lambda: f"LID {SILENT_PORTS} does not answer" in ours.stderr, "the complaint")
        assert ours.stop() == 0
    assert set(silent["values"].values()) == {None}


def test_a_node_that_ignores_subnet_queries_is_asked_once_and_still_read(double):
    frames = dump("--lid", f"{PROTECTED}:1-2,{NOBODY}:1", "--count", 2, env=double.env)
    assert sorted(symbol_errors(frames)) == [1, 1, 2, 2]
    assert [lid for lid, management_class, *_ in double.sent() if management_class == SUBNET] == [PROTECTED]


def test_by_default_only_gets_are_sent_and_only_on_infiniband(double):
    frames = dump("--period", "10ms", "--count", 2, env=double.env)
    assert {frame["stream"] for frame in frames} == {"double_ib0/1/mad", "double_ib1/1/mad"}
    assert sorted(double.calls("open")) == [["double_ib0", "1"], ["double_ib1", "1"]]
    assert {(management_class, method) for _, management_class, method, _ in double.sent()} == {(PERFORMANCE, GET)}


def test_by_default_a_port_whose_counters_sysfs_has_is_sent_no_mad(double, tmp_path):
    tree = SysfsTree(tmp_path / "sys")
    tree.add("double_ib0", mlx5_port(link_layer="InfiniBand", lid="0x1"))
    report = rdmascope("doctor", "--json", "--duration", "10ms", "--sysfs-root", tree, env=double.env).stdout
    sources = {source["source"]: source for source in json.loads(report)[0]["ports"][0]["sources"]}
    assert sources["sysfs"]["usable"] and "so no MAD is sent" in sources["mad"]["reason"]
    assert double.calls("open") == []


@pytest.mark.parametrize("selection, carrier", [([], "double_ib0"), (["--exclude", "*0"], "double_ib1"),
                                                (["--device", "double_ib1"], "double_ib1")])
def test_lids_are_read_through_the_first_selected_device(double, selection, carrier):
    frames = dump("--lid", f"{PROMPT}:1", *selection, "--count", 1, env=double.env)
    assert [frame["stream"] for frame in frames] == [f"{carrier}/{PROMPT}:1/mad"]
    assert double.calls("open") == [[carrier, "1"]]


def test_a_forbidden_mad_device_says_what_would_allow_it(double):
    env = {**double.env, "UMAD_DOUBLE_FORBIDDEN": "1"}
    assert "Permission denied; run as root" in rdmascope("list", "--source", "mad", env=env).stdout
    assert "Permission denied" in rdmascope("dump", "--lid", "2:1", status=1, env=env).stderr


def test_a_port_that_takes_no_agent_says_why(double):
    env = {**double.env, "UMAD_DOUBLE_NO_AGENT": "1"}
    assert "MADs: Operation not permitted; see" in rdmascope("list", "--source", "mad", env=env).stdout


def test_a_local_port_that_is_removed_and_returns_is_opened_anew(double, tmp_path):
    with running(tmp_path, "dump", "--format", "jsonl", "--lid", f"{PROMPT}:1", env=double.env) as ours:
        ours.wait_for(ours.frames, "a frame")
        double.removed.touch()
        ours.wait_for(lambda: len(double.calls("open")) > 1, "another try")
        seen = len(ours.frames())
        double.removed.unlink()
        ours.wait_for_frame(lambda frame: frame["values"]["symbol_error"] is not None, "a value", after=seen + 2)


def test_a_nodes_description_stays_text(double):
    assert "\x1b" not in rdmascope("list", "--lid", f"{PROMPT}:1", env=double.env).stdout
    devices = json.loads(rdmascope("list", "--json", "--lid", f"{PROMPT}:1", env=double.env).stdout)
    assert [port["node_desc"] for device in devices for port in device["ports"] if port["remote"]] == ["\x1b" * 64]


def test_doctor_describes_the_named_port_and_no_idle_local_one(double):
    report = rdmascope("doctor", "--lid", f"{PROMPT}:1", "--duration", "10ms", env=double.env).stdout
    headings = [line for line in report.splitlines() if line.startswith("double_ib")]
    assert headings == [f"double_ib0/{PROMPT}:1 (SIMULATED, InfiniBand, 40 Gb/s)"]


def test_a_malformed_lid_is_wrong_usage():
    assert "LID:PORT" in rdmascope("dump", "--lid", "12", status=2).stderr
