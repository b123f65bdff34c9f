"""`check` on trees of eight rails, and the same findings from captures and `serve`."""
import json
import subprocess
import threading
from contextlib import contextmanager

import pytest

from support.capture_format import Capture
from support.manual import listings
from support.product import command, public_capture, rdmascope, running
from support.prometheus import exporter
from support.sysfs_tree import SysfsTree

DOWN = {"ports/1/state": "1: DOWN", "ports/1/phys_state": "2: Polling", "ports/1/rate": "10 Gb/sec (4X SDR)"}
SLOW = {"ports/1/rate": "200 Gb/sec (2X NDR)"}
NARROW = {"device/current_link_width": 8}
OLD_FIRMWARE = {"fw_ver": "28.39.2048"}


def mtu(number, size=1500):
    return {f"device/net/eth{number}/mtu": size}


@pytest.fixture
def tree(tmp_path):
    return SysfsTree(tmp_path / "sys")


@pytest.fixture
def rails(tree):
    return [tree.add_rail(number) for number in range(8)]


def check(tree, *args, status=0):
    return json.loads(rdmascope("check", "--json", "--sysfs-root", tree, "--duration", "50ms", *args,
                                status=status).stdout)


def named(found, severities=("warning", "critical")):
    return sorted((port["device"], finding["kind"]) for finding in found["findings"] for port in finding["ports"]
                  if finding["severity"] in severities)


def finding_of(found, kind):
    (finding,) = [each for each in found["findings"] if each["kind"] == kind]
    return finding


@contextmanager
def rising(*counters):
    """Each (device, counter, step) grows every 10 ms."""
    done = threading.Event()

    def count():
        ticks = 0
        while not done.wait(0.01):
            ticks += 1
            for device, counter, step in counters:
                device.set(counter, int(ticks * step))

    thread = threading.Thread(target=count)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def break_every_rail(rails):
    """A fault on each but mlx5_0 and mlx5_1, whose counters must rise. Returns all that should be named."""
    for rail, fault in zip(rails[2:], [DOWN, SLOW, NARROW, {"device/hwmon/hwmon5/temp2_input": 83000}, OLD_FIRMWARE,
                                       mtu(7)]):
        rail.change(fault)
    kinds = "link_errors link_flap link_down link_degraded pcie_degraded overheating config_mismatch config_mismatch"
    return [(rail.name, kind) for rail, kind in zip(rails, kinds.split())]


def test_each_fault_is_named_on_its_rail_and_no_other_and_analyze_agrees(tree, rails, tmp_path):
    expected, capture = break_every_rail(rails), tmp_path / "a.rsc"
    with rising((rails[0], "symbol_error", 3), (rails[1], "link_downed", 0.1)):
        found = check(tree, "--duration", "1s", status=3)
        rdmascope("record", "--sysfs-root", tree, "--slow-period", "100ms", "--duration", "1s", "-o", capture)
    assert named(found, ("info", "warning", "critical")) == expected
    assert not found["passed"] and {port["verdict"] for port in found["ports"]} == {"fail"}
    evidence = {finding["ports"][0]["device"]: finding["evidence"] for finding in found["findings"]}
    assert "200 Gb/s here, and 400 Gb/s on 6 of the 7" in evidence["mlx5_3"]
    assert "32 GT/s x8, and the card can do 32 GT/s x16" in evidence["mlx5_4"]
    assert "83 C" in evidence["mlx5_5"] and "28.39.2048" in evidence["mlx5_6"] and "1500" in evidence["mlx5_7"]
    assert named(json.loads(rdmascope("analyze", "--json", capture).stdout)) == expected


def test_old_errors_and_a_port_that_was_never_cabled_are_information(tree, rails):
    for counter, total in {"symbol_error": 65535, "port_rcv_errors": 12, "link_downed": 4}.items():
        rails[2].set(counter, total)
    tree.add_rail(8, {"port_rcv_data": 0}).change(DOWN | mtu(8) | NARROW)
    found = check(tree)
    assert found["passed"] and found["ports_up"] == 8
    assert named(found, ["info"]) == [("mlx5_8", "link_down"), ("mlx5_8", "pcie_degraded")]
    assert found["ports"][2]["totals"]["rx_error"] == {"total": 12, "growth": 0, "saturated": False}
    assert ["symbol errors" in port["unchecked"] for port in found["ports"][1:4]] == [False, True, False]
    text = rdmascope("check", "--sysfs-root", tree, "--duration", "10ms").stdout
    assert [line.split()[0] for line in text.splitlines()[1:10]] == [f"mlx5_{number}/1" for number in range(9)]
    assert "never up" in text and "65,535 symbol errors (counter maxed)" in text
    assert text.splitlines()[-1].startswith("PASS: 8 ports up")
    check(tree, "--fail-on", "INFO", status=3)
    assert "8 ports up, of at least 9" in check(tree, "--min-ports", 9, status=3)["summary"]


def test_fail_on_sets_the_severity_that_fails(tree, rails):
    rails[3].change(NARROW)
    check(tree, status=3)
    assert check(tree, "--fail-on", "critical")["passed"]
    assert check(tree, "--exclude", "mlx5_3")["findings"] == []
    assert "warning" in rdmascope("check", "--sysfs-root", tree, "--fail-on", "bad", status=2).stderr
    assert "symbl" in rdmascope("check", "--sysfs-root", tree, "--counters", "symbl", status=2).stderr


def test_ports_that_are_no_siblings_are_not_blamed(tree, rails):
    tree.add_rail(8, board_id="MT_0000000834").change(SLOW | OLD_FIRMWARE | mtu(8))
    tree.add_rail(9, hca_type="MT4125").change(SLOW | OLD_FIRMWARE)
    tree.add_rail(10).change(SLOW | OLD_FIRMWARE | {"ports/1/link_layer": "InfiniBand"})
    for number in range(3):
        function = tree.add_virtual_function(f"vf{number}", rails[0], f"0000:10:01.{number}")
        function.change({"fw_ver": f"1.{number // 2}", "device/current_link_width": 0})
    found = check(tree)
    assert found["findings"] == []
    alone = [port["device"] for port in found["ports"] if "likeness to other rails" in port["unchecked"]]
    assert alone == ["mlx5_8", "mlx5_9", "mlx5_10", "vf0", "vf1", "vf2"]


@pytest.mark.parametrize("count, odd, blamed",
                         [(2, 1, False), (3, 1, True), (8, 2, True), (8, 3, False), (8, 4, False)])
def test_only_a_clear_majority_makes_a_rail_odd(tree, count, odd, blamed):
    rails = [tree.add_rail(number) for number in range(count)]
    for number in range(odd):
        rails[number].change(mtu(number))
    finding = finding_of(check(tree, status=3 * blamed), "config_mismatch")
    assert len(finding["ports"]) == (odd if blamed else count)
    assert ("none is clearly the odd one" in finding["headline"]) != blamed


@pytest.mark.parametrize("rates, blamed", [
    ([200, 400, 200, 400, 400, 200, 400, 400], [0, 2, 5]), ([100, 400, 200, 400], [0, 2]), ([200, 200, 400, 400], []),
    ([200, 200, 200, 400, 400], []), ([400, 200], [])])
def test_more_slow_rails_do_not_make_a_host_pass_while_the_fast_ones_lead(tree, rates, blamed):
    for number, rate in enumerate(rates):
        tree.add_rail(number).change({"ports/1/rate": f"{rate} Gb/sec"})
    found = check(tree, status=3 * bool(blamed))
    assert named(found) == [(f"mlx5_{number}", "link_degraded") for number in blamed] and found["findings"]
    assert all(f"link_degraded on mlx5_{number}/1" in found["summary"] for number in blamed)


def test_virtual_functions_do_not_stand_in_for_a_missing_card(tree):
    physical = tree.add_rail(0)
    for number in range(3):
        tree.add_virtual_function(f"vf{number}", physical, f"0000:10:01.{number}")
    assert check(tree, "--min-ports", 2, status=3)["ports_up"] == 1
    assert check(tree, "--exclude", "mlx5_0")["ports_up"] == 3


def test_rails_with_a_rate_and_settings_of_their_own_may_be_a_second_network(tree, rails):
    for number in (6, 7):
        rails[number].change(SLOW | mtu(number))
    assert named(check(tree), ["info"]) == [(f"mlx5_{number}", kind) for number in (6, 7)
                                            for kind in ("config_mismatch", "link_degraded")]
    rails[7].change(OLD_FIRMWARE)
    assert check(tree)["passed"]


@pytest.mark.parametrize("rate, status", [(200, 0), (400, 3)])
def test_a_slot_that_is_slower_than_the_card_fails_only_if_it_cannot_carry_the_line_rate(tree, rate, status):
    tree.add_rail(0).change({"ports/1/rate": f"{rate} Gb/sec", "device/current_link_speed": "16.0 GT/s PCIe",
                             "device/../max_link_speed": "16.0 GT/s PCIe", "device/../max_link_width": 16})
    assert "all that the slot offers" in finding_of(check(tree, status=status), "pcie_degraded")["evidence"]


def test_a_port_without_a_subnet_manager_fails(tree, rails):
    rails[1].change({"ports/1/state": "2: INIT"})
    assert "subnet manager" in finding_of(check(tree, status=3), "link_down")["advice"]


def test_what_cannot_be_read_is_unchecked_and_the_rest_is_judged(tree):
    tree.add_rail(0).change({"device/current_link_speed": "Unknown", "device/current_link_width": 63,
                             "device/hwmon/hwmon0/temp2_input": 8191000})
    hidden = tree.add("bare\x1b0", {"link_layer": "Ethernet", "state": "1: DOWN"})
    found = check(tree, status=3)
    assert named(found) == [(hidden.name, "link_down")]
    assert {"PCIe link", "module temperature", "PFC", "FEC errors"} <= set(found["ports"][1]["unchecked"])
    assert "\x1b" not in rdmascope("check", "--sysfs-root", tree, "--duration", "10ms", status=3).stdout


def test_a_host_without_a_device_does_not_pass(tree):
    assert "--demo" in rdmascope("check", "--sysfs-root", tree, status=1).stderr


def test_a_public_h100_host_with_a_maxed_counter_and_a_management_bond_passes():
    found = check(public_capture("gpud-h100"))
    assert (found["ports_up"], found["findings"]) == (9, [])


def test_analyze_finds_the_host_that_differs_and_spares_the_storage_port_that_all_have(tree, rails, tmp_path):
    rails[7].change(SLOW | mtu(7))
    for host in ("a", "b", "c", "odd"):
        if host == "odd":
            for rail in rails:
                rail.change(OLD_FIRMWARE)
        record = command("record", "--sysfs-root", tree, "--duration", "50ms", "-o", tmp_path / f"{host}.rsc")
        subprocess.run(["unshare", "--map-root-user", "--uts", "sh", "-c", f'hostname {host} && exec "$@"', "sh",
                        *record], check=True, capture_output=True)
    (finding,) = json.loads(rdmascope("analyze", "--json", *tmp_path.glob("*.rsc")).stdout)["findings"]
    assert (finding["kind"], [port["host"] for port in finding["ports"]]) == ("config_mismatch", ["odd"] * 8)
    assert finding["differences"] == [{"setting": "fw_ver", "value": "28.39.2048", "usual": "28.41.1000",
                                       "agreeing": 3, "compared": 4, "among": "hosts"}]


def test_a_capture_has_the_settings_and_their_changes(tree, tmp_path):
    rail, path = tree.add_rail(0), tmp_path / "a.rsc"
    with running(tmp_path, "record", "--sysfs-root", tree, "-o", path) as recorder:
        recorder.wait_for(lambda: path.exists() and Capture(path).settings, "the settings")
        rail.change(mtu(0))
        recorder.wait_for(lambda: len(Capture(path).settings) > 1, "their change")
        assert recorder.stop() == 0
    before, after = Capture(path).settings
    assert before.values.items() >= {"mtu": "9000", "fw_ver": "28.41.1000", "pcie.width": "16",
                                     "temperature_limit.module": "80"}.items()
    assert (after.port, after.values) == ("mlx5_0/1", before.values | {"mtu": "1500"})
    (port,) = json.loads(rdmascope("info", "--json", path).stdout)["ports"]
    assert port["settings"] == after.values
    assert port["setting_changes"] == [{"time_ns": after.time_ns, "setting": "mtu", "before": "9000", "after": "1500"}]
    for subcommand in ("info", "analyze"):
        assert "the MTU was 9000, and 1500 from" in rdmascope(subcommand, path).stdout


def test_serve_exports_the_links_and_their_conditions(tree, rails, tmp_path):
    expected = break_every_rail(rails)[2:]
    with exporter(tmp_path, "--sysfs-root", tree, "--slow-period", "100ms") as server:
        page = server.scrape(lambda page: len(page.all("rdmascope_temperature_celsius")) == 16)

    def by_device(name, **wanted):
        return [value for labels, value in sorted(page.all(name), key=lambda series: series[0]["device"])
                if wanted.items() <= labels.items()]

    assert sorted((labels["device"], labels["kind"]) for labels, _ in page.all("rdmascope_condition")) == expected
    assert by_device("rdmascope_link_up") == [1, 1, 0, 1, 1, 1, 1, 1]
    assert by_device("rdmascope_pcie_lanes", of="link") == [16, 16, 16, 16, 8, 16, 16, 16]
    assert by_device("rdmascope_temperature_celsius", sensor="module") == [48, 48, 48, 48, 48, 83, 48, 48]
    assert len(by_device("rdmascope_settings_info", mtu="9000")) == 7


def test_serve_never_takes_a_link_that_stays_down_for_a_flap(tree, tmp_path):
    rail, kinds = tree.add_rail(0), set()

    def is_down(page):
        kinds.update(labels["kind"] for labels, _ in page.all("rdmascope_condition"))
        return "link_down" in kinds

    with exporter(tmp_path, "--sysfs-root", tree, "--slow-period", "100ms") as server:
        server.scrape(lambda page: page.all("rdmascope_temperature_celsius"))
        rail.change(DOWN)
        rail.set("link_downed", 1)
        server.scrape(is_down)
    assert kinds == {"link_down"}


def test_the_manuals_slurm_health_check_drains_with_the_last_line_as_its_reason(tree, rails, tmp_path):
    (script,) = listings("deploying.md#drain-unfit-nodes", "bash")
    doubles = f'rdmascope() {{ {command()[0]} "$@" --sysfs-root {tree} --duration 10ms; }}\n'
    doubles += 'scontrol() { echo "$@"; }\n'

    def run():
        return subprocess.check_output(["bash", "-c", doubles + script], text=True, env={"SLURMD_NODENAME": "gpu7"})

    assert run() == ""
    rails[4].change(NARROW)
    assert run() == "update NodeName=gpu7 State=DRAIN Reason=rdmascope: FAIL: pcie_degraded on mlx5_4/1.\n"
