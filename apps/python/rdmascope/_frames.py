"""Frames as NumPy arrays."""
import enum
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple, Optional, Sequence

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._schema import Role, Stream

if TYPE_CHECKING:
    import pandas  # type: ignore[import]

MaskedArray = np.ma.MaskedArray
# A value that may be one refresh period old makes a rate over ten of them wrong by a tenth at most.
_REFRESHES_IN_A_RATE = 10


class Flag(enum.IntFlag):
    SATURATED = 1  # Stuck at its maximum: a lower bound, with an unknown rate.
    RESET = 2  # It restarted since the last frame; counts may have been lost.
    MISSING = 4  # The read failed. The value is the last good total.
    UNCERTAIN = 8  # The increase is implausible, or the gap could have hidden a wrap.


class Rates(NamedTuple):
    """One entry an interval. `per_second` is in the counter's unit, and NaN where it is not known."""
    start_ns: NDArray[np.int64]
    end_ns: NDArray[np.int64]
    per_second: NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Frames:
    """Consecutive frames of one stream: a row a frame, a column a counter. The arrays are the caller's to keep."""
    stream: Stream
    headers: NDArray[np.void]  # With the fields seq, time_ns, read_ns, lost, missed and flags.
    values: NDArray[np.uint64]  # Totals in the hardware's unit.
    flags: NDArray[np.uint8]
    pma: Optional[NDArray[np.void]] = None  # With the fields values and known.

    @staticmethod
    def concatenate(parts: Sequence["Frames"]) -> "Frames":
        """Joins bursts, in the order in which they were read."""
        if not parts or any(part.stream is not parts[0].stream for part in parts):
            raise ValueError("give one or more bursts of one stream, with no restart between them")
        whole = allocate(parts[0].stream, sum(map(len, parts)))
        for index, array in enumerate(arrays_of(whole)):
            np.concatenate([arrays_of(part)[index] for part in parts], out=array)
        return whole

    def __len__(self) -> int:
        return len(self.headers)

    def __getitem__(self, rows: slice) -> "Frames":
        if not isinstance(rows, slice) or rows.step not in (None, 1):
            raise TypeError("frames take a slice of consecutive rows; for a counter use column()")
        return replace(self, headers=self.headers[rows], values=self.values[rows], flags=self.flags[rows],
                       pma=None if self.pma is None else self.pma[rows])

    def __repr__(self) -> str:
        simulated = " (simulated)" if self.stream.simulated else ""
        return f"<{len(self)} frames of {len(self.stream.counters)} counters from {self.stream.name}{simulated}>"

    @property
    def time_ns(self) -> NDArray[np.int64]:
        return np.asarray(self.headers["time_ns"], np.int64)

    @property
    def lost(self) -> int:
        """How many frames the reader missed, before and among these."""
        return int(self.headers["lost"].sum())

    def column(self, counter: str) -> "MaskedArray[Any, np.dtype[np.uint64]]":
        """A counter's exact totals, masked where its read failed."""
        index = self.stream.index(counter)
        missing = self.flags[:, index] & Flag.MISSING.value != 0
        return MaskedArray(self.values[:, index], missing)  # type: ignore[no-untyped-call]

    def role_column(self, name: str) -> "MaskedArray[Any, np.dtype[np.uint64]]":
        """A role's values in bytes, packets, events or nanoseconds on every NIC, masked where a read failed.

        They are rounded down, and modulo 2^64.
        """
        role = self._role(name)
        columns = list(role.columns)
        scale = role.scale * (10**9 if role.unit == "seconds" else 1)
        multiplier, divisor = np.uint64(scale.numerator), np.uint64(scale.denominator)
        whole, rest = np.divmod(self.values[:, columns].sum(axis=1, dtype=np.uint64), divisor)
        missing = np.bitwise_or.reduce(self.flags[:, columns], axis=1) & Flag.MISSING.value != 0
        return MaskedArray(whole * multiplier + rest * multiplier // divisor, missing)  # type: ignore[no-untyped-call]

    def pma_column(self, name: str) -> "MaskedArray[Any, np.dtype[np.uint32]]":
        """A field of the PMA view, such as "PortXmitData", masked where it is null."""
        names = [_native.text(_native.library.rdmascope_pma_name(i)) for i in range(_native.PMA_FIELDS)]
        if self.pma is None or name not in names:
            raise KeyError(f"the PMA view, which needs --pma-view, has the fields {', '.join(names)}")
        index = names.index(name)
        null = (self.pma["known"] >> index) & 1 == 0
        return MaskedArray(self.pma["values"][:, index], null)  # type: ignore[no-untyped-call]

    def rate(self, name: str, over_ns: int = 0) -> Rates:
        """How fast a role, or else a counter, grew: from frame to frame, or over intervals of about `over_ns`.

        Intervals are lengthened around stale values and interrupted reads, which would show bursts that never happened.
        """
        role = self._role(name)
        columns = list(role.columns)
        counters = [self.stream.counters[column] for column in columns]
        if any(counter.behaviour == "gauge" for counter in counters):
            raise ValueError(f"{name} is a gauge, so it has no rate; use column()")
        shortest = _REFRESHES_IN_A_RATE * max(counter.refresh_ns for counter in counters)
        edges = _edges(self.time_ns, self.headers["read_ns"], max(over_ns, shortest))
        start, end = edges[:-1], edges[1:]

        flags = np.bitwise_or.reduce(self.flags[:, columns], axis=1)
        unusable = flags & (Flag.MISSING | Flag.SATURATED).value != 0
        breaks = np.cumsum(flags & (Flag.RESET | Flag.UNCERTAIN | Flag.SATURATED).value != 0)
        elapsed = self.time_ns[end] - self.time_ns[start]
        known = ~unusable[start] & ~unusable[end] & (breaks[start] == breaks[end]) & (elapsed > shortest // 2)

        # Subtract first: a float cannot hold a large total exactly.
        totals = self.values[:, columns].sum(axis=1, dtype=np.uint64)
        growth = (totals[end] - totals[start]).astype(np.float64) * float(role.scale * 10**9)
        return Rates(self.time_ns[start], self.time_ns[end], growth / np.where(known, elapsed, np.nan))

    def to_dataframe(self, flags: bool = False) -> "pandas.DataFrame":
        """As read_capture() gives."""
        from ._table import Table
        table = Table(with_flags=flags)
        table.add(self)
        return table.to_dataframe()

    def _role(self, name: str) -> Role:
        if name in self.stream.roles:
            return self.stream.roles[name]
        index = self.stream.index(name)
        return Role(name, self.stream.counters[index].unit, self.stream.counters[index].scale, (index,))


def allocate(stream: Stream, rows: int) -> Frames:
    shape = rows, len(stream.counters)
    return Frames(stream, np.empty(rows, _native.FRAME), np.empty(shape, np.uint64), np.empty(shape, np.uint8),
                  np.empty(rows, _native.PMA) if stream.pma_view else None)


def arrays_of(frames: Frames) -> list[NDArray[Any]]:
    return [frames.headers, frames.values, frames.flags] + ([] if frames.pma is None else [frames.pma])


def _edges(times: NDArray[np.int64], reads: NDArray[np.int64], length: int) -> NDArray[np.intp]:
    """The frames that end intervals of about `length`."""
    if len(times) < 2:
        return np.arange(len(times))
    # A read that was interrupted holds counts from long after its timestamp.
    usual_read, usual_step = np.median(reads), np.median(np.diff(times))
    sharp = np.flatnonzero(reads <= usual_read + max(length, float(usual_step)) / 10)
    if length <= 0:
        return sharp
    firsts = sharp[np.diff((times[sharp] - times[0]) // length, prepend=-1) != 0]
    # After a gap, the first frame of an interval can be at its very end.
    return np.delete(firsts, np.flatnonzero(np.diff(times[firsts]) <= length // 2))
