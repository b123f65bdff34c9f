"""Byte counters of jobs and of other traffic, as another sampler's CSV. It shares no code with `simulate`.

A host's traffic is a list of (start, end, bytes), in seconds from the start of the recording.
"""
import bisect
import itertools
import random

LINE = 12.5e9  # Bytes a second.
START_NS = 1_798_196_400 * 10**9
ACKS = 0.015


class Job:
    """Each host computes for `compute` seconds once its own part of a step is over, and then sends `size` bytes.

    `late(step, host)` is how much longer it computes, and `speed(step, host)` its share of the line rate.
    """

    def __init__(self, hosts, *, steps=10, compute=3e-3, size=40e6, seed=0, jitter=0.05, late=lambda step, host: 0,
                 speed=lambda step, host: 1):
        self.hosts, self.count, self.compute, self.size = hosts, steps, compute, size
        self.late, self.speed = late, speed
        self.random, self.jitter = random.Random(seed), jitter
        self.sent = [[] for _ in range(hosts)]
        self.steps = []

    def run(self, collective):
        done = [0.0] * self.hosts
        for step in range(self.count):
            ready = [time + self.compute * (1 + self.jitter * self.random.uniform(-1, 1)) + self.late(step, host)
                     for host, time in enumerate(done)]
            done = collective(step, ready)
            self.steps.append((min(ready), max(done)))
        self.length = self.steps[-1][1] + 0.6 * self.compute
        return self

    def send(self, step, host, start, size, receivers):
        end = start + size / (0.98 * LINE * self.speed(step, host))
        self.sent[host].append((start, end, size))
        for receiver in receivers:
            self.sent[receiver].append((start, end, ACKS * size / len(receivers)))
        return end

    def ring(self, buckets=1, between=0.0):
        """All-reduce: a host sends a chunk once it has sent the last, and has got the last from its neighbour."""
        def collective(step, times):
            chunks = 2 * (self.hosts - 1)
            for bucket in range(buckets):
                times = [time + (between if bucket else 0) for time in times]
                for _ in range(chunks):
                    ends = [self.send(step, host, time, self.size / buckets / chunks, [(host + 1) % self.hosts])
                            for host, time in enumerate(times)]
                    times = [max(end, ends[host - 1]) for host, end in enumerate(ends)]
            return times
        return self.run(collective)

    def all_to_all(self, share=lambda host: 1):
        def collective(step, times):
            ends = [self.send(step, host, time, self.size * share(host), set(range(self.hosts)) - {host})
                    for host, time in enumerate(times)]
            return [max(ends)] * self.hosts
        return self.run(collective)


def cumulative(transfers):
    """The bytes sent by a time, as a function."""
    changes = sorted(change for start, end, size in transfers
                     for change in ((start, size / (end - start)), (end, -size / (end - start))))
    times = [0.0] + [time for time, _ in changes]
    rates = [0.0, *itertools.accumulate(rate for _, rate in changes)]
    totals = [0.0, *itertools.accumulate(max(rate, 0) * (b - a) for rate, a, b in zip(rates, times, times[1:]))]

    def at(time):
        i = max(bisect.bisect_right(times, time) - 1, 0)
        return int(totals[i] + max(rates[i], 0) * (time - times[i]))
    return at


def write(folder, sent, length, period=100e-6, *, device="mlx5_0", clock=lambda host: 0, keep=lambda time: True):
    """A file for each host, each sampled at its own phase. Returns the paths."""
    paths = []
    for host, transfers in enumerate(sent):
        at, phase = cumulative(transfers), random.Random(host).random()
        times = filter(keep, ((n + phase) * period for n in range(int(length / period))))
        rows = (f"{START_NS + round((time + clock(host)) * 1e9)},h{host},{device},{at(time)}\n" for time in times)
        paths.append(folder / f"h{host}-{device}.csv")
        paths[-1].write_text("time_ns,host,device,tx_bytes\n" + "".join(rows))
    return paths


def poisson(hosts, length, load, seed, together=False):
    """Transfers at the line rate with random gaps: of random sizes, or of one size and on all hosts at once."""
    def one(rng):
        transfers, time = [], 0.0
        while time < length:
            size = 20e6 if together else rng.expovariate(1 / 20e6)
            time += rng.expovariate(LINE / 20e6 * load / (1 - load))
            transfers.append((time, time := time + size / LINE, size))
        return transfers
    return [one(random.Random(f"{seed} {0 if together else host}")) for host in range(hosts)]
