"""What a function shows on the PCI bus: its configuration space and its MSI-X table."""
import struct

MELLANOX, CONNECTX_7 = 0x15B3, 0x1021
BAR_BYTES = 32 << 20
VECTORS = 16
MSIX_TABLE, MSIX_PENDING, MSIX_ENTRY_BYTES = 0x4000, 0x5000, 16  # In BAR 0.
EXPRESS, MSIX = 0x60, 0x9C  # The capabilities' places in configuration space.


class ConfigSpace:
    def __init__(self, device_id, multifunction):
        self._bytes, self._writable = bytearray(256), bytearray(256)
        for offset, size, value, writable in (
            (0x00, 2, MELLANOX, 0),
            (0x02, 2, device_id, 0),
            (0x04, 2, 0, 0xFFFF),  # Command.
            (0x06, 2, 0x10, 0),  # Status: there are capabilities.
            (0x0A, 2, 0x0200, 0),  # Class: Ethernet.
            (0x0C, 2, 0, 0xFFFF),  # Cache line size and latency timer.
            (0x0E, 1, multifunction << 7, 0),
            (0x10, 4, 0, 2**32 - BAR_BYTES),  # BAR 0.
            (0x34, 1, EXPRESS, 0),
            (EXPRESS, 2, MSIX << 8 | 0x10, 0),
            (EXPRESS + 2, 2, 0x92, 0),  # Version 2, and an endpoint within the root complex.
            (EXPRESS + 8, 2, 0, 0x7FFF),  # Device control.
            (MSIX, 2, 0x11, 0),
            (MSIX + 2, 2, VECTORS - 1, 0xC000),
            (MSIX + 4, 4, MSIX_TABLE, 0),
            (MSIX + 8, 4, MSIX_PENDING, 0),
        ):
            self._bytes[offset:offset + size] = value.to_bytes(size, "little")
            self._writable[offset:offset + size] = writable.to_bytes(size, "little")

    def read(self, offset, size):
        return bytes(self._bytes[offset:offset + size])

    def write(self, offset, data):
        for at, byte in enumerate(data, offset):
            self._bytes[at] ^= (self._bytes[at] ^ byte) & self._writable[at]


class MsixTable:
    """An interrupt waits while its vector is masked, as it is when the kernel moves it to another CPU."""

    ENTRY = struct.Struct("<QII")
    SPAN = range(MSIX_TABLE, MSIX_TABLE + VECTORS * MSIX_ENTRY_BYTES)

    def __init__(self, send):
        self._send, self._pending = send, set()
        self._bytes = bytearray(self.ENTRY.pack(0, 0, 1) * VECTORS)

    def read(self, offset, size):
        return self._bytes[offset - MSIX_TABLE:][:size]

    def write(self, offset, data):
        start = offset - MSIX_TABLE
        self._bytes[start:start + len(data)] = data
        if start // MSIX_ENTRY_BYTES in self._pending:
            self.interrupt(start // MSIX_ENTRY_BYTES)

    def interrupt(self, vector):
        address, data, control = self.ENTRY.unpack_from(self._bytes, vector * MSIX_ENTRY_BYTES)
        if control & 1:
            self._pending.add(vector)
        else:
            self._pending.discard(vector)
            self._send(address, data)
