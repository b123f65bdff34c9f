"""Traces default runs. The guest's test_harmless_run.py does the same on a real kernel's devices."""
import os

import pytest

from support.bar_tree import E1000E, Nic
from support.fake_mlx5 import Firmware
from support.harm import harm_in, trace
from support.product import BUILD
from support.sysfs_tree import SysfsTree

COMMANDS = ["run", "list", "doctor"]
MAD_GET = "1"


def arguments(command, directory):
    return [command, "--ring", directory / "rings", "--duration", "200ms"] if command == "run" else [command]


@pytest.mark.parametrize("command", COMMANDS)
def test_it_writes_nothing_to_sysfs_maps_no_bar_for_writing_and_sets_no_clear_bit(tmp_path, command):
    tree = SysfsTree(tmp_path / "sys")
    tree.add_mlx5()
    Nic(tree.root)
    Nic(tree.root, E1000E, address="0000:00:03.0", rdma="rxe0", driver="e1000e")
    firmware = Firmware(tmp_path, settings={"hca_cap.access_register_user": 1})
    environment = dict(firmware.environment)
    calls = trace(tmp_path, *arguments(command, tmp_path), "--sysfs-root", tree, preload=environment.pop("LD_PRELOAD"),
                  env=environment)
    assert harm_in(calls, tree) == []
    # Registers that clear on read belong to the bound driver, so that BAR is not even mapped.
    bars = [call for call in calls if call.startswith("mmap") and "resource0" in call]
    assert bars and not any("0000:00:03.0" in call for call in bars)
    assert not firmware.calls("unknown")  # The double knows only queries.
    for clearable in ("cong_statistics", "vport", "ppcnt"):
        assert {call["clear"] for call in firmware.calls(clearable)} == {0}, clearable
    assert {call["op_mod"] for call in firmware.calls("ppcnt")} == {1}  # Read, not write.


@pytest.mark.parametrize("command", COMMANDS)
def test_it_sends_no_mad_but_get(tmp_path, command):
    log = tmp_path / "umad.log"
    log.touch()
    calls = trace(tmp_path, *arguments(command, tmp_path), preload=BUILD / "tests/support/libumad_double.so",
                  env=os.environ | {"UMAD_DOUBLE_LOG": str(log)})
    assert harm_in(calls) == []
    assert {line.split()[3] for line in log.read_text().splitlines() if line.startswith("send")} == {MAD_GET}
