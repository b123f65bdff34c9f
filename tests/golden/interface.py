"""Lists the names that the built product shows its users, one a line. Run it from tests/ as `-m golden.interface`."""
import dataclasses
import importlib
import inspect
import json
import re
import sys
import tempfile
from pathlib import Path
from unittest.mock import patch

from golden import stand_ins
from support.cache import run
from support.consumers import PYTHON_PATH
from support.product import BUILD, dump, rdmascope, wait_for
from support.prometheus import exporter
from support.sysfs_tree import SysfsTree, port
from support.telemetry import client

FIRST = Path(__file__).with_name("0.1")
SECOND = Path(__file__).with_name("0.2")
# Their keys are data: names of counters, or of a driver's attributes.
MAPS = {"values", "flags", "metadata"}
# Queries spell out their values.
ENUMERATED_LABELS = {"cause", "direction", "flag", "le"}


def symbols(_):
    library = BUILD / "engine/ring/client/librdmascope.so"
    (soname,) = re.findall(r"soname: \[(.*)]", run("readelf", "--dynamic", library))
    for name in re.findall(r" T (\S+)", run("nm", "--dynamic", "--defined-only", library)):
        yield f"{soname} {name.replace('@@', '@')}"  # A version may stop being the default.


def flags(_):
    commands = rdmascope("--help").stdout.partition("Commands:\n")[2].partition("\n\n")[0]
    for command in re.findall(r"^  (\w+)", commands, re.MULTILINE):
        yield command
        for spellings in re.findall(r"^  (-\S+)", rdmascope(command, "--help").stdout, re.MULTILINE):
            yield from (f"{command} {flag}" for flag in spellings.split(","))


def words(_):
    """What options take. A wrong word is told the right ones."""
    for *before, option in [("dump", "--source"), ("dump", "--format"), ("dump", "--demo", "--scenario"),
                            ("top", "--sort"), ("export", FIRST / "incast.rsc", "--format")]:
        known = re.search(r"(?:one of|are) (.*)", rdmascope(*before, option, "?", status=2).stderr)[1]
        yield from (f"{before[0]} {option} {word}" for word in known.split(", "))
    yield from (f"role {role} {unit}" for role, unit in stand_ins.roles().items())


def paths(value, path):
    if isinstance(value, list):
        for item in value:
            yield from paths(item, f"{path}[]")
    elif isinstance(value, dict):
        for key, item in value.items():
            yield f"{path}.{key}"
            if key not in MAPS:
                yield from paths(item, f"{path}.{key}")


def output(*args, **options):
    return json.loads(rdmascope(*args, **options).stdout)


def keys_of_verdicts(scratch):
    before, after = scratch / "before", scratch / "after"
    for job, fault in (before, "none"), (after, "late_host"):
        rdmascope("simulate", "training", "-o", job, "--hosts", 4, "--rails", 2, "--period", "500us", "--fault", fault)
    for recording in after, *SECOND.glob("*.rsc"):
        yield from paths(output("analyze", recording, "--json"), "analyze ")
    yield from paths(output("compare", before, after, "--json", "--fail-if", "step_time>+5%", status=3), "compare ")
    yield from paths(output("info", SECOND, "--json"), "info ")
    yield from paths(output("check", *stand_ins.rails(scratch), "--duration", "50ms", "--json", status=3), "check ")
    yield from paths(output("who", "--demo", "--duration", "300ms", "--json"), "who ")
    lines = rdmascope("events", "--ring", stand_ins.rings(SECOND, scratch / "second")).stdout.splitlines()
    yield from paths(list(map(json.loads, lines)), "events ")


def keys(scratch):
    yield from keys_of_verdicts(scratch)
    devices, _ = stand_ins.host(scratch)
    capture = FIRST / "incast.rsc"
    rdmascope("simulate", "incast", "--period", "1ms", "-o", scratch / "run.rsc", "--truth", scratch / "truth")
    yield from paths(json.loads((scratch / "truth").read_text()), "simulate ")
    yield from paths(output("analyze", capture, "--json"), "analyze ")
    yield from paths(output("list", *devices, "--json"), "list ")
    yield from paths(output("doctor", *devices, "--duration", "50ms", "--json"), "doctor ")
    kernel = stand_ins.kernel_with_an_optional_counter(scratch)
    yield from paths(output("counters", "show", "mlx5_0/1", "--json", env=kernel), "counters ")
    yield from paths(dump("--ring", stand_ins.rings(FIRST, scratch)), "dump ")
    with stand_ins.rings_of_every_role(scratch) as rings:
        yield from paths(dump("--ring", rings, "--device", "qp_set,switch"), "dump ")
    yield from (f"export {column}" for column in rdmascope("export", capture).stdout.partition("\n")[0].split(","))
    yield from paths(output("export", capture, "--format", "trace"), "trace ")
    heading = rdmascope("top", "--ring", scratch / "rings").stdout.partition("\n")[0]
    yield from (f"top {column}" for column in heading.split())


def telemetry(scratch):
    tree = SysfsTree(scratch / "sys")
    tree.add("nic", port(hw_counters={f"counter_{number}": 0 for number in range(400)}))  # More than a page.
    with client(scratch, "--sysfs-root", tree, "--period", "100ms") as ask:
        (stream,) = ask("/rdmascope/streams")
        yield "/rdmascope/streams"
        wait_for(lambda: "seq" in ask(f"/rdmascope/stats,{stream}"), "a frame")
        for parameter in stream, "no-such-stream":
            yield from paths(ask(f"/rdmascope/stats,{parameter}"), "/rdmascope/stats ")
        yield from paths(list(ask("/rdmascope/pollers").values()), "/rdmascope/pollers ")


def names_in(page):
    for name, labels in page.series:
        yield f"{name} {page.types.get(name, 'part')}"
        for label, value in labels:
            yield f"{name} {{{label}={value}}}" if label in ENUMERATED_LABELS else f"{name} {{{label}}}"


def shows_all(page, devices):
    """Whether every stream is up, and `devices` have had enough frames for a peak."""
    streams = page.all("rdmascope_stream_up") + page.all("rdmascope_stream_frames_total")
    peaks = {labels["device"] for labels, _ in page.all("rdmascope_peak_bytes_per_second")}
    return len(peaks) == devices and streams and all(value for _, value in streams)


def metrics(scratch):
    devices, device = stand_ins.host(scratch)
    with exporter(scratch, *devices, "--period", "10ms") as server:
        yield from names_in(server.scrape(lambda page: shows_all(page, 2)))
        device.set("np_cnp_sent", 0)
        yield from names_in(server.scrape(lambda page: page.all("rdmascope_hardware_resets_total")))
    with exporter(scratch, "--demo", "--device", "sim0", "--period", "10ms") as server:
        yield from names_in(server.scrape(lambda page: shows_all(page, 1)))
        # Which cause is caught under way is a matter of chance.
        ongoing = server.scrape(lambda page: page.all("rdmascope_ongoing_episode_seconds"))
        yield from (re.sub("=.*}", "}", name) for name in names_in(ongoing) if "_ongoing_" in name)
    with exporter(scratch, *stand_ins.rails(scratch), "--slow-period", "100ms") as server:
        yield from names_in(server.scrape(lambda page: page.all("rdmascope_condition") and
                                          len(page.all("rdmascope_temperature_celsius")) == 4))
    with exporter(scratch, "--demo", "--device", "sim0", "--period", "10ms", "--owners") as server:
        owners = server.scrape(lambda page: page.all("rdmascope_owner_packets_total") and
                               page.all("rdmascope_owners_port_packets_total") and
                               page.all("rdmascope_owners_age_seconds"))
        yield from (name for name in names_in(owners) if name.startswith("rdmascope_owner"))
    with stand_ins.rings_of_every_role(scratch) as rings, exporter(scratch, "--ring", rings) as server:
        yield from names_in(server.scrape(lambda page: shows_all(page, 0)))


def parameters(name, function):
    for place, each in enumerate(inspect.signature(function).parameters.values()):
        if each.name != "self":
            default = "" if each.default is each.empty else f"={each.default!r}"
            yield f"{name}({'*' if each.kind is each.KEYWORD_ONLY else place} {each.name}{default})"


def members(name, kind):
    yield from (f"{name} is {base.__name__}" for base in kind.__mro__[1:] if issubclass(base, (OSError, Warning)))
    if dataclasses.is_dataclass(kind):
        yield from (f"{name}.{field.name}" for field in dataclasses.fields(kind))
    for member, value in vars(kind).items():
        if member.startswith("_"):
            continue
        yield f"{name}.{member}" + (f"={int(value)}" if isinstance(value, int) else "")
        if inspect.isfunction(getattr(kind, member)):
            yield from parameters(f"{name}.{member}", getattr(kind, member))


def python(_):
    with patch.object(sys, "path", [str(PYTHON_PATH), *sys.path]):
        module = importlib.import_module("rdmascope")
    for name in module.__all__:
        value = getattr(module, name)
        yield name
        yield from members(name, value) if inspect.isclass(value) else parameters(name, value)
    yield from parameters("Reader", module.Reader)
    capture = FIRST / "incast.rsc"
    yield from (f"Frames.headers[{name}]" for name in next(module.iter_capture(capture)).headers.dtype.names)
    table = module.read_capture(capture, counters="np_cnp_sent", flags=True)
    yield from (f"DataFrame[{name}] {kind}" for name, kind in table.dtypes.items())


KINDS = {"symbol": symbols, "flag": flags, "word": words, "key": keys, "telemetry": telemetry, "metric": metrics,
         "python": python}

if __name__ == "__main__":
    for kind, names in KINDS.items():
        with tempfile.TemporaryDirectory() as folder:
            print("\n".join(f"{kind} {name}" for name in sorted(set(names(Path(folder))))))
