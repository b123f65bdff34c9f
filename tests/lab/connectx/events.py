"""Event queues: rings in the guest's memory through which the card tells the driver what has happened."""
from enum import IntEnum

from .fields import HEADER_BITS, Field, Layout


class Event(IntEnum):
    COMPLETION = 0x00
    PORT_CHANGE = 0x09
    COMMAND = 0x0A


CONTEXT = Layout(HEADER_BITS, log_eq_size=(99, 5), intr=(180, 12), log_page_size=(195, 5), event_bitmask=(576, 64))
FIRST_PAGE_BIT = 2176
ENTRY_BYTES = 64
ENTRY = Layout(type=(8, 8), sub_type=(24, 8), command_slots=(256, 32), port=(320, 4), cqn=(448, 32), owner=(511, 1))
LINK_DOWN, LINK_ACTIVE = 1, 4


class EventQueue:
    def __init__(self, mailbox):
        self.vector, self._wanted = CONTEXT.intr.get(mailbox), CONTEXT.event_bitmask.get(mailbox)
        self._size = 1 << CONTEXT.log_eq_size.get(mailbox)
        self._page_bytes = 4096 << CONTEXT.log_page_size.get(mailbox)
        self._pages = [Field(bit, 64).get(mailbox) for bit in range(FIRST_PAGE_BIT, 8 * len(mailbox), 64)]
        self._written = 0

    def wants(self, event):
        return self._wanted >> event & 1

    def append(self, memory, **fields):
        lap, index = divmod(self._written, self._size)
        page, offset = divmod(index * ENTRY_BYTES, self._page_bytes)
        entry = bytearray(ENTRY_BYTES)
        ENTRY.fill(entry, owner=lap, **fields)
        memory.publish(self._pages[page] + offset, entry)
        self._written += 1


class Events:
    """The event queues of one function."""

    def __init__(self, memory, interrupt):
        self._memory, self._interrupt = memory, interrupt
        self.queues, self.queue_of_cq, self.cq_of_sq = {}, {}, {}

    def _send(self, queue, **fields):
        queue.append(self._memory, **fields)
        self._interrupt(queue.vector)

    def listeners(self, event):
        return [queue for queue in self.queues.values() if queue.wants(event)]

    def command_done(self, slot, listeners):
        """`listeners` are those from when it was posted: the driver polls for the command that creates the queue."""
        for queue in self.listeners(Event.COMMAND):
            if queue in listeners:
                self._send(queue, type=Event.COMMAND, command_slots=1 << slot)

    def link_changed(self, up):
        for queue in self.listeners(Event.PORT_CHANGE):
            self._send(queue, type=Event.PORT_CHANGE, sub_type=LINK_ACTIVE if up else LINK_DOWN, port=1)

    def wake_senders(self):
        """A netdev that opens sends a no-op, and fills its receive queues on the interrupt that follows."""
        for cq in self.cq_of_sq.values():
            self._send(self.queues[self.queue_of_cq[cq]], type=Event.COMPLETION, cqn=cq)
