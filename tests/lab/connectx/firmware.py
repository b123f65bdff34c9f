"""The card's one firmware. It serves the commands of all functions, one at a time, and can be made to misbehave."""
import math
import time
from collections import deque
from dataclasses import dataclass

from .commands import REPLY
from .refusal import Refusal


@dataclass
class Fault:
    match: dict  # Facts of a command, and `user`: whether its uid is other than the kernel's 0.
    stall: float = 0  # Seconds. Other commands are served meanwhile.
    status: int = 0
    syndrome: int = 0
    times: float = math.inf

    def strikes(self, command):
        hit = self.times > 0 and self.match.items() <= (command.facts() | {"user": command.uid != 0}).items()
        self.times -= hit
        return hit


class Firmware:
    def __init__(self, log):
        self._log = log
        self.extra_seconds = 0
        self.stalls, self.refusals = [], []
        self.stalled = {}  # The time at which each such command joins the queue.
        self._queue = deque()
        self._started = self._due = None  # Of the command at the head of the queue.

    def post(self, command):
        if fault := next((fault for fault in self.stalls if fault.strikes(command)), None):
            self.stalled[command] = command.posted + fault.stall
        else:
            self._queue.append(command)

    def release(self):
        self.stalls.clear()
        self.stalled = dict.fromkeys(self.stalled, 0)

    def work(self):
        """Does what is due, and never sleeps: the guest stands still while an access to the card is unanswered.

        Returns the time at which there will be more to do.
        """
        for command, until in list(self.stalled.items()):
            if until <= time.monotonic():
                del self.stalled[command]
                self._queue.append(command)
        while self._queue:
            if self._started is None:
                self._started = time.monotonic()
                self._due = self._started + self.extra_seconds
            if time.monotonic() < self._due:
                return min([self._due, *self.stalled.values()])
            self._serve(self._queue.popleft())
            self._started = None
        return min(self.stalled.values(), default=math.inf)

    def _serve(self, command):
        reply = bytearray(command.reply_length)
        try:
            if fault := next((fault for fault in self.refusals if fault.strikes(command)), None):
                raise Refusal(fault.status, fault.syndrome)
            command.row.answer(command.function, command, reply)
        except Refusal as refusal:
            REPLY.fill(reply, status=refusal.status, syndrome=refusal.syndrome)
        # Logged first, so that whoever has the reply also finds the record.
        self._log.command(command, self._started, REPLY.status.get(reply))
        command.deliver(reply)
