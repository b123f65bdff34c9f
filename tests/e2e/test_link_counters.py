"""Which counter speaks for a port's errors and discards, where its RDMA device, its netdev and its PF all have one."""
import json
import os

import pytest

from support.product import BUILD, engine, rdmascope, running
from support.prometheus import exporter
from support.sysfs_tree import SysfsTree, link, mlx5_port, port, write_files, zeros

QUICK = ["--period", "20ms", "--slow-period", "20ms", "--source", "sysfs,ethtool"]
ROLES = ["rx_error", "rx_discard", "tx_discard", "pause_rx"]


class Host:
    """A tree whose netdevs have statistics."""

    def __init__(self, directory):
        self.directory, self.tree, self.netdevs = directory, SysfsTree(directory / "sys"), {}
        self.net = self.tree.root / "class/net"
        self.env = os.environ | {"LD_PRELOAD": str(BUILD / "tests/support/libethtool_double.so"),
                                 "ETHTOOL_DOUBLE": str(self.net)}

    def will_count(self, netdev, driver, **statistics):
        self.netdevs[netdev] = driver, statistics
        write_files(self.net / netdev, {"ifindex": 9000 + len(self.netdevs), "address": "00:00:00:00:00:00"})
        self._write(netdev, driver, zeros(statistics))

    def _write(self, netdev, driver, statistics):
        write_files(self.net / netdev, {"new": " ".join([driver, *(f"{k} {v}" for k, v in statistics.items())])})
        (self.net / netdev / "new").replace(self.net / netdev / "ethtool")

    def check(self, counts, expected):
        """Counts, also each (device, counter, value). `serve` and `analyze` must both give `expected`, and no more."""
        def served(page):
            return {(labels["device"], role): value for role in ROLES
                    for labels, value in page.all(f"rdmascope_{role}_total")}

        def wait_for_frames(server):
            before = {labels["stream"]: value for labels, value in server.scrape().all("rdmascope_stream_frames_total")}
            server.scrape(lambda page: all(value > before.get(labels["stream"], 0) + 3
                                           for labels, value in page.all("rdmascope_stream_frames_total")))

        capture = self.directory / "run.rsc"
        with (engine(self.directory, "--sysfs-root", self.tree, *QUICK, env=self.env) as run,
              exporter(self.directory, "--ring", run.ring) as server,
              running(self.directory, "record", "--ring", run.ring, "-o", capture) as recorder):
            recorder.wait_for(lambda: "recording" in recorder.stderr, "the recorder")
            server.scrape(lambda page: served(page) == dict.fromkeys(expected, 0))
            wait_for_frames(server)
            for device, counter, value in counts:
                device.set(counter, value)
            for netdev, (driver, statistics) in self.netdevs.items():
                self._write(netdev, driver, statistics)
            server.scrape(lambda page: served(page) == expected)
            wait_for_frames(server)
            assert recorder.stop() == 0
        ports = json.loads(rdmascope("analyze", "--json", capture).stdout)["ports"]
        assert {(each["device"], role): signal["total"] for each in ports
                for role, signal in each["signals"].items() if role in ROLES} == pytest.approx(expected)


@pytest.fixture
def host(tmp_path):
    return Host(tmp_path)


def test_crc_errors_are_the_netdevs_and_an_engines_discards_add_to_its_ports(host):
    def add(name, slot, driver, counters):
        return host.tree.add(name, port(None, zeros(counters)), pci=f"0000:{slot}:00.0", driver=driver, netdev=name)

    bnxt = add("bnxt", 10, "bnxt_en", ["rx_roce_errors"])
    hns = add("hns", 20, "hns3", ["rx_err_pkt"])
    ionic = add("ionic", 30, "ionic", ["rx_rdma_mtu_discard_pkts"])
    host.will_count("hns", "hns3", mac_rx_fcs_err_pkt_num=5)
    host.will_count("ionic", "ionic", frames_rx_dropped=100)
    host.check([(bnxt, "rx_roce_errors", 1), (hns, "rx_err_pkt", 2), (ionic, "rx_rdma_mtu_discard_pkts", 3)],
               {("hns", "rx_error"): 5, ("hns", "rx_discard"): 2, ("ionic", "rx_discard"): 103})


def test_on_mlx5_the_pma_counts_infinibands_errors_and_the_physical_functions_netdev_ethernets(host):
    tree = host.tree
    pf = tree.add_mlx5("pf", pci="0000:10:00.0", netdev="eth0")
    tree.add_virtual_function("vf", pf, "0000:10:00.2")
    tree.add_mlx5("guest", pci="0000:20:00.0", hca_type="MT4126", netdev="eth1")
    ib = tree.add("ib", mlx5_port(link_layer="InfiniBand"), pci="0000:30:00.0", driver="mlx5_core", netdev="ib0")
    host.will_count("eth0", "mlx5_core", rx_crc_errors_phy=5, rx_prio3_pause=6, tx_discards_phy=7)
    host.will_count("eth1", "mlx5_core", rx_crc_errors_phy=0, rx_prio3_pause=0)
    host.will_count("ib0", "mlx5_core[ib_ipoib]", rx_crc_errors_phy=0, rx_prio3_pause=0, tx_discards_phy=0)
    host.check([(ib, "port_rcv_errors", 8), (ib, "port_xmit_discards", 9)],
               {("pf", "rx_error"): 5, ("pf", "pause_rx"): 6, ("pf", "tx_discard"): 7, ("vf", "rx_error"): 5,
                ("vf", "pause_rx"): 6, ("ib", "rx_error"): 8, ("ib", "tx_discard"): 9})


def test_a_bond_has_the_errors_and_discards_of_all_its_members(host):
    host.tree.add_mlx5("bond", pci="0000:10:00.0", netdev="eth0")
    host.tree.add_function("0000:10:00.1", "mlx5_core", "eth1")
    write_files(host.net / "bond0", {"speed": 200000, "bonding": {"slaves": "eth0 eth1"}})
    for count, member in enumerate(["eth0", "eth1"], 1):
        link(host.net / member / "master", host.net / "bond0")
        host.will_count(member, "mlx5_core", rx_crc_errors_phy=count, tx_discards_phy=10 * count)
    host.check([], {("bond", "rx_error"): 3, ("bond", "tx_discard"): 30})
