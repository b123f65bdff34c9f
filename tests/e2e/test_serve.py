"""`serve`: what its page says, beside node_exporter's, and how it treats its clients."""
import gzip
import http.client
import itertools
import re
import signal
import socket
import subprocess
from contextlib import ExitStack
from decimal import Decimal

import pytest

from support.bar_tree import X710, Nic
from support.manual import text_of
from support.product import PATIENCE, ROOT, command, engine, public_capture, rdmascope
from support.prometheus import Metrics, exporter, node_exporter_metrics, promtool
from support.sysfs_tree import PMA_CASTS, PMA_ERRORS, PMA_TRAFFIC, SysfsTree, port

QUICK = ["--period", "10ms", "--slow-period", "20ms"]
RECEIVED = "node_infiniband_port_data_received_bytes_total"
GAUGE_ROLES = ["throttled_flows", "pcie_stall_read", "pcie_stall_write", "device_time", "module_temperature",
               "chip_temperature"]
COUNTERS_EXT = """port_rcv_data_64 port_xmit_data_64 port_rcv_packets_64 port_xmit_packets_64 port_unicast_rcv_packets
    port_unicast_xmit_packets port_multicast_rcv_packets port_multicast_xmit_packets""".split()


@pytest.fixture
def tree(tmp_path):
    return SysfsTree(tmp_path / "sys")


def serving(tmp_path, tree, *args):
    return exporter(tmp_path, "--sysfs-root", tree, *QUICK, *args)


def assert_same_node_metrics(server, reference):
    wanted = reference.named("node_infiniband_")
    page = server.scrape(lambda page: len(page.named("node_infiniband_")) >= len(wanted))
    assert page.named("node_infiniband_") == wanted
    assert all(page.types[name] == reference.types[name] for name, _ in wanted)


def test_it_gives_what_node_exporter_expects_of_its_own_fixtures(tmp_path):
    root = public_capture("node_exporter")
    with serving(tmp_path, root) as server:
        assert_same_node_metrics(server, Metrics((root / "expected.prom").read_text()))


def test_it_gives_what_a_live_node_exporter_gives(tmp_path, tree):
    # Every counter has a value of its own, and all fit in four bits but for the traffic.
    names = [*PMA_ERRORS, "port_rcv_discards"]
    counters = {name: i + 1 for i, name in enumerate(names)}
    counters |= {name: 10**12 + i for i, name in enumerate(PMA_TRAFFIC + PMA_CASTS)}
    extended = {name: 10**10 + i for i, name in enumerate(COUNTERS_EXT)}
    tree.add("mlx4_0", {1: port(counters, counters_ext=extended, link_layer="InfiniBand", rate="56 Gb/sec (4X FDR)"),
                        2: port(counters, state="1: DOWN", phys_state="2: Polling", rate="2.5 Gb/sec (1X SDR)")},
             fw_ver="2.42.5000", board_id='a "board" \\', hca_type="MT4099")
    reference = node_exporter_metrics(tmp_path, tree)
    assert len(reference.named("node_infiniband_")) == 1 + 2 * 3 + 2 * len(counters) + len(extended)
    with serving(tmp_path, tree) as server:
        assert_same_node_metrics(server, reference)


def test_congestion_counters_have_the_names_of_newer_node_exporters(tmp_path, tree):
    tree.add_mlx5(values={"np_ecn_marked_roce_packets": 1, "np_cnp_sent": 2, "rp_cnp_handled": 3, "rp_cnp_ignored": 4})
    expected = {"np_ecn_marked_roce_packets_received_total": 1, "np_cnp_packets_sent_total": 2,
                "rp_cnp_packets_handled_total": 3, "rp_cnp_ignored_packets_received_total": 4,
                "lifespan_seconds": Decimal("0.01")}
    with serving(tmp_path, tree) as server:
        page = server.scrape(lambda page: page("node_infiniband_np_cnp_packets_sent_total"))
        assert {name: page(f"node_infiniband_{name}", device="mlx5_0", port="1") for name in expected} == expected
    with serving(tmp_path, tree, "--no-node-metrics") as server:
        assert server.scrape(lambda page: page.all("rdmascope_hardware_total")).named("node_") == {}


def test_values_are_exact_and_one_that_cannot_be_read_is_left_out(tmp_path, tree):
    device = tree.add_mlx5(values={"port_rcv_data": 2**63 + 1, "symbol_error": 65535})
    with serving(tmp_path, tree) as server:
        page = server.scrape(lambda page: page(RECEIVED) and page("node_infiniband_symbol_error_total"))
        assert page(RECEIVED) == 4 * (2**63 + 1)
        assert page("rdmascope_hardware_total", counter="port_rcv_data") == 2**63 + 1
        assert page("rdmascope_hardware_saturated", counter="symbol_error") == 1
        assert page("rdmascope_hardware_saturated", counter="link_downed") == 0
        assert page("rdmascope_symbol_error_total") is None, "a stuck counter has no rate"

        device.set("port_rcv_data", "N/A (no PMA)")
        page = server.scrape(lambda page: page("rdmascope_hardware_missing", counter="port_rcv_data"))
        assert page(RECEIVED) is page("rdmascope_rx_bytes_total") is None
        assert page("rdmascope_tx_bytes_total") == 0

        device.set("port_rcv_data", 2**63 + 11)
        assert server.scrape(lambda page: page(RECEIVED))("rdmascope_rx_bytes_total") == 40


def test_a_reset_shows_as_it_does_in_node_exporter_and_is_counted(tmp_path, tree):
    device = tree.add_mlx5(values={"port_rcv_data": 10**12})
    with serving(tmp_path, tree) as server:
        server.scrape(lambda page: page(RECEIVED))
        device.set("port_rcv_data", 5)
        page = server.scrape(lambda page: page("rdmascope_hardware_resets_total", counter="port_rcv_data") == 1)
        assert (page(RECEIVED), page("rdmascope_rx_bytes_total")) == (20, 20)
        assert sum(value for _, value in page.all("rdmascope_stream_flagged_frames_total", flag="reset")) == 1


def test_a_peak_outlasts_its_scrapes_and_then_leaves_the_window(tmp_path, tree):
    device, words = tree.add_mlx5(), itertools.count(1)

    def peak(page):
        return page("rdmascope_peak_bytes_per_second", direction="rx")

    def traffic_until_it_shows(page):
        if not peak(page):
            device.set("port_rcv_data", next(words) ** 3)
        return peak(page)

    with serving(tmp_path, tree) as patient, serving(tmp_path, tree, "--peak-window", "1s") as forgetful:
        first = peak(patient.scrape(traffic_until_it_shows))
        forgetful.scrape(traffic_until_it_shows)
        forgetful.scrape(lambda page: peak(page) == 0)
        assert peak(patient.scrape()) >= first


def test_a_nic_without_rdma_is_no_infiniband_device(tmp_path):
    nic = Nic(tmp_path / "sys", X710, rdma=None, netdev="eth7")
    with serving(tmp_path, nic.root, "--device", "eth7", "--source", "bar") as server:
        assert server.scrape(lambda page: page.all("rdmascope_hardware_total")).named("node_") == {}


def test_a_link_that_goes_down_changes_its_state(tmp_path, tree):
    device = tree.add_mlx5()
    with serving(tmp_path, tree) as server:
        server.scrape(lambda page: page("node_infiniband_state_id") == 4)
        (device.path / "ports/1/state").write_text("1: DOWN\n")
        server.scrape(lambda page: page("node_infiniband_state_id") == 1)


def test_names_stay_text_and_promtool_accepts_the_page(tmp_path, tree):
    device, counter = 'a"b\\c} 1', 'x{y="z"}\n# HELP é'
    tree.add_mlx5(device, {counter: 7})
    with serving(tmp_path, tree) as server:
        page = server.scrape(lambda page: page("rdmascope_hardware_total", device=device, counter=counter) == 7)
    checked = promtool("check", "metrics", input=page.text)
    assert (checked.returncode, checked.stdout + checked.stderr) == (0, "")


def test_a_stalled_or_dead_engine_shows_in_the_health_and_leaves_no_stale_value(tmp_path, tree):
    device = tree.add_mlx5(values={"port_rcv_data": 1000})

    def states(page):
        return {labels["state"] for labels, _ in page.all("rdmascope_stream_info")}

    def assert_only_health(page):
        assert {value for _, value in page.all("rdmascope_stream_up")} == {0}
        assert [name for name, _ in page.series if not re.match("rdmascope_(stream|engine|build)_", name)] == []

    with engine(tmp_path, "--sysfs-root", tree, *QUICK) as first, exporter(tmp_path, "--ring", first.ring) as server:
        server.scrape(lambda page: page(RECEIVED) == 4000)
        device.set("port_rcv_data", 1010)
        server.scrape(lambda page: page("rdmascope_rx_bytes_total") == 40)

        first.popen.send_signal(signal.SIGSTOP)
        page = server.scrape(lambda page: states(page) == {"stalled"})
        assert page("rdmascope_engine_up") == 1
        assert min(age for _, age in page.all("rdmascope_stream_age_seconds")) >= 0.5
        assert_only_health(page)

        first.stop(signal.SIGKILL)
        assert_only_health(server.scrape(lambda page: states(page) == {"killed"} and page("rdmascope_engine_up") == 0))

        with engine(tmp_path, "--sysfs-root", tree, *QUICK):
            page = server.scrape(lambda page: page(RECEIVED) == 4040)
            assert (page("rdmascope_engine_up"), page("rdmascope_rx_bytes_total")) == (1, 40)


def ask(server, method, path, headers=()):
    connection = http.client.HTTPConnection(*server.address, timeout=PATIENCE)
    connection.request(method, path, headers=dict(headers))
    response = connection.getresponse()
    return response.status, response.headers, response.read()


def test_it_speaks_http(tmp_path, tree):
    tree.add_mlx5()
    with serving(tmp_path, tree) as server:
        wishes = {"Accept-Encoding": "br, gzip", "Range": "bytes=0-5"}
        status, headers, body = ask(server, "GET", "/metrics?x=1", wishes)
        assert (status, headers["Content-Type"]) == (200, "text/plain; version=0.0.4; charset=utf-8")
        assert Metrics(gzip.decompress(body).decode())("rdmascope_engine_up") == 1
        assert b'href="metrics"' in ask(server, "GET", "/")[2]
        for method, path, status in ("HEAD", "/metrics", 200), ("GET", "/x", 404), ("POST", "/metrics", 405):
            assert ask(server, method, path)[0] == status
        assert ask(server, "GET", "/metrics", {"X-Long": "x" * 16_000})[0] == 200
        assert ask(server, "GET", "/metrics", {"X-Long": "x" * 33_000})[0] == 431


def test_slow_and_many_clients_hold_up_neither_a_scrape_nor_the_exit(tmp_path, tree):
    device = tree.add_mlx5(values={f"counter_{i}_{'x' * 200}": 0 for i in range(500)})
    with serving(tmp_path, tree) as server, ExitStack() as clients:
        server.scrape(lambda page: len(page.text) > 100_000)
        for i in range(400):
            client = clients.enter_context(socket.socket())
            client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
            client.connect(server.address)
            # Some say nothing, some stop halfway, and some never read their answer.
            client.sendall([b"", b"GET /metrics HT", b"GET /metrics HTTP/1.1\r\n\r\n"][i % 3])
        device.set("port_rcv_data", 5)
        server.scrape(lambda page: page(RECEIVED) == 20)
        assert server.stop() == 0


def test_it_listens_on_loopback_unless_told_otherwise(tree):
    tree.add_mlx5()
    # It names the address whether or not the port is free.
    result = subprocess.run(command("serve", "--sysfs-root", tree, "--duration", "1ms"), stderr=subprocess.PIPE,
                            timeout=PATIENCE)
    assert b"127.0.0.1:14791" in result.stderr
    assert "use 127.0.0.1:9100 for this host only" in rdmascope("serve", "--listen", ":9100", status=2).stderr
    for address in "localhost", "127.0.0.1:65536", "::1:80":
        assert "is not HOST:PORT" in rdmascope("serve", "--listen", address, status=2).stderr


def test_a_port_that_is_taken_is_an_error_and_is_never_shared(tmp_path, tree):
    tree.add_mlx5()
    with serving(tmp_path, tree) as server:
        result = rdmascope("serve", "--sysfs-root", tree, "--listen", "{}:{}".format(*server.address), status=1)
    assert "another program listens there" in result.stderr


def test_the_manual_lists_every_metric():
    sources = "".join(path.read_text() for path in [*(ROOT / "apps/serve").glob("*_metrics.cpp"),
                                                    ROOT / "engine/model/node_exporter.h"])
    manual = "".join(map(text_of, ["prometheus.md", "counter-reference.md#roles",
                                   "counter-reference.md#node_exporters-names"]))
    names = re.findall(r'"((?:node_infiniband|rdmascope)_\w+)"', sources)
    roles = re.findall(r'{"(\w+)", Unit::(\w+),', (ROOT / "engine/model/families/common.h").read_text())
    names += [role + "_seconds" * (unit == "seconds") for role, unit in roles if role not in GAUGE_ROLES]
    assert len(names) > 130
    assert [name for name in names if f"`{name}`" not in manual] == []


def test_healthz_follows_the_engine(tmp_path, tree):
    def answers(status, text):
        connection = http.client.HTTPConnection(*server.address, timeout=PATIENCE)
        connection.request("GET", "/healthz")
        with connection.getresponse() as response:
            return response.status == status and text in response.read().decode()

    with engine(tmp_path, "--sysfs-root", tree, *QUICK, "--wait-for-devices") as source, \
            exporter(tmp_path, "--ring", source.ring) as server:
        assert answers(503, "no stream is live")
        tree.add_mlx5()
        server.wait_for(lambda: answers(200, "ok"), "health")
        source.stop(signal.SIGKILL)
        server.wait_for(lambda: answers(503, "no engine is running"), "the engine to be missed")


def test_metrics_can_be_dropped_by_name(tmp_path, tree):
    tree.add_mlx5()
    with serving(tmp_path, tree, "--drop-metrics", "rdmascope_hardware_*,*_ratio") as server:
        page = server.scrape(lambda page: page("rdmascope_rx_bytes_total") is not None)
    assert page.named("node_infiniband_") and not page.named("rdmascope_hardware_")
    assert not page.named("rdmascope_utilisation_ratio")
