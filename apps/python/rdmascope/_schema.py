"""What a stream counts."""
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import takewhile
from typing import Any, Mapping, Optional, Sequence

from . import _native
from ._native import text

_UNITS = ("unknown", "events", "bytes", "packets", "seconds", "ticks", "percent", "flows")
_BEHAVIOURS = ("wraps", "saturates", "clears_on_read", "gauge")
_LINK_LAYERS = ("unknown", "infiniband", "ethernet")


@dataclass(frozen=True)
class Counter:
    """A value times `scale` is in `unit`. It may be as old as `refresh_ns`."""
    name: str
    role: Optional[str]
    unit: str
    scale: Fraction
    bits: int
    behaviour: str
    priority: Optional[int]
    refresh_ns: int
    help: str


@dataclass(frozen=True)
class Role:
    """A vendor-neutral quantity: the sum of the counters at `columns`."""
    name: str
    unit: str
    scale: Fraction
    columns: tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Stream:
    """One port, read through one source at one period. A restart makes a new object, though the name is the same."""
    name: str
    host: str
    device: str
    port: Optional[int]
    lid: Optional[int]
    source: str
    label: str
    driver: str
    link_layer: str
    rate_bps: Optional[int]
    period_ns: int
    read_cost_ns: int
    simulated: bool
    pma_view: bool
    aliases: tuple[str, ...]
    metadata: Mapping[str, str] = field(repr=False)
    counters: tuple[Counter, ...] = field(repr=False)
    roles: Mapping[str, Role] = field(repr=False)

    def index(self, counter: str) -> int:
        """The column of a counter in `Frames.values`."""
        names = [each.name for each in self.counters]
        if counter not in names:
            raise KeyError(f"{self.name} has no counter {counter!r}; it has {', '.join(names)}; "
                           f"its roles are {', '.join(self.roles) or 'none'}")
        return names.index(counter)


def _name_of(number: int, names: Sequence[str]) -> str:
    return names[number] if number < len(names) else "unknown"


def _optional(number: int, absent: int = -1) -> Optional[int]:
    return None if number == absent else number


def _strings(null_ended: Any) -> list[str]:
    return [text(raw) for raw in takewhile(lambda raw: raw is not None, null_ended)]


def _counter(c: _native.Counter) -> Counter:
    return Counter(text(c.name), text(c.role) or None, _name_of(c.unit, _UNITS), Fraction(c.multiplier, c.divisor),
                   c.bits, _name_of(c.behaviour, _BEHAVIOURS), _optional(c.priority), c.refresh_ns, text(c.help))


def _role(c: _native.Role) -> Role:
    return Role(text(c.name), _name_of(c.unit, _UNITS), Fraction(c.multiplier, c.divisor),
                tuple(c.counters[:c.counter_count]))


def stream_from(c: _native.Stream) -> Stream:
    metadata = _strings(c.metadata)
    roles = [_role(role.contents) for role in c.roles[:c.role_count]]
    return Stream(
        name=text(c.name), host=text(c.host), device=text(c.device), port=_optional(c.port), lid=_optional(c.lid),
        source=text(c.source), label=text(c.label), driver=text(c.driver),
        link_layer=_name_of(c.link_layer, _LINK_LAYERS), rate_bps=_optional(c.rate_bps, 0), period_ns=c.period_ns,
        read_cost_ns=c.read_cost_ns, simulated=bool(c.simulated), pma_view=bool(c.pma_view),
        aliases=tuple(_strings(c.aliases)), metadata=dict(zip(metadata[::2], metadata[1::2])),
        counters=tuple(_counter(counter.contents) for counter in c.counters[:c.counter_count]),
        roles={role.name: role for role in roles})
