"""Frames as a pandas DataFrame. Only this file needs pandas."""
from dataclasses import dataclass, field
from typing import Any, Optional

import numpy as np
import pandas as pd  # type: ignore[import]
from numpy.typing import NDArray

from . import _native
from ._frames import Flag, Frames
from ._schema import Stream
from ._selection import CounterFilter, Patterns

_TEXTS = {"stream": "name", "host": "host", "device": "device", "source": "source"}
_OPTIONALS = {"port": "UInt32", "lid": "UInt16", "rate_bps": "UInt64"}
_HEADERS = ("time_ns", "seq", "read_ns", "lost", "missed")
_LEADING = ("time_ns", "stream", "host", "device", "port", "lid", "source", "run", "seq", "read_ns", "lost", "missed",
            "rate_bps", "simulated", "flags")


@dataclass
class _Run:
    """What is kept of one stream between two restarts."""
    indexes: list[int]  # Its selected counters,
    columns: list[int]  # and where they go in the table.
    rows: int = 0
    blocks: list[tuple[NDArray[np.void], NDArray[np.uint64], NDArray[np.uint8]]] = field(default_factory=list)


class Table:
    """Gathers frames. The work in Python is for each block and each column, never for each frame."""

    def __init__(self, counters: Patterns = None, with_flags: bool = False) -> None:
        self._wanted = CounterFilter(counters)
        self._with_flags = with_flags
        self._runs: dict[Stream, Optional[_Run]] = {}
        self._columns: dict[str, int] = {}
        self._rows = 0

    def add(self, frames: Frames) -> None:
        if frames.stream not in self._runs:
            self._runs[frames.stream] = self._begin(frames.stream)
        if run := self._runs[frames.stream]:
            run.blocks.append((frames.headers, frames.values[:, run.indexes], frames.flags[:, run.indexes]))
            run.rows += len(frames)
            self._rows += len(frames)

    def size(self) -> int:
        """Of the DataFrame, in bytes."""
        return self._rows * (_native.FRAME.itemsize + 10 * len(self._columns))

    def to_dataframe(self) -> pd.DataFrame:
        """Empties the table."""
        self._wanted.check()
        runs = {stream: run for stream, run in self._runs.items() if run}
        headers = np.empty(self._rows, _native.FRAME)
        values = np.zeros((len(self._columns), self._rows), np.uint64)
        flags = np.zeros(values.shape, np.uint8)
        nulls = np.ones(values.shape, np.bool_)
        end = self._rows
        for run in reversed(runs.values()):
            while run.blocks:  # Each is freed as it is copied.
                block_headers, block_values, block_flags = run.blocks.pop()
                rows = slice(end - len(block_headers), end)
                end = rows.start
                headers[rows] = block_headers
                values[run.columns, rows] = block_values.T
                flags[run.columns, rows] = block_flags.T
                nulls[run.columns, rows] = block_flags.T & Flag.MISSING.value != 0

        leading = _describe(list(runs), np.repeat(np.arange(len(runs)), [run.rows for run in runs.values()]))
        leading.update({name: np.ascontiguousarray(headers[name]) for name in _HEADERS})
        leading["flags"] = np.bitwise_or.reduce(flags, axis=0)
        table = {name: leading[name] for name in _LEADING}
        for name, column in self._columns.items():
            table[name] = pd.arrays.IntegerArray(values[column], nulls[column])
            if self._with_flags:
                table[name + ".flags"] = flags[column]
        return pd.DataFrame(table, copy=False)

    def _begin(self, stream: Stream) -> Optional[_Run]:
        indexes = [index for index, counter in enumerate(stream.counters) if self._wanted.admits(counter)]
        names: dict[str, None] = {}
        for index in indexes:
            name = stream.counters[index].name
            if name in _LEADING:
                name = "counter." + name
            while name in names or name.endswith(".flags"):
                name += f".{index}"
            names[name] = None
        columns = [self._columns.setdefault(name, len(self._columns)) for name in names]
        return _Run(indexes, columns) if indexes else None


def _describe(streams: list[Stream], run: NDArray[np.intp]) -> dict[str, Any]:
    """The columns that are the same throughout a run."""
    def each(attribute: str) -> list[Any]:
        return [getattr(stream, attribute) for stream in streams]

    return {"run": run.astype(np.uint32), "simulated": np.array(each("simulated"), np.bool_)[run],
            **{name: pd.Categorical(each(attribute)).take(run) for name, attribute in _TEXTS.items()},
            **{name: pd.array(each(name), kind).take(run) for name, kind in _OPTIONALS.items()}}
