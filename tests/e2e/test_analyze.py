"""`analyze` on CSV from a generator that shares nothing with the simulator, and on the simulator's captures."""
import gzip
import json
import os
from resource import RLIMIT_NOFILE, setrlimit

import pytest

from support.product import rdmascope
from support.traces import BYTES, CAUSES, MS, SECOND, START_NS, US, Trace, analyze, single, varied

MARKS = ("ecn_marked_rx", "cnp_sent")


def causes(report):
    return [episode["cause"] for episode in report["episodes"]]


def only_episode(report):
    assert len(report["episodes"]) == 1, report["episodes"]
    return report["episodes"][0]


def peak(report, way="rx"):
    """As a share of 100 Gb/s."""
    return report["ports"][0][way]["peak_bps"] / 100e9


def text(*args):
    """What `analyze` prints, unwrapped."""
    return " ".join(rdmascope("analyze", *args, env={**os.environ, "TZ": "UTC"}).stdout.split())


@pytest.mark.parametrize("names", ["roles", "mlx5", "intel"])
def test_names_every_cause_whatever_the_vendor_calls_its_counters(tmp_path, names):
    trace = Trace(samples=4000)
    for slot, cause in enumerate(CAUSES):
        trace.episode(cause, 200.3 + 400 * slot, 300.6 + 400 * slot)
    assert trace.sample(jitter=0.3).mistakes(trace.analyze(tmp_path, names=names)) == []


def test_is_accurate_at_any_rate_period_and_background(tmp_path):
    traces = [varied(seed) for seed in range(70_000, 70_030)]
    mistakes = [mistake for trace in traces for mistake in trace.mistakes(trace.analyze(tmp_path))]
    print(f"{sum(len(trace.truth) for trace in traces)} episodes: {mistakes}")
    for kind in ("missed", "reported"):
        assert sum(mistake[0] == kind for mistake in mistakes) <= 0.05 * 4 * len(traces), mistakes


@pytest.mark.parametrize("shape", ["one sample", "high load", "steady marking"])
def test_names_the_cause_of_a_clean_event_of_any_shape(tmp_path, shape):
    traces = [single(seed, shape) for seed in range(72_000, 72_020)]
    wrong = [mistakes for trace in traces if (mistakes := trace.mistakes(trace.analyze(tmp_path)))]
    print(f"{shape}: {wrong}")
    assert len(wrong) <= 0.05 * len(traces), wrong


def test_finds_nothing_in_healthy_traffic_with_a_trickle_of_events(tmp_path):
    for seed in range(71_000, 71_020):
        assert varied(seed, episodes=0).analyze(tmp_path)["episodes"] == [], seed


@pytest.mark.parametrize("cause", ["incast", "sender_throttled"])
@pytest.mark.parametrize("period, teeth", [(10 * US, (20, 200)), (100 * US, (5, 60)), (MS, (2, 8))])
def test_a_sawtooth_is_one_episode(tmp_path, cause, period, teeth):
    trace = Trace(period=period, samples=3000, load=0.6).episode(cause, 1100, 1100 + 5 * sum(teeth), teeth).sample()
    assert trace.mistakes(trace.analyze(tmp_path)) == []


@pytest.mark.parametrize("cause", CAUSES)
@pytest.mark.parametrize("period, apart", [(10 * US, 150), (100 * US, 30), (10 * MS, 25)])
def test_episodes_between_which_traffic_recovers_stay_apart(tmp_path, cause, period, apart):
    trace = Trace(period=period, load=0.7)
    trace.episode(cause, 500, 600).episode(cause, 600 + apart, 700 + apart).sample()
    assert trace.mistakes(trace.analyze(tmp_path)) == []


@pytest.mark.parametrize("cause, others", [
    ("incast", {"rx_bytes": 0.97, "pause_tx": 3e4}),
    ("incast", {"out_of_sequence": 3e4}),
    ("slow_receiver", {"ecn_marked_rx": 3e5, "cnp_sent": 5e4}),
    ("sender_throttled", {"pause_rx": 3e4}),
    ("sender_throttled", {"cnp_handled": 5e4, "cnp_ignored": 5e3}),
    ("cc_ignored", {"pause_rx": 3e4}),
    ("pfc_victim", {"ack_timeout": 2e3}),
    ("receiver_not_ready", {"out_of_sequence": 1e5}),
    ("loss", {"cnp_handled": 2e4}),
])
def test_a_cause_wins_over_its_side_effects(tmp_path, cause, others):
    trace = Trace().episode(cause, 500, 700, **others).sample()
    assert trace.mistakes(trace.analyze(tmp_path)) == []


def test_a_port_that_is_congested_both_ways_has_an_episode_for_each(tmp_path):
    trace = Trace().episode("incast", 500, 700).episode("sender_throttled", 520, 760).sample()
    report = trace.analyze(tmp_path)
    assert trace.mistakes(report) == []
    assert [episode["direction"] for episode in report["episodes"]] == ["rx", "tx"]
    assert report["ports"][0]["congested_ns"] == pytest.approx(26 * MS, abs=300 * US)


def test_a_train_of_short_bursts_is_told_burst_by_burst(tmp_path):
    trace = Trace(period=10 * US, samples=3000, load=0.3)
    for start in range(1100, 2500, 200):
        trace.episode("incast", start, start + 50)
    assert trace.sample().mistakes(trace.analyze(tmp_path)) == []


def test_the_rate_before_an_episode_leaves_out_earlier_ones_and_their_recovery(tmp_path):
    trace = Trace(load=0.8).episode("sender_throttled", 500, 600, tx_bytes=0.3).paint(600, 620, tx_bytes=0.5)
    report = trace.episode("sender_throttled", 660, 760, tx_bytes=0.3).sample(noise=0).analyze(tmp_path)
    before = [episode["throughput"]["before_bps"] for episode in report["episodes"]]
    assert before == pytest.approx([80e9] * 2, rel=1e-3)


def test_ignored_cnps_are_no_sawtooth(tmp_path):
    trace = Trace(period=10 * US, load=0.95).episode("cc_ignored", 500, 600).episode("cc_ignored", 800, 900).sample()
    assert trace.mistakes(trace.analyze(tmp_path)) == []


def test_one_cause_right_after_another_is_two_episodes(tmp_path):
    trace = Trace().episode("incast", 500, 600).episode("slow_receiver", 600, 700).sample()
    assert trace.mistakes(trace.analyze(tmp_path)) == []


def test_an_episode_stands_out_from_a_heavy_background(tmp_path):
    trace = Trace(gbps=400, samples=4000).episode("incast", 2000, 2200, cnp_sent=3e5)
    trace.trickle(ecn_marked_rx=2e4, cnp_sent=4e3).sample()
    assert trace.mistakes(trace.analyze(tmp_path)) == []


def test_measures_an_episode(tmp_path):
    trace = Trace(load=0.8).episode("sender_throttled", 500, 600, tx_bytes=0.2).paint(600, 620, tx_bytes=0.4)
    report = trace.sample(noise=0).analyze(tmp_path)
    episode = only_episode(report)
    cnps = trace.totals["cnp_handled"]
    assert episode["counts"]["cnp_handled"]["total"] == cnps[-1] - cnps[0]
    assert episode["counts"]["cnp_handled"]["peak_per_second"] == 1e4 * max(b - a for a, b in zip(cnps, cnps[1:]))
    expected = {"before_bps": 80e9, "during_bps": 20e9, "lowest_bps": 20e9, "dip": 0.75, "recovery_ns": 2 * MS}
    assert episode["throughput"] == pytest.approx(expected, rel=0.001)
    assert episode["time_lost_ns"] == pytest.approx(7.5 * MS + 1 * MS, rel=0.001)
    sent = trace.totals["tx_bytes"]
    assert report["ports"][0]["cnp_handled_per_gb"] == pytest.approx((cnps[-1] - cnps[0]) / (sent[-1] - sent[0]) * 1e9)


def test_an_episode_whose_busiest_moment_fell_into_a_gap_has_no_peak_rather_than_too_low_a_one(tmp_path):
    trace = Trace().episode("incast", 500, 600, ecn_marked_rx=1e5).paint(520, 525, ecn_marked_rx=3e6)
    counts = only_episode(trace.sample().drop_rows(518, 528).analyze(tmp_path))["counts"]
    assert counts["ecn_marked_rx"]["peak_per_second"] is None and counts["cnp_sent"]["peak_per_second"] > 0


def test_sums_up_a_port_and_shows_the_peak_that_an_average_hides(tmp_path):
    trace = Trace(period=MS, samples=3001, load=0.1)
    for start in range(50, 3000, 100):
        trace.paint(start, start + 5, rx_bytes=0.9)
    rx = trace.sample(noise=0).analyze(tmp_path)["ports"][0]["rx"]
    expected = {"mean_bps": 14e9, "p50_bps": 10e9, "p90_bps": 10e9, "p99_bps": 90e9, "peak_bps": 90e9,
                "peak_1s_bps": 14e9}
    assert {key: rx[key] for key in expected} == pytest.approx(expected, rel=0.001)
    assert rx["bursts"] == {"count": 30, "p50_ns": 5 * MS, "p99_ns": 5 * MS, "longest_ns": 5 * MS}
    assert rx["gaps"] == {"count": 29, "p50_ns": 95 * MS, "p99_ns": 95 * MS, "longest_ns": 95 * MS}


@pytest.mark.parametrize("cause, kept, missing", [
    ("incast", MARKS, "rx_bytes"),
    ("sender_throttled", ("cnp_handled",), "tx_bytes"),
    ("pfc_victim", ("tx_bytes", "pause_rx"), "cnp_handled"),
    ("pfc_victim", BYTES, "pause_rx"),
    ("fabric_congestion", BYTES, "ecn_marked_rx"),
])
def test_says_unknown_and_names_the_counter_that_would_decide(tmp_path, cause, kept, missing):
    trace = Trace(load=0.9).episode(cause, 500, 600, **{"tx_bytes": 0.2} if cause == "pfc_victim" else {})
    episode = only_episode(trace.sample().only(*kept).analyze(tmp_path))
    assert episode["cause"] == "unknown"
    assert missing in episode["missing"] and missing in episode["evidence"]
    assert (episode["start_ns"], episode["end_ns"]) == pytest.approx(trace.truth[0][1:], abs=200 * US)


@pytest.mark.parametrize("idle", [0, 0.1, 0.3])
def test_bursts_are_no_dips_on_a_port_with_only_byte_counters(tmp_path, idle):
    for seed in range(5):
        report = Trace(seed).bursty(on=(40, 200), idle=idle).sample().only(*BYTES).analyze(tmp_path)
        assert report["episodes"] == []
    assert "congestion may go unseen" in report["caveats"][0]


def test_without_a_line_rate_it_says_only_what_holds_at_any_rate(tmp_path):
    trace = Trace(load=0.8).episode("incast", 500, 600).episode("fabric_congestion", 1500, 1600).sample()
    report = analyze(trace.write(tmp_path / "a.csv"))
    assert causes(report) == ["unknown", "fabric_congestion"]
    assert report["episodes"][0]["missing"] == ["line_rate"] and "--line-rate" in report["episodes"][0]["advice"]
    assert report["ports"][0]["rate_bps"] is None and report["ports"][0]["rx"]["bursts"] is None


@pytest.mark.parametrize("period", [MS, SECOND])
def test_an_event_shorter_than_a_sample_is_reported_as_such(tmp_path, period):
    trace = Trace(period=period, samples=300, load=0.3).episode("incast", 100.25, 100.5).sample()
    episode = only_episode(trace.analyze(tmp_path))
    assert episode["shorter_than_sample"] and "shorter than a sample" in episode["evidence"]
    assert (episode["start_ns"], episode["end_ns"]) == (START_NS + 100 * period, START_NS + 101 * period)
    assert episode["cause"] == "unknown", "a mean of 47% does not show where the queue was"


def test_short_events_at_a_steady_pace_are_not_taken_for_a_slow_refresh(tmp_path):
    trace = Trace(period=MS)
    for start in range(300, 1800, 300):
        trace.episode("incast", start + 0.2, start + 0.5)
    assert [episode["shorter_than_sample"] for episode in trace.sample().analyze(tmp_path)["episodes"]] == [True] * 5


def test_an_episode_that_outlasts_the_data_says_so(tmp_path):
    episode = only_episode(Trace(samples=500).episode("incast", 0, 500).sample().analyze(tmp_path))
    assert episode["cause"] == "incast" and episode["start_unseen"] and episode["ongoing"]


def wrap(trace):
    for role, bits in (("rx_bytes", 48), ("cnp_sent", 32), ("out_of_buffer", 32)):
        totals = trace.totals[role]
        trace.totals[role] = [(total - totals[1000]) % 2**bits for total in totals]


def glitch(trace, value):
    for totals in trace.totals.values():
        totals[1000] = value


def freeze(trace):
    for totals in trace.totals.values():
        totals[1000:1300] = [totals[1000]] * 300


def saturate(trace):
    trace.totals["xmit_wait"] = [2**32 - 1] * trace.samples


FAULTS = {
    "reset": lambda trace: trace.reset(1000),
    "wrap": wrap,
    "a reading of zero": lambda trace: glitch(trace, 0),
    "a reading of all ones": lambda trace: glitch(trace, 2**64 - 1),
    "saturation": saturate,
    "missing values": lambda trace: trace.blank(1000, 1500),
    "missing at first": lambda trace: trace.blank(0, 500),
    "lost rows": lambda trace: trace.drop_rows(1000, 2000),
    "late read": lambda trace: trace.stall(1000, 1),
    "very late read": lambda trace: trace.stall(1000, 1500),
    "late timestamp": lambda trace: trace.stall(1000, 2, stamp_first=False),
    "very late timestamp": lambda trace: trace.stall(1000, 1500, stamp_first=False),
    "freeze": freeze,
    "refresh every 2": lambda trace: trace.refresh_every(2),
    "refresh every 10": lambda trace: trace.refresh_every(10, phase=7),
    "refresh every 250": lambda trace: trace.refresh_every(250, phase=100),
    "refresh every 1000": lambda trace: trace.refresh_every(1000, phase=400),
    "only events refresh slowly": lambda trace: trace.refresh_every(200, *MARKS, "cnp_handled"),
}


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("load", [0.03, 0.4])
def test_a_fault_in_the_readings_makes_no_episode_and_no_peak(tmp_path, fault, load):
    trace = Trace(period=MS, samples=3000, load=load).trickle(ecn_marked_rx=400, cnp_sent=200, cnp_handled=200).sample()
    FAULTS[fault](trace)
    report = trace.analyze(tmp_path, names="intel" if fault == "wrap" else "mlx5")
    assert report["episodes"] == []
    assert peak(report) == pytest.approx(load, rel=0.06)


@pytest.mark.parametrize("fault", ["reset", "missing values", "lost rows", "late read"])
def test_an_episode_survives_a_fault_in_its_middle(tmp_path, fault):
    trace = Trace(samples=3000).episode("incast", 800, 2300).sample()
    FAULTS[fault](trace)
    assert trace.mistakes(trace.analyze(tmp_path)) == []


def test_an_episode_between_two_late_polls_is_found_and_hides_no_later_one(tmp_path):
    trace = Trace(period=500 * US, samples=5000, load=0.9)
    for start in range(400, 4900, 400):
        trace.episode("sender_throttled", start, start + 12, cnp_handled=6000)
    trace.sample().drop_rows(1199, 1214).drop_rows(799, 814)
    assert causes(trace.analyze(tmp_path)) == ["sender_throttled"] * 12


@pytest.mark.parametrize("gap, cause", [((990, 1030), "unknown"), ((1005, 1040), "incast")])
def test_an_incast_that_a_gap_dilutes_is_not_blamed_on_the_fabric(tmp_path, gap, cause):
    trace = Trace(period=500 * US, load=0.1).episode("incast", 1000, 1012).sample().drop_rows(*gap)
    assert causes(trace.analyze(tmp_path)) == [cause]


@pytest.mark.parametrize("every", [10, 100])
@pytest.mark.parametrize("stale", [(), MARKS, ("rx_bytes",)])
def test_an_episode_in_slowly_refreshed_counters_is_one_episode(tmp_path, every, stale):
    trace = Trace(samples=3000).episode("incast", 1030, 1870).sample().refresh_every(every, *stale)
    report = trace.analyze(tmp_path)
    assert trace.mistakes(report, samples=2 if stale == ("rx_bytes",) else every + 2) == []
    assert f"changed only every {every // 10} ms" in " ".join(report["caveats"])
    assert report["episodes"][0]["counts"]["ecn_marked_rx"]["peak_per_second"] < 2e6


def test_the_notes_say_which_frames_gave_no_peak(tmp_path):
    trace = Trace().sample().drop_rows(500, 502).blank(1000, 1003)
    assert trace.analyze(tmp_path)["caveats"] == [
        "trace/1: no peak was taken from 1 late sample and 3 samples with a missing value."]


def test_a_bond_is_believed(tmp_path):
    trace = Trace(gbps=400, load=0.93).sample()
    report = analyze(trace.write(tmp_path / "bond.csv"), "--line-rate", "200G")
    assert peak(report) == pytest.approx(3.72, rel=0.04)
    assert "bond" in report["caveats"][0]


def test_the_pieces_of_a_recording_may_overlap_and_come_in_any_order(tmp_path):
    trace = Trace(samples=3000).episode("incast", 900, 1100).episode("loss", 1950, 2050).sample()
    labels = {"host": "a", "device": "mlx5_0"}
    whole = analyze(trace.write(tmp_path / "whole.csv", **labels), "--line-rate", "100G")
    pieces = [trace.write(tmp_path / f"{start}.csv", rows=slice(start, end), **labels)
              for start, end in ((1800, 3000), (0, 1001), (1000, 2000), (300, 400))]
    joined = analyze(*pieces, "--line-rate", "100G")
    assert joined["episodes"] == whole["episodes"] and trace.mistakes(joined) == []
    assert joined["ports"][0]["rx"]["bytes"] == whole["ports"][0]["rx"]["bytes"]


def test_a_piece_that_is_empty_or_missing_is_noted_and_costs_no_other(tmp_path):
    trace = Trace(samples=3000).episode("incast", 500, 600).sample()
    pieces = [trace.write(tmp_path / f"{at}.csv", rows=slice(at, at + 1000), device="a") for at in (0, 2000)]
    (tmp_path / "last.rsc").touch()  # As a full disk leaves it.
    report = analyze(*pieces, tmp_path / "last.rsc", "--line-rate", "100G")
    assert trace.mistakes(report) == []
    assert "last.rsc: it is empty" in report["caveats"][0] and "only 67% of the time" in report["caveats"][1]


def test_a_ports_counters_may_be_in_several_files_of_different_periods(tmp_path):
    fast = Trace(samples=30_000).episode("incast", 14_000, 14_100).sample()
    slow = Trace(period=SECOND, samples=4).paint(1, 2, out_of_sequence=5000).sample().only("out_of_sequence")
    labels = {"host": "a", "device": "mlx5_0"}
    files = [slow.write(tmp_path / "slow.csv", **labels)]
    totals = fast.totals
    for roles in (MARKS, BYTES):
        fast.totals = totals
        files.append(fast.only(*roles).write(tmp_path / f"{roles[0]}.csv", **labels))
    report = analyze(*files, "--line-rate", "100G")
    assert fast.mistakes(report) == []
    assert report["episodes"][0]["counts"]["out_of_sequence"]["coarse"]
    assert "out of sequence in the 1 s samples around it" in report["episodes"][0]["evidence"]


@pytest.fixture
def hosts(tmp_path):
    traces = {
        "receiver": Trace(1).episode("incast", 500, 700),
        "near": Trace(2, load=0.9).episode("sender_throttled", 501, 700, tx_bytes=0.45),
        "far": Trace(3, load=0.9).episode("sender_throttled", 502, 705, tx_bytes=0.1),
        "other": Trace(4, load=0.9).episode("sender_throttled", 1500, 1520, tx_bytes=0.45),
        "quiet": Trace(5),
    }
    return [trace.sample().write(tmp_path / f"{host}.csv", host=host, device="mlx5_0", rate_bps="100G")
            for host, trace in traces.items()]


def test_ties_a_receiver_to_its_senders_and_ranks_ports_by_time_lost(hosts):
    report = analyze(*hosts)
    names = [episode["host"] for episode in report["episodes"]]
    assert [(names[link["receiver"]], [names[i] for i in link["senders"]]) for link in report["links"]] == [
        ("receiver", ["near", "far"])]
    assert [port["host"] for port in report["ranking"]] == ["far", "near", "other", "receiver"]
    assert report["clock_error_ns"] is None and "clock error" in report["caveats"][0]


def test_the_text_begins_with_which_port_when_how_long_and_why(hosts):
    page = text(*hosts)
    assert page.startswith("4 episodes on 4 of 5 ports")
    first = page[page.index("1. "):page.index(" 2. ")]
    for words in ("incast on receiver mlx5_0/1", "2026-12-25 03:12:00.050000 UTC, for 20 ms", "ECN marks",
                  "line rate", "far mlx5_0/1 (sender_throttled", "Next"):
        assert words in first
    assert "SIMULATED" not in page


def test_names_stay_text(tmp_path):
    name = "\x1b[2J{0}\\"
    path = Trace().episode("incast", 500, 600).sample().write(tmp_path / "a.csv", host=name, device=name)
    assert "\x1b" not in text(path)
    assert only_episode(analyze(path))["host"] == name


def test_reads_more_files_than_it_may_have_open(tmp_path):
    trace = Trace(samples=100).episode("incast", 40, 60).sample()
    files = [trace.write(tmp_path / f"{i}.csv", host=f"node{i % 50}", device="mlx5_0") for i in range(200)]
    report = analyze(*files, "--line-rate", "100G", preexec_fn=lambda: setrlimit(RLIMIT_NOFILE, (32, 32)))
    assert causes(report) == ["incast"] * 50


def test_selection_narrows_ports_and_counters(tmp_path):
    trace = Trace().episode("incast", 500, 600).sample()
    files = [trace.write(tmp_path / f"{name}.csv", device=name, rate_bps="100G") for name in ("mlx5_0", "mlx5_1")]
    assert only_episode(analyze(*files, "--device", "*_1"))["device"] == "mlx5_1"
    assert only_episode(analyze(*files, "--exclude", "*_1"))["device"] == "mlx5_0"
    assert causes(analyze(*files, "--counters", "cnp_*")) == ["unknown", "unknown"]
    assert "mlx5_0, mlx5_1" in rdmascope("analyze", *files, "--device", "eth0", status=2).stderr
    assert "no counter or role" in rdmascope("analyze", *files, "--counters", "nonsense", status=2).stderr


def test_reads_gzip_and_pipes(tmp_path):
    path = Trace().episode("loss", 500, 600).sample().write(tmp_path / "a.csv", device="mlx5_0")
    (tmp_path / "a.gz").write_bytes(gzip.compress(path.read_bytes()))
    assert analyze(tmp_path / "a.gz") == analyze("-", input=path.read_text()) == analyze(path)


def test_bad_input_gets_a_clear_refusal(tmp_path):
    assert "absent.csv" in rdmascope("analyze", tmp_path / "absent.csv", status=1).stderr
    (tmp_path / "other.csv").write_text("time_ns,rx_write_requests\n1,1\n2,1\n")
    assert "no counter of traffic or congestion" in rdmascope("analyze", tmp_path / "other.csv", status=1).stderr
    assert "--line-rate" in rdmascope("analyze", tmp_path / "other.csv", "--line-rate", "fast", status=2).stderr
    (tmp_path / "one.csv").write_text("time_ns,rx_bytes\n1,1\n")
    assert "a rate takes two samples" in text(tmp_path / "one.csv")


def test_explains_the_simulators_captures_and_marks_them_as_simulated(tmp_path):
    rdmascope("simulate", "mixed", "-o", tmp_path / "run.rsc", "--per-host", "--seed", 77)
    files = sorted(tmp_path.glob("run-*.rsc"), reverse=True)
    report = analyze(*files)
    truth = json.loads((tmp_path / "run.rsc.truth.json").read_text())["episodes"]
    assert sorted((e["host"], e["cause"]) for e in report["episodes"]) == sorted((e["host"], e["cause"]) for e in truth)
    assert report["simulated"] and report["links"] and report["clock_error_ns"] == 0
    assert text(*files).startswith("SIMULATED DATA")
