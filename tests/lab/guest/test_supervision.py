"""The engine's choice of sources, and how it follows real devices that come, go, hang and are renamed."""
import pytest

from rig import rdma_statistic, sh, watching
from support.product import dump, engine, running

RXE0 = "rxe0/1/netlink"


@pytest.mark.kernel("6.12")
def test_run_with_no_options_reads_each_counter_once_from_its_cheapest_source(wire, stub, tmp_path):
    stub.load()
    with running(tmp_path, "run") as process:
        process.wait_for(lambda: "publishing" in process.stderr, "the engine to start")
        wire.ping_pong(20)
        frames = dump("--count", 1)
        assert process.stop() == 0
    read = [(frame["device"], frame["port"], name, frame["source"]) for frame in frames for name in frame["values"]]
    source_of = {entry[:3]: entry[3] for entry in read}
    assert len(source_of) == len(read)
    assert {source_of["rxe0", 1, name] for name in rdma_statistic("rxe0/1")} == {"netlink"}
    assert source_of["rxe0", 1, "rx_flow_control_xoff"] == "ethtool"
    assert source_of["stub0", 1, "fixed_a"] == "netlink"
    assert source_of["stub0", 1, "port_rcv_data"] == source_of["stub0", None, "device_wide"] == "sysfs"
    assert next(frame for frame in frames if frame["stream"] == RXE0)["values"]["rdma_sends"] == 20


def test_deleting_and_re_adding_a_link_is_a_reset_and_a_rename_is_not(wire, tmp_path):
    with engine(tmp_path, "--period", "50ms", "--counters", "rdma_sends") as process:
        with running(tmp_path, "dump", "--format", "jsonl", "--ring", process.ring) as reader:
            def sees(stream, sends):
                reader.wait_for_frame(lambda frame: (frame["stream"], frame["values"]["rdma_sends"]) == (stream, sends),
                                      f"{sends} sends on {stream}")

            wire.ping_pong(30)
            sees(RXE0, 30)
            sh("rdma link delete rxe0")
            wire.add(0)
            reader.wait_for_frame(lambda frame: "reset" in frame["flags"].get("rdma_sends", []), "the reset")
            wire.ping_pong(5)
            sees(RXE0, 35)
            sh("rdma dev set rxe0 name fabric0")
            sees("fabric0/1/netlink", 35)
            wire.ping_pong(2, client="fabric0")
            sees("fabric0/1/netlink", 37)
            frames = reader.frames()
    totals = [frame["values"]["rdma_sends"] for frame in frames if frame["device"] != "rxe1"]
    totals = [total for total in totals if total is not None]
    assert totals == sorted(totals) and totals[-1] == 37
    assert [frame["device"] for frame in frames if "reset" in frame["flags"].get("rdma_sends", [])] == ["rxe0"]
    assert not any(frame["flags"] for frame in frames if frame["device"] == "rxe1")


@pytest.mark.kernel("6.1")
def test_a_device_that_hangs_stalls_only_itself(wire, stub, tmp_path):
    stub.load()
    with watching(tmp_path, "--source", "netlink") as reader:
        reader.sees("stub0/1/netlink")
        stub.set(block=1)
        try:
            wire.ping_pong(10)
            reader.sees(RXE0, lambda values: values["rdma_sends"] == 10)
        finally:
            stub.set(base=3, block=0)
        reader.sees("stub0/1/netlink", lambda values: values["fixed_a"] == 1003)


@pytest.mark.kernel("6.1")
def test_an_excluded_device_is_never_read(wire, stub):
    stub.load()
    stub.set(reads=0)
    assert {frame["device"] for frame in dump("--count", 1, "--exclude", "stub*")} == {"rxe0", "rxe1"}
    assert stub.get("reads") == 0
