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


def test_a_training_job_is_a_capture_for_each_host_and_a_seed_gives_the_same_bytes(tmp_path):
    def contents(name, seed):
        rdmascope("simulate", "training", "-o", tmp_path / name / "job", "--hosts", 10, "--rails", 2, "--seed", seed,
                  "--fault", "slow_rail", "--step", "10ms", "--clock-error", "50us")
        return {path.name: path.read_bytes() for path in (tmp_path / name / "job").iterdir()}

    files = contents("a", 1)
    assert files == contents("b", 1) != contents("c", 2)
    assert set(files) == {"truth.json"} | {f"node{n:02}.rsc" for n in range(1, 11)}
    truth = json.loads(files["truth.json"])
    assert f"{truth['host']}.rsc" in files and truth["device"] in ("sim0", "sim1") and len(truth["steps"]) > 10
    assert b"slow_rail" not in files[f"{truth['host']}.rsc"]


def test_a_training_job_is_never_mixed_with_an_earlier_one(tmp_path):
    options = ("simulate", "training", "-o", tmp_path, "--rails", 1, "--duration", "50ms", "--hosts")
    rdmascope(*options, 4)
    assert "--force" in rdmascope(*options, 4, status=1).stderr
    assert "node4.rsc is of another run" in rdmascope(*options, 3, "--force", status=1).stderr
    rdmascope(*options, 5, "--force")


@pytest.mark.parametrize("options, hint", [
    (["training", "--hosts", "1"], "2 to 65536"),
    (["training", "--rails", "0"], "1 to 64"),
    (["training", "--fault", "gremlins"], "dirty_link"),
    (["training", "--step", "10us"], "1ms to 60s"),
    (["training", "--step", "1ms", "--duration", "30min"], "200000 steps"),
    (["training", "--fan-in", "4"], "not for the scenario training"),
    (["incast", "--hosts", "4"], "only for the scenario training"),
    (["trainig"], "mixed, training"),
])
def test_a_wrong_setting_of_a_training_job_is_told_what_is_accepted(tmp_path, options, hint):
    assert hint in rdmascope("simulate", *options, "-o", tmp_path / "a", status=2).stderr
    assert not list(tmp_path.iterdir())
