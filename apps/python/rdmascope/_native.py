"""rdmascope.h, for ctypes."""
import ctypes
import errno
import os
from ctypes import POINTER, c_char_p, c_int, c_int32, c_int64, c_size_t, c_uint, c_uint32, c_uint64, c_void_p
from pathlib import Path
from typing import Any, Callable, Mapping, Optional, Sequence, Union

import numpy as np

PathLike = Union[str, "os.PathLike[str]"]
Signatures = Mapping[str, tuple[Any, Sequence[Any]]]


class Error(OSError):
    """A failure, in a sentence. `errno` is the C library's."""

    def __str__(self) -> str:
        return self.strerror or super().__str__()


class Ended(Error):
    """The ring will have no more frames: it was replaced, stopped, killed or damaged. Reader.follow() may go on."""


def _members(kind: Any, names: str) -> list[tuple[str, Any]]:
    return [(name, kind) for name in names.split()]


class Counter(ctypes.Structure):
    _fields_ = [("size", c_size_t), *_members(c_char_p, "name role help"), ("refresh_ns", c_int64),
                *_members(c_uint32, "multiplier divisor unit behaviour bits"), ("priority", c_int32)]


class Role(ctypes.Structure):
    _fields_ = [("size", c_size_t), ("name", c_char_p), ("counters", POINTER(c_uint32)),
                *_members(c_uint32, "counter_count multiplier divisor unit")]


class Stream(ctypes.Structure):
    _fields_ = [("size", c_size_t), *_members(c_char_p, "name host device driver source label"),
                *_members(POINTER(c_char_p), "aliases metadata"), ("counters", POINTER(POINTER(Counter))),
                ("roles", POINTER(POINTER(Role))), *_members(c_uint32, "counter_count role_count"), ("port", c_int64),
                ("rate_bps", c_uint64), *_members(c_int64, "period_ns read_cost_ns"), ("lid", c_int32),
                *_members(c_uint32, "link_layer simulated pma_view")]


class Writer(ctypes.Structure):
    _fields_ = [("state", c_uint32), *_members(c_int32, "pid cpu"), ("padding", c_uint32),
                *_members(c_uint64, "published missed_deadlines capacity"),
                *_members(c_int64, "age_ns clock_ahead_ns period_ns read_cost_ns"), ("reserved", c_uint64 * 7)]


FRAME = np.dtype({"names": ["seq", "time_ns", "read_ns", "lost", "missed", "flags"],
                  "formats": ["u8", "i8", "i8", "u8", "u4", "u4"], "offsets": [0, 8, 16, 24, 32, 36], "itemsize": 64})
PMA_FIELDS = 18
PMA = np.dtype([("values", "u4", (PMA_FIELDS,)), ("known", "u4")])
FROM_OLDEST, NO_SIGBUS_HANDLER = 1, 2


def load(name: str, signatures: Signatures) -> ctypes.CDLL:
    """The build and the installation both put each library, or a link to it, beside this file."""
    beside = Path(__file__).with_name(name)
    loaded = ctypes.CDLL(str(beside) if beside.exists() else name)
    for function, (result, arguments) in signatures.items():
        getattr(loaded, function).restype = result
        getattr(loaded, function).argtypes = arguments
    return loaded


library = load("librdmascope.so.1", {
    "rdmascope_version": (c_char_p, []),
    "rdmascope_error": (c_char_p, []),
    "rdmascope_pma_name": (c_char_p, [c_size_t]),
    "rdmascope_list_open": (c_int, [c_char_p, POINTER(c_void_p)]),
    "rdmascope_list_get": (POINTER(Stream), [c_void_p, c_size_t]),
    "rdmascope_list_close": (None, [c_void_p]),
    "rdmascope_open": (c_int, [c_char_p, c_char_p, c_uint, POINTER(c_void_p)]),
    "rdmascope_close": (None, [c_void_p]),
    "rdmascope_get_stream": (POINTER(Stream), [c_void_p]),
    "rdmascope_burst_pma": (c_int, [c_void_p] * 5 + [c_size_t]),
    "rdmascope_latest": (c_int, [c_void_p] * 4),
    "rdmascope_wait": (c_int, [c_void_p, c_int64, c_uint]),
    "rdmascope_follow": (c_int, [c_void_p, c_int64]),
    "rdmascope_get_writer": (c_int, [c_void_p, POINTER(Writer)]),
})


def text(raw: bytes) -> str:
    return raw.decode(errors="surrogateescape")


def c_string(value: Optional[PathLike]) -> Optional[bytes]:
    raw = None if value is None else os.fsencode(value)
    if raw is not None and b"\0" in raw:
        raise ValueError("embedded null byte")
    return raw


def checked(result: int, explain: Callable[[], bytes] = library.rdmascope_error) -> int:
    """A signal is no failure: Python runs its handler, which may raise, as soon as the call returns."""
    if result >= 0 or result == -errno.EINTR:
        return max(result, 0)
    kind = Ended if -result in (errno.ESTALE, errno.EPIPE, errno.EIO) else Error
    raise kind(-result, text(explain()))


def version() -> str:
    return text(library.rdmascope_version())
