"""The DEVX source, against a stand-in for rdma-core and the firmware: what the emulated ConnectX cannot show."""
import errno
import json
import signal
import time

import pytest

from support.fake_mlx5 import Firmware
from support.product import announced, dump, engine, rdmascope, running
from support.sysfs_tree import SysfsTree, mlx5_port

CONGESTION = {name: f"cong_statistics.{name}" for name in
              "rp_cur_flows rp_cnp_ignored rp_cnp_handled time_stamp np_ecn_marked_roce_packets np_cnp_sent".split()}
TRAFFIC = {f"{way}_vport_{kind}_{unit}": f"vport.0.{direction}_{field}.{measure}"
           for way, direction in (("rx", "received"), ("tx", "transmitted"))
           for kind, field in (("rdma_unicast", "ib_unicast"), ("rdma_multicast", "ib_multicast"),
                               *((cast, "eth_" + cast) for cast in ("unicast", "multicast", "broadcast")))
           for unit, measure in (("packets", "packets"), ("bytes", "octets"))}
PAUSE = {field.replace("_", f"_prio{priority}_", 1): f"ppcnt.1.{priority}.{field}" for priority in range(8)
         for field in ("rx_pause", "rx_pause_duration", "tx_pause", "tx_pause_duration", "rx_pause_transition")}
GRANTS_REGISTERS = {"hca_cap.access_register_user": 1}
SYSFS_COUNT = 777


class Host:
    def __init__(self, folder):
        self.folder, self.tree = folder, SysfsTree(folder / "sys")

    def add(self, settings=(), name="mlx5_0", ports=None, **files):
        ports = ports or mlx5_port({"np_cnp_sent": SYSFS_COUNT})
        self.device = self.tree.add(name, ports, pci=f"0000:1{name[-1]}:00.0", driver="mlx5_core", **files)
        self.firmware = Firmware(self.folder, name, settings)
        return self.firmware

    def frames(self, *options, count=1):
        return dump("--sysfs-root", self.tree, "--count", count, *options, env=self.firmware.environment)

    def devx_frames(self, *options, **count):
        return self.frames("--source", "devx", "--period", "5ms", *options, **count)

    def complaint(self, *options, status=1):
        return rdmascope("dump", "--sysfs-root", self.tree, "--count", 1, "--source", "devx", *options, status=status,
                         env=self.firmware.environment).stderr

    def watch(self, counters, *options):
        return running(self.folder, "dump", "--format", "jsonl", "--sysfs-root", self.tree, "--period", "5ms",
                       "--counters", counters, *options, env=self.firmware.environment)


@pytest.fixture
def host(tmp_path):
    return Host(tmp_path)


def shows(process, stream, **values):
    return process.wait_for_frame(lambda frame: frame["stream"] == stream and values.items() <= frame["values"].items(),
                                  f"{values} in {stream}", after=len(process.frames()))


def test_the_two_fields_that_the_kernel_does_not_show_are_read(host):
    values = {"rp_cur_flows": 0x81820001, "time_stamp": 0x8182 << 48 | 2}
    host.add({CONGESTION[name]: value for name, value in values.items()})
    (frame,) = host.devx_frames("--counters", ",".join(values))
    assert frame["values"] == values and frame["roles"]["throttled_flows"] == values["rp_cur_flows"]


@pytest.mark.parametrize("counters, command", [("cnp_sent,ecn_marked_rx", "cong_statistics"), ("?x_bytes", "vport"),
                                               ("?x_prio3_pause", "ppcnt")])
def test_a_frame_costs_only_the_commands_that_its_counters_need(host, counters, command):
    firmware = host.add(GRANTS_REGISTERS)
    host.devx_frames("--counters", counters, count=5)
    names = [call["call"] for call in firmware.calls()]
    assert {name for name in ("cong_statistics", "vport", "ppcnt") if names.count(name) > 1} == {command}
    assert {call["prio_tc"] for call in firmware.calls("ppcnt")[1:]} <= {3}


def test_where_the_lossless_priorities_are_unknown_the_eight_pause_commands_are_not_part_of_a_congestion_frame(host):
    host.add(GRANTS_REGISTERS | {"ppcnt.1.3.rx_pause": 9})
    frames = {frame["stream"]: frame["values"] for frame in host.frames()}
    assert frames["mlx5_0/1/devx"].keys() == CONGESTION.keys() | TRAFFIC.keys()
    assert frames["mlx5_0/1/devx.pause"] == dict.fromkeys(PAUSE, 0) | {"rx_prio3_pause": 9}
    (named,) = host.frames("--counters", "np_cnp_sent,rx_prio3_pause")
    assert named["values"] == {"np_cnp_sent": 0, "rx_prio3_pause": 9}


def test_dcqcn_settings_are_in_the_streams_metadata(host):
    reaction = {"clamp_tgt_rate": "clamp_tgt_rate", "clamp_tgt_rate_ati": "clamp_tgt_rate_after_time_inc"}
    reaction |= {name: "rpg_" + name for name in
                 "time_reset byte_reset threshold max_rate ai_rate hai_rate gd min_dec_fac min_rate".split()}
    reaction |= {name: name for name in "rate_to_set_on_first_cnp dce_tcp_g dce_tcp_rtt rate_reduce_monitor_period "
                                        "initial_alpha_value".split()}
    expected = {name: 1 if name == "clamp_tgt_rate" else 0 if "clamp" in name else 100 + number
                for number, name in enumerate(reaction)}
    host.add({f"cong_params.1.{reaction[name]}": value for name, value in expected.items()} | {
        "cong_params.2.min_time_between_cnps": 4, "cong_params.2.cnp_dscp": 48, "cong_params.2.cnp_802p_prio": 6,
        "cong_status.1.3.enable": 1, "cong_status.1.5.enable": 1})
    report = rdmascope("doctor", "--json", "--source", "devx", "--sysfs-root", host.tree, env=host.firmware.environment)
    metadata = json.loads(report.stdout)[0]["ports"][0]["sources"][0]["metadata"]
    settings = {key: value for key, value in metadata.items() if key.startswith("dcqcn.")}
    assert settings == {f"dcqcn.rp_{name}": str(value) for name, value in expected.items()} | {
        "dcqcn.np_min_time_between_cnps": "4", "dcqcn.np_cnp_dscp": "48", "dcqcn.np_cnp_prio_mode": "0",
        "dcqcn.np_cnp_prio": "6", "dcqcn.rp_enabled_priorities": "3,5", "dcqcn.np_enabled_priorities": "none"}


@pytest.mark.parametrize("capability, command, left", [("cc_query_allowed", "cong_statistics", TRAFFIC),
                                                       ("vport_counters", "vport", CONGESTION)])
def test_a_command_without_its_capability_bit_is_never_sent(host, capability, command, left):
    firmware = host.add({f"hca_cap.{capability}": 0})
    assert host.devx_frames()[0]["values"].keys() == left.keys()
    assert not firmware.calls(command) and not firmware.calls("ppcnt")


def test_refused_pause_counters_are_probed_once_and_left_to_ethtool(host):
    firmware = host.add(GRANTS_REGISTERS | {"ppcnt.status": 3, "ppcnt.syndrome": 0x1234ABCD, "vport.status": 6})
    with host.watch("*", "--source", "devx") as process:
        process.wait_for(lambda: len(firmware.calls("vport")) >= 3, "further surveys, for the busy command")
        firmware.set({"vport.status": 0})
        assert not shows(process, "mlx5_0/1/devx", rx_vport_unicast_bytes=0)["values"].keys() & PAUSE.keys()
        assert "ethtool" in process.stderr and "bad parameter (status 0x3, syndrome 0x1234abcd)" in process.stderr
    assert [len(firmware.calls(name)) for name in ("open", "ppcnt")] == [1, 1]


@pytest.mark.parametrize("probe", ["lag", "cong_params", "cong_status", "ppcnt"])
@pytest.mark.parametrize("failure", [{"errno": errno.EIO}, {"errno": errno.ETIMEDOUT}, {"status": 1}], ids=str)
def test_an_optional_probe_that_fails_costs_only_itself(host, probe, failure):
    firmware = host.add(GRANTS_REGISTERS | {f"{probe}.{name}": value for name, value in failure.items()})
    frames = {frame["stream"]: frame["values"] for frame in host.frames()}
    assert frames["mlx5_0/1/devx"].keys() == CONGESTION.keys() | TRAFFIC.keys()
    assert len(firmware.calls("open")) == 1


@pytest.mark.parametrize("settings, words", [
    ({"open.errno": errno.EOPNOTSUPP}, "has no DEVX"),
    ({"open.errno": errno.EACCES}, "permission denied"),
    ({"guid": 0x1111}, "another NIC"),
    ({"hca_cap.errno": errno.ETIMEDOUT}, "did not answer QUERY_HCA_CAP"),
    ({"cong_statistics.errno": errno.EINVAL, "vport.errno": errno.EINVAL}, "does not let QUERY_CONG_STATISTICS"),
    ({"cong_statistics.status": 2, "cong_statistics.syndrome": 0xBEEF, "vport.status": 2},
     "refused QUERY_CONG_STATISTICS: bad opcode (status 0x2, syndrome 0x0000beef)"),
])
def test_where_devx_cannot_serve_it_says_why_and_the_next_source_does(host, settings, words):
    host.add({"guid": 0x0C42A10300001234} | settings, node_guid="0c42:a103:0000:1234")
    assert words in host.complaint()
    assert [frame["values"] for frame in host.frames("--counters", "np_cnp_sent")] == [{"np_cnp_sent": SYSFS_COUNT}]


def test_a_copied_tree_without_a_guid_never_opens_the_hosts_own_nic_of_that_name(host):
    firmware = host.add({"guid": 0x0C42A10300001234}, node_guid=None)
    assert "may be another NIC" in host.complaint()
    assert firmware.calls() == []


def test_with_the_real_libraries_and_no_verbs_device_it_says_what_is_missing(host):
    host.add(name="mlx5_absent_0").environment.pop("LD_PRELOAD")
    assert "libibverbs does not list the device" in host.complaint()


def test_a_bond_is_known_by_its_name_if_the_firmware_will_not_say(host):
    host.add({"lag.status": 2}, name="mlx5_bond_0")
    assert host.devx_frames()[0]["values"].keys() == TRAFFIC.keys()


def test_a_planes_management_device_is_not_opened_and_gets_no_advice(host):
    firmware = host.add(name="smi0")
    result = rdmascope("dump", "--sysfs-root", host.tree, "--count", 1, env=firmware.environment)
    assert result.stderr == "" and firmware.calls() == []


def test_an_excluded_device_is_never_opened(host):
    excluded = host.add()
    host.add(name="mlx5_1")
    assert [frame["device"] for frame in host.devx_frames("--exclude", "mlx5_0")] == ["mlx5_1"]
    assert excluded.calls() == []


def test_an_infiniband_port_gets_nothing_that_is_ethernets(host):
    firmware = host.add(GRANTS_REGISTERS, ports=mlx5_port(link_layer="InfiniBand"))
    assert host.devx_frames()[0]["values"].keys() == CONGESTION.keys() | {name for name in TRAFFIC if "rdma" in name}
    assert not firmware.calls("ppcnt") and not firmware.calls("cong_params")


def test_each_port_of_a_two_port_function_gets_its_own_traffic(host):
    octets = {"vport.1.received_ib_unicast.octets": 11, "vport.2.received_ib_unicast.octets": 22}
    host.add({"hca_cap.num_ports": 2} | octets, ports={1: mlx5_port(), 2: mlx5_port()})
    frames = host.devx_frames()
    assert {frame["port"]: frame["roles"]["rx_bytes"] for frame in frames} == {1: 11, 2: 22}
    assert not any("np_cnp_sent" in frame["values"] for frame in frames)


@pytest.mark.parametrize("native", [1, 2])
def test_with_dual_port_roce_it_speaks_only_for_its_own_functions_port(host, native):
    host.add({"hca_cap.num_vhca_ports": 2, "hca_cap.native_port_num": native}, ports={1: mlx5_port(), 2: mlx5_port()})
    assert [frame["port"] for frame in host.devx_frames()] == [native]


def test_in_switchdev_mode_the_uplink_has_congestion_and_traffic_in_one_frame(host):
    bare = {**mlx5_port(), "hw_counters": None}
    host.add({"cong_statistics.np_cnp_sent": 5}, ports={1: bare, 2: bare, 3: bare},
             hw_counters={"np_cnp_sent": SYSFS_COUNT})
    frames = host.frames("--counters", "np_cnp_sent,rx_vport_rdma_unicast_bytes")
    assert {frame["stream"]: frame["values"] for frame in frames} == {
        "mlx5_0/3/devx": {"np_cnp_sent": 5, "rx_vport_rdma_unicast_bytes": 0}}


def test_a_virtual_function_is_never_asked_for_its_links_registers(host):
    firmware = host.add(GRANTS_REGISTERS, hca_type="MT4126")
    assert not any("pause" in name for frame in host.frames() for name in frame["values"])
    assert not firmware.calls("ppcnt")


def test_firmware_that_is_slow_at_the_start_is_waited_for(host):
    firmware = host.add({"stall": 1})
    with host.watch("np_cnp_sent") as process:
        process.wait_for(lambda: firmware.calls("hca_cap"), "the first command")
        time.sleep(2.5)  # At least this long, which is all that the test needs.
        firmware.set({"stall": 0})
        assert process.wait_for(process.frames, "a frame")[0]["source"] == "devx"
        assert "firmware errors" not in process.stderr


def periods_beside(folder, virtual_functions):
    """What `run` grants each stream on a card of two physical functions, as a multiple of the cost of its read."""
    folder.mkdir()
    tree = SysfsTree(folder / "sys")
    physical = [tree.add_mlx5(f"pf{number}", pci=f"0000:10:00.{number}") for number in range(2)]
    virtual = [tree.add_virtual_function(f"vf{number}", physical[number % 2],
                                         f"0000:10:{1 + number // 8:02}.{number % 8}")
               for number in range(virtual_functions)]
    for device in physical + virtual:
        firmware = Firmware(folder, device.name, {"frozen": 1, "latency_ns": 500_000, "sleeps": 1})
    with engine(folder, "--sysfs-root", tree, "--source", "devx", env=firmware.environment) as process:
        return {stream.name.partition("/")[0]: stream.period / stream.read_time for stream in announced(process)}


def test_sixteen_idle_virtual_functions_share_the_cards_budget_and_slow_its_fast_streams_by_under_a_fifth(tmp_path):
    alone, crowded = periods_beside(tmp_path / "alone", 0), periods_beside(tmp_path / "crowded", 16)
    assert len(crowded) == 18 and sum(1 / ratio for ratio in crowded.values()) <= 0.25
    assert all(7.9 <= alone[name] and crowded[name] <= 1.2 * alone[name] for name in ("pf0", "pf1"))


@pytest.mark.parametrize("share, words", [("0.5", "such as 25%"), ("0%", "from 0.1% to 100%"), ("101%", "to 100%")])
def test_a_firmware_share_that_makes_no_sense_is_refused(share, words):
    assert words in rdmascope("run", "--demo", "--firmware-share", share, status=2).stderr


def test_stalled_firmware_holds_up_neither_another_device_nor_the_exit(host):
    stalled = host.add()
    other = host.add(name="mlx5_1")
    with host.watch("np_cnp_sent") as process:
        shows(process, "mlx5_0/1/devx")
        stalled.set({"stall": 1})
        for count in (1, 2, 3):
            other.set({"cong_statistics.np_cnp_sent": count})
            shows(process, "mlx5_1/1/devx", np_cnp_sent=count)
        assert process.stop(signal.SIGTERM) == 0
