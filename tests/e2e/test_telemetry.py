"""The telemetry socket, through DPDK's own client."""
from support.product import wait_for
from support.sysfs_tree import SysfsTree, port
from support.telemetry import client


def test_it_lists_streams_and_pollers_and_shows_the_latest_frame(tmp_path):
    with client(tmp_path, "--demo", "--period", "1ms") as ask:
        assert ask("/rdmascope/streams") == [f"sim{number}/1/sim" for number in range(4)]
        first = wait_for(lambda: ask("/rdmascope/stats,sim0/1/sim").get("values"), "a frame")
        assert len(first) == 42
        wait_for(lambda: ask("/rdmascope/stats,sim0/1/sim")["values"]["rx_bytes_nic"] > first["rx_bytes_nic"], "bytes")
        assert ask("/rdmascope/stats,sim0/1/sim")["simulated"] == 1
        pollers = ask("/rdmascope/pollers").values()
        assert {poller["kind"] for poller in pollers} == {"lcore"}
        assert sum(poller["streams"] for poller in pollers) == 4
        for wrong in ("/rdmascope/stats", "/rdmascope/stats,../../etc/passwd", "/rdmascope/stats,sim0/1/sim,x"):
            assert list(ask(wrong)) == ["error"]


def test_a_thousand_counters_come_in_pages_exact_and_with_their_flags(tmp_path):
    counters = {f"counter {number}": 2**63 + number for number in range(1000)}
    tree = SysfsTree(tmp_path / "sys")
    tree.add("big0", port({"link_downed": 255, "symbol_error": "N/A"}, counters))
    with client(tmp_path, "--sysfs-root", tree, "--period", "50ms") as ask:
        wait_for(lambda: "seq" in ask("/rdmascope/stats,big0/1/sysfs"), "a frame")
        values, flags, first = {}, {}, 0
        while first is not None:
            page = ask(f"/rdmascope/stats,big0/1/sysfs,{first}")
            values, flags, first = values | page["values"], flags | page["flags"], page.get("next")
    assert values == {"link_downed": 255, **{name.replace(" ", "_"): value for name, value in counters.items()}}
    assert flags == {"link_downed": "saturated", "symbol_error": "missing"}
