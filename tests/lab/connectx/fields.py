"""Fields of mailboxes and other structures of the card. They are big-endian, and bit 0 is the top bit of byte 0."""
from types import SimpleNamespace
from typing import NamedTuple

HEADER_BITS = 128  # Of a command or its reply. Contexts, capabilities and registers start after it.


class Field(NamedTuple):
    bit: int
    width: int

    def _place(self):
        """The bytes that hold the field, and the number of bits that follow it in the last one."""
        end = self.bit + self.width
        return slice(self.bit // 8, (end + 7) // 8), -end % 8

    def get(self, data):
        span, shift = self._place()
        return (int.from_bytes(data[span], "big") >> shift) % (1 << self.width)

    def set(self, data, value):
        """A value wraps at the field's width. A field that lies past the end of a short mailbox is left out."""
        span, shift = self._place()
        if span.stop <= len(data):
            change = (self.get(data) ^ value % (1 << self.width)) << shift
            data[span] = (int.from_bytes(data[span], "big") ^ change).to_bytes(span.stop - span.start, "big")


class Layout(SimpleNamespace):
    """Named fields, each given as (bit, width) from the bit `start`."""

    def __init__(self, start=0, /, **places):
        super().__init__(**{name: Field(start + bit, width) for name, (bit, width) in places.items()})

    def fill(self, data, /, **values):
        for name, value in values.items():
            getattr(self, name).set(data, value)
