"""librdmascope as a user's program meets it, and the ring format as the manual describes it."""
import os
import re
import signal
import struct
import subprocess
import sys

import pytest

from support.consumers import awkward_tree
from support.manual import listings, text_of
from support.product import BUILD, PATIENCE, ROOT, dump, engine, rdmascope, wait_for
from support.sysfs_tree import SysfsTree

SOURCES = ROOT / "engine/ring/client"
LIBRARY = BUILD / "engine/ring/client/librdmascope.so"
CONSUMER = BUILD / "apps/examples/consumer"
STREAM = "mlx5_0/1/sysfs"
WORDS = 2**61 + 1  # It does not survive a float.


def output_of(*command, **environment):
    return subprocess.run(command, env={**os.environ, **environment}, check=True, stdout=subprocess.PIPE, text=True,
                          timeout=PATIENCE).stdout


def test_it_exports_exactly_the_headers_functions_each_with_a_version():
    declared = re.findall(r"^\w.*\b(rdmascope_\w+)\(", (SOURCES / "rdmascope.h").read_text(), re.MULTILINE)
    symbols = [line.split()[1:] for line in output_of("nm", "--dynamic", "--defined-only", LIBRARY).splitlines()]
    exported = [name.partition("@@") for kind, name in symbols if kind != "A"]
    assert sorted(name for name, _, _ in exported) == sorted(declared)
    assert all(version.startswith("RDMASCOPE_") for _, _, version in exported)


def test_it_needs_only_the_language_runtimes():
    dynamic = output_of("readelf", "--dynamic", LIBRARY)
    assert "soname: [librdmascope.so.1]" in dynamic
    for needed in re.findall(r"Shared library: \[(.*)]", dynamic):
        assert re.match(r"(libc|libm|libstdc\+\+|libgcc_s|lib\w+san)\.so|ld-linux", needed)


@pytest.mark.parametrize("language, compiler, standard", [("c", "cc", "c99"), ("cpp", "c++", "c++17")])
def test_the_manuals_programs_build_cleanly_and_read_exact_totals(tmp_path, language, compiler, standard):
    (source,) = listings("libraries.md", language)
    (tmp_path / f"main.{language}").write_text(source)
    output_of(compiler, f"-std={standard}", "-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Werror", "-I", SOURCES,
              tmp_path / f"main.{language}", LIBRARY, f"-Wl,-rpath,{LIBRARY.parent}", "-o", tmp_path / "main")
    tree = SysfsTree(tmp_path / "sys")
    tree.add_mlx5(values={"port_rcv_data": WORDS})
    with engine(tmp_path, "--sysfs-root", tree, "--period", "10ms") as running:
        lines = output_of(tmp_path / "main", STREAM, running.ring).splitlines()
    assert len(lines) >= 10
    assert {int(line.split()[1]) for line in lines} == {4 * WORDS}
    with engine(tmp_path, "--demo") as running:
        assert len(output_of(tmp_path / "main", "sim0/1/sim", running.ring).splitlines()) >= 10
    assert subprocess.run([tmp_path / "main"], capture_output=True, timeout=PATIENCE).returncode == 1


SCALED = """
#include <inttypes.h>
#include <rdmascope.h>
#include <stdio.h>
int main(void) {
  const uint32_t both[] = {0, 1};
  const uint64_t values[] = {(1ULL << 53) + 1, 2};
  const rdmascope_role words = {sizeof words, "", both, 2, 4, 1, RDMASCOPE_UNIT_BYTES};
  const rdmascope_role bits = {sizeof bits, "", both, 2, 1, 8, RDMASCOPE_UNIT_BYTES};
  const rdmascope_role microseconds = {sizeof bits, "", both, 2, 1, 1000000, RDMASCOPE_UNIT_SECONDS};
  printf("%" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64, rdmascope_role_total(&words, values),
         rdmascope_role_value(&words, values), rdmascope_role_value(&bits, values),
         rdmascope_role_value(&microseconds, values));
}
"""


def test_a_roles_value_is_exact_in_bytes_or_nanoseconds_and_its_total_stays_unscaled(tmp_path):
    (tmp_path / "main.c").write_text(SCALED)
    output_of("cc", "-I", SOURCES, tmp_path / "main.c", LIBRARY, f"-Wl,-rpath,{LIBRARY.parent}",
              "-o", tmp_path / "main")
    total = 2**53 + 3
    assert list(map(int, output_of(tmp_path / "main").split())) == [total, total * 4, total // 8, total * 1000]
    assert "rdmascope_role_value@@RDMASCOPE_1.1" in output_of("nm", "--dynamic", LIBRARY)


def test_the_example_prints_rates_and_ends_with_the_engine(tmp_path):
    with engine(tmp_path, "--demo") as running:
        lines = output_of(CONSUMER, running.ring, "20").splitlines()
        assert len(lines) == 20
        assert all(re.fullmatch(r"\S+ \(simulated\) frame \d+: \d+\.\d+ Gb/s in, \d+ frames lost", x) for x in lines)

        with (tmp_path / "out").open("w") as out, \
                subprocess.Popen([CONSUMER, running.ring], stdout=out, stderr=subprocess.PIPE, text=True) as consumer:
            try:
                wait_for(lambda: (tmp_path / "out").stat().st_size, "a line")
            finally:
                running.stop(signal.SIGKILL)
            assert "the engine was killed" in consumer.communicate(timeout=PATIENCE)[1]
            assert consumer.returncode == 0


def test_the_example_says_why_it_cannot_attach(tmp_path):
    result = subprocess.run([CONSUMER, tmp_path / "none"], capture_output=True, text=True, timeout=PATIENCE)
    assert result.returncode == 1 and "none: No such file or directory" in result.stderr


def test_an_installation_serves_c_and_python_from_wherever_it_is_put(tmp_path):
    root = tmp_path / "root"
    output_of("meson", "install", "-C", BUILD, "--no-rebuild", "--destdir", root, "--tags",
              "runtime,devel,python-runtime")
    (package,), (description,) = root.rglob("rdmascope/__init__.py"), root.rglob("rdmascope.pc")
    flags = output_of("pkg-config", "--cflags", "--libs", description, PKG_CONFIG_SYSROOT_DIR=root).split()
    output_of("cc", ROOT / "apps/examples/consumer.c", *flags, "-o", tmp_path / "consumer")
    rdmascope("simulate", "healthy", "--duration", "10ms", "-o", tmp_path / "run.rsc")
    with engine(tmp_path, "--demo") as running:
        assert "Gb/s" in output_of(tmp_path / "consumer", running.ring, "1", LD_LIBRARY_PATH=description.parents[1])
        script = ("import rdmascope as r, sys; assert r.streams(sys.argv[1]) and r.load_capture(sys.argv[2]);"
                  "print(open('/proc/self/maps').read())")
        maps = output_of(sys.executable, "-c", script, running.ring, tmp_path / "run.rsc",
                         PYTHONPATH=package.parents[1])
    libraries = set(re.findall(r"/\S*librdmascope\S*", maps))
    assert len(libraries) == 2 and all(path.startswith(str(root)) for path in libraries)


def fields_of(record):
    while record:
        tag, length = struct.unpack_from("<BI", record)
        yield tag, record[5:5 + length]
        record = record[5 + length:]


def test_a_reader_written_from_the_manual_gets_the_frames_that_dump_does(tmp_path):
    with engine(tmp_path, "--sysfs-root", awkward_tree(tmp_path), "--period", "10ms") as running:
        (expected,) = dump("--ring", running.ring, "--device", STREAM, "--count", 1)
        assert running.stop() == 0
    ring = (running.ring / "mlx5_0+1+sysfs.ring").read_bytes()

    rows = re.findall(r"^\| (\d+) \| ([ui])(\d+) \| `(\w+)`", text_of("formats.md#the-header"), re.MULTILINE)
    header = {name: int.from_bytes(ring[int(at):int(at) + int(bits) // 8], "little", signed=sign == "i")
              for at, sign, bits, name in rows}
    assert (ring[:8], header["major"], header["file_bytes"]) == (b"RDMARING", 1, len(ring))
    assert (header["pid"], header["stopped"]) == (running.popen.pid, 1)
    assert header["head"] > expected["seq"]

    schema = list(fields_of(ring[header["schema_offset"]:][:header["schema_bytes"]]))
    assert dict(schema)[1].decode() == STREAM
    names = [dict(fields_of(record))[1].decode() for tag, record in schema if tag == 17]
    index = (expected["seq"] - header["first_seq"]) % header["slot_count"]
    slot = ring[header["slots_offset"] + index * header["slot_bytes"]:]
    time_ns, read_ns, _, any_flags, stamp = struct.unpack_from("<qqIIQ", slot, header["trailer_offset"])
    assert (time_ns, read_ns, stamp) == (expected["time_ns"], expected["read_ns"], 2 * expected["seq"] + 2)
    assert any_flags == 1 | 4
    values = struct.unpack_from(f"<{len(names)}Q", slot, header["values_offset"])
    assert {name: None if flag & 4 else value
            for name, value, flag in zip(names, values, slot[header["flags_offset"]:])} == expected["values"]
