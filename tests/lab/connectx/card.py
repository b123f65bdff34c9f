"""The card as a whole."""
from .counters import BUSY_PORT, steady
from .firmware import Firmware
from .function import Function
from .port import Port
from .qemu import GuestMemory

SHAPES = {"single": 1, "dual": 2}  # The number of ports, each with its function.


class Card:
    def __init__(self, shape, log, send_interrupt):
        self.log, self.send_interrupt = log, send_interrupt
        self.memory, self.firmware = GuestMemory(), Firmware(log)
        self.grants_user_registers = False
        self.lag_state, self.pretended_lag_state = 0, None
        self.ports = [Port() for _ in range(SHAPES[shape])]
        self.functions = [Function(self, number, port) for number, port in enumerate(self.ports)]
        for function in self.functions:
            function.counters.follow(steady(BUSY_PORT))
