"""doctor, on file-backed registers and counter files."""
import json
import threading
from contextlib import contextmanager

from support.bar_tree import E1000E, Nic
from support.product import rdmascope
from support.sysfs_tree import SysfsTree


def checkup(root, *args, status=0):
    result = rdmascope("doctor", "--json", "--sysfs-root", root, "--duration", "50ms", *args, status=status)
    (port,) = json.loads(result.stdout)[0]["ports"]
    return port, {source["source"]: source for source in port["sources"]}


@contextmanager
def traffic(nic, register_step):
    """Counts in a register and in the kernel's file for it. The register is ahead by one step at most."""
    nic.write("infiniband/irdma0/ports/1/hw_counters/tcpOutSegs", "0\n")
    counter = nic.folder / "infiniband/irdma0/ports/1/hw_counters/tcpInSegs"
    counter.write_text(f"{0:<12}")
    nic.write("infiniband/irdma0/ports/1/hw_counters/lifespan", "200\n")
    done = threading.Event()

    def count():
        with counter.open("r+b", buffering=0) as file:
            total = 0
            while not done.wait(0.001):
                total += 1
                nic["tcpInSegs"] = total * register_step
                file.seek(0)
                file.write(f"{total:<12}".encode())

    thread = threading.Thread(target=count)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def verdicts(port):
    return {comparison["counter"]: comparison["verdict"] for comparison in port["comparisons"]}


def test_it_gives_cost_refresh_minimum_period_and_stuck_counters(tmp_path):
    tree = SysfsTree(tmp_path)
    tree.add_mlx5(values={"link_downed": 255})
    sysfs = checkup(tree)[1]["sysfs"]
    assert sysfs["usable"] and sysfs["stuck"] == ["link_downed"]
    assert 0 < sysfs["read_median_ns"] <= sysfs["read_p99_ns"]
    assert not sysfs["refresh_measured"] and sysfs["shortest_period_ns"] >= sysfs["refresh_ns"] >= 10_000_000
    text = rdmascope("doctor", "--sysfs-root", tree, "--duration", "10ms").stdout
    assert "mlx5_0/1 (mlx5, Ethernet, 100 Gb/s)" in text and "link_downed" in text


def test_a_register_map_is_verified_against_the_kernels_counters(tmp_path):
    nic = Nic(tmp_path)
    with traffic(nic, register_step=1):
        port, sources = checkup(tmp_path)
    assert verdicts(port) == {"tcpInSegs": "agree", "tcpOutSegs": "idle"}
    assert (sources["sysfs"]["counters"], sources["sysfs"]["counters_chosen"]) == (2, 0)
    assert port["pause_source"] == "bar"


def test_a_wrong_register_map_is_caught(tmp_path):
    nic = Nic(tmp_path)
    with traffic(nic, register_step=1000):
        assert verdicts(checkup(tmp_path, status=1)[0])["tcpInSegs"] == "differ"
        text = rdmascope("doctor", "--sysfs-root", tmp_path, "--duration", "9ms", status=1).stdout
    assert "DIFFERS: tcpInSegs" in text


def test_a_refused_source_says_what_would_allow_it(tmp_path):
    Nic(tmp_path, E1000E, rdma="rxe0", driver="e1000e")
    bar = checkup(tmp_path)[1]["bar"]
    assert not bar["usable"] and "--allow-clear-on-read" in bar["reason"] and bar["reads"] == 0


def test_without_a_device_it_points_to_the_demo(tmp_path):
    assert "--demo" in rdmascope("doctor", "--sysfs-root", SysfsTree(tmp_path), status=1).stderr


def test_similar_ports_are_one_block_and_a_connectx_is_told_nothing_of_intels_models(tmp_path):
    tree = SysfsTree(tmp_path)
    for number in range(4):
        tree.add_rail(number, {"link_downed": 255 * (number == 2)}).change({"device/vendor": "0x15b3",
                                                                            "device/device": "0x1021"})
    alike, odd = rdmascope("doctor", "--sysfs-root", tree, "--duration", "10ms").stdout.split("\n\n")
    assert alike.startswith("3 similar ports (mlx5, Ethernet, 400 Gb/s)") and "mlx5_0/1, mlx5_1/1, mlx5_3/1" in alike
    assert odd.startswith("mlx5_2/1 (") and "link_downed" in odd and "link_downed" not in alike
    assert "15b3:1021" in alike and "E810" not in alike
