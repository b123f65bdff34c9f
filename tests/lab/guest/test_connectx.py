"""rdmascope on the kernel's mlx5 drivers and the real libmlx5, over the emulated ConnectX."""
import json
import time

import pytest

from card import harm_in
from support.product import dump, engine, rdmascope, running

ONLY_IN_DEVX = {"rp_cur_flows", "time_stamp"}


def devx_values(function, *options):
    frames = dump("--source", "devx", "--device", function.device, "--count", 1, *options)
    return {name: value for frame in frames for name, value in frame["values"].items()}


def test_every_devx_counter_agrees_with_the_kernel_and_nothing_is_written_or_cleared(card):
    card.freeze()
    for function in card.functions:
        with card.logged() as commands:
            ours = devx_values(function)
        kernels = function.rdma_statistic() | function.ethtool()
        shared = ours.keys() - ONLY_IN_DEVX
        assert len(shared) >= 24
        assert {name: ours[name] for name in shared} == {name: kernels[name] for name in shared}
        assert any(command.uid for command in commands) and harm_in(commands) == []


def test_reading_every_default_source_writes_and_clears_nothing(card):
    with card.logged() as commands:
        frames = dump("--count", 1)
    assert {frame["device"] for frame in frames} == {"mlx5_0", "mlx5_1"}
    assert {command.function for command in commands} == {0, 1} and harm_in(commands) == []


@pytest.mark.kernel("6.12")
def test_pause_counters_agree_with_the_kernel_where_the_firmware_grants_them_to_devx(card):
    card.freeze()
    card.grant_user_registers()
    with card.logged() as commands:
        ours = devx_values(card.functions[0], "--counters", "*_prio3_pause*")
    assert len(ours) == 5 and ours.items() <= card.functions[0].ethtool().items()
    assert harm_in(commands) == []


@pytest.mark.kernel("6.12")
def test_analyze_finds_the_incast_and_the_pause_storm_of_a_replay(card, tmp_path):
    card.grant_user_registers()
    card.move({})
    capture = tmp_path / "replay.rsc"
    counters = "cnp_*,ecn_marked_rx,?x_bytes,*_prio3_pause*"
    with card.logged() as commands, engine(tmp_path, "--device", "mlx5_0", "--source", "devx", "--counters",
                                           counters) as poller:
        with running(tmp_path, "record", "--ring", poller.ring, "-o", capture) as recorder:
            recorder.wait_for(capture.exists, "the recording to start")
            replay = card.play("incast", "slow_receiver")
            recorder.wait_for(lambda: time.time_ns() > replay.end_ns, "the replay to end")
            assert recorder.stop() == 0
    found = json.loads(rdmascope("analyze", capture, "--json").stdout)["episodes"]
    assert [true.cause for true in replay.episodes] == ["incast", "slow_receiver"]
    for true in replay.episodes:
        assert true.cause in {episode["cause"] for episode in found
                              if episode["start_ns"] < true.end_ns and true.start_ns < episode["end_ns"]}
    assert harm_in(commands) == []
