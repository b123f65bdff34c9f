"""`check` on the emulated ConnectX, against `dcb`, `ethtool` and the kernel's hwmon."""
import json
import re
from contextlib import ExitStack

import pytest

from card import harm_in
from rig import sh
from support.capture_format import Capture
from support.product import rdmascope, running, wait_for
from support.prometheus import exporter


def check(*args, status=0):
    return json.loads(rdmascope("check", "--json", *args, status=status).stdout)


def named(found):
    return sorted((finding["ports"][0]["device"], finding["kind"], finding["severity"])
                  for finding in found["findings"])


def global_pause(function):
    """From the text, since the JSON of ethtool 6.1 says true for both whatever they are."""
    return re.findall(r"^[RT]X:\s+(\w+)", sh(f"ethtool --show-pause {function.netdev}"), re.M)


def dscp_priorities(mapping):
    runs = [(run.split(":")[0].split("-"), int(run.split(":")[1])) for run in mapping.split(",")]
    return {dscp: priority for span, priority in runs for dscp in range(int(span[0]), int(span[-1]) + 1)}


@pytest.mark.kernel("6.12", "newest")
def test_its_readings_agree_with_dcb_and_ethtool_and_it_changes_nothing(card):
    first, second = card.functions
    card.move({})
    card.add({"rs_fec_corrected_blocks": 81, "rs_fec_uncorrectable_blocks": 7, "rx_corrected_bits_phy": 93,
              "rx_prio3_pause": 11, "tx_prio3_pause": 13, "rx_prio3_pause_duration": 1700})
    card.set_pause([3, 5], function=1)
    card.set_rp_ai_rate(50, function=1)
    with ExitStack() as undo:
        sh(f"dcb app add dev {second.netdev} dscp-prio 24:3 25:3 26:3 48:6")
        undo.callback(sh, f"dcb app flush dev {second.netdev} dscp-prio")
        mapping = json.loads(sh(f"dcb -j -N app show dev {second.netdev} dscp-prio"))["dscp_prio"]
        with card.logged() as commands:
            found = check("--duration", "100ms")
    assert harm_in(commands) == []
    for function, port in zip(card.functions, found["ports"]):
        settings, totals = port["settings"], {role: counts["total"] for role, counts in port["totals"].items()}
        fec, statistics, lossless = function.fec(), function.ethtool(), function.lossless_priorities()
        assert settings["pfc"] == ",".join(map(str, lossless)) and settings["fec"] == fec["active"].lower()
        assert settings["global_pause"] == "off" and global_pause(function) == ["off", "off"]
        assert [totals[role] for role in ("fec_corrected", "fec_uncorrectable", "corrected_bits")] == \
               [fec[name] for name in ("corrected_blocks", "uncorrectable_blocks", "corrected_bits")]
        for way in ("rx", "tx"):
            assert totals[f"pause_{way}"] == sum(statistics[f"{way}_prio{each}_pause"] for each in lossless) > 0
        microseconds = sum(statistics[f"rx_prio{each}_pause_duration"] for each in lossless)
        assert totals["pause_rx_duration"] == pytest.approx(microseconds / 1e6)
        assert (port["module_temperature"], port["chip_temperature"], port["unchecked"]) == (48, 61, [])
    assert [port["settings"]["trust"] for port in found["ports"]] == ["pcp", "dscp"]
    assert dscp_priorities(found["ports"][1]["settings"]["dscp"]) == dict(mapping)
    (finding,) = found["findings"]  # Two rails make no majority.
    assert finding["severity"] == "info"
    assert [one["setting"] for one in finding["differences"]] == ["dcqcn.rp_ai_rate", "dscp", "pfc", "trust"]


@pytest.mark.kernel("newest")
def test_it_names_what_only_the_firmware_shows(card):
    card.move({"rs_fec_uncorrectable_blocks": 20}, function=0)
    card.set_pcie(lanes=8, function=0)
    card.move({"rx_corrected_bits_phy": 1e9}, function=1)
    card.set_module_temperature(82, function=1)
    card.set_pause(global_pause=True)
    card.add({"outbound_pci_stalled_wr": 45}, function=1)
    found = check(status=3)
    assert named(found) == [("mlx5_0", "link_errors", "warning"), ("mlx5_0", "pcie_degraded", "warning"),
                            ("mlx5_1", "link_errors", "warning"), ("mlx5_1", "overheating", "critical"),
                            ("mlx5_1", "pcie_degraded", "warning")]
    assert found["ports"][1]["pcie_stall_write"] == 45
    assert [port["settings"]["global_pause"] for port in found["ports"]] == ["on", "on"]
    assert global_pause(card.functions[0]) == ["on", "on"]
    assert found["ports"][1]["bit_error_rate"] == pytest.approx(1e9 / 425e9, rel=0.01)


@pytest.mark.long
@pytest.mark.kernel("6.12")
def test_a_link_that_goes_down_during_the_check_is_down_and_no_flap(card, tmp_path):
    start = card.mark()
    with running(tmp_path, "check", "--json", "--device", "mlx5_0", "--duration", "15s") as process:
        process.wait_for(lambda: sum(command.name == "QUERY_CONG_STATUS" for command in card.commands(start)) >= 16,
                         "the port to be examined")
        card.set_link(False, function=0)
        assert process.popen.wait() == 3
    assert named(json.loads(process.stdout)) == [("mlx5_0", "link_down", "critical")]


@pytest.mark.long
@pytest.mark.kernel("6.12")
def test_a_running_engine_follows_settings_that_change_and_serves_fec_and_pcie(card, tmp_path):
    path = tmp_path / "a.rsc"
    with running(tmp_path, "record", "--device", "mlx5_0", "--slow-period", "100ms", "-o", path) as recorder:
        recorder.wait_for(lambda: path.exists() and Capture(path).settings, "the settings")
        card.set_rp_ai_rate(50)
        recorder.wait_for(lambda: Capture(path).settings[-1].values["dcqcn.rp_ai_rate"] == "50", "their change")
    with exporter(tmp_path, "--device", "mlx5_0") as server:
        server.scrape(lambda page: all(page.all(f"rdmascope_{name}") for name in (
            "fec_uncorrectable_total", "bit_error_ratio", "pcie_stall_ratio")))


@pytest.mark.long
@pytest.mark.kernel("newest")
def test_virtual_functions_switchdev_and_a_bond_pass_until_it_loses_a_member(card):
    card.functions[0].set_switchdev()
    card.functions[0].bring_up()
    card.functions[0].set_vfs(2)[0].bring_up()
    assert check()["findings"] == []
    card.restore()
    card.bond()
    (port,) = check()["ports"]
    assert (port["verdict"], port["unchecked"]) == ("pass", ["likeness to other rails"])
    card.set_link(False, function=1)
    wait_for(lambda: "down" in sh(f"cat /sys/class/net/{card.functions[1].netdev}/operstate"), "the member to go down")
    assert named(check(status=3)) == [("mlx5_bond_0", "link_degraded", "warning")]


@pytest.mark.long
@pytest.mark.kernel("newest")
def test_a_port_whose_firmware_hangs_does_not_pass_and_the_other_is_checked(card):
    card.stall(name="QUERY_VPORT_COUNTER", function=0, user=True, seconds=30)
    found = check(status=1)
    assert not found["passed"] and found["summary"].startswith("UNKNOWN: mlx5_0: devx: no answer")
    assert [port["verdict"] for port in found["ports"]] == ["unchecked", "pass"]
