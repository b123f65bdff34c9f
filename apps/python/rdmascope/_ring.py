"""Live frames, through librdmascope."""
import threading
import time
import weakref
from contextlib import contextmanager
from ctypes import byref, c_void_p
from dataclasses import dataclass
from typing import Callable, Iterator, Optional

from . import _native
from ._frames import Frames, allocate
from ._native import PathLike, c_string, checked, library
from ._schema import Stream, stream_from

_STATES = ("live", "stalled", "stopped", "killed")
_VALUES_IN_A_BURST = 1 << 20
_SLICE_NS = 50_000_000  # A wait comes back to Python this often, so that Ctrl-C and close() work.


@dataclass(frozen=True)
class WriterStatus:
    state: str  # "live", "stalled", "stopped" or "killed"
    pid: int
    cpu: Optional[int]
    published: int
    missed_deadlines: int
    capacity: int
    age_ns: int
    clock_ahead_ns: int
    period_ns: int = 0  # In force now: on a NIC with firmware it follows the cost of a read.
    read_cost_ns: int = 0


def streams(ring: Optional[PathLike] = None) -> list[Stream]:
    """The streams in a ring directory, or those of the default engine, by name."""
    handle = c_void_p()
    count = checked(library.rdmascope_list_open(c_string(ring), byref(handle)))
    try:
        return [stream_from(library.rdmascope_list_get(handle, i).contents) for i in range(count)]
    finally:
        library.rdmascope_list_close(handle)


def _addresses(frames: Frames) -> tuple[int, int, int]:
    return frames.headers.ctypes.data, frames.values.ctypes.data, frames.flags.ctypes.data


class Reader:
    """Reads one stream, from its newest frame or its oldest. A timeout is in seconds; None means for ever."""

    def __init__(self, stream: str, ring: Optional[PathLike] = None, *, oldest: bool = False,
                 sigbus_handler: bool = True) -> None:
        options = _native.FROM_OLDEST * oldest | _native.NO_SIGBUS_HANDLER * (not sigbus_handler)
        self._handle = c_void_p()
        checked(library.rdmascope_open(c_string(ring), c_string(stream), options, byref(self._handle)))
        self._close = weakref.finalize(self, library.rdmascope_close, self._handle)
        self._close.atexit = False  # A daemon thread may still be inside the library.
        self._lock = threading.RLock()
        self._stream: Optional[Stream] = None

    @property
    def stream(self) -> Stream:
        with self._open() as handle:
            self._stream = self._stream or stream_from(library.rdmascope_get_stream(handle).contents)
            return self._stream

    def burst(self, max_frames: Optional[int] = None, timeout: Optional[float] = 0) -> Frames:
        """The frames that have arrived, perhaps none, after waiting up to `timeout` for the first.

        By default it takes at most about 8 MiB of values. Raises Ended once the ring has ended and all are read.
        """
        if timeout != 0:
            self.wait(timeout)
        with self._open() as handle:
            room = max(1, _VALUES_IN_A_BURST // (len(self.stream.counters) + 8)) if max_frames is None else max_frames
            frames = allocate(self.stream, room)
            pma = None if frames.pma is None else frames.pma.ctypes.data
            count = checked(library.rdmascope_burst_pma(handle, *_addresses(frames), pma, room))
        # A small burst is copied, so that keeping it does not keep all that room.
        return frames[:count] if 2 * count > room else Frames.concatenate([frames[:count]])

    def latest(self) -> Frames:
        """The newest frame, or none, without its PMA view. It does not change what burst() gives."""
        with self._open() as handle:
            frames = allocate(self.stream, 1)
            count = checked(library.rdmascope_latest(handle, *_addresses(frames)))
        if frames.pma is not None:
            frames.pma["known"] = 0
        return frames[:count]

    def wait(self, timeout: Optional[float] = None, *, spin: bool = False) -> bool:
        """Whether there is a frame to read. Other threads run meanwhile."""
        return self._until(lambda handle, slice_ns: int(library.rdmascope_wait(handle, slice_ns, spin)), timeout)

    def follow(self, timeout: Optional[float] = None) -> bool:
        """Moves to the ring that has replaced this one, if one does in time. `stream` is then a new object."""
        def attempt(handle: c_void_p, slice_ns: int) -> int:
            # Forgotten first: an exception from a signal must not leave arrays sized for the old ring.
            known, self._stream = self._stream, None
            result: int = library.rdmascope_follow(handle, slice_ns)
            self._stream = None if result == 1 else known
            return result

        return self._until(attempt, timeout)

    def bursts(self, interval: float = 0.02, patience: Optional[float] = 1) -> Iterator[Frames]:
        """A burst about every `interval`, across restarts, until the stream has been gone for `patience`."""
        while True:
            started = time.monotonic()
            try:
                frames = self.burst(timeout=None)
            except _native.Ended:
                if not self.follow(patience):
                    return
                continue
            if len(frames) != 0:
                yield frames
            if frames.values.size < _VALUES_IN_A_BURST // 16:  # Else it may be behind.
                time.sleep(max(0, started + interval - time.monotonic()))

    def writer(self) -> WriterStatus:
        c = _native.Writer()
        with self._open() as handle:
            checked(library.rdmascope_get_writer(handle, byref(c)))
        return WriterStatus(_STATES[c.state], c.pid, None if c.cpu < 0 else c.cpu, c.published, c.missed_deadlines,
                            c.capacity, c.age_ns, c.clock_ahead_ns, c.period_ns, c.read_cost_ns)

    def close(self) -> None:
        with self._lock:
            self._close()

    def __enter__(self) -> "Reader":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @contextmanager
    def _open(self) -> Iterator[c_void_p]:
        with self._lock:
            if not self._close.alive:
                raise ValueError("the reader is closed")
            yield self._handle

    def _until(self, attempt: Callable[[c_void_p, int], int], timeout: Optional[float]) -> bool:
        deadline = time.monotonic() + (float("inf") if timeout is None else timeout)
        while True:
            left_ns = int(min(max(deadline - time.monotonic(), 0) * 1e9, _SLICE_NS))
            with self._open() as handle:
                if checked(attempt(handle, left_ns)):
                    return True
            if left_ns == 0:
                return False
            time.sleep(1e-6)  # Lets a thread that waits for the lock have it.
