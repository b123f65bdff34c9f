"""Lists the names that the built product shows its users, one a line. Run it from tests/ as `-m golden.interface`."""
import json
import re
import shutil
import tempfile
from pathlib import Path

from support.bar_tree import Nic
from support.cache import run
from support.product import BUILD, dump, rdmascope
from support.prometheus import exporter
from support.sysfs_tree import SysfsTree

FIRST = Path(__file__).with_name("0.1")
LIBRARIES = ["engine/ring/client/librdmascope.so", "apps/python/rdmascope/librdmascope-capture.so"]
# Their keys are data: names of counters, or of a driver's attributes.
MAPS = {"values", "flags", "metadata"}


def rings(version, scratch):
    """A private copy of a version's rings, as an engine that has stopped leaves them."""
    copy = shutil.copytree(version / "rings", scratch / "rings")
    for path in (copy, *copy.iterdir()):
        path.chmod(0o700)
    return copy


def symbols(_):
    for path in map(BUILD.joinpath, LIBRARIES):
        (soname,) = re.findall(r"soname: \[(.*)]", run("readelf", "--dynamic", path))
        for name in re.findall(r" T (\S+)", run("nm", "--dynamic", "--defined-only", path)):
            yield f"{soname} {name.replace('@@', '@')}"  # A version may stop being the default.


def flags(_):
    commands = rdmascope("--help").stdout.partition("Commands:\n")[2].partition("\n\n")[0]
    for command in re.findall(r"^  (\w+)", commands, re.MULTILINE):
        yield command
        for spellings in re.findall(r"^  (-\S+)", rdmascope(command, "--help").stdout, re.MULTILINE):
            yield from (f"{command} {flag}" for flag in spellings.split(","))


def paths(value, path):
    if isinstance(value, list):
        for item in value:
            yield from paths(item, f"{path}[]")
    elif isinstance(value, dict):
        for key, item in value.items():
            yield f"{path}.{key}"
            if key not in MAPS:
                yield from paths(item, f"{path}.{key}")


def host(scratch):
    """A port that sysfs reads, and one that is read through its BAR."""
    tree = SysfsTree(Nic(scratch / "sys").root)
    tree.add_mlx5(values={"link_downed": 255, "symbol_error": "garbled"})
    return "--sysfs-root", tree, "--source", "sysfs,bar"


def keys(scratch):
    def output(*args):
        return json.loads(rdmascope(*args, "--json").stdout)

    devices = host(scratch)
    rdmascope("simulate", "incast", "--period", "1ms", "-o", scratch / "run.rsc", "--truth", scratch / "truth")
    yield from paths(json.loads((scratch / "truth").read_text()), "simulate ")
    yield from paths(output("analyze", FIRST / "incast.rsc"), "analyze ")
    yield from paths(output("list", *devices), "list ")
    yield from paths(output("doctor", *devices, "--duration", "50ms"), "doctor ")
    yield from paths(dump("--ring", rings(FIRST, scratch)), "dump ")
    header = rdmascope("export", FIRST / "incast.rsc").stdout.partition("\n")[0]
    yield from (f"export {column}" for column in header.split(","))


def names_in(page):
    for name, labels in page.series:
        yield f"{name} {page.types.get(name, 'part')}"
        yield from (f"{name} {{{label}}}" for label, _ in labels)


def shows_all(page, devices):
    """Whether every stream is up and every device has had enough frames for a peak."""
    streams = page.all("rdmascope_stream_up") + page.all("rdmascope_stream_frames_total")
    peaks = {labels["device"] for labels, _ in page.all("rdmascope_peak_bytes_per_second")}
    return len(peaks) == devices and all(value for _, value in streams)


def metrics(scratch):
    for selection, devices in ((host(scratch), 2), (["--demo", "--device", "sim0"], 1)):
        with exporter(scratch, *selection, "--period", "10ms") as server:
            yield from names_in(server.scrape(lambda page: shows_all(page, devices)))


KINDS = {"symbol": symbols, "flag": flags, "key": keys, "metric": metrics}

if __name__ == "__main__":
    for kind, names in KINDS.items():
        with tempfile.TemporaryDirectory() as folder:
            print("\n".join(f"{kind} {name}" for name in sorted(set(names(Path(folder))))))
