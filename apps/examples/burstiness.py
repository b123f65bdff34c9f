#!/usr/bin/python3
"""Compares each port's average receive rate with its peak: in the given captures, or in a second of the engine."""
import sys
import time

import numpy as np

import rdmascope


def listen(seconds: float) -> list[rdmascope.Frames]:
    readers = [rdmascope.Reader(stream.name) for stream in rdmascope.streams() if "rx_bytes" in stream.roles]
    rounds = []
    for _ in range(round(seconds / 0.01)):
        time.sleep(0.01)
        rounds.append([reader.burst() for reader in readers])
    return [rdmascope.Frames.concatenate(bursts) for bursts in zip(*rounds)]


for frames in rdmascope.load_capture(sys.argv[1:]) if sys.argv[1:] else listen(1):
    if "rx_bytes" not in frames.stream.roles:
        continue
    start_ns, end_ns, bytes_per_second = frames.rate("rx_bytes", over_ns=100_000)
    known = ~np.isnan(bytes_per_second)
    if known.any():
        gbps = 8e-9 * bytes_per_second[known]
        mean = np.average(gbps, weights=(end_ns - start_ns)[known])
        print(f"{frames.stream.host} {frames.stream.name}{' (simulated)' * frames.stream.simulated}: "
              f"mean {mean:.1f} Gb/s, peak {gbps.max():.1f} Gb/s, {frames.lost} frames lost")
