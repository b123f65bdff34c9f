"""The card as a whole."""
from .counters import BUSY_PORT, steady
from .firmware import Firmware
from .function import Function
from .pci import VFS_PER_PF, Bus
from .port import Port
from .qemu import GuestMemory

SHAPES = {"single": 1, "dual": 2}  # The number of ports, each with its PF.


class Card:
    def __init__(self, shape, log, send_interrupt):
        self.log, self.send_interrupt = log, send_interrupt
        self.memory, self.firmware = GuestMemory(), Firmware(log)
        self.grants_user_registers = False
        self.lag_state, self.pretended_lag_state = 0, None
        self.pfs = [Function(self, number, Port()) for number in range(SHAPES[shape])]
        self.functions = list(self.pfs)  # By number: the PFs, and then the VFs of each.
        for pf in self.pfs:
            pf.counters.follow(steady(BUSY_PORT))
            for _ in range(VFS_PER_PF):
                pf.vfs.append(Function(self, len(self.functions), pf.port, pf))
                self.functions.append(pf.vfs[-1])
        self.bus = Bus(self.functions)
