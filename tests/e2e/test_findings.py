"""What `analyze` concludes: conditions, doubts, what other hosts add, and the parameters."""
import json
import os
import signal
import subprocess
import time

import numpy as np
import pytest

from support.product import command, rdmascope, running
from support.traces import BYTES, MS, SECOND, START_NS, US, Trace, analyze

MARKS = ("ecn_marked_rx", "cnp_sent")


def outline(report):
    return [(one["kind"], one["ports"][0]["host"]) for one in report["findings"]]


def only_finding(report):
    assert len(report["findings"]) == 1, report["findings"]
    return report["findings"][0]


def text(*args):
    """What `analyze` prints, unwrapped."""
    return " ".join(rdmascope("analyze", *args, env={**os.environ, "TZ": "UTC"}).stdout.split())


def totals(path, period, seconds, link_layer="Ethernet", **columns):
    """A port of 400 Gb/s. Each column is a function of the time in seconds."""
    rows = [f"{START_NS + at},a,d,400G,{link_layer}," + ",".join(str(int(of(at / 1e9))) for of in columns.values())
            for at in range(0, seconds * SECOND + 1, period)]
    path.write_text("\n".join(["time_ns,host,device,rate_bps,link_layer," + ",".join(columns), *rows, ""]))
    return path


def steady(per_second):
    return lambda t: 7000 + round(per_second * t, 3)


def fleet(directory, **traces):
    return [trace.write(directory / f"{host}.csv", host=host, device="d", rate_bps="100G")
            for host, trace in traces.items()]


def answer(receiver, *senders):
    """Shares out the CNPs that a sampled receiver sent among sampled senders."""
    for sender in senders:
        sender.totals["cnp_handled"] = [total // len(senders) for total in receiver.totals["cnp_sent"]]


@pytest.mark.parametrize("counter, rate, kind, severity, words", [
    ("local_ack_timeout_err", 300, "loss", "critical", "6,000 ACK timeouts (300 a second)"),
    ("local_ack_timeout_err", 2, "loss", "warning", "40 ACK timeouts (2 a second)"),
    ("local_ack_timeout_err", 0.05, "loss", "info", "1 ACK timeout in 20 s"),
    ("out_of_buffer", 5, "receiver_not_ready", "warning", "100 out-of-buffer drops"),
    ("symbol_error", 40, "link_errors", "warning", "800 symbol errors (40 a second)"),
    ("rx_crc_errors_phy", 1, "link_errors", "warning", "20 damaged packets"),
    ("tx_prio3_pause_duration", 200_000, "slow_receiver", "critical", "4 s pausing the switch (20% of the time)"),
])
def test_what_holds_from_the_first_row_is_a_finding(tmp_path, counter, rate, kind, severity, words):
    path = totals(tmp_path / "a.csv", 10 * MS, 20, tx_bytes=steady(3e10), **{counter: steady(rate)})
    finding = only_finding(analyze(path))
    assert (finding["kind"], finding["severity"], finding["candidates"]) == (kind, severity, [])
    assert words in finding["evidence"] and words in text(path)


def test_a_link_that_flaps_is_a_finding_with_its_times(tmp_path):
    path = totals(tmp_path / "a.csv", 10 * MS, 20, link_downed=lambda t: 4 + sum(t >= at for at in (3, 9, 15)))
    finding = only_finding(analyze(path))
    assert (finding["kind"], finding["severity"]) == ("link_flap", "critical")
    assert finding["times_ns"] == [START_NS + at * SECOND for at in (3, 9, 15)]
    assert "03:12:03.000, 03:12:09.000 and 03:12:15.000" in text(path)


def test_every_error_total_that_moved_is_in_the_text_however_many_ports_there_are(tmp_path):
    rows = [f"{START_NS + second * SECOND},h{host},d,{second * (host == 39)},{second}"
            for host in range(40) for second in range(3)]
    (tmp_path / "a.csv").write_text("\n".join(["time_ns,host,device,duplicate_request,port_xmit_discards", *rows, ""]))
    page = text(tmp_path / "a.csv")
    assert "h0 d/1: 2 packets discarded unsent" in page and "2 duplicate requests" in page
    assert "38 more ports:" in page and "76 packets discarded unsent" in page


def test_a_port_that_pauses_is_not_hidden_by_its_episodes_as_a_sender(tmp_path):
    slow = totals(tmp_path / "slow.csv", SECOND, 4, tx_prio3_pause_duration=steady(200_000))
    fast = totals(tmp_path / "fast.csv", MS, 4, tx_bytes=steady(5e9), rp_cnp_handled=lambda t: 5000 * int(t * 7))
    assert [kind for kind, _ in outline(analyze(slow, fast))] == ["slow_receiver", "sender_throttled"]


@pytest.mark.parametrize("ticks, kinds", [(6_250_000, []), (625_000_000, ["credit_stall"])])
def test_a_wait_tick_is_64_bits_at_the_line_rate(tmp_path, ticks, kinds):
    path = totals(tmp_path / "a.csv", 100 * MS, 10, "InfiniBand", tx_bytes=steady(4e10), xmit_wait=steady(ticks))
    assert [episode["cause"] for episode in analyze(path)["episodes"]] == kinds


def test_nothing_found_says_what_was_examined_and_what_was_not(tmp_path):
    page = text(totals(tmp_path / "a.csv", 10 * MS, 1, rx_bytes=steady(1e9), np_cnp_sent=steady(0)))
    assert page.startswith("Nothing found on 1 port")
    assert "Examined traffic every 10 ms and ECN marks and CNPs every 10 ms." in page
    assert "Not examined pauses, loss, discards, receive buffers, link errors, link flaps, PCIe links and" in page


def test_short_incasts_in_long_samples_are_not_blamed_on_the_fabric(tmp_path):
    trace = Trace(period=SECOND, samples=40, load=0.3).paint(10, 30, rx_bytes=0.5, ecn_marked_rx=9e4, cnp_sent=6e3)
    finding = only_finding(report := trace.sample().analyze(tmp_path))
    assert (finding["kind"], finding["candidates"]) == ("unknown", ["incast", "fabric_congestion"])
    assert report["episodes"][0]["period_needed_ns"] == 100 * US and "period of 100 us" in finding["advice"]


def test_without_pause_counters_a_slow_receiver_cannot_be_ruled_out(tmp_path):
    trace = Trace(load=0.9).episode("fabric_congestion", 500, 700).sample()
    assert only_finding(trace.analyze(tmp_path))["candidates"] == []
    report = trace.only(*BYTES, *MARKS).analyze(tmp_path)
    assert only_finding(report)["candidates"] == ["fabric_congestion", "slow_receiver"]
    assert report["episodes"][0]["missing"] == ["pause_tx"]


@pytest.mark.parametrize("load, cause, near", [(0.78, "fabric_congestion", False), (0.84, "fabric_congestion", True),
                                               (0.88, "incast", True), (0.95, "incast", False)])
def test_says_when_the_load_is_near_the_threshold(tmp_path, load, cause, near):
    finding = only_finding(Trace().episode(cause, 500, 700, rx_bytes=load).sample().analyze(tmp_path))
    assert finding["kind"] == cause
    assert ("close to the threshold" in finding["evidence"], len(finding["candidates"])) == (near, 2 * near)


def test_time_lost_leaves_idle_time_out(tmp_path):
    trace = Trace(load=0.8).episode("sender_throttled", 500, 700, tx_bytes=0.4).paint(550, 650, tx_bytes=0)
    assert trace.sample(noise=0).analyze(tmp_path)["episodes"][0]["time_lost_ns"] == pytest.approx(5 * MS, rel=0.01)
    trace = Trace(load=0).episode("sender_throttled", 500, 700)
    assert trace.sample().analyze(tmp_path)["episodes"][0]["time_lost_ns"] is None


def test_many_throttled_senders_and_one_marked_receiver_are_an_incast_at_any_period(tmp_path):
    receiver = Trace(period=SECOND, samples=40, load=0.3).paint(10, 30, ecn_marked_rx=9e4, cnp_sent=6e4, rx_bytes=0.5)
    senders = {f"s{i}": Trace(i, period=SECOND, samples=40).sample() for i in range(4)}
    answer(receiver.sample(), *senders.values())
    report = analyze(*fleet(tmp_path, receiver=receiver, **senders))
    finding = only_finding(report)
    assert outline(report) == [("incast", "receiver")] and finding["candidates"] == []
    assert sorted(port["host"] for port in finding["held_back"]) == sorted(senders)
    assert report["links"][0]["basis"] == "counts" and "this connection is certain" in finding["evidence"]


def test_receivers_that_are_marked_together_share_a_link_and_their_counts_name_their_senders(tmp_path):
    hosts = {}
    for name, cnps in ("a", 4e4), ("b", 9e4):
        hosts[name] = Trace(len(hosts), period=10 * MS, samples=200, load=0.1)
        hosts[name].paint(50, 53, ecn_marked_rx=cnps, cnp_sent=cnps, rx_bytes=0.5).sample()
        hosts["to_" + name] = Trace(len(hosts), period=10 * MS, samples=200).sample()
        answer(hosts[name], hosts["to_" + name])
    report = analyze(*fleet(tmp_path, **hosts))
    finding = only_finding(report)
    assert (finding["kind"], sorted(port["host"] for port in finding["ports"])) == ("fabric_congestion", ["a", "b"])
    names = [episode["host"] for episode in report["episodes"]]
    assert sorted((names[one["receiver"]], names[one["senders"][0]]) for one in report["links"]) == [
        ("a", "to_a"), ("b", "to_b")]


def test_a_sender_that_got_more_cnps_than_a_receiver_sent_is_not_tied_to_it(tmp_path):
    receiver = Trace(1).episode("incast", 500, 700, cnp_sent=2e4).sample()
    sender = Trace(2, load=0.9).episode("sender_throttled", 500, 700, cnp_handled=2e5).sample()
    report = analyze(*fleet(tmp_path, receiver=receiver, sender=sender))
    assert report["links"] == [] and outline(report) == [("incast", "receiver"), ("sender_throttled", "sender")]


def busy_hosts(count=8, load=0.97):
    """All of them send and receive, and see a few marks every few milliseconds."""
    hosts = {f"h{i}": Trace(i, samples=1000, load=0.4) for i in range(count)}
    for trace in hosts.values():
        trace.paint(0, 1000, cnp_handled=2e4)
        for start in np.arange(20, 980, 60) + trace.random.uniform(0, 20, 16):
            trace.paint(start, start + 10, rx_bytes=load, ecn_marked_rx=1e5, cnp_sent=1e5)
    return hosts


def sampled(hosts):
    return {name: trace.sample() for name, trace in hosts.items()}


def test_congestion_that_is_alike_everywhere_is_one_finding_that_blames_nobody(tmp_path):
    finding = only_finding(report := analyze(*fleet(tmp_path, **sampled(busy_hosts()))))
    assert (finding["kind"], finding["severity"], len(finding["ports"])) == ("background", "info", 8)
    assert report["links"] == []


@pytest.mark.parametrize("cause, symptoms", [("incast", {"ecn_marked_rx": 2.5e6}), ("slow_receiver", {}), ("loss", {})])
def test_a_culprit_stands_out_of_the_background(tmp_path, cause, symptoms):
    hosts = busy_hosts()
    hosts["h5"].episode(cause, 500, 560, **symptoms)
    assert outline(analyze(*fleet(tmp_path, **sampled(hosts))))[0] == (cause, "h5")


def test_deep_marks_on_idle_links_show_a_slow_link_in_the_fabric(tmp_path):
    assert [kind for kind, _ in outline(analyze(*fleet(tmp_path, **sampled(busy_hosts(load=0.05)))))] == [
        "fabric_congestion", "background"]


def test_without_ecn_the_incasts_receiver_is_the_one_at_line_rate_while_the_others_are_paused(tmp_path):
    hosts = {f"s{i}": Trace(i).episode("pfc_victim", 500, 700) for i in range(4)}
    hosts |= {"bystander": Trace(8, load=0.97), "receiver": Trace(9, load=0).paint(500, 700, rx_bytes=0.99)}
    report = analyze(*fleet(tmp_path, **sampled(hosts)))
    assert outline(report) == [("incast", "receiver")] and "pfc_victim" in report["findings"][0]["candidates"]


def test_a_cause_ranks_before_what_it_brings_about(tmp_path):
    hosts = {"a": Trace(1).episode("incast", 100, 1900), "b": Trace(2).episode("cc_ignored", 500, 600)}
    assert outline(analyze(*fleet(tmp_path, **sampled(hosts)))) == [("cc_ignored", "b"), ("incast", "a")]


def test_a_config_file_changes_parameters_a_flag_wins_and_the_report_prints_them(tmp_path):
    path = Trace().episode("incast", 500, 700, rx_bytes=0.78).sample().write(tmp_path / "a.csv", rate_bps="100G")
    config = tmp_path / "site.toml"
    config.write_text('[analysis]\nfull_load = "70%"\nmin_events = 20\nmerge_gap = "2ms"\n')
    report = analyze(path, "--config", config)
    assert only_finding(report)["kind"] == "incast"
    assert [report["parameters"][name] for name in ("full_load", "min_events", "merge_gap")] == [0.7, 20, 2 * MS]
    page = text(path, "--config", config, "--parameter", "full_load=90%")
    assert "1. fabric_congestion" in page and "full_load=90% (changed)" in page and "cnp_rate=2500/s mark_rate" in page


@pytest.mark.parametrize("line, complaint", [("full = 1", "it has cnp_rate, mark_rate"),
                                             ("full_load = 0.9", "such as 86%"),
                                             ("cnp_rate = 0", "above 0"), ("merge_gap = 5", "ms")])
def test_a_wrong_parameter_is_refused_with_its_line(tmp_path, line, complaint):
    (tmp_path / "site.toml").write_text(f"[analysis]\n{line}\n")
    error = rdmascope("analyze", "a.csv", "--config", tmp_path / "site.toml", status=2).stderr
    assert "site.toml:2" in error and complaint in error


def test_record_and_analyze_warn_of_missed_deadlines(tmp_path):
    path = tmp_path / "a.rsc"

    def missed():
        result = subprocess.run(command("analyze", path, "--json"), capture_output=True, check=False)
        return json.loads(result.stdout)["ports"][0]["faults"]["missed"] if result.returncode == 0 else None

    with running(tmp_path, "record", "--demo", "-d", "sim0", "--period", "1ms", "-o", path) as recorder:
        recorder.wait_for(lambda: missed() is not None, "the first frames")
        recorder.popen.send_signal(signal.SIGSTOP)
        time.sleep(3)
        recorder.popen.send_signal(signal.SIGCONT)
        recorder.wait_for(lambda: (missed() or 0) > 2000, "the frame after the stop")
        assert recorder.stop() == 0
    assert "of its deadlines" in recorder.stderr and "of its deadlines" in text(path)


@pytest.mark.parametrize("period", [15 * SECOND, 60 * SECOND])
def test_a_32_bit_error_counter_counts_between_slow_scrapes(tmp_path, period):
    path = totals(tmp_path / "a.csv", period, 600, tx_bytes=steady(3e10), local_ack_timeout_err=steady(300))
    report = analyze(path)
    assert "180,000 ACK timeouts (300 a second)" in only_finding(report)["evidence"] and not report["caveats"]


@pytest.mark.parametrize("back_at, kind, candidates", [(7, "link_flap", []),
                                                       (99, "link_down", ["link_down", "link_flap"])])
def test_only_traffic_shows_that_a_link_of_unknown_state_came_back(tmp_path, back_at, kind, candidates):
    path = totals(tmp_path / "a.csv", 10 * MS, 10, tx_bytes=lambda t: 3e10 * (min(t, 5) + max(t - back_at, 0)),
                  link_downed=lambda t: t > 5)
    finding = only_finding(analyze(path))
    assert (finding["kind"], finding["candidates"]) == (kind, candidates)
    assert ("came back" in finding["headline"]) == (kind == "link_flap")


@pytest.mark.parametrize("counter, rate, kind", [("rx_crc_errors_phy", 2, "link_errors"), ("packet_seq_err", 2, "loss"),
                                                 ("tx_prio3_pause_duration", 20_000, "slow_receiver")])
def test_what_most_hosts_have_alike_is_one_finding_after_the_host_with_far_more(tmp_path, counter, rate, kind):
    for host in range(8):
        path = totals(tmp_path / f"h{host}.csv", 100 * MS, 10, **{counter: steady(rate * (20 if host == 5 else 1))})
        path.write_text(path.read_text().replace(",a,d,", f",h{host},d,"))
    report = analyze(tmp_path)
    worst, rest = report["findings"]
    assert outline(report)[0] == (kind, "h5") and len(worst["ports"]) == 1
    assert (rest["kind"], len(rest["ports"])) == (kind, 7) and "what they share" in rest["evidence"]


def test_a_long_episode_is_congested_time_though_short_ones_lie_within_it(tmp_path):
    path = totals(tmp_path / "a.csv", MS, 4, tx_bytes=steady(1e10), tx_prio3_pause_duration=steady(200_000),
                  rp_cnp_handled=lambda t: 500 * (t // 0.1) + 1e5 * min(t % 0.1, 0.005))
    report = analyze(path)
    assert len(report["episodes"]) > 10
    assert report["ports"][0]["congested_ns"] == pytest.approx(4 * SECOND, rel=0.01)


def test_a_slower_link_is_found_among_hosts_of_an_unknown_model(tmp_path):
    for host in range(4):
        path = totals(tmp_path / f"h{host}.csv", 100 * MS, 2, tx_bytes=steady(1e10))
        path.write_text(path.read_text().replace(",a,d,400G", f",h{host},d,{200 if host == 2 else 400}G"))
    assert outline(analyze(tmp_path)) == [("link_degraded", "h2")]
