"""Turns scenarios of rdmascope's simulator into a motion for the card's counters."""
import bisect
import csv
import json
import os
import tempfile
from pathlib import Path

from support.cache import run

from .counters import NAMES, traffic

# The columns of an export that are not simply one counter of the card: the counters, and the factor.
COLUMNS = {
    "port_rcv_data": (traffic("rx", "bytes"), 4), "port_rcv_packets": (traffic("rx", "packets"), 1),
    "port_xmit_data": (traffic("tx", "bytes"), 4), "port_xmit_packets": (traffic("tx", "packets"), 1),
    "rx_prio3_pause": (("rx_prio3_pause", "rx_pause_ctrl_phy"), 1),
    "tx_prio3_pause": (("tx_prio3_pause", "tx_pause_ctrl_phy"), 1),
}


def simulate(name, seed, duration):
    """The rows of a scenario's export, and its true episodes."""
    program = Path(os.environ["RDMASCOPE_BUILD"], "rdmascope")
    with tempfile.TemporaryDirectory() as folder:
        capture = Path(folder, "scenario.rsc")
        run(program, "simulate", name, "-o", capture, "--line-rate=400G", "--period=50us", f"--seed={seed}",
            f"--duration={duration}")
        rows = list(csv.DictReader(run(program, "export", capture).splitlines()))
        return rows, json.loads(Path(f"{capture}.truth.json").read_text())["episodes"]


class Replay:
    """One simulated host, slowed down. Counts grow by the same factor as times, so every rate stays as it was."""

    def __init__(self, host, stretch):
        self._host, self._stretch = host, stretch
        self._times, self._totals = [0.0], {}
        self.episodes = []

    @property
    def seconds(self):
        return self._times[-1]

    def append(self, rows, episodes, margin_ns):
        """Adds a scenario, less the calm that is over `margin_ns` before its first episode or after its last."""
        rows = [row for row in rows if row["host"] == self._host]
        if episodes:
            first, last = min(e["start_ns"] for e in episodes), max(e["end_ns"] for e in episodes)
            rows = [row for row in rows if first - margin_ns <= int(row["time_ns"]) <= last + margin_ns]
        if not rows:
            raise ValueError(f"the scenario does not observe {self._host}")
        offset, origin = self.seconds, int(rows[0]["time_ns"])

        def seconds(time_ns):
            return offset + (int(time_ns) - origin) * self._stretch / 1e9

        for column in rows[0]:
            names, factor = COLUMNS.get(column, (NAMES & {column}, 1))
            for name in names:
                totals = self._totals.setdefault(name, [0] * len(self._times))
                before, zero = totals[-1], int(rows[0][column])
                totals += [before + (int(row[column]) - zero) * factor * self._stretch for row in rows[1:]]
        self._times += [seconds(row["time_ns"]) for row in rows[1:]]
        for totals in self._totals.values():  # Scenarios differ in their columns.
            totals += totals[-1:] * (len(self._times) - len(totals))
        self.episodes += [{"cause": e["cause"], "start": seconds(e["start_ns"]), "end": seconds(e["end_ns"])}
                          for e in episodes if e["host"] == self._host]

    def __call__(self, name, seconds):
        totals = self._totals.get(name, [0])
        after = bisect.bisect(self._times, seconds)
        if after >= len(totals):
            return totals[-1]
        share = (seconds - self._times[after - 1]) / (self._times[after] - self._times[after - 1])
        return totals[after - 1] + share * (totals[after] - totals[after - 1])
