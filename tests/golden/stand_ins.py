"""Devices and rings that between them make the product show every name that it has."""
import fcntl
import os
import re
import shutil
import struct
from contextlib import ExitStack, contextmanager
from pathlib import Path

from support import forgery
from support.bar_tree import Nic
from support.cache import run
from support.forgery import field
from support.manual import text_of
from support.product import ROOT
from support.sysfs_tree import SysfsTree

GAUGE = field(8, 3)


def rings(version, scratch):
    """A private copy of a version's rings, as an engine that has stopped leaves them."""
    copy = shutil.copytree(version / "rings", scratch / "rings")
    for path in (copy, *copy.iterdir()):
        path.chmod(0o700)
    return copy


def host(scratch):
    """Options for a port that sysfs reads and one that both its BAR and sysfs give; and the first one's device."""
    nic = Nic(scratch / "sys")
    nic.write("infiniband/irdma0/ports/1/hw_counters/tcpInSegs", "0\n")
    tree = SysfsTree(nic.root)
    device = tree.add_mlx5(values={"link_downed": 255, "symbol_error": "garbled", "np_cnp_sent": 10**12})
    return ("--sysfs-root", tree, "--source", "sysfs,bar"), device


def rails(scratch):
    """Options for two ConnectX rails, one of which has a PCIe link at half its width."""
    tree = SysfsTree(scratch / "rails")
    tree.add_rail(0)
    tree.add_rail(1).change({"device/current_link_width": 8})
    return "--sysfs-root", tree


def kernel_with_an_optional_counter(scratch):
    """An environment in which `counters` finds the port mlx5_0/1."""
    library = scratch / "rdma_core_double.so"
    run("cc", "-shared", "-fPIC", "-o", library, Path(__file__).with_name("rdma_core_double.c"), "-lmnl")
    return os.environ | {"LD_PRELOAD": str(library)}


def roles():
    """Each role's unit, from the page that the catalog generates."""
    page = (ROOT / "doc/counter-reference.md").read_text()
    return dict(re.findall(r"^\| `(\w+)` \| (\w+) \| (?:short|slow) \|", page, re.MULTILINE))


def _schemas():
    reference = (ROOT / "doc/counter-reference.md").read_text()
    gauges = re.findall(r"^\| `\S+` \| `(\w+)` \|.*\| gauge \|", reference, re.MULTILINE)
    gauges += ["module_temperature", "chip_temperature"]  # From hwmon, which has no table in the reference.
    counters = [field(17, field(1, role) + field(2, role) + GAUGE * (role in gauges)) for role in roles()]
    node_names = text_of("counter-reference.md#node_exporters-names")
    counters += map(forgery.counter, re.findall(r"^\| `(\w+)` \|", node_names, re.MULTILINE))
    for first in range(0, len(counters), 3):
        yield forgery.schema(f"nic{first}", b"".join(counters[first:first + 3]))
    owner = [field(16, field(1, key) + field(2, value)) for key, value in (("pid", "7"), ("command", "job"))]
    yield forgery.schema("qp_set", more=field(9, "qp4") + b"".join(owner))
    yield forgery.schema("switch", more=field(7, 12))


@contextmanager
def rings_of_every_role(scratch):
    """Live rings with every role and every counter of node_exporter's, a QP set and a port named by its LID."""
    folder = scratch / "every-role"
    folder.mkdir(0o700)
    with ExitStack() as writers:
        for number, schema in enumerate(_schemas()):
            ring = bytearray(forgery.ring(schema))
            struct.pack_into("<q", ring, 136, 2**62)  # A heartbeat that never grows old,
            struct.pack_into("<Q", ring, 256, 0)  # of a writer that has not stopped
            file = writers.enter_context((folder / f"{number}.ring").open("wb", buffering=0))
            file.write(ring)
            fcntl.lockf(file, fcntl.LOCK_EX)  # and holds its lock.
        yield folder
