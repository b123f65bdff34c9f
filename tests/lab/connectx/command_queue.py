"""The command queue: a page of the guest's memory, with a slot for each command that is under way."""
from .fields import Field, Layout

LOG_SLOTS, LOG_SLOT_BYTES = 5, 6
SLOT_BYTES = 1 << LOG_SLOT_BYTES
SLOT = Layout(input_length=(32, 32), input_block=(64, 64), output_block=(384, 64), output_length=(448, 32),
              delivery_status=(504, 7), owned_by_card=(511, 1))
# The first bytes of a mailbox are in the slot, and the rest in a chain of blocks.
INLINE_BYTES = 16
INLINE_INPUT, INLINE_OUTPUT = slice(16, 32), slice(32, 48)
BLOCK_DATA_BYTES, BLOCK_BYTES = 512, 576
NEXT_BLOCK = Field(4480, 64)


class Slot:
    def __init__(self, memory, queue_address, number):
        self._memory, self._address = memory, queue_address + number * SLOT_BYTES
        self._entry = bytearray(memory.read(self._address, SLOT_BYTES))
        self.reply_length = max(SLOT.output_length.get(self._entry), INLINE_BYTES)

    def _chain(self, first_block, length):
        """Yields each block's address, and the part of the mailbox that it holds."""
        address = first_block.get(self._entry)
        for start in range(INLINE_BYTES, length, BLOCK_DATA_BYTES):
            yield address, slice(start, min(start + BLOCK_DATA_BYTES, length))
            address = NEXT_BLOCK.get(self._memory.read(address, BLOCK_BYTES))

    def mailbox(self):
        chain = self._chain(SLOT.input_block, SLOT.input_length.get(self._entry))
        return b"".join([self._entry[INLINE_INPUT], *(self._memory.read(at, p.stop - p.start) for at, p in chain)])

    def complete(self, reply):
        for address, part in self._chain(SLOT.output_block, len(reply)):
            self._memory.write(address, reply[part])
        self._entry[INLINE_OUTPUT] = reply[:INLINE_BYTES]
        SLOT.fill(self._entry, delivery_status=0, owned_by_card=0)
        self._memory.publish(self._address, self._entry)
