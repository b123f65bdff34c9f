"""The netlink source on the real RDMA core."""
import json
import os
import shlex
import signal
import subprocess
from pathlib import Path

import pytest

from rig import DEVICES, rdma_statistic, sh, watching
from support import product
from support.product import command, dump, rdmascope

NETLINK = ("--source", "netlink")
PORT = "stub0/1/netlink"
FIXED = {"fixed_a": 1000, "fixed_b": 3000, "fixed_c": 5000}
ALL = FIXED | {"opt_a": 2000, "opt_b": 4000}
MLX5 = "out_of_buffer,np_cnp_sent,rp_cnp_handled,?cc_rx_ce_pkts"
AS_NOBODY = {"user": 65534, "executable": "/run/rdmascope-for-all"}


@pytest.fixture
def nobody():
    """Options that run the product as an ordinary user, who may not be able to reach the checkout."""
    sh(f"cp -n {product.RDMASCOPE} {AS_NOBODY['executable']}")
    return AS_NOBODY


def enabled(port="stub0/1"):
    return {name for name in rdma_statistic(port) if name.startswith("opt_")}


def set_enabled(names, port="stub0/1"):
    sh(f"rdma statistic set link {port} optional-counters {names}")


def test_totals_equal_iproute2s_after_real_traffic(wire, tmp_path):
    with watching(tmp_path, *NETLINK) as reader:
        reader.sees("rxe0/1/netlink")
        wire.ping_pong(100)
        for port in ("rxe0/1", "rxe1/1"):
            frame = reader.sees(f"{port}/netlink", lambda values: values == rdma_statistic(port))
            assert frame["values"]["rdma_sends"] == 100
            assert frame["roles"]["tx_packets"] == frame["values"]["sent_pkts"] >= 200
        assert not any(frame["flags"] for frame in reader.frames())


@pytest.mark.kernel("6.1")
def test_any_user_reads_every_port_past_the_sysfs_cache(stub, nobody):
    stub.load(ports=2)
    counters = DEVICES / "stub0/ports/1/hw_counters"
    (counters / "lifespan").write_text("10000")
    (counters / "fixed_a").read_text()
    stub.set(base=7)
    frames = dump(*NETLINK, "--count", 1, **nobody)
    assert {frame["port"]: frame["values"]["fixed_a"] for frame in frames} == {1: 1007, 2: 1107}
    refused = rdmascope("counters", "enable", "stub0/1", "opt_a", status=1, **nobody)
    assert "CAP_NET_ADMIN" in refused.stderr


def test_failing_reads_are_missing_and_lose_no_count(stub, tmp_path):
    stub.load()
    with watching(tmp_path, *NETLINK) as reader:
        reader.sees(PORT, FIXED.__eq__)
        stub.set(fail=5)
        assert reader.sees(PORT, lambda values: values["fixed_a"] is None)["flags"]["fixed_a"] == ["missing"]
        reader.wait_for(lambda: "driver failed" in reader.stderr, "a message")
        stub.set(base=11, fail=0)
        reader.sees(PORT, lambda values: values["fixed_a"] == 1011)
        assert {frame["values"]["fixed_a"] for frame in reader.frames()} == {1000, None, 1011}


@pytest.mark.kernel("6.1")
def test_mlx5s_queue_counters_wrap_at_32_bits_inside_a_wider_sum(stub, tmp_path):
    stub.load(names=MLX5, base=2**32 - 6 - 1000)
    stub.set(qp_base=2**31)
    stub.bind_qp(1)
    wide = rdma_statistic("stub0/1")["out_of_buffer"]
    assert wide > 2**32
    with watching(tmp_path, *NETLINK, "--counters", "out_of_buffer") as reader:
        before = reader.sees(PORT)["values"]["out_of_buffer"]
        stub.set(base=2**64 + 5 - 1000)
        assert rdma_statistic("stub0/1")["out_of_buffer"] == wide - 2**32 + 11
        frame = reader.sees(PORT, lambda values: values["out_of_buffer"] != before)
        assert (before, frame["values"]["out_of_buffer"]) == (wide, wide + 11)
        assert not any("reset" in frame["flags"].get("out_of_buffer", []) for frame in reader.frames())


def test_counters_switches_what_is_named_and_keeps_what_others_enabled(stub):
    stub.load()
    set_enabled("opt_b")
    assert rdmascope("counters", "show", "stub0/1").stdout == "opt_a  disabled\nopt_b  enabled\n"
    rdmascope("counters", "enable", "stub0/1", "opt_a")
    assert enabled() == {"opt_a", "opt_b"}
    shown = json.loads(rdmascope("counters", "disable", "stub0", "*_b", "--json").stdout)
    assert {counter["name"]: counter["enabled"] for counter in shown} == {"opt_a": True, "opt_b": False}
    assert enabled() == {"opt_a"}


@pytest.mark.kernel("6.1")
def test_a_mistake_changes_nothing_and_lists_what_exists(stub):
    stub.load()
    for arguments, said in (
        (("counters", "enable", "stub0/1", "opt_a", "fixed_a"), "'fixed_a' is not optional"),
        (("counters", "enable", "stub0/2", "opt_a"), "the ports are stub0/1"),
        (("dump", "--enable-optional", "opt_a,opt_z"), "are opt_a, opt_b"),
    ):
        assert said in rdmascope(*arguments, status=2).stderr
    stub.set(fail_enable=28)
    assert "the driver refused" in rdmascope("counters", "enable", "stub0/1", "*", status=1).stderr
    assert enabled() == set()


def test_no_value_lands_under_a_neighbours_name_while_others_toggle_counters(stub, tmp_path):
    stub.load()
    with watching(tmp_path, *NETLINK) as reader:
        reader.sees(PORT)
        # From opt_a to opt_b the reply keeps its size.
        for names in ("opt_a", "opt_b", "opt_a,opt_b"):
            set_enabled(names)
            reader.sees(PORT, (FIXED | {name: ALL[name] for name in names.split(",")}).__eq__)
        for frame in reader.frames():
            assert all(value in (ALL[name], None) for name, value in frame["values"].items())


def test_at_exit_only_what_we_enabled_is_disabled_even_after_a_rename(stub, tmp_path):
    stub.load()
    set_enabled("opt_b")
    with watching(tmp_path, *NETLINK, "--enable-optional", "opt_*") as reader:
        reader.sees(PORT, ALL.__eq__)
        sh("rdma dev set stub0 name other0")
        reader.sees("other0/1/netlink", ALL.__eq__)
        assert reader.stop() == 0
    assert enabled("other0/1") == {"opt_b"}


@pytest.mark.kernel("6.1")
def test_a_closed_pipe_also_ends_with_the_counters_switched_off(stub):
    stub.load()
    assert "opt_a" in sh(" ".join(command("dump", *NETLINK, "--enable-optional", "opt_a")) + " | head -n 1")
    assert enabled() == set()


@pytest.mark.kernel("6.12")
def test_a_device_that_was_re_created_keeps_what_others_enabled_on_it(stub, tmp_path):
    stub.load()
    with watching(tmp_path, *NETLINK, "--enable-optional", "opt_a") as reader:
        reader.sees(PORT, lambda values: "opt_a" in values)
        reader.popen.send_signal(signal.SIGSTOP)  # Or it would enable the new device's counter first.
        stub.unload()
        stub.load(base=1)
        set_enabled("opt_a")
        reader.popen.send_signal(signal.SIGCONT)
        reader.wait_for_frame(lambda frame: "reset" in frame["flags"].get("opt_a", []), "the new device")
        assert reader.stop() == 0
    assert enabled() == {"opt_a"}


@pytest.mark.kernel("6.12")
def test_bound_qp_sets_are_streams_with_their_process_only_when_asked_for(stub, tmp_path):
    stub.load()
    stub.bind_qp(4)
    assert [frame["stream"] for frame in dump(*NETLINK, "--count", 1)] == [PORT]
    with product.engine(tmp_path, *NETLINK, "--qp-sets", "--period", "50ms") as engine:
        with product.running(tmp_path, "dump", "--format", "jsonl", "--ring", engine.ring) as reader:
            def frame_of(label):
                return reader.wait_for_frame(lambda frame: frame["stream"] == f"{PORT}.{label}", label)

            first = frame_of("qp4")
            assert first["values"] == {"fixed_a": 1004, "fixed_b": 3004, "fixed_c": 5004}
            assert (first["pid"], first["command"]) == (os.getpid(), "python3")
            sh("rdma statistic qp unbind link stub0/1 cntn 4")
            stub.bind_qp(104)
            assert frame_of("qp4-2")["values"] == first["values"], "a set inherits nothing with its number"


@pytest.mark.kernel("6.12")
def test_the_names_of_devices_counters_and_processes_stay_text(stub):
    device, counter, process = "d\x1b[2J{0}'", "c\x1b]0;x\x07{}\\", 'p\x1b[2J",{}'
    stub.load(names=shlex.quote(f"fixed_a,?{counter},?opt_b"))
    stub.bind_qp(4)
    sh(f"rdma dev set stub0 name {shlex.quote(device)}")

    assert rdmascope("counters", "enable", f"{device}/1", counter).stdout.splitlines() == [
        "c\\x1b]0;x\\x07{}\\  enabled", "opt_b             disabled"]
    shown = json.loads(rdmascope("counters", "show", device, counter, "--json").stdout)
    assert shown == [{"device": device, "port": 1, "name": counter, "enabled": True, "role": None}]
    complaint = rdmascope("counters", "show", device, "absent", status=2).stderr
    assert "\x1b" not in complaint and "d\\x1b[2J{0}'/1 are c\\x1b" in complaint

    comm = Path("/proc/self/comm")
    own_name = comm.read_text().strip()
    comm.write_text(process)
    try:
        printed = rdmascope("dump", "--format", "jsonl", *NETLINK, "--qp-sets", "--count", 1).stdout
    finally:
        comm.write_text(own_name)
    assert "\x1b" not in printed and process in [json.loads(line).get("command") for line in printed.splitlines()]


def hiding_sysfs(*args):
    """Runs the product where /sys/class/infiniband is empty, as in some containers."""
    script = f'mount -t tmpfs none {DEVICES} && exec "$@"'
    return subprocess.run(["unshare", "--mount", "sh", "-c", script, "sh", *command(*args)], check=True, text=True,
                          stdout=subprocess.PIPE, timeout=product.PATIENCE).stdout


@pytest.mark.kernel("6.1")
def test_a_device_that_sysfs_hides_is_described_and_read_over_netlink(stub, wire):
    def described(listing):
        return {device["device"]: [device[key] for key in ("node_type", "transport", "node_guid", "driver")] +
                [[port[key] for key in ("port", "link_layer", "state", "phys_state", "lid", "sm_lid", "lmc", "netdev")]
                 for port in device["ports"]] for device in json.loads(listing)}

    stub.load(names=MLX5, ports=2)
    hidden = described(hiding_sysfs("list", "--json"))
    assert hidden == described(rdmascope("list", "--json").stdout)
    assert hidden["stub0"][3:5] == ["mlx5", [1, "InfiniBand", "4: ACTIVE", "5: LinkUp", 12, 4, 2, None]]
    (line,) = hiding_sysfs("dump", "--format", "jsonl", "--count", 1, "--device", "rxe0", *NETLINK).splitlines()
    assert json.loads(line)["values"] == rdma_statistic("rxe0/1")
    stub.unload()
    stub.load(is_switch=1)
    assert described(hiding_sysfs("list", "--json", "--device", "stub0"))["stub0"][4][0] == 0


@pytest.mark.kernel("6.12")
def test_another_hosts_device_of_the_same_name_is_not_read_from_this_kernel(stub, tmp_path):
    stub.load()
    copy = tmp_path / "class/infiniband/stub0"
    (copy / "ports/1/hw_counters").mkdir(parents=True)
    (copy / "ports/1/hw_counters/fixed_a").write_text("42\n")
    (copy / "node_guid").write_text("0200:0000:0000:0001\n")
    result = rdmascope("dump", "--format", "jsonl", "--count", 1, "--sysfs-root", tmp_path)
    assert (json.loads(result.stdout)["values"], result.stderr) == ({"fixed_a": 42}, "")
