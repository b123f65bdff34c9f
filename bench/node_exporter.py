#!/usr/bin/python3
"""The time to read eight ports' counters/ files, over that of node_exporter's infiniband collector for the same.

Each reports its own time, so HTTP is in neither. It prints what Google Benchmark would. Meson fills in the path.
"""
import json
import os
import statistics
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, "@SOURCE@/tests")
from support import product, prometheus, sysfs_tree  # type: ignore[import]  # noqa: E402

PORTS = 8
WORDS = 230_539_874_932_483
ROUNDS = 2 if "RDMASCOPE_BENCH_BRIEF" in os.environ else 21

Rounds = list[tuple[float, float]]


def measure(directory: Path, period: str, frames: int, scrapes: int) -> Rounds:
    """Ours and theirs in nanoseconds, round by round: the last of `frames` frames, and the last of `scrapes`."""
    tree = sysfs_tree.SysfsTree(directory / "sys")
    traffic = dict.fromkeys(sysfs_tree.PMA_TRAFFIC + sysfs_tree.PMA_CASTS, WORDS)
    counters = sysfs_tree.zeros(sysfs_tree.PMA_ERRORS) | traffic
    for number in range(PORTS):
        tree.add(f"mlx5_{number}", sysfs_tree.port(counters), fw_ver="28.41", board_id="MT_838", hca_type="MT4129")
    rounds = []
    with prometheus.node_exporter(directory, tree) as scrape:
        for _ in range(ROUNDS):
            printed = product.dump("--sysfs-root", tree, "--source", "sysfs", "--period", period, "--count", frames)
            ours = list({frame["stream"]: frame for frame in printed}.values())
            page = [scrape() for _ in range(scrapes)][-1]
            theirs = [value for _, value in page.all("node_infiniband_port_data_received_bytes_total")]
            if [frame["values"] for frame in ours] != [counters] * PORTS or theirs != [4 * WORDS] * PORTS:
                sys.exit("a contender did not read the counters")
            seconds = page("node_scrape_collector_duration_seconds", collector="infiniband")
            rounds.append((sum(frame["read_ns"] for frame in ours), float(seconds) * 1e9))
    return rounds


def figures(key: str, period: str, frames: int, scrapes: int) -> dict[str, object]:
    with tempfile.TemporaryDirectory() as directory:
        rounds = measure(Path(directory), period, frames, scrapes)
    low, median, high = statistics.quantiles(ours / theirs for ours, theirs in rounds)
    our_time, their_time = map(statistics.median, zip(*rounds))
    return {"name": key, key: median, f"{key}.q1": low, f"{key}.q3": high, f"{key}.ours": our_time,
            f"{key}.baseline": their_time}


def main() -> None:
    # At the default period the core has slept and finds its caches cold, which triples the cost of a pread.
    print(json.dumps({"benchmarks": [figures("sysfs_vs_node_exporter", "10ms", frames=4, scrapes=1),
                                     figures("sysfs_vs_node_exporter_warm", "1ms", frames=20, scrapes=4)]}))


if __name__ == "__main__":
    main()
