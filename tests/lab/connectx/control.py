"""What the guest can ask of the card. A request is a line of JSON on a serial port, answered once it is in force."""
import json
import math
import traceback

from . import pci, scenario
from .commands import OPCODES
from .counters import BUSY_PORT, NAMES, steady
from .firmware import Fault
from .port import FEC_MODES, Port
from .refusal import BAD_PARAMETER
from .registers import Register

MATCHED = {"function", "name", "opcode", "uid", "user", "op_mod", "register", "group", "priority", "writes", "clears"}


def checked(values, known):
    if unknown := set(values) - set(known):
        raise ValueError(f"the card does not know {sorted(unknown)}")
    return values


def matching(match):
    if "name" in checked(match, MATCHED):
        checked([match["name"]], OPCODES)
    if isinstance(match.get("register"), str):
        match["register"] = Register[match["register"]]
    return match


class Requests:
    """Each public method is a request. `function` is a function's number, or None for all PFs."""

    def __init__(self, card):
        self._card, self._firmware = card, card.firmware

    def _functions(self, function):
        return self._card.pfs if function is None else [self._card.functions[function]]

    def reset(self):
        """Undoes every other request. Counters keep their totals, gauges do not, and a bond of the driver's stays."""
        self.release()
        self.accept()
        self.set_command_time(0)
        self.grant_user_registers(False)
        self.set_lag_state(None)
        self.set_pcie()
        self.set_module_temperature(Port.module_temperature)
        self.set_rp_ai_rate(Port.rp_ai_rate)
        for each in self._card.functions:
            self.move({} if each.pf else BUSY_PORT, each.number)
            each.counters.zero_gauges()
        for each in self._card.pfs:
            each.change_port(cable_in=True, pfc_mask=Port.pfc_mask, global_pause=Port.global_pause, fec=Port.fec)

    def mark(self, label=""):
        return self._card.log.mark(label)

    def freeze(self, function=None):
        """Replies become a fixed pattern, different for each function, command, group and priority."""
        for each in self._functions(function):
            each.counters.frozen = True

    def move(self, rates=BUSY_PORT, function=None):
        """The named counters grow by so much a second. Others stand still, except for the clocks."""
        for each in self._functions(function):
            each.counters.follow(steady(checked(rates, NAMES)))

    def add(self, amounts, function=None):
        for each in self._functions(function):
            each.counters.add(checked(amounts, NAMES))

    def values(self, function=0):
        """The true value of each counter, unless replies are frozen."""
        return self._card.functions[function].counters.values()

    def play(self, *scenarios, hosts=("node1",), stretch=200, seed=1, duration="50ms", margin=0.005):
        """Plays scenarios in turn, function i being hosts[i]. `duration` and `margin` are in simulated time.

        Time is slowed by `stretch` and counts are multiplied by it, so that rates stay those of the link.
        """
        replays = [scenario.Replay(host, stretch) for host in hosts]
        for name in scenarios:
            rows, episodes = scenario.simulate(name, seed, duration)
            for replay in replays:
                replay.append(rows, episodes, margin * 1e9)
        for number, replay in enumerate(replays):
            self._card.functions[number].counters.follow(replay)
        episodes = [{"function": n} | episode for n, replay in enumerate(replays) for episode in replay.episodes]
        return {"seconds": max(replay.seconds for replay in replays), "episodes": episodes}

    def refuse(self, status=BAD_PARAMETER, syndrome=0x1AB, times=math.inf, **match):
        self._firmware.refusals.append(Fault(matching(match), status=status, syndrome=syndrome, times=times))

    def accept(self):
        """Ends all refusals."""
        self._firmware.refusals.clear()

    def stall(self, seconds=math.inf, times=math.inf, **match):
        """Holds matching commands for so long, or until `release`. The driver gives up on one after a minute."""
        self._firmware.stalls.append(Fault(matching(match), stall=seconds, times=times))

    def stalled(self):
        return [command.facts() for command in self._firmware.stalled]

    def release(self):
        """Ends all stalls."""
        self._firmware.release()

    def set_command_time(self, seconds):
        """Each command keeps the firmware busy for this much longer."""
        self._firmware.extra_seconds = seconds

    def set_link(self, up, function=None):
        for each in self._functions(function):
            each.change_port(cable_in=bool(up))

    def set_pause(self, priorities=(), global_pause=False, function=None):
        for each in self._functions(function):
            each.change_port(pfc_mask=sum(1 << priority for priority in set(priorities)), global_pause=global_pause)

    def set_fec(self, mode, function=None):
        for each in self._functions(function):
            each.change_port(fec=FEC_MODES[mode])

    def set_pcie(self, generation=pci.GENERATION, lanes=pci.LANES, function=None):
        for each in self._functions(function):
            each.config.train_link(generation, lanes)

    def set_module_temperature(self, degrees, function=None):
        for each in self._functions(function):
            each.change_port(module_temperature=degrees)

    def set_rp_ai_rate(self, rate, function=None):
        for each in self._functions(function):
            each.change_port(rp_ai_rate=rate)

    def grant_user_registers(self, granted=True):
        """Answers ACCESS_REGISTER_USER, and shows its capability bit."""
        self._card.grants_user_registers = granted

    def set_lag_state(self, state):
        """What QUERY_LAG answers, or None for the truth. The driver is not told."""
        self._card.pretended_lag_state = state


class Control:
    def __init__(self, link, card):
        self.link, self._requests, self._received = link, Requests(card), b""

    def serve(self):
        data = self.link.recv(4096)
        if not data:
            raise EOFError
        *lines, self._received = (self._received + data).split(b"\n")
        for line in lines:
            self.link.sendall(json.dumps(self._answer(line)).encode() + b"\n")

    def _answer(self, line):
        try:
            name, arguments, options = json.loads(line)
            return {"result": getattr(self._requests, name)(*arguments, **options)}
        except Exception:  # A test's mistake must fail that test, and leave the card to the others.
            return {"error": traceback.format_exc()}
