"""Traces as another sampler would save them, from a generator that shares nothing with the simulator.

There is no queue and no feedback here. Each cause is painted on as its counters are described: rates over time, from
which events are drawn at random. Times are in sample periods, and throughput is a share of the line rate.
"""
import json

import numpy as np

from support.product import rdmascope

START_NS = 1_798_168_320 * 10**9  # 2026-12-25 03:12:00 UTC
STEPS = 8  # Of the model, in a period.
US, MS, SECOND = 10**3, 10**6, 10**9

# role: (column, what one of its units counts)
NAMES = {
    "roles": {},
    "mlx5": {
        "rx_bytes": ("port_rcv_data", 4), "tx_bytes": ("port_xmit_data", 4),
        "ecn_marked_rx": ("np_ecn_marked_roce_packets", 1), "cnp_sent": ("np_cnp_sent", 1),
        "cnp_handled": ("rp_cnp_handled", 1), "cnp_ignored": ("rp_cnp_ignored", 1),
        "pause_rx": ("rx_prio3_pause", 1), "pause_tx": ("tx_prio3_pause", 1),
        "rnr_nak_rx": ("rnr_nak_retry_err", 1), "seq_nak_rx": ("packet_seq_err", 1),
        "ack_timeout": ("local_ack_timeout_err", 1), "xmit_wait": ("port_xmit_wait", 1),
    },
    "intel": {
        "rx_bytes": ("ip4InOctets", 1), "tx_bytes": ("ip4OutOctets", 1), "ecn_marked_rx": ("RxECNMrkd", 1),
        "cnp_sent": ("cnpSent", 1), "cnp_handled": ("cnpHandled", 1), "cnp_ignored": ("cnpIgnored", 1),
        "pause_rx": ("rx_priority_3_xoff.nic", 1), "pause_tx": ("tx_priority_3_xoff.nic", 1),
    },
}
BYTES = ("rx_bytes", "tx_bytes")
EVENTS = ("ecn_marked_rx", "cnp_sent", "cnp_handled", "cnp_ignored", "pause_rx", "pause_tx", "xmit_wait",
          "out_of_buffer", "rnr_nak_rx", "out_of_sequence", "seq_nak_rx", "ack_timeout")
CAUSES = ("incast", "fabric_congestion", "sender_throttled", "cc_ignored", "slow_receiver", "pfc_victim",
          "receiver_not_ready", "loss", "credit_stall")


class Trace:
    """One port. Paint on it, call sample(), spoil the samples if need be, and write()."""

    def __init__(self, seed=1, gbps=100, period=100 * US, samples=2000, load=0.5):
        self.random = np.random.default_rng(seed)
        self.gbps, self.period, self.samples = gbps, period, samples
        self.rates = {role: np.full(samples * STEPS, load if role in BYTES else 0, float) for role in BYTES + EVENTS}
        self.truth = []
        self.times = self.totals = None

    def paint(self, start, end, **rates):
        for role, rate in rates.items():
            self.rates[role][round(start * STEPS):round(end * STEPS)] = rate
        return self

    def bursty(self, on=(20, 80), off=(10, 60), levels=(0.9, 0.97), idle=0.0):
        at = 0
        while at < self.samples:
            burst, gap = self.random.uniform(*on), self.random.uniform(*off)
            level = self.random.uniform(*levels)
            self.paint(at, at + burst, rx_bytes=level, tx_bytes=level)
            self.paint(at + burst, at + burst + gap, rx_bytes=idle, tx_bytes=idle)
            at += burst + gap
        return self

    def trickle(self, **per_second):
        for role, rate in per_second.items():
            self.rates[role] += rate
        return self

    def trickle_with_traffic(self, **per_second):
        """At these rates when the link is full."""
        return self.trickle(**{role: rate * self.rates["rx_bytes"] for role, rate in per_second.items()})

    def symptoms(self, cause):
        """Rates at which a sample holds a few events at least, so that the edges can be seen at all."""
        pick = self.random.uniform
        packets = self.gbps * 1e9 / 8 / 4096

        def events(low, high):
            return max(pick(low, high), 3e9 / self.period)

        marks = {"ecn_marked_rx": events(0.05 * packets, 0.5 * packets), "cnp_sent": events(2e4, 3e5)}
        return {
            "incast": {"rx_bytes": pick(0.88, 0.99), **marks},
            "fabric_congestion": {"rx_bytes": pick(0.1, 0.55), **marks},
            "sender_throttled": {"tx_bytes": pick(0.05, 0.3), "cnp_handled": events(5e3, 1e5)},
            "cc_ignored": {"tx_bytes": 0.95, "cnp_ignored": events(5e3, 1e5)},
            "slow_receiver": {"rx_bytes": pick(0.1, 0.4), "pause_tx": events(5e3, 1e5)},
            "pfc_victim": {"tx_bytes": pick(0.0, 0.3), "pause_rx": events(5e3, 1e5)},
            "receiver_not_ready": {"rx_bytes": 0.2, "out_of_buffer": events(1e3, 1e5), "rnr_nak_rx": events(1e3, 1e4)},
            "loss": {"tx_bytes": 0.3, "out_of_sequence": events(1e3, 1e5), "seq_nak_rx": events(1e3, 1e4),
                     "ack_timeout": 100},
            "credit_stall": {"tx_bytes": pick(0.1, 0.3), "xmit_wait": pick(0.02, 0.6) * self.gbps * 1e9 / 64},
        }[cause]

    def episode(self, cause, start, end, teeth=None, **changes):
        """`teeth` is (on, off): the events come in bursts, while the throughput stays disturbed."""
        symptoms = {**self.symptoms(cause), **changes}
        self.paint(start, end, **{role: rate for role, rate in symptoms.items() if role in BYTES})
        events = {role: rate for role, rate in symptoms.items() if role not in BYTES}
        on, off = teeth or (end - start, 0)
        for at in [*np.arange(start, end - on, on + off), end - on]:
            self.paint(at, at + on, **events)
        self.truth.append((cause, START_NS + round(start * self.period), START_NS + round(end * self.period)))
        return self

    def blip(self, cause, at):
        """An event that fills exactly one sample, with enough counts in it to be believed."""
        least = {role: max(rate, 40e9 / self.period) for role, rate in self.symptoms(cause).items()
                 if role not in BYTES and role != "ack_timeout"}
        if "xmit_wait" in least:
            least["xmit_wait"] = max(least["xmit_wait"], 2000e9 / self.period)
        return self.episode(cause, at, at + 1, **least)

    def sample(self, jitter=0.0, noise=0.02):
        step = self.period / STEPS / 1e9
        at = np.arange(self.samples) + self.random.uniform(0, jitter, self.samples)
        self.times = START_NS + np.round(at * self.period).astype(np.int64)
        self.totals = {}
        for role, rate in self.rates.items():
            if role in BYTES:
                share = np.clip(rate * self.random.normal(1, noise, len(rate)), 0, 1)
                amounts = share * self.gbps * 1e9 / 8 * step
            else:
                amounts = self.random.poisson(rate * step)
            counted = np.interp(at * STEPS, np.arange(len(rate) + 1), np.concatenate([[0], np.cumsum(amounts)]))
            start = self.random.integers(10**12 if role in BYTES else 10**6)
            self.totals[role] = [int(total) for total in start + counted]
        return self

    def only(self, *roles):
        self.totals = {role: self.totals[role] for role in roles}
        return self

    def refresh_every(self, samples, *roles, phase=0):
        for role in roles or self.totals:
            fresh = self.totals[role]
            self.totals[role] = [fresh[max(0, i - (i + phase) % samples)] for i in range(len(fresh))]
        return self

    def reset(self, at):
        self.totals = {role: old[:at] + [total - old[at] for total in old[at:]] for role, old in self.totals.items()}
        return self

    def blank(self, start, end, *roles):
        for role in roles or self.totals:
            self.totals[role][start:end] = [None] * (end - start)
        return self

    def drop_rows(self, start, end):
        self.times = np.delete(self.times, slice(start, end))
        self.totals = {role: old[:start] + old[end:] for role, old in self.totals.items()}
        return self

    def stall(self, at, samples, stamp_first=True):
        """The sampler stops between taking a timestamp and reading the counters, in either order."""
        if stamp_first:
            self.times[at + samples] = self.times[at]
        else:
            for totals in self.totals.values():
                totals[at + samples] = totals[at]
        return self.drop_rows(at, at + samples)

    def write(self, path, names="roles", rows=slice(None), **labels):
        columns = {"time_ns": self.times.tolist(), **{key: [text] * len(self.times) for key, text in labels.items()}}
        for role, totals in self.totals.items():
            name, unit = NAMES[names].get(role, (role, 1))
            columns[name] = ["" if total is None else total // unit for total in totals]
        lines = [",".join(map(str, row)) for row in zip(*columns.values())]
        path.write_text("\n".join([",".join(columns), *lines[rows], ""]))
        return path

    def analyze(self, directory, *args, names="roles"):
        return analyze(self.write(directory / "trace.csv", names), "--line-rate", f"{self.gbps}G", *args)

    def mistakes(self, report, samples=2):
        """How the report differs from what was painted."""
        found = [(episode["cause"], episode["start_ns"], episode["end_ns"]) for episode in report["episodes"]]

        def same(a, b):
            return a[0] == b[0] and max(abs(a[1] - b[1]), abs(a[2] - b[2])) <= samples * self.period

        def unmatched(word, these, those):
            return [(word, cause, round((start - START_NS) / self.period), round((end - START_NS) / self.period))
                    for cause, start, end in these if not any(same((cause, start, end), other) for other in those)]

        return unmatched("missed", self.truth, found) + unmatched("reported", found, self.truth)


def analyze(*args, **options):
    return json.loads(rdmascope("analyze", "--json", *args, **options).stdout)


def single(seed, shape):
    """One clean event: of "one sample", with marks at a "high load", or "steady marking" from start to end."""
    pick = np.random.default_rng([seed, 2])
    period = int(pick.choice([10 * US, 20 * US, 50 * US, 100 * US, 250 * US]))
    trace = Trace(seed, int(pick.choice([25, 50, 100, 200, 400, 800])), period, 1500, pick.uniform(0.45, 0.7))
    start = int(pick.integers(300, 900))
    if shape == "one sample":
        # One sample under the line rate may have been full for a part of its time, so no cause can be asked of it.
        trace.blip(pick.choice([cause for cause in CAUSES if cause != "fabric_congestion"]), start)
    elif shape == "high load":
        trace.episode("fabric_congestion", start, start + pick.uniform(25, 300), rx_bytes=pick.uniform(0.6, 0.85))
    else:
        trace.episode(pick.choice(CAUSES[:2]), 0, trace.samples - 1)
    return trace.sample()


def varied(seed, episodes=4):
    """A trace of any rate, period and traffic, with background events and episodes of any causes."""
    pick = np.random.default_rng([seed, 1])
    period = int(pick.choice([10 * US, 20 * US, 50 * US, 100 * US, 250 * US, MS, 10 * MS, SECOND]))
    trace = Trace(seed, int(pick.choice([25, 50, 100, 200, 400, 800])), period, 3000, pick.uniform(0.45, 0.9))
    if pick.random() < 0.5:
        trace.bursty(levels=(pick.uniform(0.5, 0.9), 0.97), idle=pick.choice([0, 0.05]))
    if pick.random() < 0.3:
        trace.paint(0, pick.uniform(20, 200), rx_bytes=0, tx_bytes=0)
    if pick.random() < 0.6:
        cnps = 10**pick.uniform(0.5, 3.2)
        trickle = trace.trickle if pick.random() < 0.5 else trace.trickle_with_traffic
        trickle(ecn_marked_rx=cnps * pick.uniform(1, 4), cnp_sent=cnps, cnp_handled=cnps,
                pause_rx=pick.uniform(0, 5), out_of_sequence=pick.uniform(0, 0.5), xmit_wait=pick.uniform(0, 1e4))
    for slot in range(episodes):
        start = 300 + 650 * slot + pick.uniform(0, 100)
        teeth = (pick.uniform(5, 20), pick.uniform(5, min(60, MS * 2 / period))) if period <= 250 * US else None
        cause = pick.choice(CAUSES)
        sawtooth = cause in CAUSES[:4] and pick.random() < 0.5
        trace.episode(cause, start, start + pick.uniform(25, 300), teeth if sawtooth else None)
    return trace.sample(jitter=pick.choice([0, 0.2, 0.5]))
