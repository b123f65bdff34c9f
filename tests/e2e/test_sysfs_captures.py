"""Trees that other projects captured or made up. They are not part of the repository."""
import json
import re

import pytest

from support.product import dump, public_capture, rdmascope

CAPTURES = ["gpud-h100", "hwloc-qib", "node_exporter", "rdma_exporter-efa", "rdma_exporter-vf"]


def first_frames(name):
    frames = dump("--sysfs-root", public_capture(name), "--count", 1)
    return {(frame["device"], frame["port"]): frame for frame in frames}


def saturated(frame):
    return {name for name, flags in frame["flags"].items() if flags == ["saturated"]}


@pytest.mark.parametrize("name", CAPTURES)
def test_every_counter_file_is_read_exactly(name):
    expected = {}
    for path in public_capture(name).glob("class/infiniband/*/ports/*/*counters*/*"):
        text = path.read_text().strip()
        if path.name != "lifespan":
            port = path.parts[-5], int(path.parts[-3])
            expected.setdefault(port, {})[path.name] = int(text) if text.isdigit() else None
    assert {port: frame["values"] for port, frame in first_frames(name).items()} == expected


def test_an_h100_host_has_nine_mlx5_devices_with_stuck_counters():
    devices = json.loads(rdmascope("list", "--json", "--sysfs-root", public_capture("gpud-h100")).stdout)
    assert [(device["driver"], device["node_type"]) for device in devices] == [("mlx5", None)] * 9
    for frame in first_frames("gpud-h100").values():
        flapped = {"link_downed"} if frame["values"]["link_downed"] == 255 else set()
        assert saturated(frame) == {"excessive_buffer_overrun_errors"} | flapped
        assert frame["roles"]["rx_bytes"] == 4 * frame["values"]["port_rcv_data"]


def test_32_bit_traffic_counters_are_flagged_from_the_first_frame():
    assert saturated(first_frames("hwloc-qib")["qib0", 1]) == {
        "port_rcv_data", "port_xmit_data", "port_rcv_packets", "port_xmit_packets"}


def test_efa_bytes_are_bytes():
    assert first_frames("rdma_exporter-efa")["rdmap0s0", 1]["roles"] == {"rx_bytes": 123, "tx_bytes": 456}


def test_bytes_and_rates_equal_node_exporters_own_expectations():
    root = public_capture("node_exporter")
    metrics = {(name, device, int(port)): float(value) for name, device, port, value in re.findall(
        r'node_infiniband_(\w+)\{device="(\w+)",port="(\d)"\} (\S+)', (root / "expected.prom").read_text())}
    frames = first_frames("node_exporter")
    for device in json.loads(rdmascope("list", "--json", "--sysfs-root", root).stdout):
        for port in device["ports"]:
            key = device["device"], port["port"]
            assert port["rate_bps"] / 8 == metrics[("rate_bytes_per_second", *key)]
            assert frames[key]["roles"]["rx_bytes"] == metrics.get(("legacy_data_received_bytes_total", *key))
