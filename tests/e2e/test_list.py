"""`list`, and through it what discovery makes of a sysfs tree."""
import json
import subprocess

import pytest

from support.product import PATIENCE, command, rdmascope
from support.sysfs_tree import SysfsTree, mlx5_port, port, write_files, zeros

IRDMA_FIRST_GENERATION = [
    *[f"ip{version}{name}" for version in "46" for name in """InDiscards InTruncatedPkts OutNoRoutes InOctets InPkts
      InReasmRqd InMcastOctets InMcastPkts OutOctets OutPkts OutSegRqd OutMcastOctets OutMcastPkts""".split()],
    *"""tcpRetransSegs tcpInOptErrors tcpInProtoErrors tcpInSegs tcpOutSegs iwInRdmaReads iwInRdmaSends iwInRdmaWrites
    iwOutRdmaReads iwOutRdmaSends iwOutRdmaWrites iwRdmaBnd iwRdmaInv rxVlanErrors RxUDP TxUDP""".split()]
IRDMA = IRDMA_FIRST_GENERATION + ["cnpHandled", "cnpIgnored", "cnpSent", "RxECNMrkd"]
IRDMA_RENAMED = [name.removeprefix("tcp").removeprefix("iw") for name in IRDMA]


@pytest.fixture
def tree(tmp_path):
    return SysfsTree(tmp_path / "sys")


def listed(tree, *args):
    devices = json.loads(rdmascope("list", "--json", "--sysfs-root", tree, *args).stdout)
    return {device["device"]: device for device in devices}


def counters(port):
    return {counter["name"]: counter for counter in port["counters"]}


def infiniband_port():
    return mlx5_port(link_layer="InfiniBand", lid="0x12c", sm_lid="0x1", lid_mask_count=2, rate="400 Gb/sec (4X NDR)")


def test_an_infiniband_port_shows_its_lids(tree):
    tree.add("mlx5_0", infiniband_port(), pci="0000:3b:00.0", driver="mlx5_core", netdev="ib0", numa_node=1)
    device = listed(tree)["mlx5_0"]
    assert device.items() >= {"node_type": 1, "transport": "InfiniBand", "driver": "mlx5", "numa_node": 1,
                              "pci_address": "0000:3b:00.0"}.items()
    assert device["ports"][0].items() >= {
        "port": 1, "link_layer": "InfiniBand", "rate_bps": 400 * 10**9, "lid": 300, "sm_lid": 1, "lmc": 2,
        "lid_range": [300, 303], "netdev": "ib0", "sources": ["sysfs"]}.items()
    assert rdmascope("list", "--sysfs-root", tree).stdout == (
        "mlx5_0: node type CA, driver mlx5, PCI 0000:3b:00.0, NUMA node 1\n"
        "  port 1: InfiniBand, 400 Gb/s, ACTIVE, netdev ib0\n"
        "    LID 300, SM LID 1, LMC 2 (LIDs 300-303)\n"
        "    sysfs: 38 counters\n")


def test_a_roce_port_has_no_lids(tree):
    tree.add_mlx5()
    (shown,) = listed(tree)["mlx5_0"]["ports"]
    assert [shown[key] for key in ("transport", "lid", "sm_lid", "lmc", "lid_range")] == ["RoCE"] + [None] * 4


def test_node_types_keep_the_kernels_numbers_and_are_grouped_by_transport(tree):
    kinds = {"1: CA": "InfiniBand", "2: switch": "InfiniBand", "3: router": "InfiniBand", "4: RNIC": "iWARP",
             "5: usNIC": "usNIC", "6: usNIC UDP": "usNIC UDP", "7: unspecified": "unspecified", "9: <unknown>": None}
    for node_type in kinds:
        tree.add(f"dev{node_type[0]}", {0 if "switch" in node_type else 1: infiniband_port()}, node_type=node_type)
    devices = listed(tree)
    assert {device["node_type"]: device["transport"] for device in devices.values()} == {
        int(node_type[0]): transport for node_type, transport in kinds.items()}
    assert [each["port"] for each in devices["dev2"]["ports"]] == [0]


def test_ports_are_in_numerical_order(tree):
    tree.add("many", {number: port({"link_downed": 0}) for number in (10, 2, 1)})
    assert [each["port"] for each in listed(tree)["many"]["ports"]] == [1, 2, 10]


def test_the_driver_is_never_guessed_from_the_name_alone(tree):
    queue_counters = port(hw_counters=zeros(["out_of_buffer", "np_cnp_sent"]))
    tree.add("by_link", port(), pci="0000:01:00.0", driver="ice")
    tree.add("by_identity", port(), hca_type="MT4129")
    tree.add("ibp202s0", queue_counters)
    tree.add("mlx5_7", port(hw_counters=zeros(["sent_pkts", "rcvd_pkts"])))
    tree.add("mlx5_8", port(hw_counters=zeros(["strange"])))
    assert {name: device["driver"] for name, device in listed(tree).items()} == {
        "by_link": "irdma", "by_identity": "mlx5", "ibp202s0": "mlx5", "mlx5_7": "rxe", "mlx5_8": None}


def test_a_software_device_is_selected_by_its_netdev_or_that_netdevs_pci_address(tree):
    tree.add_function("0000:00:03.0", "e1000e", "eth7", numa_node=0)
    tree.add("soft", port(hw_counters={"sent_pkts": 1}), parent="eth7")
    tree.add_mlx5()
    for name in ("eth7", "00:03.0", "so*"):
        (device,) = listed(tree, "--device", name).values()
        assert (device["device"], device["driver"], device["numa_node"]) == ("soft", "rxe", 0)
    assert list(listed(tree, "--exclude", "eth7")) == ["mlx5_0"]


@pytest.mark.parametrize("names", [IRDMA_FIRST_GENERATION, IRDMA, IRDMA_RENAMED])
def test_every_irdma_counter_is_known_and_64_bits_wide(tree, names):
    tree.add("rdma0", port(hw_counters=zeros(names)))
    found = counters(listed(tree)["rdma0"]["ports"][0])
    assert len(found) in (42, 46) and set(found) == set(names)
    assert all(counter["bits"] == 64 and counter["help"] for counter in found.values())


def test_lifespan_is_the_refresh_period_and_never_a_counter(tree):
    tree.add_mlx5(values={"lifespan": 250})
    found = counters(listed(tree)["mlx5_0"]["ports"][0])
    assert "lifespan" not in found
    assert (found["np_cnp_sent"]["refresh_ns"], found["port_rcv_data"]["refresh_ns"]) == (250_000_000, 0)


def test_counters_are_described_when_some_are_selected(tree):
    tree.add_mlx5()
    text = rdmascope("list", "--sysfs-root", tree, "--counters", "rx_bytes,out_of_buffer").stdout
    rows = [line.split()[:5] for line in text.splitlines()[3:]]
    assert rows == [["port_rcv_data", "rx_bytes", "64", "bits", "saturates"],
                    ["out_of_buffer", "out_of_buffer", "32", "bits", "wraps"]]


def test_a_mistyped_device_or_counter_lists_what_exists(tree):
    tree.add_mlx5()
    assert "mlx5_0" in rdmascope("list", "--sysfs-root", tree, "--device", "mlx5_9", status=2).stderr
    assert "np_cnp_sent" in rdmascope("list", "--sysfs-root", tree, "--counters", "cnp_snet", status=2).stderr


def test_without_a_device_it_points_to_the_demo(tree):
    result = rdmascope("list", "--json", "--sysfs-root", tree)
    assert json.loads(result.stdout) == [] and "--demo" in result.stderr


def test_the_demo_is_marked_as_simulated():
    assert all(device["simulated"] for device in json.loads(rdmascope("list", "--demo", "--json").stdout))
    assert "SIMULATED" in rdmascope("list", "--demo").stdout


def test_a_listing_that_cannot_be_written_is_a_failure():
    with open("/dev/full", "w") as full:
        result = subprocess.run(command("list", "--demo", "--json"), stdout=full, stderr=subprocess.PIPE, text=True,
                                timeout=PATIENCE)
    assert result.returncode == 1 and "No space left" in result.stderr


def test_names_stay_text(tree):
    name = 'a"\x1b[2J\\'
    device = tree.add(name, port(hw_counters={name: 1}))
    write_files(device.path, {"fw_ver": name})
    assert "\x1b" not in rdmascope("list", "--sysfs-root", tree, "--counters", "*").stdout
    shown = listed(tree)[name]
    assert shown["fw_ver"] == name and list(counters(shown["ports"][0])) == [name]
