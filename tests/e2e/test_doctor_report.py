"""doctor --report: what a maintainer needs is in the file, and nothing that identifies the host."""
import errno
import getpass
import json
import os
import platform
import re
import socket

import pytest

from support.bar_tree import Nic
from support.fake_mlx5 import Firmware
from support.product import BUILD, rdmascope
from support.sysfs_tree import SysfsTree, link, mlx5_port, port, write_files

QUICK = "--duration", "5ms"
ADDRESS = re.compile(r"[0-9a-f]{2}:[0-9a-f]{2,4}[:.][0-9a-f]|\b\d+\.\d+\.\d+\.\d+\b")


def report_of(*args, status=0, **options):
    """The report, its text without the facts of this machine, and what `doctor --json` says of the same."""
    report = json.loads(rdmascope("doctor", "--report", "-", *QUICK, *args, status=status, **options).stdout)
    return report, json.dumps(report | {"host": None}), rdmascope("doctor", "--json", *QUICK, *args, status=status,
                                                                  **options).stdout


def reasons(port):
    return {source["source"]: source["reason"] for source in port["sources"]}


def test_it_has_the_host_the_card_and_each_sources_exact_refusal(tmp_path):
    tree = SysfsTree(tmp_path / "sys")
    rail = tree.add_rail(0, {"a_new_counter": 1})
    rail.change({"device/vendor": "0x15b3", "device/device": "0x1021", "device/driver/module/version": "24.10-1.1.4",
                 "device/driver/module/taint": "OE"})
    tree.add_virtual_function("mlx5_1", rail, "0000:10:00.2")
    firmware = Firmware(tmp_path, settings={"cong_statistics.status": 3, "cong_statistics.syndrome": 0x77})
    report = report_of("--sysfs-root", tree, env=firmware.environment)[0]
    assert rdmascope("--version").stdout.split()[1] == report["rdmascope"]
    assert report["host"].items() >= {"kernel": platform.release(), "architecture": platform.machine(),
                                      "root": os.geteuid() == 0}.items() and report["host"]["cpu"]
    assert not report["simulated"] and report["run"]["sysfs_is_a_copy"]
    card, function = report["devices"]
    assert card.items() >= {"model": "MT4129", "pci_id": "15b3:1021", "board_id": "MT_0000000838", "card": "card0",
                            "firmware": "28.41.1000", "kernel_driver": "mlx5_core", "driver_version": "24.10-1.1.4",
                            "driver_out_of_tree": True, "virtual_function": False}.items()
    assert (function["card"], function["virtual_function"]) == ("card0", True)
    (own,) = card["ports"]
    assert (own["link_layer"], own["rate_bps"], own["settings"]["pcie.width"]) == ("Ethernet", 400 * 10**9, "16")
    assert any("(status 0x3, syndrome 0x00000077)" in (source["reason"] or "") for source in own["sources"])
    (sysfs,) = [source for source in own["sources"] if source["source"] == "sysfs" and not source["label"]]
    assert sysfs["read_median_ns"] > 0 and "a_new_counter" in sysfs["without_role"]
    assert "devx" in [stream["stream"] for stream in own["streams"]]


def test_no_planted_name_or_address_gets_in(tmp_path):
    tree = SysfsTree(tmp_path / "alice's files/sys")
    members, host = ["enx0c42a1b2c3d4", "enp59s0f1np1"], socket.gethostname()
    bonded = tree.add_mlx5("rocep59s0", pci="0000:3b:00.0", netdev=members[0], node_guid="0c42:a103:00b2:c3d4",
                           sys_image_guid="0c42:a103:00b2:c3d5", node_desc="gpu017 HCA-1", serial="MT2345X01234")
    tree.add_function("0000:3b:00.1", "mlx5_core", members[1])
    write_files(tree.root / "class/net/tenant-acme", {"bonding": {"slaves": " ".join(members)}})
    link(tree.root / "class/net" / members[0] / "master", tree.root / "class/net/tenant-acme")
    bonded.change({"ports/1/gids/0": "0000:0000:0000:0000:0000:ffff:0a14:1e28",
                   f"device/net/{members[0]}/address": "0c:42:a1:b2:c3:d4",
                   f"device/net/{members[0]}/operstate": "down"})
    # Broadcom's type is its node description.
    tree.add("secret lab-7", port(), pci="0001:c4:00.0", driver="bnxt_en", hca_type="gpu017 bnxt",
             node_desc="gpu017 bnxt", fw_ver=f"1.2 {host}")
    tree.add("mlx5_7", mlx5_port(link_layer="InfiniBand", lid="0x7a69", sm_lid="0x7a6a"), pci="0000:d8:00.0",
             driver="mlx5_core", node_guid="0c42:a103:00b2:c3d6")
    (tree.devices / "hidden-acme").symlink_to("nowhere")
    Nic(tree.root, rdma="iwp61s0").write("power_state", "D3hot\n")
    firmware = Firmware(tmp_path, "mlx5_7", {"guid": 0xabcdef})

    report, text, plain = report_of("--sysfs-root", tree, env=firmware.environment)
    in_messages = ["alice", "rocep59s0", "secret lab-7", "hidden-acme", "iwp61s0", "mlx5_7", "3d:00.2", "0c42",
                   *members]
    assert [name for name in in_messages if name not in plain] == []
    planted = [*in_messages, "acme", "secret", "gpu017", "MT2345X01234", "0a14", "c3d4", "7a69", str(0x7a69) + ",",
               "cdef", tmp_path.name, f"1.2 {host}", f"/{getpass.getuser()}"]
    assert [name for name in planted if name in re.sub(r'_ns": \d+', "", text)] == [] and not ADDRESS.search(text)
    assert [device["device"] for device in report["devices"]] == [f"device{number}" for number in range(5)]
    _, intel, _, bond, broadcom = (device["ports"][0] for device in report["devices"])
    assert len(bond["bond_members"]) == 2 and reasons(bond)["ethtool"].startswith(bond["bond_members"][0] + ": ")
    assert "/sys/class/infiniband/device4/ports/1 has no counter files" in reasons(broadcom)["sysfs"]
    assert "asleep (D3hot)" in reasons(intel)["bar"]


def test_another_nodes_lid_guid_and_description_stay_out(tmp_path):
    environment = os.environ | {"LD_PRELOAD": str(BUILD / "tests/support/libumad_double.so"),
                                "UMAD_DOUBLE_LOG": str(tmp_path / "log"), "UMAD_DOUBLE_REMOVED": str(tmp_path / "no")}
    report, text, plain = report_of("--lid", "2:1,10:1", "--source", "mad", env=environment)
    assert "node_guid" in plain and "LID 10" in plain and '"lid": 2' in plain
    assert "LID N" in text and not re.search(r'node_guid|node_desc|"lid"|LID \d|2:1|double', text)
    assert any(port["of_another_node"] and port["sources"][0]["usable"] for port in report["devices"][1]["ports"])


def test_the_folder_of_a_library_that_cannot_be_loaded_stays_out(tmp_path):
    tree, folder = SysfsTree(tmp_path / "sys"), tmp_path / "home of alice smith/lib"
    tree.add_mlx5()
    write_files(folder, {"libibverbs.so.1": ""})
    _, text, plain = report_of("--sysfs-root", tree, env=os.environ | {"LD_LIBRARY_PATH": str(folder)})
    assert "alice" in plain and "alice" not in text and "cannot load libibverbs.so.1 (PATH: file too short)" in text


def test_the_demo_is_marked_as_simulated():
    report = report_of("--demo")[0]
    assert report["simulated"] and all(device["simulated"] for device in report["devices"])


def test_a_host_where_no_device_is_found_gets_one_too(tmp_path):
    assert report_of("--sysfs-root", SysfsTree(tmp_path), status=1)[0]["devices"] == []


def test_it_says_where_the_file_went_and_overwrites_only_when_forced(tmp_path):
    file = tmp_path / "rdmascope-doctor.json"
    result = rdmascope("doctor", "--report", "--demo", *QUICK, cwd=tmp_path)
    assert "SIMULATED" in result.stdout and file.name in result.stderr and "leaves out host" in result.stderr
    assert file.read_text().startswith('{\n  "rdmascope"')
    file.write_text("mine")
    assert "--force" in rdmascope("doctor", "--demo", "--report", cwd=tmp_path, status=1).stderr
    assert file.read_text() == "mine"
    rdmascope("doctor", "--demo", *QUICK, "--report", file, "--force")
    assert json.loads(file.read_text())["devices"] and list(tmp_path.iterdir()) == [file]


@pytest.mark.parametrize("args, status, cause", [
    (["missing/report.json"], 1, os.strerror(errno.ENOENT)), (["/dev/full"], 1, os.strerror(errno.ENOSPC)),
    (["."], 2, "is a directory"), (["-", "--json"], 2, "standard output")])
def test_a_file_that_cannot_be_written_is_an_error(args, status, cause, tmp_path):
    assert cause in rdmascope("doctor", "--demo", *QUICK, "--report", *args, cwd=tmp_path, status=status).stderr
