"""rdmascope on the kernel's mlx5 drivers and the real libmlx5, over the emulated ConnectX."""
import pytest

from card import harm_in
from support.product import dump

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
