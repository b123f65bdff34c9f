"""What the card shows on the PCI bus: configuration spaces and MSI-X tables."""
import struct

MELLANOX, CONNECTX_7, CONNECTX_VF = 0x15B3, 0x1021, 0x101E
CARD_SLOT, FIRST_VF_SLOT = 0x06, 0x10  # The VFs of each PF fill a slot.
VFS_PER_PF = 8
PF_BAR_BYTES, VF_BAR_BYTES = 32 << 20, 1 << 20
VECTORS = 16
MSIX_TABLE, MSIX_PENDING, MSIX_ENTRY_BYTES = 0x4000, 0x5000, 16  # In BAR 0.

# Places in configuration space.
BAR_0, BAR_2, EXPRESS, MSIX, WINDOW_ADDRESS, WINDOW_DATA, SRIOV = 0x10, 0x18, 0x60, 0x9C, 0xF0, 0xF4, 0x100
VF_BAR = SRIOV + 0x24
LINK_STATUS = EXPRESS + 0x12
GENERATION, LANES = 5, 16
# Each row is (offset, bytes, value, writable bits).
EVERY_FUNCTION = [
    (0x04, 2, 0, 0xFFFF),  # Command.
    (0x06, 2, 0x10, 0),  # Status: there are capabilities.
    (0x0A, 2, 0x0200, 0),  # Class: Ethernet.
    (0x0C, 2, 0, 0xFFFF),  # Cache line size and latency timer.
    (0x34, 1, EXPRESS, 0),
    (EXPRESS, 2, MSIX << 8 | 0x10, 0),
    (EXPRESS + 2, 2, 0x02, 0),  # Version 2, and an endpoint.
    (EXPRESS + 8, 2, 0, 0x7FFF),  # Device control.
    (MSIX, 2, 0x11, 0),
    (MSIX + 2, 2, VECTORS - 1, 0xC000),
    (MSIX + 4, 4, MSIX_TABLE, 0),
    (MSIX + 8, 4, MSIX_PENDING, 0),
]
VIRTUAL_FUNCTION = [*EVERY_FUNCTION, (0x00, 4, 0xFFFFFFFF, 0)]  # The kernel takes a VF's identity from its PF.


def pf_devfn(pf):
    return CARD_SLOT << 3 | pf


def vf_devfn(pf, vf):
    return (FIRST_VF_SLOT + pf) << 3 | vf


def physical_function(pf):
    return [
        *EVERY_FUNCTION,
        (0x00, 2, MELLANOX, 0),
        (0x02, 2, CONNECTX_7, 0),
        (0x0E, 1, 0x80, 0),  # Header type: the slot may have further functions.
        (BAR_0, 4, 0, 2**32 - PF_BAR_BYTES),
        (BAR_2, 4, 0, 2**32 - VFS_PER_PF * VF_BAR_BYTES),  # See ConfigSpace.hide.
        (EXPRESS + 0x0C, 4, LANES << 4 | GENERATION, 0),  # Link capabilities.
        (LINK_STATUS, 2, LANES << 4 | GENERATION, 0),
        (EXPRESS + 0x2C, 4, (2 << GENERATION) - 2, 0),  # The speeds that the link supports.
        (WINDOW_ADDRESS, 4, 0, 0xFFFFFFFF),
        (SRIOV, 4, 1 << 16 | 0x10, 0),
        (SRIOV + 0x08, 2, 0, 0x1F),  # Control.
        (SRIOV + 0x0C, 2, VFS_PER_PF, 0),  # Initial VFs.
        (SRIOV + 0x0E, 2, VFS_PER_PF, 0),  # Total VFs.
        (SRIOV + 0x10, 2, 0, 0xFFFF),  # VFs in use.
        (SRIOV + 0x12, 1, pf_devfn(pf), 0),  # The PF on which this one depends: itself.
        (SRIOV + 0x14, 2, vf_devfn(pf, 0) - pf_devfn(pf), 0),
        (SRIOV + 0x16, 2, 1, 0),  # Stride.
        (SRIOV + 0x1A, 2, CONNECTX_VF, 0),
        (SRIOV + 0x1C, 4, 1, 0),  # Supported page sizes: 4 KiB.
        (SRIOV + 0x20, 4, 1, 1),  # The system's page size.
        (VF_BAR, 4, 0, 2**32 - VF_BAR_BYTES),
    ]


class ConfigSpace:
    def __init__(self, rows):
        self._bytes, self._writable = bytearray(4096), bytearray(4096)
        for offset, size, value, writable in rows:
            self._bytes[offset:offset + size] = value.to_bytes(size, "little")
            self._writable[offset:offset + size] = writable.to_bytes(size, "little")

    def read(self, offset, size):
        return bytes(self._bytes[offset:offset + size])

    def write(self, offset, data):
        for at, byte in enumerate(data, offset):
            self._bytes[at] ^= (self._bytes[at] ^ byte) & self._writable[at]

    def word(self, offset):
        return int.from_bytes(self.read(offset, 4), "little")

    def train_link(self, generation, lanes):
        self._bytes[LINK_STATUS:LINK_STATUS + 2] = (lanes << 4 | generation).to_bytes(2, "little")

    def hide(self, bar):
        """For a BAR that only QEMU is to know of. QEMU looks at the BARs once, before it first resets the card."""
        self._bytes[bar:bar + 4] = self._writable[bar:bar + 4] = bytes(4)


class Bus:
    """Finds the function that an access is meant for. config_window.c says why there is a window."""

    def __init__(self, functions):
        self._spaces = {function.devfn: function.config for function in functions}

    def config(self, pf, offset):
        """A configuration space, or None if there is no such function, and the offset in it."""
        if offset != WINDOW_DATA:
            return pf.config, offset
        devfn, offset = divmod(pf.config.word(WINDOW_ADDRESS), 1 << 16)
        return self._spaces.get(devfn), offset

    @staticmethod
    def memory(pf, address):
        """A function, and the offset in its BAR."""
        vf, offset = divmod(address - pf.config.word(VF_BAR), VF_BAR_BYTES)
        return (pf.vfs[vf], offset) if 0 <= vf < VFS_PER_PF else (pf, address % PF_BAR_BYTES)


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
