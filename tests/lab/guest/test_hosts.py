"""Bonds, virtual functions, switchdev, namespaces and driver reloads, on the kernel's own mlx5 drivers."""
import json
import subprocess
from pathlib import Path

import pytest

from card import PPCNT, harm_in
from rig import ethtool_statistics, sh, watching
from support.product import command, dump, rdmascope

G = 10**9
BYTES = "rx_vport_rdma_unicast_bytes"


def values_by_stream(*options):
    return {frame["stream"]: frame["values"] for frame in dump("--count", 1, *options)}


def listed(name):
    (device,) = json.loads(rdmascope("list", "--json", "--device", name).stdout)
    return device


@pytest.mark.kernel("6.1", "newest")
def test_the_rdma_modules_unload_and_load_again_under_an_engine_that_then_counts_on(card, tmp_path):
    def unloads():
        return subprocess.run(f"modprobe -r -a {modules}", shell=True, capture_output=True).returncode == 0

    function = card.functions[0]
    modules = "rdma_rxe ib_uverbs ib_core" + (" mlx5_fwctl fwctl" if function.fwctl else "")
    card.move({})
    counters = "np_cnp_sent,out_of_buffer,port_rcv_data"
    with watching(tmp_path, "--device", function.pci_address, "--counters", counters) as reader:
        before = reader.sees("mlx5_0/1/devx")["values"]["np_cnp_sent"]
        reader.sees("mlx5_0/1/netlink")
        sh("rmmod mlx5_ib")
        reader.wait_for(unloads, "the engine to let go of the modules")
        assert not Path("/sys/module/ib_core").exists()
        seen = len(reader.frames())
        card.restore()
        card.move({})
        back = reader.wait_for_frame(lambda frame: "reset" in frame["flags"].get("np_cnp_sent", []), "its return", seen)
        total = reader.sees(back["stream"])["values"]["np_cnp_sent"]
        assert total >= before
        card.add({"np_cnp_sent": 5000}, function=0)
        reader.sees(back["stream"], lambda values: values["np_cnp_sent"] >= total + 5000)


@pytest.mark.kernel("6.1", "newest")
def test_a_bond_has_its_whole_rate_fast_bytes_the_kernels_sum_of_cnps_and_each_members_pause(card):
    members = {function.netdev: function for function in card.functions}
    card.bond()
    card.freeze()
    (port,) = listed("mlx5_bond_0")["ports"]
    assert (port["rate_bps"], port["members"]) == (800 * G, list(members))
    with card.logged() as commands:
        streams = values_by_stream("--counters", f"np_cnp_sent,{BYTES},rx_prio3_pause,rx_crc_errors_phy")
    first = card.functions[0]
    assert streams["mlx5_bond_0/1/devx"] == {BYTES: first.ethtool()[BYTES]}
    assert streams["mlx5_bond_0/1/netlink"] == {"np_cnp_sent": first.rdma_statistic()["np_cnp_sent"]}
    for netdev, function in members.items():
        source = "fwctl" if function.fwctl else "ethtool"
        own = {name: value for stream, values in streams.items() if f"/{source}.{netdev}" in stream
               for name, value in values.items()}
        assert own.keys() - {BYTES} == {"rx_prio3_pause", "rx_crc_errors_phy"}
        assert own.items() <= ethtool_statistics(netdev).items()
    assert harm_in(commands) == []


@pytest.mark.kernel("6.12")
def test_a_virtual_function_shares_its_pfs_card_and_link_and_shows_none_of_that_links_zeros(card):
    pf = card.functions[0]
    (vf,) = pf.set_vfs(1)
    vf.bring_up()
    ours, its = listed(pf.device), listed(vf.device)
    assert its["virtual_function"] and its["card"] == ours["card"]
    assert its["ports"][0]["link"] == ours["ports"][0]["link"]
    roles = {counter["role"] for counter in its["ports"][0]["counters"]}
    assert "rx_bytes" in roles and not roles & {"pause_rx", "link_pause_rx", "wire_rx_bytes", "pcie_stall_read"}


@pytest.mark.kernel("newest")
def test_in_switchdev_mode_the_uplink_has_it_all_in_one_frame_also_on_a_bond(card):
    pf = card.functions[0]
    for function in card.functions:
        function.set_switchdev()
    card.freeze()
    wanted = "np_cnp_sent", "rx_prio3_pause", "rx_bytes_phy"
    kernels = pf.ethtool() | {"np_cnp_sent": int(sh(f"cat /sys/class/infiniband/{pf.device}/hw_counters/np_cnp_sent"))}
    streams = values_by_stream("--device", pf.device, "--counters", ",".join(wanted))
    assert streams == {f"{pf.device}/{pf.port}/devx": {name: kernels[name] for name in wanted}}
    card.bond()
    (uplink,) = [port for port in listed("mlx5_bond_0")["ports"] if port["kind"] == "uplink"]
    assert f"netdev {pf.netdev}" in sh(f"rdma link show mlx5_bond_0/{uplink['port']}")
    assert (uplink["rate_bps"], len(uplink["members"])) == (800 * G, 2)


@pytest.mark.kernel("6.12")
def test_in_a_network_namespace_with_its_own_sys_it_counts_and_opens_no_device_wide_counter(card, tmp_path):
    card.functions[1].set_switchdev()
    card.freeze()
    script = 'mount -t sysfs sysfs /sys && exec "$@"'
    tracer = "strace", "-f", "--seccomp-bpf", "-o", tmp_path / "calls", "-e", "trace=open,openat"
    result = subprocess.run(["unshare", "--net", "--mount", "sh", "-c", script, "sh", *tracer,
                             *command("dump", "--count", 1)], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    calls = (tmp_path / "calls").read_text()
    assert "mlx5_1/ports" in calls and "hw_counters/" not in calls
    frames = {frame["stream"]: frame["values"] for frame in map(json.loads, result.stdout.splitlines())}
    assert frames["mlx5_0/1/devx"]["np_cnp_sent"] == card.functions[0].rdma_statistic()["np_cnp_sent"]
    assert "np_cnp_sent" in frames[f"mlx5_1/{card.functions[1].port}/devx"]


@pytest.mark.kernel("6.1")
def test_a_function_that_refuses_port_counters_is_asked_ever_less_often(card, tmp_path):
    card.refuse(register="PPCNT", group=0x20)
    start = card.mark()
    with watching(tmp_path, "-d", "mlx5_0", "--source", "sysfs", "-c", "symbol_error,port_rcv_data") as reader:
        reader.wait_for(lambda: len(reader.frames()) >= 64, "64 frames")
        frames = reader.frames()
    assert all(frame["values"]["symbol_error"] is None and frame["values"]["port_rcv_data"] for frame in frames)
    refused = [each for each in card.commands(start) if each.register == PPCNT and each.status != 0]
    seconds = refused[-1].end - refused[0].end
    assert len(refused) <= 8 + round(10 * seconds).bit_length()
