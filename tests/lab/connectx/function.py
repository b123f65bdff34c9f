"""One PCI function of the card: its BAR, and the state that the firmware keeps for it."""
import itertools
import time
from collections import deque

from . import pci
from .command_queue import LOG_SLOT_BYTES, LOG_SLOTS, Slot
from .commands import MELLANOX_OUI, Command
from .counters import Counters
from .events import Event, Events
from .fields import Layout

# The start of BAR 0.
SEGMENT_BYTES = 0x2000
SEGMENT = Layout(fw_minor=(0, 16), fw_major=(16, 16), command_interface=(32, 16), fw_subminor=(48, 16),
                 queue_page=(128, 52), log_slots=(184, 4), log_slot_bytes=(188, 4), timer=(0x1000 * 8, 64),
                 health_counter=(0x1010 * 8 + 8, 24))
COMMAND_DOORBELL = 0x18
# Past the MSI-X table the BAR is doorbell pages, which ALLOC_UAR hands out by number.
PAGE_BYTES, SEND_DOORBELLS = 4096, 0x800
SCARCE_NUMBERS = {"EQ": range(16, 256), "Q_COUNTER": range(1, 256), "UAR": range(16, pci.VF_BAR_BYTES // PAGE_BYTES)}


class Function:
    def __init__(self, card, number, port, pf=None):
        """A VF has a `pf`, and shares its port."""
        self.card, self.number, self.port, self.pf, self.vfs = card, number, port, pf, []
        self.devfn = pci.vf_devfn(pf.number, len(pf.vfs)) if pf else pci.pf_devfn(number)
        self.guid, self.mac = MELLANOX_OUI << 40 | 0x0300_C0DE00 + number, 0x0200_00C0DE00 + number
        self.config = pci.ConfigSpace(pci.VIRTUAL_FUNCTION if pf else pci.physical_function(number))
        self._msix = pci.MsixTable(card.send_interrupt)
        self.events = Events(card.memory, self._msix.interrupt)
        self.counters = Counters(number)
        self._segment = bytearray(SEGMENT_BYTES)
        self._heartbeats = itertools.count(1)
        self.object_numbers = itertools.count(16)
        self.spare_numbers = {kind: deque(numbers) for kind, numbers in SCARCE_NUMBERS.items()}

    def vport(self, number):
        """The function behind a port of this PF's switch. Numbers that are no VF's are the PF's and the uplink's."""
        return self.vfs[number - 1] if 0 < number <= len(self.vfs) else self

    def change_port(self, **settings):
        was_up = self.port.up
        vars(self.port).update(settings)
        if self.port.up != was_up:
            self.counters.add({"link_down_events_phy": int(was_up)})
            for function in (self, *self.vfs):
                function.events.link_changed(self.port.up)

    def read_bar(self, offset, size):
        if offset in self._msix.SPAN:
            return self._msix.read(offset, size)
        SEGMENT.fill(self._segment, fw_major=28, fw_minor=43, fw_subminor=1000, command_interface=5,
                     log_slots=LOG_SLOTS, log_slot_bytes=LOG_SLOT_BYTES, timer=time.monotonic_ns(),
                     health_counter=next(self._heartbeats))
        return self._segment[offset:offset + size]

    def write_bar(self, offset, data):
        if offset == COMMAND_DOORBELL:
            slots = int.from_bytes(data, "big")
            for number in range(slots.bit_length()):
                if slots >> number & 1:
                    self._post(number)
        elif offset < SEGMENT_BYTES:
            self._segment[offset:offset + len(data)] = data
        elif offset in self._msix.SPAN:
            self._msix.write(offset, data)
        elif offset % PAGE_BYTES >= SEND_DOORBELLS:
            self.events.wake_senders()

    def _post(self, number):
        slot = Slot(self.card.memory, SEGMENT.queue_page.get(self._segment) * PAGE_BYTES, number)
        listeners = self.events.listeners(Event.COMMAND)

        def deliver(reply):
            slot.complete(reply)
            self.events.command_done(number, listeners)

        self.card.firmware.post(Command(self, slot.mailbox(), slot.reply_length, deliver))
