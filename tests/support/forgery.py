"""Writes schemas, captures and rings that the product never would, from the manual's pages on their formats."""
import struct
import zlib

import zstandard

from support.capture_format import BLOCK, END, START, STREAM, STREAM_END

BYTES, PACKETS = 2, 3
START_NS = 1_800_000_000 * 10**9


def field(tag, value):
    data = struct.pack("<Q", value) if isinstance(value, int) else value.encode() if isinstance(value, str) else value
    return struct.pack("<BI", tag, len(data)) + data


def counter(name, role="", unit=PACKETS):
    return field(17, field(1, name) + field(2, role) + field(4, unit))


RX_BYTES = counter("rx_bytes", "rx_bytes", BYTES)


def schema(device="a", counters=RX_BYTES, name=None, more=b""):
    """Port 1 of a device, at 100 Gb/s and read every millisecond."""
    return (field(1, name or f"{device}/1/s") + field(3, device) + field(6, 1) + field(8, "s") + field(11, 10**11)
            + field(12, 10**6) + more + counters)


def _varint(value):
    return bytes([value]) if value < 0x80 else bytes([value & 0x7f | 0x80]) + _varint(value >> 7)


def stream(key, description):
    return STREAM, struct.pack("<Q", key) + zstandard.compress(description)


def stream_end(key):
    return STREAM_END, struct.pack("<Q", key)


def block(key, frames, first=0, growth=(1000,)):
    """Frames from number `first` on, in which each counter grows by the same amount."""
    columns = [(first, 1), (START_NS + first * 10**6, 10**6), (0, 0), (0, 0), (0, 0), *((0, step) for step in growth)]
    heads = b"".join(_varint(start) + _varint(2 * step) + b"\0" for start, step in columns)
    return BLOCK, struct.pack("<QII", key, frames, 0) + zstandard.compress(heads)


def record(kind, payload, number=0, length=None):
    header = struct.pack("<4sHHIII", b"\x89RSC", 1, kind, number, length or len(payload), zlib.crc32(payload))
    return header + struct.pack("<I", zlib.crc32(header)) + payload


def capture(*records):
    return b"".join(record(*each, number) for number, each in enumerate([(START, b""), *records, (END, b"")]))


def ring(description, time_ns=START_NS, **geometry):
    """A stopped ring of four slots for up to three counters, with one frame. Keywords replace parts of its header."""
    origins = (384 + len(description) + 63) // 64 * 64
    slots = origins + 64
    fields = {"file_bytes": slots + 4 * 64, "first_seq": 0, "schema_offset": 384, "schema_bytes": len(description),
              "origins_offset": origins, "slots_offset": slots, "slot_count": 4, "slot_bytes": 64, **geometry}
    header = struct.pack("<8sHHiQ7Q5I28x", b"RDMARING", 1, 0, 1, 1, *fields.values(), 0, 8, 0, 32)
    header += b"\1".ljust(128, b"\0") * 2  # The head, and that it has stopped.
    return (header + description).ljust(slots, b"\0") + struct.pack("<32xqqQQ192x", time_ns, 0, 0, 2)
