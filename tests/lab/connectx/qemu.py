"""The two sockets to QEMU: x-pci-proxy-dev, which forwards a function's accesses, and qtest, for interrupts."""
import mmap
import os
import socket
import struct
from enum import IntEnum

from .pci import BAR_BYTES


class Message(IntEnum):
    SHARE_MEMORY = 0
    ANSWER = 1
    CONFIG_WRITE = 2
    CONFIG_READ = 3
    BAR_WRITE = 4
    BAR_READ = 5
    SET_IRQFD = 6
    RESET = 7


HEADER = struct.Struct("<i4xQ")  # The kind of message, and the length of its body.
CONFIG_ACCESS = struct.Struct("<IIi")  # Offset, value, size.
BAR_ACCESS = struct.Struct("<QQI")  # Address, value, size.
ANSWER_BYTES, MOST_DESCRIPTORS = 8, 8


class GuestMemory:
    """The guest has too little memory to reach the PCI hole, so an address is an offset in the shared file."""

    def __init__(self):
        self._map = None

    def attach(self, descriptor):
        if self._map is None:
            self._map = mmap.mmap(descriptor, 0)

    def read(self, address, length):
        return self._map[address:address + length]

    def write(self, address, data):
        self._map[address:address + len(data)] = data

    def publish(self, address, entry):
        """Writes the last byte last: it has the bit that hands the entry to the driver."""
        self.write(address, entry[:-1])
        self._map[address + len(entry) - 1] = entry[-1]


class Proxy:
    def __init__(self, link, function):
        self.link, self._function = link, function

    def serve(self):
        header, descriptors, _, _ = socket.recv_fds(self.link, HEADER.size, MOST_DESCRIPTORS)
        if not header:
            raise EOFError
        kind, length = HEADER.unpack(header)
        body = self.link.recv(length, socket.MSG_WAITALL) if length else b""
        if kind == Message.SHARE_MEMORY and descriptors:
            self._function.card.memory.attach(descriptors[0])
        for descriptor in descriptors:
            os.close(descriptor)
        if kind not in (Message.SHARE_MEMORY, Message.SET_IRQFD):
            answer = bytes(self._access(kind, body) or b"")
            self.link.sendall(HEADER.pack(Message.ANSWER, ANSWER_BYTES) + answer.ljust(ANSWER_BYTES, b"\0"))

    def _access(self, kind, body):
        if kind == Message.RESET:
            return None
        function = self._function
        if kind in (Message.CONFIG_READ, Message.CONFIG_WRITE):
            form, read, write = CONFIG_ACCESS, function.config.read, function.config.write
        else:
            form, read, write = BAR_ACCESS, function.read_bar, function.write_bar
        address, value, size = form.unpack_from(body)
        offset = address % BAR_BYTES  # A BAR is aligned to its size.
        if kind in (Message.CONFIG_READ, Message.BAR_READ):
            return read(offset, size)
        return write(offset, value.to_bytes(8, "little")[:size])


class Interrupts:
    """The proxy has no MSI-X. An MSI is a write to the interrupt controller's address, which qtest can make."""

    def __init__(self, link):
        self.link = link

    def send(self, address, data):
        self.link.sendall(b"writel %#x %#x\n" % (address, data))

    def serve(self):
        if not self.link.recv(4096):  # Acknowledgements.
            raise EOFError
