"""What an engine costs the emulated ConnectX, counted in the firmware's log."""
import statistics
import time
from itertools import pairwise
from types import SimpleNamespace

from card import PPCNT
from support.product import dump, engine

LOSSLESS = 3
PER_PRIORITY = 0x10


def reads_congestion(command):
    return command.uid != 0 and command.name == "QUERY_CONG_STATISTICS"


def reads_pause(command):
    return command.uid != 0 and (command.register, command.group, command.priority) == (PPCNT, PER_PRIORITY, LOSSLESS)


def serves_fast_stream(command):
    """The kernel sends its own commands, and those for sysfs, netlink and ethtool, under uid 0."""
    reads_traffic = command.uid != 0 and command.name == "QUERY_VPORT_COUNTER"
    return reads_congestion(command) or reads_pause(command) or reads_traffic


def run_engine(card, directory, seconds, *options):
    """All commands from an engine's start to its end, and the frames that its rings hold by then."""
    with card.logged() as commands, engine(directory, "--ring-size", "8M", *options) as process:
        end = time.monotonic() + seconds
        process.wait_for(lambda: time.sleep(0.5) or time.monotonic() > end, "the run to end")
        assert process.stop() == 0
    return SimpleNamespace(commands=commands, frames=dump("--ring", process.ring), process=process)


def median_interval(commands):
    return statistics.median(later.posted - earlier.posted for earlier, later in pairwise(commands))
