"""Recorded frames, through the library beside this file."""
import ctypes
import errno
import os
import warnings
from ctypes import POINTER, byref, c_char_p, c_int, c_size_t, c_uint32, c_void_p
from functools import cache
from typing import TYPE_CHECKING, Iterable, Iterator, Optional, Union

from . import _native
from ._frames import Frames, allocate, arrays_of
from ._native import Error, PathLike, c_string, checked, text
from ._schema import Stream, stream_from
from ._selection import Patterns, StreamFilter

if TYPE_CHECKING:
    import pandas  # type: ignore[import]

_DEFAULT_MAX_BYTES = 2 << 30


class CaptureWarning(UserWarning):
    """Part of a file is damaged or gone, or something was assumed. The rest was read."""


class _Block(ctypes.Structure):
    _fields_ = [("stream", POINTER(_native.Stream)), ("stream_id", c_uint32), ("frames", c_uint32),
                ("arrays", c_void_p * 4)]


@cache
def _library() -> ctypes.CDLL:
    return _native.load("librdmascope-capture.so", {
        "rdmascope_capture_error": (c_char_p, []),
        "rdmascope_capture_open": (c_int, [c_char_p, POINTER(c_void_p)]),
        "rdmascope_capture_next": (c_int, [c_void_p, POINTER(_Block)]),
        "rdmascope_capture_warning": (c_char_p, [c_void_p, c_size_t]),
        "rdmascope_capture_close": (None, [c_void_p]),
    })


def _play(path: PathLike, wanted: StreamFilter) -> Iterator[Frames]:
    library, handle, block = _library(), c_void_p(), _Block()
    explain = library.rdmascope_capture_error
    checked(library.rdmascope_capture_open(c_string(path), byref(handle)), explain)
    try:
        streams: dict[int, Optional[Stream]] = {}
        while checked(library.rdmascope_capture_next(handle, byref(block)), explain):
            if block.frames == 0:  # The stream has ended.
                streams.pop(block.stream_id, None)
                continue
            if block.stream_id not in streams:
                found = stream_from(block.stream.contents)
                streams[block.stream_id] = found if wanted.admits(found) else None
            if stream := streams[block.stream_id]:
                frames = allocate(stream, block.frames)
                for array, source in zip(arrays_of(frames), block.arrays):
                    ctypes.memmove(array.ctypes.data, source, array.nbytes)
                yield frames
        told = 0
        while warning := library.rdmascope_capture_warning(handle, told):
            warnings.warn(f"{os.fspath(path)}: {text(warning)}", CaptureWarning, stacklevel=4)
            told += 1
    finally:
        library.rdmascope_capture_close(handle)


def iter_capture(paths: Union[PathLike, Iterable[PathLike]], devices: Patterns = None) -> Iterator[Frames]:
    """Blocks of frames from captures or CSV files, in bounded memory. Each stream's come in order.

    `devices` are globs, as for --device: on a device, netdev, PCI address, port or stream.
    """
    wanted = StreamFilter(devices)
    files = [paths] if isinstance(paths, (str, bytes, os.PathLike)) else list(paths)
    if not files:
        raise ValueError("the list of files is empty; give one or more captures")
    for path in files:
        yield from _play(path, wanted)
    wanted.check()


def _check_size(size: int, max_bytes: int) -> None:
    if size > max_bytes:
        raise Error(errno.EFBIG, f"the result needs more than max_bytes, {max_bytes}; select less of it, "
                                 "raise max_bytes, or go through it with iter_capture()")


def load_capture(paths: Union[PathLike, Iterable[PathLike]], devices: Patterns = None, *,
                 max_bytes: int = _DEFAULT_MAX_BYTES) -> list[Frames]:
    """All the frames of each stream. A stream that restarted is there once for each of its runs."""
    blocks: dict[Stream, list[Frames]] = {}
    size = 0
    for frames in iter_capture(paths, devices):
        size += sum(array.nbytes for array in arrays_of(frames))
        _check_size(size, max_bytes)
        blocks.setdefault(frames.stream, []).append(frames)
    return [Frames.concatenate(blocks.pop(stream)) for stream in list(blocks)]


def read_capture(paths: Union[PathLike, Iterable[PathLike]], devices: Patterns = None, counters: Patterns = None, *,
                 flags: bool = False, max_bytes: int = _DEFAULT_MAX_BYTES) -> "pandas.DataFrame":
    """One table: a row a frame, and a UInt64 column a counter, null where it is missing or not in the row's stream.

    `counters` are globs on names and roles. With `flags`, each counter also gets a column NAME.flags.
    """
    from ._table import Table
    table = Table(counters, flags)
    for frames in iter_capture(paths, devices):
        table.add(frames)
        _check_size(table.size(), max_bytes)
    return table.to_dataframe()
