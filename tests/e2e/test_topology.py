"""Bonds, virtual functions, switchdev and containers, on trees shaped as the kernel shapes them."""
import json
import os
import subprocess

import pytest

from support.product import PATIENCE, command, dump, rdmascope
from support.sysfs_tree import SysfsTree, link, mlx5_port, port, write_files

G = 10**9


@pytest.fixture
def tree(tmp_path):
    return SysfsTree(tmp_path / "sys")


def listed(tree):
    return {device["device"]: device for device in json.loads(rdmascope("list", "--json", "--sysfs-root", tree).stdout)}


def named_netdev(name, **files):
    return mlx5_port(gid_attrs={"ndevs": {"0": name}}, **files)


def add_bond(tree, members, speed=200000):
    write_files(tree.root / "class/net/bond0", {"speed": speed, "bonding": {"slaves": " ".join(members)}})
    for member in members:
        link(tree.root / "class/net" / member / "master", tree.root / "class/net/bond0")


@pytest.mark.parametrize("named", ["bond0", "eth2"])
def test_a_bond_has_the_rate_of_all_its_members(tree, named):
    tree.add("mlx5_bond_0", named_netdev(named), pci="0000:10:00.0", driver="mlx5_core", netdev="eth2")
    tree.add_function("0000:10:00.1", "mlx5_core", "eth3")
    add_bond(tree, ["eth2", "eth3"])
    (bond,) = listed(tree)["mlx5_bond_0"]["ports"]
    assert (bond["rate_bps"], bond["netdev"], bond["members"]) == (200 * G, "bond0", ["eth2", "eth3"])
    assert "200 Gb/s" in rdmascope("list", "--sysfs-root", tree).stdout


@pytest.mark.parametrize("other", ["0000:10:00.1", "0000:20:00.0"], ids=["same card", "two cards"])
def test_members_that_keep_their_own_rdma_devices_keep_their_own_rate_and_netdev(tree, other):
    tree.add("mlx5_0", named_netdev("bond0"), pci="0000:10:00.0", driver="mlx5_core", netdev="eth2")
    tree.add("mlx5_1", named_netdev("eth3"), pci=other, driver="mlx5_core", netdev="eth3")
    add_bond(tree, ["eth2", "eth3"])
    ports = [device["ports"][0] for device in listed(tree).values()]
    assert [(each["rate_bps"], each["netdev"], each["members"]) for each in ports] == [
        (100 * G, "eth2", []), (100 * G, "eth3", [])]


def test_functions_share_a_card_by_slot_parent_or_system_image(tree):
    image = {"sys_image_guid": "0c42:a103:0000:0001"}
    first = tree.add_mlx5("pf0", pci="0000:10:00.0", **image)
    tree.add_mlx5("pf1", pci="0000:10:00.1")
    tree.add_mlx5("socket_direct", pci="0000:90:00.0", **image)
    tree.add_virtual_function("vf", first, "0000:11:02.3")
    tree.add_subfunction("sf", first)
    tree.add_mlx5("other", pci="0000:20:00.0", sys_image_guid="0000:0000:0000:0000")
    tree.add_mlx5("third", pci="0000:30:00.0", sys_image_guid="0000:0000:0000:0000")
    devices = listed(tree)
    assert {name: device["card"] for name, device in devices.items()} == {
        "other": "0000:20:00", "third": "0000:30:00"} | dict.fromkeys(["pf0", "pf1", "socket_direct", "vf", "sf"],
                                                                      "0000:10:00")
    links = {name: device["ports"][0]["link"] for name, device in devices.items()}
    assert {name for name in links if links[name] == links["pf0"]} == {"pf0", "vf", "sf"}
    assert {name for name, device in devices.items() if device["virtual_function"]} == {"vf", "sf"}


def test_functions_in_two_slots_share_the_link_whose_name_they_both_give(tree):
    for name, pci, wire in (("a", "0000:01:00.0", "p0"), ("b", "0002:01:00.0", "p0"), ("c", "0002:01:00.1", "p1")):
        tree.add_mlx5(name, pci=pci, netdev=f"eth_{name}", sys_image_guid="0c42:a103:0000:0001")
        write_files(tree.root / f"class/net/eth_{name}", {"phys_port_name": wire})
    a, b, c = (device["ports"][0]["link"] for device in listed(tree).values())
    assert a == b != c


def test_a_virtual_function_in_a_virtual_machine_is_known_by_its_type(tree):
    tree.add_mlx5(hca_type="MT4126")
    assert listed(tree)["mlx5_0"]["virtual_function"]


def test_a_netdev_of_the_same_name_in_another_namespace_is_not_the_ports(tree):
    tree.add("in_a_pod", named_netdev("eth1"), pci="0000:10:00.2", driver="mlx5_core")
    tree.add_function("0000:50:00.0", "ice", "eth1")
    device = listed(tree)["in_a_pod"]
    assert device["ports"][0]["netdev"] is None
    assert "no device matches" in rdmascope("list", "--sysfs-root", tree, "--device", "eth1", status=2).stderr


@pytest.mark.parametrize("gid, netdev", [("fe80:0000:0000:0000:5054:00ff:fe12:3456", "eth1"),
                                         ("5254:0012:3456:0000:0000:0000:0000:0000", "eth1"),
                                         ("fe80:0000:0000:0000:5054:00ff:fe99:9999", None)])
def test_a_netdev_on_another_function_is_the_ports_if_the_gid_is_made_from_its_address(tree, gid, netdev):
    tree.add("erdma_0", named_netdev("eth1", gids={"0": gid}), pci="0000:10:00.0", driver="erdma")
    tree.add_function("0000:50:00.0", "virtio-pci", "eth1")
    write_files(tree.root / "class/net/eth1", {"address": "52:54:00:12:34:56"})
    assert listed(tree)["erdma_0"]["ports"][0]["netdev"] == netdev


def test_a_vlan_on_the_ports_own_netdev_is_the_ports(tree):
    tree.add("mlx5_0", named_netdev("eth2.100"), pci="0000:10:00.0", driver="mlx5_core", netdev="eth2")
    link(tree.root / "class/net/eth2.100/lower_eth2", tree.root / "class/net/eth2")
    assert listed(tree)["mlx5_0"]["ports"][0]["netdev"] == "eth2.100"


def opened_by(tmp_path, *args):
    subprocess.run(["strace", "-f", "-y", "-o", tmp_path / "calls", "-e", "trace=open,openat", *command(*args)],
                   capture_output=True, timeout=PATIENCE, env=os.environ | {"ASAN_OPTIONS": "detect_leaks=0"})
    return (tmp_path / "calls").read_text()


@pytest.mark.parametrize("pma_on", [{1}, {1, 2, 3, 4}], ids=["PMA files on the first port", "on every port"])
def test_in_switchdev_mode_the_uplink_has_the_traffic_and_unused_representors_are_not_read(tree, tmp_path, pma_on):
    states = {1: "1: DOWN", 2: "4: ACTIVE", 3: "1: DOWN", 4: "4: ACTIVE"}
    ports = {number: port({"port_rcv_data": 1000} if number in pma_on else None, {"vport_out_of_buffer": number},
                          state=state) for number, state in states.items()}
    tree.add("mlx5_0", ports, pci="0000:10:00.0", driver="mlx5_core", netdev="eth2", hw_counters={"np_cnp_sent": 5})
    assert {frame["port"]: frame["values"] for frame in dump("--sysfs-root", tree, "--count", 1)} == {
        None: {"np_cnp_sent": 5}, 2: {"vport_out_of_buffer": 2}, 4: {"port_rcv_data": 1000}}
    shown = {each["port"]: (each["kind"], each["netdev"]) for each in listed(tree)["mlx5_0"]["ports"]}
    assert (shown[4], shown[1]) == (("uplink", "eth2"), ("representor", None))
    calls = opened_by(tmp_path, "dump", "--sysfs-root", tree, "--count", 1)
    assert "ports/2/rate" in calls and "ports/3/rate" not in calls and "ports/3/hw_counters" not in calls


@pytest.mark.parametrize("args", [["list"], ["doctor", "--duration", "1ms"], ["dump", "--count", 1], ["pma", "nic/1"]],
                         ids=lambda args: args[0])
@pytest.mark.parametrize("driver", ["efa", "mlx4_core", "mlx5_core", "hfi1", None])
def test_no_device_wide_counter_of_a_namespaces_stand_in_is_ever_opened(tree, tmp_path, args, driver):
    tree.add("nic", port(), pci="0000:10:00.0", driver=driver, hw_counters={"lifespan": 10, "np_cnp_sent": 1})
    calls = opened_by(tmp_path, *args, "--sysfs-root", tree)
    assert "ports/1/state" in calls and "hw_counters/" not in calls


def test_a_stand_in_is_told_to_mount_the_hosts_sys(tree):
    tree.add("nic", port(), pci="0000:10:00.0", driver="efa", hw_counters={"submitted_cmds": 1})
    assert "mount the host's /sys" in rdmascope("dump", "--sysfs-root", tree, status=1).stderr


@pytest.mark.parametrize("most_vfs, uplink, last", [((2, 2), 4, 7), ((1, 4), 3, 8), ((4, 0), 6, 7)])
def test_a_bond_in_switchdev_mode_has_its_uplink_among_the_ports_and_carries_both_functions_vfs(
        tree, most_vfs, uplink, last):
    ports = {number: port({"port_rcv_data": 1}, state="4: ACTIVE" if number == uplink else "1: DOWN")
             for number in range(1, last + 1)}
    bond = tree.add("mlx5_bond_0", ports, pci="0000:10:00.0", driver="mlx5_core", netdev="eth0",
                    hw_counters={"np_cnp_sent": 5})
    functions = bond.path.parents[1], tree.add_function("0000:10:00.1", "mlx5_core", "eth1")
    for number, function in enumerate(functions):
        write_files(function, {"sriov_totalvfs": most_vfs[number],
                               f"net/eth{number}": {"phys_port_name": f"p{number}"}})
    add_bond(tree, ["eth0", "eth1"])
    link(tree.add_mlx5("vf", pci="0000:10:02.1").path.parents[1] / "physfn", functions[1])
    devices = listed(tree)
    (found,) = [each for each in devices["mlx5_bond_0"]["ports"] if each["kind"] == "uplink"]
    assert (found["port"], found["rate_bps"], found["members"]) == (uplink, 200 * G, ["eth0", "eth1"])
    assert (devices["vf"]["ports"][0]["link"], devices["vf"]["ports"][0]["rate_bps"]) == (found["link"], 200 * G)
