"""Decodes a capture from doc/formats.md alone, sharing no code with the product."""
import struct
import zlib
from collections import namedtuple
from itertools import accumulate

import zstandard

START, STREAM, BLOCK, STREAM_END, CLOCK, EVENT, END = range(1, 8)
SETTINGS = 8
SATURATED, RESET, MISSING, UNCERTAIN = 1, 2, 4, 8

Record = namedtuple("Record", "type payload start end")
Frame = namedtuple("Frame", "seq time_ns read_ns lost missed values flags pma")
Stream = namedtuple("Stream", "name host counters pma_view frames")
Event = namedtuple("Event", "time_ns from_ns to_ns trigger host stream reason")
Settings = namedtuple("Settings", "time_ns host port values")
Clock = namedtuple("Clock", "estimated_error_ns max_error_ns synchronised host source")


def records(data):
    """Every whole record. Only the last may be cut short."""
    start = number = 0
    while len(data) - start >= 24:
        marker, version, kind, found, length, payload_crc, header_crc = struct.unpack_from("<4sHHIIII", data, start)
        number = 0 if kind == START else number + 1
        assert (marker, version, found, header_crc) == (b"\x89RSC", 1, number, zlib.crc32(data[start:start + 20]))
        end = start + 24 + length
        if end > len(data):
            return
        assert zlib.crc32(data[start + 24:end]) == payload_crc
        yield Record(kind, data[start + 24:end], start, end)
        start = end


def _tagged(data):
    fields, at = {}, 0
    while at < len(data):
        tag, length = struct.unpack_from("<BI", data, at)
        fields.setdefault(tag, []).append(data[at + 5:at + 5 + length])
        at += 5 + length
    return fields


def _stream(schema):
    fields = _tagged(schema)
    counters = [_tagged(counter)[1][0].decode() for counter in fields[17]]
    return Stream(fields[1][0].decode(), fields[2][0].decode(), counters, any(fields[15][0]), [])


def _with_texts(layout, payload, count):
    values, at = list(struct.unpack_from(layout, payload)), struct.calcsize(layout)
    for _ in range(count):
        (length,) = struct.unpack_from("<H", payload, at)
        values.append(payload[at + 2:at + 2 + length].decode())
        at += 2 + length
    return values


def _settings(payload):
    time_ns, host, port = _with_texts("<q", payload, 2)
    rest = payload[12 + len(host.encode()) + len(port.encode()):]
    _, *texts = _with_texts("<B", rest, 2 * rest[0])
    return Settings(time_ns, host, port, dict(zip(texts[::2], texts[1::2])))


def _varint(source):
    value = shift = 0
    while (byte := next(source)) >= 0x80:
        value, shift = value | (byte & 0x7f) << shift, shift + 7
    return value | byte << shift


def _columns(data, count, frames):
    source = iter(data)
    for first, zigzag, width in [(_varint(source), _varint(source), next(source)) for _ in range(count)]:
        differences = [(zigzag >> 1) ^ -(zigzag & 1)] * (frames - 1)
        for byte in range(width):
            differences = [difference + (next(source) << 8 * byte) for difference in differences]
        yield [value % 2**64 for value in accumulate(differences, initial=first)]
    assert next(source, None) is None


def _frames(stream, block):
    frames, options = struct.unpack_from("<II", block)
    count = len(stream.counters)
    columns = 5 + count * (1 + (options & 1)) + (19 if stream.pma_view else 0)
    for row in zip(*list(_columns(zstandard.decompress(block[8:]), columns, frames))):
        flags = row[5 + count:5 + 2 * count] if options & 1 else ()
        pma = [value if row[-1] >> i & 1 else None for i, value in enumerate(row[-19:-1])] if stream.pma_view else None
        yield Frame(*row[:5], dict(zip(stream.counters, row[5:])),
                    {name: flag for name, flag in zip(stream.counters, flags) if flag}, pma)


class Capture:
    def __init__(self, path):
        self.records = list(records(path.read_bytes()))
        self.closed = bool(self.records) and self.records[-1].type == END
        self.streams, self.events, self.clocks = [], [], []
        self.settings = [_settings(record.payload) for record in self.records if record.type == SETTINGS]
        open_streams = {}
        for kind, payload, *_ in self.records:
            key, rest = payload[:8], payload[8:]
            if kind in (START, END):
                open_streams.clear()
            elif kind == STREAM and key not in open_streams:
                self.streams.append(open_streams.setdefault(key, _stream(zstandard.decompress(rest))))
            elif kind == BLOCK:
                open_streams[key].frames.extend(_frames(open_streams[key], rest))
            elif kind == STREAM_END:
                del open_streams[key]
            elif kind == CLOCK:
                self.clocks.append(Clock(*_with_texts("<qq?", payload, 2)))
            elif kind == EVENT:
                self.events.append(Event(*_with_texts("<qqq", payload + bytes(2), 4)))

    def frames(self, name=None):
        return [frame for stream in self.streams if name in (None, stream.name) for frame in stream.frames]
