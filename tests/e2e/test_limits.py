"""A small file never makes a huge allocation or a long run: doc/formats.md, tried under caps on memory and CPU time."""
import gzip
import json
import os
import resource
import struct
import subprocess
import sys

import pytest

from support.capture_format import BLOCK, STREAM
from support.consumers import PYTHON_PATH
from support.forgery import RX_BYTES, block, capture, counter, field, record, ring, schema, stream, stream_end
from support.product import PATIENCE, command
from support.sanitizers import sanitizer

MIB = 1 << 20
SANITIZED = sanitizer() is not None  # Its shadow memory alone is past any cap.
HEADER = "time_ns,rx_bytes\n"
PER_PRIORITY = [f"{way}_prio{i}_{what}" for way in ("rx", "tx") for i in range(8) for what in ("bytes", "pause")]


def capped(arguments, **options):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (768 * MIB, 768 * MIB))
        resource.setrlimit(resource.RLIMIT_CPU, (10, 10))

    result = subprocess.run(arguments, capture_output=True, errors="replace", timeout=5 * PATIENCE,
                            preexec_fn=None if SANITIZED else cap, **options)
    assert result.returncode in (0, 1, 2), f"it was ended by signal {-result.returncode}"
    return result


def python(code, path):
    environment = {**os.environ, "PYTHONPATH": str(PYTHON_PATH), "OPENBLAS_NUM_THREADS": "1"}
    return capped([sys.executable, "-c", f"import rdmascope, sys; path = sys.argv[1]; {code}", path], env=environment)


READERS = {
    "analyze": lambda path: capped(command("analyze", path)),
    "export": lambda path: capped(command("export", path, "-o", "/dev/null")),
    "python": lambda path: python("rdmascope.load_capture(path, max_bytes=300 << 20)", path),
}


def write(directory, content):
    """Gzipped, which makes every one of these files small."""
    path = directory / "input"
    path.write_bytes(gzip.compress(content.encode() if isinstance(content, str) else content, 1))
    assert path.stat().st_size < MIB
    return path


def gzip_bomb(start, filler):
    """A gigabyte, as members that are joined."""
    return gzip.compress(start) + gzip.compress(filler * (4 * MIB // len(filler))) * 256


def zstd_frame_that_claims(size):
    return b"\x28\xb5\x2f\xfd\xe0" + struct.pack("<Q", size) + b"\1\0\0"


def one_after_another(descriptions):
    return capture(*(each for text in descriptions for each in (stream(0, text), block(0, 3), stream_end(0))))


def wordy(device):
    """A schema of 4 MiB that takes 2 KiB of a file."""
    return schema(device, more=field(16, field(1, "k") + field(2, bytes(4 * MIB))) + field(99, os.urandom(2048)))


PAST_A_LIMIT = {
    "record length": (lambda: record(BLOCK, b"", length=2**32 - 1), "not closed"),
    "overlapping records": (lambda: record(BLOCK, b"", length=MIB) * 60000, "damaged beyond repair"),
    "schema size": (lambda: capture((STREAM, bytes(8) + zstd_frame_that_claims(2**40))), "larger than the format"),
    "block size": (lambda: capture(stream(0, schema()),
                                   (BLOCK, struct.pack("<QII", 0, 9, 0) + zstd_frame_that_claims(2**40))),
                   "larger than the format"),
    "frames in a block": (lambda: capture(stream(0, schema()), block(0, 65537)), "more than the format allows"),
    "cells in a block": (lambda: capture(stream(0, schema(counters=RX_BYTES * 28)), block(0, 65536, growth=[0] * 28)),
                         "more than the format allows"),
    "time": (lambda: capture(stream(0, schema()), block(0, 9, first=2**62 // 10**6)), "times are out of range"),
    "counters": (lambda: capture(stream(0, schema(counters=field(17, b"") * 16385))), "more than 16384 counters"),
    "name": (lambda: capture(stream(0, schema("a" * 1025)), block(0, 65536)), "longer than 1024 bytes"),
    "schemas that do not unpack": (lambda: capture(*[(STREAM, bytes(8) + zstd_frame_that_claims(16 * MIB))] * 20000),
                                   "16384 values for each"),
    "one large schema again and again": (
        lambda: capture(*[stream(0, schema(counters=field(17, b"") * 16384)), stream_end(0)] * 9000),
        "16384 values for each"),
    "streams at once": (lambda: capture(*(stream(i, schema(f"d{i}")) for i in range(16385))), "16384 streams"),
    "streams in turn": (lambda: one_after_another(schema(f"d{i}") for i in range(16385)), "16384 different streams"),
    "schemas in turn": (lambda: one_after_another(wordy(f"d{i}") for i in range(50)), "192 MiB of their schemas"),
    "title lines": (lambda: "title\n" * 1001 + HEADER, "to line 1000"),
    "endless line": (lambda: HEADER + "1" * 5 * MIB, "longer than 4 MiB"),
    "endless quote": (lambda: HEADER + '1,"' + "\n" * 5 * MIB, "longer than 4 MiB"),
    "cells of many lines": (lambda: HEADER + '1,"\n' + '"x","\n' * 600000, "more than 16448 columns"),
    "columns": (lambda: "time_ns" + ",x" * 16448 + "\n", "more than 16448 columns"),
    "name in CSV": (lambda: f"device,{HEADER}{'a' * 257},1,1\n", "longer than 256 bytes"),
    "streams in CSV": (lambda: "device," + HEADER + "".join(f"d{i},1,1\n" for i in range(16385)), "16384 streams"),
    "counters in CSV": (lambda: "device,time_ns," + ",".join(PER_PRIORITY) + "\n"
                        + "".join(f"d{i}{',1' * 33}\n" for i in range(8193)), "262144 counters"),
    "streams in joined CSV": (lambda: "".join(f"device,time_ns,{'rt'[i % 2]}x_bytes\nd{i},1,1\n" for i in range(16385)),
                              "16384 different streams"),
}
# The three share their parsers, so the slower two get the files that make them keep something.
CASES = [*(("analyze", name) for name in PAST_A_LIMIT),
         *((reader, name) for reader in ("export", "python")
           for name in ("schemas in turn", "schema size", "endless line")),
         ("export", "streams in turn"), ("export", "name")]


@pytest.mark.parametrize("reader, name", CASES)
def test_a_file_past_a_limit_is_told_so(tmp_path, reader, name):
    make, expected = PAST_A_LIMIT[name]
    result = READERS[reader](write(tmp_path, make()))
    assert expected in result.stderr + " ".join(result.stdout.split())


@pytest.mark.parametrize("reader", READERS)
def test_a_capture_of_a_billion_frames_in_a_few_bytes_is_refused(tmp_path, reader):
    path = tmp_path / "input"
    path.write_bytes(capture(stream(0, schema()), *(block(0, 65536, i << 16) for i in range(16384))))
    result = READERS[reader](path)
    assert result.returncode == 1
    assert "16384 values for each of its bytes" in result.stderr


@pytest.mark.parametrize("reader, start, filler", [
    *((reader, HEADER.encode(), b"\n" + b" " * 1023) for reader in READERS),
    ("analyze", capture(), b"\0"),
    ("merge", b"[", b" "),
], ids=[*READERS, "capture", "merge"])
def test_a_gzip_bomb_is_refused(tmp_path, reader, start, filler):
    path = tmp_path / "input"
    path.write_bytes(gzip_bomb(start, filler))
    result = merge(tmp_path, path) if reader == "merge" else READERS[reader](path)
    assert result.returncode == 1 and "unzips to more than 250 times its size" in result.stderr


def merge(directory, trace):
    (directory / "run.rsc").write_bytes(capture(stream(0, schema()), block(0, 9)))
    return capped(command("export", directory / "run.rsc", "--merge", trace, "-o", "/dev/null"))


@pytest.mark.parametrize("opening", ["[", '{"a":'])
def test_a_deeply_nested_trace_is_refused(tmp_path, opening):
    result = merge(tmp_path, write(tmp_path, '[{"args":' + opening * MIB))
    assert result.returncode == 1 and "nested more than 200 deep" in result.stderr


def test_a_port_of_too_many_streams_is_not_analysed(tmp_path):
    result = READERS["analyze"](write(tmp_path, capture(*(stream(i, schema(name=f"s{i}")) for i in range(16384)))))
    assert result.returncode == 1 and "more than 256 streams" in result.stderr


def test_a_file_of_as_many_ports_as_are_allowed_is_analysed(tmp_path):
    result = READERS["analyze"](write(tmp_path, one_after_another(schema(f"d{i}") for i in range(16384))))
    assert result.returncode == 0 and "16384 ports" in result.stdout.replace(",", "")


def test_the_densest_capture_that_a_recorder_can_write_is_read_even_if_gzipped(tmp_path):
    idle = schema(counters=RX_BYTES + b"".join(counter(f"c{i}") for i in range(15)))
    path = write(tmp_path, capture(stream(0, idle), *(block(0, 4096, i << 12, [0] * 16) for i in range(3000))))
    result = capped(command("analyze", path, "--json"))
    assert json.loads(result.stdout)["ports"][0]["frames"] == 3000 * 4096


def test_blank_lines_under_a_wide_header_cost_little(tmp_path):
    rows = "".join(f"d{i},1,1{',' * 16000}\n" for i in range(1000))
    path = write(tmp_path, "device,time_ns,rx_bytes" + ",x" * 16000 + "\n" + rows + "\n" * 4 * MIB)
    assert READERS["analyze"](path).returncode == 0


def test_a_clock_that_leaps_from_1970_is_a_step_and_no_interval(tmp_path):
    rows = "".join(f"{start + i * 10**6},{(i + 50 * bool(start)) * 1000}\n"
                   for start in (0, 18 * 10**17) for i in range(50))
    (port,) = json.loads(capped(command("analyze", write(tmp_path, HEADER + rows), "--json")).stdout)["ports"]
    assert port["faults"]["clock_steps"] == 1


BAD_RINGS = {
    "file size": (ring(schema(), file_bytes=2**60), "truncated"),
    "schema size": (ring(schema(), schema_bytes=2**40), "schema lies outside"),
    "slots": (ring(schema(), slot_count=2**58), "slots lie outside"),
    "slot size": (ring(schema(), slot_bytes=2**32 - 64), "slots lie outside"),
    "counters": (ring(schema(counters=field(17, b"") * 16385)), "more than 16384 counters"),
    "name": (ring(schema("a" * 1025)), "longer than 1024 bytes"),
}


def ring_directory(directory, content):
    (directory / "a+1+s.ring").write_bytes(content)
    return directory


@pytest.mark.parametrize("name", BAD_RINGS)
def test_a_ring_past_a_limit_is_told_so(tmp_path, name):
    content, expected = BAD_RINGS[name]
    assert expected in capped(command("dump", "--ring", ring_directory(tmp_path, content))).stderr
    if name in ("slots", "counters"):
        assert expected in python("rdmascope.Reader('a/1/s', path)", tmp_path).stderr


def test_a_ring_that_is_one_huge_hole_costs_nothing(tmp_path):
    ring_directory(tmp_path, ring(schema(), file_bytes=2**36, slot_count=2**29))
    os.truncate(tmp_path / "a+1+s.ring", 2**36)
    assert json.loads(capped(command("dump", "--ring", tmp_path)).stdout)["seq"] == 0
    assert python("print(len(rdmascope.Reader('a/1/s', path, oldest=True).burst()))", tmp_path).stdout == "1\n"


@pytest.mark.parametrize("time_ns", [-1, 2**62])
def test_a_frame_from_an_impossible_time_is_damage(tmp_path, time_ns):
    result = capped(command("dump", "--ring", ring_directory(tmp_path, ring(schema(), time_ns))))
    assert result.stdout == "" and "overwritten" in result.stderr


@pytest.mark.parametrize("option, value, expected", [
    ("--trigger", "x" * 513, "longer than 512 bytes"),
    ("--lid", ",".join(f"{lid}:1-254" for lid in range(1, 10)), "more than 2048 ports"),
], ids=["trigger", "lid"])
def test_an_option_past_a_limit_is_wrong_usage(tmp_path, option, value, expected):
    result = capped(command("record", "-o", tmp_path / "run.rsc", "--sysfs-root", tmp_path, option, value))
    assert result.returncode == 2 and expected in result.stderr
