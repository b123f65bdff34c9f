"""The BAR source, on NICs whose BARs are files."""
from pathlib import Path

import pytest

from support import bar_tree
from support.bar_tree import E810, E830, E1000, E1000E, EMULATED_X710, RESET_STATUS, X710, X722, Nic
from support.product import dump, rdmascope, running

ALL_ONES = 0xFFFFFFFF


def polling(nic, *options):
    return ["--sysfs-root", nic.root, "--source", "bar", "--period", "2ms", *options]


def first_frame(nic, *options):
    (frame,) = dump(*polling(nic, *options), "--count", 1)
    return frame


def complaint(nic, *options, status=1):
    return rdmascope("dump", *polling(nic, *options), "--count", 1, status=status).stderr


def watch(tmp_path, nic, counters, *options):
    return running(tmp_path, "dump", "--format", "jsonl", *polling(nic, "--counters", counters, *options))


def shows(process, **values):
    """The next frame with these values."""
    return process.wait_for_frame(lambda frame: values.items() <= frame["values"].items(), f"a frame with {values}",
                                  after=len(process.frames()))


def totals(process, name):
    return {frame["values"][name] for frame in process.frames()} - {None}


def bar_mappings(process):
    """The permissions of each."""
    lines = Path(f"/proc/{process.popen.pid}/maps").read_text().splitlines()
    return [line.split()[1] for line in lines if line.endswith("resource0")]


def fill(nic):
    """Gives every register a value of its own that uses its top bit, and returns them."""
    values = {name: (1 << register.bits - 1) + 1000 + number
              for number, (name, register) in enumerate(nic.registers.items())}
    for name, value in values.items():
        nic[name] = value
    return values


@pytest.mark.parametrize("device_id, count", [(X722, 42 + 77), (X710, 77), (EMULATED_X710, 77), (E810, 42 + 76),
                                              (E830, 46 + 76)])
def test_every_register_is_read_under_its_own_name_at_the_functions_own_index(tmp_path, device_id, count):
    nic = Nic(tmp_path, device_id, function=5, port=3)
    values = fill(nic)
    assert len(values) == count
    assert first_frame(nic, "--allow-unverified")["values"] == values


@pytest.mark.parametrize("device_id", [E1000, E1000E])
def test_every_clear_on_read_register_adds_its_reading_to_its_total(tmp_path, device_id):
    nic = Nic(tmp_path, device_id, rdma=None)
    readings = {name: (number + 1) << (register.bits - 32)
                for number, (name, register) in enumerate(nic.registers.items())}
    for name, reading in readings.items():
        nic[name] = reading
    first, second = dump(*polling(nic), "--count", 2)
    assert {name: total - first["values"][name] for name, total in second["values"].items()} == readings


def test_bits_above_a_registers_width_are_ignored(tmp_path):
    nic = Nic(tmp_path)
    nic["rxVlanErrors"], nic["ip4InOctets"] = 0xAB00_0007, 0xABCD_0000_0000_0009
    assert first_frame(nic, "--counters", "rxVlanErrors,ip4InOctets")["values"] == {"rxVlanErrors": 7, "ip4InOctets": 9}


def test_with_ari_the_function_number_has_eight_bits_and_must_have_a_set(tmp_path):
    nic = Nic(tmp_path, function=11)
    values = fill(nic)
    nic.store(0xBE4A8, 1 << 4)
    assert first_frame(nic)["values"] == values

    nic.store(0x9C000, 16)
    assert first_frame(nic)["values"].keys() == bar_tree.i40e_port(1).keys()
    assert "only 16 sets" in complaint(nic, status=0)


def test_unverified_registers_need_their_flag(tmp_path):
    nic = Nic(tmp_path, E830)
    assert first_frame(nic)["values"].keys() == bar_tree.ice_port(2).keys()
    assert "--allow-unverified" in complaint(nic, status=0)


def test_an_ice_port_number_that_nothing_confirms_needs_the_flag_too(tmp_path):
    assert "function 2 says that it serves MAC port 0" in complaint(Nic(tmp_path, E810, function=2, port=0))


def test_registers_that_the_device_has_switched_off_are_not_taken_for_counts(tmp_path):
    nic = Nic(tmp_path)
    for register in bar_tree.x722_rdma(2).values():
        nic.store(register.offset, 0xDEADBEEF)
    assert first_frame(nic)["values"].keys() == bar_tree.i40e_port(1).keys()


def test_a_short_bar_gives_the_blocks_that_fit_in_it(tmp_path):
    nic = Nic(tmp_path)
    nic.resize_bar(1 << 20)
    assert first_frame(nic)["values"].keys() == bar_tree.x722_rdma(2).keys()


def test_counters_take_the_names_that_the_running_kernel_gives_them(tmp_path):
    nic = Nic(tmp_path)
    nic["tcpRetransSegs"] = 6
    nic.write("infiniband/irdma0/ports/1/hw_counters/RetransSegs", "6\n")
    frame = first_frame(nic, "--counters", "*RetransSegs")
    assert (frame["values"], frame["roles"]) == ({"RetransSegs": 6}, {"retransmit": 6})


def test_soft_roce_on_an_x722_gets_the_ports_counters_but_not_the_idle_rdma_engines(tmp_path):
    nic = Nic(tmp_path, rdma="rxe0")
    nic.write("infiniband/rxe0/node_type", "1: CA\n")
    nic.write("infiniband/rxe0/parent", "eth0\n")
    assert first_frame(nic)["values"].keys() == bar_tree.i40e_port(1).keys()


def test_a_device_folder_of_its_own_serves_as_well_as_one_on_the_bus(tmp_path):
    nic = Nic(tmp_path / "elsewhere", rdma=None)
    values = fill(nic)
    device = tmp_path / "sys/class/infiniband/irdma0"
    (device / "ports/1").mkdir(parents=True)
    nic.folder.rename(device / "device")
    nic.root = tmp_path / "sys"
    assert first_frame(nic)["values"] == values


def test_a_nic_without_rdma_is_read_only_when_it_is_asked_for(tmp_path):
    Nic(tmp_path, X710, address="0000:01:00.0", rdma=None, netdev="ens1", driver="i40e")
    Nic(tmp_path, X710, address="0000:02:00.0", rdma=None)

    def streams(*options):
        frames = dump("--sysfs-root", tmp_path, "--counters", "port.rx_bytes", "--count", 1, *options)
        return sorted(frame["stream"] for frame in frames)

    assert "--demo" in rdmascope("dump", "--sysfs-root", tmp_path, "--count", 1, status=1).stderr
    assert streams("--source", "bar") == ["0000:02:00.0/1/bar", "ens1/1/bar"]
    assert streams("--device", "02:00.0") == ["0000:02:00.0/1/bar"]
    assert streams("--device", "0000:01:00.0", "--source", "bar") == ["ens1/1/bar"]


@pytest.mark.parametrize("spoil, words", [
    (lambda nic: nic.write("power_state", "D3hot\n"), "asleep (D3hot)"),
    (lambda nic: nic.write("config", "\x06\x00\x52\x37\x04\x00"), "memory decoding is off"),
    (lambda nic: nic.bind("vfio-pci"), "vfio-pci owns the device"),
    (lambda nic: (nic.folder / "resource0").unlink(), "mount the host's /sys"),
    (lambda nic: nic.resize_bar(4096), "too short"),
    (lambda nic: nic.store(RESET_STATUS, ALL_ONES), "does not answer"),
    (lambda nic: nic.store(RESET_STATUS, 1), "being reset"),
    (lambda nic: nic.write("vendor", "0x15b3\n"), "15b3:37d2"),
    (lambda nic: (nic.write("device", "0x37cd\n"), nic.write("physfn/vendor", "")), "virtual function"),
])
def test_a_bar_that_must_not_be_read_is_refused_with_the_reason(tmp_path, spoil, words):
    nic = Nic(tmp_path)
    spoil(nic)
    assert words in complaint(nic)


def test_the_next_source_serves_when_the_bar_is_refused(tmp_path):
    nic = Nic(tmp_path)
    nic.write("infiniband/irdma0/ports/1/hw_counters/ip4InOctets", "77\n")
    options = ["--sysfs-root", tmp_path, "--counters", "ip4InOctets", "--count", 1]
    assert [frame["source"] for frame in dump(*options)] == ["bar"]
    (nic.folder / "resource0").unlink()
    assert [(frame["source"], frame["values"]) for frame in dump(*options)] == [("sysfs", {"ip4InOctets": 77})]


def test_a_bar_that_the_kernel_serves_is_not_even_opened_unless_a_flag_asks_for_it(tmp_path):
    nic = Nic(tmp_path)
    nic.write("infiniband/irdma0/ports/1/hw_counters/ip4InOctets", "77\n")
    (nic.folder / "resource0").unlink()
    (nic.folder / "resource0").symlink_to("/sys/kernel")  # Of the kernel's sysfs, and no BAR.
    options = ["--sysfs-root", tmp_path, "--duration", "10ms"]
    unasked = rdmascope("doctor", *options).stdout
    assert "--allow-bar" in unasked and "cannot map" not in unasked
    assert "cannot map" in rdmascope("dump", *options, "--allow-bar").stderr


def test_clear_on_read_registers_are_left_to_a_bound_driver_unless_the_flag_is_given(tmp_path):
    nic = Nic(tmp_path, E1000E, rdma=None, driver="e1000e")
    assert "--allow-clear-on-read" in complaint(nic)
    assert "tx_packets" in first_frame(nic, "--allow-clear-on-read")["values"]


def test_clear_on_read_registers_are_left_to_the_rdmascope_that_came_first(tmp_path):
    nic = Nic(tmp_path / "sys", E1000E, rdma=None)
    with watch(tmp_path, nic, "tx_packets") as first:
        shows(first, tx_packets=0)
        assert "another rdmascope" in complaint(nic)


def test_polling_of_clear_on_read_registers_stops_when_a_driver_binds(tmp_path):
    nic = Nic(tmp_path / "sys", E1000E, rdma=None)
    with watch(tmp_path, nic, "tx_packets") as process:
        shows(process, tx_packets=0)
        assert bar_mappings(process) == ["r--s"]
        nic.bind("e1000e")
        process.wait_for(lambda: not bar_mappings(process), "the BAR to be let go")
        assert "--allow-clear-on-read" in process.stderr


def test_totals_go_on_past_the_wrap_of_every_width(tmp_path):
    nic = Nic(tmp_path / "sys", E830)
    widths = {"cnpSent": 24, "cnpHandled": 32, "rx_bytes.nic": 40, "ip4InOctets": 48, "RxECNMrkd": 56}
    for name, bits in widths.items():
        nic[name] = 2**bits - 2
    with watch(tmp_path, nic, ",".join(widths), "--allow-unverified") as process:
        shows(process, cnpSent=2**24 - 2)
        for name in widths:
            nic[name] = 3
        shows(process, **{name: 2**bits + 3 for name, bits in widths.items()})


@pytest.mark.parametrize("long", [False, True])
def test_a_device_reset_is_flagged_and_never_passes_for_a_wrap(tmp_path, long):
    nic = Nic(tmp_path / "sys")
    almost_wrapped = 2**24 - 1000
    nic["rxVlanErrors"] = almost_wrapped
    with watch(tmp_path, nic, "rxVlanErrors") as process:
        shows(process, rxVlanErrors=almost_wrapped)
        nic.store(RESET_STATUS, 0x01)
        shows(process, rxVlanErrors=None)
        if long:  # Until the engine gives the stream up.
            process.wait_for(lambda: "irdma0/1: bar: the device is being reset" in process.stderr, "the survey")
        nic["rxVlanErrors"] = 3
        nic.store(RESET_STATUS, 0x10)
        process.wait_for_frame(lambda frame: "reset" in frame["flags"].get("rxVlanErrors", []), "the reset flag")
        assert totals(process, "rxVlanErrors") == {almost_wrapped, almost_wrapped + 3}


def test_a_device_that_reads_all_ones_gives_missing_values_and_no_spike(tmp_path):
    nic = Nic(tmp_path / "sys")
    nic["ip4InDiscards"], nic["ip4InOctets"] = 50, 60
    with watch(tmp_path, nic, "ip4InDiscards,ip4InOctets") as process:
        shows(process, ip4InDiscards=50)
        nic.store(RESET_STATUS, ALL_ONES)
        nic["ip4InDiscards"], nic["ip4InOctets"] = ALL_ONES, 2**64 - 1
        assert shows(process, ip4InDiscards=None, ip4InOctets=None)["flags"]["ip4InOctets"] == ["missing"]
        nic["ip4InDiscards"], nic["ip4InOctets"] = 51, 61
        nic.store(RESET_STATUS, 0)
        shows(process, ip4InDiscards=51, ip4InOctets=61)
        assert (totals(process, "ip4InDiscards"), totals(process, "ip4InOctets")) == ({50, 51}, {60, 61})


@pytest.mark.parametrize("lose, words", [(lambda nic: nic.resize_bar(0), "SIGBUS"), (Nic.remove, "has gone")])
def test_a_lost_bar_ends_its_own_stream_and_no_other(tmp_path, lose, words):
    lost = Nic(tmp_path / "sys")
    other = Nic(tmp_path / "sys", address="0000:3d:00.3", function=3, rdma="irdma1")
    lost["ip4InOctets"], other["ip4InOctets"] = 10, 20
    with watch(tmp_path, lost, "ip4InOctets") as process:
        shows(process, ip4InOctets=10)
        lose(lost)
        process.wait_for(lambda: words in process.stderr, "a word on the loss")
        other["ip4InOctets"] = 21
        shows(process, ip4InOctets=21)
        assert totals(process, "ip4InOctets") <= {10, 20, 21}
        assert process.stop() == 0
