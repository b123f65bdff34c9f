"""The two sockets to QEMU: x-pci-proxy-dev, which forwards a function's accesses, and qtest, for interrupts."""
import mmap
import os
import socket
import struct
from enum import IntEnum

from .pci import BAR_2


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
            return self._function.config.hide(BAR_2)
        form = CONFIG_ACCESS if kind in (Message.CONFIG_READ, Message.CONFIG_WRITE) else BAR_ACCESS
        address, value, size = form.unpack_from(body)
        data, bus = value.to_bytes(8, "little")[:size], self._function.card.bus
        if form is BAR_ACCESS:
            function, offset = bus.memory(self._function, address)
            return function.read_bar(offset, size) if kind == Message.BAR_READ else function.write_bar(offset, data)
        space, offset = bus.config(self._function, address)
        if space is None:
            return b"\xff" * size
        return space.read(offset, size) if kind == Message.CONFIG_READ else space.write(offset, data)


class Interrupts:
    """The proxy has no MSI-X. An MSI is a write to the interrupt controller's address, which qtest can make."""

    def __init__(self, link):
        self.link = link

    def send(self, address, data):
        self.link.sendall(b"writel %#x %#x\n" % (address, data))

    def serve(self):
        if not self.link.recv(4096):  # Acknowledgements.
            raise EOFError
