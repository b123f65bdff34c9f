"""`simulate`, and the live fabric behind --demo."""
import json
import subprocess

import pytest

from support.product import command, rdmascope, running


def truth_of(capture):
    return json.loads(capture.with_name(capture.name + ".truth.json").read_text())


def test_a_capture_comes_with_its_truth_and_does_not_contain_it(tmp_path):
    capture = tmp_path / "a.rsc"
    rdmascope("simulate", "incast", "-o", capture, "--seed", 7, "--line-rate", "400G", "--fan-in", 16,
              "--period", "50us", "--jitter", "20%", "--duration", "120ms")
    truth = truth_of(capture)
    assert (truth["seed"], truth["line_rate_bps"], truth["fan_in"]) == (7, 400e9, 16)
    assert (truth["period_ns"], truth["jitter_ns"], truth["end_ns"] - truth["start_ns"]) == (50e3, 10e3, 120e6)
    assert {(e["host"], e["cause"]) for e in truth["episodes"]} == {
        ("node1", "incast"), ("node2", "sender_throttled"), ("node3", "sender_throttled")}
    assert all(truth["start_ns"] < e["start_ns"] < e["end_ns"] < truth["end_ns"] for e in truth["episodes"])
    assert b"incast" not in capture.read_bytes()


def test_a_seed_gives_the_same_bytes_in_a_file_and_on_standard_output(tmp_path):
    options = ("simulate", "loss", "--varied", "--seed")
    rdmascope(*options, 3, "-o", tmp_path / "a")
    rdmascope(*options, 4, "-o", tmp_path / "b")
    piped = subprocess.run(command(*options, 3, "-o", "-"), capture_output=True, check=True, cwd=tmp_path).stdout
    assert piped == (tmp_path / "a").read_bytes() != (tmp_path / "b").read_bytes()
    assert len(list(tmp_path.iterdir())) == 4


def test_a_long_period_still_gets_disturbances_and_a_short_run_says_that_it_has_none(tmp_path):
    rdmascope("simulate", "incast", "-o", tmp_path / "a", "--period", "20ms")
    assert truth_of(tmp_path / "a")["episodes"]
    assert "too short" in rdmascope("simulate", "incast", "-o", tmp_path / "b", "--duration", "5ms").stderr


@pytest.mark.parametrize("precious", ["run-node3.rsc", "run.rsc.truth.json"])
def test_nothing_is_overwritten_or_half_made_without_force(tmp_path, precious):
    (tmp_path / precious).write_text("mine")
    options = ("simulate", "mixed", "-o", tmp_path / "run.rsc", "--per-host", "--duration", "60ms")
    assert "--force" in rdmascope(*options, status=1).stderr
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [(precious, "mine")]
    rdmascope(*options, "--force")
    assert {path.name for path in tmp_path.iterdir()} == {"run.rsc.truth.json"} | {
        f"run-node{n}.rsc" for n in range(1, 7)}


@pytest.mark.parametrize("options, hint", [
    (["incst"], "incast, fabric_congestion"),
    (["incast", "--fan-in", "1000"], "2 to 64"),
    (["incast", "--line-rate", "1G"], "10G to 1600G"),
    (["incast", "--period", "1ns"], "1us to 10s"),
    (["incast", "--jitter", "1ms"], "less than the period"),
    (["incast", "--jitter", "0.2"], "such as 5us"),
    (["incast", "--duration", "100min"], "an hour"),
])
def test_a_wrong_setting_is_told_what_is_accepted(tmp_path, options, hint):
    assert hint in rdmascope("simulate", *options, "-o", tmp_path / "a", status=2).stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("scenario, device, roles", [
    ([], "sim0", ["rx_bytes", "ecn_marked_rx", "cnp_sent"]),
    ([], "sim1", ["tx_bytes", "cnp_handled"]),
    (["--scenario", "slow_receiver"], "sim0", ["pause_tx", "pause_tx_duration"]),
    (["--scenario", "loss"], "sim1", ["seq_nak_rx"]),
    (["--scenario", "credit_stall"], "sim1", ["tx_bytes", "xmit_wait"]),
])
def test_the_demo_plays_its_scenario_in_the_registers(tmp_path, scenario, device, roles):
    with running(tmp_path, "dump", "--format", "jsonl", "--demo", *scenario, "-d", device, "--period", "20ms") as dump:
        first = dump.wait_for_frame(lambda frame: True, "a frame")["roles"]
        dump.wait_for_frame(lambda frame: all(frame["roles"][role] > first[role] for role in roles), "them to grow")


def test_the_demos_narrow_registers_wrap_and_their_totals_go_on(tmp_path):
    with running(tmp_path, "dump", "--demo", "-d", "sim0", "--period", "1ms") as dump:
        dump.wait_for_frame(lambda f: f["values"]["cnpSent"] > 2**24 and f["values"]["rx_bytes.nic"] > 2**40, "wraps")
        frames = dump.frames()
    # Every packet has the same size, and the count of packets does not wrap.
    assert len({f["values"]["rx_bytes.nic"] - 1088 * f["values"]["ip4InPkts"] for f in frames}) == 1
    assert not any("reset" in flags for frame in frames for flags in frame["flags"].values())


def test_the_demo_lists_the_scenarios_when_given_another():
    assert "pfc_victim" in rdmascope("dump", "--demo", "--scenario", "storm", status=2).stderr
