"""A default run on the emulated ConnectX: what it finds, what it costs, and how it takes the firmware's faults."""
import json
import time
from pathlib import Path

import pytest

from budget import LOSSLESS, reads_congestion, reads_pause, run_engine, serves_fast_stream
from card import harm_in
from rig import watching
from support.product import announced, dump, engine, rdmascope, running

FAST = "mlx5_0/1/devx"
PAUSE = f"rx_prio{LOSSLESS}_pause"
NOT_SHOWN_BY_THE_KERNEL = {"rp_cur_flows", "time_stamp", "rx_bits_phy", "module_temperature", "chip_temperature"}


def kernels_values(function):
    fec = function.fec()
    return function.counters() | function.rdma_statistic() | function.ethtool() | {
        "rs_fec_corrected_blocks": fec["corrected_blocks"], "rs_fec_uncorrectable_blocks": fec["uncorrectable_blocks"]}


def test_a_default_run_agrees_with_the_kernel_keeps_one_budget_for_the_card_and_changes_nothing(card, tmp_path):
    card.freeze()
    run = run_engine(card, tmp_path, 2)
    assert harm_in(run.commands) == []
    for function in card.functions:
        streams = {frame["stream"]: frame["values"] for frame in run.frames if frame["device"] == function.device}
        ours = {name: value for values in streams.values() for name, value in values.items()}
        assert len(ours) == sum(map(len, streams.values()))
        kernels = kernels_values(function)
        # The kernel shows pause for the lossless priorities only.
        shared = {name for name in ours.keys() - NOT_SHOWN_BY_THE_KERNEL if "_pause" not in name or name in kernels}
        assert {name: ours[name] for name in shared} == {name: kernels[name] for name in shared}
        assert {"np_cnp_sent", "out_of_buffer", "port_xmit_wait", PAUSE, "rx_bytes_phy", "rx_vport_unicast_bytes",
                "outbound_pci_stalled_rd", "rx_corrected_bits_phy"} <= shared
        fast = streams[f"{function.device}/1/devx"]
        assert {"np_cnp_sent", "rx_vport_rdma_unicast_bytes"} <= fast.keys()
        assert (PAUSE in fast) == bool(function.fwctl) and "rs_fec_corrected_blocks" in shared

    started = [stream for stream in announced(run.process) if "now every" not in stream.line]
    fast = [stream for stream in started if stream.name.endswith("/devx")]
    assert [stream.why for stream in fast] == ["firmware budget: 25% of the card's time"] * 2
    assert sum(stream.read_time / stream.period for stream in started) <= 0.25
    assert sum(stream.read_time / stream.period for stream in fast) >= 0.21


@pytest.mark.kernel("newest")
def test_run_record_and_analyze_find_the_incast_and_the_pause_storm_with_pause_in_the_fast_frame(card, tmp_path):
    card.move({})
    capture = tmp_path / "replay.rsc"
    with card.logged() as commands, engine(tmp_path) as poller:
        with running(tmp_path, "record", "--ring", poller.ring, "-o", capture) as recorder:
            recorder.wait_for(capture.exists, "the recording to start")
            # Nine tenths of the incast's marks come in 0.45 ms. That must stay several frames if the period doubles.
            period = max(stream.period for stream in announced(poller) if stream.name == FAST)
            replay = card.play("incast", "slow_receiver", stretch=max(600, round(period * 30000)), margin=0.002)
            time.sleep(max(0, replay.end_ns - time.time_ns()) / 1e9)  # On a busy host that is minutes.
            assert recorder.stop() == 0
    found = json.loads(rdmascope("analyze", capture, "--json").stdout)["episodes"]
    assert [true.cause for true in replay.episodes] == ["incast", "slow_receiver"]
    for true in replay.episodes:
        assert true.cause in {episode["cause"] for episode in found if episode["device"] == "mlx5_0" and
                              episode["start_ns"] < true.end_ns and true.start_ns < episode["end_ns"]}, found
    assert harm_in(commands) == []
    own = [command for command in commands if command.function == 0]
    assert abs(sum(map(reads_congestion, own)) - sum(map(reads_pause, own))) <= 3


@pytest.mark.kernel("6.12")
def test_the_period_follows_the_cost_of_a_command_and_the_share(card, tmp_path):
    with engine(tmp_path, "--device", "mlx5_0", "--counters", "cnp_sent", "--firmware-share", "50%") as process:
        (first,) = announced(process)
        assert 2 <= first.period / first.read_time <= 2.4 and "50%" in first.why
        card.set_command_time(0.05 + 2 * first.read_time)
        latest = process.wait_for(lambda: [each for each in announced(process) if each.read_time > 0.05], "the log")[0]
        assert 2 <= latest.period / latest.read_time <= 2.4 and "50%" in latest.why
        assert f"{FAST} every" in rdmascope("doctor", "--device", "mlx5_0", "--counters", "cnp_sent", "--duration",
                                            "1ms").stdout.replace(": 1 counter", "")


@pytest.mark.kernel("6.12")
def test_no_count_is_lost_while_firmware_is_slow_busy_refusing_or_bonded(card, tmp_path):
    def agrees(stream):
        card.add({"np_cnp_sent": 7}, function=0)
        truth = card.values()["np_cnp_sent"]
        reader.sees(stream, lambda values: values.get("np_cnp_sent") == truth)

    card.move({})
    card.stall(seconds=3, times=1, name="QUERY_HCA_CAP", user=True)
    card.refuse(name="QUERY_CONG_PARAMS", user=True)
    with watching(tmp_path, "--device", "mlx5_0", "--counters", "np_cnp_sent,rx_vport_rdma_unicast_bytes") as reader:
        agrees(FAST)
        assert {frame["source"] for frame in reader.frames()} == {"devx"}
        card.refuse(status=6, name="QUERY_CONG_STATISTICS", user=True)
        reader.sees(FAST, lambda values: values["np_cnp_sent"] is None and values["rx_vport_rdma_unicast_bytes"])
        card.accept()
        agrees(FAST)
        card.set_lag_state(1)
        agrees("mlx5_0/1/netlink")
        card.set_lag_state(None)
        agrees(FAST)
        card.refuse(status=3, syndrome=0x77, name="QUERY_CONG_STATISTICS", user=True)
        agrees("mlx5_0/1/netlink")
        assert "bad parameter (status 0x3, syndrome 0x00000077)" in reader.stderr


@pytest.mark.kernel("6.12")
def test_without_fwctl_doctor_says_what_that_costs_and_how_to_get_it(card, tmp_path):
    (device,) = json.loads(rdmascope("doctor", "--json", "--device", "mlx5_0", "--source", "fwctl,ethtool",
                                     "--duration", "1ms", "--report", tmp_path / "report").stdout)
    (port,) = device["ports"]
    (reason,) = [source["reason"] for source in port["sources"] if source["source"] == "fwctl"]
    assert "Linux 6.15" in reason and "pause comes from ethtool" in reason and port["pause_source"] == "ethtool"

    text, files = (tmp_path / "report").read_text(), Path("/sys/class/infiniband/mlx5_0")
    (netdev,) = (files / "device/net").iterdir()
    names = "mlx5_0", netdev.name, (files / "device").resolve().name
    addresses = (path.read_text().strip() for path in (files / "node_guid", netdev / "address"))
    assert [secret for secret in (*names, *addresses) if secret in text] == [] and reason in text
    report = json.loads(text)
    assert report["host"]["kernel"].startswith("6.12") and report["host"]["root"]
    assert report["devices"][0].items() >= {"kernel_driver": "mlx5_core", "driver_out_of_tree": False,
                                            "firmware": (files / "fw_ver").read_text().strip()}.items()


@pytest.mark.kernel("newest")
def test_fwctl_follows_the_lossless_priorities_and_the_code_in_use(card, tmp_path):
    def fast_pause():
        return {name for name in reader.sees("mlx5_0/1/fwctl")["values"] if name.startswith("rx")}

    card.freeze()
    function = card.functions[0]
    with card.logged() as commands, watching(tmp_path, "--device", "mlx5_0", "--source", "fwctl", "--counters",
                                             "?x_[pg]*_pause") as reader:
        assert fast_pause() == {PAUSE}
        card.set_pause([3, 5])
        reader.wait_for(lambda: fast_pause() == {PAUSE, "rx_prio5_pause"}, "the second priority")
        card.set_pause(global_pause=True)
        reader.wait_for(lambda: fast_pause() == {"rx_global_pause"}, "global pause")
        assert reader.sees("mlx5_0/1/fwctl")["values"].items() <= function.ethtool().items()
    assert harm_in(commands) == []
    for mode in ("baser", "off"):
        card.set_fec(mode)
        frames = dump("--device", "mlx5_0", "--source", "fwctl", "--count", 1)
        roles = {role: value for frame in frames for role, value in frame["roles"].items()}
        assert roles.get("fec_uncorrectable") == function.fec().get("uncorrectable_blocks")


@pytest.mark.kernel("newest")
def test_what_devx_is_refused_goes_through_fwctl_in_the_same_frame(card):
    card.freeze()
    card.refuse(name="QUERY_CONG_STATISTICS", times=1, user=True)
    with card.logged() as commands:
        (frame,) = dump("-d", "mlx5_0", "-c", f"np_cnp_sent,rx_vport_rdma_unicast_bytes,{PAUSE}", "--count", 1)
    assert frame["stream"] == FAST and frame["values"].items() <= kernels_values(card.functions[0]).items()
    assert len(frame["values"]) == 3 and len({command.uid for command in commands if serves_fast_stream(command)}) == 2
